"""Text that remembers where each of its characters is printed, through every cut and join."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple, Self

from chartlake.chinese import simplified
from chartlake.models.rows import around
from chartlake.records import Box
from chartlake.records.page import Line, PageReading
from chartlake.tasks.clinical.aligned_readings import AlignedReading

HAN = "\u3400-\u9fff"
HAS_HAN = re.compile(f"[{HAN}]")
_MAY_FOLD = re.compile(f"[^ -~{HAN}]")
_SAME_MARK = dict(zip("—–−‐‑―─〜∼【】〔〕⩽⩾≦≧’‘﹤﹥∶✕╳⁄", "-------~~[][]≤≥≤≥''<>:××/", strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class SourceLine:
    """A line of a page."""

    line: Line
    page: PageReading
    aspect: float
    """Page width over height. Positions across are multiplied by it, so that both axes share one unit."""
    is_laid_out: bool = False
    """Whether the engine gave a block without lines, so that the line's position is ours and only `block` is real."""
    block: Box | None = None
    aligned: AlignedReading | None = None
    """Another engine's reading of the line, for a line from a block that both read."""


@dataclass(frozen=True, slots=True)
class CharacterRun:
    """Neighbouring characters of one line."""

    source: SourceLine
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.line.text[self.start : self.end]

    @property
    def box(self) -> Box | None:
        source = self.source
        if not source.is_laid_out:
            return source.line.span_box(self.start, self.end)
        spans = source.aligned.spans(self.start, self.end) if source.aligned else []
        return around([line.span_box(start, end) for line, start, end in spans]) if spans else source.block


class Origin(NamedTuple):
    """Where a stretch of a text comes from. Its character at `index` is the line's at `index + shift`."""

    start: int
    end: int
    source: SourceLine
    shift: int


_START, _END = attrgetter("start"), attrgetter("end")


@cache
def _fold_character(character: str) -> str:
    # Superscripts and circled numbers must stay: 10⁹ is not 109.
    if unicodedata.category(character) == "No":
        return character
    folded = unicodedata.normalize("NFKC", _SAME_MARK.get(character, character))
    return folded if len(folded) == 1 else character


def fold(text: str) -> str:
    """Full-width and look-alike marks in their plain form, and Chinese in Simplified characters. The length is kept."""
    return text if text.isascii() else simplified(_MAY_FOLD.sub(lambda match: _fold_character(match[0]), text))


def squash(text: str) -> str:
    return "".join(text.split())


def start_of_last_run(run: re.Pattern[str], text: str) -> int:
    """Where the match that ends the text starts, or the text's length. A search for `run$` would be quadratic."""
    return next((match.start() for match in run.finditer(text) if match.end() == len(text)), len(text))


class Text:
    """A string that knows where each of its characters is printed.

    `raw` is as read; `text` is its folded twin, which patterns are matched against.
    """

    __slots__ = ("origins", "raw", "text")

    def __init__(self, raw: str = "", text: str = "", origins: Sequence[Origin] = ()) -> None:
        self.raw, self.text, self.origins = raw, text, origins

    @classmethod
    def of(cls, source: SourceLine) -> Self:
        raw = source.line.text
        return cls(raw, fold(raw), [Origin(0, len(raw), source, 0)])

    @classmethod
    def join(cls, parts: Iterable["Text | str"], separator: str = "") -> Self:
        """Joins the parts that are not empty. Plain strings, like the separator, have no place on the page."""
        texts = [part if isinstance(part, Text) else Text(part, part) for part in parts if part]
        if len(texts) == 1:
            return cls(texts[0].raw, texts[0].text, texts[0].origins)
        origins, offset = [], 0
        for text in texts:
            for start, end, source, shift in text.origins:
                origins.append(Origin(start + offset, end + offset, source, shift - offset))
            offset += len(text.text) + len(separator)
        return cls(separator.join([text.raw for text in texts]), separator.join([text.text for text in texts]), origins)

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, span: slice) -> "Text":
        start, end, _ = span.indices(len(self.text))
        if 0 < end - start == len(self.text):
            return Text(self.raw, self.text, self.origins)
        first, last = bisect_right(self.origins, start, key=_END), bisect_left(self.origins, end, key=_START)
        origins = [
            Origin(max(origin.start, start) - start, min(origin.end, end) - start, origin.source, origin.shift + start)
            for origin in self.origins[first:last]
            if max(origin.start, start) < min(origin.end, end)
        ]
        return Text(self.raw[span], self.text[span], origins)

    def group(self, match: re.Match[str], name: int | str = 0) -> "Text":
        start, end = match.span(name)
        return self[start:end] if start >= 0 else Text()

    def strip(self, characters: str = "") -> "Text":
        characters += " \t\n"
        return self[len(self.text) - len(self.text.lstrip(characters)) : len(self.text.rstrip(characters))]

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
        """The text as read, with single spaces."""
        return " ".join(self.raw.split())

    def with_word_gaps(self) -> "Text":
        """The text with a space between Chinese words that a text layer only sets apart. Even spacing gives none."""
        gaps = {
            index: (line.char_starts[at] - line.char_ends[at - 1]) / (line.char_ends[at] - line.char_starts[at] or 1)
            for first, last, source, shift in self.origins
            if (line := source.line).from_text_layer and line.char_starts
            for index in range(first + 1, last)
            if HAS_HAN.match(self.text, index) and not self.text[index - 1].isspace() and (at := index + shift)
        }
        usual = median_low(gaps.values()) if gaps else 0
        cuts = [index for index, gap in gaps.items() if gap > usual + 0.18 and HAS_HAN.match(self.text, index - 1)]
        return Text.join((self[start:end] for start, end in pairwise([0, *cuts, len(self)])), " ")

    def runs(self) -> list[CharacterRun]:
        """Its stretches of neighbouring characters, each of one line and without the white space around it."""
        runs: list[CharacterRun] = []
        for first, last, source, shift in self.origins:
            text = self.text[first:last]
            start, end = last - len(text.lstrip()) + shift, first + len(text.rstrip()) + shift
            if start >= end:
                continue
            if (
                runs
                and runs[-1].source is source
                and runs[-1].end <= start
                and not source.line.text[runs[-1].end : start].strip()
            ):
                start = runs.pop().start
            runs.append(CharacterRun(source, start, end))
        return runs

    def confidences(self) -> list[float] | None:
        """The confidences of the characters that leave ink. None if the engine gave none for some."""
        found = []
        for run in self.runs():
            line = run.source.line
            if not line.from_text_layer and not line.char_confidences:
                return None
            inked = (index for index in range(run.start, run.end) if not line.text[index].isspace())
            found += [1.0 if line.from_text_layer else line.char_confidences[index] for index in inked]
        return found

    @property
    def is_exact(self) -> bool:
        """Whether all of it comes from a text layer."""
        return all(origin.source.line.from_text_layer for origin in self.origins)

    @property
    def page_number(self) -> int:
        return self.origins[0].source.page.page_number

    @property
    def box(self) -> Box | None:
        """The box around what is printed on its first page."""
        runs = self.runs()
        boxes = [box for run in runs if run.source.page is runs[0].source.page and (box := run.box)]
        return around(boxes) if boxes else None

    @property
    def left(self) -> float:
        run = self.runs()[0]
        return run.source.line.span_box(run.start, run.end)[0] * run.source.aspect

    @property
    def right(self) -> float:
        run = self.runs()[-1]
        return run.source.line.span_box(run.start, run.end)[2] * run.source.aspect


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
