"""Goes down the lines of running text, and gives each to a new order, to the order above or to the orders below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from chartlake.records.clinical import Assertion
from chartlake.tasks.clinical.medications.cards import card_by_card
from chartlake.tasks.clinical.medications.grammar import AMOUNT
from chartlake.tasks.clinical.medications.lines import (
    FAR,
    NEAR,
    OPENS_DIRECTIONS,
    Line,
    announces_a_list,
    continues,
    is_heading_like,
    lines_of,
    read_heading,
)
from chartlake.tasks.clinical.medications.order import Order
from chartlake.tasks.clinical.medications.sentences import Phrase, split_line
from chartlake.tasks.clinical.medications.tokens import (
    AMOUNTS,
    ASSERTIONS,
    DIRECTIONS,
    PUNCTUATION,
    Kind,
    Token,
    kind_at,
    kinds_of,
    text_of,
    tokenise,
)
from chartlake.tasks.clinical.medications.wording import Standing, is_understood, own_tokens, read_lead
from chartlake.tasks.clinical.names import identify_drug
from chartlake.tasks.clinical.page_text import PageText, TextRow
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import HAN, Text, fold
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of

DIAGNOSES = (Topic.DIAGNOSES, Topic.PRINCIPAL_DIAGNOSIS, Topic.OTHER_DIAGNOSES)
_LISTS = (Topic.MEDICATIONS, Topic.DIRECTIONS, Topic.PLAN)
_ORDER_LABEL = re.compile(pattern_of("label_inside_order"), re.IGNORECASE)
POINTS_UP = re.compile(r"(?i)\b(?:the above|above (?:medic|drug)|(?:all|both) (?:of )?(?:these|them)|both)|以上|上述")
_FIELD = re.compile(r"(?i)medication|medicine|drug|r[xp]?|℞|药品|处方")
_HERB = re.compile(rf"[{HAN}]{{2,6}}(?<![片囊液粒丸])(?:\(.{{1,4}}\))?")
_DIRECTS_BEFORE_NAME = OPENS_DIRECTIONS | {Kind.NUMBER, Kind.WEEKDAY, Kind.DATE, Kind.TIME}
_LEAST_HERBS = 3
_MOST_LINES = 12


@dataclass(slots=True)
class Place:
    """What holds for the orders at a place in the document."""

    section: Section
    standing: Standing = field(default_factory=Standing)
    is_listed: bool = False
    """A heading or a lead-in says that orders follow."""
    is_herbal: bool = False
    has_known_drugs: bool = False
    """One of its lines opens with a known drug."""


@dataclass(slots=True)
class Entry:
    """An order, with its place in the running text."""

    order: Order
    phrase: Phrase
    line: Line
    place: Place
    is_listed: bool
    opens_line: bool
    kinds: set[Kind]
    """The kinds of its tokens."""
    later_lines: int = 0

    @property
    def is_directed(self) -> bool:
        return not self.kinds.isdisjoint(DIRECTIONS)


def find_entries(
    sections: Sequence[Section], pages: Sequence[PageText], vocabulary: Vocabulary, *, is_prescription: bool
) -> list[Entry]:
    in_sections = {stretch.row for section in sections for stretch in section.stretches}
    headings_above = {
        row: above
        for page in pages
        for above, row in pairwise(page.rows)
        if above not in in_sections and above not in page.taken
    }
    reader = _Reader(vocabulary, is_prescription, headings_above)
    for line in card_by_card(list(lines_of(sections, vocabulary))):
        reader.read(line)
    return reader.entries


@dataclass(slots=True)
class _Reader:
    """What is known so far, on the way down a document's lines."""

    vocabulary: Vocabulary
    is_prescription: bool
    headings_above: dict[TextRow, TextRow]
    """For a row, the one above it if that gave no text to any section."""
    entries: list[Entry] = field(default_factory=list)
    place: Place = field(default_factory=lambda: Place(Section(None)))
    current: Entry | None = None
    """The order that the next line may continue."""
    last_list: int = 0
    """Where the entries under the last heading begin."""
    lead_in: Sequence[Token] | Line = ()
    """The words before, if they may head what follows. A line is cut into tokens only when an order does follow."""

    def read(self, line: Line) -> None:
        is_labelled = line.opens_section and self._is_label_of_order(line)
        if line.opens_section and not is_labelled:
            self._enter(line)
        text, above = line.text.text, self.current
        if POINTS_UP.search(text) and _changes_orders(line.tokens):
            for entry in self.entries[self.last_list :]:
                entry.order.standing |= Standing(is_open=True)
            self.last_list = len(self.entries)
        if not (above or self.place.is_listed or AMOUNT.search(text) or any(self.vocabulary.drugs.find(text))):
            self.lead_in = line
            return
        head, phrases = split_line(line.tokens, is_listed=self.place.is_listed, is_herbal=self.place.is_herbal)
        if phrases and above and kind_at(line.tokens, 0) is not Kind.MARKER and line.gap < FAR:
            if self._is_generic_name(line, phrases[0], above):
                above.order.printed.append(line.text)
                return
            if self._is_part_of_order(line, phrases[0], above):
                head, phrases = line.tokens, []
            elif not (head or above.is_directed) and _are_directions(phrases[0].lead):
                # They are more likely those that the order above lacks than those of the name after them.
                head, phrases[0].lead = phrases[0].lead, ()
                phrases[0].standing |= Standing(is_unexplained=True)
                above.order.standing |= Standing(is_unexplained=True)
        has_head = not kinds_of(head) <= PUNCTUATION
        if is_labelled and above and not phrases:
            _continue(above, line, head, line.section.heading)
        elif has_head:
            self._read_remark(line, head)
        if phrases:
            self._follow_lead_in(line)
        for phrase in phrases:
            self._add(line, phrase, opens_line=phrase is phrases[0] and not has_head)
        if phrases and Kind.MARKER in kinds_of(line.tokens[phrases[-1].name.end :]):
            self.current = None

    def _is_label_of_order(self, line: Line) -> bool:
        """Whether a label such as "Directions:" or "Note:" heads more of the order above and no new section."""
        if not self.current or line.gap > FAR:
            return False
        if line.section.topic is None:
            return _ORDER_LABEL.match(line.text.text) is not None
        is_near = line.gap < NEAR and line.is_beside_heading
        is_directions = line.section.topic is Topic.DIRECTIONS or not self.current.is_directed
        return bool(_ORDER_LABEL.fullmatch(fold(line.section.heading or ""))) and (is_near or is_directions)

    def _enter(self, line: Line) -> None:
        section, before = line.section, self.place
        standing = read_heading(section.heading, section.topic, self.vocabulary)
        # A form's label opens a section, but does not end a list of stopped drugs.
        is_field = section.topic is None or (line.is_beside_heading and section.topic is Topic.MEDICATIONS)
        if is_field and line.gap < FAR and self.current and before.standing.assertion is not Assertion.ALLERGY:
            standing |= Standing(is_open=before.standing.weakened().is_open)
        if is_field and (above := self.headings_above.get(line.first_row)):
            said = read_lead(tokenise(above.text.text, self.vocabulary))
            standing |= Standing(is_open=said.assertion in (Assertion.HELD, Assertion.STOPPED, Assertion.PAST))
        is_listed = section.topic in _LISTS or (self.is_prescription and section.topic is None)
        hits = (hit for stretch in section.stretches for hit in self.vocabulary.drugs.find(stretch.text.text))
        self.place = Place(section, standing, is_listed, sum(hit.entry.is_herb for hit in hits) >= _LEAST_HERBS)
        if section.topic is not None or line.gap > FAR or before.standing.assertion is Assertion.ALLERGY:
            self.current = None
        is_led = is_field and section.topic and line.gap <= FAR
        if not is_led or before.section.topic in DIAGNOSES or not self._may_head(section, before):
            self.lead_in = ()

    def _may_head(self, section: Section, before: Place) -> bool:
        """Whether the words above a heading may be about its drugs. Unknown ones only head a form's field."""
        tokens = self.lead_in.tokens if isinstance(self.lead_in, Line) else self.lead_in
        kinds = kinds_of(tokens)
        if announces_a_list(tokens) or not kinds.isdisjoint(ASSERTIONS):
            return True
        is_end_of_story = before.section.topic is Topic.NARRATIVE and Kind.CONDITION in kinds
        return not is_end_of_story and (Kind.UNCLEAR in kinds or bool(_FIELD.fullmatch(fold(section.heading or ""))))

    def _is_generic_name(self, line: Line, phrase: Phrase, above: Entry) -> bool:
        """Whether the line only names the drug above again, as Indian prescriptions do under a brand."""
        is_bare = kinds_of(phrase.tail) <= {*PUNCTUATION, Kind.MEASURE, Kind.CONCENTRATION, Kind.AND, Kind.DRUG}
        if phrase.lead or not is_bare or not phrase.name.is_known or above.later_lines or self.place.is_herbal:
            return False
        name = text_of(line.text, line.tokens[phrase.name.start : phrase.name.end])
        drug, brand = (identify_drug(text.text, self.vocabulary) for text in (name, above.order.name))
        is_form_first = above.line.tokens[above.phrase.name.start].kind is Kind.FORM
        return drug is brand if drug and brand else is_form_first or (line.is_under(above.line) and not brand)

    def _is_part_of_order(self, line: Line, phrase: Phrase, above: Entry) -> bool:
        """Whether a line that seems to name a drug goes on with the order above: another name, or a next step."""
        first = line.tokens[0]
        is_bracketed = first.kind is Kind.OPEN and Kind.FREQUENCY not in kinds_of(line.tokens)
        if Kind.ALIAS in kinds_of(phrase.lead) or is_bracketed:
            return True
        opens_with_directions = bool(phrase.lead) and first.kind in OPENS_DIRECTIONS
        is_tied = line.is_under(above.line) or opens_with_directions or first.text.islower()
        is_labelled = Kind.NAME_LABEL in kinds_of(phrase.lead)
        return is_tied and not (phrase.name.looks_like_drug or self.place.is_herbal or is_labelled)

    def _read_remark(self, line: Line, tokens: Sequence[Token]) -> None:
        """Gives words without a drug to the order above, to the orders below, or to both where that is unclear."""
        above, self.lead_in = self.current, tokens
        is_item = bool(above and (above.is_listed or above.opens_line))
        if not above or above.later_lines >= _MOST_LINES or not continues(line, tokens, above.line, is_item=is_item):
            self.current = None
            if announces_a_list(tokens) and not kinds_of(tokens).isdisjoint({Kind.HELD, Kind.STOPPED}):
                self._follow(tokens)
            return
        is_tied = line.is_set_in(above.line) or tokens[0].kind in OPENS_DIRECTIONS
        if is_tied or is_understood(own_tokens(tokens)):
            _continue(above, line, tokens)
            self.lead_in = tokens if Kind.GO in kinds_of(tokens) and not is_tied else ()
        elif is_heading_like(tokens):
            said = read_lead(tokens).weakened()
            above.order.printed.append(text_of(line.text, tokens))
            above.order.standing |= said
            self.place.standing |= said
            self.lead_in = ()
        else:
            _continue(above, line, tokens)

    def _follow_lead_in(self, line: Line) -> None:
        tokens, topic = (
            self.lead_in.tokens if isinstance(self.lead_in, Line) else self.lead_in,
            self.place.section.topic,
        )
        self.lead_in = ()
        start = max((index + 1 for index, token in enumerate(tokens[:-1]) if token.kind is Kind.END), default=0)
        kinds, is_item = kinds_of(tokens), kind_at(tokens, 0) is Kind.MARKER
        # A short line may also be a diagnosis, a problem that heads its part of a plan, or an item of the same list.
        is_problem = (topic in DIAGNOSES or (is_item and topic is Topic.PLAN)) and kinds.isdisjoint(ASSERTIONS)
        is_sibling = is_item and kind_at(line.tokens, 0) is Kind.MARKER
        is_announced = announces_a_list(tokens[start:])
        if (is_announced and not (is_problem and is_item)) or (
            is_heading_like(tokens) and not is_problem and not is_sibling
        ):
            self._follow(tokens[start:])

    def _follow(self, lead_in: Sequence[Token]) -> None:
        """Lets a lead-in govern the orders under it. Only one that says to take them lifts what an earlier one said."""
        place, said, kinds = self.place, read_lead(lead_in), kinds_of(lead_in)
        says_to_take = Kind.GO in kinds or {Kind.DOSE, Kind.CAPTION} <= kinds
        lifts = says_to_take and (announces_a_list(lead_in) or not place.standing.assertion)
        place.standing = said if lifts else said | place.standing
        place.is_listed |= said == Standing() and (Kind.CAPTION in kinds or says_to_take)

    def _add(self, line: Line, phrase: Phrase, *, opens_line: bool) -> None:
        place, tokens, lead = self.place, line.tokens, kinds_of(phrase.lead)
        if opens_line and Kind.COLON in lead and lead & {Kind.GO, *ASSERTIONS}:
            # "Stopped: A" may head the lines under it too.
            place.standing = phrase.standing.weakened() | (Standing() if Kind.GO in lead else place.standing)
        is_contradicted = Kind.GO in lead and place.standing.assertion is not Assertion.CONDITIONAL
        above = place.standing.weakened() if is_contradicted else place.standing
        standing = phrase.standing | (replace(above, is_unexplained=False) if phrase.is_reported else above)
        name = tokens[phrase.name.start : phrase.name.end]
        directions = [token for token in own_tokens(phrase.lead) if token.kind in _DIRECTS_BEFORE_NAME]
        parts: list[Text | str] = [text_of(line.text, phrase.tail)]
        if not kinds_of(directions) <= {Kind.DOSE, Kind.ALIAS}:
            parts += ["\t", Text.join((text_of(line.text, [token]) for token in directions), " ")]
        # Of several unknown words, one may be a verb.
        is_one_name = phrase.name.is_known or phrase.name.unknown_words <= 1 or name[0].kind is Kind.FORM
        order = Order(text_of(line.text, name), parts, standing | Standing(is_unexplained=not is_one_name))
        order.printed.append(text_of(line.text, [*phrase.lead, *name, *phrase.tail]))
        order.is_herb = place.is_herbal and _HERB.fullmatch(order.name.text) is not None
        is_listed, kinds = place.is_listed or Kind.NAME_LABEL in lead, kinds_of([*phrase.tail, *directions])
        self.current = Entry(order, phrase, line, place, is_listed, opens_line, kinds)
        if self.entries and self.entries[-1].place.section.heading != place.section.heading:
            self.last_list = len(self.entries)
        self.entries.append(self.current)
        place.has_known_drugs |= opens_line and phrase.name.is_known


def _are_directions(tokens: Sequence[Token]) -> bool:
    kinds = kinds_of(tokens)
    return kind_at(tokens, 0) in OPENS_DIRECTIONS and Kind.FREQUENCY in kinds and not kinds.isdisjoint(AMOUNTS)


def _changes_orders(tokens: Sequence[Token]) -> bool:
    """Whether a sentence such as "All of the above are on hold" says more than to take the drugs."""
    return not kinds_of(tokens).isdisjoint({Kind.HELD, Kind.STOPPED, Kind.PAST, Kind.SWITCH})


def _continue(entry: Entry, line: Line, tokens: Sequence[Token], label: str | None = None) -> None:
    text = text_of(line.text, tokens)
    entry.order.parts += ["\n", f"{fold(label)}: " if label else "", text]
    entry.order.printed.append(text)
    entry.later_lines += 1
    entry.kinds |= kinds_of(own_tokens(tokens))
