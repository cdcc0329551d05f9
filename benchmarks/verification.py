"""Measure a verifier on Reuters' unseen authors, and on another genre.

python benchmarks/verification.py reuters MODEL reuters/validation
python benchmarks/verification.py pan14 MODEL pan14/essays
"""

import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

import stylejobs
from stylejobs.corpora.cases import Case, Truth, read_labelled
from stylejobs.corpora.location import Location
from stylejobs.evaluation import baseline
from stylejobs.evaluation.measures import intervals, measure
from stylejobs.scoring.model import Model
from stylejobs.tables import table
from stylejobs.training.output import Output
from stylejobs.training.recalibrate import recalibrate

FOLDER = click.Path(exists=True, path_type=Path)
TOPICS = 20
HEADER = ["", "cases", "AUC", "95% from", "to", "overall", "Cllr", "unanswered"]


def row(name: str, same_author: np.ndarray, answers: np.ndarray) -> list[object]:
    found, (low, high) = measure(same_author, answers), intervals(same_author, answers)
    rest = [found.overall, found.cllr, found.unanswered]
    return [name, len(answers), found.auc, low.auc, high.auc, *rest]


def answers_of(model: Model, cases: Sequence[Case]) -> np.ndarray:
    verdicts = model.verify_many([(case.known, case.questioned) for case in cases], "benchmark")
    return np.array([verdict.pan_value for verdict in verdicts])


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("model")
@click.argument("folder", type=FOLDER)
def reuters(model: str, folder: Path) -> None:
    """The given pairs; then their same-author ones against different authors on one topic."""
    labelled = list(read_labelled(Location.of(folder), folder / "truth.jsonl"))
    author_of = {
        text: author
        for case, truth in labelled
        for text, author in zip([*case.known, case.questioned], truth.authors, strict=True)
    }
    texts = list(author_of)
    content = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=2).fit(texts)
    topics = KMeans(TOPICS, n_init=10, random_state=0).fit_predict(content.transform(texts))
    rivals = [
        (texts[i], texts[j])
        for i, j in zip(*np.nonzero(np.triu(topics[:, None] == topics)), strict=True)
        if author_of[texts[i]] != author_of[texts[j]]
    ]
    cases = [case for case, _ in labelled]
    same_author = np.array([truth.same for _, truth in labelled])
    for a, b in random.Random(0).sample(rivals, int(same_author.sum())):
        cases.append(Case(id="", place="", known=[a], questioned=b))
    same_author = np.pad(same_author, (0, len(cases) - len(labelled)))
    given = np.arange(len(cases)) < len(labelled)

    known, questioned = ([c.known[0] for c in cases], [c.questioned for c in cases])
    cosines = {
        "character 4-grams": baseline.similarities(lambda: cases),
        "content words": content.transform(known).multiply(content.transform(questioned)).sum(1).A1,
    }
    ours = answers_of(stylejobs.load(model), cases)
    rows = []
    for pairs, own in [("given", given), ("topic-matched", same_author | ~given)]:
        labels = same_author[own]
        rows.append(row(f"{pairs}: stylejobs", labels, ours[own]))
        for name, values in cosines.items():
            rows.append(row(f"{pairs}: {name}", labels, baseline.as_answers(values[own], labels)))
    print(table(HEADER, rows))


def halves(labelled: list[tuple[Case, Truth]]) -> tuple[list[tuple[Case, Truth]], ...]:
    """Two sets of cases that share no text. A case that would join them is left out."""
    sides = {case.id: [*case.known, case.questioned] for case, _ in labelled}
    linked = DisjointSet(text for texts in sides.values() for text in texts)
    limit, order = len(linked) // 2, random.Random(0).sample(list(sides.values()), len(sides))
    for texts in order:
        if sum(map(linked.subset_size, {linked[text] for text in texts})) <= limit:
            for text in texts[1:]:
                linked.merge(texts[0], text)
    first: set[str] = set()
    for group in sorted(linked.subsets(), key=lambda group: (-len(group), min(group))):
        first |= group if len(first) + len(group) <= limit else set()
    return (
        [(case, truth) for case, truth in labelled if first.issuperset(sides[case.id])],
        [(case, truth) for case, truth in labelled if first.isdisjoint(sides[case.id])],
    )


@main.command()
@click.argument("model")
@click.argument("folder", type=FOLDER)
def pan14(model: str, folder: Path) -> None:
    """Each half of the cases, scored as it is and after calibrating on the other half."""
    parts = halves(list(read_labelled(Location.of(folder), folder / "truth.txt")))
    original, answers = stylejobs.load(model), []
    # Calibration leaves the encoder alone, so each text needs embedding once.
    embed, cache = original.encoder.embed, {}

    def embed_once(texts: Sequence[str]) -> np.ndarray:
        new = [text for text in dict.fromkeys(texts) if text not in cache]
        cache.update(zip(new, embed(new), strict=True))
        return np.array([cache[text] for text in texts])

    original.encoder.embed = embed_once
    for scored, fitted in (parts, parts[::-1]):
        with tempfile.TemporaryDirectory() as name:
            data, output = Path(name) / "cases", Output(Path(name), overwrite=False)
            for case, _ in fitted:
                shutil.copytree(folder / case.id, data / case.id)
            lines = [f"{truth.id} {'NY'[truth.same]}\n" for _, truth in fitted]
            (data / "truth.txt").write_text("".join(lines))
            recalibrate(original, [data], output)
            calibrated = stylejobs.load(output.model)
            calibrated.encoder.embed = embed_once
            answers.append(answers_of(calibrated, [case for case, _ in scored]))
    cases = [case for part in parts for case, _ in part]
    same_author = np.array([truth.same for part in parts for _, truth in part])
    cosines = baseline.similarities(lambda: cases)
    rows = [
        row("as it is", same_author, answers_of(original, cases)),
        row("calibrated", same_author, np.concatenate(answers)),
        row("character 4-grams", same_author, baseline.as_answers(cosines, same_author)),
    ]
    print(table(HEADER, rows))


if __name__ == "__main__":
    main()
