"""Whose document it is and when it dates from: what the site says of it, and what its rows say."""

from chartlake.settings import Settings
from chartlake.tables import Tables
from chartlake.tasks.chunks.embedding import with_embeddings
from chartlake.tasks.context.contradictions import with_contradictions
from chartlake.tasks.context.dates import with_dates
from chartlake.tasks.context.links import with_links


def with_context(tables: Tables, settings: Settings) -> Tables:
    """For rows whose statuses are final: links ids, quarantines misfiled documents, and fills types and dates."""
    tables = with_dates(with_contradictions(with_links(tables, settings), settings.patient_id_kind))
    return with_embeddings(tables, settings)
