"""The marks by which a reader knows a list, a quotation, a heading or the end of a sentence."""

import re

from stylejobs.documents.document import Kind, unless_long

LIST_MARKER = re.compile(r"[•◦▪‣·\uf0b7]|(?:[-*+–]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)])\s")
_SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’»)\]]*\Z")
_SOURCE = r"[.,]? ?(?:\([^()]{1,80}\)|\[[^\[\]]{1,80}\]|[-–—]{1,2} ?[^.]{1,60})?\.?"
_QUOTED = re.compile(rf"(?:\"[^\"]+\"|“[^“”]+”|„[^„“]+“|«[^«»]+»|‘[^‘]+’){_SOURCE}")
_ATX_HEADING = re.compile(r"#{1,6} ")
_LONGEST_TITLE = 150


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-8:]))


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
