"""Takes files out of a request, within the limits on size and time. Their names are never looked at."""

import asyncio
import hashlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message

from chartlake.apps.service.jobs import UPLOAD
from chartlake.apps.service.refusals import Cause, Refusal
from chartlake.errors import ErrorCode
from chartlake.settings import Settings
from chartlake.storage.folder import file_errors

_FIELD = "file"
_FORM_OVERHEAD_BYTES = 64 << 10


class Received(NamedTuple):
    folder: Path
    """Its own, with the file under the name `UPLOAD`."""
    content_sha256: str


@asynccontextmanager
async def received_files(
    request: Request, settings: Settings, scratch: Path, most: int
) -> AsyncIterator[list[Received]]:
    most_bytes = most * (settings.max_file_bytes + _FORM_OVERHEAD_BYTES)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as parent:
        try:
            async with (
                asyncio.timeout(settings.service_upload_seconds),
                _limited(request, most_bytes).form(max_files=most, max_fields=8) as form,
            ):
                parts = form.getlist(_FIELD)
                files = [part for part in parts if isinstance(part, UploadFile)]
                if not files or len(files) < len(parts):
                    # A form that is sent without choosing a file.
                    raise Refusal(ErrorCode.EMPTY_FILE if parts == [""] else Cause.BAD_REQUEST)
                if any((file.size or 0) > settings.max_file_bytes for file in files):
                    raise Refusal(ErrorCode.FILE_TOO_LARGE)
                received = [await asyncio.to_thread(_keep, file.file, parent) for file in files]
        except TimeoutError:
            raise Refusal(Cause.UPLOAD_TIMEOUT) from None
        except (HTTPException, ClientDisconnect, ValueError, LookupError):
            raise Refusal(Cause.BAD_REQUEST) from None
        except OSError:
            raise Refusal(ErrorCode.STORAGE_UNAVAILABLE) from None
        yield received


def _limited(request: Request, most_bytes: int) -> Request:
    if int(request.headers.get("Content-Length") or 0) > most_bytes:
        raise Refusal(ErrorCode.FILE_TOO_LARGE)
    seen = 0

    async def receive() -> Message:
        nonlocal seen
        message = await request.receive()
        seen += len(message.get("body", b""))
        if seen > most_bytes:
            raise Refusal(ErrorCode.FILE_TOO_LARGE)
        return message

    return Request(request.scope, receive)


def _keep(file: BinaryIO, parent: str) -> Received:
    with file_errors():
        folder = Path(tempfile.mkdtemp(dir=parent))
        with (folder / UPLOAD).open("w+b") as kept:
            shutil.copyfileobj(file, kept)
            kept.seek(0)
            return Received(folder, hashlib.file_digest(kept, "sha256").hexdigest())
