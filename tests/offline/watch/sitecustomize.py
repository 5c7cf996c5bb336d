"""Runs in every Python process of a watched command. Notes each host it turns to, and refuses all but loopback."""

import os
import sys

_LOG = os.open(os.environ["WATCH_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_WITH_ADDRESS = {"socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"}
_WITH_NAME = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


def _watch(event, arguments):
    if event in _WITH_ADDRESS and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in _WITH_NAME:
        host = os.fsdecode(arguments[0] or "")
    else:
        return
    os.write(_LOG, f"{event} {host}\n".encode())
    if host not in ("127.0.0.1", "::1"):
        raise PermissionError("only loopback is allowed")


os.write(_LOG, f"started {' '.join(sys.orig_argv[1:4])}\n".encode())
sys.addaudithook(_watch)
