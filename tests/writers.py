"""One article, saved in every format that is read."""

import random
import textwrap

import docx
import samples
from fpdf import FPDF

_DRAW = random.Random(5)


def _prose(author):
    return " ".join(samples.paragraph(author, _DRAW).capitalize() for _ in range(2))


ARTICLE = [
    ("heading", "The Old Town"),
    ("prose", _prose(0)),
    ("quotation", _prose(2)),
    ("prose", _prose(0)),
    ("list", "Stone walks under green light"),
    ("list", "A river sings"),
    ("heading", "The River"),
    ("prose", _prose(1)),
    ("prose", _prose(1)),
]
PROSE = [text for kind, text in ARTICLE if kind == "prose"]


def text(file, article=ARTICLE, width=None):
    marks = {"heading": "# " if file.suffix == ".md" else "", "quotation": "> ", "list": "- "}
    paragraphs = [marks.get(kind, "") + words for kind, words in article]
    wrapped = [textwrap.fill(p, width) if width else p for p in paragraphs]
    file.write_text("\n\n".join(wrapped) + "\n", encoding="utf-8")
    return file


def word(file, article=ARTICLE):
    styles = {"heading": "Heading 1", "quotation": "Quote", "list": "List Bullet"}
    document = docx.Document()
    for kind, words in article:
        document.add_paragraph(words, styles.get(kind))
        document.add_paragraph("")
    document.save(file)
    return file


class _Paged(FPDF):
    def header(self):
        self.set_font("Times", size=11)
        self.cell(text="A running title", new_x="LMARGIN", new_y="NEXT", h=12)

    def footer(self):
        self.set_xy(60, -15)
        self.cell(text=str(self.page_no()))


def pdf(file, article=ARTICLE, indented=False):
    """On pages so small that paragraphs run over them."""
    pages = _Paged(format=(130, 90))
    pages.add_page()
    for kind, words in article:
        pages.set_font("Times", size=16 if kind == "heading" else 11)
        with pages.text_columns(text_align="J", line_height=1.2) as column:
            first = 8 if indented and kind == "prose" else 0
            layout = {"indent": 10 * (kind == "quotation"), "first_line_indent": first}
            with column.paragraph(bottom_margin=0 if indented else 3, **layout) as paragraph:
                paragraph.write("- " * (kind == "list") + words)
    pages.output(file)
    return file
