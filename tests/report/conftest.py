import shutil

import pytest

from samples import make_record, write_lines
from tests.support.runs import run_pipeline

HOSTILE = "<script>alert(1)</script>"
FORMULA = "=cmd|' /C calc'!A0"


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """A source, its lake after two runs, and their summaries. The second run has the trouble."""
    source, lake = (tmp_path_factory.mktemp(name) for name in ("source", "lake"))
    make_record(1, ["lab_report", "prescription"], "zh").save(source / "bundle.pdf", "digital")
    first = run_pipeline(source, lake)
    make_record(2, "discharge_summary", "en", planted="invalid").save(source / "summary.pdf", "digital")
    lines = ["Laboratory Report", "Patient Name: Zenobia Quillfeather", "MRN: 73918264", f"Department: {HOSTILE}"]
    table = ["Test\tResult\tUnit\tRange", f"{HOSTILE}\t5.4\tmmol/L\t3.9-6.1", f"Glucose\t{FORMULA}\tmmol/L\t3.9-6.1"]
    write_lines(source / "Quillfeather <img src=x onerror=alert(1)>.pdf", [*lines, *table, FORMULA])
    write_lines(source / "mixed.pdf", ["Discharge Summary", "MRN: 40000123", "Recovered well.", "MRN: 57300981"])
    (source / "=cmd|Quillfeather.pdf").write_bytes(b"")
    return source, lake, first, run_pipeline(source, lake)


@pytest.fixture
def copied(reported, lake):
    return shutil.copytree(reported[1], lake)
