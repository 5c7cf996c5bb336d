"""The commands that keep a lake whole."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from chartlake.apps.cli.options import (
    AsJson,
    Config,
    IcdEdition,
    IcdTable,
    LakeUri,
    PatientLinks,
    SourceUri,
    Workers,
    lake_store,
)
from chartlake.apps.cli.output import print_inert
from chartlake.errors import ExitCode, SettingsError

if TYPE_CHECKING:
    from chartlake.apps.integrity.repairing import Repair
    from chartlake.lake.damage import Damage

_FROM_A_BACKUP = "Restore it from a backup, or repair with --accept-loss."
# By fault, for what a repair leaves.
_NEXT_STEPS = {
    "wrong_key": "Restore it from a backup. Nothing can stand in for it.",
    "foreign": "Move it out of the lake.",
    "unknown": "Move it out of the lake, or repair with --accept-loss to delete it.",
    "newer": "Restore one backup whole, or repair with --accept-loss to go back to the journal's state.",
    "rows_lost": "The next ingest reads their pages again.",
    "checkpoints": "Their rows are whole. `chartlake backfill --outdated` reads those pages again.",
    "audit": "Only a backup can give entries back.",
}


def check(
    lake: LakeUri,
    repair: Annotated[bool, Option("--repair", help="Rebuild what is damaged, without reading a page.")] = False,
    accept_loss: Annotated[
        bool, Option("--accept-loss", help="With --repair: give up what only a backup could restore.")
    ] = False,
    workers: Workers = None,
    icd_table: IcdTable = None,
    icd_edition: IcdEdition = None,
    patient_links: PatientLinks = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Verify a lake's shards, key, references, checkpoints and audit trail. Exits with 1 if it is damaged."""
    from chartlake.apps.integrity.checking import check_lake
    from chartlake.settings.loading import load_settings

    if accept_loss and not repair:
        raise SettingsError("--accept-loss goes with --repair.")
    store = lake_store(lake, config)
    result: dict[str, Any] = {}
    if repair:
        from chartlake.apps.integrity.repairing import repair_lake

        given = {"icd_table": icd_table, "icd_edition": icd_edition, "patient_links": patient_links}
        done = repair_lake(store, load_settings(config, workers=workers, **given), accept_loss)
        damage, lines = done.remaining, _repair_lines(done)
        names = ("files_restored", "files_given_up", "documents_rebuilt", "documents_changed")
        result = {"found": _as_json(done.found)} | {name: getattr(done, name) for name in names}
    else:
        lines = list(map(str, damage := check_lake(store)))
    advice = "" if repair else " Run this command with --repair, or restore a backup."
    lines.append(f"The lake is damaged.{advice}" if damage else "The lake is whole.")
    result |= {"whole": not damage, "damage": _as_json(damage)}
    print_inert(json.dumps(result) if as_json else "\n".join(lines))
    raise Exit(ExitCode.COULD_NOT_RUN if damage else ExitCode.DONE)


def _repair_lines(done: "Repair") -> list[str]:
    lines = [f"Found: {each}" for each in done.found]
    lines += [f"Restored: {file}" for file in done.files_restored]
    lines += [f"Given up: {file}" for file in done.files_given_up]
    if done.documents_rebuilt:
        lines.append(f"Documents rebuilt from checkpoints and decisions: {done.documents_rebuilt}. No page was read.")
    if done.documents_changed:
        lines.append(
            f"Their rows differ from the lost ones in {done.documents_changed}, as the rules or settings do. "
            "`chartlake backfill --outdated` redoes these with a run's settings."
        )
    return lines + [f"Not repaired: {each} {_NEXT_STEPS.get(each.fault, _FROM_A_BACKUP)}" for each in done.remaining]


def _as_json(damage: Sequence["Damage"]) -> list[dict[str, Any]]:
    return [each._asdict() for each in damage]


def rebase(
    source: SourceUri,
    lake: LakeUri,
    old: Annotated[
        str | None, Option("--from", metavar="OLD", help="Where SOURCE was. By default, found by names and sizes.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would move; change nothing.")] = False,
    config: Config = None,
) -> None:
    """Tell a lake that files have moved to SOURCE. Their documents keep their ids and decisions."""
    from chartlake.apps.integrity.rebasing import rebase_source
    from chartlake.tasks.discover.source import Source
    from chartlake.tasks.landing.writer import LakeWriter

    store = lake_store(lake, config)
    (moved_to := Source(source, store.settings)).check()
    done = rebase_source(LakeWriter(store), moved_to, old, dry_run)
    lines = [f"Documents moved from {done.old} to {done.new}: {len(done.moved)}."]
    if done.doubles:
        lines.append(f"Second copies removed, which had landed at the new address: {len(done.doubles)}.")
    if done.conflicts:
        lines += ["Left as they are, since the lake has other content at their new address:", *done.conflicts]
    print_inert("\n".join([*lines, *["This was a dry run. Nothing was changed."] * dry_run]))
