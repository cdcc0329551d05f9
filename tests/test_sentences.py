import json
import random
import unicodedata
from itertools import pairwise

import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

import stylejobs
from stylejobs import InputError
from stylejobs.documents.files import parse_document
from stylejobs.documents.plain import read_plain
from stylejobs.documents.sentences import in_units, sentences

SENTENCES = ["Dr. Lee paid £5.20 at the café.", "“Émile left,” she said.", "Was it 😀 late?"]


def slices(document):
    return [document.text[p.start : p.end] for p in in_units(document, "sentence").paragraphs]


@given(
    st.lists(st.sampled_from([*"aB. !?\"”'é😀\n\r\t1…。", "Dr.", "\u0301"])).map("".join)
    | st.text()
)
def test_sentences_lose_nothing_but_space(text):
    assert "".join("".join(text[span].split()) for span in sentences(text)) == "".join(text.split())


@given(st.lists(st.sampled_from([*SENTENCES, "\n", "\n\n", " ", "e\u0301", "*", "A b. "])))
def test_sentences_lie_in_order_inside_the_text(pieces):
    document = read_plain(" ".join(pieces))
    edges = [n for p in in_units(document, "sentence").paragraphs for n in (p.start, p.end)]
    assert all(a <= b for a, b in pairwise([0, *edges, len(document.text)]))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_offsets_point_into_the_text_as_it_was_given(form):
    given = [unicodedata.normalize(form, sentence) for sentence in SENTENCES]
    assert slices(read_plain("  ".join(given) + "\r\n" + " ".join(given))) == given * 2


def test_offsets_follow_markup_and_only_prose_is_cut():
    text = (
        "# One. Two\n\nSee [the map](http://a.b/c) for\nmore. It is *very* old.\n\n> No. Never.\n"
    )
    heading, first, second, quotation = slices(parse_document(text.encode(), "a.md"))
    assert (first, second) == ("See [the map](http://a.b/c) for\nmore.", "It is *very* old.")
    assert "One. Two" in heading and "No. Never." in quotation


def test_a_change_is_found_inside_a_paragraph(fit_toy, model, cli, tmp_path):
    draw = random.Random(0)
    parts = ["A " + samples.paragraph(author, draw) for author in (1, 1, 2, 2)]
    (file := tmp_path / "a.txt").write_text(text := " ".join(parts))
    folder = fit_toy(unit="sentence").folder / "model"
    found = json.loads(cli("detect", "--model", folder, file, "--json").stdout)
    assert (found["unit"], found["changes"], found["notes"]) == ("sentence", [0, 1, 0], [])
    assert text[found["segments"][1]["start"] :] == " ".join(parts[2:])
    assert stylejobs.load(folder).detect([text]).changes == []

    assert model.detect(text).multi_author_probability is model.detect(text).authors is None
    options = "--unit=sentence", "--html", tmp_path / "a.html"
    shown = cli("detect", "--model", model.folder, file, *options).stdout
    assert "of 3 boundaries flagged" in shown and "calibrated on paragraphs" in shown
    with pytest.raises(InputError, match="no unit 'word'"):
        model.detect(text, unit="word")
