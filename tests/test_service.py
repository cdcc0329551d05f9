"""`stylejobs serve`, over real HTTP. The tests share one service, and the last one ends it."""

import base64
import contextlib
import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import grpc
import numpy as np
import psutil
import pytest
import requests
import samples
import writers
from clients import DOCUMENTS, ONE, Client, recalibrated
from processes import Watched, free_port, wait_for
from samples import refused
from starlette.requests import Request

from stylejobs.service.access import is_local

pytestmark = pytest.mark.ray

TOKEN = "a-token-for-these-tests"
ESSAYS = [samples.essay(author, random.Random(author)) for author in range(4)]


def test_mistakes_stop_the_service_before_ray_starts(cli, model_folder, monkeypatch):
    monkeypatch.delenv("STYLEJOBS_TOKEN", raising=False)
    serve = "serve", "--port", free_port(), "--model", model_folder
    refused(cli(*serve, "--host", "0.0.0.0"), "STYLEJOBS_TOKEN")
    refused(cli(*serve, model_folder), "same task")
    monkeypatch.setenv("STYLEJOBS_TOKEN", "short")
    refused(cli(*serve), "16")


@pytest.mark.parametrize(
    ("address", "host", "local"),
    [
        ("127.0.0.1", b"localhost:80", True),
        ("::1", b"[::1]:80", True),
        ("192.0.2.1", b"localhost", False),
    ],
)
def test_a_call_is_local_by_where_it_arrived(address, host, local):
    scope = {"type": "http", "server": (address, 80), "headers": [(b"host", host)]}
    assert is_local(Request(scope)) == local


@pytest.fixture(scope="module")
def service(model_folder, verifier_folder, tmp_path_factory):
    folder, client = tmp_path_factory.mktemp("service"), Client(free_port(), TOKEN)
    client.link = folder / "current"
    client.link.symlink_to(model_folder)
    options = ["serve", "--model", client.link, verifier_folder, "--port", client.port]
    client.run = Watched(options, folder / "log", STYLEJOBS_TOKEN=TOKEN)
    try:
        client.run.watch(until="Serving at")
        assert client.is_up(), client.run.log.read_text()
        yield client
    finally:
        client.run.end()


def scorers(service):
    found = []
    for process in service.run.root.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [process] if ":Scorer" in " ".join(process.cmdline()) else []
    return found


@pytest.mark.parametrize("point", ["cautious", "benchmark"])
def test_detections_agree_in_any_batch(service, model, cli, point, tmp_path):
    def ask(documents):
        body = {"documents": documents, "operating_point": point}
        return service.post("detect", body).json()["results"]

    with ThreadPoolExecutor(12) as pool:
        apart = [r for (r,) in pool.map(lambda d: ask([{"text": "\n".join(d)}]), DOCUMENTS)]
    together = ask([{"paragraphs": d} for d in DOCUMENTS[::-1]])[::-1]
    files = [tmp_path / f"{n}.txt" for n in range(len(DOCUMENTS))]
    for file, document in zip(files, DOCUMENTS, strict=True):
        file.write_text("\n".join(document))
    printed = cli("detect", "--model", model.folder, *files, "--json", "--operating-point", point)
    lines = map(json.loads, printed.stdout.splitlines())
    for document, *results in zip(DOCUMENTS, apart, together, lines, strict=True):
        expected = asdict(model.detect(document, point))
        for result in results:
            assert result.keys() - {"file"} == expected.keys()
            assert result["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-4)
            assert result["segments"] == expected["segments"]


def test_a_report_takes_a_unit(service):
    text = base64.b64encode("\n".join(DOCUMENTS[0]).encode()).decode()
    body = {"document": {"name": "a.txt", "base64": text}}
    note = "do not hold for sentences"
    assert note not in service.post("detect/report", body).text
    assert note in service.post("detect/report", body | {"unit": "sentence"}).text


def test_verdicts_and_embeddings_agree_with_python(service, verifier):
    pairs = [{"known": ESSAYS[:n], "questioned": ESSAYS[n]} for n in (1, 2, 3)]
    reply = service.post("verify", {"pairs": pairs}).json()
    assert reply["model"] == verifier.sha256
    assert reply["results"] == [pytest.approx(vars(verifier.verify(**p)), abs=1e-4) for p in pairs]
    results = service.post("embed", {"texts": ESSAYS}).json()["results"]
    assert verifier.embed(ESSAYS) == pytest.approx(
        np.array([result["embedding"] for result in results]), abs=1e-4
    )
    hosted = service.get("/v1/models").json()["results"]
    assert [(m["task"], m["embeds"]) for m in hosted] == [("change", False), ("verify", True)]


def test_a_null_text_between_two_good_requests(service):
    alone = service.post("detect", ONE).json()["results"][0]["probabilities"]
    with ThreadPoolExecutor(3) as pool:
        bodies = [ONE, {"documents": [{"text": None}]}, ONE]
        first, bad, last = pool.map(lambda body: service.post("detect", body), bodies)
    assert bad.status_code == 422
    assert "documents.0.text" in bad.json()["detail"]
    for good in (first, last):
        assert good.json()["results"][0]["probabilities"] == pytest.approx(alone, abs=1e-4)


def test_the_token_guards_all_but_the_pages(service):
    for stranger in (Client(service.port), Client(service.port, TOKEN + "x")):
        assert stranger.post("detect", ONE).status_code == 401
        assert {stranger.get(p).status_code for p in ("/v1/models", "/metrics")} == {401}
        assert {stranger.get(p).status_code for p in ("/", "/docs", "/healthz")} == {200}


def test_limits_refuse_before_any_work(service):
    assert service.begin(11 * 2**20).getresponse().status == 413
    chunked = (bytes(2**20) for _ in range(11))
    url = f"{service.url}/v1/detect"
    assert requests.post(url, chunked, headers=service.headers, timeout=60).status_code == 413
    for texts, word in [(["a"] * 1001, "1000"), (["a\n" * 50_000], "lines"), (["\ud800"], "0")]:
        reply = service.post("embed", {"texts": texts})
        assert reply.status_code == 422
        assert word in reply.json()["detail"]


@pytest.mark.parametrize(("size", "length", "count"), [("large", 10**6, 8), ("any", 9, 128)])
def test_a_full_queue_answers_503(service, size, length, count):
    def queued(number):
        return f'stylejobs_queue{{size="{size}"}} {number}.0' in service.get("/metrics").text

    waiting = [service.begin(length) for _ in range(count)]
    wait_for(lambda: queued(count))
    reply = service.begin(length).getresponse()
    assert (reply.status, reply.getheader("Retry-After")) == (503, "1")
    assert service.post("detect", ONE).ok == (size == "large")
    for connection in waiting:
        connection.close()
    wait_for(lambda: queued(0), 30)


def test_a_book_takes_turns_with_its_neighbours(service):
    book = {"documents": [{"paragraphs": [p for d in DOCUMENTS for p in d] * 60}]}
    answered = 0
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(service.post, "detect", book)
        while not long.done():
            answered += service.post("detect", ONE).ok
    assert long.result().ok
    assert answered > 5


def test_schemathesis_finds_nothing(service, tmp_path):
    # Whether the bytes of a file make a document is more than a schema can say.
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-path-regex = "report$"\n'
        'checks.positive_data_acceptance.expected-statuses = ["200", "422"]\n'
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", "--checks=all"]
    command += [f"{service.url}/openapi.json", "--seed=0", "--max-examples=15"]
    command += ["-H", f"Authorization: Bearer {TOKEN}"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=samples.PATIENCE_S
    )
    assert done.returncode == 0, done.stdout[-6000:]


def test_the_page_reports_on_dropped_and_pasted_texts(service, browser, tmp_path):
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(service.url)
    page.fill("#token", TOKEN)
    page.click("#go")
    assert "Give one text" in page.inner_text("#problem")

    content = base64.b64encode(writers.word(tmp_path / "a.docx").read_bytes()).decode()
    dropped = page.evaluate_handle(
        """content => {
            const transfer = new DataTransfer();
            const bytes = Uint8Array.from(atob(content), c => c.charCodeAt(0));
            transfer.items.add(new File([bytes], "<b>a.docx"));
            return transfer;
        }""",
        content,
    )
    page.dispatch_event("#questioned", "drop", {"dataTransfer": dropped})
    page.click("#go")
    report = page.frame_locator("#report")
    assert report.locator(".answer").inner_text() == "1 of 3 boundaries flagged"
    assert report.locator("h2 bdi").inner_text() == "<b>a.docx"
    with page.expect_download() as saved:
        page.click("#save")
    assert "Possible change of author" in Path(saved.value.path()).read_text("utf-8")

    page = browser.new_page()
    page.goto(service.url)
    report = page.frame_locator("#report")
    page.fill("#token", TOKEN)
    page.check("[value=verify]")
    page.set_input_files("#known input", writers.pdf(tmp_path / "known.pdf"))
    page.fill("#questioned textarea", ESSAYS[0] + "\n<script>alert(1)</script>")
    page.click("#go")
    report.get_by_text("<script>alert(1)</script>").wait_for()
    assert report.locator("script").count() == 0

    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{service.url}/docs")
    page.get_by_text("Embed", exact=True).wait_for()
    assert all(service.url in url or url.startswith("data:") for url in asked)


def test_a_replicas_port_refuses_a_call_without_rays_token(service):
    replica = scorers(service)[0]
    ports = [
        c.laddr.port
        for c in replica.net_connections("tcp")
        if c.status == psutil.CONN_LISTEN and c.laddr.ip in ("::", "0.0.0.0")
    ]
    assert len(ports) == 1
    with grpc.insecure_channel(f"127.0.0.1:{ports[0]}") as channel:
        call = channel.unary_unary("/ray.serve.ASGIService/HandleRequest")
        with pytest.raises(grpc.RpcError) as refusal:
            call(b"", timeout=20)
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_new_model_is_taken_up_and_a_broken_one_is_not(service, model, tmp_path):
    def point_at(folder):
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").replace(service.link)

    new = recalibrated(model.folder, tmp_path / "new")
    with service.load() as replies:
        point_at(shutil.copytree(new.folder, tmp_path / "cut", ignore=lambda *_: ["config.json"]))
        wait_for(lambda: "was not taken up" in logs_of(service))
        assert replies[-1].json()["model"] == model.sha256
        point_at(new.folder)
        wait_for(lambda: replies[-1].json()["model"] == new.sha256)
    expected = {m.sha256: m.detect(DOCUMENTS[0]).probabilities for m in (model, new)}
    for reply in (reply.json() for reply in replies):
        assert reply["results"][0]["probabilities"] == pytest.approx(
            expected[reply["model"]], abs=1e-4
        )


def test_a_replica_killed_under_load_comes_back(service):
    with service.load() as replies:
        for replica in scorers(service):
            replica.kill()
        before = len(replies)
        wait_for(lambda: len(replies) > before + 10)
    assert scorers(service)


def logs_of(service):
    arguments = scorers(service)[0].parent().cmdline()
    (folder,) = (a.partition("=")[2] for a in arguments if a.startswith("--log_dir="))
    files = [service.run.log, *filter(Path.is_file, Path(folder).rglob("*"))]
    return "".join(file.read_text(errors="replace") for file in files)


def test_it_logs_no_text_and_ends_whole(service):
    for body in ({"texts": ["a private word"]}, {"texts": "a private word"}):
        service.post("embed", body)
    assert 'route="/v1/embed",status="422"' in service.get("/metrics").text
    logs = logs_of(service)
    assert [s for s in ("a private word", DOCUMENTS[0][0][:40], TOKEN) if s in logs] == []
    service.run.command.terminate()
    service.run.watch()
    assert service.run.command.returncode == 0, service.run.log.read_text()
    assert service.run.survivors() == []
