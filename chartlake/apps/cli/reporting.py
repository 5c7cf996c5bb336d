"""The commands that account for a lake: its quality, and who did what."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from chartlake.apps.cli.options import AsJson, Config, LakeUri, lake_store
from chartlake.apps.cli.output import refuse_binary_name
from chartlake.errors import ChartlakeError, SettingsError

if TYPE_CHECKING:
    from chartlake.tasks.landing.audit_chain import AuditEntry

Since = Annotated[str | None, Option(metavar="DATE", help="From this date or time on.")]
Until = Annotated[str | None, Option(metavar="DATE", help="Up to the end of this date, or before this time.")]

_IDS_SHOWN = 3


def report(
    lake: LakeUri,
    out: Annotated[
        str, Option(metavar="FILE", help="The HTML file. Its figures go beside it, with the ending .json.")
    ] = "report.html",
    since: Since = None,
    until: Until = None,
    language: Annotated[str | None, Option(metavar="en|zh", help="The language that it opens in.")] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Write the quality report of a period, by default of all time."""
    from chartlake.settings.loading import load_settings
    from chartlake.tasks.discover.periods import parse_period
    from chartlake.tasks.report import rendering
    from chartlake.tasks.report.figures import period_figures
    from chartlake.tasks.report.words import Messages

    settings = load_settings(config, report_language=language)
    page, period = _page_path(out), parse_period(since, until)
    figures = period_figures(lake_store(lake, config), *period, settings)
    beside = page.with_suffix(".json")
    if beside != page and beside.is_file() and not _holds_figures(beside):
        raise SettingsError(f"The report's figures would replace {beside}, which is no report's. Give another --out.")
    # With a name that ends in .json, the second takes the place of the first.
    files = {page: rendering.as_html(figures, settings.report_language), beside: rendering.as_json(figures)}
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ChartlakeError(f"Cannot write {error.filename or page}: {error.strerror}. Give another --out.") from None
    verdict = Messages("en").finding(figures["verdict"], "says")
    print(f"{verdict} Wrote {' and '.join(map(str, files))}.", file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(figures))


def _page_path(out: str) -> Path:
    if "://" in out:
        raise SettingsError("--out takes a local file. The deployment chartlake-report writes to the lake.")
    page = Path(out).expanduser()
    if page.is_dir() or out.endswith("/"):
        return page / "report.html"
    refuse_binary_name(page, "End --out in .html. A browser can print that page as a PDF.")
    return page


def _holds_figures(file: Path) -> bool:
    with suppress(OSError, ValueError), file.open("rb") as stream:
        # An export is a list, and may be too large to parse.
        return stream.read(1) == b"{" and {"chartlake_version", "verdict"} <= json.loads(file.read_bytes()).keys()
    return False


def audit(
    lake: LakeUri,
    since: Since = None,
    until: Until = None,
    document: Annotated[str | None, Option(metavar="DOC", help="Only entries about this document.")] = None,
    anchor: Annotated[
        str | None, Option(metavar="HASH", help="A last hash that you noted earlier. The trail must still hold it.")
    ] = None,
    config: Config = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each entry, a line each.")] = False,
) -> None:
    """List the audit trail, and verify all of it. Exits with 1 if it is broken."""
    from chartlake.apps.audit.lookup import id_prefix
    from chartlake.apps.audit.trail import Trail
    from chartlake.tasks.discover.periods import parse_period

    start, end = parse_period(since, until)
    store = lake_store(lake, config)
    prefix = id_prefix(store, document) if document else None
    trail = Trail(store, anchor)
    for entry in trail.entries():
        is_wanted = prefix is None or any(str(each).startswith(prefix) for each in entry.document_ids)
        if is_wanted and (not start or entry.at >= start) and (not end or entry.at < end):
            print(json.dumps(entry._asdict() | {"at": entry.at.isoformat()}) if as_json else _as_line(entry))
    if trail.breaks:
        print(*trail.breaks, sep="\n", file=sys.stderr)
        raise ChartlakeError(
            "The audit trail is broken. Keep a copy of the lake as it is, and compare it with a backup."
        )
    last = f"Entries: {trail.head.sequence}. Last hash: {trail.head.hash}" if trail.head else "It has no entries."
    print(f"The audit trail is intact. {last}", file=sys.stderr if as_json else sys.stdout)


def _as_line(entry: "AuditEntry") -> str:
    ids = [str(each)[:8] for each in entry.document_ids[:_IDS_SHOWN]]
    if more := len(entry.document_ids) - len(ids):
        ids.append(f"and {more} more")
    about = "  ".join(filter(None, [entry.actor, " ".join(ids), entry.detail]))
    line = f"{entry.sequence:6}  {entry.at:%Y-%m-%dT%H:%M:%SZ}  {entry.action:8}  {about}"
    # A name must not be able to steer the terminal, or to pose as a further entry.
    return "".join(character if character.isprintable() else "\ufffd" for character in line)
