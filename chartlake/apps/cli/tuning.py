"""The commands that adapt a model to a site's pages."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from chartlake.errors import ExitCode

if TYPE_CHECKING:
    from chartlake.apps.tuning.report import Report

tune = Typer(no_args_is_help=True, help="Adapt a model to a site's reviewed values and labelled pages.")

ReviewedLake = Annotated[str | None, Argument(metavar="[LAKE]", help="A lake in which values have been reviewed.")]
Labels = Annotated[Path | None, Option(metavar="FOLDER", help="Labelled documents, as `chartlake evaluate` takes.")]
Out = Annotated[Path, Option(metavar="FOLDER", help="A new folder, or that of an interrupted run, which continues.")]


def _print_report(report: "Report", as_json: bool) -> None:
    print(json.dumps(report.as_json()) if as_json else report.as_text())
    if report.refusals:
        raise Exit(ExitCode.DOCUMENTS_NEED_ATTENTION)
