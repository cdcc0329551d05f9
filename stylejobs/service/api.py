"""The routes. They hold no model, and hand all slow work to a backend."""

import asyncio
from base64 import b64decode
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Protocol

from fastapi import APIRouter, FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from stylejobs.errors import InputError
from stylejobs.report.page import Exhibit, templates
from stylejobs.service import schema
from stylejobs.service.gate import Gate, busy

_HEALTH_S = 5
_PROBLEMS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The service has no token, and the call is not local.",
    404: "No model for this task is hosted.",
    408: "The body came too slowly.",
    413: "The body is too large.",
    422: "A field is wrong, a file cannot be read, or there is too much text.",
    503: "The queue is full, or no replica is up.",
}
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'"
)


class NotHostedError(InputError):
    """The request is for a task that no hosted model does."""


class Backend(Protocol):
    async def call(self, method: str, *arguments: Any) -> bytes:
        """The body of the reply, from that method of a `Host`."""

    async def read(self, raw: bytes, name: str) -> Exhibit:
        """Parse a file where a slow or crashing parser hurts no other request."""


def make_app(backend: Backend, token_digest: str | None, max_requests: int) -> FastAPI:
    # Its documentation page loads no script from another host.
    app = FastAPIOffline(title="stylejobs", version=version("stylejobs"), redoc_url=None)
    registry = CollectorRegistry()
    app.add_middleware(Gate, token_digest, max_requests, registry)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(InputError)(_refused)

    problems: dict[int | str, dict[str, Any]] = {
        status: {"description": text, "model": schema.Problem} for status, text in _PROBLEMS.items()
    }
    # For the documentation only: the gate has checked the token by then.
    bearer = [Security(HTTPBearer(auto_error=False))] if token_digest else []
    guarded = APIRouter(responses=problems, dependencies=bearer)
    _add_scoring(guarded, backend)
    _add_reports(guarded, backend)

    @guarded.get(
        "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
    )
    async def metrics() -> Response:
        """For Prometheus."""
        return PlainTextResponse(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz", responses={status: problems[status] for status in (403, 503)})
    async def healthz() -> schema.Health:
        """Whether a replica with its models answers."""
        try:
            await asyncio.wait_for(backend.call("models"), _HEALTH_S)
        except TimeoutError:
            raise busy("No replica is up.") from None
        return schema.Health()

    page = templates.get_template("form.html").render(token=bool(token_digest), limits=schema)

    @app.get("/", include_in_schema=False)
    async def form() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    app.include_router(guarded)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    return app


def _add_scoring(router: APIRouter, backend: Backend) -> None:
    async def reply(method: str, *arguments: Any) -> Response:
        return Response(await backend.call(method, *arguments), media_type="application/json")

    @router.post("/v1/detect", response_model=schema.DetectReply)
    async def detect(body: schema.DetectRequest) -> Response:
        """Find the changes of author in each document."""
        given = [
            d.text if isinstance(d, schema.WholeText) else d.paragraphs for d in body.documents
        ]
        schema.check_amount(given)
        return await reply("detect", given, body.operating_point, body.unit)

    @router.post("/v1/verify", response_model=schema.VerifyReply)
    async def verify(body: schema.VerifyRequest) -> Response:
        """Did the author of the known texts write the questioned one?"""
        cases = [(pair.known, pair.questioned) for pair in body.pairs]
        schema.check_amount([text for known, questioned in cases for text in (*known, questioned)])
        return await reply("verify", cases, body.operating_point)

    @router.post("/v1/embed", response_model=schema.EmbedReply)
    async def embed(body: schema.EmbedRequest) -> Response:
        """A style embedding of each text."""
        schema.check_amount(body.texts)
        return await reply("embed", body.texts)

    @router.get("/v1/models", response_model=schema.ModelsReply)
    async def models() -> Response:
        """The hosted models, and their held-out scores."""
        return await reply("models")


def _add_reports(router: APIRouter, backend: Backend) -> None:
    page: dict[str, Any] = {
        "response_class": Response,
        "responses": {200: {"content": {"text/html": {}}}},
    }

    async def read(files: Sequence[schema.File]) -> list[Exhibit]:
        exhibits = []
        for file in files:
            exhibits.append(await backend.read(b64decode(file.base64), file.name))
            schema.check_amount([exhibit.document.text for exhibit in exhibits])
        return exhibits

    @router.post("/v1/detect/report", **page)
    async def detect_report(body: schema.DetectReportRequest) -> HTMLResponse:
        """The report on a text, Markdown, Word or PDF file."""
        exhibits = await read([body.document])
        asked = exhibits, body.operating_point, body.unit
        return HTMLResponse(await backend.call("detect_report", *asked))

    @router.post("/v1/verify/report", **page)
    async def verify_report(body: schema.VerifyReportRequest) -> HTMLResponse:
        """The report on known files and a questioned one."""
        exhibits = await read([*body.known, body.questioned])
        return HTMLResponse(await backend.call("verify_report", exhibits, body.operating_point))


async def _refused(request: Request, error: InputError) -> JSONResponse:
    return _problem(str(error), 404 if isinstance(error, NotHostedError) else 422)


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """Names the field. FastAPI's own reply would also repeat its value, which may be a book."""
    findings = []
    for finding in error.errors()[:3]:
        place = [str(step)[:40] for step in finding["loc"][1:] if step not in schema.FORMS]
        message = finding["msg"]
        if finding["type"] == "json_invalid":
            return _problem(f"The body is not JSON: {finding['ctx']['error']}.", 400)
        if finding["type"] == "string_pattern_mismatch":
            message = "This is not base64" if place[-1] == "base64" else "The text is blank"
        elif isinstance(finding["input"], bytes):
            message = "Send it with the header 'Content-Type: application/json'"
        findings.append(f"{'.'.join(place) or 'body'}: {message}")
    return _problem("; ".join(findings) + ".", 422)


def _problem(detail: str, status: int) -> JSONResponse:
    # A field's name may hold half of a surrogate pair, which UTF-8 cannot carry.
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
