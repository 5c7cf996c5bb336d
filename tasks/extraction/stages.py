"""The cheap stages, in order: from a document's page readings to its rows."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from chartlake.document_cache import one_document
from chartlake.errors import Stage
from chartlake.records import Box
from chartlake.records.clinical import ClinicalContent
from chartlake.records.ledger import Document
from chartlake.records.page import PageReading, SecondReader
from chartlake.records.structure import Structure
from chartlake.settings import Settings
from chartlake.tables import Tables
from chartlake.tasks.chunks import cut_chunks
from chartlake.tasks.chunks.embedding import check_embeddings, with_embeddings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.clinical.tuned_acceptance import TunedAcceptance
from chartlake.tasks.coding import Coder
from chartlake.tasks.coding.editions import Loading
from chartlake.tasks.context.dates import with_dates
from chartlake.tasks.context.headers import with_header_patient
from chartlake.tasks.landing.rows import document_rows
from chartlake.tasks.privacy import deidentifier
from chartlake.tasks.privacy.document import DocumentIdentifiers
from chartlake.tasks.redaction.places import boxes_to_cover
from chartlake.tasks.structure import build_structure


class Extraction:
    """The vocabularies and the coder, and the stages that use them. Each stage runs inside `stage`."""

    def __init__(
        self,
        settings: Settings,
        stage: Callable[[Stage], AbstractContextManager[object]] = nullcontext,
        loading: Loading = nullcontext,
    ) -> None:
        self._stage = stage
        check_embeddings(settings)
        self._settings = settings
        self._vocabulary = load_vocabulary(settings)
        self._acceptance = TunedAcceptance.load(settings.acceptance_model) if settings.acceptance_model else None
        self.coder = Coder(settings, loading, self._vocabulary.diagnoses)

    @one_document()
    def rows(
        self, document_id: str, document: Document, readings: Sequence[PageReading], second_reader: SecondReader
    ) -> Tables:
        document = with_header_patient(document, readings)
        structure, content = self.understand(readings, second_reader)
        with self._stage(Stage.CHUNKING):
            deidentify = deidentifier(content, structure, self._settings, (document.site_patient, document.encounter))
            parts = {number: role.part for number, role in content.pages.items()}
            chunks = cut_chunks(document_id, structure, self._settings, deidentify, parts)
            tables = document_rows(document_id, document, readings, structure, content, chunks)
            if self._settings.embeddings:
                # Here all workers share the work. After the gate, only a chunk whose date changed is embedded again.
                return {**tables, "chunks": with_embeddings(with_dates(tables), self._settings)["chunks"]}
            return tables

    def boxes_to_cover(self, readings: Sequence[PageReading], second_reader: SecondReader) -> dict[int, list[Box]]:
        structure, content = self.understand(readings, second_reader)
        with self._stage(Stage.CHUNKING):
            identifiers = DocumentIdentifiers(content, structure, exempt_phrases=self._settings.exempt_phrases)
            return boxes_to_cover(readings, structure, identifiers.find)

    def understand(
        self, readings: Sequence[PageReading], second_reader: SecondReader
    ) -> tuple[Structure, ClinicalContent]:
        with self._stage(Stage.STRUCTURE):
            structure = build_structure(readings)
        with self._stage(Stage.CLINICAL):
            content = extract_clinical(
                readings, structure, second_reader, self._vocabulary, self._settings.acceptance_threshold
            )
            if self._acceptance:
                self._acceptance.judge(content, self._settings.acceptance_threshold)
        with self._stage(Stage.CODING):
            self.coder.code_diagnoses(content)
        return structure, content
