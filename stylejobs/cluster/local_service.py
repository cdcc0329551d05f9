"""`stylejobs serve`: the service on a Ray of its own, until it is told to stop."""

import logging
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from stylejobs.cluster.private import ray_session
from stylejobs.errors import InputError
from stylejobs.model.fetch import folder_of
from stylejobs.model.folder import checked_task
from stylejobs.service.access import token_digest
from stylejobs.service.schema import check_tasks

if TYPE_CHECKING:
    from stylejobs.cluster.hardware import Device

log = logging.getLogger(__name__)


def run_service(models: Sequence[str], host: str, port: int, device: "Device") -> None:
    """The cheap checks come first: a replica that fails to start is tried again many times."""
    token_digest(host)
    _check_port(host, port)
    folders = [folder_of(model).absolute() for model in models]
    check_tasks([checked_task(folder) for folder in folders])

    with ray_session(private=True):
        from ray import serve

        from stylejobs.cluster.service import Options, build

        logging.getLogger("ray.serve").disabled = True
        application = build(Options(models=list(map(str, folders)), device=device))
        quiet = {"enable_access_log": False}
        serve.start(http_options={"host": host, "port": port}, logging_config=quiet)
        serve.run(application, name="stylejobs")
        log.info(
            "Serving at http://%s:%d. Ctrl-C stops it.", f"[{host}]" if ":" in host else host, port
        )
        try:
            while True:
                time.sleep(3600)
        except KeyboardInterrupt:
            log.info("Finishing the requests under way. Ctrl-C again drops them.")
            with suppress(TimeoutError):  # Ray Serve waits for a minute.
                serve.delete("stylejobs")


def _check_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port."
        ) from None
