"""Reads everything quickly, then reads again at full size only the places in doubt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from chartlake.models.imaging.ink import Plane, resize, runs_of
from chartlake.models.imaging.typography import is_wide
from chartlake.models.ppocr.networks import FULL_HEIGHT
from chartlake.models.ppocr.recogniser import Recogniser, Transcript

_QUICK_STRETCH, _CAREFUL_STRETCH, _WIDE_STRETCH = 0.7, 0.95, 1.25
_SMALL_TYPE = 9.5
"""Type of fewer pixels than this in the file has no detail to spare for a quick reading."""
_SURE, _SURE_IN_SMALL_TYPE, _SURE_DIGIT = 0.75, 0.4, 0.9
_LEAST_PITCHES = np.array([10.5, 13])
"""In the model's pixels, for the closest fifth of a line's letters and for the typical one."""
_CONTEXT = 4
"""Characters to either side of a doubt that are read with it."""
_NUMBER = re.compile(r"\d[\d.]*\d")
_REPEATED_DIGITS = re.compile(r"(\d)\1+")
"""The model needs a blank step between equal characters, and a narrow line may have none to spare."""


class Transcriber:
    def __init__(self, quick: Recogniser, careful: Recogniser, text_size: float, is_restored: bool = False) -> None:
        self._quick, self._careful = quick, careful
        self._lacks_detail = is_restored or text_size < _SMALL_TYPE

    def read(self, images: Sequence[Plane]) -> list[Transcript]:
        if self._lacks_detail:
            transcripts = self._careful.read(images, _CAREFUL_STRETCH)
            sure, stretch = _SURE_IN_SMALL_TYPE, _WIDE_STRETCH
        else:
            transcripts = self._quick.read([_narrowed(image) for image in images], _QUICK_STRETCH)
            sure, stretch = _SURE, _CAREFUL_STRETCH
        # From the end of each line, so that a splice leaves the spans before it in place.
        doubts = [
            (index, span)
            for index, first in enumerate(transcripts)
            for span in _doubtful_spans(first, images[index], sure)[::-1]
        ]
        windows = [_window(transcripts[index], span, images[index].shape[1]) for index, span in doubts]
        crops = [images[index][:, window] for (index, _), window in zip(doubts, windows, strict=True)]
        for (index, span), window, again in zip(doubts, windows, self._careful.read(crops, stretch), strict=True):
            width = images[index].shape[1]
            again = again.placed(window.start / width, window.stop / width)
            transcripts[index] = _spliced(transcripts[index], span, again)
        return transcripts


def _inked_columns(image: Plane) -> NDArray[np.intp]:
    """The start and end of each run."""
    columns = image.min(axis=0)
    return np.array(runs_of(columns < (255 + int(columns.min())) / 2), dtype=np.intp).reshape(-1, 2)


def _numbers_short_of_their_ink(transcript: Transcript, image: Plane) -> list[int]:
    """The places of numbers that stand on more marks than they have characters."""
    numbers = [match.span() for match in _NUMBER.finditer(transcript.text)]
    if not numbers:
        return []
    height, width = image.shape
    marks, centres, reach = _inked_columns(image).mean(axis=1) / width, transcript.centres, 0.2 * height / width
    return [
        start
        for start, end in numbers
        if ((marks > centres[start] - reach) & (marks < centres[end - 1] + reach)).sum() > end - start
    ]


def _narrowed(image: Plane) -> Plane:
    """Capitals and typewriter letters are wide, and would take more of the model's steps than they need."""
    height, width = image.shape
    runs = _inked_columns(image)
    # Letters that touch hide how closely they stand.
    if len(runs) < 8 or np.mean(runs[:, 1] - runs[:, 0] > 0.62 * height) > 0.08:
        return image
    pitches = np.diff(runs.mean(axis=1)) * FULL_HEIGHT / height * _QUICK_STRETCH
    narrowing = max(0.72, float(np.max(_LEAST_PITCHES / np.quantile(pitches, (0.2, 0.5)))))
    return resize(image, width * narrowing, height) if narrowing < 0.97 else image


def _doubtful_spans(transcript: Transcript, image: Plane, sure: float) -> list[slice]:
    text = transcript.text
    if len(text) < 2 and transcript.mean < 0.4:
        return []  # A speck, or a character that needs a neighbour more than it needs pixels.
    if transcript.mean < 0.9:
        return [slice(0, len(text))]
    # Among Chinese characters digits are narrowest, and there the model drops one without a trace of doubt.
    is_crowded = any(map(is_wide, text))
    needed = {
        index: np.inf if is_crowded or (len(match[0]) > 2 and len(text) > 12) else 0.98
        for match in _REPEATED_DIGITS.finditer(text)
        for index in range(*match.span())
    }
    needed |= dict.fromkeys(_numbers_short_of_their_ink(transcript, image), np.inf)
    spans: list[slice] = []
    for index, (character, confidence) in enumerate(zip(text, transcript.confidences, strict=True)):
        if confidence < needed.get(index, _SURE_DIGIT if character.isdigit() else sure):
            start, stop = index - _CONTEXT, index + 1 + _CONTEXT
            # Like digits make no sure joint, so a span never ends in or beside a number.
            while start > 0 and any(map(str.isdigit, text[start - 1 : start + 2])):
                start -= 1
            while stop < len(text) and any(map(str.isdigit, text[stop - 2 : stop + 1])):
                stop += 1
            start, stop = start if start > _CONTEXT else 0, stop if stop + _CONTEXT < len(text) else len(text)
            if spans and start <= spans[-1].stop:
                start = spans.pop().start
            spans.append(slice(start, stop))
    return spans


def _window(transcript: Transcript, span: slice, width: int) -> slice:
    centres = transcript.centres
    left = (centres[span.start - 1] + centres[span.start]) / 2 if span.start else 0
    right = (centres[span.stop - 1] + centres[span.stop]) / 2 if span.stop < len(centres) else 1
    start = min(int(left * width), width - 1)
    return slice(start, min(width, max(start + 1, round(right * width))))


def _undoubled(text: str) -> str:
    return _REPEATED_DIGITS.sub(r"\1", text)


def _tempered(new: Transcript, old: Transcript) -> Transcript:
    """Where the two readings differ, the second cannot be quite sure."""
    confidences = list(new.confidences)
    for edit in Levenshtein.editops(normalize("NFKC", old.text), normalize("NFKC", new.text)) if old.text else ():
        place, old_place = min(edit.dest_pos, len(new.text) - 1), min(edit.src_pos, len(old.text) - 1)
        if " " not in (new.text[place], old.text[old_place]):
            confidences[place] = min(confidences[place], 1 - 0.3 * old.confidences[old_place])
    return replace(new, confidences=confidences)


def _spliced(first: Transcript, span: slice, again: Transcript) -> Transcript:
    """Takes the second reading where it is surer. Its cut ends are unreliable, so only what lies between two
    characters that both readings share is exchanged."""
    start, stop, new_start, new_stop = span.start, span.stop, 0, len(again.text)
    shared = Levenshtein.opcodes(first.text[span], again.text).as_matching_blocks()[:-1]
    if span.start > 0:
        if not shared or shared[0].a > 2:
            return first
        start, new_start = span.start + shared[0].a + 1, shared[0].b + 1
    if span.stop < len(first.text):
        if not shared or span.start + shared[-1].a + shared[-1].size < span.stop - 2:
            return first
        stop, new_stop = span.start + shared[-1].a + shared[-1].size - 1, shared[-1].b + shared[-1].size - 1
    old, new = first[start:stop], again[new_start:new_stop]
    # A narrow reading that drops one of two equal digits can be the surer for it.
    restores_digits = len(new.text) > len(old.text) and _undoubled(new.text) == _undoubled(old.text)
    if start > stop or not new.text or (new.mean < old.mean and not restores_digits):
        return first
    return first[:start] + _tempered(new, old) + first[stop:]
