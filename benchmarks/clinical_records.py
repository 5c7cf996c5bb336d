"""Scores extraction and coding on generated records.

python -m benchmarks.clinical_records --family second --count 220 --seed 9000
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.clinical_scores import Calibration, Cost, extract, key_fields, lab_rows, with_interval
from chartlake.records.clinical import ClinicalContent, RowStatus
from chartlake.tasks.quality.measures import (
    KeyFieldScore,
    Share,
    is_similar,
    is_similar_name,
    lab_rows_right,
    lab_rows_whole,
    normalise,
    normalise_name,
    pair_up,
    score_key_fields,
)
from samples import PLANTS, TYPES_WITH_DIAGNOSES, Labels, Record, make_record

# Weighted towards lab reports, which hold most key fields for each page that has to be read.
_MIX = (
    ("lab_report", True),
    ("prescription", False),
    ("lab_report", False),
    ("discharge_summary", True),
    ("radiology_report", False),
    ("lab_report", True),
    ("front_sheet", False),
    ("lab_report", False),
    ("outpatient_note", False),
    ("lab_report", True),
    ("admission_note", False),
    ("prescription", False),
    ("pathology_report", False),
)
QUALITIES = ("clean", "ordinary", "poor")
_LONG_TEXTS = ("findings", "impression")


def records(family: str, count: int, seed: int) -> Iterator[Record]:
    plants = cycle((None, *PLANTS, None))
    for index in range(count):
        doc_type, is_long = _MIX[index % len(_MIX)]
        planted = next(plants) if doc_type in TYPES_WITH_DIAGNOSES else None
        language = ("zh", "en")[index % 2]
        yield make_record(seed + index, doc_type, language, family=family, long=is_long, planted=planted)


def extracted(
    family: str, count: int, seed: int, qualities: Sequence[str], cost: Cost
) -> Iterator[tuple[Labels, str, ClinicalContent]]:
    with tempfile.TemporaryDirectory() as folder:
        for record, quality in zip(records(family, count, seed), cycle(qualities)):
            path = record.save(Path(folder, f"{record.name}.pdf"), quality)
            yield record.labels, quality, extract(path, cost, record.labels.icd_edition)
            path.unlink()


def fields_right(labels: Labels, content: ClinicalContent) -> Share:
    """Form fields, lab rows, orders and diagnoses, whatever their status. Long texts need only be similar."""
    fields = list(dict.fromkeys((row.name, row.value) for row in labels.fields))
    matched = pair_up(
        fields,
        content.fields,
        lambda true, row: (
            true[0] == row.name
            and (
                is_similar(true[1], row.value or "")
                if row.name in _LONG_TEXTS
                else normalise(true[1]) == normalise(row.value)
            )
        ),
    )
    orders = pair_up(
        labels.medications,
        content.medications,
        lambda true, row: (
            is_similar_name(true.name, row.name) and normalise_name(true.dose) == normalise_name(row.dose)
        ),
    )
    diagnoses = pair_up(labels.diagnoses, content.diagnoses, lambda true, row: is_similar_name(true.text, row.text))
    others = Share(
        len(matched) + len(orders) + len(diagnoses), len(fields) + len(labels.medications) + len(labels.diagnoses)
    )
    return others + lab_rows_right([row.row for row in labels.lab_results], lab_rows(content))


def measure(labels: Labels, content: ClinicalContent) -> dict[str, Share]:
    true_rows = [row.row for row in labels.lab_results]
    coded = [row for row in labels.diagnoses if not row.planted]
    planted = [row for row in labels.diagnoses if row.planted]
    accepted = [row for row in content.diagnoses if row.status is RowStatus.ACCEPTED]
    stated = [normalise_name(row.text) for row in content.diagnoses] + [
        normalise_name(row.name) for row in content.medications
    ]
    shares = {
        "page types right": Share(
            sum(content.pages[n].doc_type == page.doc_type for n, page in enumerate(labels.pages, 1)), len(labels.pages)
        ),
        "lab rows right": lab_rows_right(true_rows, lab_rows(content)),
        "lab rows whole": lab_rows_whole(true_rows, lab_rows(content)),
        "diagnoses with the right code": Share(
            len(pair_up(coded, content.diagnoses, lambda true, row: true.has_code(row.code))), len(coded)
        ),
        "planted codes accepted": Share(
            len(
                pair_up(
                    planted,
                    accepted,
                    lambda true, row: true.printed_code == row.printed_code and is_similar_name(true.text, row.text),
                )
            ),
            len(planted),
        ),
        "decoys taken for orders or diagnoses": Share(
            sum(normalise_name(decoy.text) in stated for decoy in labels.decoys), len(labels.decoys)
        ),
        "documents quarantined": Share(content.quarantine is not None, 1),
        "fields right": fields_right(labels, content),
    }
    if labels.doc_type == "radiology_report":
        shares["fields right, imaging reports"] = shares["fields right"]
    if len(labels.pages) > 1:
        shares["fields right, multi-page documents"] = shares["fields right"]
    return shares


def run(family: str, count: int, seed: int, qualities: Sequence[str]) -> None:
    totals: dict[str, Share] = defaultdict(Share)
    keys: dict[str, KeyFieldScore] = defaultdict(KeyFieldScore)
    calibration, cost = Calibration(), Cost()
    for labels, quality, content in extracted(family, count, seed, qualities, cost):
        keys[quality] += score_key_fields(labels.key_fields, key_fields(content))
        calibration.add(labels, content)
        for name, share in measure(labels, content).items():
            totals[name] += share
    overall = sum(keys.values(), KeyFieldScore())
    print(f"{count} records, {cost}\naccepted precision {with_interval(overall.accepted_precision)}")
    for quality, score in keys.items():
        print(f"  {quality}: accepted precision {score.accepted_precision}, coverage {score.coverage}")
    print(*(f"{name} {share}" for name, share in totals.items()), "calibration", *calibration.lines(), sep="\n")
    for field in overall.wrong:
        print("wrong:", field)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", default="development", choices=("development", "second"))
    parser.add_argument("--count", type=int, default=39)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--qualities", nargs="+", default=QUALITIES)
    run(**vars(parser.parse_args()))
