"""Scores the DOCX and HTML readers.

python -m benchmarks.files_without_pages PAGES/word                 against transcripts, and the same files as PDFs
python -m benchmarks.files_without_pages benchmarks/blind/set-1     the HTML sources of a blind set, against its labels
"""

import argparse
import json
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.clinical_scores import Cost, extract, key_fields
from benchmarks.labelled import score
from benchmarks.readings import read_cached
from chartlake.tasks.quality.measures import Share, is_key_field_right, pair_up
from chartlake.tasks.structure import build_structure


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def measure_docx(path: Path) -> dict[str, Share]:
    true = words(path.with_suffix(".txt").read_text(encoding="utf-8"))
    read = words(" ".join(build_structure(read_cached(path)).page_texts.values()))
    printed, found = (key_fields(extract(each, Cost())) for each in (path.with_suffix(".pdf"), path))
    accepted = [[key for key in keys if key.accepted] for keys in (printed, found)]
    print(
        path.name, "lacks", list(true - read), [key for key in printed if not pair_up([key], found, is_key_field_right)]
    )
    return {
        "words": Share((true & read).total(), true.total()),
        "key fields of the PDF": Share(len(pair_up(printed, found, is_key_field_right)), len(printed)),
        "accepted key fields of the PDF": Share(len(pair_up(*accepted, is_key_field_right)), len(accepted[0])),
        "key fields that the PDF has too": Share(len(pair_up(printed, found, is_key_field_right)), len(found)),
    }


def measure_html(path: Path) -> dict[str, Share]:
    labels = json.loads(path.with_suffix(".labels.json").read_text(encoding="utf-8"))
    outcome = score(labels, extract(path, Cost(), labels.get("icd_edition")))
    right, total = len(outcome.covered), len(outcome.covered) + len(outcome.reviewed) + len(outcome.missed)
    print(path.name, "wrong", outcome.wrong, "missed", len(outcome.missed), "reviewed", len(outcome.reviewed))
    return {
        "accepted precision": Share(right, right + len(outcome.wrong)),
        "coverage": Share(right, total),
        "found": Share(total - len(outcome.missed), total),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    totals: dict[str, Share] = defaultdict(Share)
    for folder in parser.parse_args().folders:
        for shares in (
            *map(measure_docx, sorted(folder.glob("*.docx"))),
            *map(measure_html, sorted(folder.glob("*.html"))),
        ):
            for name, share in shares.items():
                totals[name] += share
    print(*(f"{name} {share}" for name, share in totals.items()), sep="\n")
