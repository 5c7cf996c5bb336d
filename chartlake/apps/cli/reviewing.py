"""The commands that put a lake's values before people."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from chartlake.apps.cli.options import Config, Host, LakeUri, Port, lake_store
from chartlake.errors import SettingsError


class Format(StrEnum):
    XLSX = "xlsx"
    JSON = "json"
    MARKDOWN = "markdown"
    LABELS = "labels"
    FHIR = "fhir"


_BY_SUFFIX = {".xlsx": Format.XLSX, ".json": Format.JSON, ".md": Format.MARKDOWN, ".markdown": Format.MARKDOWN}


def review(
    lake: LakeUri,
    host: Host = "127.0.0.1",
    port: Port = 8765,
    config: Config = None,
) -> None:
    """Serve the page on which people accept, correct or reject doubtful values."""
    from chartlake.apps.review.server import serve
    from chartlake.settings.loading import load_settings

    serve(lake_store(lake, config), load_settings(config), host, port)


def propose(
    lake: LakeUri,
    out: Annotated[Path, Option(metavar="FILE", help="A new CSV file: the site's vocabulary, then the proposals.")],
    min_documents: Annotated[int, Option(min=1, help="In how many files people must have decided alike.")] = 1,
    config: Config = None,
) -> None:
    """Propose diagnoses, tests and drugs for the site's vocabulary, from reviewers' decisions."""
    from chartlake.apps.review.proposals import write_proposals
    from chartlake.settings.loading import load_settings

    if out.expanduser().exists():
        raise SettingsError(f"{out} exists. Give --out a new file, so that no proposal applies before it is approved.")
    proposals = write_proposals(lake_store(lake, config), load_settings(config), out.expanduser(), min_documents)
    advice = (
        f"Proposals: {len(proposals)}, at the end of {out}. Delete those that you do not approve, name the file in the "
        "setting `vocabulary`, then run `chartlake backfill --outdated`. No page is read again."
    )
    print(advice if proposals else "The decisions hold no new name or code to propose.")


def export(
    lake: LakeUri,
    out: Annotated[Path, Option(metavar="FILE", help="An .xlsx, .json or .md file; for labels or fhir, a new folder.")],
    form: Annotated[Format | None, Option("--format", case_sensitive=False, help="By default, as FILE ends.")] = None,
    documents: Annotated[
        list[str] | None, Option("--document", metavar="DOC", help="Only this document. Can be repeated.")
    ] = None,
    since: Annotated[
        Path | None, Option(metavar="FOLDER", help="For fhir: only what has changed since this earlier export.")
    ] = None,
    config: Config = None,
) -> None:
    """Write the clinical tables for Excel or as FHIR, documents as JSON or Markdown, or finished ones as labels."""
    from chartlake.apps.export import export_lake
    from chartlake.settings.loading import load_settings

    form = form or _BY_SUFFIX.get(out.suffix.lower())
    if form is None:
        raise SettingsError("End --out in .xlsx, .json or .md, or give --format.")
    if since and (form is not Format.FHIR or documents):
        raise SettingsError("--since continues a FHIR export of a whole lake. Give --format fhir, and no --document.")
    store, settings = lake_store(lake, config), load_settings(config)
    print(export_lake(store, settings, form, out.expanduser(), documents or (), since and since.expanduser()))
