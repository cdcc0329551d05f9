"""`jobs/train.py` beside the same work in one process, with no Ray, journal or checkpoints.

python benchmarks/overhead.py pan24/hard output/overhead

The bare side is handed its documents, and saves nothing. The job's model stays in OUT.
"""

import time
from pathlib import Path

import click
import pyarrow as pa
from bare import Clock, parts, split_corpus
from timed import python

from stylejobs.model.manifest import Origin, read_manifest
from stylejobs.pairs import stages
from stylejobs.pairs.examples import examples_in
from stylejobs.tables import table
from stylejobs.training.fit import train_detector
from stylejobs.training.loop import make_accelerator
from stylejobs.training.recipes import resolve
from stylejobs.training.request import Base

JOB = Path(__file__).parents[1] / "jobs/train.py"


@click.command(help=__doc__)
@click.argument("corpus")
@click.argument("out", type=Path)
@click.option("--recipe", default="quick", show_default=True)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE")
def main(corpus: str, out: Path, recipe: str, assignments: tuple[str, ...]) -> None:
    options = [f"--set={assignment}" for assignment in assignments]
    files = "--data", corpus, "--out", out
    _, job = python(JOB, *files, "--recipe", recipe, "--device=cpu", *options)
    print(f"The job: {job:.0f} s", read_manifest(out / "model").training.checkpoint, flush=True)

    settings = resolve(recipe, assignments=assignments)
    documents = split_corpus([corpus], settings)
    start, clock = time.perf_counter(), Clock()
    bundles = pa.concat_tables(stages.bundle(documents, Base.of(settings).layout, settings))
    train_detector(
        make_accelerator(settings, gpu=False),
        settings,
        Origin(recipe=recipe, data=[]),
        *parts(bundles),
        lambda part: examples_in([documents], part),
        clock,
    )
    bare = time.perf_counter() - start
    print(table(["bare stage", "ends after, s"], [list(item) for item in clock.ends.items()]))
    print(f"Bare: {bare:.0f} s, of which steps {clock.steps_s:.0f} s")
    print(f"The job takes {job / bare - 1:+.1%}")


if __name__ == "__main__":
    main()
