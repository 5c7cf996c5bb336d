"""One file in one call, with real weights. The patients are fictional."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

import chartlake
from chartlake.tables import DOCUMENT_TABLES
from samples import make_record, write_lines
from tests.support import commands
from tests.support.lakes import put, record

OF_A_LAKE = ["document_id", "chunk_id", "patient_pseudonym", "other_pseudonyms", "version"]
OF_A_RUN = ["run_id", "read_at", "source_etag", "source_modified"]


@pytest.fixture(scope="module")
def converter():
    with chartlake.Converter(workers=1, max_file_bytes="5MB") as converter:
        yield converter


def workers():
    return {child.pid for child in psutil.Process().children(recursive=True) if commands.is_alive(child)}


def test_it_gives_the_rows_and_the_markdown_of_an_ingest(converter, source, lake, ingest):
    source.mkdir()
    make_record(3, "discharge_summary", "zh").save(source / "scan.pdf", "ordinary")
    write_lines(source / "doubtful.pdf", ["Prescription", "MRN: 40000123", "Digoxin 125mg once daily"])
    write_lines(source / "mixed.pdf", ["Laboratory Report", "MRN: 40000123"], ["Page 2 of 2", "MRN: 51119876"])
    ingest(source, lake)
    opened = chartlake.open_lake(lake)
    assert sorted(opened.table("documents").status) == ["landed", "landed", "quarantined"]
    assert opened.table("chunks").needs_review.any()

    for document in opened.table("documents").itertuples():
        result = converter.convert(document.source_uri)
        for name in DOCUMENT_TABLES:
            ours, landed = result.table(name), opened.table(name, [document.document_id])
            assert list(ours.columns) == list(landed.columns)
            pd.testing.assert_frame_equal(
                *(f.drop(columns=OF_A_LAKE + OF_A_RUN, errors="ignore") for f in (ours, landed))
            )
        assert result.status == document.status
        assert commands.run("show", lake, document.document_id).stdout.endswith(
            result.markdown.split("---\n")[-1] + "\n"
        )


def test_a_converter_keeps_its_workers_and_threads_can_share_it(converter):
    converter.convert(record("first"))
    before = workers()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(converter.convert, [record(f"bed {number}") for number in range(8)]))
    assert [result.table("pages").text.item().split()[-1] for result in results] == [f"{n}." for n in range(8)]
    assert workers() == before


@pytest.mark.parametrize(
    ("content", "code"),
    [(b"", "empty_file"), (b"Dear colleague", "unsupported_format"), (bytes(6_000_000), "file_too_large")],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_gives_nothing_is_an_error_with_its_code(converter, content, code):
    with pytest.raises(chartlake.ConversionError, match=code) as raised:
        converter.convert(content)
    assert (raised.value.code, "backfill" in str(raised.value)) == (code, False)


def test_wrong_usage_says_what_to_do(converter, tmp_path):
    with pytest.raises(chartlake.ChartlakeError, match="no such file"):
        converter.convert(tmp_path)
    with pytest.raises(chartlake.ChartlakeError, match="Its tables are pages"):
        converter.convert(record("a")).table("runs")
    with pytest.raises(chartlake.ChartlakeError, match="Did you mean engine"):
        chartlake.convert(b"", engin="ppocr")


def test_the_call_loads_no_prefect_and_leaves_nothing_behind(tmp_path):
    put(tmp_path, "a.pdf", record("a"))
    (tmp_path / "scratch").mkdir()
    program = """
import sys, chartlake, psutil
print(chartlake.convert("a.pdf", scratch_folder="scratch").table("lab_results").value.item())
print({"prefect", "torch", "onnxruntime", "great_expectations"} & set(sys.modules), psutil.Process().children())
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "5.4\nset() []\n"
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.slow
def test_the_command_writes_markdown_or_json_and_says_when_a_page_failed(tmp_path, faults):
    put(tmp_path, "a.pdf", record("fine", "raise"))
    printed = commands.run("convert", tmp_path / "a.pdf", **faults.variables)
    assert (printed.returncode, "page_crashed" in printed.stderr) == (3, True)
    assert all(words in printed.stdout for words in ("Page 2 needs review", "| Glucose | 5.4 |"))

    put(tmp_path, "b.pdf", record("b"))
    assert commands.run("convert", tmp_path / "b.pdf", "--out", tmp_path / "b.json").returncode == 0
    written = json.loads((tmp_path / "b.json").read_text())
    assert (written["status"], written["lab_results"][0]["value"]) == ("landed", "5.4")
    assert "40000123" not in written["chunks"][0]["text"] and written["blocks"]
    assert commands.run("convert", tmp_path / "b.pdf", "--out", tmp_path / "b.pdf").returncode == 2
