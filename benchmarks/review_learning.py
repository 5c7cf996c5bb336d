"""How many decisions approved proposals save: python -m benchmarks.review_learning [--site generated|own-wording]

100 digital records are reviewed from their labels, and all proposals are approved. The next 100 are then extracted
without and with them. `own-wording` prints the model-written names of `site_wording.csv` in place of the usual ones.
"""

import argparse
import csv
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from benchmarks.clinical_scores import key_fields
from benchmarks.readings import read_cached, second_reader
from chartlake.apps.review.proposals import propose
from chartlake.records.clinical import RowStatus
from chartlake.records.reasons import Reason
from chartlake.settings import Settings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.clinical.site_file import Term
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.measures import Share, normalise, score_key_fields
from chartlake.tasks.structure import build_structure
from samples import make_records
from samples.writing.content import load_entries

FAMILY = "development"
TABLES = ("diagnoses", "lab_results", "medications")
OF_NAMES_AND_CODES = {
    *(Reason.UNKNOWN_NAME, Reason.UNSURE_NAME, Reason.INCOMPLETE_NAME),
    *(Reason.NO_MATCH, Reason.WEAK_MATCH, Reason.UNKNOWN_CODE, Reason.CODE_DISAGREES, Reason.CODE_NOT_ALONE),
}


def use_own_wording():
    for row in csv.DictReader(Path(__file__).with_name("site_wording.csv").read_text().splitlines(), delimiter="|"):
        for entry in load_entries(row["kind"], FAMILY):
            if row["entry"] == entry.get("who", entry["en"]):
                entry.update(zh=row["zh"], en=row["en"])


def read_records(folder, count, seed):
    for record in make_records(count, seed, FAMILY):
        path = record.save(folder / f"{record.name}.pdf")
        readings = read_cached(path)
        yield record, path, readings


def extract_all(records, settings):
    vocabulary = load_vocabulary(settings)
    coder = Coder(settings, site_codes=vocabulary.diagnoses)
    for record, path, readings in records:
        content = extract_clinical(readings, build_structure(readings), second_reader(path, readings), vocabulary)
        coder.code_diagnoses(content)
        yield record, content


def label_of(record, table, row):
    name = "text" if table == "diagnoses" else "name"
    wanted = normalise(getattr(row, name))
    return next((each for each in getattr(record.labels, table) if normalise(getattr(each, name)) == wanted), None)


def reviewed(record, content):
    """A document's doubtful rows, as a reviewer who knows the labels leaves them."""
    rows = {"documents": [{"content_sha256": record.name}]} | {table: [] for table in TABLES}
    for table in TABLES:
        for row in (row for row in getattr(content, table) if row.status is RowStatus.REVIEW):
            label = label_of(record, table, row)
            verdict = (
                {"status": "accepted", "decision": "accept"} if label else {"status": "rejected", "decision": "reject"}
            )
            if label and table == "diagnoses":
                verdict |= {"code": label.right_code, "edition": "who"}
            rows[table].append(asdict(row) | verdict)
    return rows


def figures(extracted):
    counts, precision, codes = Counter(), Share(), Share()
    for record, content in extracted:
        precision += score_key_fields(record.labels.key_fields, key_fields(content)).accepted_precision
        for row in (row for table in ("fields", *TABLES) for row in getattr(content, table)):
            counts["all"] += row.status is RowStatus.REVIEW
            counts["names"] += not OF_NAMES_AND_CODES.isdisjoint(row.reason_codes)
        for row in content.diagnoses:
            if row.status is RowStatus.ACCEPTED and not row.printed_code:
                codes += Share(any(label.has_code(row.code) for label in record.labels.diagnoses), 1)
    return (
        f"{counts['names']} decisions on names and codes, {counts['all']} in all; "
        f"accepted key fields right {precision}; accepted matched codes right {codes}"
    )


def main(site, count, seed):
    if site == "own-wording":
        use_own_wording()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first = list(extract_all(read_records(folder, count, seed), Settings()))
        following = list(read_records(folder, count, seed + count))
        print(f"the first {count}: {figures(first)}")
        print(f"the next {count}, without proposals: {figures(extract_all(following, Settings()))}", flush=True)
        for least in (1, 2):
            proposals = propose((reviewed(*each) for each in first), Settings(), least)
            vocabulary = folder / f"{least}.csv"
            with vocabulary.open("w", newline="") as file:
                csv.writer(file).writerows([Term._fields, *(proposal.term for proposal in proposals)])
            kinds = dict(Counter(proposal.term.kind for proposal in proposals))
            found = figures(extract_all(following, Settings(vocabulary=vocabulary)))
            print(f"with --min-documents {least} and its proposals {kinds}: {found}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", default="own-wording", choices=("generated", "own-wording"))
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
