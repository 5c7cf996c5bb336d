"""One diagnosis with all that is printed as part of it, and the finding that it gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from chartlake.records.clinical import Assertion, Diagnosis
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.diagnoses.wording import (
    ADVICE,
    BELONGS_BEFORE,
    NOTHING,
    RESOLVED,
    assertion_in,
    is_harmless,
)
from chartlake.tasks.clinical.finding import Finding, unjudged
from chartlake.tasks.clinical.text import Text, fold, squash
from chartlake.tasks.clinical.vocabulary import Vocabulary
from chartlake.tasks.coding.qualifiers import without_qualifiers

_CODE_REMNANT = re.compile(r"[A-Z]\d\d\S?\.\w|[(\[]\W?[A-Z]\d\d(?!\))")
_DOUBTED_CAUSE = re.compile(
    r"(?i)\w(?:, | - | \(| )"
    r"(?:(?:rule out|r/o|to exclude|(?:most )?likely|probabl[ey]|possibl[ey]|query|suspected) |\?)"
    r"(?!spurious|art[ei]fact|error|not)[a-z]{2}|\w待[查诊]|\w查因"
)
_OF_A_STAY = re.compile(r"(?i)discharge|final|principal|primary|secondary|additional|hospital")
"""Headings under which `resolved` is the outcome of the stay, and puts nothing in the past."""


@dataclass(slots=True)
class Statement:
    """A diagnosis, a code or both, as printed."""

    name: Text
    code: Text = field(default_factory=Text)
    remarks: list[Text] = field(default_factory=list)
    """What else its item or row says."""
    assertion: Assertion | None = None
    """What a lead-in, a heading or a box says of it."""
    doubts: list[Reason] = field(default_factory=list)
    role: str | None = None
    heading: str | None = None

    def findings(self, vocabulary: Vocabulary) -> Iterator[Finding[Diagnosis]]:
        """Its finding, unless it is a blank, a piece of advice or a drug's name."""
        name, code = self.name, self.code
        if not code and _is_no_condition(name.text, vocabulary):
            return
        row = Diagnosis(
            text=name.printed,
            role=self.role,
            heading=self.heading,
            printed_code=squash(code.text) or None,
            **unjudged(code or name),
        )
        finding = Finding(row, code or name, name if code else Text(), [*self.doubts], is_key=bool(code))
        finding.whole = Text.join([name, code, *self.remarks], " ")
        if not all(is_harmless(without_qualifiers(remark.text), vocabulary) for remark in self.remarks):
            finding.doubts.append(Reason.UNEXPLAINED_WORDS)
        if not code and _CODE_REMNANT.search(without_qualifiers(name.text)):
            finding.doubts.append(Reason.UNREAD)
        said = self.said()
        # Chapter Z codes what is only history or suspicion, so there the words rightly say so.
        is_history_code = code.text.startswith(("Z", "2"))
        if (
            not code
            or said in (Assertion.UNTICKED, Assertion.DENIED)
            or (said is Assertion.FAMILY and not is_history_code)
        ):
            finding.assertion = said
        elif said and not is_history_code and not self._is_symptom_of_a_doubted_cause():
            finding.doubts.append(Reason.MAY_NOT_BE_CURRENT)
        yield finding

    def _is_symptom_of_a_doubted_cause(self) -> bool:
        """Chapter R codes what is not yet explained: in `chest pain, rule out infarction` the pain is certain."""
        is_doubted = self.said() is Assertion.SUSPECTED and not self.assertion
        return is_doubted and self.code.text.startswith("R") and bool(_DOUBTED_CAUSE.search(self.name.text))

    def said(self) -> Assertion | None:
        """Why it is no current diagnosis, if anything that belongs to it says so."""
        texts = [text.text for text in (self.name, *self.remarks)]
        is_of_a_stay = bool(self.role or _OF_A_STAY.search(fold(self.heading or "")))
        is_past = not is_of_a_stay and any(map(RESOLVED.search, texts))
        own = assertion_in(self.name.text) or next(filter(None, map(_said_of_it, texts[1:])), None)
        return self.assertion or own or (Assertion.PAST if is_past else None)


def _said_of_it(remark: str) -> Assertion | None:
    """A long remark that denies something, like `no complications so far`, is only left unexplained."""
    said = assertion_in(remark)
    is_about_another = said is Assertion.DENIED and re.match(r"(?i)(?:no|not|nil|denie[sd]) \w|[无未否]\w\w", remark)
    return None if is_about_another or (said is Assertion.PAST and RESOLVED.match(remark)) else said


def _is_no_condition(name: str, vocabulary: Vocabulary) -> bool:
    # A drug's name alone is an allergy or an order whose own heading was not read.
    return bool(
        NOTHING.fullmatch(name) or BELONGS_BEFORE.fullmatch(name) or ADVICE.search(name) or vocabulary.drugs.get(name)
    )
