"""Markdown tables, aligned so that they also read well in a terminal."""

import re
from collections.abc import Sequence


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _cell(value: object) -> str:
    """Names come from users' files, and must not act as markup or terminal codes."""
    text = format(value, {int: ",", float: ".3f"}.get(type(value), ""))
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))
