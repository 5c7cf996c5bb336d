"""Arguments and flags that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from chartlake.storage.base import Store


def _be_verbose(wanted: bool) -> None:
    if wanted:
        os.environ["CHARTLAKE_VERBOSE"] = "true"


SourceUri = Annotated[str, Argument(metavar="SOURCE", help="s3://bucket/prefix, a folder or one file.")]
LakeUri = Annotated[str, Argument(metavar="LAKE", help="s3://bucket/prefix or a folder.")]
DocumentName = Annotated[str, Argument(metavar="DOC", help="A document id, a source URI or a file name.")]
Config = Annotated[Path | None, Option("--config", metavar="FILE", help="Settings, in TOML.")]
Engine = Annotated[str | None, Option(metavar="NAME", help="The OCR engine. By default, ppocr.")]
Workers = Annotated[int | None, Option(metavar="N", help="Worker processes. By default, one for each core.")]
IcdTable = Annotated[Path | None, Option(metavar="FILE", help="The site's own ICD-10 table, or CMS's code file.")]
IcdEdition = Annotated[str | None, Option(metavar="who|cm", help="The built-in ICD-10 edition.")]
PatientPattern = Annotated[
    str | None, Option(metavar="REGEX", help="Searched in each key. Its group `patient` names the patient.")
]
Manifest = Annotated[Path | None, Option(metavar="FILE", help="Each key's patient, and more, as xlsx or CSV.")]
PatientLinks = Annotated[Path | None, Option(metavar="FILE", help="The ids that each patient has, as xlsx or CSV.")]
PatientName = Annotated[str, Argument(metavar="PATIENT", help="A pseudonym, the site's id or a printed id.")]
Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]
Verbose = Annotated[
    bool, Option("--verbose", "-v", callback=_be_verbose, help="Log each task, page and stage, without patient text.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def lake_store(lake: str, config: Path | None) -> "Store":
    from chartlake.lake.layout import require_lake
    from chartlake.logs import apply_log_settings
    from chartlake.settings.loading import load_settings
    from chartlake.storage import open_store

    apply_log_settings(settings := load_settings(config))
    store = open_store(lake, settings)
    store.check()
    require_lake(store)
    return store
