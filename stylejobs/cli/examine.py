"""The commands that examine texts: detect and verify."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stylejobs import InputError
from stylejobs.cli.common import PATH, Command, json_option, model_option, point_option, unit_option
from stylejobs.imports import lasting_imports

if TYPE_CHECKING:
    from stylejobs.report.page import Exhibit
    from stylejobs.scoring.model import Model

_html_option = click.option("--html", type=PATH, metavar="FILE", help="Also write a report there.")


@click.command(cls=Command)
@click.argument("files", type=PATH, nargs=-1)
@model_option
@click.option("-i", "--input", "source", type=PATH, help="A folder of PAN problems.")
@click.option("-o", "--output", "target", type=PATH, help="The folder for their solutions.")
@click.option("--probabilities", is_flag=True, help="Add them, and authors, to those solutions.")
@unit_option
@point_option
@json_option
@_html_option
def detect(
    files: tuple[Path, ...],
    model: str,
    source: Path | None,
    target: Path | None,
    probabilities: bool,
    unit: Any,
    point: Any,
    as_json: bool,
    html: Path | None,
) -> None:
    """Find the changes of author in FILES (.txt, .md, .docx, .pdf), or PAN's -i and -o."""
    if source and target and not (files or unit or as_json or html):
        from stylejobs.scoring.files import solve_problems

        count = solve_problems(_load(model), source, target, point or "benchmark", probabilities)
        click.echo(f"Wrote {count} solutions to {target}", err=True)
    elif files and not (source or target):
        _detect_files(files, model, point or "cautious", unit, as_json, html)
    else:
        raise click.UsageError(
            "Give either FILES, or both -i and -o without --json, --html or --unit."
        )


@click.command(cls=Command)
@model_option
@click.option("--known", type=PATH, multiple=True, metavar="FILE...", help="Texts by one author.")
@click.option("--questioned", type=PATH, metavar="FILE", help="The text in question.")
@click.option("-i", "--input", "source", type=PATH, help="PAN's pairs.jsonl, or case folders.")
@click.option("-o", "--output", "target", type=PATH, help="The folder for answers.jsonl.")
@point_option
@json_option
@_html_option
def verify(
    model: str,
    known: tuple[Path, ...],
    questioned: Path | None,
    source: Path | None,
    target: Path | None,
    point: Any,
    as_json: bool,
    html: Path | None,
) -> None:
    """Did the author of the --known texts write the --questioned one? Or PAN's -i and -o."""
    if source and target and not (known or questioned or as_json or html):
        from stylejobs.scoring.cases import answer_cases

        count = answer_cases(_load(model), source, target, point or "benchmark")
        click.echo(f"Wrote {count} answers to {target}", err=True)
    elif known and questioned and not (source or target):
        _verify_files(known, questioned, model, point or "cautious", as_json, html)
    else:
        raise click.UsageError(
            "Give either --known and --questioned, or both -i and -o without --json or --html."
        )


def _detect_files(
    files: Sequence[Path], name: str, point: Any, unit: Any, as_json: bool, html: Path | None
) -> None:
    from stylejobs.documents.files import EXTRACTED, suffix
    from stylejobs.report.page import detection_page
    from stylejobs.report.terminal import detection_summary

    exhibits, model = _read(files, html), _load(name)
    detections = model.detect_many([exhibit.document for exhibit in exhibits], point, unit)
    for file, exhibit, found in zip(files, exhibits, detections, strict=True):
        if as_json:
            text = {"text": exhibit.document.text} if suffix(file.name) in EXTRACTED else {}
            click.echo(json.dumps({"file": str(file), **asdict(found), **text}))
        else:
            click.echo(detection_summary(str(file), exhibit.document, found))
    if html:
        _write(html, detection_page(model, exhibits, detections, point))


def _verify_files(
    known: Sequence[Path], questioned: Path, name: str, point: Any, as_json: bool, html: Path | None
) -> None:
    from stylejobs.report.page import verdict_page
    from stylejobs.report.terminal import verdict_summary

    sure, (doubted,) = _read(known, html, "known"), _read([questioned], html, "questioned")
    model = _load(name)
    verdict = model.verify([exhibit.document for exhibit in sure], doubted.document, point)
    click.echo(json.dumps(asdict(verdict)) if as_json else verdict_summary(verdict))
    if html:
        _write(html, verdict_page(model, sure, doubted, verdict, point))


def _load(name: str) -> "Model":
    with lasting_imports():
        from stylejobs.scoring.model import Model

        return Model(name)  # Without graphs, this imports torch and transformers.


def _read(files: Sequence[Path], html: Path | None, side: str = "") -> list["Exhibit"]:
    from stylejobs.corpora.text import read_bytes
    from stylejobs.documents.files import suffix
    from stylejobs.report.page import Exhibit

    # With its name left out, `--html *.txt` would write over the first document.
    if html and suffix(html.name) not in (".html", ".htm"):
        raise InputError(f"--html {html} must end in .html. Give the name for the report.")
    try:
        return [Exhibit.of(read_bytes(file), str(file)) for file in files]
    except InputError as error:
        raise InputError(f"In the {side} text: {error}") if side else error from None


def _write(file: Path, page: str) -> None:
    from stylejobs.scoring.files import write_result

    write_result(file, page)
    click.echo(f"Report: {file}", err=True)
