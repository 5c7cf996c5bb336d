"""Orders in a table. Each cell is read as if the word for its heading were printed before it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from chartlake.records.clinical import Assertion, Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.grids import Grid, Record, find_grids
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.medications.drug_names import DrugName, find_names, name_at
from chartlake.tasks.clinical.medications.entries import DIAGNOSES, POINTS_UP
from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCY, ROUTE
from chartlake.tasks.clinical.medications.lines import FAR, announces_a_list, is_heading_like, read_heading
from chartlake.tasks.clinical.medications.order import INFUSED, Order, read_order
from chartlake.tasks.clinical.medications.table_cells import cells_of, name_cell, parts_of, supply_of
from chartlake.tasks.clinical.medications.tokens import (
    AMOUNTS,
    ASSERTIONS,
    DIRECTIONS,
    PUNCTUATION,
    Kind,
    Token,
    kinds_of,
    text_of,
    tokenise,
)
from chartlake.tasks.clinical.medications.wording import ENDS_TAKING, Standing, read_lead
from chartlake.tasks.clinical.page_text import PageText, TextRow
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of

_WORD_FOR = {
    "strength": "strength: ",
    "dose": "dose: ",
    "directions": "sig: ",
    "daily": "daily dose: ",
    "form": "",
    "note": "",
    "unknown": "",
}
_CONTENT = ("strength", "dose", "directions", "quantity", "daily", "slot")
_NAMES_DRUGS = re.compile(r"(?i)medic|drug|generic|药|医嘱")
_EMPTY = re.compile(r"(?i)[\W_]{0,6}(?<![✓✔√☑☒●])|0|n/?a|nil|none|无")
_NO = re.compile(r"(?i)no?|否|[✗✘×]")
_TICK = re.compile(r"(?i)[✓✔√☑☒●x]|y|yes|是")
_DATE_OR_TIME = re.compile(r"\d[-/.:月]\d")
_NO_STOP_TIME = re.compile(r"(?i)执行|开始|起始|开立|start")
_SIGNATURE = re.compile(rf"{pattern_of('surname')}[{HAN}]{{1,2}}")
_CLERICAL = re.compile(pattern_of("clerical_heading"), re.IGNORECASE)
_ABOUT_SUPPLY = re.compile(pattern_of("heading_about_supply"), re.IGNORECASE)
_OF_ADVICE = re.compile(pattern_of("heading_of_advice"), re.IGNORECASE)
_MAY_BEAR_ON_ORDER = re.compile(pattern_of("may_bear_on_an_order"), re.IGNORECASE)
_IN_ADVICE = frozenset({Kind.WORD, Kind.CONDITION, Kind.SUBJECT, Kind.FOR, Kind.GLUE, Kind.AND, *PUNCTUATION})


def find_in_tables(page: PageText, marks: Marks, vocabulary: Vocabulary) -> Iterator[Finding[Medication]]:
    above = {row: earlier for earlier, row in pairwise(page.rows)}
    below = dict(pairwise(page.rows))
    for grid in find_grids(page, marks, vocabulary.columns["medication"], _is_medication_table):
        findings = list(_Table.of(grid, above.get(grid.head[0]), marks, vocabulary).read())
        if findings and (row := below.get(grid.body[-1])) and row.y - grid.body[-1].y < FAR * row.height:
            for finding in _spoken_of(row, findings, vocabulary):
                finding.doubts.append(Reason.MAY_NOT_BE_CURRENT)
        yield from findings


def _spoken_of(row: TextRow, findings: list[Finding[Medication]], vocabulary: Vocabulary) -> list[Finding[Medication]]:
    """The orders that a sentence under their table may hold or stop, though it names no drug."""
    tokens = tokenise(row.text.text, vocabulary)
    if kinds_of(tokens).isdisjoint(ENDS_TAKING) or any(find_names(tokens)):
        return []
    return findings if POINTS_UP.search(row.text.text) else [] if announces_a_list(tokens) else findings[-1:]


def _is_medication_table(roles: Sequence[str]) -> bool:
    has_content = (
        "dose" in roles or "stop" in roles or "directions" in roles or sum(role in _CONTENT for role in roles) > 1
    )
    return ("name" in roles or "brand" in roles) and (has_content or (len(roles) > 2 and "unit" not in roles))


def _is_core(line: Record, role: str) -> bool:
    text = line.text(role).text
    has_amount = bool(re.search(r"\d", text) or FREQUENCY.search(text)) and not text.startswith(("(", "/", "×", "*"))
    has_name = not line.roles.isdisjoint({"name", "brand"})
    if role == "directions":
        return has_name and len(line.roles) > 1 and not line.text("name").text.startswith("(")
    return len(line.roles - {"unknown"}) > 3 or (has_amount and (len(line.roles) > 1 or role == "dose"))


@dataclass(slots=True)
class _Table:
    """A table of orders, with what its headings say of them."""

    grid: Grid
    vocabulary: Vocabulary
    standing: Standing
    """What its heading, and the last caption among its rows, say."""
    is_order_sheet: bool
    """Whether it is a Chinese 医嘱单, on which an order gets a second date when it is stopped."""

    @classmethod
    def of(cls, grid: Grid, above: TextRow | None, marks: Marks, vocabulary: Vocabulary) -> "_Table":
        over = [*grid.head, above] if above else grid.head
        is_order_sheet = any(re.search("停 ?[止嘱](?!.{0,4}药)", row.text.text) for row in over)
        standing = read_heading(grid.heading, grid.topic, vocabulary)
        labels = marks[above] if above else []
        if not (above and labels and labels[-1].label.topic and not above.text[labels[-1].end :].strip()):
            # "Allergies: none" higher up the page does not head this table.
            standing = Standing() if standing.assertion is Assertion.ALLERGY else standing.weakened()
        if above and not labels and not is_order_sheet and above not in grid.page.taken:
            caption = tokenise(above.text.text, vocabulary)
            is_diagnosis = grid.topic in DIAGNOSES and kinds_of(caption).isdisjoint(ASSERTIONS)
            if announces_a_list(caption) or (is_heading_like(caption) and not is_diagnosis):
                standing = _under(caption, standing)
        return cls(grid, vocabulary, standing, is_order_sheet)

    def read(self) -> Iterator[Finding[Medication]]:
        roles = {column.role for column in self.grid.columns}
        names = " ".join(column.heading.text for column in self.grid.columns if column.role in ("name", "brand"))
        if not ("dose" in roles or len(roles.intersection(_CONTENT)) > 1 or _NAMES_DRUGS.search(names)):
            return
        core = next((role for role in ("dose", "strength", "quantity") if role in roles), "directions")
        previous: Finding[Medication] | None = None
        for record in (
            part
            for whole in self.grid.records(partial(_is_core, role=core))
            for part in parts_of(whole, self.vocabulary)
        ):
            finding = self._read(record, has_content=not roles.isdisjoint(_CONTENT))
            if not finding:
                self._read_caption(record, previous)
                continue
            if previous and not (finding.row.route or finding.row.frequency):
                _join_group(finding, previous)
            is_other_heading = self.grid.topic is Topic.NOT_ORDERS and self.standing == Standing()
            finding.row.heading = None if is_other_heading else self.grid.heading
            self.grid.page.taken.update(record.rows, self.grid.head)
            previous = finding
            yield finding

    def _read_caption(self, record: Record, previous: Finding[Medication] | None) -> None:
        """A row without a drug may head the rows below it, or go on with the one above."""
        if any(len(row.cells) > 1 for row in record.rows) or self.is_order_sheet:
            return
        tokens = tokenise(
            Text.join([*(cell.text for _, cell in record.cells), record.remarks], " ").text, self.vocabulary
        )
        said = read_lead(tokens)
        if announces_a_list(tokens) or (is_heading_like(tokens) and not previous):
            self.standing = _under(tokens, self.standing)
        elif is_heading_like(tokens) or said.assertion:
            self.standing = (
                Standing() if said == Standing() and Kind.GO in kinds_of(tokens) else said.weakened() | self.standing
            )
            if previous and said != Standing():
                previous.doubts.append(Reason.UNEXPLAINED_WORDS)

    def _read(self, record: Record, *, has_content: bool) -> Finding[Medication] | None:
        if all(len(row.cells) == 1 for row in record.rows) and len(record.roles) > 1:
            return None  # Running text under the table.
        role = "name" if record.text("name") else "brand"
        first = name_cell(record.lines(role), self.vocabulary)
        tokens = tokenise(first.text, self.vocabulary)
        name = _name_in(tokens, is_of_drugs=has_content)
        start, end = (name.start, name.end) if name else (0, 0)
        lead = [token for token in tokens[:start] if token.kind is not Kind.NUMBER or token is not tokens[0]]
        standing = read_lead(lead) | self.standing
        parts: list[Text | str] = [text_of(first, tokens[end:])]
        if any(column.role in ("dose", "earlier") for column in self.grid.columns) and not record.text("dose"):
            # The dose may have been lost, or the drug was only taken before.
            standing |= Standing(is_open=bool(record.text("earlier")), is_unexplained=bool(record.text("strength")))
        slots = 0
        for column, text in cells_of(record):
            if column.role == "slot" and not _EMPTY.fullmatch(text.text):
                slots += 1
                parts += [] if _TICK.fullmatch(text.text) else ["\tdose: ", text]
            elif (said := self._status(column, text)) is not None:
                standing |= said
            elif column.role in _WORD_FOR:
                unit = record.text("unit") if column.role == "dose" and not AMOUNT.search(text.text) else Text()
                parts += [f"\t{_WORD_FOR[column.role]}", Text.join([text, unit], " ")]
        parts += ["\n", record.remarks] if record.remarks else []
        printed = [text for _, text in cells_of(record)] + [record.remarks]
        order = Order(text_of(first, tokens[start:end]), parts, standing, printed=printed, has_schedule=slots > 0)
        order.duration, order.quantity = supply_of(record)
        words = Text.join(parts).text
        is_known = bool(name and name.is_known)
        is_dosed = bool(name and record.text("dose")) or AMOUNT.search(words)
        is_directed = bool(ROUTE.search(words) or FREQUENCY.search(words))
        if not ((is_known or is_dosed) and (has_content or (is_dosed and is_directed))):
            return None
        finding = read_order(order, self.vocabulary)
        if slots and not finding.row.frequency:
            finding.row.times_per_day = float(slots)
        if record.is_unclear or (slots and max(finding.row.times_per_day or slots, 1) != slots):
            finding.doubts.append(Reason.UNCLEAR_PLACE)
        return finding

    def _status(self, column: Column, text: Text) -> Standing | None:
        """What a cell says of whether the drug is taken. None for a cell that is read as a part of the order."""
        heading = column.heading.text
        if column.role in ("name", *_CONTENT[:3], "daily"):
            return None
        if _EMPTY.fullmatch(text.text) and not _NO.fullmatch(text.text):
            return Standing()
        is_dated = _DATE_OR_TIME.search(text.text) is not None
        if self.is_order_sheet and (column.role == "other" or (is_dated and column.role != "quantity")):
            is_after_name = any(other.role == "name" and other.left < column.left for other in self.grid.columns)
            is_stop_time = is_dated and (column.role == "stop" or (is_after_name and not _NO_STOP_TIME.search(heading)))
            return Standing(Assertion.STOPPED if is_stop_time else None)
        heading_tokens = tokenise(heading, self.vocabulary)
        asks, says = kinds_of(heading_tokens), kinds_of(tokenise(text.text, self.vocabulary))
        is_answer = bool(_NO.fullmatch(text.text) or _TICK.fullmatch(text.text))
        ends = next((ASSERTIONS[kind] for kind in sorted(asks & ENDS_TAKING)), None)
        if column.role == "continue" and is_answer:
            # A cross is a tick only where another column is for "stop".
            is_crossed = text.text in "xX" and all(other.role != "stop" for other in self.grid.columns)
            is_refused = _NO.fullmatch(text.text) is not None
            return Standing(Assertion.STOPPED if is_refused else None, is_open=is_crossed)
        if (ends or column.role == "stop") and Kind.GO not in asks:
            if text.text.lower() in ("n", "no", "否") or (Kind.GO in says and says <= {Kind.GO, *PUNCTUATION}):
                return Standing()
            # In English a stop date may lie in the future.
            return Standing(ends) if is_answer or HAS_HAN.search(heading) else Standing(is_open=True)
        if _OF_ADVICE.fullmatch(heading) and says <= _IN_ADVICE and not _MAY_BEAR_ON_ORDER.search(text.text):
            return Standing()
        if is_answer and _ABOUT_SUPPLY.fullmatch(heading):
            return Standing()
        is_bare = says.isdisjoint({*AMOUNTS, *DIRECTIONS, *ASSERTIONS, Kind.GO, Kind.FORM})
        is_clerical = column.role == "unknown" and is_bare and not is_answer and _CLERICAL.fullmatch(heading)
        if is_clerical or column.role in ("other", "quantity", "brand", "unit", "earlier"):
            is_step = (
                column.role == "other" and "duration" in heading.lower() and re.search(r"(?i)then|until", text.text)
            )
            return Standing(is_open=not says.isdisjoint(ENDS_TAKING), is_unexplained=bool(is_step))
        is_serial = text.text.isdigit() and column is self.grid.columns[0]
        is_indication = Kind.CONDITION in says and says <= {Kind.CONDITION, Kind.GLUE, Kind.HARMLESS, *PUNCTUATION}
        is_signature = self.is_order_sheet and _SIGNATURE.fullmatch(text.text)
        if column.role == "unknown" and (is_serial or is_signature or (is_indication and asks.isdisjoint(ASSERTIONS))):
            return Standing()
        if (column.role == "unknown" and is_bare) or (ends and is_answer):
            # A tick or a date means nothing without its heading.
            return Standing(is_unexplained=True) if read_lead(heading_tokens) != Standing() else None
        return None


def _under(caption: Sequence[Token], earlier: Standing) -> Standing:
    """What holds under a caption. One that says neither to take the drugs nor to stop leaves what held before."""
    said = read_lead(caption)
    return said if said.assertion or Kind.GO in kinds_of(caption) else said | earlier


def _name_in(tokens: Sequence[Token], *, is_of_drugs: bool) -> DrugName | None:
    """The drug's name in its cell. Under a heading for drugs, its first words are one."""
    limit = next(
        (index for index, token in enumerate(tokens) if token.kind in (*AMOUNTS, *DIRECTIONS) and index), len(tokens)
    )
    found = next(find_names(tokens), None)
    if found and (found.start < limit or found.is_known):
        return found
    first = next((index for index, token in enumerate(tokens[:limit]) if token.kind is Kind.WORD), None)
    if first is None:
        first = next((index for index, token in enumerate(tokens[:limit]) if token.kind is Kind.NAME_PART), None)
    return name_at(tokens, first) if first is not None and is_of_drugs else None


def _join_group(finding: Finding[Medication], previous: Finding[Medication]) -> None:
    """An infusion's route, frequency and stop are printed once, with the first drug in it."""
    if INFUSED.search(previous.row.route or ""):
        row = finding.row
        row.route, row.frequency, row.times_per_day = (
            previous.row.route,
            previous.row.frequency,
            previous.row.times_per_day,
        )
        if previous.assertion or Reason.MAY_NOT_BE_CURRENT in previous.doubts:
            finding.doubts.append(Reason.MAY_NOT_BE_CURRENT)
