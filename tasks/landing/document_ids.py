"""Which document a source URI stands for. An id is a keyed hash of the URI at which the document first landed."""

from chartlake.tasks.landing.writer import LakeWriter


def document_id_of(writer: LakeWriter, uri: str) -> str:
    catalog = writer.catalog
    if known := catalog.id_at(uri):
        return known
    document = writer.keyed_hash(uri)
    if forgotten := catalog.forgotten_at(document):
        return forgotten
    # A document that a rebase moved away from this URI has kept the id.
    while document in catalog:
        document = writer.keyed_hash(f"{document} {uri}")
    return document
