"""Joining the cluster that a job was submitted to, or starting a private Ray for it."""

import logging
import os
import secrets
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from stylejobs.cluster.interrupts import interruptible
from stylejobs.errors import InputError

_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
_CLOUD_KEYS = (".aws", ".azure", ".config/gcloud")
"""Where, in the user's home, pyarrow's file systems look for them."""


def private_environment(home: Path) -> dict[str, str]:
    """Prepare an empty folder as Ray's home, and return the variables that keep Ray private."""
    # Without this file in its home, a head asks the cloud metadata addresses who hosts it, even
    # with usage statistics off (Ray 2.61, usage_stats_head.py).
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    for name in _CLOUD_KEYS:
        if (own := Path.home() / name).exists():
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).symlink_to(own)
    token = home / "auth_token"
    token.touch(mode=0o600)
    token.write_text(secrets.token_hex(32))
    return {
        "HOME": str(home),
        "HF_HOME": HF_HOME,
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token),
        # With statistics off, Ray still sends one report to say so.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        # Despite its name, this is what keeps Ray on loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "GLOO_SOCKET_IFNAME": _LOOPBACK,
        "NCCL_SOCKET_IFNAME": _LOOPBACK,
        # One process fewer for each run. Nothing preempts a Ray's only node.
        "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
        # A late call must not start a Ray with the default settings.
        "RAY_ENABLE_AUTO_CONNECT": "0",
        # Under `uv run`, Ray would copy the working folder and build the environment again.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    }


@contextmanager
def ray_session(*, private: bool = False) -> Iterator[None]:
    """Connect to `RAY_ADDRESS`, which `ray job submit` sets, or else to a Ray of our own.

    Ray reads its variables when it is imported, so import it only inside this block.
    """
    address = "local" if private else os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        if address == "local":
            if "ray" in sys.modules:
                raise RuntimeError("Ray is already imported, so it cannot be kept private.")
            home = stack.enter_context(tempfile.TemporaryDirectory(prefix="stylejobs-"))
            stack.enter_context(_environment(private_environment(Path(home))))
        import ray

        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            ray.init(
                address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR
            )
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            raise InputError(
                f"Cannot join the cluster at RAY_ADDRESS={address}: {error} "
                "Unset RAY_ADDRESS to run on this machine."
            ) from None
        stack.enter_context(interruptible())
        yield


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = os.environ.copy()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
