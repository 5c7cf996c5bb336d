"""Stands before every route: it checks the token, turns each error into an answer, and counts."""

import asyncio
import logging
import time
from contextlib import suppress

from fastapi import Response
from prometheus_client import Counter, Histogram, Info
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chartlake.apps.service.answers import Problem
from chartlake.apps.service.refusals import Cause, Refusal
from chartlake.apps.service.service import Service
from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, Stopped, describe_fault
from chartlake.metrics import FAILURES, REGISTRY, SECONDS
from chartlake.models.served.wire import HEALTH_ROUTE
from chartlake.settings.tokens import holder_of

logger = logging.getLogger(__name__)

DOCS_ROUTE, ASSETS_ROUTE, OPENAPI_ROUTE = "/docs", "/docs-assets", "/openapi.json"
NO_TOKEN = "no token"
"""The caller's name where the service has no tokens, or the caller no valid one."""
_DISCARD_SECONDS = 2

REQUESTS = Counter("chartlake_requests", "By route and HTTP status.", ["route", "status"], registry=REGISTRY)
REQUEST_SECONDS = Histogram(
    "chartlake_request_seconds", "Of requests that succeed.", ["route"], buckets=SECONDS, registry=REGISTRY
)
VERSION = Info("chartlake_service", "What this replica runs.", registry=REGISTRY)


class RequestMiddleware:
    def __init__(self, app: ASGIApp, service: Service, tokens: dict[str, str]) -> None:
        self._app = app
        self._service = service
        self._tokens = tokens
        self._headers = {
            "Chartlake-Engine": service.health.engine,
            "Chartlake-Fingerprint": service.health.fingerprint,
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
        }
        VERSION.info(service.health.model_dump(include={"engine", "fingerprint", "pipeline_version"}))
        for cause in Cause:
            FAILURES.labels(cause)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, headers, caller = time.monotonic(), Headers(scope=scope), NO_TOKEN
        status, is_body_over = 0, "100-continue" in headers.get("Expect", "").lower()

        async def noting_receive() -> Message:
            nonlocal is_body_over
            message = await receive()
            is_body_over = not message.get("more_body")
            return message

        async def naming_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        try:
            if self._tokens and not _is_open(scope["path"]):
                caller = self._caller(headers)
            scope["state"] = {"caller": caller}
            await self._app(scope, noting_receive, naming_send)
        # Every error ends here, since the server would log its message, and that may quote a page.
        except Exception as error:
            refusal = _as_refusal(error)
            FAILURES.labels(refusal.code).inc()
            self._service.trail.count("refused", caller, refusal.code)
            # A client that is still sending would see a broken connection instead of the answer.
            with suppress(TimeoutError):
                async with asyncio.timeout(_DISCARD_SECONDS):
                    while not is_body_over:
                        await noting_receive()
            if not status:
                await self._answer(refusal)(scope, receive, naming_send)
        route = getattr(scope.get("route"), "path", "other")
        REQUESTS.labels(route, status).inc()
        if status == 200:
            REQUEST_SECONDS.labels(route).observe(time.monotonic() - began)

    def _caller(self, headers: Headers) -> str:
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (name := holder_of(token.strip(), self._tokens)):
            return name
        raise Refusal(Cause.UNAUTHORIZED)

    def _answer(self, refusal: Refusal) -> Response:
        health = self._service.health
        body = Problem(
            engine=health.engine, fingerprint=health.fingerprint, error_code=refusal.code, remedy=refusal.remedy
        )
        headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
        headers |= {"WWW-Authenticate": "Bearer"} if refusal.code is Cause.UNAUTHORIZED else {}
        return Response(body.model_dump_json(), refusal.status, headers, "application/json")


def _is_open(path: str) -> bool:
    return path in ("/", HEALTH_ROUTE, DOCS_ROUTE, OPENAPI_ROUTE) or path.startswith(f"{ASSETS_ROUTE}/")


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, DocumentError):
        return Refusal(error.code)
    if isinstance(error, ChartlakeError):
        logger.error("%s", error)
    elif not isinstance(error, Stopped):
        logger.error("A request met a fault in chartlake: %s", describe_fault(error))
        return Refusal(ErrorCode.EXTRACTION_FAILED)
    return Refusal(Cause.NOT_READY)
