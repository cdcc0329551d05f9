"""Load the service on loopback with 32 clients, beside the same model in this process.

python benchmarks/serving.py MODEL pan24/hard/validation
"""

import asyncio
import json
import random
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import aiohttp
import click
import numpy as np
import psutil

import stylejobs
from stylejobs.corpora.pan import read_problem
from stylejobs.tables import table

CLIENTS = 32
MALFORMED = [
    b"",
    b'{"documents": [{"text": "cut',
    b'{"documents": [{"text": null}]}',
    b'{"documents": [{"text": " "}]}',
    b'{"documents": [{"text": "\\ud800"}]}',
    b'{"documents": [{"paragraphs": [1, 2]}]}',
    b'{"documents": [], "operating_point": NaN}',
    b"\xff\xfe\x00",
    b"[" * 50_000,
    json.dumps({"documents": [{"text": "a"}] * 1001}).encode(),
]


def body_of(paragraphs: list[str]) -> bytes:
    return json.dumps({"documents": [{"paragraphs": paragraphs}]}).encode()


@contextmanager
def service(*models: object) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "stylejobs", "serve", f"--port={port}"]
    command += [f"--model={model}" for model in models]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not any("Serving at" in line for line in process.stderr):
                raise click.ClickException("The service did not start.")
            yield f"http://127.0.0.1:{port}/v1", psutil.Process(process.pid)
        finally:
            process.terminate()
            process.communicate()


async def load(url: str, bodies: Sequence[bytes]) -> tuple[list[object], list[bytes]]:
    """A row of the table, and the replies."""
    waiting, statuses, seconds, replies = (
        iter(enumerate(bodies)),
        Counter(),
        [],
        [b""] * len(bodies),
    )

    async def client(session: aiohttp.ClientSession) -> None:
        for number, body in waiting:
            start = time.perf_counter()
            async with session.post(url, data=body) as reply:
                replies[number] = await reply.read()
            statuses[reply.status] += 1
            seconds.append(time.perf_counter() - start)

    start = time.perf_counter()
    async with aiohttp.ClientSession(headers={"Content-Type": "application/json"}) as session:
        await asyncio.gather(*(client(session) for _ in range(CLIENTS)))
    rate = len(bodies) / (time.perf_counter() - start)
    counts = ", ".join(f"{n:,} of {status}" for status, n in sorted(statuses.items()))
    return [rate, *np.quantile(seconds, [0.5, 0.99, 1]).tolist(), counts], replies


async def load_and_kill(url: str, bodies: Sequence[bytes], root: psutil.Process) -> list[object]:
    running = asyncio.create_task(load(url, bodies))
    await asyncio.sleep(3)
    killed = 0
    for process in root.children(recursive=True):
        with suppress(psutil.Error):
            if ":Scorer" in " ".join(process.cmdline()):
                process.kill()
                killed += 1
    assert killed and not running.done()
    return (await running)[0]


@click.command(help=__doc__)
@click.argument("model")
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--requests", default=10_000, help="In the mixed load, each of two paragraphs.")
def main(model: str, folder: Path, requests: int) -> None:
    documents = [read_problem(file) for file in sorted(folder.glob("problem-*.txt"))]
    local = stylejobs.load(model)
    local.detect_many(documents[:20])
    start = time.perf_counter()
    expected = local.detect_many(documents)
    rows = [["in process", len(documents) / (time.perf_counter() - start), "", "", "", ""]]

    bodies, draw = list(map(body_of, documents)), random.Random(0)
    mixed = [
        draw.choice(MALFORMED) if n % 10 == 0 else body_of(draw.choice(documents)[:2])
        for n in range(requests)
    ]
    with service(model) as (base, root):
        url = f"{base}/detect"
        asyncio.run(load(url, bodies[:300]))  # Long enough for the autoscaler to settle.
        row, replies = asyncio.run(load(url, bodies))
        rows.append(["a document a request", *row])
        if mixed:
            rows.append(["a tenth malformed", *asyncio.run(load(url, mixed))[0]])
        rows.append(["scorers killed", *asyncio.run(load_and_kill(url, bodies[:200], root))])
    served = [p for reply in replies for p in json.loads(reply)["results"][0]["probabilities"]]
    gap = abs(np.array(served) - [p for found in expected for p in found.probabilities]).max()
    print(table(["", "a second", "p50 s", "p99 s", "longest s", "statuses"], rows))
    print(f"{rows[1][1] / rows[0][1]:.0%} of the rate in process; probabilities within {gap:.1e}")


if __name__ == "__main__":
    main()
