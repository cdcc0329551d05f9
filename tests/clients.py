"""Calling a running service."""

import contextlib
import http.client
import json
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import requests
import samples
from processes import wait_for

import stylejobs

DOCUMENTS = [samples.document(random.Random(seed))[0] for seed in range(24)]
ONE = {"documents": [{"paragraphs": DOCUMENTS[0]}]}


class Client:
    def __init__(self, port, token=None):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def get(self, path):
        return requests.get(self.url + path, headers=self.headers, timeout=120)

    def post(self, route, body):
        return requests.post(f"{self.url}/v1/{route}", json=body, headers=self.headers, timeout=120)

    def is_up(self):
        with contextlib.suppress(requests.ConnectionError):
            return self.get("/healthz").ok

    def begin(self, length):
        """A request whose body is still to come."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request("POST", "/v1/detect", headers=self.headers | {"Content-Length": length})
        return connection

    @contextlib.contextmanager
    def load(self):
        """Keep asking until the block ends, and collect the replies. None may fail."""
        replies, stop = [], threading.Event()

        def ask():
            while not stop.wait(0.1):
                replies.append(self.post("detect", ONE))

        with ThreadPoolExecutor(3) as pool:
            clients = [pool.submit(ask) for _ in range(3)]
            try:
                wait_for(lambda: replies)
                yield replies
            finally:
                stop.set()
        for client in clients:
            client.result()
        assert {reply.status_code for reply in replies} == {200}


def recalibrated(model_folder, folder):
    shutil.copytree(model_folder, folder)
    manifest = json.loads((folder / "stylejobs.json").read_text())
    manifest["calibration"]["weights"]["cautious"]["intercept"] += 1
    (folder / "stylejobs.json").write_text(json.dumps(manifest))
    return stylejobs.load(folder)
