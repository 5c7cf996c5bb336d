"""The command that converts one file."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from chartlake.apps.cli.options import AsJson, Config, Engine, IcdEdition, IcdTable, Verbose, Workers
from chartlake.apps.cli.output import print_inert, refuse_binary_name
from chartlake.errors import ExitCode, SettingsError


class Format(StrEnum):
    MARKDOWN = "markdown"
    JSON = "json"


def convert(
    file: Annotated[str, Argument(metavar="FILE", help="A document in any format, or - for standard input.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write to this file instead of standard output.")] = None,
    form: Annotated[
        Format | None, Option("--format", case_sensitive=False, help="By default Markdown, or JSON for --out X.json.")
    ] = None,
    engine: Engine = None,
    workers: Workers = None,
    icd_table: IcdTable = None,
    icd_edition: IcdEdition = None,
    config: Config = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Turn one file into Markdown, or into JSON with all its rows. It needs no lake and no Prefect."""
    import chartlake
    from chartlake.apps.export.private_files import private_file
    from chartlake.tables import rows_as_json

    if out and out.expanduser().resolve() == Path(file).expanduser().resolve():
        raise SettingsError("--out names the file that is to be converted. Give another.")
    if out:
        refuse_binary_name(out, "End --out in .md or .json. `chartlake export` writes a lake's tables for Excel.")
    as_json = as_json or (form is Format.JSON if form else bool(out and out.suffix.lower() == ".json"))
    flags = {"engine": engine, "workers": workers, "icd_table": icd_table, "icd_edition": icd_edition}
    result = chartlake.convert(sys.stdin.buffer.read() if file == "-" else file, config, **flags)
    text = rows_as_json(result.as_dict()) if as_json else result.markdown
    if out:
        with private_file(out.expanduser()) as draft:
            draft.write_text(f"{text.rstrip()}\n", encoding="utf-8")
    else:
        print_inert(text.rstrip())
    if result.error_code:
        print(f"The document is {result.status}: {result.error_code}. {result.remedy}", file=sys.stderr)
        raise Exit(ExitCode.DOCUMENTS_NEED_ATTENTION)
