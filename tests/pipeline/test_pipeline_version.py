"""`pipeline_version` changes when rows can, and not when a comment does."""

import shutil
from functools import cache
from pathlib import Path

import grimp
import pytest

import chartlake
from chartlake.tasks import pipeline_version
from chartlake.tasks.pipeline_version import code_digest, row_files

PACKAGE = Path(chartlake.__file__).parent
cached_meaning = cache(pipeline_version._meaning)


@pytest.mark.parametrize(
    ("file", "change", "is_new"),
    [
        ("tasks/clinical/units.py", lambda text: f"# A comment.\n\n{text}\n\n", False),
        ("tasks/clinical/units.py", lambda text: text.replace('"""', '"""Other words. ', 1), False),
        ("tasks/clinical/data/drugs.tsv", lambda text: f"# A comment.\n{text}", False),
        ("tasks/privacy/data/english.toml", lambda text: f"# A comment.\n{text}", False),
        ("tasks/clinical/units.py", lambda text: f"{text}\nLIMIT = 3\n", True),
        ("tasks/clinical/data/drugs.tsv", lambda text: f"{text}fictomycin\n", True),
        ("tasks/landing/rows.py", lambda text: text.replace("could not be read", "is unreadable"), True),
    ],
)
def test_only_what_code_and_data_say_counts(tmp_path, monkeypatch, file, change, is_new):
    monkeypatch.setattr(pipeline_version, "_meaning", cached_meaning)
    for each in row_files(PACKAGE):
        (copy := tmp_path / each.relative_to(PACKAGE)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(each, copy)
    before, text = code_digest(tmp_path), (tmp_path / file).read_text(encoding="utf-8")
    assert change(text) != text
    (tmp_path / file).write_text(change(text), encoding="utf-8")
    assert (code_digest(tmp_path) != before) == is_new


def test_all_code_that_extraction_and_the_gate_import_is_counted():
    graph = grimp.build_graph("chartlake", cache_dir=None)
    used = graph.find_upstream_modules("chartlake.tasks.extraction.stages")
    used |= graph.find_upstream_modules("chartlake.tasks.quality.gate")
    files = (file.relative_to(PACKAGE.parent).with_suffix("") for file in row_files(PACKAGE))
    counted = {".".join(file.parts).removesuffix(".__init__") for file in files}
    # Settings count by their values. The others make no row.
    left_out = ("cache", "errors", "processes", "settings")
    left_out += ("tasks.quality.data_docs", "tasks.redaction", "tasks.workers")
    assert {name for name in used - counted if not name.removeprefix("chartlake.").startswith(left_out)} == set()
