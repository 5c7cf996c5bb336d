"""Derives a report's headline and next steps from its figures. `data/` has the words for each finding."""

from typing import Any

from chartlake.records.ledger import Outcome

LEAST_PRECISION = 0.99


def judge_use(figures: dict[str, Any]) -> dict[str, Any]:
    """Returns whether the accepted data may be used, why, and how many documents must be left out."""
    precision, lake = figures["measured_precision"], figures["lake"]
    cases = (
        ("no", "damaged", figures["damaged_files"]),
        ("no", "imprecise", _is_imprecise(precision)),
        ("nothing", "nothing_accepted", not figures["values"]["accepted"]),
        ("with_care", "unmeasured", not precision["total"]),
        ("with_care", "unproven", precision["total"] and precision["interval_95"][0] < LEAST_PRECISION),
        ("yes", "precise", True),
    )
    answer, ground = next((answer, ground) for answer, ground, applies in cases if applies)
    return {"answer": answer, "ground": ground, "documents_to_leave_out": lake["held"] + lake["quarantined"]}


def _is_imprecise(precision: dict[str, Any]) -> bool:
    return bool(precision["total"] and precision["interval_95"][1] < LEAST_PRECISION)


def judge(figures: dict[str, Any]) -> dict[str, Any]:
    """Returns the gravest finding, which gives the level and the headline, with the next steps, gravest first."""
    documents, lake, runs = figures["documents"], figures["lake"], figures["runs"]
    precision = figures["measured_precision"]
    has_failed = runs["last_outcome"] == Outcome.FAILED
    candidates = (
        ("act", "damaged", figures["damaged_files"]),
        ("act", "last_run_failed", int(has_failed)),
        ("act", "held", lake["held"]),
        ("act", "imprecise", precision["total"] - precision["count"] if _is_imprecise(precision) else 0),
        ("look", "quarantined", lake["quarantined"]),
        ("look", "unread", documents["failed"] + documents["partial"]),
        ("look", "no_runs", int(not runs["total"])),
        ("look", "stopped", int(runs["last_outcome"] == Outcome.STOPPED)),
        ("look", "unfinished", int(runs["last_outcome"] == Outcome.UNFINISHED)),
        ("review", "values_to_review", figures["values"]["review"]),
        ("review", "pages_to_review", figures["pages"]["needs_review"]),
        ("good", "all_landed", documents["total"] if documents["total"] == documents["landed"] else 0),
        ("good", "nothing_new", int(not documents["total"])),
        ("good", "earlier_runs_failed", runs["outcomes"].get(Outcome.FAILED, 0) - has_failed),
        ("good", "earlier_unread", lake["failed"] + lake["partial"] - documents["failed"] - documents["partial"]),
        ("good", "unmeasured", int(figures["values"]["accepted"] and not precision["total"])),
    )
    findings = [{"level": level, "finding": name, "count": count} for level, name, count in candidates if count > 0]
    # Good news is a headline, and no step.
    steps = [finding for finding in findings if finding["finding"] not in ("all_landed", "nothing_new")]
    return {**findings[0], "next_steps": steps}
