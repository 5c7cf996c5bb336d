"""The cheap stages, in order: from a document's page readings to its rows."""

from collections.abc import Sequence

from chartlake.records.ledger import Document
from chartlake.records.page import PageReading, SecondReader
from chartlake.settings import Settings
from chartlake.tables import Tables
from tasks.chunks import check_embeddings, cut_chunks
from tasks.clinical import extract_clinical, load_vocabulary
from tasks.coding import load_coder
from tasks.landing.rows import document_rows
from tasks.privacy import deidentifier
from tasks.structure import build_structure


class Extraction:
    def __init__(self, settings: Settings) -> None:
        check_embeddings(settings)
        self._settings = settings
        self._vocabulary = load_vocabulary(settings)
        self.coder = load_coder(settings)

    def rows(
        self, document_id: str, document: Document, readings: Sequence[PageReading], second_reader: SecondReader
    ) -> Tables:
        structure = build_structure(readings)
        content = extract_clinical(readings, structure, second_reader, self._vocabulary)
        self.coder.code_diagnoses(content)
        chunks = cut_chunks(document_id, structure, self._settings, deidentifier(content, structure, self._settings))
        return document_rows(document_id, document, readings, structure, content, chunks)
