from chartlake.apps.evaluation.findings import Findings, KeyRow
from chartlake.tasks.quality.measures import KeyField

TEXT = "Take Digoxin 0.125mg daily with water, and come back to the clinic in two weeks."


def block(text, kind="paragraph", page=1, end=None, level=None):
    return {"page_number": page, "page_end": end or page, "kind": kind, "level": level, "text": text}


def dose(value="0.125mg", accepted=True, decided=False):
    return KeyRow(KeyField("dose", value, "Digoxin", accepted), 1, decided)


def findings(texts=(TEXT,), status="landed", **rows):
    pages = [{"page_number": n, "status": "ok" if text else "failed", "text": text} for n, text in enumerate(texts, 1)]
    return Findings(
        document_id="d", source_uri="/a", status=status, error_code=None, doc_type="other", pages=pages, **rows
    )
