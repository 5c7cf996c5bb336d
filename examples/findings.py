"""Prints what a lake holds: python examples/findings.py LAKE"""

import sys

import chartlake

SHOWN = {
    "fields": ["name", "value"],
    "lab_results": ["name", "value", "unit", "reference", "flag"],
    "medications": ["name", "dose", "route", "frequency"],
    "diagnoses": ["text", "code", "method"],
}


def print_findings(uri: str) -> None:
    for name, rows in chartlake.open_lake(uri).tables(*SHOWN).items():
        print(f"\n{name}: {len(rows)} rows, {(rows['status'] == 'accepted').sum()} accepted")
        if len(rows):
            print(rows[[*SHOWN[name], "status"]].head(8).fillna("").to_string(index=False, max_colwidth=40))


if __name__ == "__main__":
    print_findings(sys.argv[1])
