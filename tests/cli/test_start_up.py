"""What a command does without: Prefect where no server is named, and the libraries that the gate does not use."""

import re
import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from chartlake.apps import prefect_server
from chartlake.apps.cli import app
from tests.support import commands
from tests.support.lakes import by_name, put, record

URL = "http://127.0.0.1:4200/api"


def test_a_run_without_a_server_does_not_import_prefect(source, lake):
    put(source, "a.pdf", record("a"))
    put(source, "empty.pdf", b"")
    done = commands.run("ingest", source, lake, PYTHONPROFILEIMPORTTIME=1)
    assert (done.returncode, by_name(lake)) == (3, {"a.pdf": "landed", "empty.pdf": "failed"})
    assert (" pyarrow\n" in done.stderr, " prefect\n" in done.stderr) == (True, False)


def test_one_page_starts_one_worker_and_more_pages_use_both(source, lake):
    def workers_started():
        return commands.run("ingest", source, lake, "--workers", 2, "--verbose").stderr.count("Started a worker")

    put(source, "a.pdf", record("a"))
    assert workers_started() == 1
    put(source, "a.pdf", record(*"abcdef"))
    assert workers_started() == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("home/profiles.toml", f'active = "site"\n[profiles.site]\nPREFECT_API_URL = "{URL}"'),
        ("prefect.toml", f'api.url = "{URL}"'),
        ("pyproject.toml", f'[tool.prefect]\napi.url = "{URL}"'),
        (".env", f"PREFECT_API_URL={URL}"),
    ],
)
def test_a_server_is_found_wherever_prefect_finds_one(tmp_path, monkeypatch, name, text):
    from prefect.settings import Settings

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    # Prefect reads its settings once in a process.
    monkeypatch.setattr("prefect.settings.get_current_settings", Settings)
    assert not prefect_server.has_server()
    put(tmp_path, name, text.encode())
    assert prefect_server.has_server()


def test_the_libraries_that_the_gate_leaves_out_load_when_they_are_used():
    program = """
import sys
from chartlake.tasks.workers.gate_imports import lean_imports
with lean_imports():
    import altair, jsonschema
    from scipy import stats
print(sorted({"altair", "jsonschema", "scipy.stats", "boto3"} & set(sys.modules)), jsonschema.validate(1, {}))
import boto3
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[] None\n"


def test_no_help_shows_a_python_type():
    def helps(command, *names):
        yield CliRunner().invoke(app, [*names, "--help"], env={"COLUMNS": "200"}).output
        for name, subcommand in getattr(command, "commands", {}).items():
            yield from helps(subcommand, *names, name)

    shown = "".join(helps(get_command(app)))
    assert re.findall(r"<[a-z |]+>|\{[A-Z]+\}|\[\[|[<>]=", shown) == []
    assert " forget [OPTIONS] LAKE [DOC] " in shown
    assert all(re.search(words, shown) for words in ("--port +PORT", "--config +FILE", r"--format +markdown\|json"))
