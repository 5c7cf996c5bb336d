"""Serves the review page until it is interrupted."""

import secrets
import sys
from contextlib import closing, suppress

import uvicorn

from chartlake.apps.listening import is_loopback, listen, quiet_config, url_of
from chartlake.apps.review.routes import make_app
from chartlake.apps.review.service import ReviewService
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tasks.landing.audit_chain import local_actor


def serve(store: Store, settings: Settings, host: str, port: int) -> None:
    tokens = {name: token.get_secret_value() for name, token in settings.review_tokens.items()}
    own_token = "" if tokens else secrets.token_urlsafe(24)
    with listen(host, port) as listener, closing(ReviewService(store, settings)) as reviews:
        if not is_loopback(listener):
            print("Warning: this is plain HTTP. Put a proxy with TLS before it.", file=sys.stderr)
        # A browser never sends what follows the "#".
        print(f"{url_of(listener, host)}/{own_token and f'#token={own_token}'}", flush=True)
        print("Open this link to review. Ctrl-C ends the server.", file=sys.stderr)
        with suppress(KeyboardInterrupt):
            web_server(reviews, tokens or {local_actor(): own_token}).run([listener])


def web_server(reviews: ReviewService, tokens: dict[str, str]) -> uvicorn.Server:
    return uvicorn.Server(quiet_config(make_app(reviews, tokens)))
