"""chartlake as a dependency of a project that has its own `flows/`, `tasks.py` and `models/`."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from samples import write_lines
from tests.support.lakes import by_name
from tests.support.prefect_server import PrefectServer

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]
PROGRAM = """
import sys
import chartlake, flows.nightly, models.own, tasks
from chartlake.flows.ingest import ingest
from prefect import flow

assert chartlake.__file__.startswith(sys.prefix), chartlake.__file__
print(flows.nightly.NAME, models.own.NAME, tasks.NAME)
print(flow(name="theirs")(lambda: ingest("scans", "lake", options={"workers": 1}))()["documents_landed"])
print(chartlake.convert("scans/a.png", workers=1).table("fields").value.item())
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("chartlake", "flows", "installed", "models", "tasks"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("LICENSE", "NOTICE", "README.md", "prefect.yaml", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run(["git", *author, *command], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.slow)])
def python(request, repository, tmp_path_factory):
    """Of a new environment that has chartlake installed, and borrows the dependencies of this one."""
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    package = f"git+file://{repository}"
    if request.param == "wheel":
        # By way of the source archive.
        subprocess.run([*UV, "build", "--out-dir", folder / "dist", repository], check=True)
        (package,) = folder.glob("dist/*.whl")
    subprocess.run([*UV, "pip", "install", "--no-deps", "--python", folder, package], check=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert {path.name for path in site.iterdir() if path.is_dir() and "-" not in path.name} == {"chartlake", "flows"}
    return folder / "bin/python"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with PrefectServer(tmp_path_factory.mktemp("prefect")) as server:
        yield server


def run(command, folder, **variables):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=clean | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_flow_runs_as_a_sub_flow_and_convert_reads_a_scan(python, server, tmp_path):
    for name in ("flows/__init__", "flows/nightly", "flows/ingest", "models/__init__", "models/own", "tasks"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.py").write_text(f"NAME = {name!r}")
    (tmp_path / "prefect.yaml").write_text("name: another-project")
    (tmp_path / "scans").mkdir()
    write_lines(tmp_path / "scans/a.png", ["Clinic Note", "MRN: 40000123"])

    printed = run([python, "-c", PROGRAM], tmp_path, **server.variables)

    assert printed.splitlines() == ["flows/nightly models/own tasks", "1", "40000123"]
    assert by_name(tmp_path / "lake") == {"a.png": "landed"}
    deployed = run([python.with_name("chartlake"), "deploy"], tmp_path, PYTHONPATH=".", **server.variables)
    assert "chartlake-ingest/cpu" in deployed


def test_the_released_names_work_and_shadow_no_module_of_the_project(python, tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/report.py").write_text("report = 'theirs'")
    program = """
from prefect.flows import load_flow_from_entrypoint as load
print(*(load(f"flows.{name}:{name}").name for name in ("ingest", "backfill", "retention")))
from flows.report import report
print(report)
"""
    assert run([python, "-c", program], tmp_path) == "chartlake-ingest chartlake-backfill chartlake-retention\ntheirs\n"
    (tmp_path / "flows/report.py").unlink()
    assert run([python, "-c", "from flows.report import report; print(report.name)"], tmp_path) == "chartlake-report\n"
