"""What the review page and the OCR service share: the socket, and a web server that logs no request."""

import socket
from ipaddress import ip_address
from typing import Any

import uvicorn

from chartlake.errors import ChartlakeError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise ChartlakeError(f"Cannot listen on {host}, port {port}: {cause}. Give another --host or --port.") from None


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket, host: str, scheme: str = "http") -> str:
    address, port = listener.getsockname()[:2]
    name = socket.gethostname() if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
    return f"{scheme}://{name}:{port}"


def quiet_config(app: Any, **options: Any) -> uvicorn.Config:
    return uvicorn.Config(app, log_level="error", access_log=False, server_header=False, ws="none", **options)
