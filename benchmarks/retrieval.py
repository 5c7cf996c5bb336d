"""Scores retrieval: recall at 5 of the lake's chunks, beside fixed-size chunks of the page text.

Each question is searched among the chunks of all records in the sets that are given, as `blind_sets` printed them.
The questions are model-written, from the records' sources and without sight of any chunk.

    python -m benchmarks.retrieval OUT/set-1 OUT/set-2 ... [--retrievers bm25 embeddings] [--size 400]
"""

import argparse
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import bm25s
import numpy as np
from rapidfuzz import fuzz

from benchmarks.readings import documents_in, read_cached, second_reader
from chartlake.models.embeddings import load_embedder
from chartlake.records.ledger import DocumentStatus
from chartlake.settings import Settings
from chartlake.tasks.chunks.tokens import TOKEN, count_tokens
from chartlake.tasks.context import with_context
from chartlake.tasks.extraction.requests import standalone_document
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.quality.measures import Share

SETTINGS = Settings()
TOP = 5
_OVERLAP = 0.15
"""Of a fixed-size chunk, so that the baseline seldom cuts an answer in two."""
_SAME_TEXT = 85
_TERM = re.compile(r"[\u3400-\u9fff]+|[a-z]+|\d+(?:\.\d+)?")

Retriever = Callable[[Sequence[str], Sequence[str]], np.ndarray]
"""Takes passages and questions, and gives the indices of each question's best passages."""


class Passage(NamedTuple):
    record: str
    indexed: str
    """What the retriever sees."""
    text: str
    """What must hold the evidence."""


def fixed_size(text: str, size: int) -> Iterator[str]:
    tokens = [match.span() for match in TOKEN.finditer(text)]
    shared = round(size * _OVERLAP)
    for start in range(0, max(len(tokens) - shared, min(len(tokens), 1)), size - shared):
        window = tokens[start : start + size]
        yield text[window[0][0] : window[-1][1]]


def chunkings(folders: Sequence[Path], size: int) -> dict[str, list[Passage]]:
    """By the name of each way of cutting, ours first."""
    extraction = Extraction(Settings(chunk_tokens=size))
    found: defaultdict[str, list[Passage]] = defaultdict(list, embedding_text=[])
    for path in (path for folder in folders for path in documents_in(folder)):
        record, readings = f"{path.parent.name}/{path.stem.rpartition('-')[0]}", read_cached(path)
        document = standalone_document(path.name, "0" * 64, "", "")
        tables = with_context(extraction.rows(record, document, readings, second_reader(path, readings)), SETTINGS)
        if tables["documents"]["status"][0].as_py() != DocumentStatus.QUARANTINED:
            chunks = tables["chunks"].to_pylist()
            found["embedding_text"] += [Passage(record, chunk["embedding_text"], chunk["text"]) for chunk in chunks]
        page_text = "\n".join(tables["pages"]["text"].to_pylist())
        found["fixed size"] += [Passage(record, text, text) for text in fixed_size(page_text, size)]
    return found


def terms(text: str) -> list[str]:
    """Words and numbers, and each pair of neighbouring Chinese characters."""
    runs = _TERM.findall(unicodedata.normalize("NFKC", text).lower())
    return [
        term
        for run in runs
        for term in ([run] if run.isascii() else (run[index : index + 2] for index in range(max(len(run) - 1, 1))))
    ]


def by_bm25(passages: Sequence[str], questions: Sequence[str]) -> np.ndarray:
    index = bm25s.BM25()
    index.index([terms(passage) for passage in passages], show_progress=False)
    return index.retrieve([terms(question) for question in questions], k=TOP, show_progress=False).documents


def by_embeddings(passages: Sequence[str], questions: Sequence[str]) -> np.ndarray:
    embed = load_embedder(SETTINGS.embedding_model).embed
    return np.argsort(-np.array(embed(questions)) @ np.array(embed(passages)).T)[:, :TOP]


RETRIEVERS: dict[str, Retriever] = {"bm25": by_bm25, "embeddings": by_embeddings}


def holds(text: str, evidence: str) -> bool:
    """Without regard to white space, letter case and the bars of Markdown tables, and with room for OCR's errors."""
    text, evidence = (
        "".join(unicodedata.normalize("NFKC", each).casefold().replace("|", "").split()) for each in (text, evidence)
    )
    return fuzz.partial_ratio(evidence, text.ljust(len(evidence))) >= _SAME_TEXT


def hits(passages: Sequence[Passage], questions: Sequence[dict[str, str]], retriever: Retriever) -> list[bool]:
    """For each question, whether one of its best passages is of its record and holds its evidence."""
    best = retriever([passage.indexed for passage in passages], [question["question"] for question in questions])
    return [
        any(passages[i].record == question["record"] and holds(passages[i].text, question["evidence"]) for i in indices)
        for question, indices in zip(questions, best, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--questions", type=Path, default=Path(__file__).with_name("retrieval_questions.jsonl"))
    parser.add_argument("--retrievers", choices=RETRIEVERS, nargs="+", default=["bm25"])
    parser.add_argument("--size", type=int, default=SETTINGS.chunk_tokens, help="the token budget of both")
    arguments = parser.parse_args()
    sets = {folder.name for folder in arguments.folders}
    questions = [json.loads(line) for line in arguments.questions.read_text(encoding="utf-8").splitlines()]
    questions = [question for question in questions if question["record"].partition("/")[0] in sets]
    ours: dict[str, list[bool]] = {}
    for name, passages in chunkings(arguments.folders, arguments.size).items():
        tokens = fmean(count_tokens(passage.indexed) for passage in passages)
        characters = median(len(passage.text) for passage in passages)
        print(f"{name}: {len(passages)} chunks, mean {tokens:.0f} tokens, median {characters:.0f} characters")
        for retriever in arguments.retrievers:
            found = hits(passages, questions, RETRIEVERS[retriever])
            for language in ("", "en", "zh"):
                own = [hit for hit, each in zip(found, questions, strict=True) if each["language"].startswith(language)]
                print(f"  {retriever:12}{language or 'all':4}{Share(sum(own), len(own))}")
            pairs = list(zip(ours.setdefault(retriever, found), found, strict=True))
            if found is not ours[retriever]:
                print(f"  found only by ours: {pairs.count((True, False))}, only here: {pairs.count((False, True))}")


if __name__ == "__main__":
    main()
