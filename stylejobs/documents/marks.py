"""The marks by which a reader knows a list, a quotation, a heading or the end of a sentence."""

import re

from stylejobs.documents.document import Document, Kind, unless_long

LIST_MARKER = re.compile(r"[•◦▪‣·\uf0b7]|(?:[-*+–]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)])\s")
_SENTENCE_END = re.compile(
    r"[.!?:…。！？][\"'”’»)\]]*(?:\[\d{1,3}\]|(?<=\D\.)\d{1,2}|[¹²³⁴-⁹⁰]+)?\Z"
)
_SOURCE = r"[.,]? ?(?:\([^()]{1,80}\)|\[[^\[\]]{1,80}\]|[-–—]{1,2} ?[^.]{1,60})?\.?"
_QUOTED = re.compile(rf"(?:\"[^\"]+\"|“[^“”]+”|„[^„“]+“|«[^«»]+»|‘[^‘]+’){_SOURCE}")
_ATX_HEADING = re.compile(r"#{1,6} ")
_LONGEST_TITLE = 150
_REFERENCES = re.compile(
    r"[#\d. ]*(?:references?(?: list)?|bibliography|works (?:cited|consulted)|literature cited)",
    re.IGNORECASE,
)
_CITATION = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b|https?:|doi|n\.d\.")
_LONGEST_CITATION = 600


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-12:]))


def apparent_kind(text: str) -> Kind:
    """What a paragraph is, to judge by its characters alone."""
    if text.startswith(">") or _QUOTED.fullmatch(text):
        return "quotation"
    if LIST_MARKER.match(text):
        return unless_long("list", text)
    if _ATX_HEADING.match(text):
        return "heading"
    if len(text) <= _LONGEST_TITLE and not ends_sentence(text) and text[:1].isupper():
        return "heading"
    return "prose"


def references(document: Document) -> set[int]:
    """The numbers of the paragraphs in its lists of references, which are nobody's style."""
    found, listing = set(), False
    for number, paragraph in enumerate(document.paragraphs):
        text = paragraph.text
        cites = len(text) <= _LONGEST_CITATION and _CITATION.search(text)
        if _REFERENCES.fullmatch(text):
            listing = True
        elif paragraph.kind == "heading" or not (cites or len(text) <= _LONGEST_TITLE):
            listing = False
        elif listing:
            found.add(number)
    return found


def own_words(document: Document) -> dict[int, str]:
    """By number: the prose and lists, without references. All paragraphs if that leaves none."""
    cited, numbered = references(document), list(enumerate(document.paragraphs))
    own = {n: p.text for n, p in numbered if p.kind in ("prose", "list") and n not in cited}
    return own or {n: p.text for n, p in numbered}
