"""What every request passes before it is parsed: access, size, and a place in the queue."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stylejobs.service.access import TOKEN_VARIABLE, has_token, is_local
from stylejobs.service.schema import MAX_BODY_MB

LARGE_BODY_KB = 100
_LARGE_SHARE = 1 / 16
_UPLOAD_S = 60
_GUARDED = ("/v1/", "/metrics")
_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class _Places:
    def __init__(self, count: int, holders: str, gauge: Gauge) -> None:
        self._count, self._holders, self._gauge, self._taken = count, holders, gauge, 0

    @contextmanager
    def take(self) -> Iterator[None]:
        if self._taken >= self._count:
            raise busy(f"The queue is full, with {self._count} {self._holders}.")
        self._taken += 1
        try:
            with self._gauge.track_inprogress():
                yield
        finally:
            self._taken -= 1


def busy(cause: str) -> HTTPException:
    return HTTPException(503, f"{cause} Try again shortly.", {"Retry-After": "1"})


class Gate:
    def __init__(
        self, app: ASGIApp, token_digest: str | None, max_requests: int, registry: CollectorRegistry
    ) -> None:
        self._app, self._token_digest = app, token_digest
        self._count = Counter(
            "stylejobs_requests", "Answered", ["route", "status"], registry=registry
        )
        self._time = Histogram(
            "stylejobs_request_seconds", "Latency", ["route"], buckets=_SECONDS, registry=registry
        )
        taken = Gauge("stylejobs_queue", "Requests under way", ["size"], registry=registry)
        self._places = _Places(max_requests, "requests", taken.labels("any"))
        # Large requests stay long, and would otherwise come to hold every place.
        large = max(1, int(max_requests * _LARGE_SHARE))
        self._large = _Places(large, f"bodies over {LARGE_BODY_KB} kB", taken.labels("large"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, start = 500, time.perf_counter()

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._admit(Request(scope, receive), noting)
        except HTTPException as error:
            reply = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await reply(scope, receive, noting)
        except (ClientDisconnect, asyncio.CancelledError) as gone:
            status = 499
            if isinstance(gone, asyncio.CancelledError):
                raise
        finally:
            # The route's pattern, because callers could put anything in a path.
            route = getattr(scope.get("route"), "path", "none")
            self._count.labels(route, status).inc()
            self._time.labels(route).observe(time.perf_counter() - start)

    async def _admit(self, request: Request, send: Send) -> None:
        self._check_access(request)
        if request.method != "POST" or not _is_guarded(request):
            return await self._app(request.scope, request.receive, send)
        with self._places.take(), ExitStack() as held:
            unread = [{"type": "http.request", "body": await self._body(request, held)}]

            async def replay() -> Message:
                return unread.pop() if unread else await request.receive()

            await self._app(request.scope, replay, send)

    def _check_access(self, request: Request) -> None:
        if self._token_digest is None:
            if not is_local(request):
                raise HTTPException(
                    403, f"With no {TOKEN_VARIABLE} set, the service answers only at 127.0.0.1."
                )
        elif _is_guarded(request) and not has_token(request, self._token_digest):
            detail = "Send the service's token as 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    async def _body(self, request: Request, held: ExitStack) -> bytes:
        body, large = bytearray(), False

        def weigh(size: int) -> None:
            nonlocal large
            if size > MAX_BODY_MB * 2**20:
                raise HTTPException(413, f"The body is over {MAX_BODY_MB} MB. Split it up.")
            if size > LARGE_BODY_KB * 1000 and not large:
                large = True
                held.enter_context(self._large.take())

        weigh(int(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(_UPLOAD_S):
                async for piece in request.stream():
                    body += piece
                    weigh(len(body))
        except TimeoutError:
            raise HTTPException(408, f"The body took over {_UPLOAD_S} s to arrive.") from None
        return bytes(body)


def _is_guarded(request: Request) -> bool:
    """By what the path holds anywhere, so that no route prefix can open a way round."""
    return any(part in request.scope["path"] for part in _GUARDED)
