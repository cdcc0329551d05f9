"""Train four recipes for one reduced budget, and score each on the corpus's `validation`.

python benchmarks/ablation.py pan24/hard output/ablation

Each has the same layers and training documents, and one pass over them. A recipe whose model OUT
holds is not trained again.
"""

from pathlib import Path

import click
from timed import stylejobs

from stylejobs.model.manifest import read_manifest
from stylejobs.tables import table

RECIPES = {
    "untuned": ("liu2024", "epochs=0"),
    "liu2024": ("liu2024",),
    "default": ("default",),
    "default-without-cosent": ("default", "cosent_weight=0"),
}


@click.command(help=__doc__)
@click.argument("corpus", type=Path)
@click.argument("out", type=Path)
@click.option("--layers", default=2, show_default=True)
@click.option("--share", default=0.2, show_default=True, help="Of the training documents.")
def main(corpus: Path, out: Path, layers: int, share: float) -> None:
    budget = [f"layers={layers}", f"train_share={share}", "epochs=1", "checks_per_epoch=1"]
    budget += ["int8=false"]
    rows = []
    for name, (recipe, *changes) in RECIPES.items():
        minutes: float | str = ""
        if not (out / name / "model").exists():
            options = [f"--set={assignment}" for assignment in (*budget, *changes)]
            files = "--data", corpus, "--out", out / name
            _, minutes = stylejobs("train", *files, "--recipe", recipe, *options)
        manifest = read_manifest(out / name / "model")
        (scores,) = manifest.validation.values()
        check = manifest.training.checkpoint
        rows.append([name, check["spearman"], check["auc"], scores["benchmark"].f1, minutes])
    print(table(["recipe", "held-out Spearman", "held-out AUC", "macro-F1", "minutes"], rows))


if __name__ == "__main__":
    main()
