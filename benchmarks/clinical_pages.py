"""Scores extraction on folders of documents that have a `NAME.labels.json` beside them.

python -m benchmarks.clinical_pages FOLDER... [--details] [--only TEXT] [--no-gate]
"""

import argparse
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.clinical_scores import Cost, extract, lab_rows, with_interval
from benchmarks.labelled import labelled_documents, score
from benchmarks.readings import read_cached
from chartlake.records.clinical import Assertion, ClinicalContent, RowStatus
from chartlake.settings import Settings
from chartlake.tables import CLINICAL_TABLES
from chartlake.tasks.coding import Coder
from chartlake.tasks.extraction.requests import standalone_document
from chartlake.tasks.landing.rows import document_rows
from chartlake.tasks.quality.measures import ScoredLabRow, Share, is_similar_name, lab_rows_whole
from chartlake.tasks.structure import build_structure


@cache
def _gate() -> Any:
    from chartlake.tasks.quality.gate import Gate

    return Gate(Settings(), Coder(Settings()))


def flagged_pages(path: Path, content: ClinicalContent, *, is_gated: bool) -> list[bool]:
    """Whether each page needs review. The gate's statuses are written into `content`."""
    readings = read_cached(path)
    document = standalone_document(path.name, "0" * 64, "", "")
    tables = document_rows("0", document, readings, build_structure(readings), content, [])
    if is_gated:
        tables = _gate().check_document(tables)
        for name in CLINICAL_TABLES:
            for row, status in zip(getattr(content, name), tables[name]["status"].to_pylist(), strict=True):
                row.status = RowStatus(status)
    return list(tables["pages"]["needs_review"].to_pylist())


def measure(path: Path, labels: dict[str, Any], cost: Cost, arguments: argparse.Namespace) -> dict[str, Share]:
    content = extract(path, cost, labels.get("icd_edition"))
    flags = flagged_pages(path, content, is_gated=not arguments.no_gate)
    outcome = score(labels, content)
    if arguments.details:
        for name in ("wrong", "reviewed", "missed"):
            for key in getattr(outcome, name):
                print(f"{path.stem} {name.upper()} {key}")
        for mention in content.mentions:
            if mention.assertion is Assertion.UNEXPLAINED:
                print(f"{path.stem} UNEXPLAINED {mention.kind} {mention.text!r}")
    printed = Counter(key.kind for key in (*outcome.covered, *outcome.reviewed, *outcome.missed))
    missed, total = Counter(key.kind for key in outcome.missed), printed.total()
    truth = [ScoredLabRow(*(row.get(column) for column in ScoredLabRow._fields)) for row in labels["lab_results"]]
    accepted = [row for row in content.diagnoses if row.status is RowStatus.ACCEPTED]
    return {
        "accepted precision": Share(len(outcome.covered), len(outcome.covered) + len(outcome.wrong)),
        "coverage": Share(len(outcome.covered), total),
        "found": Share(total - len(outcome.missed), total),
        **{f"found, {kind}": Share(count - missed[kind], count) for kind, count in printed.items()},
        "missed in silence": Share(0 if any(flags) else len(outcome.missed), total),
        "wrong among accepted doses": Share(
            sum(key.kind == "dose" for key in outcome.wrong),
            sum(key.kind == "dose" for key in (*outcome.wrong, *outcome.covered)),
        ),
        "pages flagged": Share(sum(flags), len(flags)),
        "lab rows whole": lab_rows_whole(truth, lab_rows(content)),
        "labelled diagnoses accepted": Share(
            sum(any(_is_diagnosis(true, row) for row in accepted) for true in labels["diagnoses"]),
            len(labels["diagnoses"]),
        ),
    }


def _is_diagnosis(true: dict[str, Any], row: Any) -> bool:
    if true.get("code") and row.printed_code:
        return true["code"].replace(".", "").upper() == row.printed_code.replace(".", "").upper()
    return is_similar_name(true["text"] or "", row.text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--details", action="store_true", help="list each key field that is not accepted and right")
    parser.add_argument("--only", default="", help="only files whose name holds this text")
    parser.add_argument("--no-gate", action="store_true", help="quicker, but without the gate's doubts and flags")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        totals: dict[str, Share] = defaultdict(Share)
        cost = Cost()
        for path, labels in labelled_documents(folder):
            if arguments.only in path.name:
                for name, share in measure(path, labels, cost, arguments).items():
                    totals[name] += share
        print(f"{folder.name}: {cost}")
        for name, share in sorted(totals.items()):
            print(f"  {name} {with_interval(share) if name == 'accepted precision' else share}")


if __name__ == "__main__":
    main()
