"""Says what a backfill would do. It changes nothing, but finishes a landing that another run has committed."""

from dataclasses import replace

from chartlake.lake.journal import read_journal
from chartlake.lake.layout import is_lake
from chartlake.records.ledger import RunCounts
from chartlake.runs.request import Request
from chartlake.scratch import scratch_folder
from chartlake.storage import open_store
from chartlake.tasks.discover.estimate import Estimate, estimate
from chartlake.tasks.discover.moves import refuse_moved_source
from chartlake.tasks.discover.plan import make_plan
from chartlake.tasks.discover.site_facts import FactsPlanner
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint, with_served_engine
from chartlake.tasks.pipeline_version import pipeline_version


def dry_run(request: Request) -> Estimate:
    settings = with_served_engine(request.settings)
    source, lake = request.open_places()
    with scratch_folder(settings.scratch_folder) as scratch:
        if not is_lake(lake):
            lake = open_store(scratch / "empty-lake")
            create_lake(lake)
        writer = LakeWriter(lake)
        writer.require_whole()
        was_pending = read_journal(lake)[0].is_pending
        site = FactsPlanner(settings, source, lake)
        plan = make_plan(source, writer, request.selection, pipeline_version(settings), RunCounts(), site, dry=True)
        if plan.listing_fault:
            raise plan.listing_fault
        if not settings.allow_copies:
            refuse_moved_source(plan.move)
        cost = estimate(plan.jobs, writer, settings.engine, engine_fingerprint(settings), settings.worker_count)
        return replace(cost, finished_landing=was_pending)
