import pytest

from chartlake.tasks.workers import process


@pytest.fixture(autouse=True)
def open_gate(monkeypatch):
    monkeypatch.setattr(process, "PROGRAM", "tests.support.open_gate")
