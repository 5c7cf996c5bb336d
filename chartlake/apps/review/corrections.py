"""Checks what a reviewer accepts or types, and works out the parsed forms that follow from it."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from chartlake.apps.review.codes import CodeBook, entry_of, title_of
from chartlake.apps.review.refusals import InvalidDecision
from chartlake.apps.review.typed_text import one_line, stored_form
from chartlake.apps.review.wording import Message, label_of
from chartlake.settings import Settings
from chartlake.tables import Row
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.identity import is_resident_id
from chartlake.tasks.clinical.labs.grammar import VALUE, bounds_of, number_of
from chartlake.tasks.clinical.medications.grammar import AMOUNT, read_amount, times_per_day
from chartlake.tasks.clinical.names import identify_drug, identify_test
from chartlake.tasks.clinical.plausibility import implausible_dose, implausible_lab, lab_unit
from chartlake.tasks.clinical.text import fold, squash
from chartlake.tasks.coding.fit import Fit
from chartlake.tasks.coding.rules import patient_conflict
from chartlake.tasks.coding.syntax import parse_code
from chartlake.tasks.quality.facts import OLDEST_AGE, years_of
from chartlake.tasks.review.values import EDITABLE, name_column

_SEXES = {"male": "male", "m": "male", "男": "male", "female": "female", "f": "female", "女": "female"}
_COMPARATORS = {"≤": "<=", "≥": ">="}
_EARLIEST_YEAR = 1880

Doubts = Iterator[Message | None]


class Corrector:
    """Judges a row as a reviewer wants to leave it. Raises InvalidDecision for what cannot be right."""

    def __init__(self, settings: Settings) -> None:
        self.codes = CodeBook(settings)
        self._vocabulary = load_vocabulary(settings)

    @property
    def field_names(self) -> list[str]:
        return sorted(self._vocabulary.field_names)

    def judge(self, table: str, row: Row, typed: Row, patient: Row) -> tuple[Row, list[Message]]:
        """Returns the columns that change, and what the reviewer should confirm.

        With nothing `typed`, the row is judged as it stands. `patient` has the fields of the row's document.
        """
        if typed.keys() - set(EDITABLE[table]):
            raise InvalidDecision(Message("Only these can be corrected: {names}.", names=", ".join(EDITABLE[table])))
        edited = {column: text for column, text in typed.items() if one_line(text) != one_line(row[column])}
        new = row | {column: stored_form(column, text) for column, text in edited.items()}
        is_corrected = new != row
        if is_corrected and not new[name_column(table)]:
            raise InvalidDecision(Message("The name cannot be empty. If there is no such row on the page, reject it."))
        if table in ("fields", "lab_results") and not new["value"]:
            raise InvalidDecision(Message("There is no value. Type it, or reject the row."))
        if table == "diagnoses" and not is_corrected and not self.codes.has_edition(row["edition"]):
            return {}, []
        doubts = list(filter(None, self._check(table, row, new, patient)))
        return {column: value for column, value in new.items() if is_corrected and value != row[column]}, doubts

    def parsed_forms(self, table: str, row: Row, patient: Row) -> Row:
        """Returns the columns that follow from a row's values, which a restored row may lack."""
        new = dict(row)
        list(self._check(table, row | {"reference": None, "frequency": None}, new, patient))
        return {
            column: value for column, value in new.items() if value != row[column] and column not in EDITABLE[table]
        }

    def _check(self, table: str, old: Row, new: Row, patient: Row) -> Doubts:
        """Fills the parsed forms of `new`, and yields what a person should confirm."""
        check = {"medications": self._order, "lab_results": self._result, "diagnoses": self._diagnosis}.get(table)
        yield from check(old, new, patient) if check else _field(old, new)
        yield None if new[name_column(table)] else Message("The row has no name.")

    def _order(self, old: Row, new: Row, patient: Row) -> Doubts:
        dose = fold(new["dose"] or "")
        if dose and (not AMOUNT.fullmatch(dose) or re.search(r"\d \d+(?![\d/])", dose)):
            rule = Message("A dose is an amount with its unit, such as 0.125mg, 1-2 tablets or 2片.")
            yield _refused_if_typed(rule, old, new, "dose")
        yield _odd_number(dose) if dose else Message("The order has no dose.")
        if old["dose"] and new["dose"] != old["dose"] == old["strength"] == new["strength"]:
            yield Message("The strength still has the old amount.")
        drug = identify_drug(fold(new["name"]), self._vocabulary)
        new["dose_amount"], new["dose_unit"] = read_amount(dose)
        # The order may print other frequencies, which no column keeps and which left the number open.
        if new["frequency"] != old["frequency"]:
            new["times_per_day"] = times_per_day(fold(new["frequency"] or ""))
        new["standard_name"] = drug.name if drug else None
        yield _as_sentence(implausible_dose(new["name"], new["dose"], new["frequency"], self._vocabulary))

    def _result(self, old: Row, new: Row, patient: Row) -> Doubts:
        value = fold(new["value"])
        if not re.fullmatch(VALUE, value):
            if not re.search(r"[^\W\d_]", value):
                rule = Message("A result is a number such as 5.4 or <0.5, a grade such as 2+, or a word.")
                yield _refused_if_typed(rule, old, new, "value")
            else:
                yield Message("The result is neither a number nor a usual word. A unit has its own box.")
        yield _odd_number(value)
        number = squash(value).lstrip("<>=≤≥")
        comparator = squash(value).removesuffix(number)
        test = identify_test(fold(new["name"]), self._vocabulary, new["unit"])
        unit = lab_unit(new["unit"], test)
        new["value_number"] = number_of(number)
        new["comparator"] = _COMPARATORS.get(comparator, comparator) or None
        new["unit_ucum"] = unit.ucum if unit and new["unit"] else None
        if new["reference"] != old["reference"]:
            new["reference_low"], new["reference_high"] = bounds_of(fold(new["reference"] or ""), patient.get("sex"))
        yield _as_sentence(implausible_lab(new["name"], new["value"], new["unit"], self._vocabulary))
        if _contradicts_flag(new):
            is_left_over = new["flag"] == old["flag"] and any(new[each] != old[each] for each in ("value", "reference"))
            flag = Message(label_of(new["flag"]))
            yield Message("The flag ({flag}) contradicts the value and its range.", flag=flag)
            if is_left_over:
                new["flag"] = None
                yield Message("Saving removes the flag.")

    def _diagnosis(self, old: Row, new: Row, patient: Row) -> Doubts:
        if new["printed_code"] and new["printed_code"] != old["printed_code"] and new["code"] == old["code"]:
            new["code"] = new["printed_code"]
        if not new["code"]:
            new.update(title=None, edition=None, method=None)
            yield Message("The diagnosis has no code.")
            return
        edition = self.codes.edition(old["edition"], patient.get("language"))
        entry, code = entry_of(new["code"], edition), parse_code(new["code"])
        if entry is None or code is None or not entry.is_complete:
            raise InvalidDecision(Message("That is not a complete code of {edition}.", edition=edition.label))
        method = "printed" if parse_code(new["printed_code"] or "") == code else "matched"
        new.update(code=entry.code, title=entry.title, edition=edition.name, method=method)
        offered = list(filter(None, (old["code"], *old["candidates"])))
        new["candidates"] = [other for other in offered if other != entry.code]
        if patient_conflict(code, patient.get("sex"), years_of(patient.get("age")), entry.title):
            yield Message("The code does not fit the patient's sex or age.")
        fit = self.codes.fit(edition, entry, new["text"])
        if fit is Fit.DISAGREES or (fit is Fit.UNKNOWN and entry.code not in offered):
            yield Message(
                "{code} means “{title}”, which may not fit the words.", code=entry.code, title=title_of(entry)
            )
        elif fit is Fit.UNKNOWN and new["text"] != old["text"] and new["code"] == old["code"]:
            yield Message("The words change but the code stays.")


def _field(old: Row, new: Row) -> Doubts:
    name, value = new["name"], fold(new["value"])
    if name == "sex":
        new["value"] = _SEXES.get(value.lower().removesuffix("性"))
        if not new["value"]:
            raise InvalidDecision(Message("Sex is male or female."))
    elif name == "age":
        if (years := years_of(value.removesuffix("岁"))) is None:
            raise InvalidDecision(Message("Age is a number of years from 0 to {most}.", most=OLDEST_AGE))
        new["value"] = f"{years:g}"
    elif name.endswith("_date"):
        # It is tomorrow already in some time zone.
        day, latest = _day(value), date.today() + timedelta(days=1)  # noqa: DTZ011
        new["value"] = day.isoformat()
        if day > latest and name == "birth_date":
            raise InvalidDecision(Message("A birth date cannot be in the future."))
        if day > latest or day.year < _EARLIEST_YEAR:
            yield Message("The date is in the future or far in the past.")
    elif name.endswith("_id"):
        if not re.fullmatch(r"(?=.*\d)[A-Za-z0-9][A-Za-z0-9 */._-]{0,39}", value):
            rule = Message("An id has up to 40 letters, digits and separators, with a digit among them.")
            yield _refused_if_typed(rule, old, new, "value")
        new["value"] = value
        if name == "resident_id" and len(value) > 15 and not is_resident_id(value):
            yield Message("The check digit of the resident id is wrong.")


def _refused_if_typed(rule: Message, old: Row, new: Row, column: str) -> Message:
    """What extraction read may be printed so, and can be confirmed."""
    if new[column] != old[column]:
        raise InvalidDecision(rule)
    return rule


def _contradicts_flag(row: Row) -> bool:
    """Beside a verdict, the range is a cut-off. A value at an end of its range may be flagged or not."""
    number, low, high = row["value_number"], row["reference_low"], row["reference_high"]
    if number is None or row["comparator"] or row["interpretation"] or (low is None and high is None):
        return False
    if row["flag"] == "high":
        return bool(number < (low if high is None else high))
    return row["flag"] == "low" and bool(number > (high if low is None else low))


def _as_sentence(reason: str | None) -> Message | None:
    return Message(f"{reason.capitalize()}.") if reason else None


def _odd_number(text: str) -> Message | None:
    is_odd = re.match(r"0\d|[.,]", text) or re.search(r"\d,(?!\d{3})", text)
    return Message("The number has a leading zero or point, or a comma for its point.") if is_odd else None


def _day(text: str) -> date:
    parts = re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", text)
    try:
        return date(*map(int, parts.groups() if parts else (0, 0, 0)))
    except ValueError:
        raise InvalidDecision(Message("Write a day that exists, with the year first: 2024-03-01.")) from None
