"""A gate that lets everything through. The real one costs a second a run, and tests of landing make hundreds."""

from chartlake.tables import DOCUMENT_TABLES, schema_of
from chartlake.tasks.quality.gate import Gate, Verdict


class OpenGate(Gate):
    def warm_up(self):
        pass

    def check(self, tables, earlier_checks, run_id):
        return Verdict({name: tables[name].select(schema_of(name).names) for name in DOCUMENT_TABLES}, [], held=False)
