"""Checks what a reviewer typed, and works out the parsed forms that follow from it."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from functools import cached_property

from chartlake.errors import ChartlakeError
from chartlake.settings import Settings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.identity import is_resident_id
from chartlake.tasks.clinical.labs.grammar import VALUE, bounds_of, number_of
from chartlake.tasks.clinical.medications.grammar import AMOUNT, read_amount, times_per_day
from chartlake.tasks.clinical.names import identify_drug, identify_test
from chartlake.tasks.clinical.plausibility import implausible_dose, implausible_lab, lab_unit
from chartlake.tasks.clinical.text import fold, squash
from chartlake.tasks.coding.edition import CodeEntry
from chartlake.tasks.coding.editions import Editions, find_entry
from chartlake.tasks.coding.rules import patient_conflict
from chartlake.tasks.coding.syntax import parse_code
from chartlake.tasks.quality.facts import OLDEST_AGE, years_of
from chartlake.tasks.review.values import EDITABLE, Row, name_column

_LONGEST = 2000
_FLAGS = (None, "high", "low", "abnormal")
_SEXES = {"male": "male", "m": "male", "男": "male", "female": "female", "f": "female", "女": "female"}
_COMPARATORS = {"≤": "<=", "≥": ">="}


class InvalidDecision(ChartlakeError):
    """A reviewer's decision that cannot be right. The message quotes no value."""


class UnusualDecision(InvalidDecision):
    """A reviewer's decision that is unlikely, and is saved only if the reviewer confirms it."""


class Corrector:
    """Validates a reviewer's corrections, and recomputes the columns that depend on them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._vocabulary = load_vocabulary(settings)

    def changes(self, table: str, row: Row, typed: Row, patient: Row, *, confirmed: bool) -> Row:
        """Returns the columns that a correction changes. `patient` has the accepted fields of the row's document."""
        if typed.keys() - set(EDITABLE[table]):
            raise InvalidDecision(f"Only these can be corrected: {', '.join(EDITABLE[table])}.")
        differing = {column: text for column, text in typed.items() if _tidy(text) != _tidy(row[column])}
        if not differing:
            return {}
        new = row | {column: _tidy(text) for column, text in differing.items()}
        if not new[name_column(table)]:
            raise InvalidDecision("The name cannot be empty. If there is no such row on the page, reject it.")
        check = {"medications": self._order, "lab_results": self._result, "diagnoses": self._diagnosis}.get(
            table, _field
        )
        doubts = list(filter(None, check(row, new, patient)))
        if doubts and not confirmed:
            raise UnusualDecision(f"Look again: {'; '.join(doubts)}.")
        return {column: value for column, value in new.items() if value != row[column]}

    def parsed_forms(self, table: str, row: Row, patient: Row) -> Row:
        """Returns the columns that follow from a row's values, which a restored row may lack."""
        new = dict(row)
        parse = {"medications": self._order, "lab_results": self._result, "diagnoses": self._diagnosis}.get(table)
        if parse:
            list(parse(row | {"reference": None}, new, patient))
        return {
            column: value for column, value in new.items() if value != row[column] and column not in EDITABLE[table]
        }

    def require_acceptable(self, table: str, row: Row) -> None:
        if table in ("fields", "lab_results") and not row["value"]:
            raise InvalidDecision("There is no value to accept. Type it, or reject the row.")
        if table == "diagnoses" and row["code"] and self._editions.edition(row["edition"]):
            self._require_entry(row["code"], row["edition"])

    def title_of(self, code: str, edition: str | None) -> str:
        entry = self._entry(code, edition)
        return entry.title if entry else ""

    @cached_property
    def _editions(self) -> Editions:
        return Editions(self._settings)

    # Each of these three fills the parsed forms of `new`, and yields what a person should confirm.

    def _order(self, old: Row, new: Row, patient: Row) -> Iterator[str | None]:
        dose = fold(new["dose"] or "")
        if new["dose"] != old["dose"]:
            if dose and (not AMOUNT.fullmatch(dose) or re.search(r"\d \d+(?![\d/])", dose)):
                raise InvalidDecision("A dose is an amount with its unit, such as 0.125mg, 1-2 tablets or 2片.")
            if not dose:
                yield "the order will have no dose"
            yield _odd_number(dose)
            if old["dose"] and old["dose"] == old["strength"] == new["strength"]:
                yield "the strength still has the old amount"
        drug = identify_drug(fold(new["name"]), self._vocabulary)
        new["dose_amount"], new["dose_unit"] = read_amount(dose)
        new["times_per_day"] = times_per_day(fold(new["frequency"] or ""))
        new["standard_name"] = drug.name if drug else None
        yield implausible_dose(new["name"], new["dose"], new["frequency"], self._vocabulary)

    def _result(self, old: Row, new: Row, patient: Row) -> Iterator[str | None]:
        value = fold(new["value"] or "")
        if new["value"] != old["value"] or not value:
            is_known_form = re.fullmatch(VALUE, value)
            if not is_known_form and not re.search(r"[^\W\d_]", value):
                raise InvalidDecision("A result is a number such as 5.4 or <0.5, a grade such as 2+, or a word.")
            yield _odd_number(value)
            if not is_known_form:
                yield "the result is neither a number nor a usual word (a unit has its own box)"
        new["flag"] = new["flag"] and new["flag"].lower()
        if new["flag"] not in _FLAGS:
            raise InvalidDecision("The flag is high, low, abnormal or empty.")
        number = squash(value).lstrip("<>=≤≥")
        comparator = squash(value).removesuffix(number)
        test = identify_test(fold(new["name"]), self._vocabulary, new["unit"])
        unit = lab_unit(new["unit"], test)
        new["value_number"] = number_of(number)
        new["comparator"] = _COMPARATORS.get(comparator, comparator) or None
        new["unit_ucum"] = unit.ucum if unit and new["unit"] else None
        if new["reference"] != old["reference"]:
            new["reference_low"], new["reference_high"] = bounds_of(fold(new["reference"] or ""), patient.get("sex"))
        yield implausible_lab(new["name"], new["value"], new["unit"], self._vocabulary)

    def _diagnosis(self, old: Row, new: Row, patient: Row) -> Iterator[str | None]:
        if new["printed_code"] and new["printed_code"] != old["printed_code"] and new["code"] == old["code"]:
            new["code"] = new["printed_code"]
        if not new["code"]:
            new.update(title=None, edition=None, method=None)
            yield "the diagnosis will have no code"
            return
        language = "zh" if patient.get("language") == "zh" else "en"
        edition = old["edition"] or self._editions.main_edition(language).name
        entry, code = self._require_entry(new["code"], edition), parse_code(new["code"])
        is_printed = parse_code(new["printed_code"] or "") == code
        new.update(code=entry.code, title=entry.title, edition=edition, method="printed" if is_printed else "matched")
        new["candidates"] = [other for other in (old["code"], *old["candidates"]) if other and other != entry.code]
        if code and patient_conflict(code, patient.get("sex"), years_of(patient.get("age"))):
            yield "the code does not fit the patient's sex or age"
        if new["text"] != old["text"] and new["code"] == old["code"]:
            yield "the words change but the code stays"

    def _entry(self, text: str, edition_name: str | None) -> CodeEntry | None:
        edition, code = self._editions.edition(edition_name), parse_code(text)
        return find_entry(edition, code) if edition and code else None

    def _require_entry(self, code: str, edition_name: str) -> CodeEntry:
        edition = self._editions.edition(edition_name)
        if edition is None:
            raise InvalidDecision(
                "This row was coded with a site's table. Start the review with the same setting icd_table."
            )
        entry = self._entry(code, edition_name)
        if entry is None or not entry.is_complete:
            raise InvalidDecision(f"That is not a complete code of {edition.label}.")
        return entry


def _field(old: Row, new: Row, patient: Row) -> Iterator[str | None]:
    name, value = new["name"], fold(new["value"] or "")
    if not value:
        raise InvalidDecision("The value cannot be empty. If there is none on the page, reject it.")
    if name == "sex":
        new["value"] = _SEXES.get(value.lower())
        if not new["value"]:
            raise InvalidDecision("Sex is male or female.")
    elif name == "age":
        if (years := years_of(value)) is None:
            raise InvalidDecision(f"Age is a number of years from 0 to {OLDEST_AGE}.")
        new["value"] = f"{years:g}"
    elif name.endswith("_date"):
        day = _day(value)
        new["value"] = day.isoformat()
        if not 1880 <= day.year <= date.today().year + 1:  # noqa: DTZ011
            yield "the date is far in the past or the future"
    elif name.endswith("_id"):
        if not re.fullmatch(r"(?=.*\d)[A-Za-z0-9][A-Za-z0-9 */._-]{0,39}", value):
            raise InvalidDecision("An id has up to 40 letters, digits and separators, with a digit among them.")
        new["value"] = value
        if name == "resident_id" and len(value) > 15 and not is_resident_id(value):
            yield "the check digit of the resident id is wrong"


def _odd_number(text: str) -> str | None:
    is_odd = re.match(r"0\d|[.,]", text) or re.search(r"\d,(?!\d{3})", text)
    return "the number has a leading zero or point, or a comma for its point" if is_odd else None


def _day(text: str) -> date:
    parts = re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", text)
    try:
        return date(*map(int, parts.groups() if parts else (0, 0, 0)))
    except ValueError:
        raise InvalidDecision("Write a day that exists, with the year first: 2024-03-01.") from None


def _tidy(text: str | None) -> str | None:
    tidy = " ".join((text or "").split())
    if len(tidy) > _LONGEST or any(unicodedata.category(character) in ("Cc", "Cs") for character in tidy):
        raise InvalidDecision(f"A value is plain text of at most {_LONGEST} characters.")
    return tidy or None
