"""Scores de-identification on generated records: are the identifiers gone, and all other words still there?

python -m benchmarks.deidentification [--count 160] [--family development] [--quality digital] [--show]
"""

import argparse
import dataclasses
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import rjieba
from rapidfuzz import fuzz

from benchmarks.readings import read_cached, second_reader
from chartlake.records.structure import Structure
from chartlake.settings import Settings
from chartlake.tasks.chunks import cut_chunks
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.coding import Coder
from chartlake.tasks.privacy.document import DocumentIdentifiers
from chartlake.tasks.privacy.spans import IdentifierSpan, fold
from chartlake.tasks.quality.measures import Share, normalise
from chartlake.tasks.structure import build_structure
from samples import make_records
from samples.labels import Mention

SETTINGS = Settings()
_WORD = re.compile(r"[\u3400-\u9fff]+|[A-Za-z]+|\d+(?:\.\d+)?")
_SAME_IDENTIFIER = 60
"""How like a true identifier a removed text must be to count as its misreading."""

Verdict = tuple[str, str, bool]
"""A measure, the text that it is about, and whether that was treated rightly."""


def chunk_text(structure: Structure, deidentify: Callable[[str], str]) -> str:
    chunks = cut_chunks("benchmark", structure, SETTINGS, deidentify)
    return "\n".join(text for chunk in chunks for text in (*chunk.heading_path, chunk.text))


def is_left(identifier: Mention, text: str) -> bool:
    """Whole, with one character misread, or, for a name in Latin letters, any one word of it."""
    whole = normalise(identifier.text)
    spellings = [re.escape(whole)]
    # One digit away from a birth date can be another true date.
    if len(whole) > 2 and identifier.kind != "birth_date":
        spellings += [rf"{re.escape(whole[:i])}[^\[\]]{re.escape(whole[i + 1 :])}" for i in range(len(whole))]
    words = re.findall(r"[A-Z][A-Za-z]{2,}", identifier.text) if "name" in identifier.kind else []
    if any(re.search(rf"\b{word}\b", text) for word in words):
        return True
    if len(words) == 1:
        # "Stone" is not left in "gallstones".
        return re.search(rf"\b(?=[A-Z])(?:{'|'.join(spellings)})\b", text) is not None
    return re.search("|".join(spellings), normalise(text)) is not None


def occurrences(value: str, text: str) -> int:
    spaced = r"\s*".join(map(re.escape, normalise(value)))
    return len(re.findall(rf"(?<![\d.]){spaced}(?!\.?\d)", "\n".join(map(normalise, text.split()))))


def verdicts(identifiers: Sequence[Mention], values: Sequence[str], plain: str, cleaned: str) -> Iterator[Verdict]:
    """Only what was read into the chunks counts: a running header, say, never reaches them."""
    for identifier in dict.fromkeys(identifiers):
        if is_left(identifier, plain):
            yield f"absent: {identifier.kind}", identifier.text, not is_left(identifier, cleaned)
    for value, printed in Counter(values).items():
        kept = occurrences(value, cleaned)
        for copy in range(min(printed, occurrences(value, plain))):
            yield "clinical values kept", value, copy < kept


def words_of(text: str) -> Iterator[range]:
    """Where the Latin words, the numbers and the Chinese words stand."""
    for run in _WORD.finditer(text):
        start = run.start()
        for word in [run[0]] if run[0].isascii() else rjieba.cut(run[0]):
            yield range(start, start + len(word))
            start += len(word)


def other_words(text: str, spans: Sequence[IdentifierSpan], identifiers: Sequence[Mention]) -> Iterator[Verdict]:
    """Each word outside the true identifiers. One that lost even a character counts as removed."""
    text = fold(text)
    removed = {index for span in spans for index in range(span.start, span.end)}
    rightly = {index for span in spans for index in _in_identifiers(text, span, identifiers)}
    for word in words_of(text):
        lost = removed.intersection(word)
        is_identifier = lost & rightly if text[word.start].isascii() else lost and lost <= rightly
        if not is_identifier:
            yield "other words kept", text[max(word.start - 12, 0) : word.stop + 12] if lost else "", not lost


def _in_identifiers(text: str, span: IdentifierSpan, identifiers: Sequence[Mention]) -> Iterator[int]:
    """The characters of a span that are a true identifier, or a word of one, as it was read."""
    removed = text[span.start : span.end].lower()
    for identifier in identifiers:
        true = fold(identifier.text).lower()
        for piece in {true, *(word for word in true.split() if len(word) > 2)}:
            # With one of its two characters misread, a short Chinese name is only half the same.
            least = 50 if len(piece) == len(removed) == 2 else _SAME_IDENTIFIER
            if found := fuzz.partial_ratio_alignment(piece, removed, score_cutoff=least):
                is_all = len(removed) <= len(piece)
                start, end = (0, len(removed)) if is_all else (found.dest_start, found.dest_end)
                yield from range(span.start + start, span.start + end)


def judge(
    structure: Structure, found: DocumentIdentifiers, identifiers: Sequence[Mention], values: Sequence[str]
) -> Iterator[Verdict]:
    yield from verdicts(identifiers, values, chunk_text(structure, str), chunk_text(structure, found.remove))
    for block in structure.blocks:
        if not block.running:
            yield from other_words(block.text, found.find(block.text), identifiers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=160)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--family", default="development")
    parser.add_argument("--quality", default="digital")
    parser.add_argument("--show", action="store_true", help="list each miss")
    arguments = parser.parse_args()
    vocabulary, coder = load_vocabulary(SETTINGS), Coder(SETTINGS)
    shares: defaultdict[str, defaultdict[str, Share]] = defaultdict(lambda: defaultdict(Share))
    with tempfile.TemporaryDirectory() as folder:
        for record in make_records(arguments.count, seed=arguments.seed, family=arguments.family):
            path = record.save(Path(folder, f"{record.name}.pdf"), arguments.quality)
            readings = read_cached(path)
            structure = build_structure(readings)
            content = extract_clinical(readings, structure, second_reader(path, readings), vocabulary)
            coder.code_diagnoses(content)
            nothing = dataclasses.replace(content, fields=[], lab_results=[], medications=[], diagnoses=[])
            truth = record.labels.identifiers, record.labels.clinical_values
            for case, extracted in (("With extraction", content), ("As if extraction had found nothing", nothing)):
                for measure, text, is_right in judge(structure, DocumentIdentifiers(extracted, structure), *truth):
                    for name in {measure, measure.partition(":")[0]}:
                        shares[case][name] += Share(int(is_right), 1)
                    if arguments.show and not is_right:
                        print(f"{record.name}\t{case}\tnot {measure}\t{text!r}")
    for case, measures in shares.items():
        print(case, *(f"  {name:28}{share}" for name, share in sorted(measures.items())), sep="\n")


if __name__ == "__main__":
    main()
