"""Real Ray processes: a head node, and a command that starts its own."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import samples

from stylejobs.cluster.private import private_environment


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=120):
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

    def submit(self, *options, working_dir=None, job="train"):
        """The job's log."""
        command = ["ray", "job", "submit", f"--address=http://127.0.0.1:{self.dashboard_port}"]
        command += [f"--working-dir={working_dir}"] if working_dir else []
        command += ["--", "python", f"jobs/{job}.py", *map(str, options)]
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def join(self, *arguments):
        address = {"RAY_ADDRESS": f"127.0.0.1:{self.port}"}
        return samples.run(*arguments, env=self.environment | address)


@contextlib.contextmanager
def running_head(home):
    head = Head(home)
    command = ["ray", "start", "--head", "--block", "--num-cpus=2", "--num-gpus=0"]
    command += [f"--port={head.port}", f"--dashboard-port={head.dashboard_port}"]
    command += ["--dashboard-agent-listen-port=0"]
    log = head.home / "head.log"
    with log.open("w") as stream:
        process = subprocess.Popen(
            command,
            env=head.environment | {"PYTHONUNBUFFERED": "1"},
            cwd=samples.ROOT,
            stdout=stream,
            stderr=stream,
        )
    try:
        deadline = time.monotonic() + 120
        while "Ray runtime started" not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield head
    finally:
        process.terminate()
        process.wait(60)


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
        deadline = time.monotonic() + 300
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
