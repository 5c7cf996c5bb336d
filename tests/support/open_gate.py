"""The real worker, with a gate that lets everything through. Tests of landing make hundreds of runs."""

from types import SimpleNamespace

from chartlake.tables import DOCUMENT_TABLES, schema_of
from chartlake.tasks.extraction.actions import ExtractionActions
from chartlake.tasks.workers import worker_main
from tests.support.steps import count_steps


class OpenGate:
    def check(self, tables, earlier_checks, run_id):
        return SimpleNamespace(
            tables={name: tables[name].select(schema_of(name).names) for name in DOCUMENT_TABLES}, checks=[]
        )


if __name__ == "__main__":
    ExtractionActions._gate = OpenGate()
    count_steps()
    worker_main.serve()
