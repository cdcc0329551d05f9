"""The service on Ray Serve: a gateway that speaks HTTP, and scorers that hold the models."""

import asyncio
from typing import Any

import ray
from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, Field, field_validator
from ray import serve
from ray.exceptions import RayActorError, WorkerCrashedError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from stylejobs.cluster.hardware import Device, choose_replicas
from stylejobs.cluster.nodes import hide_unassigned_gpus, possible_nodes, this_machine
from stylejobs.errors import InputError
from stylejobs.imports import lasting_imports
from stylejobs.report.page import Exhibit
from stylejobs.service.access import token_digest
from stylejobs.service.api import make_app
from stylejobs.service.gate import busy
from stylejobs.service.schema import check_amount

_SCORING_S = 1800
_READING_S = 60
_READERS = 2
_REQUESTS_A_REPLICA = 4
"""Above this average, the autoscaler adds a replica."""
_QUIET = {"enable_access_log": False}


class Options(BaseModel):
    """`args` in serve/config.yaml."""

    model_config = ConfigDict(extra="forbid")
    models: list[str] = Field(min_length=1, max_length=2)
    device: Device = "auto"
    cpus: int | None = Field(default=None, ge=1)
    """For each replica."""
    max_requests: int = Field(default=128, ge=1, le=4096)
    """Under way at once. One more is refused."""

    @field_validator("models", mode="before")
    @classmethod
    def _split(cls, models: Any) -> Any:
        """`serve run` gives only strings."""
        return models.split(",") if isinstance(models, str) else models


def build(options: Options) -> serve.Application:
    # Given an import path, `serve run` calls this before it starts or joins a Ray.
    nodes = possible_nodes() if ray.is_initialized() else [this_machine()]
    replicas = choose_replicas(nodes, options.device, cpus=options.cpus)
    # Serve's own queues stay empty, so that the gate's quick refusal is the one limit.
    room = 2 * options.max_requests + 64
    scorer = serve.deployment(
        Scorer,
        logging_config=_QUIET,
        graceful_shutdown_timeout_s=_SCORING_S,
        ray_actor_options={"num_cpus": replicas.cpus, "num_gpus": int(replicas.gpu)},
        max_ongoing_requests=room,
        autoscaling_config={
            "min_replicas": 1,
            "max_replicas": replicas.count,
            "target_ongoing_requests": _REQUESTS_A_REPLICA,
            "upscale_delay_s": 5,
            "look_back_period_s": 15,
        },
    ).bind(options)
    gateway = serve.deployment(
        Gateway,
        logging_config=_QUIET,
        graceful_shutdown_timeout_s=_SCORING_S,
        ray_actor_options={"num_cpus": 0},
        max_ongoing_requests=room,
        max_queued_requests=room,
        # While a new configuration is deployed, requests wait here for the new scorers.
        max_surge_percent=100,
    )
    return gateway.bind(scorer, token_digest(), options.max_requests)


class Scorer:
    async def __init__(self, options: Options) -> None:  # type: ignore[misc]
        hide_unassigned_gpus()
        with lasting_imports():  # Of torch, which the gateway spares.
            from stylejobs.service.host import Host

        cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
        self._host = Host(options.models, max(1, int(cpus)), 2 * options.max_requests)
        self._watch = asyncio.create_task(self._host.watch())

    async def __call__(self, method: str, *arguments: Any) -> bytes | InputError:
        return await self._host.call(method, *arguments)


@serve.ingress()
class Gateway:
    def __init__(self, scorer: DeploymentHandle, digest: str | None, max_requests: int) -> None:
        self._scorer, self._readers = scorer, asyncio.Semaphore(_READERS)
        self._app = make_app(self, digest, max_requests)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app

    async def call(self, method: str, *arguments: Any) -> bytes:
        """Scoring changes nothing, so a request whose replica dies is sent once more."""
        for _ in range(2):
            response = self._scorer.remote(method, *arguments)
            try:
                return _raising(await asyncio.wait_for(response, _SCORING_S))
            except RayActorError:
                continue
            except (BackPressureError, DeploymentUnavailableError, TimeoutError):
                break
            except asyncio.CancelledError:
                response.cancel()
                raise
        raise busy("No replica could answer.")

    async def read(self, raw: bytes, name: str) -> Exhibit:
        async with self._readers:
            task = _read.remote(raw, name)
            try:
                return _raising(await asyncio.wait_for(task, _READING_S))
            except (TimeoutError, WorkerCrashedError):
                raise InputError(f"{name} is too hard to read. Save it again as .txt.") from None
            finally:
                ray.cancel(task, force=True)


@ray.remote(num_cpus=0, max_retries=0)
def _read(raw: bytes, name: str) -> Exhibit | InputError:
    try:
        exhibit = Exhibit.of(raw, name)
        check_amount([exhibit.document.text])
    except InputError as error:
        return error
    return exhibit


def _raising(result: Any) -> Any:
    if isinstance(result, InputError):
        raise result
    return result
