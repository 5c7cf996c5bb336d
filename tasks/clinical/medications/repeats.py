"""Compares what one document says of the same drug in several places."""

import re
from collections.abc import Sequence

from chartlake.records.clinical import Assertion, Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.medications.order import INFUSED, OrderFinding
from chartlake.tasks.clinical.text import Text, fold

_BEFORE_THE_STAY = re.compile(r"(?i)admission|prior to|^home med|入院前?(?:用|带)药")
_AFTER_THE_STAY = re.compile(r"(?i)discharge|take.home|tt[oa]\b|出院")
_AGAINST_TAKING = (Assertion.HELD, Assertion.STOPPED, Assertion.ALLERGY)


def reconcile(findings: Sequence[Finding[Medication]]) -> list[Finding[Medication]]:
    """Doubts an order that another place holds, stops or doses otherwise. Leaves out narrative that repeats one."""
    against = {(_drug(found), _dose(found)) for found in findings if found.assertion in _AGAINST_TAKING}
    current = [found for found in findings if not found.assertion]
    has_discharge_list = any(_AFTER_THE_STAY.search(fold(found.row.heading or "")) for found in current)
    sure = [found for found in current if Reason.MAY_NOT_BE_CURRENT not in found.doubts]
    ordered = {_drug(found): found for found in sure if not _is_told(found)}
    listed = {_drug(found): found for found in sure} | ordered
    doses = {(_drug(found), _dose(found)) for found in sure if _drug(found) not in ordered or not _is_told(found)}
    steps: dict[tuple[str, str | None], set[str | None]] = {}
    for found in sure:
        if found.row.dose and not _is_infused(found) and not (_is_told(found) and _drug(found) in ordered):
            steps.setdefault((_drug(found), _list(found)), set()).add(_dose(found))
    kept = []
    repeats: dict[str, list[Text]] = {}
    for found in findings:
        drug, heading = _drug(found), fold(found.row.heading or "")
        is_outranked = _is_told(found) and drug in ordered
        is_aside = is_outranked or Reason.MAY_NOT_BE_CURRENT in found.doubts or heading.lower() == "directions"
        is_repeat = (
            drug in listed and listed[drug] is not found and (not found.row.dose or (drug, _dose(found)) in doses)
        )
        if is_aside and is_repeat and not found.assertion:
            repeats.setdefault(drug, []).append(found.whole)
            continue
        is_earlier = _BEFORE_THE_STAY.search(heading) or _is_told(found)
        is_superseded = (has_discharge_list and is_earlier and not _AFTER_THE_STAY.search(heading)) or (
            is_outranked and not _is_infused(found)
        )
        if is_superseded or (drug, None) in against or (drug, _dose(found)) in against:
            found.doubts.append(Reason.MAY_NOT_BE_CURRENT)
        if len(steps.get((drug, _list(found)), ())) > 1:
            found.doubts.append(Reason.SEVERAL_VALUES)
        kept.append(found)
    for drug, texts in repeats.items():
        listed[drug].whole = Text.join([listed[drug].whole, *texts], " ")
    return kept


def _is_told(finding: Finding[Medication]) -> bool:
    return isinstance(finding, OrderFinding) and finding.is_told


def _is_infused(finding: Finding[Medication]) -> bool:
    return INFUSED.search(fold(finding.row.route or "")) is not None


def _drug(finding: Finding[Medication]) -> str:
    return finding.row.standard_name or finding.row.name.lower()


def _list(finding: Finding[Medication]) -> str | None:
    """The list that it is in. Directions at the foot of a prescription go with the drugs above them."""
    heading = None if _is_told(finding) else finding.row.heading
    return None if (heading or "").lower() in ("directions", "r", "rx", "rp") else heading


def _dose(finding: Finding[Medication]) -> str | None:
    return "".join(finding.row.dose.lower().split()) if finding.row.dose else None
