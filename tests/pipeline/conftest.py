import pytest

from chartlake.flows import pipeline
from tests.support.open_gate import OpenGate


@pytest.fixture(autouse=True)
def open_gate(monkeypatch):
    monkeypatch.setattr(pipeline, "Gate", OpenGate)
