"""The commands for choosing and changing engines."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from chartlake.apps.cli.options import AsJson, Config, IcdEdition, IcdTable, Workers, lake_store
from chartlake.apps.cli.output import print_inert
from chartlake.errors import ExitCode

_MOST_NAMED = 5


def evaluate(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Documents, each with NAME.labels.json or NAME.txt.")],
    engines: Annotated[
        list[str] | None, Option("--engine", metavar="NAME", help="An engine to score. Repeat it for several.")
    ] = None,
    workers: Workers = None,
    icd_table: IcdTable = None,
    icd_edition: IcdEdition = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Score engines on labelled documents, by document type, with speed and memory."""
    from chartlake.apps.cli.progress import show_progress
    from chartlake.apps.evaluation.labels import read_folder
    from chartlake.apps.evaluation.results import results_text
    from chartlake.models.registry import check_engine
    from chartlake.settings.loading import load_settings

    flags = {"workers": workers, "icd_table": icd_table, "icd_edition": icd_edition}
    names: list[str | None] = [name for given in engines or () for name in given.split(",")]
    trials = [load_settings(config, engine=name, **flags) for name in dict.fromkeys(names or [None])]
    for settings in trials:
        check_engine(settings)
    labelled = read_folder(folder)
    for what, files in (("Documents without labels", labelled.unlabelled), ("Labels of no document", labelled.stray)):
        if files:
            print(f"{what}, left out: {len(files)}, such as {files[:_MOST_NAMED]}.", file=sys.stderr)

    from chartlake.apps.evaluation.running import evaluate_engine

    results = []
    for settings in trials:
        with show_progress() as on_progress:
            results.append(evaluate_engine(labelled.documents, settings, on_progress))
    whole = {"engines": [r.as_json() for r in results], "unlabelled": labelled.unlabelled, "stray": labelled.stray}
    print_inert(json.dumps(whole, ensure_ascii=False) if as_json else results_text(results))
    if any(result.unread for result in results):
        raise Exit(ExitCode.DOCUMENTS_NEED_ATTENTION)


def compare(
    live: Annotated[str, Argument(metavar="LIVE", help="The lake in use.")],
    shadow: Annotated[str, Argument(metavar="SHADOW", help="A lake of the same documents, with the new settings.")],
    tolerance: Annotated[
        float, Option(min=0, max=1, help="The share of a page's text, of headings and of accepted values that may go.")
    ] = 0.05,
    limit: Annotated[int, Option(min=0, help="The most differences to show.")] = 20,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Show what differs in text, headings and key fields between two lakes. Exits with 3 on a regression."""
    from chartlake.apps.evaluation.comparison import compare_lakes

    comparison = compare_lakes(lake_store(live, config), lake_store(shadow, config), tolerance)
    print_inert(json.dumps(comparison.as_json(), ensure_ascii=False) if as_json else comparison.as_text(limit))
    if comparison.regressions:
        raise Exit(ExitCode.DOCUMENTS_NEED_ATTENTION)
