"""The commands that only read a lake."""

import json
import sys
from typing import Annotated

from typer import Option

from chartlake.apps.cli.options import AsJson, Config, DocumentName, LakeUri, PatientName, lake_store
from chartlake.apps.cli.output import print_inert


def status(
    lake: LakeUri,
    limit: Annotated[
        int, Option(min=0, help="The most documents to name for each cause, and the most doubtful pages.")
    ] = 20,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Count a lake's documents, and list those that need a look, with the remedy, and the files that were skipped."""
    from chartlake.apps.overview.status import lake_status, status_text
    from chartlake.lake.damage import find_damage, without_damaged
    from chartlake.lake.skipped import all_skipped

    damage = find_damage(store := lake_store(lake, config))
    found = lake_status(without_damaged(store, damage), limit, damage, all_skipped(store))
    print_inert(json.dumps(found, ensure_ascii=False, default=str) if as_json else status_text(found))


def show(lake: LakeUri, document: DocumentName, config: Config = None) -> None:
    """Print one document as Markdown."""
    from chartlake.apps.lookup import document_names, find_document
    from chartlake.apps.overview.document import document_markdown
    from chartlake.lake.damage import find_damage
    from chartlake.lake.reader import Lake

    opened = Lake(store := lake_store(lake, config))
    print_inert(document_markdown(opened, find_document(document_names(opened), document)))
    if find_damage(store):
        print("Warning: the lake is damaged, so text or doubts may be missing. Run `chartlake check`.", file=sys.stderr)


def pseudonym(lake: LakeUri, patient: PatientName, config: Config = None) -> None:
    """Print a patient's pseudonym. It needs the lake's key."""
    from chartlake.lake.patients import pseudonyms_of
    from chartlake.tasks.landing.audit_chain import local_actor
    from chartlake.tasks.landing.writer import LakeWriter

    store = lake_store(lake, config)
    names = pseudonyms_of(store, patient)
    LakeWriter(store).audit("pseudonym", local_actor(), detail=names[0])
    print(*names, sep="\n")
