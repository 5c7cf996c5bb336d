"""The routes. None takes an address, so the service fetches nothing for a caller."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from chartlake.apps.service.answers import Answer, Extra, Job, Problem
from chartlake.apps.service.jobs import JOBS_ROUTE, UPLOAD
from chartlake.apps.service.middleware import ASSETS_ROUTE, DOCS_ROUTE, OPENAPI_ROUTE, RequestMiddleware
from chartlake.apps.service.refusals import Cause, Refusal
from chartlake.apps.service.service import Service
from chartlake.apps.service.uploads import received_files
from chartlake.metrics import REGISTRY
from chartlake.models.served.wire import HEALTH_ROUTE, IMAGES_ROUTE, Health, Readings
from chartlake.runs.monitoring.machine import MachineCollector

T = TypeVar("T")

_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
_REFUSED = {"model": Problem, "description": "The cause, as `error_code`, and its `remedy`."}
# The middleware checks the token before a byte of the body is read. This only describes it.
_GUARDED: dict[str, Any] = {"dependencies": [Depends(HTTPBearer(auto_error=False))]}
_PROBLEMS: dict[int | str, dict[str, Any]] = {"4XX": _REFUSED, "5XX": _REFUSED}
_SPARE_THREADS = 32

Wanted = Annotated[str, Query(description="Answer only if this is the engine's fingerprint; else 409.")]
Included = Annotated[tuple[Extra, ...], Query(description="Further tables for the answer. Can be repeated.")]


def make_app(service: Service, tokens: dict[str, str]) -> FastAPI:
    app = FastAPIOffline(
        title="chartlake",
        summary="Reads scanned medical records, and checks their values.",
        version=version("chartlake"),
        docs_url=DOCS_ROUTE,
        redoc_url=None,
        openapi_url=OPENAPI_ROUTE,
        static_url=ASSETS_ROUTE,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={RequestValidationError: _malformed, HTTPException: _unrouted},
    )
    app.add_middleware(RequestMiddleware, service=service, tokens=tokens)
    threads = ThreadPoolExecutor(2 * service.queue_pages + _SPARE_THREADS, thread_name_prefix="request")
    receiving = partial(received_files, settings=service.settings, scratch=service.scratch)

    def require_ready(fingerprint: str) -> None:
        if service.health.status != "ready":
            raise Refusal(Cause.NOT_READY)
        if fingerprint not in ("", service.health.fingerprint):
            raise Refusal(Cause.OTHER_VERSION)

    async def in_thread(work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(threads.submit(work))

    async def in_time(request: Request, pages: int, held: AsyncExitStack, work: Callable[[], T]) -> T:
        """If the caller leaves or the time is up, the files and the place in the queue stay until the work ends."""
        working, leaving = asyncio.ensure_future(in_thread(work)), asyncio.ensure_future(request.receive())
        await asyncio.wait([working, leaving], timeout=service.seconds_for(pages), return_when=asyncio.FIRST_COMPLETED)
        leaving.cancel()
        if working.done():
            return working.result()
        left_running.add(task := asyncio.ensure_future(_release_after(working, held.pop_all())))
        task.add_done_callback(left_running.discard)
        raise Refusal(Cause.TIME_LIMIT)

    left_running: set[asyncio.Future[None]] = set()

    @app.post(
        "/v1/ocr/document",
        response_model=Answer,
        responses={202: {"model": Job, "description": "A job to poll."}, **_PROBLEMS},
        openapi_extra=_form(_FILE),
        **_GUARDED,
    )
    async def read_document(
        request: Request,
        job: Annotated[bool, Query(description="Make it a bulk job, however short it is.")] = False,
        include: Included = (),
        fingerprint: Wanted = "",
    ) -> Response:
        """Reads a document. A short one is answered at once, and a long one becomes a job."""
        caller, given_up = request.state.caller, threading.Event()
        require_ready(fingerprint)
        service.rate_limit.count(caller)
        if not job:
            service.interactive.require_room()
        async with AsyncExitStack() as held:
            [(folder, content)] = await held.enter_async_context(receiving(request, most=1))
            pages = await in_time(request, 1, held, partial(service.count_pages, folder))
            if job or pages > service.settings.service_short_pages:
                added = await in_thread(partial(service.add_job, folder, content, pages, caller, include))
                return _json(added, 202, {"Location": added.url})
            held.enter_context(service.interactive.place_for(pages))
            try:
                read = partial(service.read_now, folder, content, pages, caller, given_up)
                return _json((await in_time(request, pages, held, read)).including(include))
            finally:
                given_up.set()

    @app.get(JOBS_ROUTE + "/{job_id}", response_model=Job, responses=_PROBLEMS, **_GUARDED)
    async def poll_job(request: Request, job_id: str, include: Included = ()) -> Response:
        """Its progress, and its result once it is done. Only the caller that made a job finds it."""
        return await in_thread(lambda: _json(service.job(job_id, request.state.caller, include)))

    @app.delete(JOBS_ROUTE + "/{job_id}", response_model=Job, responses=_PROBLEMS, **_GUARDED)
    async def cancel_job(request: Request, job_id: str) -> Response:
        """Stops the job, and erases its upload and any result."""
        return await in_thread(lambda: _json(service.cancel(job_id, request.state.caller)))

    files = _form({"type": "array", "items": _FILE, "minItems": 1, "maxItems": service.health.pages_per_request})

    @app.post(IMAGES_ROUTE, response_model=Readings, responses=_PROBLEMS, openapi_extra=files, **_GUARDED)
    async def read_images(
        request: Request,
        follows: Annotated[tuple[int, ...], Query(description="Which images, from 0, continue the one before.")] = (),
        fingerprint: Wanted = "",
    ) -> Response:
        """For pipelines: the engine's bare reading of rendered pages, at bulk priority. Nothing in it is checked."""
        require_ready(fingerprint)
        service.bulk.require_room()
        async with AsyncExitStack() as held:
            images = await held.enter_async_context(receiving(request, most=service.health.pages_per_request))
            held.enter_context(service.bulk.place_for(len(images)))
            paths, is_next = [each.folder / UPLOAD for each in images], [at in follows for at in range(len(images))]
            read = partial(service.read_images, paths, is_next, request.state.caller)
            return _json(await in_time(request, len(images), held, read))

    @app.get(HEALTH_ROUTE, response_model=Health, responses={503: {"model": Health, "description": "Not ready."}})
    async def health() -> Response:
        """Needs no token, and runs no inference."""
        return _json(service.health, 200 if service.health.status == "ready" else 503)

    @app.get("/metrics", response_class=PlainTextResponse, responses={401: {"description": "No token."}}, **_GUARDED)
    def metrics() -> Response:
        """For Prometheus."""
        text = generate_latest(REGISTRY) + generate_latest(MachineCollector())
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    app.add_api_route("/", lambda: RedirectResponse(DOCS_ROUTE), include_in_schema=False)
    return app


async def _release_after(working: asyncio.Future[Any], held: AsyncExitStack) -> None:
    async with held:
        await asyncio.gather(working, return_exceptions=True)


def _json(answer: BaseModel, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(answer.model_dump_json(), status, headers, "application/json")


def _form(file: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", "required": ["file"], "properties": {"file": file}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


async def _malformed(request: Request, error: Exception) -> Response:
    raise Refusal(Cause.BAD_REQUEST)


async def _unrouted(request: Request, error: HTTPException) -> Response:
    if error.status_code == 404:
        raise Refusal(Cause.NOT_FOUND)
    return await http_exception_handler(request, error)
