"""The commands that adapt a model to a site's pages."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from chartlake.apps.cli.options import AsJson, Config, Workers, lake_store
from chartlake.errors import ExitCode, SettingsError

if TYPE_CHECKING:
    from chartlake.apps.tuning.report import Report

tune = Typer(no_args_is_help=True, help="Adapt a model to a site's reviewed values and labelled pages.")

_LEAST_PRECISION, _MOST_PRECISION = 0.9, 0.9999

ReviewedLake = Annotated[str | None, Argument(metavar="[LAKE]", help="A lake in which values have been reviewed.")]
Labels = Annotated[Path | None, Option(metavar="FOLDER", help="Labelled documents, as `chartlake evaluate` takes.")]
Out = Annotated[Path, Option(metavar="FOLDER", help="A new folder, or that of an interrupted run, which continues.")]


@tune.command()
def recogniser(
    out: Out,
    lake: ReviewedLake = None,
    labels: Labels = None,
    steps: Annotated[int | None, Option(min=1, help="By default, 200 to 3,000, by the amount of text.")] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Tune ppocr's recogniser, for the setting ppocr_models. Exits with 3 if it is refused."""
    from chartlake.apps.cli.progress import show_progress
    from chartlake.apps.tuning.examples import has_true_text
    from chartlake.apps.tuning.run import start_tuning
    from chartlake.models.ppocr.tuning.requirements import check_tunable
    from chartlake.settings.loading import load_settings

    check_tunable(settings := load_settings(config))
    store = lake_store(lake, config) if lake else None
    with start_tuning("recogniser", settings, store, labels, out, show_progress, has_true_text) as run:
        from chartlake.apps.tuning.recogniser import tune_recogniser

        report = tune_recogniser(run, steps)
    _print_report(report, as_json)


@tune.command()
def acceptance(
    out: Out,
    precision: Annotated[float, Option(metavar="SHARE", help="Of accepted key fields, such as 0.995.")],
    lake: ReviewedLake = None,
    labels: Labels = None,
    workers: Workers = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Fit the acceptance model to a precision, for the setting acceptance_model. Exits with 3 if it is refused."""
    from chartlake.apps.cli.progress import show_progress
    from chartlake.apps.tuning.acceptance.outcomes import has_outcomes
    from chartlake.apps.tuning.acceptance.tuning import tune_acceptance
    from chartlake.apps.tuning.run import start_tuning
    from chartlake.models.registry import check_engine
    from chartlake.settings.loading import load_settings
    from chartlake.tasks.pages.reading.fingerprint import with_served_engine

    if not _LEAST_PRECISION <= precision <= _MOST_PRECISION:
        raise SettingsError(f"--precision is a share from {_LEAST_PRECISION} to {_MOST_PRECISION}. For 99%, give 0.99.")
    settings, store = load_settings(config, workers=workers), lake_store(lake, config) if lake else None
    if labels:
        check_engine(settings := with_served_engine(settings))
    with start_tuning("acceptance", settings, store, labels, out, show_progress, has_outcomes) as run:
        report = tune_acceptance(run, precision)
    _print_report(report, as_json)


@tune.command()
def adapter(
    out: Out,
    lake: ReviewedLake = None,
    labels: Labels = None,
    engine: Annotated[str | None, Option(metavar="NAME", help="The large model. By default, the setting.")] = None,
    steps: Annotated[int | None, Option(min=1, help="By default, three passes over the crops.")] = None,
    crops: Annotated[int, Option(min=1, help="The most crops to train on. Each has up to four lines.")] = 500,
    pages: Annotated[int, Option(min=1, help="The most held-back pages to read, before and after.")] = 10,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Train a LoRA adapter for a large model, for the setting vlm_adapter. Exits with 3 if it is refused."""
    from chartlake.apps.cli.progress import show_progress
    from chartlake.apps.tuning.adapter.settings import for_this_machine
    from chartlake.apps.tuning.examples import has_true_text
    from chartlake.apps.tuning.run import start_tuning
    from chartlake.settings.loading import load_settings

    settings = for_this_machine(load_settings(config, engine=engine))
    store = lake_store(lake, config) if lake else None
    with start_tuning("adapter", settings, store, labels, out, show_progress, has_true_text) as run:
        from chartlake.apps.tuning.adapter.tuning import tune_adapter

        report = tune_adapter(run, steps, crops, pages)
    _print_report(report, as_json)


def _print_report(report: "Report", as_json: bool) -> None:
    print(json.dumps(report.as_json()) if as_json else report.as_text())
    if report.refusals:
        raise Exit(ExitCode.DOCUMENTS_NEED_ATTENTION)
