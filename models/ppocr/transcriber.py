"""Reads everything quickly, then reads again at full size only the places in doubt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from unicodedata import normalize

from rapidfuzz.distance import Levenshtein

from models.imaging.ink import Plane
from models.ppocr.recogniser import Recogniser, Transcript

_QUICK_STRETCH, _CAREFUL_STRETCH, _WIDE_STRETCH = 0.7, 0.95, 1.25
_SMALL_TYPE = 9.5
"""Type of fewer pixels than this in the file has no detail to spare for a quick reading."""
_SURE, _SURE_IN_SMALL_TYPE, _SURE_DIGIT = 0.75, 0.4, 0.9
_CONTEXT = 4
"""Characters to either side of a doubt that are read with it."""
_REPEATED_DIGITS = re.compile(r"(\d)\1\1+")
"""The model needs a blank step between equal characters, and a narrow line may have none to spare."""


class Transcriber:
    def __init__(self, quick: Recogniser, careful: Recogniser, text_size: float) -> None:
        is_small = text_size < _SMALL_TYPE
        self._first = (
            partial(careful.read, stretch=_CAREFUL_STRETCH) if is_small else partial(quick.read, stretch=_QUICK_STRETCH)
        )
        self._sure = _SURE_IN_SMALL_TYPE if is_small else _SURE
        self._again = partial(careful.read, stretch=_WIDE_STRETCH if is_small else _CAREFUL_STRETCH)

    def read(self, images: Sequence[Plane]) -> list[Transcript]:
        transcripts = self._first(images)
        # From the end of each line, so that a splice leaves the spans before it in place.
        doubts = [
            (index, span)
            for index, first in enumerate(transcripts)
            for span in _doubtful_spans(first, self._sure)[::-1]
        ]
        windows = [_window(transcripts[index], span, images[index].shape[1]) for index, span in doubts]
        crops = [images[index][:, window] for (index, _), window in zip(doubts, windows, strict=True)]
        for (index, span), window, again in zip(doubts, windows, self._again(crops), strict=True):
            width = images[index].shape[1]
            again = again.placed(window.start / width, window.stop / width)
            transcripts[index] = _spliced(transcripts[index], span, again)
        return transcripts


def _doubtful_spans(transcript: Transcript, sure: float) -> list[slice]:
    text = transcript.text
    if transcript.mean < 0.9:
        return [slice(0, len(text))]
    repeated = {index for match in _REPEATED_DIGITS.finditer(text) for index in range(*match.span())}
    spans: list[slice] = []
    for index, (character, confidence) in enumerate(zip(text, transcript.confidences, strict=True)):
        if confidence < (0.995 if index in repeated else _SURE_DIGIT if character.isdigit() else sure):
            start = index - _CONTEXT if index > 2 * _CONTEXT else 0
            if spans and start <= spans[-1].stop:
                start = spans.pop().start
            spans.append(slice(start, index + 1 + _CONTEXT if index + 2 * _CONTEXT < len(text) else len(text)))
    return spans


def _window(transcript: Transcript, span: slice, width: int) -> slice:
    centres = transcript.centres
    left = (centres[span.start - 1] + centres[span.start]) / 2 if span.start else 0
    right = (centres[span.stop - 1] + centres[span.stop]) / 2 if span.stop < len(centres) else 1
    start = min(int(left * width), width - 1)
    return slice(start, min(width, max(start + 1, round(right * width))))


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
    if start > stop or not new.text or (old.text and new.mean < old.mean):
        return first
    return first[:start] + _tempered(new, old) + first[stop:]
