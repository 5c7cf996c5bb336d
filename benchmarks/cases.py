"""Checks documents against the `NAME.expected.json` beside each.

python -m benchmarks.cases FOLDER
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.readings import documents_in
from chartlake import Conversion, Converter
from chartlake.tasks.quality.measures import is_similar_name, normalise


def faults(expected: dict[str, Any], result: Conversion) -> Iterator[str]:
    rows = {
        name: result.table(name).to_dict("records") for name in ("fields", "lab_results", "medications", "diagnoses")
    }
    accepted = {name: [row for row in own if row["status"] == "accepted"] for name, own in rows.items()}
    for rule in expected.get("never_accepted", []):
        values = (row[rule["column"]] for row in accepted[rule["table"]])
        if any(
            value.casefold() == str(rule["equals"]).casefold() if isinstance(value, str) else value == rule["equals"]
            for value in values
        ):
            yield f"ACCEPTED {rule}"
    for name, value in expected.get("fields", {}).items():
        if not any((row["name"], row["value"]) == (name, value) for row in accepted["fields"]):
            yield f"not accepted: {name} {value}"
    for table, key, columns in (
        ("lab_results", "name", ("value", "unit")),
        ("medications", "name", ("dose", "frequency")),
        ("diagnoses", "text", ("code",)),
    ):
        for true in expected.get(table, []):
            named = [row for row in rows[table] if is_similar_name(true[key], row[key])]
            is_due = table != "medications" or all(true[column] for column in columns)
            right = [
                row
                for row in named
                if all(
                    not true[c] or (isinstance(row[c], str) and normalise(true[c]) == normalise(row[c]))
                    for c in columns
                )
            ]
            if not named or (is_due and not any(row["status"] == "accepted" for row in right)):
                yield f"{true}: {[[row[c] for c in (*columns, 'status', 'reason_codes')] for row in named]}"
    text, chunks = ("\n".join(result.table(name)["text"]) for name in ("pages", "chunks"))
    yield from (f"text lacks {words}" for words in expected.get("text_has", []) if words not in text)
    yield from (f"text has {words}" for words in expected.get("text_lacks", []) if words in text)
    yield from (f"chunks have {words}" for words in expected.get("chunks_lack", []) if words in chunks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    with Converter(workers=1) as converter:
        for path in documents_in(parser.parse_args().folder):
            if (expected := path.with_suffix(".expected.json")).exists():
                found = list(faults(json.loads(expected.read_text(encoding="utf-8")), converter.convert(path)))
                print(path.name, "differs" if found else "as expected", *(f"\n    {fault}" for fault in found))


if __name__ == "__main__":
    main()
