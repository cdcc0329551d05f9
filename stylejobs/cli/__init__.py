"""The command line. Each command imports what it needs, so that `--help` is instant."""

import click

from stylejobs.cli.examine import detect, verify
from stylejobs.cli.measure import calibrate, evaluate
from stylejobs.cli.on_ray import score, serve, train


@click.group(
    commands=[calibrate, detect, evaluate, score, serve, train, verify],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="stylejobs")
def main() -> None:
    """Find where the author changes in a document, and whether texts share one, from style."""
