"""How much of the work was automatic, and how much is left for people: in all, and by prefix, type and period."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.journal import is_among
from chartlake.records.clinical import DocType, RowStatus
from chartlake.records.ledger import WITHHELD_STATUSES, DocumentStatus
from chartlake.settings.report import ReportSettings
from chartlake.tables import CLINICAL_TABLES, Row, Tables
from chartlake.tasks.quality.measures import Share
from chartlake.tasks.report.grouping import Grouping
from chartlake.tasks.review.log import Action


class _Group(NamedTuple):
    prefix: str | None
    doc_type: str
    period: date


class Workload:
    """Counts documents a shard at a time."""

    def __init__(self, grouping: Grouping, spot_checked: Collection[str], settings: ReportSettings) -> None:
        self._grouping = grouping
        self._spot_checked = list(spot_checked)
        self._settings = settings
        self._groups: defaultdict[_Group, Counter[str]] = defaultdict(Counter)

    def add(self, tables: Tables) -> None:
        values: Counter[str] = Counter()
        decided: set[str] = set()
        for name in CLINICAL_TABLES:
            values += _by_document(tables[name], pc.field("status") == RowStatus.REVIEW.value)
            rows = tables[name].filter(pc.field("decision").is_valid())
            # A sampled value that was right would have done without its reviewer.
            was_right = is_among(rows, "row_id", self._spot_checked), pc.equal(rows["decision"], Action.ACCEPT.value)
            decided.update(rows.filter(pc.invert(pc.and_(*was_right)))["document_id"].to_pylist())
        decided.update(_by_document(tables["pages"], pc.field("reviewer").is_valid()))
        decided.update(_by_document(tables["mentions"], pc.field("decision").is_valid()))
        pages = _by_document(tables["pages"], pc.field("needs_review"))
        results, unmapped = _results_and_unmapped(tables["lab_results"])
        for document in tables["documents"].to_pylist():
            key, status = document["document_id"], document["status"]
            is_untouched = not (values[key] or pages[key] or key in decided)
            self._groups[self._group_of(document)].update(
                documents=1,
                automatic=int(status == DocumentStatus.LANDED and is_untouched),
                linked=int(bool(document["patient_pseudonym"])),
                with_tests=int(bool(results[key])),
                with_tests_mapped=int(bool(results[key]) and not unmapped[key]),
                results=results[key],
                results_mapped=results[key] - unmapped[key],
                values=values[key],
                pages=pages[key],
                withheld=int(status in WITHHELD_STATUSES),
            )

    def figures(self) -> Row:
        return {
            **self._over_time(self._groups),
            "period": self._grouping.unit,
            "seconds_per_value": self._settings.report_seconds_per_value,
            "seconds_per_page": self._settings.report_seconds_per_page,
            "by_prefix": self._by("prefix"),
            "by_doc_type": self._by("doc_type"),
        }

    def _group_of(self, document: Row) -> _Group:
        doc_type = document["doc_type"] or DocType.OTHER.value
        return _Group(
            self._grouping.prefix(document["source_uri"]), doc_type, self._grouping.period(document["read_at"])
        )

    def _by(self, key: str) -> list[Row]:
        """Returns a row for each value of the key, the largest backlog first."""
        rows = [{key: value, **self._over_time(groups)} for value, groups in _split(self._groups, key).items()]
        return sorted(rows, key=lambda row: (-row["backlog"]["hours"], -row["documents"], row[key] or ""))

    def _over_time(self, groups: Collection[_Group]) -> Row:
        periods = sorted(_split(groups, "period").items())
        points = [{"from": start.isoformat(), **self._summed(some)} for start, some in periods]
        return self._summed(groups) | {"over_time": points}

    def _summed(self, groups: Iterable[_Group]) -> Row:
        total = sum((self._groups[group] for group in groups), Counter[str]())
        seconds = total["values"] * self._settings.report_seconds_per_value
        seconds += (total["pages"] + total["withheld"]) * self._settings.report_seconds_per_page
        return {
            "documents": total["documents"],
            "needed_no_person": Share(total["automatic"], total["documents"]).as_json(),
            "linked_to_patient": Share(total["linked"], total["documents"]).as_json(),
            "tests_mapped": Share(total["with_tests_mapped"], total["with_tests"]).as_json(),
            "results_mapped": Share(total["results_mapped"], total["results"]).as_json(),
            "backlog": {"hours": seconds / 3600, **{name: total[name] for name in ("values", "pages", "withheld")}},
        }


def _split(groups: Iterable[_Group], key: str) -> dict[Any, list[_Group]]:
    split = defaultdict(list)
    for group in groups:
        split[getattr(group, key)].append(group)
    return split


def _by_document(rows: pa.Table, condition: pc.Expression) -> Counter[str]:
    counts = rows.filter(condition)["document_id"].value_counts().to_pylist()
    return Counter({each["values"]: each["counts"] for each in counts})


def _results_and_unmapped(results: pa.Table) -> tuple[Counter[str], Counter[str]]:
    stands = pc.field("status") != RowStatus.REJECTED.value
    has_no_code = pc.field("loinc").is_null() & (pc.list_value_length(pc.field("site_codes")) == 0)
    return _by_document(results, stands), _by_document(results, stands & has_no_code)
