"""`jobs/score.py`: its input, its journal, and the job on real Ray."""

import json
import random
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import samples
import writers
from hypothesis import given
from hypothesis import strategies as st
from processes import Watched, wait_for
from samples import refused

import stylejobs
from stylejobs import Detection, InputError
from stylejobs.batch.items import Collection
from stylejobs.batch.results import Results
from stylejobs.batch.rows import score_items

DOCUMENTS = [samples.document(random.Random(seed))[0] for seed in range(50)]
JOB = {"model": "one", "input": "two"}
LINES = [b'{"id": "%d", "error": %s}\n' % (n, b'"bad"' if n == 2 else b"null") for n in range(5)]


def rows_of(model, source):
    collection = Collection.find(source, model.manifest.task, Path("unused"))
    lines = score_items(model, list(collection), "cautious")
    return list(map(json.loads, lines))


def test_each_bad_record_gets_a_row_with_its_error(model, tmp_path):
    good = json.dumps({"ID": 7, "Text": "\n".join(DOCUMENTS[0]), "paragraphs": None, "year": 1})
    bad = ['{"text": ', "[1]", "{}", '{"text": 3}', '{"text": " "}', '{"paragraphs": ["a", null]}']
    (tmp_path / "a.jsonl").write_text("\n".join([*bad, "", good]))
    (tmp_path / "b.parquet").write_text("not Parquet")
    (tmp_path / "c.jsonl").write_text("\n")
    *errors, row, broken, empty = rows_of(model, tmp_path)
    assert [e["id"] for e in errors] == [f"a.jsonl, line {n}" for n in range(1, 7)]
    assert all(e["error"] and e["changes"] is None for e in [*errors, broken, empty])
    origin = {"id": "7", "source": "a.jsonl, line 8", "error": None}
    assert row == origin | asdict(model.detect(DOCUMENTS[0]))


def test_a_damaged_line_harms_no_other(model, tmp_path):
    text = "\n".join(f"“It’s a café,” {paragraph}" for paragraph in DOCUMENTS[0])
    line = json.dumps({"text": text}, ensure_ascii=False) + "\n"
    lines = [line.encode(), b'{"text": "\x81"}\n', line.encode("cp1252"), line.encode()[:12]]
    (tmp_path / "blob").write_bytes(b"".join(lines))
    (tmp_path / "answers.jsonl").symlink_to(tmp_path / "blob")
    expected = pytest.approx(model.detect(text).probabilities, abs=1e-5)
    rows = rows_of(model, tmp_path / "answers.jsonl")
    assert [row["probabilities"] for row in rows] == [expected, None, expected, None]


def test_cases_come_from_records_and_folders(verifier, tmp_path):
    a, b = (samples.essay(author, random.Random(0)) for author in (1, 2))
    records = [{"known": [a], "questioned": b}, {"pair": [a.replace("\n", "<nl>"), b]}]
    samples.write_lines(tmp_path / "pairs.jsonl", [*records, {"known": [], "questioned": b}])
    samples.write_lines(tmp_path / "truth.jsonl", [{"id": 1, "same": True}])
    for name, text in {"x/known01.txt": a, "x/unknown.txt": b, "y/known01.txt": a}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    rows, expected = rows_of(verifier, tmp_path), verifier.verify(a, b).probability
    assert [row["probability"] for row in rows] == pytest.approx(
        [expected, None] + [expected] * 2 + [None]
    )
    assert "lacks unknown.txt" in rows[1]["error"]


@given(st.integers(0, sum(map(len, LINES))), st.sampled_from([b"", b"\0\0\0", b"\0\n"]))
def test_a_journal_cut_anywhere_loses_and_doubles_no_row(kept, rubbish):
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "out.jsonl"
        with Results(target).open(JOB, overwrite=False):
            (journal,) = Path(folder).glob(".*/rows.jsonl")
            journal.write_bytes(b"".join(LINES)[:kept] + rubbish)
        with (results := Results(target)).open(JOB, overwrite=False):
            results.append(LINES[results.rows :])
            results.finish(Detection)
        assert target.read_bytes() == b"".join(LINES)
        with (again := Results(target)).open(JOB, overwrite=False):
            assert (again.finished, again.rows, again.errors) == (True, 5, 1)


def test_another_job_cannot_take_over_an_output(tmp_path):
    def enter(job, overwrite=False):
        with (other := Results(tmp_path / "out.jsonl")).open(job, overwrite=overwrite):
            return other.rows

    with (results := Results(tmp_path / "out.jsonl")).open(JOB, overwrite=False):
        results.append(LINES)
        with pytest.raises(InputError, match="Another job"):
            enter(JOB)
    with pytest.raises(InputError, match=r"partly written, from a job with another model\."):
        enter(JOB | {"model": "new"})
    with pytest.raises(InputError, match="another unit"):
        enter(JOB | {"unit": "sentence"})
    assert enter(JOB) == 5
    assert enter(JOB | {"model": "new"}, overwrite=True) == 0


def test_mistakes_stop_the_job_before_ray_starts(cli, model_folder, verifier_folder, tmp_path):
    score = "score", "--model", model_folder, "-i", tmp_path
    refused(cli(*score, "-o", tmp_path / "out.parquet"), "is no .jsonl or .parquet")
    writers.text(tmp_path / "a.txt")
    refused(cli(*score, "-o", tmp_path / "out.csv"), "must end in")
    cut = "--unit=sentence", "-i", tmp_path, "-o", tmp_path / "out.parquet"
    refused(cli("score", "--model", verifier_folder, *cut), "Leave out --unit")
    (tmp_path / "mine.jsonl").write_text("{}")
    refused(cli(*score, "-o", tmp_path / "mine.jsonl"), "exists", "--overwrite")
    assert (tmp_path / "mine.jsonl").read_text() == "{}"


@pytest.mark.ray
def test_a_killed_job_continues_and_agrees_with_python(model, tmp_path):
    source, target, count = tmp_path / "in", tmp_path / "out.parquet", 1500
    source.mkdir()
    records = [{"id": n, "paragraphs": DOCUMENTS[n % 50]} for n in range(count)]
    pq.write_table(pa.Table.from_pylist(records), source / "a.parquet")
    files = writers.word(source / "b.docx"), writers.pdf(source / "c.pdf")
    (source / "d.txt").write_text("")
    options = ["--model", model.folder, "-i", source, "-o", target, "--unit=sentence"]

    run = Watched(["score", *options], tmp_path / "log")
    try:
        wait_for(lambda: any(f.stat().st_size for f in tmp_path.glob(".*/rows.jsonl")))
    finally:
        run.end()
    assert not target.exists()
    done = samples.run(samples.ROOT / "jobs/score.py", *options)
    assert done.returncode == 1, done.stderr
    assert "Continuing after" in done.stderr

    *rows, empty = pq.read_table(target).to_pylist()
    assert [row["id"] for row in rows] == [*map(str, range(count)), "b.docx", "c.pdf"]
    assert "d.txt is empty" in empty["error"]
    detect = partial(model.detect, unit="sentence")
    alone = list(map(detect, DOCUMENTS)) * (count // 50)
    for row, found in zip(rows, alone + [detect(stylejobs.read(f)) for f in files], strict=True):
        assert row["unit"] == "sentence"
        assert row["probabilities"] == pytest.approx(found.probabilities, abs=1e-4)
        assert row["segments"] == asdict(found)["segments"]
