"""One small lake with the documents of two fictional patients, a second copy of one, and a quarantined file."""

import shutil
from functools import cache
from types import SimpleNamespace

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from chartlake import open_lake
from chartlake.apps.cli import app
from chartlake.lake import layout
from chartlake.storage import open_store
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from samples import write_lines
from tests.review.site import rows_in
from tests.support.runs import run_pipeline

ORLA, WANG = "00412345", "00765432"
SCRIPT = "<script>alert(1)</script>"
_ORLA = f"Patient Name: Orla Fictional\tMRN: {ORLA}"
_HEAD = "Test\tResult\tUnit\tRange"
DOCUMENTS = {
    "january.pdf": [
        [
            "Laboratory Report",
            _ORLA,
            "Collection Date: 2025-01-15",
            _HEAD,
            "Creatinine\t88\tumol/L\t45-90",
            "HbA1c\t8.2\t%\t4.0-6.0",
            "CRP\t<0.5\tmg/L\t0-5",
        ]
    ],
    "june.pdf": [
        [
            "Laboratory Report",
            _ORLA,
            "Collection Date: 2025-06-20",
            _HEAD,
            "Creatinine\t1.3\tmg/dL\t0.5-1.0",
            "HbA1c\t7.4\t%\t4.0-6.0",
            "Potassium\t54\tmmol/L\t3.5-5.3",
        ]
    ],
    "undated.pdf": [["Laboratory Report", _ORLA, _HEAD, "Sodium\t139\tmmol/L\t135-145"]],
    "prescription.pdf": [
        ["Prescription", _ORLA, "Date: 2025-01-16", "Medications", "1. Metformin 500 mg by mouth twice daily"]
    ],
    "discharge.pdf": [
        [
            "Discharge Summary",
            _ORLA,
            "Sex: Female\tDate of Birth: 1961-04-23",
            "Admission Date: 2025-03-13\tDischarge Date: 2025-03-18",
            "Allergies: Penicillin",
            "Medications on Admission",
            "1. Amlodipine 5 mg by mouth daily",
            "Discharge Diagnoses",
            "1. Type 2 diabetes mellitus without complications (E11.9)",
        ],
        [
            "Discharge Medications",
            "1. Metformin 500 mg, take 2 tablets by mouth twice daily",
            "2. Digoxin 125mg by mouth daily",
            "Stopped Medications",
            "1. Ibuprofen 400 mg",
        ],
    ],
    "mixed.pdf": [
        ["Laboratory Report", _ORLA, _HEAD, "Urea\t6.1\tmmol/L\t2.5-7.8", "Page 1 of 2"],
        ["Laboratory Report", "MRN: 70007111", _HEAD, "Urea\t9.9\tmmol/L\t2.5-7.8", "Page 2 of 2"],
    ],
    "门诊 #1.pdf": [
        [
            "门诊病历",
            f"姓名：王虚构\t性别：男\t病案号：{WANG}",
            "就诊日期：2025-02-11",
            "过敏史：否认青霉素过敏",
            "辅助检查：糖化血红蛋白 6.4%",
            "诊断：2型糖尿病",
            "处方：阿莫西林胶囊 0.25g 每次2粒 口服 每日三次",
        ]
    ],
}


@cache
def _built(folder):
    (folder / "source").mkdir(parents=True)
    for name, pages in DOCUMENTS.items():
        write_lines(folder / "source" / name, *pages)
    shutil.copy(folder / "source/june.pdf", folder / "source/second copy.pdf")
    run_pipeline(folder / "source", folder / "lake")
    shutil.copytree(folder / "source", folder / "pristine")
    return folder


def _ids(lake):
    return {row["source_uri"].rpartition("/")[2]: row["document_id"] for row in rows_in(lake, "documents")}


@pytest.fixture
def chart(tmp_path_factory, tmp_path):
    """A copy of the lake. The lake names its source, so that stays in one place and is put back afterwards."""
    built = _built(tmp_path_factory.getbasetemp() / "handover-chart")
    lake, source = shutil.copytree(built / "lake", tmp_path / "lake"), built / "source"
    yield SimpleNamespace(path=lake, lake=open_lake(lake), source=source, ids=_ids(lake))
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(built / "pristine", source)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def last_audit_entry(chart):
    return read_shard(open_store(chart.path), layout.AUDIT, 0).to_pylist()[-1]


def revise(chart, names, **edits):
    """Lands new versions of documents. Each edit takes a row of its table, and gives changes, or None to drop it."""

    def plan(landing):
        tables = dict(landing.stored_rows([chart.ids[name] for name in names]))
        for table, edit in edits.items():
            rows = [row | changes for row in tables[table].to_pylist() if (changes := edit(row)) is not None]
            tables[table] = pa.Table.from_pylist(rows, tables[table].schema)
        landing.upsert(with_versions(tables))

    LakeWriter(open_store(chart.path)).commit(plan)
