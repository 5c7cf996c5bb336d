"""Loads a lake's chunks as LangChain documents.

    pip install langchain-core
    python examples/langchain_loader.py LAKE

It reads only `changes` and `chunks`, so it needs no access to identified data.
"""

import sys
from collections.abc import Iterator

from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document

from chartlake import open_lake

DOCUMENTS_AT_ONCE = 1000
METADATA = ("chunk_id", "document_id", "patient_pseudonym", "doc_type", "page_start", "page_end", "needs_review")


class ChartlakeLoader(BaseLoader):
    """Gives a document for each chunk, optionally of one patient's pseudonym."""

    def __init__(self, lake_uri: str, patient: str | None = None) -> None:
        self._lake, self._patient = open_lake(lake_uri), patient

    def lazy_load(self) -> Iterator[Document]:
        documents = list(dict.fromkeys(self._lake.changes()["document_id"]))
        columns = [*METADATA, "clinical_date", "heading_path", "text", "embedding_text"]
        for start in range(0, len(documents), DOCUMENTS_AT_ONCE):
            chunks = self._lake.arrow(["chunks"], documents[start : start + DOCUMENTS_AT_ONCE], columns)["chunks"]
            for chunk in chunks.to_pylist():
                if self._patient in (None, chunk["patient_pseudonym"]):
                    # Many vector stores take only text, numbers and booleans as metadata.
                    day, path = chunk["clinical_date"], " > ".join(chunk["heading_path"])
                    about = {name: chunk[name] for name in METADATA} | {"clinical_date": day and day.isoformat()}
                    metadata = {name: value for name, value in about.items() if value is not None}
                    text = chunk["embedding_text"] or chunk["text"]
                    yield Document(text, id=chunk["chunk_id"], metadata=metadata | {"heading_path": path})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    for document in ChartlakeLoader(sys.argv[1]).lazy_load():
        print(f"{document.metadata}\n{document.page_content}\n")
