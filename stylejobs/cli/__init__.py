"""The command line. Each command imports what it needs, so that `--help` is instant."""

import click

from stylejobs.cli.examine import detect, verify
from stylejobs.cli.learn import train, tune
from stylejobs.cli.measure import calibrate, evaluate
from stylejobs.cli.on_ray import score, serve


@click.group(
    commands=[calibrate, detect, evaluate, score, serve, train, tune, verify],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="stylejobs")
def main() -> None:
    """Find where the author changes in a document, and whether texts share one, from style."""
