"""What differs between two lakes' findings about the same content."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from chartlake.apps.evaluation.findings import Findings, KeyRow
from chartlake.records.ledger import DocumentStatus
from chartlake.records.page import PageStatus
from chartlake.records.structure import BlockKind
from chartlake.tables import Row
from chartlake.tasks.quality.measures import is_key_field_right, is_similar, is_similar_name, normalise, pair_up

T = TypeVar("T")

_STANDING = {"landed": 3, "partial": 2, "held": 1, "quarantined": 1, "failed": 0}
_EXCERPT = 100


@dataclass(frozen=True, slots=True)
class Difference:
    subject: str
    """`status`, `doc_type`, `text`, `heading`, `mention`, or the kind of a key field."""
    change: str
    page_number: int | None
    live: str | None
    shadow: str | None
    is_regression: bool = False


def differences(live: Findings, shadow: Findings, tolerance: float) -> Iterator[Difference]:
    if live.status != shadow.status:
        is_worse = _STANDING[shadow.status] < _STANDING[live.status]
        yield Difference("status", "changed", None, live.status, shadow.status, is_worse)
    if DocumentStatus.FAILED in (live.status, shadow.status):
        return
    if live.doc_type != shadow.doc_type:
        yield Difference("doc_type", "changed", None, live.doc_type, shadow.doc_type)
    pages = {page["page_number"]: page for page in shadow.pages}
    for page in live.pages:
        yield from _in_text(page, pages.get(page["page_number"], {"status": PageStatus.FAILED, "text": ""}), tolerance)
    for number, old, new in _page_by_page(headings(live), headings(shadow), lambda block: block["page_number"]):
        yield from _in_headings(number, old, new)
    # An id has one row however often it is printed, on whichever page it was read best.
    for _, before, after in _page_by_page(
        live.key_rows, shadow.key_rows, lambda row: 0 if row.key.kind == "patient_id" else row.page_number
    ):
        yield from _in_key_fields(before, after)
    for number, old, new in _page_by_page(live.mentions, shadow.mentions, lambda row: row["page_number"]):
        yield from _in_mentions(number, old, new)


def headings(found: Findings) -> list[Row]:
    return [block for block in found.blocks if block["kind"] in (BlockKind.TITLE, BlockKind.HEADING)]


def _in_text(live: Row, shadow: Row, tolerance: float) -> Iterator[Difference]:
    number, old, new = live["page_number"], normalise(live["text"]), normalise(shadow["text"])
    if shadow["status"] == PageStatus.FAILED != live["status"]:
        yield Difference("text", "lost", number, live["status"], shadow["status"], is_regression=True)
    elif old != new:
        # By counts, so that another reading order loses nothing.
        is_lost = (Counter(old) - Counter(new)).total() > tolerance * len(old)
        change = "lost" if is_lost else "reordered" if Counter(old) == Counter(new) else "changed"
        yield Difference("text", change, number, *_excerpts(live["text"], shadow["text"]), is_lost)


def _excerpts(live: str, shadow: str) -> tuple[str, str]:
    """The lines that differ, from just before their first difference."""
    lines = live.splitlines(), shadow.splitlines()
    before, after = ([normalise(line) for line in side] for side in lines)
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    old = " ".join(" ".join(line for _, a, b, _, _ in edits for line in lines[0][a:b]).split())
    new = " ".join(" ".join(line for _, _, _, a, b in edits for line in lines[1][a:b]).split())
    alike = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    start = max(0, alike - _EXCERPT // 4)
    return old[start : start + _EXCERPT], new[start : start + _EXCERPT]


def _in_headings(number: int, live: Sequence[Row], shadow: Sequence[Row]) -> Iterator[Difference]:
    def shown(block: Row | None) -> str | None:
        return f"{'#' * (1 + (block['level'] or 0))} {block['text']}" if block else None

    for old, new in _aligned(
        live,
        shadow,
        lambda a, b: normalise(shown(a)) == normalise(shown(b)),
        lambda a, b: is_similar(a["text"], b["text"]),
    ):
        if normalise(shown(old)) != normalise(shown(new)):
            change = "changed" if old and new else "lost" if old else "new"
            yield Difference("heading", change, number, shown(old), shown(new))


def _in_mentions(number: int, live: Sequence[Row], shadow: Sequence[Row]) -> Iterator[Difference]:
    def shown(row: Row | None) -> str | None:
        return f"{row['text']} ({row['assertion']})" if row else None

    for old, new in _aligned(
        live,
        shadow,
        lambda a, b: normalise(shown(a)) == normalise(shown(b)),
        lambda a, b: a["kind"] == b["kind"] and is_similar(a["text"], b["text"]),
    ):
        if not old or not new or old["assertion"] != new["assertion"]:
            change = "changed" if old and new else "lost" if old else "new"
            yield Difference("mention", change, number, shown(old), shown(new))


def _in_key_fields(live: Sequence[KeyRow], shadow: Sequence[KeyRow]) -> Iterator[Difference]:
    def is_same(a: KeyRow, b: KeyRow) -> bool:
        return is_key_field_right(a.key, b.key)

    for old, new in _aligned(
        live,
        shadow,
        lambda a, b: a.key == b.key,
        is_same,
        lambda a, b: a.key.kind == b.key.kind and is_similar_name(a.key.name, b.key.name),
    ):
        was_accepted, is_accepted = (bool(row and row.key.accepted) for row in (old, new))
        # What a person settled in the live lake is not expected of an engine, unless the engine contradicts it.
        is_settled = bool(old and old.is_decided)
        if old and new and is_same(old, new):
            if was_accepted == is_accepted or (is_settled and was_accepted):
                continue
            change, is_worse = _shift(is_accepted), is_settled
        elif old and new:
            is_worse = was_accepted and is_accepted
            change = "changed" if was_accepted == is_accepted or is_settled else _shift(is_accepted)
        else:
            change, is_worse = "lost" if old else "new", was_accepted
        either = old or new
        assert either
        yield Difference(either.key.kind, change, either.page_number, _shown(old), _shown(new), is_worse)


def _shift(is_accepted: bool) -> str:
    return "now_accepted" if is_accepted else "now_doubted"


def _shown(row: KeyRow | None) -> str | None:
    if row is None:
        return None
    state = ("accepted" if row.key.accepted else "not accepted") + (" by a reviewer" if row.is_decided else "")
    return f"{row.key.name} {row.key.value or '?'} ({state})".strip()


def _page_by_page(
    live: Iterable[T], shadow: Iterable[T], page_of: Callable[[T], int]
) -> Iterator[tuple[int, list[T], list[T]]]:
    pages: defaultdict[int, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((live, shadow)):
        for item in items:
            pages[page_of(item)][side].append(item)
    return ((number, *pages[number]) for number in sorted(pages))


def _aligned(
    live: Sequence[T], shadow: Sequence[T], *fits: Callable[[T, T], bool]
) -> Iterator[tuple[T | None, T | None]]:
    """Pairs by the strictest test first. What is left comes alone."""
    for fit in fits:
        pairs = pair_up(live, shadow, fit)
        yield from ((live[old], shadow[new]) for new, old in sorted(pairs.items()))
        live = [item for index, item in enumerate(live) if index not in pairs.values()]
        shadow = [item for index, item in enumerate(shadow) if index not in pairs]
    yield from ((item, None) for item in live)
    yield from ((None, item) for item in shadow)
