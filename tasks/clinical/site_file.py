"""Reads the site's vocabulary: a table with a term a row, saved from a spreadsheet or an editor."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from chartlake.errors import SettingsError
from chartlake.records.clinical import DocType, SiteCode
from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical.labs.grammar import number_of
from chartlake.tasks.clinical.names import identify_drug, identify_test, is_known
from chartlake.tasks.clinical.standards.results import name_for_site_term
from chartlake.tasks.clinical.standards.specimens import named_specimen
from chartlake.tasks.clinical.terms import Terms, key_of
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.clinical.vocabulary import Concept, Topic, Vocabulary, built_in, label_for
from chartlake.tasks.coding.sheets import read_sheets
from chartlake.tasks.coding.site_codes import SYSTEMS, wording_key
from chartlake.tasks.coding.syntax import parse_code


class Term(NamedTuple):
    """One row of the site's vocabulary."""

    kind: str
    term: str
    name: str
    unit: str
    low: str
    high: str
    system: str
    code: str


_HEADINGS = dict(zip(("类型", "词条", "名称", "单位", "下限", "上限", "编码体系", "编码"), Term._fields, strict=True))
_KINDS = ("label", "section", "column", "test", "drug", "diagnosis", "title", "cue")
_NOTES = ("note", "notes", "comment", "comments", "remark", "remarks", "备注")
_LAB_COLUMNS = ("name", "value", "unit", "reference", "flag", "code", "number", "other")


def load_vocabulary(settings: ClinicalSettings) -> Vocabulary:
    """The built-in terms, with the site's over them. Raises SettingsError for a mistake in the site's file."""
    path = settings.vocabulary
    stat = path.stat() if path and path.is_file() else None
    return _load(path, settings.text_encoding, (stat.st_mtime_ns, stat.st_size) if stat else None)


@lru_cache(maxsize=2)
def _load(path: Path | None, encoding: str | None, version: object) -> Vocabulary:
    vocabulary = built_in()
    if path:
        with _collector_paused():
            for number, term in read_terms(path, encoding):
                try:
                    _add(term, vocabulary)
                except ValueError as mistake:
                    raise SettingsError(f"{path}, row {number}: {mistake}") from None
    return vocabulary


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pauses the garbage collector.

    Python would search a million new records for cycles over and over, which takes as long as making them.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_terms(path: Path, encoding: str | None) -> Iterator[tuple[int, Term]]:
    """Each term with the number of its row."""
    has_headings = False
    for rows in read_sheets(path, "vocabulary", _is_head, encoding).values():
        columns: list[int] | None = None
        head: list[str] = []
        for number, row in enumerate(rows, 1):
            if columns is None or row == head:
                columns = _columns(row, path)
                has_headings |= columns is not None
                head = row
            elif any(row[len(head) :]):
                raise SettingsError(
                    f"{path}, row {number}: there are more cells than headings. Quote cells that hold a comma."
                )
            elif any(row) and not row[0].startswith("#"):
                # A column that the file lacks has the index -1, which is the empty cell added here.
                cells = row + [""] * (len(head) + 1 - len(row))
                yield number, Term._make([cells[index] for index in columns])
    if not has_headings:
        raise SettingsError(f"{path} has no row of headings. Start it with: {','.join(Term._fields)}")


def _headings(row: list[str]) -> list[str]:
    return [_HEADINGS.get(key_of(cell), key_of(cell)) for cell in row]


def _is_head(row: list[str]) -> bool:
    return {"kind", "term"} <= set(_headings(row))


def _columns(row: list[str], path: Path) -> list[int] | None:
    if not _is_head(row):
        return None
    headings = _headings(row)
    if twice := [name for name in Term._fields if headings.count(name) > 1]:
        raise SettingsError(f"{path} has two columns headed {twice[0]}. Remove one.")
    if unknown := [name for name in headings if name not in (*Term._fields, "", *_NOTES)]:
        raise SettingsError(f"{path} has a column headed {unknown[0]!r}. Use {', '.join(Term._fields)} or note.")
    return [headings.index(name) if name in headings else -1 for name in Term._fields]


def _add(term: Term, vocabulary: Vocabulary) -> None:
    kind = term.kind if term.kind in _KINDS else key_of(term.kind)
    if not term.term:
        raise ValueError("the term is empty. Give the words as they are printed.")
    if kind in ("test", "drug"):
        _add_test_or_drug(term, vocabulary, is_drug=kind == "drug")
        return
    if kind == "diagnosis":
        _add_diagnosis(term, vocabulary)
        return
    if kind in _KINDS and (term.system or term.code):
        raise ValueError("only a test, a drug or a diagnosis can have a code. Empty the system and code columns.")
    name = re.sub(r"[ -]+", "_", fold(term.name).lower())
    printed = fold(term.term).rstrip(": ")
    if kind == "label":
        if not re.fullmatch(r"[a-z][a-z0-9_]*(?:/[a-z0-9_]+)?|", name):
            raise ValueError(f"{term.name!r} cannot name a field. Use Latin letters, digits and _, as in ward_name.")
        # Ids under different labels may rightly differ, so each label is a kind of its own unless the site names one.
        meaning = f"patient_id/{key_of(printed)}" if name == "patient_id" else name or "-"
        vocabulary.labels.add(printed, label_for(meaning))
    elif kind == "section":
        vocabulary.labels.add(printed, label_for("#" + _one_of(name, tuple(Topic), "name")))
    elif kind == "column":
        vocabulary.columns["lab"].add(printed, _one_of(name, _LAB_COLUMNS, "name"))
    elif kind == "title":
        vocabulary.titles.add(printed, _doc_type(name))
    elif kind == "cue":
        vocabulary.cues.add(printed, tuple(dict.fromkeys([*(vocabulary.cues.get(printed) or ()), _doc_type(name)])))
    else:
        _one_of(term.kind, _KINDS, "kind")


def _add_test_or_drug(term: Term, vocabulary: Vocabulary, *, is_drug: bool) -> None:
    if bool(term.system) != bool(term.code):
        raise ValueError("a code needs its system, such as ATC, and a system needs a code. Fill in both columns.")
    concepts, printed = vocabulary.drugs if is_drug else vocabulary.tests, fold(term.term)
    is_only_code = term.code and not (term.name or term.low or term.high or concepts.get(term.term))
    # A list of codes must not make 阿司匹林肠溶片 a drug of its own, without aspirin's name and limits.
    identify = identify_drug if is_drug else identify_test
    concept = identify(printed, vocabulary) if is_only_code and is_known(printed, concepts) else None
    if concept and is_drug:
        _add_code(term, vocabulary.printed_codes.setdefault(is_drug, {}))
        return
    if term.code and not is_drug and named_specimen(term.term):
        _add_code(term, vocabulary.printed_codes.setdefault(is_drug, {}))
    if concept is None:
        concept = _concept(term, concepts, needs_unit=is_drug)
        concepts.add(term.term, concept)
    if term.code:
        name = concept.name if is_drug else name_for_site_term(f"{term.term} ({term.name})", concept)
        _add_code(term, vocabulary.codes.setdefault((is_drug, name), {}))


def _add_diagnosis(term: Term, vocabulary: Vocabulary) -> None:
    system, code = _one_of(key_of(term.system), SYSTEMS, "system"), parse_code(term.code)
    if code is None:
        raise ValueError(f"the code {term.code!r} is no ICD-10 code. Write it like K80.2.")
    if vocabulary.diagnoses.codes.setdefault((system, wording_key(term.term)), code) != code:
        raise ValueError("an earlier row gives this diagnosis another code. Remove one of the two.")


def _add_code(term: Term, by_term: dict[str, list[SiteCode]]) -> None:
    if re.fullmatch(r"\d[.,]\d{1,15}E\+\d\d", term.code):
        raise ValueError(f"a spreadsheet has rounded the code to {term.code}. Format the column as text and retype it.")
    codes = by_term.setdefault(key_of(term.term), [])
    if (code := SiteCode(system=fold(term.system), code=fold(term.code))) not in codes:
        codes.append(code)


def _doc_type(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ValueError(f"{name!r} cannot name a type of document. Use Latin letters, digits and _, as in ecg_report.")
    return next((kind for kind in DocType if kind == name), name)


def _one_of(value: str, allowed: tuple[str, ...], column: str) -> str:
    if value not in allowed:
        raise ValueError(f"the {column} is {value!r}. Use one of {', '.join(allowed)}.")
    return value


def _concept(term: Term, concepts: Terms[Concept], *, needs_unit: bool) -> Concept:
    """The test or drug that the term names, with the row's limits. All of its names share it, and so its limits."""
    concept = concepts.get(term.name or term.term)
    if concept is None:
        concept = Concept(term.name or term.term, is_drug=needs_unit, is_of_site=True)
        if term.name:
            concepts.add(term.name, concept)
    concept.site_unit = concept.site_unit or term.unit or None
    if not (term.low or term.high):
        return concept
    low, high = (_limit(text, default) for text, default in ((term.low, 0.0), (term.high, float("inf"))))
    if low > high:
        raise ValueError(f"low ({term.low}) is above high ({term.high}). Swap them.")
    if needs_unit and not term.unit:
        raise ValueError("a drug's limits need a unit. Fill in the unit column.")
    if term.unit and read_unit(term.unit) is None:
        raise ValueError(f"the unit {term.unit!r} is not known. Write it like mg, mmol/L or 10^9/L.")
    # The first limits that suit a value's unit decide.
    others = {unit: ends for unit, ends in (concept.limits or {}).items() if unit != term.unit}
    concept.limits = {term.unit: (low, high), **others}
    return concept


def _limit(text: str, default: float) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", text):
        raise ValueError(f"the point in {text!r} may mark thousands or decimals. Leave out the point or the last 0.")
    number = number_of(fold(text)) if text else default
    if number is None:
        raise ValueError(f"the limit {text!r} is not a number. Write it like 0.25, with its unit in the unit column.")
    return number
