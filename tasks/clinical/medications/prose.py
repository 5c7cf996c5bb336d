"""The orders of running text, and what their place says of them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from chartlake.records.clinical import Assertion, DocType, Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.medications.allergies import is_denied_allergy
from chartlake.tasks.clinical.medications.entries import Entry, find_entries
from chartlake.tasks.clinical.medications.narrative import (
    changes_told,
    is_history,
    is_of_family,
    says_given,
    tells_a_change,
)
from chartlake.tasks.clinical.medications.order import INFUSED, OrderFinding, read_order
from chartlake.tasks.clinical.medications.tokens import (
    AMOUNTS,
    ASSERTIONS,
    DIRECTIONS,
    Kind,
    kinds_of,
    text_of,
    tokenise,
)
from chartlake.tasks.clinical.medications.wording import Standing
from chartlake.tasks.clinical.page_text import PageText
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary

_RESULTS = (Topic.FINDINGS, Topic.TESTS)


def find_in_prose(
    sections: Sequence[Section], pages: Sequence[PageText], vocabulary: Vocabulary, doc_type: str
) -> Iterator[Finding[Medication]]:
    """The orders and the mentions of drugs in the sections of one document."""
    entries = find_entries(sections, pages, vocabulary, is_prescription=doc_type is DocType.PRESCRIPTION)
    group: list[Entry] = []
    for entry in entries:
        if group and (group[-1].place is not entry.place or group[-1].order.is_herb != entry.order.is_herb):
            group = []
        if entry.is_directed and (group or entry.order.is_herb):
            _share_directions(entry, group, vocabulary)
        if entry.is_directed:
            group = []
        else:
            group.append(entry)
    changes = Counter(changes_told(sections, vocabulary) if entries else ())
    for entry in entries:
        finding, section = read_order(entry.order, vocabulary), entry.place.section
        finding.row.heading = section.heading
        name_start = entry.line.tokens[entry.phrase.name.start].start
        if finding.assertion is Assertion.ALLERGY and is_denied_allergy(entry.line.text.text, name_start, vocabulary):
            finding.assertion = Assertion.DENIED
        # A laboratory's comments name drugs as what is measured, as a test's load or as what disturbs a test.
        is_comment = doc_type is DocType.LAB_REPORT and section.topic not in (Topic.MEDICATIONS, Topic.PLAN)
        is_plain = entry.phrase.name.is_known and finding.row.dose and finding.row.frequency
        if _is_order(entry, finding) and (is_plain or not is_comment):
            finding.is_told = not entry.is_listed and (section.topic is Topic.NARRATIVE or entry.phrase.is_stated)
            own_changes = int(any(tells_a_change(token.text) for token in entry.phrase.lead))
            is_changed = finding.is_told and (changes[""] > 0 or changes[finding.row.standard_name or ""] > own_changes)
            finding.doubts += _doubts_of_place(
                entry, finding, is_open=is_changed or (is_comment and not entry.phrase.is_present)
            )
            yield finding


def _share_directions(last: Entry, group: Sequence[Entry], vocabulary: Vocabulary) -> None:
    """Directions after the last of several drugs are for all of them.

    That is plain for an infusion or a decoction. Of other drugs it is not known which amount goes with which.
    """
    text = Text.join(last.order.parts)
    tokens = tokenise(text.text, vocabulary)
    first = next((index for index, token in enumerate(tokens) if token.kind in DIRECTIONS), 0)
    if last.order.is_herb:
        weight = next((index + 1 for index, token in enumerate(tokens) if token.kind is Kind.MEASURE), first)
        last.order.parts = [text_of(text, tokens[:weight])]
        for member in (*group, last):
            member.order.shared = text_of(text, tokens[weight:])
    elif any(token.kind is Kind.ROUTE and INFUSED.search(token.text) for token in tokens):
        for member in group:
            member.order.shared = text_of(text, tokens[first:])
    elif last.later_lines and kinds_of(last.phrase.tail).isdisjoint(DIRECTIONS) and _lacks_directions(group[-1]):
        last.order.parts = last.order.parts[:1]
        last.order.standing |= Standing(is_unexplained=True)


def _lacks_directions(entry: Entry) -> bool:
    return not entry.later_lines and not entry.kinds.isdisjoint(AMOUNTS) and not entry.order.standing.assertion


def _is_complete(row: Medication) -> bool:
    return bool(row.dose and (row.route or row.frequency))


def _is_drug(entry: Entry) -> bool:
    """Whether the name, or its label, speaks for a drug."""
    return entry.phrase.name.looks_like_drug or entry.order.is_herb or Kind.NAME_LABEL in kinds_of(entry.phrase.lead)


def _is_order(entry: Entry, finding: Finding[Medication]) -> bool:
    """False if the entry is no drug, or a drug that the text only speaks of."""
    row, topic, is_known = finding.row, entry.place.section.topic, entry.phrase.name.is_known
    has_amount = bool(row.dose or row.strength)
    if finding.assertion:
        return is_known or (has_amount and (_is_drug(entry) or entry.is_listed or topic is Topic.NOT_ORDERS))
    if _is_complete(row):
        return True
    if not entry.is_listed:
        return is_known and bool(row.dose_unit) and topic not in _RESULTS
    if _is_drug(entry):
        is_item = entry.phrase.opens_sentence and topic is Topic.MEDICATIONS and not entry.phrase.lead
        return has_amount or entry.is_directed or is_item
    return has_amount and entry.opens_line and (topic is Topic.MEDICATIONS or entry.place.has_known_drugs)


def _is_vouched_for(entry: Entry) -> bool:
    """Whether its place or its own words say that the drug is taken, or was given at this visit or stay."""
    section, phrase = entry.place.section, entry.phrase
    if entry.is_listed:
        return True
    if section.topic is Topic.NARRATIVE and is_history(section.heading):
        return phrase.is_present and not is_of_family(section.heading)
    if section.topic is Topic.NARRATIVE:
        return phrase.is_stated or phrase.is_present or says_given(section.heading)
    return phrase.is_present or (section.topic not in _RESULTS and (entry.opens_line or phrase.is_stated))


def _doubts_of_place(entry: Entry, finding: OrderFinding, *, is_open: bool) -> list[Reason]:
    name, topic, row = entry.phrase.name, entry.place.section.topic, finding.row
    is_under_allergies = finding.assertion is Assertion.ALLERGY and topic is Topic.NOT_ORDERS
    if is_under_allergies and entry.opens_line and not entry.line.is_beside_heading and row.dose and row.frequency:
        finding.assertion = None  # The list of allergies may have ended without a new heading.
    is_in_past_history = topic is Topic.NARRATIVE and entry.place.standing.assertion is Assertion.PAST
    is_said = entry.phrase.standing.assertion or not entry.kinds.isdisjoint(ASSERTIONS)
    if is_in_past_history and row.dose and row.frequency and not is_said:
        finding.assertion = None  # What is taken for an old illness may still be taken.
    is_in_list = entry.is_listed or (entry.opens_line and entry.place.has_known_drugs)
    is_set_as_order = _is_complete(row) and is_in_list and entry.phrase.opens_sentence
    checks = (
        (Reason.MAY_NOT_BE_CURRENT, is_under_allergies or is_in_past_history or is_open or not _is_vouched_for(entry)),
        (Reason.UNKNOWN_NAME, not (name.is_known or _is_drug(entry) or is_set_as_order)),
    )
    return [reason for reason, applies in checks if applies and reason not in finding.doubts]
