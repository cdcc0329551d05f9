"""The Ray that `stylejobs train` starts for itself."""

import ipaddress
import os
import signal
import socket
from pathlib import Path

import pytest
import samples
from processes import Watched

from stylejobs.model.manifest import read_manifest

pytestmark = pytest.mark.ray


@pytest.fixture
def start(corpus, encoder_folder, tmp_path):
    started = []

    def begin(environment=None, **changes):
        options = ["train", "--data", corpus, "--out", tmp_path / "out"]
        options += samples.tiny_options(encoder_folder, **changes)
        started.append(Watched(options, tmp_path / "log", **environment or {}))
        return started[-1]

    yield begin
    for run in started:
        run.end()


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_a_run_stays_on_loopback_sends_nothing_and_leaves_no_process(start, tmp_path):
    refused = start(max_tokens=-2)
    assert refused.command.wait() == 2
    assert "max_tokens" in refused.log.read_text()

    (tmp_path / "home").mkdir()
    # Any web request for another host would come to this socket, and wait there unanswered.
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        proxies = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}
        run = start(proxies | {"HOME": str(tmp_path / "home")}, max_tokens=128)
        run.watch()
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()

    assert run.command.returncode == 0, run.log.read_text()
    assert len(run.processes) > 5
    assert run.addresses
    assert [address for address in run.addresses if not is_loopback(address)] == []
    assert run.survivors() == []
    assert not list((tmp_path / "home").glob("*ray*"))

    assert read_manifest(tmp_path / "out/model").validation["toy"]["benchmark"].f1 > 0.9
    (folder,) = (tmp_path / "out").glob("run-*")
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert '"spearman"' in (folder / "metrics.jsonl").read_text()
    assert any(b"encoder/loss" in file.read_bytes() for file in folder.glob("tensorboard/*"))


def test_a_run_needs_its_token_and_ends_whole_on_ctrl_c(start, tmp_path):
    run = start(epochs=10_000)
    run.watch(until="encoder:")
    (node,) = (process for process in run.root.children() if process.name() == "raylet")
    (address,) = (a.split("=")[1] for a in node.cmdline() if a.startswith("--gcs-address="))
    token = Path(node.environ()["RAY_AUTH_TOKEN_PATH"])
    assert token.stat().st_mode & 0o077 == 0

    def ask(**environment):
        program = f"import ray; ray._raylet.GcsClient({address!r}).get_all_node_info(timeout=9)"
        variables = os.environ | {"RAY_AUTH_MODE": "token"} | environment
        return samples.run("-c", program, env=variables)

    assert ask(RAY_AUTH_TOKEN=token.read_text()).returncode == 0
    assert "authentication" in ask(RAY_AUTH_TOKEN="0" * 64).stderr.lower()

    os.killpg(run.command.pid, signal.SIGINT)
    run.watch()
    assert run.command.returncode == 130, run.log.read_text()
    assert "Traceback" not in run.log.read_text()
    assert run.survivors() == []
    assert not token.exists()
    assert not (tmp_path / "out/model").exists()
