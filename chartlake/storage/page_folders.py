"""A folder's images as one object, whose key is the folder's."""

import hashlib
from collections.abc import Iterable, Sequence

from chartlake.storage.archives import is_named_archive
from chartlake.storage.base import ObjectInfo

IMAGE_SUFFIXES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"
PACKED_PREFIX = "chartlake-page-"
"""Its content is a ZIP file of the images, whose names start so."""

_FOLDER_ETAG = "pages-"
_TOP_OF_ARCHIVE = "/*"
"""Ends the key of the images at the top of an archive, whose own key is taken."""


def is_page_folder(info: ObjectInfo) -> bool:
    return info.etag.startswith(_FOLDER_ETAG)


def is_page_image(info: ObjectInfo) -> bool:
    name = info.key.rpartition("/")[2].lower()
    return name.endswith(IMAGE_SUFFIXES) and not name.startswith(".") and not is_page_folder(info)


def folder_key(image_key: str) -> str:
    folder = image_key.rpartition("/")[0]
    return folder + _TOP_OF_ARCHIVE * is_named_archive(folder)


def path_of(key: str) -> str:
    """The folder that a page folder's key stands for."""
    return key.removesuffix(_TOP_OF_ARCHIVE)


def in_page_order(images: Iterable[ObjectInfo]) -> list[ObjectInfo]:
    from natsort import natsort_keygen, ns

    natural_key = natsort_keygen(alg=ns.IGNORECASE | ns.PATH)
    return sorted(images, key=lambda image: (natural_key(image.key.rpartition("/")[2]), image.key))


def describe_folder(key: str, pages: Sequence[ObjectInfo]) -> ObjectInfo:
    """`pages` are in order. The etag changes with any of them, and with their order."""
    versions = hashlib.sha256(" ".join(page.etag for page in pages).encode()).hexdigest()[:32]
    size, modified = sum(page.size for page in pages), max(page.modified for page in pages)
    return ObjectInfo(key, size, _FOLDER_ETAG + versions, modified)
