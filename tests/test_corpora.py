import csv
import io
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

from stylejobs import InputError
from stylejobs.corpora import pan
from stylejobs.corpora.authored import read_table
from stylejobs.corpora.demo import write_demo
from stylejobs.corpora.sources import find_sources
from stylejobs.corpora.text import lines, paragraphs, read_text

CAFE = ["The café’s owner paid £5.", "Nobody else in the street paid anything at all."]
ROWS = [("Ann", 'One, two; "three".\nFour.'), ("Bo", "The café’s owner paid £5.")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n\n"])
def test_a_problem_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    file = tmp_path / "problem-1.txt"
    file.write_bytes("".join(line + line_end for line in CAFE).encode(encoding))
    assert pan.read_problem(file) == CAFE


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1))
def test_utf8_is_read_as_utf8(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    file.write_bytes(text.encode())
    assert read_text(file) == text


def test_only_a_line_feed_ends_a_paragraph():
    assert lines("a\rb\u2028c\x0cd\ne") == ["a\rb\u2028c\x0cd", "e"]


def test_hard_wrapped_lines_are_joined():
    assert paragraphs("one\r\ntwo\r\n\r\nthree\r\n") == ["one two", "three"]
    assert paragraphs("one\r\ntwo\r\n") == ["one", "two"]


@pytest.mark.parametrize("content", [b"PK\x03\x04\x00\x00\x81\x8d\xff", bytes(range(256))])
def test_a_binary_file_is_refused(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.txt is not plain text"):
        read_text(tmp_path / "a.txt")


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a" * (2**20 + 1))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text(tmp_path / "a.txt", max_mb=1)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ('{"changes": [0, 1]}', "2 labels, but the 2 paragraphs"),
        ('{"changes": []}', "0 labels"),
        ('{"changes": [2]}', "changes.0=2"),
        ('{"changes": [null]}', "changes.0=None"),
        ('{"authors": 2}', "changes: Field required"),
        ("{", "Invalid JSON"),
    ],
)
def test_bad_truth_is_named(tmp_path, truth, message):
    samples.write_problem(tmp_path, 7, CAFE, [0])
    (tmp_path / "truth-problem-7.json").write_text(truth)
    with pytest.raises(InputError, match=f"truth-problem-7.json.*{message}"):
        pan.read_labelled(tmp_path / "problem-7.txt", tmp_path / "truth-problem-7.json")


@pytest.mark.parametrize("name", ["problem-2.txt", "truth-problem-2.json"])
def test_half_a_problem_is_named(tmp_path, name):
    samples.write_problems(tmp_path, 3, seed=0)
    (tmp_path / name).unlink()
    with pytest.raises(InputError, match=f"/{name} is missing"):
        find_sources([tmp_path])


def placed(*paths):
    return sorted((s.corpus, s.validation, s.label or str(s.file)) for s in find_sources(paths))


def test_a_zip_reads_like_its_folder(tmp_path):
    for tier in ("easy", "hard"):
        for split in ("train", "Validation", "test"):
            samples.write_problems(tmp_path / "pan" / tier / split, 1, seed=0)
    (tmp_path / "pan/__MACOSX").mkdir()
    (tmp_path / "pan/__MACOSX/problem-9.txt").touch()
    shutil.make_archive(tmp_path / "pan", "zip", tmp_path / "pan")
    assert placed(tmp_path / "pan.zip") == placed(tmp_path / "pan")
    assert placed(tmp_path / "pan.zip/hard") == [
        ("hard", False, "train"),
        ("hard", True, "Validation"),
    ]
    source = find_sources([tmp_path / "pan.zip"])[0]
    file = source.file / "problem-1.txt"
    assert read_text(source.location.path(file)) == read_text(tmp_path / "pan" / file)


def test_an_author_is_the_folder_that_holds_their_texts(tmp_path):
    for name in ("all/Ann/a.txt", "all/Ann/2020/b.TXT", "all/Bo/2020/c.txt", "README.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Words.")
    assert [label for _, _, label in placed(tmp_path)] == ["Ann", "Ann", "Bo"]


def test_paths_that_hold_no_corpus_or_repeat_one_are_refused(tmp_path, corpus):
    with pytest.raises(InputError, match="holds no corpus"):
        find_sources([tmp_path])
    with pytest.raises(InputError, match="repeats files"):
        find_sources([corpus, corpus / "train"])
    (tmp_path / "half.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"half\.zip.*Download it again"):
        find_sources([tmp_path / "half.zip"])


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_csv_as_spreadsheets_save_it(tmp_path, delimiter, encoding):
    stream = io.StringIO()
    rows = [["Essays, 2020"], [], ["Id", " Text", "AUTHOR"], ["", "", ""]]
    rows += [[n, text, author] for n, (author, text) in enumerate(ROWS)]
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    (tmp_path / "a.CSV").write_bytes(stream.getvalue().encode(encoding))
    assert list(read_table(tmp_path / "a.CSV")) == ROWS


def test_json_lines_and_parquet(tmp_path):
    records = [{"Author": author, "text": text, "year": 1} for author, text in ROWS]
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    assert list(read_table(tmp_path / "a.jsonl")) == ROWS
    assert list(read_table(tmp_path / "a.parquet")) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "writer,text\nAnn,Hi", "column named 'author'"),
        ("a.csv", "author,text\nAnn,Hi\n,Ho", "line 3: 'author' is empty"),
        ("a.csv", "author,text\nAnn,Hi, there", "line 2: more cells"),
        ("a.csv", 'author,text\nAnn,"Hi\nBo,Ho', "line 2: unexpected end"),
        ("a.jsonl", '{"author": "Ann", "text": null}', "line 1: 'text' is empty"),
        ("a.jsonl", '{"author": "Ann", "text": "\\ud800"}', "line 1.*JSON"),
        ("a.jsonl", '\n{"author": "Ann"', "line 2.*JSON"),
        ("a.parquet", "author,text", "as Parquet"),
    ],
)
def test_a_bad_table_is_named_with_its_line(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        list(read_table(tmp_path / name))


def test_the_demo_reports_on_unseen_presidents(tmp_path):
    folder = write_demo(tmp_path)
    train, validation = (dict(read_table(folder / f"{n}.jsonl")) for n in ("train", "validation"))
    assert len(train) > 30
    assert len(validation) > 5
    assert not train.keys() & validation.keys()
    assert len(paragraphs(read_text(tmp_path / "example.txt"))) == 6


def test_every_pan24_file_decodes_as_released(corpora):
    files = list(corpora.glob("pan24/*/*/problem-*.txt"))
    assert len(files) == 3 * 5100
    assert [file for file in files if read_text(file) != file.read_bytes().decode()] == []
