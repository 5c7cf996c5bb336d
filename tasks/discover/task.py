"""The Prefect task that plans a run."""

from collections.abc import Callable

from chartlake.records.ledger import Run
from chartlake.tasks.discover.plan import Plan, make_plan
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.discover.site_facts import FactsPlanner
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.prefect_task import pipeline_task, without_page_text


@pipeline_task("plan", "{run.run_id}")
def plan(
    run: Run,
    source: Source,
    writer: LakeWriter,
    selection: Selection,
    site: FactsPlanner,
    is_stopped: Callable[[], bool],
) -> Plan:
    """Compares the source's listing with the lake, and counts in `run` what needs no work."""
    with without_page_text():
        return make_plan(source, writer, selection, run.pipeline_version, run, site, is_stopped=is_stopped)
