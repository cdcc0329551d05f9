"""Results as a few lines of text."""

import textwrap

from stylejobs.documents.document import Document
from stylejobs.documents.sentences import in_units
from stylejobs.model.fusion import Verdict
from stylejobs.scoring.detection import SET_ASIDE, Detection

DECISIONS = {"same": "Same author", "different": "Different authors", "no answer": "No answer"}
_MAX_ROWS = 40


def headline(detection: Detection) -> str:
    changes, judged = sum(detection.changes), sum(b.judged for b in detection.boundaries)
    if not judged:
        return "no answer"
    return f"{changes:,} of {judged:,} {'boundary' if judged == 1 else 'boundaries'} flagged"


def authorship(detection: Detection) -> list[str]:
    """A sentence on the whole document, and one on who wrote what if anything is flagged."""
    if detection.multi_author_probability is None:
        return []
    several = rounded(detection.multi_author_probability)
    lines = [f"Probability of several authors, from even odds: {several}."]
    if any(detection.changes):
        runs = [
            f"{author_label(s.author)} {s.first_paragraph + 1}"
            + (f"-{s.last_paragraph + 1}" if s.last_paragraph > s.first_paragraph else "")
            for s in detection.segments[:_MAX_ROWS]
        ] + ["..."] * (len(detection.segments) > _MAX_ROWS)
        lines.append(
            f"It reads like {detection.authors:,} authors, by {detection.unit}: {', '.join(runs)}"
        )
    return lines


def author_label(number: int) -> str:
    """A to Z, then A2 and so on."""
    turn, letter = divmod(number, 26)
    return chr(ord("A") + letter) + (str(turn + 1) if turn else "")


def detection_summary(name: str, document: Document, detection: Detection) -> str:
    """A line for each boundary, with the opening of the paragraph that follows it.

    A long document shows only its changes.
    """
    lines = [f"{printable(name)}: {headline(detection)}"]
    paragraphs = in_units(document, detection.unit).paragraphs
    rows = zip(detection.boundaries, paragraphs[1:], detection.paragraphs[1:], strict=True)
    for number, (boundary, paragraph, span) in enumerate(rows, 1):
        if boundary.change or len(detection.boundaries) <= _MAX_ROWS:
            opening = printable(textwrap.shorten(paragraph.text[:200], 56, placeholder="..."))
            aside = f"({SET_ASIDE[span.role]}) " if span.role in SET_ASIDE else ""
            probability = rounded(boundary.probability) if boundary.judged else "   -"
            flag = "CHANGE" if boundary.change else ""
            lines.append(f"{number:>4} | {number + 1:<4} {probability}  {flag:6}  {aside}{opening}")
    return "\n".join(lines + authorship(detection) + detection.notes)


def verdict_summary(verdict: Verdict) -> str:
    return (
        f"{DECISIONS[verdict.decision]}. {verdict.reason}\n"
        f"Probability of one author, from even odds: {rounded(verdict.probability, 3)} "
        f"(log likelihood ratio {verdict.log_likelihood_ratio:+.2f})"
    )


def rounded(probability: float, places: int = 2) -> str:
    """Never 0 or 1, which would read as certainty."""
    least = 10**-places
    return f"{min(max(probability, least), 1 - least):.{places}f}"


def printable(text: str) -> str:
    """Without terminal codes, or the undecodable bytes of a file's name."""
    return "".join(character if character.isprintable() else " " for character in text)
