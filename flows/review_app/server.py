"""Serves the review page until it is interrupted."""

import secrets
import sys
from contextlib import closing, suppress

import uvicorn

from chartlake.settings import Settings
from chartlake.storage.base import Store
from flows.listening import is_loopback, listen, quiet_config, url_of
from flows.review_app.routes import make_app
from tasks.audit import local_actor
from tasks.review.desk import Desk


def serve(store: Store, settings: Settings, host: str, port: int) -> None:
    tokens = {name: token.get_secret_value() for name, token in settings.review_tokens.items()}
    own_token = "" if tokens else secrets.token_urlsafe(24)
    with listen(host, port) as listener, closing(Desk(store, settings)) as desk:
        if not is_loopback(listener):
            print("Warning: this is plain HTTP. Put a proxy with TLS before it.", file=sys.stderr)
        # A browser never sends what follows the "#".
        print(f"{url_of(listener, host)}/{own_token and f'#token={own_token}'}", flush=True)
        print("Open this link to review. Ctrl-C ends the server.", file=sys.stderr)
        with suppress(KeyboardInterrupt):
            web_server(desk, tokens or {local_actor(): own_token}).run([listener])


def web_server(desk: Desk, tokens: dict[str, str]) -> uvicorn.Server:
    return uvicorn.Server(quiet_config(make_app(desk, tokens)))
