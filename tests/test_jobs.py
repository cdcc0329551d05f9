"""`jobs/train.py` on a real head node."""

import csv
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import samples

import stylejobs
from stylejobs.model.manifest import read_manifest

pytestmark = pytest.mark.ray


def model_of(log):
    (line,) = (line for line in log.splitlines() if line.startswith("Model: "))
    return Path(line.removeprefix("Model: "))


def documents_in(manifest, corpus):
    return {c.part: c.documents for c in manifest.training.origin.data if c.corpus == corpus}


def test_two_workers_on_corpora_of_7_31_and_63(head, encoder_folder, cli, tmp_path):
    folders = [samples.write_problems(tmp_path / f"of{n}", n, seed=n) for n in (7, 31, 63)]
    folders[1] = shutil.make_archive(folders[1], "zip", folders[1])
    options = [f"--data={folder}" for folder in folders] + samples.tiny_options(encoder_folder)
    log = head.submit(*options, "--set=epochs=2", "--workers=2", "--out", tmp_path / "out")

    assert model_of(log) == tmp_path / "out/model"
    manifest = read_manifest(model_of(log))
    counts = manifest.training.origin.data
    assert manifest.training.workers == 2
    assert [sum(documents_in(manifest, f"of{n}").values()) for n in (7, 31, 63)] == [7, 31, 63]
    for count in counts:
        if count.part == "validation":
            scored = manifest.validation[count.corpus]["benchmark"]
            assert scored.boundaries == count.paragraphs - count.documents
    (metrics,) = tmp_path.glob("out/run-*/metrics.jsonl")
    news = [json.loads(line) for line in metrics.read_text().splitlines()]
    assert max(n["epoch"] for n in news if n["stage"] == "encoder") == 2
    detected = cli("detect", "--model", model_of(log), folders[0] / "problem-1.txt", "--json")
    assert json.loads(detected.stdout)["probabilities"]


def test_texts_by_author_from_a_working_dir_leave_a_lasting_model(head, encoder_folder, tmp_path):
    draw = random.Random(0)
    rows = [
        {"author": f"writer {a}", "text": "\n".join(samples.paragraph(a, draw) for _ in range(6))}
        for a in range(8)
        for _ in range(8)
    ]
    data = tmp_path / "letters"
    for number, row in enumerate(rows[0::4]):
        (data / row["author"]).mkdir(parents=True, exist_ok=True)
        (data / row["author"] / f"{number}.txt").write_text(row["text"])
    with (data / "a.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([rows[0].keys(), *(row.values() for row in rows[1::4])])
    (data / "b.jsonl").write_text("\n".join(map(json.dumps, rows[2::4])))
    pq.write_table(pa.Table.from_pylist(rows[3::4]), data / "c.parquet")
    shutil.copytree(samples.ROOT / "jobs", tmp_path / "jobs")
    shutil.copytree(encoder_folder, tmp_path / "tiny")

    options = samples.tiny_options("tiny", classifier_epochs=1, epochs=1)
    log = head.submit("--data=letters", "--recipe=liu2024", *options, working_dir=tmp_path)

    assert model_of(log) == head.home / "stylejobs-output/output/model"
    model = stylejobs.load(model_of(log))
    paragraphs = {count.part: count.paragraphs for count in model.manifest.training.origin.data}
    # Each of the eight authors has 48 paragraphs, and lies in one part.
    assert paragraphs == {"train": 4 * 48, "held_out": 2 * 48, "validation": 2 * 48}
    assert len(model.detect(rows[0]["text"]).changes) == 5


def test_two_workers_train_a_verifier(head, authors, encoder_folder, tmp_path):
    tiny = samples.tiny_options(encoder_folder, layers=2, int8=True)
    options = ["--task=verify", "--workers=2", *tiny]
    model = stylejobs.load(model_of(head.submit(*options, "--data", authors, "--out", tmp_path)))
    texts = {count.part: count.texts for count in model.manifest.training.origin.data}
    assert texts == {"train": 32 * 8, "held_out": 8 * 8, "validation": 120}
    assert model.manifest.validation["toy"]["benchmark"].auc > 0.9
    assert model.manifest.int8.equal_decisions > 0.95


@pytest.mark.parametrize(
    ("changes", "message"),
    [([1], "30 boundaries with a change and 0 without"), ([1, 0], ".json has 2 labels")],
)
def test_bad_labels_stop_the_job_by_name(head, encoder_folder, tmp_path, changes, message):
    for n in range(46):
        samples.write_problem(tmp_path / "in", n, [f"river {n}", f"town {n}"], changes)
    options = ["--data", tmp_path / "in", "--out", tmp_path / "out"]
    done = head.join("-m", "stylejobs", "train", *options, *samples.tiny_options(encoder_folder))
    assert done.returncode == 2, done.stderr
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_pan24_gives_the_known_pair_counts(head, corpora):
    program = """
import json, sys
from pathlib import Path
from stylejobs.cluster.data import read_corpus
from stylejobs.cluster.private import ray_session
from stylejobs.corpora.sources import find_sources
from stylejobs.training.settings import Settings
with ray_session():
    counts = read_corpus(find_sources([Path(sys.argv[1])]), Settings()).counts
print(json.dumps([vars(count) for count in counts]))
"""
    done = head.join("-c", program, corpora / "pan24")
    assert done.returncode == 0, done.stderr
    totals, leaked = {}, 0
    for count in json.loads(done.stdout.splitlines()[-1]):
        corpus, part = count.pop("corpus"), count.pop("part")
        leaked += count["documents"] * (part == "leaked")
        if part != "validation":
            totals.setdefault(corpus, Counter()).update(count)
    columns = ("paragraphs", "same_pairs", "different_pairs")
    assert {corpus: [total[c] for c in columns] for corpus, total in totals.items()} == {
        "easy": [15_265, 1_688, 11_264],
        "medium": [26_113, 20_628, 28_137],
        "hard": [23_215, 15_336, 24_510],
    }
    assert leaked


def test_a_submitted_batch_job_verifies_with_two_actors(head, verifier, authors, cli, tmp_path):
    options = "--model", verifier.folder, "-i", authors / "validation"
    more = "--workers=2", "--operating-point=benchmark"
    head.submit(*options, *more, "-o", tmp_path / "out.jsonl", job="score")
    cli("verify", *options, "-o", tmp_path)
    rows, answers = (
        list(map(json.loads, (tmp_path / name).read_text().splitlines()))
        for name in ("out.jsonl", "answers.jsonl")
    )
    assert [row["id"] for row in rows] == [answer["id"] for answer in answers]
    values = [0.5 if row["decision"] == "no answer" else row["probability"] for row in rows]
    assert values == pytest.approx([answer["value"] for answer in answers], abs=1e-4)
