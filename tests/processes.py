"""Real processes: Ray's nodes, a command that starts its own Ray, and an S3 server."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import samples
from pyarrow.fs import FileSystem

from stylejobs.cluster.private import private_environment

S3_SECRET = "a-secret-key"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=samples.PATIENCE_S):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain"
        time.sleep(0.1)
    return found


class Head:
    def __init__(self, home):
        any_port = ("127.0.0.1", 0)
        with socket.create_server(any_port) as a, socket.create_server(any_port) as b:
            self.port, self.dashboard_port = a.getsockname()[1], b.getsockname()[1]
        self.home = home
        self.environment = os.environ | private_environment(home)
        self.environment["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"] = "0"
        self.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def submit(self, *options, working_dir=None, job="train", succeeds=True):
        """The job's log."""
        command = ["ray", "job", "submit", f"--address=http://127.0.0.1:{self.dashboard_port}"]
        command += [f"--working-dir={working_dir}"] if working_dir else []
        command += ["--", "python", f"jobs/{job}.py", *map(str, options)]
        done = subprocess.run(
            command,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=samples.PATIENCE_S,
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout

    @property
    def joining(self):
        return self.environment | {"RAY_ADDRESS": f"127.0.0.1:{self.port}"}

    def join(self, *arguments):
        return samples.run(*arguments, env=self.joining)

    @contextlib.contextmanager
    def node(self, *command):
        """A running node, which ends with all that it has started."""
        log = self.home / f"node-{time.monotonic_ns()}.log"
        with log.open("w") as stream:
            environment = self.environment | {"PYTHONUNBUFFERED": "1"}
            process = psutil.Popen(
                command, env=environment, cwd=samples.ROOT, stdout=stream, stderr=stream
            )
        try:
            wait_for(lambda: "Ray runtime started" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            kill(process)

    @contextlib.contextmanager
    def running(self, *options):
        ports = f"--port={self.port}", f"--dashboard-port={self.dashboard_port}"
        command = "ray", "start", "--head", "--block", "--dashboard-agent-listen-port=0"
        ports += (
            "--min-worker-port=0",
            "--max-worker-port=0",
            f"--ray-client-server-port={free_port()}",
        )
        # A job finds its cluster by a file in this folder, which two heads must not share.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            self.environment["RAY_TMPDIR"] = scratch
            with self.node(*command, "--num-gpus=0", *ports, *options):
                yield


def can_mount():
    return shutil.which("unshare") and not subprocess.run([*covered("/tmp"), "true"]).returncode


def covered(folder, size="1g"):
    """The start of a command to which `folder` is an empty disk of its own."""
    return [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'mount -t tmpfs -o size={size} none "$0" && "$@"',
        folder,
    ]


def kill(process):
    """It and its descendants, with no warning, as when a machine is lost."""
    with contextlib.suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        for member in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait(10)


@contextlib.contextmanager
def running_head(home):
    head = Head(home)
    with head.running("--num-cpus=2"):
        yield head


@contextlib.contextmanager
def running_s3(folder):
    """SeaweedFS on loopback: a function from a key in its one bucket to a URI."""
    names = [
        f"{part}.port{end}" for part in ("master", "volume", "filer", "s3") for end in ("", ".grpc")
    ]
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        ports = {name: s.getsockname()[1] for name, s in zip(names, servers, strict=True)}
    keys = [{"accessKey": "user", "secretKey": S3_SECRET}]
    identity = {"name": "user", "credentials": keys, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = ["weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"]
    command += ["-ip=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=32"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    command += [f"-{part}.localSocket={folder}/{part}" for part in ("filer", "s3")]
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
    query = f"endpoint_override=127.0.0.1:{ports['s3.port']}&scheme=http&region=us-east-1"

    def uri(key):
        return f"s3://user:{S3_SECRET}@bucket/{key}?{query}"

    def ready():
        assert process.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(OSError):
            system, _ = FileSystem.from_uri(uri("") + "&allow_bucket_creation=true")
            system.create_dir("bucket/ready")
            return True

    try:
        wait_for(ready)
        yield uri
    finally:
        kill(process)


class Watched:
    """A command, and the processes and sockets that it is seen to have."""

    def __init__(self, options, log, **environment):
        self.log, self.processes, self.addresses = log, set(), set()
        with log.open("w") as stream:
            self.command = subprocess.Popen(
                [sys.executable, "-m", "stylejobs", *map(str, options)],
                stdout=stream,
                stderr=stream,
                env=os.environ | environment,
                start_new_session=True,
                # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.root = psutil.Process(self.command.pid)

    def watch(self, until=None):
        deadline = time.monotonic() + samples.PATIENCE_S
        while self.command.poll() is None and not (until and until in self.log.read_text()):
            assert time.monotonic() < deadline, self.log.read_text()
            with contextlib.suppress(psutil.Error):
                self.processes |= {self.root, *self.root.children(recursive=True)}
            for process in self.processes:
                with contextlib.suppress(psutil.Error):
                    for c in process.net_connections("tcp"):
                        if c.status == psutil.CONN_LISTEN or c.raddr:
                            self.addresses.add((c.raddr or c.laddr).ip)
            time.sleep(0.5)

    def survivors(self):
        _, alive = psutil.wait_procs(self.processes, timeout=5)
        return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]

    def end(self):
        with contextlib.suppress(psutil.Error):
            self.processes |= set(self.root.children(recursive=True))
        self.command.kill()
        for process in self.survivors():
            process.kill()
