"""The review page's HTTP routes. Tokens travel in a header and searches in a body, so URLs hold only opaque ids."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from chartlake.apps.review.corrections import InvalidDecision, UnusualDecision
from chartlake.apps.review.queue import QueueQuery
from chartlake.apps.review.scans import NoScan
from chartlake.apps.review.service import DecisionRequest, ReviewService, RowAddress, StaleDecision
from chartlake.errors import without_details
from chartlake.settings.tokens import holder_of

logger = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES: dict[type[Exception], int] = {InvalidDecision: 422, UnusualDecision: 422, StaleDecision: 409, NoScan: 410}


def make_app(reviews: ReviewService, tokens: Mapping[str, str]) -> FastAPI:
    """Builds the web application. `tokens` maps each reviewer's name to their token."""
    app = FastAPI(openapi_url=None)

    def signed_in(authorization: Annotated[str, Header()] = "") -> str:
        if name := holder_of(authorization.removeprefix("Bearer "), tokens):
            return name
        raise HTTPException(401, "That token is not known. Ask whoever started the review for yours.")

    @app.post("/api/queue")
    def queue(query: QueueQuery, reviewer: Annotated[str, Depends(signed_in)]) -> dict[str, Any]:
        return {"reviewer": reviewer, **reviews.listing(reviewer, query)._asdict()}

    @app.post("/api/item")
    def item(address: RowAddress, reviewer: Annotated[str, Depends(signed_in)]) -> dict[str, Any]:
        return reviews.item(reviewer, address)

    @app.get("/api/pages/{document_id}/{content_sha256}/{page_number}")
    def page(
        document_id: str, content_sha256: str, page_number: int, reviewer: Annotated[str, Depends(signed_in)]
    ) -> Response:
        return Response(reviews.page_image(reviewer, document_id, content_sha256, page_number), media_type="image/jpeg")

    @app.post("/api/decisions")
    def decide(request: DecisionRequest, reviewer: Annotated[str, Depends(signed_in)]) -> dict[str, Any]:
        return {"freed": reviews.decide(reviewer, request)}

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        return JSONResponse({"detail": "The request is malformed. Load the page again."}, 400)

    app.middleware("http")(_guard)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    """Catches every error here, since the server would log its message, and that may quote a page."""
    try:
        response = await route(request)
    except Exception as error:
        message, status = str(without_details(error)), _STATUSES.get(type(error), 500)
        if status == 500:
            logger.error("%s", message)
        response = JSONResponse({"detail": message, "can_confirm": isinstance(error, UnusualDecision)}, status)
    response.headers.update(_HEADERS)
    return response
