"""Scores extraction on real pages that have a `NAME.labels.json` beside them.

python -m benchmarks.clinical_pages FOLDER
"""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.clinical_scores import Cost, extract, key_fields, lab_rows, with_interval
from benchmarks.readings import documents_in
from chartlake.tasks.quality.measures import (
    KeyField,
    KeyFieldScore,
    ScoredLabRow,
    Share,
    lab_rows_right,
    lab_rows_whole,
    score_key_fields,
)


def true_key_fields(labels: dict[str, Any]) -> list[KeyField]:
    fields = [
        KeyField("patient_id", labels["fields"].get("patient_id")),
        *(KeyField("lab_value", row["value"], row["name"]) for row in labels["lab_results"]),
        *(KeyField("dose", row["dose"], row["name"]) for row in labels["medications"]),
        *(KeyField("printed_code", row.get("code")) for row in labels["diagnoses"]),
    ]
    return [field for field in fields if field.value]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    right, whole, keys, cost = Share(), Share(), KeyFieldScore(), Cost()
    for path in documents_in(parser.parse_args().folder):
        if not (labels_path := path.with_suffix(".labels.json")).exists():
            continue
        labels, content = json.loads(labels_path.read_text(encoding="utf-8")), extract(path, cost)
        truth = [ScoredLabRow(*(row.get(column) for column in ScoredLabRow._fields)) for row in labels["lab_results"]]
        score = score_key_fields(true_key_fields(labels), key_fields(content))
        own_whole = lab_rows_whole(truth, lab_rows(content))
        right, whole, keys = right + lab_rows_right(truth, lab_rows(content)), whole + own_whole, keys + score
        print(f"{path.name:26} whole {own_whole!s:18} coverage {score.coverage!s:18} wrong {len(score.wrong)}")
    print(f"lab rows right {right}\nlab rows whole {whole}")
    print(f"accepted precision {with_interval(keys.accepted_precision)}\ncoverage {keys.coverage}\n{cost}")
    for field in keys.wrong:
        print("wrong:", field)


if __name__ == "__main__":
    main()
