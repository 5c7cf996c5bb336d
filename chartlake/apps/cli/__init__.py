"""The command line. Commands import what they need when they run, so that `--help` and `status` are quick."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from chartlake.apps.cli import (
    coding,
    converting,
    deciding,
    deploying,
    evaluating,
    inspecting,
    maintaining,
    provisioning,
    reporting,
    reviewing,
    running,
    serving,
    timelines,
    tuning,
)
from chartlake.apps.cli.help import PlainHelp
from chartlake.apps.cli.options import Config, Verbose
from chartlake.errors import ExitCode, without_details
from chartlake.logs import log_to_console
from chartlake.processes import collect_garbage_rarely

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Read records": [running.ingest, running.backfill, converting.convert, deploying.deploy, serving.serve],
    "Use the data": [inspecting.status, inspecting.show, timelines.patient, inspecting.pseudonym, reviewing.export],
    "Check the data": [reviewing.review, reporting.report, deciding.release, evaluating.evaluate, evaluating.compare],
    "Maintain a lake": [maintaining.check, maintaining.rebase, deciding.forget, deciding.retention, reporting.audit],
    "Adapt to a site": [reviewing.propose, coding.code, provisioning.plan, provisioning.models],
}

app = typer.Typer(cls=PlainHelp, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(tuning.tune, name="tune", rich_help_panel="Adapt to a site")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"chartlake {version('chartlake')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def chartlake(
    config: Config = None,
    verbose: Verbose = False,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turns scanned medical records, Chinese and English, into checked Parquet tables.

    A lake is the folder or S3 prefix that holds the tables. Start with `chartlake ingest SOURCE LAKE`.
    """
    if config:
        os.environ["CHARTLAKE_CONFIG"] = str(config)


def main() -> NoReturn:
    _set_up_process()
    try:
        app(prog_name="chartlake")
        code = 0
    except SystemExit as ending:
        code = ending.code if isinstance(ending.code, int) else int(bool(ending.code))
    except KeyboardInterrupt:
        code = ExitCode.INTERRUPTED
    except Exception as error:
        safe = without_details(error)
        print(f"Error: {safe}", file=sys.stderr)
        code = safe.exit_code
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # All is stored and every child has ended. Python's own exit would wait for threads that nobody needs.
    os._exit(code)


def _set_up_process() -> None:
    collect_garbage_rarely()
    # Else numpy starts a thread for each core, and they spin for a while. Workers get their own number.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # SIGINT too, since a script that starts a command in the background has it ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    log_to_console()
