"""Finding paragraphs in files, and deciding which are compared."""

import json
import textwrap
import unicodedata
import zipfile
from itertools import pairwise

import docx
import pytest
import samples
import writers
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from samples import refused
from writers import ARTICLE, PROSE

import stylejobs
from stylejobs import InputError
from stylejobs.corpora.text import paragraphs
from stylejobs.documents.files import parse_document
from stylejobs.documents.marks import apparent_kind
from stylejobs.documents.plain import read_plain

RUSSIAN = "Старый город стоит у реки, и по вечерам над водой долго висит зелёный свет фонарей."
FORMS = {
    "a.txt": writers.text,
    "wrapped.txt": lambda file: writers.text(file, width=60),
    "a.md": lambda file: writers.text(file, width=72),
    "A.DOCX": writers.word,
    "spaced.pdf": writers.pdf,
    "indented.pdf": lambda file: writers.pdf(file, indented=True),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_scores_of_its_prose_alone(model, name, tmp_path):
    document = stylejobs.read(FORMS[name](tmp_path / name))
    found = model.detect(document)
    assert [span.role for span in found.paragraphs] == [kind for kind, _ in ARTICLE]
    judged = [boundary.probability for boundary in found.boundaries if boundary.judged]
    assert judged == model.detect(PROSE).probabilities
    assert found.changes == [0, 0, 0, 0, 0, 1, 0, 0]
    first, second = (document.text[s.start : s.end] for s in found.segments)
    assert first.endswith("A river sings")
    assert second.lstrip("# ").startswith("The River")


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "form"), [("utf-8-sig", "NFC"), ("utf-16", "NFD"), ("cp1252", "NFC")]
)
def test_how_a_file_was_saved_changes_no_score(model, name, end, encoding, form):
    given = [f"The café’s owner paid £5. {p}" for p in PROSE]
    text = "\n\n".join(textwrap.fill(p, 70) for p in given).replace("\n", end)
    document = parse_document(unicodedata.normalize(form, text).encode(encoding), name)
    assert model.detect(document).probabilities == model.detect(given).probabilities


@pytest.mark.parametrize(("between", "indent"), [("\n\n", ""), ("\n", "    "), ("\n", "\t")])
@pytest.mark.parametrize("width", [50, 80, 120])
def test_wrapped_paragraphs_come_back_as_they_were(between, indent, width):
    wrapped = [textwrap.fill(p, width, initial_indent=indent) for p in PROSE]
    assert paragraphs(between.join(wrapped)) == PROSE


def test_a_short_last_line_ends_a_wrapped_paragraph():
    given = ["the river sings " * 9 + "far.", "And the stone walks " * 7 + "on."]
    assert paragraphs("\n".join(textwrap.fill(p, 60) for p in given)) == given


def test_a_title_leaves_one_paragraph_a_line_as_it_is():
    text = "Title\n\n" + "\n".join(PROSE)
    assert paragraphs(text) == ["Title", *PROSE]
    assert [p.text for p in parse_document(text.encode(), "a.md").paragraphs] == ["Title", *PROSE]


@given(st.text("ab. \t\n\r>-#*`|“é\u0301\ufeff\x0c", max_size=200), st.sampled_from(["txt", "md"]))
def test_paragraphs_lie_in_order_and_plain_text_loses_no_letter(text, ending):
    text = "a" + text
    document = parse_document(text.encode("utf-8-sig"), f"a.{ending}")
    assert all(a.start < a.end <= b.start for a, b in pairwise(document.paragraphs))
    assert document.paragraphs[-1].end <= len(document.text)
    assert sum(text[p.start : p.end].count("b") for p in read_plain(text).paragraphs) == text.count(
        "b"
    )


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("“A town is only as old as its oldest stone.” (Stone, 1901, p. 4)", "quotation"),
        ('"Walk," she said, "and never sing."', "prose"),
        ("3. Walk under the light.", "list"),
        ("3. " + "Walk under the light. " * 20, "prose"),
        ("A Very Long Title on Rivers, Stones and the Light That Falls on Old Towns", "heading"),
        ("A. Stone walked far.", "prose"),
    ],
)
def test_kinds_are_told_by_their_marks(text, kind):
    assert apparent_kind(text) == kind


def test_word_is_read_with_its_tracked_changes_accepted(tmp_path):
    file = docx.Document()
    for xml in [
        "<w:ins {}><w:r><w:t> new</w:t></w:r></w:ins>",
        "<w:del {}><w:r><w:delText> old</w:delText><w:tab/></w:r></w:del>",
    ]:
        file.add_paragraph("A")._p.append(parse_xml(xml.format(nsdecls("w"))))
    file.add_table(1, 1).cell(0, 0).text = "A cell"
    file.add_paragraph("One\nline\n\nAnother")
    file.save(tmp_path / "a.docx")
    found = [(p.text, p.kind) for p in stylejobs.read(tmp_path / "a.docx").paragraphs]
    assert [text for text, _ in found] == ["A new", "A", "A cell", "One line", "Another"]
    assert found[2][1] == "other"


def test_too_little_text_and_other_scripts_get_no_claim(model, verifier):
    short = model.detect(["Well, indeed.", PROSE[0], "lol"])
    assert (short.changes, len(short.segments)) == ([0, 0], 1)
    assert "too little text" in short.notes[0]
    for point in ("cautious", "benchmark"):
        foreign = model.detect([PROSE[0], RUSSIAN, RUSSIAN], point)
        assert not any(boundary.judged for boundary in foreign.boundaries)
        assert "script" in foreign.notes[0]
    verdict = verifier.verify(PROSE, RUSSIAN * 5)
    assert (verdict.decision, verdict.probability) == ("no answer", 0.5)
    assert "Cyrillic" in verdict.reason


def test_benchmark_judges_every_boundary_as_pan_does(model):
    assert all(b.judged for b in model.detect(["Title", "> lol", "- a"], "benchmark").boundaries)


def test_the_scripts_of_training_are_recorded(fit_toy, monkeypatch):
    monkeypatch.setattr(samples, "WORDS", RUSSIAN.split()[:4])
    trained = stylejobs.load(fit_toy(epochs=1, layers=1).folder / "model")
    assert trained.manifest.scripts == ["Cyrillic", "Latin"]
    assert trained.detect([RUSSIAN, RUSSIAN]).boundaries[0].judged


def test_verification_leaves_out_what_a_format_marks_as_quoted(cli, verifier, tmp_path):
    article = [pair for pair in ARTICLE if pair[0] != "list"]
    files = writers.word(tmp_path / "a.docx", article), writers.pdf(tmp_path / "b.pdf", article)
    options = "--model", verifier.folder, "--known", files[0], "--questioned", files[1], "--json"
    expected = verifier.verify("\n".join(PROSE), "\n".join(PROSE))
    assert json.loads(cli("verify", *options).stdout) == vars(expected)


def test_files_that_cannot_be_read_are_named_with_the_cause(cli, model_folder, tmp_path):
    whole = writers.word(tmp_path / "whole.docx").read_bytes()
    (tmp_path / "cut.docx").write_bytes(whole[:900])
    (tmp_path / "text.pdf").write_text(PROSE[0])
    (tmp_path / "word.txt").write_bytes(whole)
    (tmp_path / "a.rtf").write_text(r"{\rtf1 The old town}")
    writers.word(tmp_path / "blank.docx", [])
    scan = writers.FPDF()
    scan.add_page()
    scan.output(tmp_path / "scan.pdf")
    with zipfile.ZipFile(
        tmp_path / "vast.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as vast:
        vast.writestr("word/document.xml", bytes(65 * 2**20))
    for name, cause in {
        "cut.docx": "damaged",
        "text.pdf": "no PDF",
        "word.txt": "not plain text",
        "a.rtf": "Save it as .docx",
        "blank.docx": "no text",
        "scan.pdf": "OCR",
        "vast.docx": "unpacks to over",
    }.items():
        refused(cli("detect", "--model", model_folder, tmp_path / name), name, cause)


@pytest.mark.parametrize("document", [b"bytes", 7, {"text": "a"}, "half \ud800 a pair"])
def test_python_refuses_what_is_no_document(model, document):
    with pytest.raises(InputError, match="The document"):
        model.detect(document)


def texts_of(content, name):
    return [p.text for p in parse_document(content.encode(), name).paragraphs]


@pytest.mark.parametrize("end", ["\r", "\u2029"])
def test_rare_line_ends(end):
    assert texts_of(end.join(PROSE) + "\n", "a.txt") == PROSE


def test_double_spacing_and_an_unwrapped_passage_leave_wrapping_to_be_found():
    wrapped = [textwrap.fill(p, 60) for p in PROSE]
    assert paragraphs("\n\n".join(wrapped).replace("\n", "\n\n")) == PROSE
    pasted = [PROSE[0] + " " + p for p in PROSE[:3]]
    assert paragraphs("\n\n".join([*wrapped, "\n".join(pasted)])) == PROSE + pasted


def test_markdown_as_people_type_it():
    section = "# Part\n" + "\n".join(PROSE[:2]).replace("Well", "**Well**") + "\n"
    assert texts_of("---\ntitle: A\n---\n" + section * 3, "a.md") == ["Part", *PROSE[:2]] * 3
    assert texts_of("".join(f"\t{p}\n\n" for p in PROSE), "a.md") == PROSE
    assert texts_of("one<br>two [three](http://a)", "a.md") == ["one two three"]


def test_word_as_people_paste_and_format_it(tmp_path):
    def read(file):
        file.save(tmp_path / "a.docx")
        return [(p.text, p.kind) for p in stylejobs.read(tmp_path / "a.docx").paragraphs]

    prose = [(text, "prose") for text in PROSE]
    for parts in (["\n\t".join(PROSE)], "\n\n".join(map(textwrap.fill, PROSE)).split("\n")):
        file = docx.Document()
        for part in parts:
            file.add_paragraph(part)
        assert read(file) == prose

    file = docx.Document()
    added = [file.add_paragraph(text) for text in [PROSE[0][:50], PROSE[0][50:], *PROSE[1:]]]
    deleted_mark = f"<w:rPr {nsdecls('w')}><w:del/></w:rPr>"
    added[0]._p.get_or_add_pPr().append(parse_xml(deleted_mark))
    added[2].add_run("hidden").font.hidden = True
    added[3].style = file.styles.add_style("Journalist Stock", 1)
    added[4].paragraph_format.left_indent = docx.shared.Inches(0.5)
    assert read(file) == [*prose[:3], (PROSE[3], "quotation")]


def test_a_pdf_may_mix_single_and_double_spacing(tmp_path):
    pages = writers.FPDF()
    pages.add_page()
    pages.set_font("Times", size=12)
    given = [f"{p} {p}".title() for p in PROSE]
    for text, pitch in zip(given, [9, 9, 4.5, 4.5], strict=True):
        pages.multi_cell(120, pitch, text, new_x="LMARGIN")
        pages.ln(8)
    assert [p.text for p in parse_document(bytes(pages.output()), "a.pdf").paragraphs] == given


def test_references_are_nobodys_style(model, verifier):
    entry = (
        "Stone, A., & River, B. (1901). Walking under green light in old towns. Far Press, 4(2)."
    )
    found = model.detect([*PROSE[:2], "Works Cited", entry, entry, "Appendix", PROSE[2]])
    assert [span.role for span in found.paragraphs][3:] == ["other"] * 3 + ["prose"]
    essay = "\n".join([*PROSE, "References"])
    assert (verifier.embed([essay]) == verifier.embed([f"{essay}\n{entry}"])).all()
