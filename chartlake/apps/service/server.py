"""Runs the service until it is told to stop, and then drains it."""

import logging
import ssl
import sys
import tempfile
import threading
from contextlib import closing, suppress
from types import FrameType

import uvicorn
from pydantic import ByteSize

from chartlake.apps.listening import is_loopback, listen, quiet_config, url_of
from chartlake.apps.service.routes import make_app
from chartlake.apps.service.service import Service
from chartlake.errors import SettingsError, Stopped
from chartlake.logs import apply_log_settings
from chartlake.models.registry import check_engine
from chartlake.settings import Settings
from chartlake.tasks.extraction.checking import check_row_settings

_USUAL_MAX_BYTES = ByteSize(100 << 20)
_ONE_TOKEN = "api"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service
        self.fault: Exception | None = None

    def warm_up(self) -> None:
        try:
            self._service.warm_up()
            print(f"Ready. The audit trail is in {self._service.lake.uri}", file=sys.stderr, flush=True)
        except Stopped:
            pass
        except Exception as error:
            self.fault, self.should_exit = error, True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._service.drain()
        super().handle_exit(sig, frame)


def serve(settings: Settings, host: str, port: int) -> None:
    settings, tokens = _for_serving(settings), _tokens(settings)
    apply_log_settings(settings)
    check_engine(settings)
    check_row_settings(settings)
    _check_tls(settings)
    # Its warnings quote the bytes of a malformed upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    with listen(host, port) as listener:
        if not is_loopback(listener) and not tokens:
            raise SettingsError("Other hosts could reach the service, so it needs a token. Set CHARTLAKE_API_TOKEN.")
        if not is_loopback(listener) and not settings.tls_certificate:
            print(
                "Warning: this is plain HTTP. Set tls_certificate, or put a proxy with TLS before it.", file=sys.stderr
            )
        with closing(Service(settings)) as service:
            # Where the form parser spills large uploads.
            tempfile.tempdir = str(service.scratch)
            config = quiet_config(
                make_app(service, tokens),
                lifespan="off",
                ssl_certfile=settings.tls_certificate,
                ssl_keyfile=settings.tls_key,
                timeout_graceful_shutdown=round(service.seconds_for(settings.service_short_pages)),
            )
            server = _Server(config, service)
            print(url_of(listener, host, "https" if settings.tls_certificate else "http"), flush=True)
            threading.Thread(target=server.warm_up, daemon=True).start()
            with suppress(KeyboardInterrupt):
                server.run([listener])
    if server.fault:
        raise server.fault


def _for_serving(settings: Settings) -> Settings:
    """A settings file that pipelines share may name this very service as their engine."""
    most_bytes = settings.max_file_bytes if "max_file_bytes" in settings.model_fields_set else _USUAL_MAX_BYTES
    own = {"ocr_services": (), "dask_scheduler": None, "embeddings": False, "max_file_bytes": most_bytes}
    return settings.model_copy(update=own)


def _tokens(settings: Settings) -> dict[str, str]:
    named = ({_ONE_TOKEN: settings.api_token} if settings.api_token else {}) | settings.api_tokens
    return {name: token.get_secret_value() for name, token in named.items()}


def _check_tls(settings: Settings) -> None:
    if settings.tls_certificate or settings.tls_key:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.tls_certificate or "", settings.tls_key, password=b"")
        except OSError:
            raise SettingsError(
                "tls_certificate and tls_key must name a PEM certificate and its key, which must have no password."
            ) from None
