"""The command that runs the OCR service."""

from typing import Annotated

from typer import Option

from chartlake.apps.cli.options import Config, Engine, Host, IcdEdition, IcdTable, Port, Verbose, Workers


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8080,
    lake: Annotated[str | None, Option("--lake", metavar="LAKE", help="Add requests to its audit trail.")] = None,
    engine: Engine = None,
    workers: Workers = None,
    icd_table: IcdTable = None,
    icd_edition: IcdEdition = None,
    config: Config = None,
    verbose: Verbose = False,
) -> None:
    """Read uploads over HTTP, with the pipeline's engines and checks. /docs describes the routes."""
    from chartlake.apps.service import server
    from chartlake.settings.loading import load_settings

    flags = {"lake": lake, "engine": engine, "workers": workers, "icd_table": icd_table, "icd_edition": icd_edition}
    server.serve(load_settings(config, **flags), host, port)
