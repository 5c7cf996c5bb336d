"""Blocks as Markdown. The document's own text never becomes markup."""

import re
from collections.abc import Iterable

from chartlake.records.structure import Block, BlockKind

# `<` opens a tag only before a letter, `/`, `!` or `?`, so "<5.2" stays as printed.
_INLINE_MARKUP = re.compile(r"[\\`*\[\]|$]|~(?=~)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_TAG_OPENING = re.compile(r"<(?=[A-Za-z/!?]|[^\s<]*@)")
_BLOCK_MARKUP = re.compile(r"^(?:[#>=+-]|\d{1,9}(?=[.)](?:\s|$)))")
_BULLET = re.compile(r"^(?:[•●▪■◆◦○·‣➢►▶]\s*|[-*–]\s+)")
_NUMBER = re.compile(r"^\d{1,9}[.)] ")
_DEEPEST_HEADING = 6


def to_markdown(blocks: Iterable[Block]) -> str:
    """The blocks as one Markdown document.

    The title is `#` and a heading of level 1 is `##`. A running header or footer is given once.
    """
    parts = []
    margins_given = set()
    for block in blocks:
        if block.running:
            if block.text in margins_given:
                continue
            margins_given.add(block.text)
        if block.text.strip():
            parts.append(_render(block))
    return "\n\n".join(parts) + "\n" if parts else ""


def _render(block: Block) -> str:
    match block.kind:
        case BlockKind.TITLE | BlockKind.HEADING:
            depth = 1 if block.kind == BlockKind.TITLE else min((block.level or 1) + 1, _DEEPEST_HEADING)
            return f"{'#' * depth} {_escape(' '.join(block.text.split()))}".replace(" #", " \\#")
        case BlockKind.TABLE:
            return _table(block)
        case BlockKind.FORMULA:
            latex = " ".join(block.text.replace("$", "").replace("<", r" \lt ").replace("](", "] (").split())
            return f"$$ {latex.replace('][', '] [')} $$"
        case BlockKind.LIST_ITEM:
            if number := _NUMBER.match(block.text):
                return number[0] + _lines(block.text[number.end() :])
            return "- " + _lines(_BULLET.sub("", block.text))
        case _:
            return _lines(block.text)


def _table(block: Block) -> str:
    rows = [[_escape(cell) for cell in row.split("\t")] for row in block.text.split("\n")]
    width = max(map(len, rows))
    # Markdown's first row is always a header, which a row of results must not be taken for.
    if block.cells and not any(cell.is_header for cell in block.cells):
        rows.insert(0, [])
    rows.insert(1, ["---"] * width)
    return "\n".join("| " + " | ".join(row + [""] * (width - len(row))) + " |" for row in rows)


def _lines(text: str) -> str:
    escaped = (_escape(line.strip()) for line in text.splitlines() if line.strip())
    return "  \n".join(_BLOCK_MARKUP.sub(_escape_opening, line) for line in escaped)


def _escape_opening(opening: re.Match[str]) -> str:
    return opening[0] + "\\" if opening[0].isdigit() else "\\" + opening[0]


def _escape(text: str) -> str:
    return _TAG_OPENING.sub("&lt;", _INLINE_MARKUP.sub(r"\\\g<0>", text))
