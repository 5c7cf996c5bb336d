"""Serves the review page until it is interrupted."""

import secrets
import socket
import sys
from contextlib import closing, suppress
from ipaddress import ip_address

import uvicorn

from chartlake.errors import ChartlakeError
from chartlake.settings import Settings
from chartlake.storage.base import Store
from flows.review_app.routes import make_app
from tasks.audit import local_actor
from tasks.review.desk import Desk


def serve(store: Store, settings: Settings, host: str, port: int) -> None:
    tokens = {name: token.get_secret_value() for name, token in settings.review_tokens.items()}
    own_token = "" if tokens else secrets.token_urlsafe(24)
    with _listen(host, port) as listener, closing(Desk(store, settings)) as desk:
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            print("Warning: this is plain HTTP. Put a proxy with TLS before it.", file=sys.stderr)
        name = socket.gethostname() if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        # A browser never sends what follows the "#".
        print(f"http://{name}:{port}/{own_token and f'#token={own_token}'}", flush=True)
        print("Open this link to review. Ctrl-C ends the server.", file=sys.stderr)
        with suppress(KeyboardInterrupt):
            web_server(desk, tokens or {local_actor(): own_token}).run([listener])


def web_server(desk: Desk, tokens: dict[str, str]) -> uvicorn.Server:
    app = make_app(desk, tokens)
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, server_header=False, ws="none"))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise ChartlakeError(f"Cannot listen on {host}, port {port}: {cause}. Give another --host or --port.") from None
