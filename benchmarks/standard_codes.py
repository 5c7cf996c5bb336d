"""The share of results and orders that get a standard name, a code and a standard amount.

python -m benchmarks.standard_codes FOLDER... [--details]
"""

import argparse
from collections import defaultdict
from pathlib import Path

from benchmarks.readings import documents_in, read_cached
from chartlake.records.clinical import LabResult, Medication
from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.quality.measures import Share
from chartlake.tasks.structure import build_structure

_PRINTED = {LabResult: ("name", "value", "unit"), Medication: ("name", "dose", "strength")}
_DERIVED = {
    LabResult: ("specimen", "standard_name", "loinc", "standard_value"),
    Medication: ("standard_name", "rxnorm", "drug_amount", "duration_days", "quantity"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--details", action="store_true", help="list every row, to check it against its page")
    arguments = parser.parse_args()
    vocabulary = load_vocabulary(ClinicalSettings())
    totals: dict[str, Share] = defaultdict(Share)
    for path in (path for folder in arguments.folders for path in documents_in(folder)):
        readings = read_cached(path)
        # Second readings change statuses only.
        content = extract_clinical(readings, build_structure(readings), lambda crops: [None] * len(crops), vocabulary)
        for row in (*content.lab_results, *content.medications):
            kind = type(row)
            for column in _DERIVED[kind]:
                totals[f"{kind.__name__}.{column}"] += Share(int(getattr(row, column) is not None), 1)
            if arguments.details:
                print(path.stem, *(getattr(row, column) for column in (*_PRINTED[kind], *_DERIVED[kind])), sep="\t")
    for name, share in sorted(totals.items()):
        print(name, share)


if __name__ == "__main__":
    main()
