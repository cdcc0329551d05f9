from stylejobs.cli import main

main(prog_name="stylejobs")
