"""`jobs/train.py` beside the same work in one process, with no Ray, journal or checkpoints.

python benchmarks/overhead.py pan24/hard output/overhead

The two take turns. The bare side is handed its documents, has the allocator of the job's workers,
and saves nothing. The job's model stays in OUT.
"""

import os
import sys
import tempfile
from pathlib import Path

import click
import pyarrow as pa
from bare import Unheard, parts, split_corpus
from pyarrow import feather
from turns import Runs, in_turns

from stylejobs.cli.learn import train
from stylejobs.model.manifest import Origin
from stylejobs.pairs import stages
from stylejobs.pairs.examples import examples_in
from stylejobs.training.fit import train_detector
from stylejobs.training.loop import make_accelerator
from stylejobs.training.recipes import resolve
from stylejobs.training.request import Base
from stylejobs.training.settings import Settings

JOB = Path(__file__).parents[1] / "jobs/train.py"
TURN_S = 5
"""Well below the time in which Ray gives up on a node."""


def train_bare(documents: pa.Table, recipe: str, settings: Settings) -> None:
    bundles = pa.concat_tables(stages.bundle(documents, Base.of(settings).layout, settings))
    train_detector(
        make_accelerator(settings, gpu=False),
        settings,
        Origin(recipe=recipe, data=[]),
        *parts(bundles),
        lambda part: examples_in([documents], part),
        Unheard(),
    )


@click.command(help=__doc__)
@click.argument("corpus")
@click.argument("out", type=Path)
@click.option("--recipe", default="quick", show_default=True)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE")
@click.option("--documents", hidden=True)
def main(
    corpus: str, out: Path, recipe: str, assignments: tuple[str, ...], documents: str | None
) -> None:
    settings = resolve(recipe, assignments=assignments)
    if documents:
        return train_bare(feather.read_table(documents), recipe, settings)
    with tempfile.TemporaryDirectory() as folder:
        feather.write_feather(split_corpus([corpus], settings), file := f"{folder}/documents")
        from stylejobs.cluster.train import CPU_ENVIRONMENT  # Only once a private Ray has run.

        # Checkpoints go by the wall clock, of which the job has half.
        (minutes,) = (2 * p.default for p in train.params if p.name == "checkpoint_minutes")
        options = ["--recipe", recipe, *(f"--set={assignment}" for assignment in assignments)]
        more = "--data", corpus, "--out", out, "--device=cpu", "--checkpoint-minutes", minutes
        job = Runs(sys.executable, JOB, *options, *more)
        command = sys.executable, __file__, corpus, out, *options, "--documents", file
        bare = Runs(*command, environment=os.environ | CPU_ENVIRONMENT)
        job_s, bare_s = in_turns([job, bare], TURN_S, repeat=False)
    print(f"The job: {job_s:.0f} s. Bare: {bare_s:.0f} s. The job takes {job_s / bare_s - 1:+.1%}")


if __name__ == "__main__":
    main()
