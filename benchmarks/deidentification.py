"""Scores de-identification on generated records: are the identifiers gone, and the clinical values still there?

python -m benchmarks.deidentification [--count 160] [--family development] [--quality digital] [--show]
"""

import argparse
import dataclasses
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.readings import read_cached, second_reader
from chartlake.records.structure import Structure
from chartlake.settings import Settings
from chartlake.tasks.chunks import cut_chunks
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.coding import load_coder
from chartlake.tasks.privacy import deidentifier
from chartlake.tasks.quality.measures import Share, normalise
from chartlake.tasks.structure import build_structure
from samples import make_records
from samples.labels import Labels, Mention

SETTINGS = Settings()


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


def verdicts(labels: Labels, plain: str, cleaned: str) -> Iterator[tuple[str, str, bool]]:
    """Only what was read into the chunks counts: a running header, say, never reaches them."""
    for identifier in dict.fromkeys(labels.identifiers):
        if is_left(identifier, plain):
            yield f"absent: {identifier.kind}", identifier.text, not is_left(identifier, cleaned)
    for value, printed in Counter(labels.clinical_values).items():
        kept = occurrences(value, cleaned)
        for copy in range(min(printed, occurrences(value, plain))):
            yield "kept", value, copy < kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=160)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--family", default="development")
    parser.add_argument("--quality", default="digital")
    parser.add_argument("--show", action="store_true", help="list each miss")
    arguments = parser.parse_args()
    vocabulary, coder = load_vocabulary(SETTINGS), load_coder(SETTINGS)
    shares: defaultdict[str, defaultdict[str, Share]] = defaultdict(lambda: defaultdict(Share))
    seconds, pages = 0.0, 0
    with tempfile.TemporaryDirectory() as folder:
        for record in make_records(arguments.count, seed=arguments.seed, family=arguments.family):
            path = record.save(Path(folder, f"{record.name}.pdf"), arguments.quality)
            readings = read_cached(path)
            structure = build_structure(readings)
            content = extract_clinical(readings, structure, second_reader(path, readings), vocabulary)
            coder.code_diagnoses(content)
            nothing = dataclasses.replace(content, fields=[], lab_results=[], medications=[], diagnoses=[])
            plain = chunk_text(structure, str)
            for case, found in (("With extraction", content), ("As if extraction had found nothing", nothing)):
                started = time.process_time()
                cleaned = chunk_text(structure, deidentifier(found, structure, SETTINGS))
                seconds, pages = seconds + time.process_time() - started, pages + len(readings)
                for measure, text, is_right in verdicts(record.labels, plain, cleaned):
                    for name in {measure, measure.partition(":")[0]}:
                        shares[case][name] += Share(int(is_right), 1)
                    if arguments.show and not is_right:
                        print(f"{record.name}\t{case}\tnot {measure}\t{text}")
    for case, measures in shares.items():
        print(case, *(f"  {name:28}{share}" for name, share in sorted(measures.items())), sep="\n")
    print(f"De-identifying and chunking: {1000 * seconds / pages:.0f} ms of CPU a page")


if __name__ == "__main__":
    main()
