"""The command that sums up one patient."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from chartlake.apps.cli.options import AsJson, Config, LakeUri, PatientName, lake_store
from chartlake.apps.cli.output import print_inert
from chartlake.errors import SettingsError


def patient(
    lake: LakeUri,
    patient: PatientName,
    out: Annotated[str | None, Option(metavar="FILE", help="Write an HTML file with plots.")] = None,
    language: Annotated[str | None, Option(metavar="en|zh", help="The language of the headings.")] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Show a patient's results over time, latest orders, diagnoses and allergies, each with its source."""
    from chartlake.apps.export.private_files import private_file
    from chartlake.apps.patient import rendering
    from chartlake.lake.reader import Lake
    from chartlake.settings.loading import load_settings
    from chartlake.tasks.landing.audit_chain import local_actor
    from chartlake.tasks.landing.writer import LakeWriter

    language = load_settings(config, report_language=language).report_language
    if out is not None and ("://" in out or Path(out).suffix.lower() not in (".html", ".htm")):
        raise SettingsError("--out takes a local file that ends in .html. For JSON, give --json and redirect it.")
    store = lake_store(lake, config)
    writer = LakeWriter(store)
    # A missing shard would look like a patient without those results or allergies.
    writer.require_whole()
    timeline = Lake(store).timeline(patient)
    documents = [row["document_id"] for row in timeline.rows["documents"]]
    writer.audit("export" if out else "view", local_actor(), documents, "patient")
    if out:
        with private_file(Path(out).expanduser()) as draft:
            draft.write_text(rendering.as_html(timeline, language), encoding="utf-8")
        print(*timeline.notes, f"Wrote {out}. It holds patient data.", sep="\n", file=sys.stderr)
    if as_json or not out:
        print_inert(rendering.as_json(timeline) if as_json else rendering.as_text(timeline, language))
