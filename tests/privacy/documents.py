"""De-identifies fictional text without OCR."""

from chartlake.records.clinical import ClinicalContent, DocType, Field, RowStatus
from chartlake.records.structure import Block, BlockKind, Structure
from chartlake.settings.privacy import PrivacySettings
from chartlake.tasks.privacy import deidentifier

SURE = {"page_number": 1, "confidence": 1.0, "status": RowStatus.ACCEPTED}


def structure_of(*texts):
    blocks = [
        Block(page_number=1, page_end=1, order=order, kind=BlockKind.PARAGRAPH, text=text)
        for order, text in enumerate(texts)
    ]
    return Structure(blocks=blocks, page_texts={1: "\n".join(texts)})


def content_of(fields=None, **rows):
    found = [Field(name=name, value=value, raw_text=value, **SURE) for name, value in (fields or {}).items()]
    return ClinicalContent(doc_type=DocType.OTHER, language=None, pages={}, fields=found, **rows)


def cleaned(*texts, content=None, site_ids=(), **settings):
    """The last block of the document, de-identified. By default, extraction has found nothing."""
    return deidentifier(content or content_of(), structure_of(*texts), PrivacySettings(**settings), site_ids)(texts[-1])
