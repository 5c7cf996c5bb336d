from chartlake.records.clinical import Assertion, ClinicalContent, DocType, Mention, MentionKind, PageRole
from chartlake.records.page import PageReading, PageStatus
from chartlake.records.structure import Structure
from chartlake.tasks.extraction.requests import standalone_document
from chartlake.tasks.landing.rows import document_rows


def test_only_an_unexplained_mention_flags_its_page_and_its_words_stay_out_of_the_reason():
    mentions = [
        Mention(page_number=number, kind=MentionKind.MEDICATION, assertion=assertion, text="Warfarin 5mg")
        for number, assertion in ((1, Assertion.HELD), (2, Assertion.UNEXPLAINED), (2, Assertion.UNEXPLAINED))
    ]
    roles = dict.fromkeys((1, 2, 3), PageRole(part=1, doc_type=DocType.OTHER))
    content = ClinicalContent(doc_type=DocType.OTHER, language="en", pages=roles, mentions=mentions)
    readings = [PageReading(page_number=number, status=PageStatus.OK) for number in roles]
    readings[2].review_reasons = ["It is faint."]
    document = standalone_document("a.pdf", "0" * 64, "", "")
    tables = document_rows("d", document, readings, Structure(blocks=[], page_texts={}), content, [])

    pages = tables["pages"].to_pydict()
    assert pages["needs_review"] == [False, True, True]
    assert pages["reason_codes"] == [[], ["unexplained_mention"], ["doubtful_page"]]
    assert len(pages["reasons"][1]) == 1 and "Warfarin" not in pages["reasons"][1][0]
    assert len(set(tables["mentions"]["row_id"].to_pylist())) == 3
