"""Gives a document's diagnoses their codes, and sends the doubtful ones to review."""

from collections import defaultdict
from dataclasses import replace

from chartlake.records.clinical import ClinicalContent, Diagnosis, RowStatus
from chartlake.records.reasons import Reason
from chartlake.tasks.coding.builtin import CM, WHO
from chartlake.tasks.coding.conditions import names_a_condition
from chartlake.tasks.coding.edition import Edition
from chartlake.tasks.coding.editions import Editions
from chartlake.tasks.coding.fit import Fit, has_stray_words
from chartlake.tasks.coding.matching import Match, Reranker, match_phrase
from chartlake.tasks.coding.printed import Lookup, look_up
from chartlake.tasks.coding.rules import categories_by_sex, lone_code_fault, needs_the_sex, patient_conflict
from chartlake.tasks.coding.site_codes import SiteCodes
from chartlake.tasks.coding.syntax import parse_code, plain_spelling
from chartlake.tasks.coding.wording import halves_of, has_chinese

PRINTED, MATCHED = "printed", "matched"

_DOUBTED_CONFIDENCE = 0.5
_SETTLED_CONFIDENCE = 0.99
_OWN_ROW_FROM = 0.5


class DocumentCoder:
    """Codes the diagnoses of one document, and checks the codes against its patient."""

    def __init__(
        self, content: ClinicalContent, editions: Editions, rerank: Reranker | None, site_codes: SiteCodes
    ) -> None:
        self._site_codes = site_codes
        self._content, self._editions, self._rerank = content, editions, rerank
        self._patients: dict[tuple[int, str], list[str]] = defaultdict(list)
        for field in content.fields:
            if field.name in ("sex", "age") and field.value and field.status is not RowStatus.REJECTED:
                self._patients[field.part, field.name].append(field.value)

    def code(self) -> list[Diagnosis]:
        parts: dict[int, list[Diagnosis]] = defaultdict(list)
        for row in self._content.diagnoses:
            parts[row.part].append(row)
        in_cm = {part for part, rows in parts.items() if self._prints_cm(rows)}
        coded = [new for row in self._content.diagnoses for new in self._code_row(row, row.part in in_cm)]
        codes = defaultdict(set)
        for row in coded:
            if code := parse_code(row.printed_code or "") if row.method == PRINTED else parse_code(row.code or ""):
                codes[row.part].add(code)
        sexed = {part: categories_by_sex(own) for part, own in codes.items()}
        for row in coded:
            if code := parse_code(row.code or ""):
                _doubt(row, Reason.CODE_NOT_ALONE, lone_code_fault(code, row.role, codes[row.part]))
                sex, age = self._patient(row, "sex"), _years(self._patient(row, "age"))
                _doubt(row, Reason.CODE_DISAGREES, patient_conflict(code, sex, age, row.title or ""))
                # A form that gives the age gives the sex too, so it was most likely printed and missed.
                if sex is None and age is not None and needs_the_sex(code, row.title or "", sexed.get(row.part, {})):
                    _doubt(
                        row, Reason.CODE_DISAGREES, "The code is for one sex only, and the patient's sex was not found."
                    )
        return coded

    def _patient(self, row: Diagnosis, name: str) -> str | None:
        return next(iter(self._patients[row.part, name]), None)

    def _language(self, row: Diagnosis) -> str:
        """The language whose edition applies. A Chinese record's `COPD` is coded as its other diagnoses are."""
        if has_chinese(row.text) or self._content.language == "zh":
            return "zh"
        code = parse_code(row.printed_code or "")
        is_chinese = code.looks_chinese and not self._is_cm_only(row) if code else row.text.isupper()
        return "zh" if self._content.language == "mixed" and is_chinese else "en"

    def _is_cm_only(self, row: Diagnosis) -> bool:
        code = parse_code(row.printed_code or "")
        if code is None or self._editions.built_in(WHO).find(code):
            return False
        entry = self._editions.built_in(CM).find(code)
        return entry is not None and entry.is_complete

    def _prints_cm(self, rows: list[Diagnosis]) -> bool:
        """Whether no edition was chosen and a printed code exists only in ICD-10-CM, which then holds for all."""
        return self._editions.chosen is None and any(
            self._language(row) == "en" and self._is_cm_only(row) for row in rows
        )

    def _code_row(self, row: Diagnosis, is_in_cm: bool) -> list[Diagnosis]:
        language = self._language(row)
        edition = self._editions.main_edition(language)
        if is_in_cm and edition is not self._editions.site:
            edition = self._editions.built_in(CM)
        lookup = look_up(self._editions, row.printed_code, row.text, edition, language) if row.printed_code else None
        if (
            lookup
            and lookup.is_valid
            and self._site_codes.entry(lookup.meaning.edition, row.text) == lookup.meaning.entry
        ):
            _take_printed(row, replace(lookup, fit=Fit.FITS))
            return [row]
        if lookup and lookup.is_valid and lookup.fit is not Fit.DISAGREES:
            _take_printed(row, lookup)
            if lookup.fit is Fit.FITS and has_stray_words(self._editions, *lookup.meaning[:2], row.text):
                _doubt(row, Reason.UNEXPLAINED_WORDS, "A word beside the diagnosis was not understood.")
            return [row]
        edition, found = match_in_edition(self._editions, edition, row.text, self._rerank, self._site_codes)
        matches = [match for match in found if not _is_hopeless(match)]
        if matches and not row.printed_code and (len(matches) < len(found) or any(map(_is_no_diagnosis, matches))):
            _doubt(row, Reason.UNEXPLAINED_WORDS, "A part of the text was not understood.")
        if lookup:
            _take_printed(row, lookup)
            row.candidates = [match.entry.code for match in matches if match.entry.code != row.code]
        elif row.printed_code:
            _doubt(row, Reason.UNKNOWN_CODE, _unknown_code_reason(row.printed_code, edition, self._editions, language))
            _take_surest(row, matches, edition)
        elif len(matches) > 1 and all(match.confidence >= _OWN_ROW_FROM for match in matches):
            return _split(row, matches, edition)
        elif matches:
            _take_surest(row, matches, edition)
        else:
            _doubt(row, Reason.NO_MATCH, "No ICD-10 code matches the text.")
        return [row]


def match_in_edition(
    editions: Editions, edition: Edition, text: str, rerank: Reranker | None, site_codes: SiteCodes
) -> tuple[Edition, list[Match]]:
    """The matches, and their edition: a Chinese table has no English names, so those are sought in WHO's."""
    is_sought_in_english = edition is editions.site and editions.site_language == "zh" and not has_chinese(text)
    for each in (edition, editions.main_edition("en")) if is_sought_in_english else (edition,):
        if entry := site_codes.entry(each, text):
            return each, [Match(text, entry, confidence=1.0, alternatives=[])]
    if (halves := halves_of(text)) and (match := _match_halves(editions, edition, *halves)):
        return edition, [replace(match, text=text)]
    if has_chinese(text):
        return edition, match_phrase(text, editions.matcher(edition, "zh"), rerank)
    if is_sought_in_english:
        matches = match_phrase(text, editions.matcher(edition, "zh"), rerank)
        if matches and all(match.confidence >= _OWN_ROW_FROM for match in matches):
            return edition, matches
        edition = editions.main_edition("en")
    return edition, match_phrase(text, editions.matcher(edition, "en"), rerank)


def _match_halves(editions: Editions, edition: Edition, chinese: str, english: str) -> Match | None:
    """The match of a bilingual diagnosis, if both languages lead to one code."""
    own = match_phrase(chinese, editions.matcher(edition, "zh"))
    other = match_phrase(english, editions.matcher(editions.built_in(WHO), "en"))
    if len(own) != 1 or len(other) != 1 or own[0].entry.stem != other[0].entry.stem or other[0].doubts:
        return None
    return own[0]


def _is_hopeless(match: Match) -> bool:
    return match.is_hopeless or (
        bool(match.doubts) and match.confidence < _OWN_ROW_FROM and not names_a_condition(match.text)
    )


def _is_no_diagnosis(match: Match) -> bool:
    """Whether it stands beside, or is itself, words that may be a remark on the diagnosis."""
    return match.is_beside_unmatched or (bool(match.doubts) and not names_a_condition(match.text))


def _unknown_code_reason(printed: str, edition: Edition, editions: Editions, language: str) -> str:
    code = parse_code(printed)
    if code is None:
        return "The printed code is not a valid ICD-10 code, and no repair of it fits the text."
    if not code.category and edition is not editions.site:
        return "A morphology code cannot be checked without a table that has them."
    tried = [edition]
    if edition.name == WHO and language == "en" and editions.chosen is None:
        tried.append(editions.built_in(CM))
    reason = f"The printed code does not exist in {' or '.join(each.label for each in tried)}."
    is_built_in_cm = tried[-1].name == CM and tried[-1].is_built_in
    return f"{reason} For a later release, give CMS's code file as icd_table." if is_built_in_cm else reason


def _take_printed(row: Diagnosis, lookup: Lookup) -> None:
    edition, entry, doubt, remark = lookup.meaning
    as_read = row.printed_code or ""
    row.code, row.title, row.edition, row.method = entry.code, entry.title, edition.name, PRINTED
    if lookup.is_sound and row.ambiguous_code_only and row.status is RowStatus.REVIEW:
        row.status, row.reasons, row.reason_codes = RowStatus.ACCEPTED, [], []
        row.confidence = max(row.confidence, _SETTLED_CONFIDENCE)
    if lookup.spelling.upper() != plain_spelling(as_read).upper() or as_read.startswith("l"):
        row.printed_code = lookup.spelling.replace("+", "†") if "†" in as_read else lookup.spelling
        if lookup.fit is Fit.FITS:
            row.reasons.append(f"The code was read as {as_read}, and repaired because the table and the text agree.")
        else:
            _doubt(row, Reason.LOOK_ALIKE, f"The code was read as {as_read}, and no text confirms its repair.")
    row.reasons += [remark] if remark else []
    if lookup.code.category and lookup.code.morphology and not entry.code.endswith(lookup.code.morphology):
        row.reasons.append("The morphology code beside it was not checked.")
    _doubt(row, Reason.UNKNOWN_CODE, doubt)
    if not entry.is_complete:
        _doubt(
            row,
            Reason.UNKNOWN_CODE,
            f"The code is a heading in {edition.label}, and may not stand without a further character.",
        )
    if lookup.fit is Fit.DISAGREES:
        _doubt(row, Reason.CODE_DISAGREES, "The code's title does not fit the text beside it.")
    elif lookup.fit is Fit.UNKNOWN:
        row.reasons.append("No known diagnosis stands beside the code, so it was not checked against one.")


def _take_surest(row: Diagnosis, matches: list[Match], edition: Edition) -> None:
    if not matches:
        return
    surest, *others = sorted(matches, key=lambda match: -match.confidence)
    _take_match(row, surest, edition)
    if others:
        row.candidates = list(dict.fromkeys([other.entry.code for other in others] + row.candidates))
        _doubt(row, Reason.SEVERAL_VALUES, "The text may hold more than one diagnosis.")


def _take_match(row: Diagnosis, match: Match, edition: Edition) -> None:
    row.code, row.title, row.edition, row.method = match.entry.code, match.entry.title, edition.name, MATCHED
    row.candidates = match.alternatives
    row.confidence = round(row.confidence * match.confidence, 4)
    for doubt in match.reasons:
        _doubt(row, *doubt)


def _split(row: Diagnosis, matches: list[Match], edition: Edition) -> list[Diagnosis]:
    rows: list[Diagnosis] = []
    for match in matches:
        role = "other" if rows and row.role else row.role
        rows.append(replace(row, text=match.text, role=role, reasons=[*row.reasons], reason_codes=[*row.reason_codes]))
        _take_match(rows[-1], match, edition)
    return rows


def _doubt(row: Diagnosis, reason: Reason, wording: str | None) -> None:
    if wording is None:
        return
    row.reasons.append(wording)
    if reason not in row.reason_codes:
        row.reason_codes.append(reason)
    row.confidence = min(row.confidence, _DOUBTED_CONFIDENCE)
    if row.status is RowStatus.ACCEPTED:
        row.status = RowStatus.REVIEW


def _years(age: str | None) -> float | None:
    try:
        return float(age) if age else None
    except ValueError:
        return None
