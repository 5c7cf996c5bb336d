"""Which document a source URI stands for. An id is a keyed hash of the URI at which the document first landed."""

from collections.abc import Mapping

from chartlake.tasks.landing.writer import LakeWriter


class DocumentIds:
    """The ids of one source's objects."""

    def __init__(self, writer: LakeWriter, known: Mapping[str, str]) -> None:
        """`known` is the catalog's source URI by id, of that source's documents."""
        self._writer = writer
        self._by_uri = {uri: document for document, uri in reversed(list(known.items()))}

    def of(self, uri: str) -> str:
        if known := self._by_uri.get(uri):
            return known
        catalog, document = self._writer.catalog, self._writer.keyed_hash(uri)
        if forgotten := catalog.forgotten_at(document):
            return forgotten
        # A document that a rebase moved away from this URI has kept the id.
        while document in catalog and catalog.source_uri(document) != uri:
            document = self._writer.keyed_hash(f"{document} {uri}")
        return document
