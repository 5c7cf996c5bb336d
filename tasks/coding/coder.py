"""ICD-10 coding as the other stages call it."""

from contextlib import nullcontext
from dataclasses import dataclass

from chartlake.records.clinical import ClinicalContent, RowStatus
from chartlake.settings.coding import CodingSettings
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.editions import Editions, Loading, find_entry
from chartlake.tasks.coding.fit import Fit, judge_fit
from chartlake.tasks.coding.matching import Match
from chartlake.tasks.coding.rerank import EmbeddingReranker
from chartlake.tasks.coding.rows import DocumentCoder, match_in_edition
from chartlake.tasks.coding.rules import lone_code_fault, patient_conflict
from chartlake.tasks.coding.site_codes import SiteCodes
from chartlake.tasks.coding.syntax import parse_code
from chartlake.tasks.coding.wording import has_chinese


@dataclass(frozen=True, slots=True)
class CodedPhrase:
    """The code that was matched to one diagnosis of a phrase."""

    code: str
    title: str
    confidence: float
    status: RowStatus
    edition: str
    reasons: list[str]
    """Why it is not accepted."""


class Coder:
    """Checks printed codes and matches diagnoses to codes. Safe to share between threads."""

    def __init__(
        self, settings: CodingSettings, loading: Loading = nullcontext, site_codes: SiteCodes | None = None
    ) -> None:
        """Reads the site's table at once, so that a bad one raises SettingsError. Other editions load on demand."""
        self._site_codes = site_codes or SiteCodes()
        self._editions = Editions(settings, loading)
        self._rerank = EmbeddingReranker(settings.icd_embedding_model) if settings.icd_embedding_model else None

    def code_diagnoses(self, content: ClinicalContent) -> None:
        """Fills in codes, and gives each diagnosis of a compound text its own row."""
        content.diagnoses = DocumentCoder(content, self._editions, self._rerank, self._site_codes).code()

    def code_phrase(self, text: str) -> list[CodedPhrase]:
        """One entry for each diagnosis in the phrase, surest first."""
        # An abbreviation belongs to no language, so the site's table is tried first.
        language = "zh" if has_chinese(text) or (text.isupper() and self._editions.site_language == "zh") else "en"
        edition, matches = self._match(self._editions.main_edition(language), text)
        matches = [match for match in matches if not match.is_hopeless]
        codes = [code for match in matches if (code := parse_code(match.entry.code))]
        coded = []
        for match, code in zip(matches, codes, strict=True):
            reasons = [*(doubt.wording for doubt in match.reasons), *filter(None, [lone_code_fault(code, None, codes)])]
            status = RowStatus.REVIEW if reasons else RowStatus.ACCEPTED
            entry = match.entry
            coded.append(
                CodedPhrase(entry.code, entry.title, round(match.confidence, 4), status, edition.name, reasons)
            )
        return sorted(coded, key=lambda phrase: -phrase.confidence)

    def accepts(self, text: str, code: str, edition_name: str) -> bool:
        """Whether the text gets that code without a person's help."""
        edition = self._editions.edition(edition_name)
        matches = self._match(edition, text)[1] if edition else []
        return [match.entry.code for match in matches if not match.reasons] == [code]

    def exists(self, code: str, edition: str | None) -> bool:
        """Whether the edition has the code, and not merely as a heading."""
        found = self._find(code, edition)
        return found is not None and found[1].is_complete

    def fits_text(self, code: str, edition: str | None, text: str) -> bool:
        """Whether the text leaves the code standing: it fits, or names nothing else."""
        found = self._find(code, edition)
        if found and self._site_codes.entry(found[0], text) == found[1]:
            return True
        return found is not None and judge_fit(self._editions, *found, text) is not Fit.DISAGREES

    def fits_patient(self, code: str, sex: str | None, age: float | None) -> bool:
        parsed = parse_code(code)
        return parsed is None or patient_conflict(parsed, sex, age) is None

    def _match(self, edition: Edition, text: str) -> tuple[Edition, list[Match]]:
        return match_in_edition(self._editions, edition, text, self._rerank, self._site_codes)

    def _find(self, code: str, edition_name: str | None) -> tuple[Edition, CodeEntry] | None:
        edition, parsed = self._editions.edition(edition_name), parse_code(code)
        entry = find_entry(edition, parsed) if edition and parsed else None
        return (edition, entry) if edition and entry else None
