"""The HTML reports, in a browser."""

import hashlib
import random

import pytest
import samples
import writers
from samples import refused
from writers import ARTICLE

from stylejobs.report.habits import differences

HOSTILE = (
    "</p><script>document.title = 'ran'</script><img src=x onerror=alert(1)> &amp; {{ 7 * 7 }}"
)


@pytest.fixture
def show(browser):
    def opened(file):
        page, asked = browser.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(file.as_uri())
        assert asked == [file.as_uri()]
        assert page.locator("script, img").count() == 0
        assert str(file.parent) not in page.content()
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    return opened


def test_a_detection_report(cli, model, show, tmp_path):
    file = writers.word(tmp_path / "a&b.docx", [*ARTICLE, ("quotation", HOSTILE)])
    cli("detect", "--model", model.folder, file, "--html", tmp_path / "report.html")
    page = show(tmp_path / "report.html")

    colours = page.locator(".segment").evaluate_all(
        "all => all.map(e => getComputedStyle(e).backgroundColor)"
    )
    assert len(set(colours)) == len(colours) == 2
    assert page.locator(".strip line:not(.threshold)").count() == 3
    assert page.locator(".strip line.flagged").count() == 1
    assert "not the model’s reasons" in page.inner_text(".change")
    assert "Semicolons" in page.inner_text(".change")
    score = model.manifest.validation["toy"]["cautious"]
    for words in [
        HOSTILE,
        "a&b.docx",
        model.sha256,
        hashlib.sha256(file.read_bytes()).hexdigest(),
        f"{score.false_alarms} of {score.boundaries - score.changes}",
    ]:
        assert words in page.inner_text("main")


def test_an_author_who_comes_back_keeps_a_letter_and_a_colour(cli, model_folder, show, tmp_path):
    draw = random.Random(0)
    (file := tmp_path / "a.txt").write_text(
        "\n".join(samples.paragraph(a, draw) for a in (1, 2, 1))
    )
    result = cli("detect", "--model", model_folder, file, "--html", tmp_path / "report.html")
    page = show(tmp_path / "report.html")
    for shown in (result.stdout, page.inner_text("main")):
        assert "2 authors, by paragraph: A 1, B 2, A 3" in shown
        assert "Probability of several authors" in shown
    first, second, third = page.locator(".segment").evaluate_all(
        "all => all.map(e => getComputedStyle(e).backgroundColor)"
    )
    assert first == third != second


def test_a_verification_report(cli, verifier, show, tmp_path):
    draw = random.Random(0)
    texts = [samples.essay(60, draw), f"{samples.essay(60, draw)}\n{HOSTILE}"]
    for name, text in zip("ab", texts, strict=True):
        (tmp_path / f"{name}.txt").write_text(text)
    sides = "--known", tmp_path / "a.txt", "--questioned", tmp_path / "b.txt"
    cli("verify", "--model", verifier.folder, *sides, "--html", tmp_path / "report.html")
    shown, verdict = show(tmp_path / "report.html").inner_text("main"), verifier.verify(*texts)
    rate = verifier.manifest.validation["toy"]["cautious"].false_same
    for words in [HOSTILE, verdict.reason, f"{verdict.probability:.3f}", f"{rate:.1%}"]:
        assert words in shown


def test_a_report_never_takes_the_place_of_a_document(cli, model_folder, tmp_path):
    files = [writers.text(tmp_path / name) for name in ("a.txt", "b.txt")]
    refused(cli("detect", "--model", model_folder, "--html", *files), ".html")
    assert files[0].read_text() == files[1].read_text()


def test_habits_are_counted_in_100_words():
    (habit,) = differences("one; two " * 10, "one two " * 20, most=3)
    assert (habit.name, habit.counts, habit.rates) == ("Semicolons", (10, 0), (50, 0))
    assert differences(writers.PROSE[0], writers.PROSE[0] + " " + writers.PROSE[0], most=3) == []
