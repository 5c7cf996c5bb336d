"""Asks the three questions of docs/recipes.md about generated patients, and scores the dates of rows.

python -m benchmarks.patients FOLDER --count 30 --seed 7000

The scans and the lake stay in FOLDER, so a second run reads no page.
"""

import argparse
from collections import defaultdict
from datetime import date
from pathlib import Path

import duckdb

import chartlake
from benchmarks.running import CHARTLAKE, measure
from chartlake.tables import CLINICAL_TABLES
from chartlake.tasks.quality.measures import Share, is_similar_name, normalise_name, pair_up
from samples import make_patient, make_records

_PAGE = (Path(__file__).parents[1] / "docs/recipes.md").read_text(encoding="utf-8")
_QUERIES = {part.partition("\n")[0]: part.split("```sql")[1].partition("```")[0] for part in _PAGE.split("\n## ")[1:]}
_CREATININE, _HBA1C = ("肌酐", "Creatinine"), ("糖化血红蛋白", "Hemoglobin A1c")
_DATES = ("discharge_date", "admission_date", "collection_date", "visit_date", "report_date")


def _results(patient, names):
    return [
        (day, float(row.value))
        for day, record in patient.records.items()
        for row in record.labels.lab_results
        if row.name.startswith(names)
    ]


def _has_diabetes(patient):
    return any(row.has_code("E11.9") for record in patient.records.values() for row in record.labels.diagnoses)


def _verdict(is_whole, is_true, has_doubts):
    """An answer may lack what waits in review. It may never hold what is not so."""
    if is_true and is_whole:
        return "right"
    return "incomplete, with values in review" if is_true and has_doubts else "WRONG"


class Questions:
    def __init__(self, lake):
        self._database = duckdb.connect()
        for table in ("documents", "pages", *CLINICAL_TABLES):
            self._database.read_parquet(f"{lake}/{table}/*.parquet").create_view(table)
        self._cohort = {row["patient_pseudonym"] for row in self._ask(_QUERIES["A cohort"])}

    def test_over_time(self, patient, pseudonym):
        rows = self._ask(_QUERIES["A test over time"], patient=pseudonym)
        found = [(row["clinical_date"], row["standard_value"]) for row in rows]
        truth = _results(patient, _CREATININE)
        return _verdict(found == truth, set(found) <= set(truth), self._doubts(pseudonym, "lab_results"))

    def latest_orders(self, patient, pseudonym):
        day, record = max((day, each) for day, each in patient.records.items() if each.labels.medications)
        rows, truth = self._ask(_QUERIES["The latest orders"], patient=pseudonym), record.labels.medications
        sure = [row for row in rows if row["status"] == "accepted"]
        pairs = pair_up(
            truth,
            sure,
            lambda true, row: (
                is_similar_name(true.name, row["name"]) and normalise_name(true.dose) == normalise_name(row["dose"])
            ),
        )
        is_true = len(pairs) == len(sure) and all(row["clinical_date"] == day for row in rows)
        has_doubts = len(sure) < len(rows) or any(row["may_be_incomplete"] for row in rows)
        return _verdict(len(sure) == len(truth), is_true, has_doubts)

    def cohort(self, patient, pseudonym):
        belongs = _has_diabetes(patient) and any(value > 7 for _, value in _results(patient, _HBA1C))
        is_in = pseudonym in self._cohort
        return _verdict(is_in == belongs, is_in <= belongs, self._doubts(pseudonym, "lab_results", "diagnoses"))

    def dates(self):
        rows = " UNION ALL BY NAME ".join(f"FROM {table}" for table in CLINICAL_TABLES)
        return self._ask(f"SELECT source_uri, r.clinical_date FROM ({rows}) r JOIN documents USING (document_id)")

    def _doubts(self, pseudonym, *tables):
        query = "FROM {} WHERE patient_pseudonym = $patient AND status = 'review'"
        return any(self._ask(query.format(table), patient=pseudonym) for table in tables)

    def _ask(self, query, **parameters):
        return self._database.sql(query, params=parameters).to_arrow_table().to_pylist()


def _true_date(record):
    printed = {row.name: row.value for row in record.labels.fields}
    return next((date.fromisoformat(printed[name]) for name in _DATES if name in printed), None)


def run(folder, count, others, seed, quality):
    patients = [make_patient(seed + index, "second") for index in range(count)]
    files = {f"patient-{each.number}/{one.name}.pdf": one for each in patients for one in each.records.values()}
    files |= {f"others/{record.name}.pdf": record for record in make_records(others, seed, "second")}
    for name, record in files.items():
        if not (folder / "scans" / name).exists():
            record.save(folder / "scans" / name, quality)
    pattern = r"patient-(?P<patient>[^/]+)/"
    measure([CHARTLAKE, "backfill", "--workers", "1", folder / "scans", folder / "lake", "--patient-pattern", pattern])
    lake, questions = chartlake.open_lake(folder / "lake"), Questions(folder / "lake")
    print(dict(lake.table("documents").status.value_counts().items()))
    pseudonyms = [lake.pseudonym(patient.number) for patient in patients]
    for ask in (questions.test_over_time, questions.latest_orders, questions.cohort):
        verdicts = defaultdict(list)
        for index, patient in enumerate(patients):
            verdicts[ask(patient, pseudonyms[index])].append(seed + index)
        print(f"{ask.__name__}:", {verdict: len(seeds) for verdict, seeds in verdicts.items()}, *verdicts["WRONG"])
    right, missing = Share(), Share()
    for row in questions.dates():
        if truth := _true_date(files["/".join(row["source_uri"].split("/")[-2:])]):
            right += Share(row["clinical_date"] == truth, 1)
            missing += Share(row["clinical_date"] is None, 1)
    print(f"rows of dated records: {right} have the right date, {missing} have none")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=30, help="Patients, of five records each.")
    parser.add_argument("--others", type=int, default=16, help="Records of all types, for their dates.")
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--quality", default="ordinary")
    run(**vars(parser.parse_args()))
