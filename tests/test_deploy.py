"""`serve deploy` on a real head node."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import samples
import yaml
from clients import DOCUMENTS, ONE, Client, recalibrated
from processes import free_port, wait_for

pytestmark = pytest.mark.ray


def test_the_yaml_deploys_scales_and_changes_model_under_load(head, model, tmp_path):
    config, client = (
        yaml.safe_load((samples.ROOT / "serve/config.yaml").read_text()),
        Client(free_port()),
    )
    config["http_options"]["port"] = client.port

    def serve(*arguments):
        command = [
            "serve",
            *map(str, arguments),
            f"--address=http://127.0.0.1:{head.dashboard_port}",
        ]
        done = subprocess.run(command, env=head.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def deploy(folder):
        config["applications"][0]["args"] |= {"models": [str(folder)], "cpus": 1}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        serve("deploy", tmp_path / "config.yaml")

    def scorers():
        status = yaml.safe_load(serve("status"))["applications"]["stylejobs"]
        return status["deployments"]["Scorer"]["replica_states"]

    deploy(model.folder)
    wait_for(client.is_up)
    assert (
        client.post("verify", {"pairs": [{"known": ["a"], "questioned": "b"}]}).status_code == 404
    )
    client.headers = {"Host": "another.example"}
    assert client.post("detect", ONE).status_code == 403
    client.headers = {}

    new = recalibrated(model.folder, tmp_path / "new")
    with client.load() as replies:
        deploy(new.folder)
        wait_for(lambda: replies[-1].json().get("model") == new.sha256)

    crowd = {"documents": [{"paragraphs": d} for d in DOCUMENTS] * 4}
    stop = threading.Event()
    with ThreadPoolExecutor(12) as pool:
        for _ in range(12):
            pool.submit(lambda: [client.post("detect", crowd) for _ in iter(stop.is_set, True)])
        try:
            wait_for(lambda: scorers() == {"RUNNING": 2})
        finally:
            stop.set()
