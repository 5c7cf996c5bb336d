"""Fills sources, and reads lakes the way a consumer without chartlake does."""

import os
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
from pyarrow.fs import S3FileSystem

from chartlake.lake.layout import CHECKPOINTS
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES
from samples import write_lines

_DIFFER_BETWEEN_LAKES = ["document_id", "chunk_id", "patient_pseudonym", "other_pseudonyms", "run_id", "read_at"]


@cache
def record(*markers):
    """A small digital PDF of a fictional patient, with a page for each marker."""
    pages = [
        [
            "Laboratory Report",
            "MRN: 40000123",
            "Test\tResult\tUnit\tRange",
            "Glucose\t5.4\tmmol/L\t3.9-6.1",
            f"Note {m}.",
        ]
        for m in markers
    ]
    with tempfile.TemporaryDirectory() as folder:
        return write_lines(Path(folder) / "record.pdf", *pages).read_bytes()


def put(source, name, data):
    if str(source).startswith("s3://"):
        open_store(source).write(name, data)
    else:
        (Path(source) / name).parent.mkdir(parents=True, exist_ok=True)
        (Path(source) / name).write_bytes(data)


def remove(source, name):
    if str(source).startswith("s3://"):
        open_store(source).delete([name])
    else:
        (Path(source) / name).unlink()


def read(lake, table):
    if not str(lake).startswith("s3://"):
        return pd.read_parquet(f"{lake}/{table}")
    files = S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1")
    return pd.read_parquet(f"{lake.removeprefix('s3://')}/{table}", filesystem=files)


def by_name(lake, column="status"):
    documents = read(lake, "documents")
    return {uri.rpartition("/")[2]: value for uri, value in zip(documents.source_uri, documents[column], strict=True)}


def page_text(lake):
    return " ".join(read(lake, "pages").text)


def contents(lake):
    """Every row about a document, in a form that is equal for two lakes of the same source."""
    uris = read(lake, "documents").set_index("document_id").source_uri
    found = {}
    for table in DOCUMENT_TABLES:
        rows = read(lake, table)
        rows["source"] = rows.document_id.map(uris)
        if table == "documents":
            rows["duplicate_of"] = rows.duplicate_of.map(uris)
        found[table] = sorted(
            rows.drop(columns=_DIFFER_BETWEEN_LAKES, errors="ignore")
            .to_json(orient="records", lines=True, date_format="iso")
            .splitlines()
        )
    return found


def assert_changes_lead_to_documents(lake):
    """A loader that followed `changes` from the start would hold exactly the current versions."""
    changes = read(lake, "changes").sort_values("sequence")
    assert list(changes.sequence) == list(range(1, len(changes) + 1))
    last = changes.drop_duplicates("document_id", keep="last")
    live = last[last.operation == "upsert"]
    documents = read(lake, "documents")
    assert sorted(zip(live.document_id, live.version, strict=True)) == sorted(
        zip(documents.document_id, documents.version, strict=True)
    )


def checkpoints(lake):
    """When each page checkpoint was written."""
    return {info.key: info.modified for info in open_store(lake).walk(CHECKPOINTS) if ".second." not in info.key}


def copy_lake(lake, target):
    origin, copy = open_store(lake), open_store(target)
    for info in origin.walk():
        if not info.key.startswith((".write", "reports/")):
            copy.write(info.key, origin.read(info.key).data)
    return target
