"""Runs what the manual shows, against a real MinIO. Commands that serve, erase or need weights have their own tests."""

import re
import secrets
import shlex
from pathlib import Path

import pytest

from chartlake.settings import Settings
from chartlake.settings.loading import load_settings
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.gate import Gate
from samples.__main__ import main as write_samples
from tests.support import commands
from tests.support.lakes import by_name, put, record

ROOT = Path(__file__).parents[2]
MANUAL = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
LAKE = "s3://records/lake"


def blocks(language):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [block for page in MANUAL for block in fence.findall(page.read_text(encoding="utf-8"))]


@pytest.mark.slow
def test_commands_and_python_examples_run(minio, tmp_path, monkeypatch):
    scans, _ = minio.new_bucket("scans"), minio.new_bucket("records")
    for place, name in ((tmp_path, "scans/a.pdf"), (scans, "inbox/scan-0042.pdf"), (scans, "archive/b.pdf")):
        put(place, name, record(name))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.toml").touch()
    lines = re.findall(
        r"(?m)^chartlake (?!deploy|serve|review|models|rebase|forget|tune)([^#\n]*?)\s*(?:#.*)?$", "".join(blocks("sh"))
    )
    assert len(lines) > 10
    for line in dict.fromkeys(lines):
        if "3fa85f64" in line:
            line = line.replace("3fa85f64", by_name(LAKE, "document_id")["b.pdf"][:8])
        run = commands.run(*shlex.split(line.replace("LAKE", LAKE)), HOME=tmp_path)
        # No one has reviewed anything in this lake.
        assert run.returncode == 0 or ("labels" in line and "chartlake review" in run.stderr), (line, run.stderr)

    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/lake").symlink_to(tmp_path / "lake")
    names = {"last_sequence": 0}
    for example in blocks("python"):
        exec(example, names)
    assert len(names["chunks"]) and len(names["sure"]) and (tmp_path / "tables.xlsx").exists()
    assert names["FAMILY"].parse("# Title")[0].regions[0].text == "Title"


@pytest.mark.slow
def test_the_tutorial_ends_in_a_plot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (_, _, _, *arguments), *others = map(shlex.split, "".join(blocks("shell")).splitlines())
    write_samples(arguments)
    for _, *arguments in others:
        run = commands.run(*arguments)
        assert run.returncode == 0, (arguments, run.stderr)
    page = (tmp_path / "tutorial/patient.html").read_text(encoding="utf-8")
    assert "<svg" in page and "Creatinine" in page


@pytest.mark.parametrize("example", blocks("toml"))
def test_settings_and_rules_load(example, tmp_path):
    (tmp_path / "ca.pem").touch()
    example = re.sub(r'"\.\.\."', lambda _: f'"{secrets.token_hex(24)}"', example.replace("/etc/chartlake/", ""))
    (file := tmp_path / "example.toml").write_text(example, encoding="utf-8")
    if example.startswith("["):
        assert Gate(Settings(quality_rules=file), Coder(Settings()))
    else:
        assert load_settings(file).model_fields_set
