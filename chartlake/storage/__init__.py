"""Folders and S3 buckets behind one small interface."""

import re
from pathlib import Path
from urllib.parse import unquote

from chartlake.errors import SettingsError
from chartlake.settings.storage import StorageSettings
from chartlake.storage.base import Store
from chartlake.storage.folder import FolderStore

_S3 = re.compile(r"s3a?://(?P<bucket>[^/]*)/*(?P<key>.*)", re.IGNORECASE | re.DOTALL)


def open_store(uri: str | Path, settings: StorageSettings | None = None) -> Store:
    """Returns the store whose root is `uri`, without reading anything."""
    top, key = locate(uri, settings)
    return top.below(key)


def locate(uri: str | Path, settings: StorageSettings | None = None) -> tuple[Store, str]:
    """Returns the whole bucket or file system that holds `uri`, and its key there."""
    settings = settings or StorageSettings()
    text = str(uri)
    if s3 := _S3.fullmatch(text.strip()):
        from chartlake.storage.s3 import S3Store

        if not re.fullmatch(r"[\w.-]+", s3["bucket"], re.ASCII):
            raise SettingsError("The S3 address has no valid bucket name. Write it as s3://bucket/prefix.")
        return S3Store(s3["bucket"], "", settings), s3["key"].rstrip("/")
    if text.lower().startswith("file://"):
        text = unquote(text[len("file://") :])
    elif not text.strip() or re.match(r"[a-z][a-z0-9+]+://|s3:", text, re.IGNORECASE):
        raise SettingsError("Give s3://bucket/prefix or a local path. An S3 server's address goes in AWS_ENDPOINT_URL.")
    return FolderStore(Path("/"), settings), str(Path(text).expanduser().resolve()).lstrip("/")
