"""Finds a document's id in the audit trail, even if the document has been erased."""

import re

from chartlake.apps.lookup import document_names, find_document, full_uri
from chartlake.errors import ChartlakeError, SettingsError
from chartlake.lake.reader import Lake
from chartlake.storage.base import Store
from chartlake.tasks.landing.writer import LakeWriter


def id_prefix(store: Store, name: str) -> str:
    name = name.strip()
    try:
        return find_document(document_names(Lake(store)), name)
    except SettingsError:
        raise
    except ChartlakeError:
        if re.fullmatch(r"[0-9a-f]{8,32}", name.lower()):
            return name.lower()
        if "/" not in name:
            raise ChartlakeError("The lake has no such document. Name an erased one by id or whole URI.") from None
        return LakeWriter(store).keyed_hash(full_uri(name))
