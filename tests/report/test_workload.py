from datetime import timedelta

import pytest

from chartlake.errors import ErrorCode
from chartlake.records.clinical import RowStatus, SiteCode
from chartlake.records.ledger import DocumentStatus
from chartlake.settings.report import ReportSettings
from chartlake.settings.storage import StorageSettings
from chartlake.storage import open_store
from chartlake.tasks.report.figures import period_figures
from chartlake.tasks.report.grouping import Grouping
from chartlake.tasks.report.rendering import as_html
from chartlake.tasks.report.workload import Workload
from tests.quality.batches import NOW, Record, batch_of


def filed(path, patient=None, days=0):
    read_at = NOW + timedelta(days=days, hours=12)
    return Record().set("documents", source_uri=f"s3://scans/in/{path}", patient_pseudonym=patient, read_at=read_at)


def workload_of(records, spot_checked=(), **settings):
    tables, chosen = batch_of(*records), ReportSettings(**settings)
    grouping = Grouping(lambda: [tables["documents"]], chosen.report_prefixes, StorageSettings())
    workload = Workload(grouping, spot_checked, chosen)
    workload.add(tables)
    return workload.figures()


def counts(share):
    return share["count"], share["total"]


@pytest.mark.parametrize(
    ("record", "is_automatic", "seconds"),
    [
        (Record(), True, 0),
        (Record().set("lab_results", 1, decision="accept"), True, 0),
        (Record().set("lab_results", 1, decision="correct"), False, 0),
        (Record().set("lab_results", 0, decision="accept"), False, 0),
        (Record().set("pages", reviewer="first"), False, 0),
        (Record().set("mentions", decision="dismiss"), False, 0),
        (Record().with_all("medications", status=RowStatus.REVIEW), False, 20),
        (Record().set("pages", needs_review=True), False, 60),
        (Record().set("documents", status=DocumentStatus.QUARANTINED), False, 60),
        (Record().failed(ErrorCode.EMPTY_FILE), False, 0),
    ],
)
def test_a_document_needed_no_person_unless_something_awaits_or_had_one(record, is_automatic, seconds):
    figures = workload_of([record], spot_checked={"lab_results1"}, report_seconds_per_value=10)
    assert counts(figures["needed_no_person"]) == (is_automatic, 1)
    assert figures["backlog"]["hours"] * 3600 == pytest.approx(seconds)


def test_a_documents_tests_are_mapped_when_each_has_a_code():
    one = Record().set("lab_results", loinc="2823-3")
    both = (
        Record().set("lab_results", loinc="2823-3").set("lab_results", 1, site_codes=[SiteCode(system="s", code="1")])
    )
    figures = workload_of([one, both, Record().without("lab_results")])
    assert (counts(figures["tests_mapped"]), counts(figures["results_mapped"])) == ((1, 2), (3, 4))


def test_only_a_folder_of_many_patients_is_named_unless_the_site_names_it(reported):
    ward = [filed(f"ward/{n}/a.pdf", f"p{n}", days=7 * (n % 4)) for n in range(12)]
    records = [*ward, *(filed(f"Quillfeather/{n}.pdf", f"q{n % 3}") for n in range(12)), filed("loose.pdf")]
    figures = workload_of(records)
    others, named = figures["by_prefix"]
    assert (named["prefix"], others["prefix"]) == ("s3://scans/in/ward/", None)
    assert counts(others["linked_to_patient"]) == (12, 13)
    assert (figures["period"], [point["documents"] for point in named["over_time"]]) == ("week", [3] * 4)
    page = as_html(period_figures(open_store(reported[1]), None, None) | {"workload": figures}, "en")
    assert ("Documents over time" in page, "s3://scans/in/ward/" in page, "Quillfeather" in page) == (True, True, False)

    assert [row["prefix"] for row in workload_of(records[12:24])["by_prefix"]] == [None]
    chosen = workload_of(records, report_prefixes="s3://scans/, s3://scans/in/ward/1")["by_prefix"]
    assert [(row["prefix"], row["documents"]) for row in chosen] == [("s3://scans/", 22), ("s3://scans/in/ward/1", 3)]
