"""What else must be true of a part's fields: checksums, one id throughout, and dates in their order."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import combinations

from rapidfuzz.distance import Levenshtein

from chartlake.records.clinical import Field, RowStatus
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.dates import DATE, is_ambiguous, read_date
from chartlake.tasks.clinical.finding import Finding

Fields = Sequence[Finding[Field]]

EARLIER_AND_LATER = (
    ("admission_date", "discharge_date"),
    ("collection_date", "report_date"),
    ("exam_date", "report_date"),
    *(("birth_date", f"{event}_date") for event in ("admission", "discharge", "visit", "collection", "exam", "report")),
)
_ONE_TO_A_PART = ("patient_id", "resident_id", "patient_name", "sex", "birth_date", "admission_date", "discharge_date")


def is_resident_id(text: str) -> bool:
    """Whether it is a Chinese resident identity number with the right check digit (ISO 7064, MOD 11-2)."""
    if not re.fullmatch(r"[0-9]{17}[0-9Xx]", text):
        return False
    digits = [10 if character in "Xx" else int(character) for character in text]
    return sum(digit * 2 ** (17 - place) for place, digit in enumerate(digits)) % 11 == 1


def settle_date_order(fields: Fields, day_first: bool | None) -> None:
    for finding in fields:
        match = DATE.search(finding.value.text) if finding.row.name.endswith("_date") else None
        if match and (day := read_date(match, day_first=bool(day_first))):
            if finding.row.name == "birth_date" and match["y5"] and len(match["y5"]) == 2:
                finding.doubts.append(Reason.AMBIGUOUS_DATE)
            if is_ambiguous(match) and day_first is None:
                finding.doubts.append(Reason.AMBIGUOUS_DATE)
            finding.row.value = day.isoformat()


def cross_check(fields: Fields) -> None:
    """Before verification: adds doubts, and vouches for what a checksum or a repetition confirms."""
    named: dict[str, list[Finding[Field]]] = {}
    for finding in fields:
        if finding.row.value:
            named.setdefault(finding.row.name, []).append(finding)
    first = {name: findings[0] for name, findings in named.items()}
    places = Counter(finding.row.value for finding in named.get("patient_id", ()))
    for finding in named.get("patient_id", ()):
        finding.is_vouched_for = places[finding.row.value] > 1
    for finding in named.get("resident_id", ()):
        _check_resident_id(finding, first)
    for earlier, later in EARLIER_AND_LATER:
        if earlier in first and later in first and str(first[earlier].row.value) > str(first[later].row.value):
            _doubt([first[earlier], first[later]], Reason.CONFLICT, fields)
    _check_age(first, fields)


def merge_repeats(fields: Fields) -> tuple[list[Field], bool]:
    """After verification: one row for each value, and whether two surely read ids of one kind differ."""
    best: dict[tuple[str, str | None, str | None], Field] = {}
    _doubt_outvoted_ids([finding.row for finding in fields if finding.row.name == "patient_id" and finding.row.value])
    for row in (finding.row for finding in fields):
        is_single = (
            row.name in _ONE_TO_A_PART or row.name in ("age", "department") or row.name.endswith(("_date", "_name"))
        )
        key = (row.name, row.id_kind, row.value if is_single or row.name.endswith(("_id", "_number")) else str(id(row)))
        if key not in best or (row.status is RowStatus.ACCEPTED and best[key].status is not RowStatus.ACCEPTED):
            best[key] = row
    rows = list(best.values())
    rivals: dict[tuple[str, str | None], list[Field]] = {}
    for row in rows:
        if row.name in _ONE_TO_A_PART and row.value:
            rivals.setdefault((row.name, row.id_kind), []).append(row)
    is_mixed = False
    for (name, _), group in rivals.items():
        sure = [row for row in group if row.status is RowStatus.ACCEPTED]
        if not all(_is_same(name, str(a.value), str(b.value)) for a, b in combinations(sure[:50], 2)):
            is_mixed |= name in ("patient_id", "resident_id")
            for row in sure:
                _send_to_review(row)
    return rows, is_mixed


def _doubt_outvoted_ids(rows: list[Field]) -> None:
    """Sends an id to review if other pages show one that differs by a misreading, even if it was surely read."""
    votes = Counter((row.id_kind, str(row.value)) for row in rows)
    sure = {(row.id_kind, row.value) for row in rows if row.status is RowStatus.ACCEPTED}
    unsure = [(key, count) for key, count in votes.most_common(20) if key not in sure]
    for row in rows:
        value, own = str(row.value), votes[row.id_kind, str(row.value)]
        rivals = [other for (kind, other), count in unsure if kind == row.id_kind and count + (value in other) > own]
        if row.status is RowStatus.ACCEPTED and any(Levenshtein.distance(value, other) <= 2 for other in rivals):
            _send_to_review(row)


def _send_to_review(row: Field) -> None:
    row.status, row.confidence = RowStatus.REVIEW, min(row.confidence, 0.5)
    row.reasons.append(Reason.CONFLICT.english)
    row.reason_codes.append(Reason.CONFLICT)


def _is_same(name: str, one: str, other: str) -> bool:
    if name == "patient_name":
        words, others = (set(re.findall(r"\w+", text.lower())) for text in (one, other))
        return words <= others or others <= words
    return name.endswith("_id") and re.sub(r"\W", "", one).upper() == re.sub(r"\W", "", other).upper()


def _doubt(findings: Fields, reason: Reason, fields: Fields) -> None:
    """Doubts the findings and their repetitions, one of which would otherwise stand in for them."""
    values = {(finding.row.name, finding.row.value) for finding in findings}
    for finding in fields:
        if (finding.row.name, finding.row.value) in values:
            finding.doubts.append(reason)


def _check_resident_id(finding: Finding[Field], first: dict[str, Finding[Field]]) -> None:
    number = str(finding.row.value)
    if len(number) < 16:
        return
    if not is_resident_id(number):
        finding.doubts.append(Reason.FAILED_CHECKSUM)
        return
    finding.is_vouched_for = True
    implied = {
        "birth_date": f"{number[6:10]}-{number[10:12]}-{number[12:14]}",
        "sex": "male" if int(number[16]) % 2 else "female",
    }
    for name, value in implied.items():
        if name in first and first[name].row.value != value:
            first[name].doubts.append(Reason.CONFLICT)


def _check_age(first: dict[str, Finding[Field]], fields: Fields) -> None:
    events = [
        first[name] for name in ("admission_date", "visit_date", "collection_date", "report_date") if name in first
    ]
    if "age" in first and "birth_date" in first and events:
        born, seen = (date.fromisoformat(str(finding.row.value)) for finding in (first["birth_date"], events[0]))
        # Chinese records may count the year of birth, and forms are filled in days after the event.
        if abs((seen - born).days / 365.25 - float(str(first["age"].row.value))) > 2:
            _doubt([first["age"], first["birth_date"]], Reason.CONFLICT, fields)
