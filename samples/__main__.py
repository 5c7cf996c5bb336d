"""`python -m samples OUT_DIR` writes fictional scanned records."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from samples import DOC_TYPES, QUALITIES, Record, make_patient, make_records
from samples.writing.content import FAMILIES


def _records(options: argparse.Namespace) -> Iterator[tuple[str, Record]]:
    """Each with the name of its folder."""
    if options.patients:
        patients = (make_patient(options.seed + index, options.family) for index in range(options.count))
        return ((patient.number, record) for patient in patients for record in patient.records.values())
    records = make_records(options.count, options.seed, options.family, options.type or DOC_TYPES)
    return (("", record) for record in records)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m samples", description="Writes fictional medical records.")
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR")
    parser.add_argument("--count", type=int, default=5, help="how many records or patients (default: 5)")
    parser.add_argument("--seed", type=int, default=0, help="of the first record (default: 0)")
    parser.add_argument("--family", choices=FAMILIES, default="development", help="the set of layouts and fonts")
    parser.add_argument("--quality", choices=QUALITIES, default="ordinary", help="default: ordinary")
    parser.add_argument("--type", choices=DOC_TYPES, action="append", help="may be repeated (default: each in turn)")
    parser.add_argument("--labels", action="store_true", help="also write NAME.labels.json and NAME.txt")
    parser.add_argument("--patients", action="store_true", help="write patients, each a folder of five dated records")
    options = parser.parse_args(arguments)
    if options.count < 1:
        parser.error("--count must be 1 or more")
    try:
        for folder, record in _records(options):
            is_picture = len(record.pages) == 1 and record.labels.language == "en" and options.quality != "digital"
            path = record.save(
                options.out_dir / folder / f"{record.name}.{'jpg' if is_picture else 'pdf'}", options.quality
            )
            if options.labels:
                path.with_suffix(".labels.json").write_text(record.labels.to_json(), "utf-8")
                path.with_suffix(".txt").write_text("\n\f".join(page.text for page in record.labels.pages), "utf-8")
            print(path)
    except OSError as error:
        parser.exit(1, f"Cannot write {error.filename}: {error.strerror}. Choose a folder that you can write to.\n")


if __name__ == "__main__":
    main()
