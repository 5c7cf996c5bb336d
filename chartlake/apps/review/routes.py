"""The review page's HTTP routes. Tokens travel in a header and searches in a body, so URLs hold only opaque ids."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from chartlake.apps.review.document_list import DocumentQuery
from chartlake.apps.review.entries import Entries
from chartlake.apps.review.leases import Reviewer
from chartlake.apps.review.queue import QueueQuery
from chartlake.apps.review.refusals import InvalidDecision, Refusal, StaleDecision, UnusualDecision
from chartlake.apps.review.requests import (
    Addition,
    CodeQuery,
    DecisionRequest,
    DocumentAddress,
    JointAcceptance,
    MarkRequest,
    Place,
    RowAddress,
    SealedRow,
)
from chartlake.apps.review.scans import NoScan
from chartlake.apps.review.service import ReviewService
from chartlake.apps.review.wording import DECIDED, KINDS, STATIC, Message, translations
from chartlake.errors import ChartlakeError, without_details
from chartlake.settings.tokens import holder_of

logger = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

Answer = dict[str, Any]


class UnknownToken(Refusal):
    """The request carries no reviewer's token."""


_STATUSES: dict[type[Exception], int] = {
    UnknownToken: 401,
    InvalidDecision: 422,
    UnusualDecision: 422,
    StaleDecision: 409,
    NoScan: 410,
}


def make_app(reviews: ReviewService, tokens: Mapping[str, str]) -> FastAPI:
    """Builds the web application. `tokens` maps each reviewer's name to their token."""
    app = FastAPI(openapi_url=None)

    def signed_in(
        authorization: Annotated[str, Header()] = "", review_session: Annotated[str, Header(max_length=64)] = ""
    ) -> Reviewer:
        if name := holder_of(authorization.removeprefix("Bearer "), tokens):
            return Reviewer(name, review_session)
        raise UnknownToken(Message("That token is not known. Ask whoever started the review for yours."))

    SignedIn = Annotated[Reviewer, Depends(signed_in)]

    @app.get("/api/words")
    def words() -> Answer:
        return {"chinese": translations(), "kinds": KINDS, "decided": DECIDED}

    @app.post("/api/queue")
    def queue(query: QueueQuery, reviewer: SignedIn) -> Answer:
        return {"reviewer": reviewer.name, **reviews.listing(reviewer, query)._asdict()}

    @app.post("/api/documents")
    def documents(query: DocumentQuery, reviewer: SignedIn) -> Answer:
        return {"reviewer": reviewer.name, **reviews.documents(reviewer, query)}

    @app.post("/api/item")
    def item(address: RowAddress, reviewer: SignedIn) -> Answer:
        return reviews.item(reviewer, address)

    @app.post("/api/document")
    def document(address: DocumentAddress, reviewer: SignedIn) -> Answer:
        return {"reviewer": reviewer.name, **reviews.document(reviewer, address)}

    @app.post("/api/text")
    def text(place: Place, reviewer: SignedIn) -> Answer:
        return reviews.text_at(reviewer, place)

    @app.get("/api/pages/{document_id}/{content_sha256}/{page_number}")
    def page(document_id: str, content_sha256: str, page_number: int, reviewer: SignedIn) -> Response:
        return Response(reviews.page_image(reviewer, document_id, content_sha256, page_number), media_type="image/jpeg")

    @app.post("/api/codes", dependencies=[Depends(signed_in)])
    def codes(query: CodeQuery) -> Answer:
        return reviews.codes(query)

    @app.post("/api/decisions")
    def decide(request: DecisionRequest, reviewer: SignedIn) -> Answer:
        return reviews.save(reviewer, request, Entries.decide)

    @app.post("/api/acceptances")
    def accept_together(request: JointAcceptance, reviewer: SignedIn) -> Answer:
        return reviews.save(reviewer, request, Entries.accept_together)

    @app.post("/api/additions")
    def add(request: Addition, reviewer: SignedIn) -> Answer:
        return reviews.save(reviewer, request, Entries.add)

    @app.post("/api/undo")
    def undo(request: SealedRow, reviewer: SignedIn) -> Answer:
        return reviews.save(reviewer, request, Entries.undo)

    @app.post("/api/marks")
    def mark(request: MarkRequest, reviewer: SignedIn) -> Answer:
        return reviews.save(reviewer, request, Entries.mark)

    @app.post("/api/leave")
    def leave(reviewer: SignedIn) -> None:
        reviews.leave(reviewer)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        return _error_response(Refusal(Message("The request is malformed. Load the page again.")), 400)

    app.middleware("http")(_guard)
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app


async def _guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    """Catches every error here, since the server would log its message, and that may quote a page."""
    try:
        response = await route(request)
    except Exception as error:
        safe, status = without_details(error), _STATUSES.get(type(error), 500)
        if status == 500:
            logger.error("%s", safe)
        response = _error_response(safe, status)
    response.headers.update(_HEADERS)
    return response


def _error_response(error: ChartlakeError, status: int) -> Response:
    """An error of another part of chartlake may have no Chinese wording."""
    chinese = error.chinese if isinstance(error, Refusal) else translations().get(str(error))
    chinese = chinese or Message("That did not work: {cause}", cause=error).chinese
    return JSONResponse(
        {"detail": str(error), "chinese": chinese, "can_confirm": isinstance(error, UnusualDecision)}, status
    )
