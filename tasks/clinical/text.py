"""Text that remembers where each of its characters is printed, through every cut and join."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from chartlake.records import Box
from chartlake.records.page import Line, PageReading

HAN = "\u3400-\u9fff"
HAS_HAN = re.compile(f"[{HAN}]")
_SAME_MARK = dict(zip("—–−‐‑―─〜∼【】〔〕⩽⩾≦≧’‘﹤﹥∶✕╳", "-------~~[][]≤≥≤≥''<>:××", strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A line of a page."""

    line: Line
    page: PageReading
    aspect: float
    """Page width over height. Positions across are multiplied by it, so that both axes share one unit."""
    is_laid_out: bool = False
    """The engine gave a block without lines, so the line's position is ours and only `block` is real."""
    block: Box | None = None


@dataclass(frozen=True, slots=True)
class Run:
    """Neighbouring characters of one line."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.line.text[self.start : self.end]

    @property
    def box(self) -> Box | None:
        return self.source.block if self.source.is_laid_out else self.source.line.span_box(self.start, self.end)


Origin = tuple[Source, int] | None


@cache
def _fold_character(character: str) -> str:
    # Superscripts and circled numbers must stay: 10⁹ is not 109.
    if unicodedata.category(character) == "No":
        return character
    folded = unicodedata.normalize("NFKC", _SAME_MARK.get(character, character))
    return folded if len(folded) == 1 else character


def fold(text: str) -> str:
    """Full-width and look-alike marks in their plain form. The length is kept."""
    return text if text.isascii() else "".join(map(_fold_character, text))


def squash(text: str) -> str:
    return "".join(text.split())


class Text:
    """`raw` is as read; `text` is its folded twin, which patterns are matched against."""

    __slots__ = ("origins", "raw", "text")

    def __init__(self, raw: str = "", text: str = "", origins: Sequence[Origin] = ()) -> None:
        self.raw, self.text, self.origins = raw, text, origins

    @classmethod
    def of(cls, source: Source) -> Self:
        raw = source.line.text
        return cls(raw, fold(raw), [(source, index) for index in range(len(raw))])

    @classmethod
    def join(cls, parts: Iterable["Text | str"], separator: str = "") -> Self:
        """Plain strings, like the separator, are printed nowhere."""
        raw: list[str] = []
        text: list[str] = []
        origins: list[Origin] = []
        for part in parts:
            if not part:
                continue
            for piece in (separator, part) if raw else (part,):
                placed = piece if isinstance(piece, Text) else Text(piece, piece, [None] * len(piece))
                raw.append(placed.raw)
                text.append(placed.text)
                origins.extend(placed.origins)
        return cls("".join(raw), "".join(text), origins)

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, span: slice) -> "Text":
        return Text(self.raw[span], self.text[span], self.origins[span])

    def group(self, match: re.Match[str], name: int | str = 0) -> "Text":
        start, end = match.span(name)
        return self[start:end] if start >= 0 else Text()

    def strip(self, characters: str = "") -> "Text":
        characters += " \t\n"
        return self[len(self) - len(self.text.lstrip(characters)) : len(self.text.rstrip(characters))]

    def without(self, pattern: re.Pattern[str]) -> "Text":
        return Text.join(self.split(pattern)).strip()

    def split(self, pattern: re.Pattern[str]) -> list["Text"]:
        parts, start = [], 0
        for match in pattern.finditer(self.text):
            parts.append(self[start : match.start()])
            start = match.end()
        return [*parts, self[start:]]

    @property
    def printed(self) -> str:
        """As read, with single spaces."""
        return " ".join(self.raw.split())

    def runs(self) -> list[Run]:
        runs: list[Run] = []
        for source, index in self._inked():
            last = runs[-1] if runs else None
            if last and last.source is source and index >= last.end and not source.line.text[last.end : index].strip():
                runs[-1] = Run(source, last.start, index + 1)
            else:
                runs.append(Run(source, index, index + 1))
        return runs

    def confidences(self) -> list[float] | None:
        """Of the characters that leave ink. None if the engine gave none for some."""
        found = []
        for source, index in self._inked():
            if not source.line.from_text_layer and not source.line.char_confidences:
                return None
            found.append(1.0 if source.line.from_text_layer else source.line.char_confidences[index])
        return found

    @property
    def is_exact(self) -> bool:
        """Whether all of it comes from a text layer."""
        return all(source.line.from_text_layer for source, _ in self._inked())

    @property
    def page_number(self) -> int:
        return next(self._inked())[0].page.page_number

    @property
    def box(self) -> Box | None:
        """Around what is printed on its first page."""
        runs = self.runs()
        boxes = [box for run in runs if run.source.page is runs[0].source.page and (box := run.box)]
        if not boxes:
            return None
        x0, y0, x1, y1 = zip(*boxes, strict=True)
        return min(x0), min(y0), max(x1), max(y1)

    @property
    def left(self) -> float:
        source, index = next(self._inked())
        return source.line.span_box(index, index + 1)[0] * source.aspect

    @property
    def right(self) -> float:
        source, index = next(self._inked(backwards=True))
        return source.line.span_box(index, index + 1)[2] * source.aspect

    def _inked(self, *, backwards: bool = False) -> Iterator[tuple[Source, int]]:
        for position in range(len(self.text))[:: -1 if backwards else 1]:
            if (origin := self.origins[position]) and not self.text[position].isspace():
                yield origin


def unwrap(lines: Iterable[Text]) -> Text:
    """Lines of one wrapped phrase as one: Chinese breaks anywhere, English at spaces and hyphens."""
    parts: list[Text | str] = []
    previous = ""
    for line in lines:
        if previous and line:
            is_chinese = HAS_HAN.search(previous[-12:] + line.text[:12])
            parts.append("" if is_chinese or previous[-1] in "-/" else " ")
        parts.append(line)
        previous = line.text or previous
    return Text.join(parts)
