"""Re-ranks a diagnosis's few candidates by the meaning of their names, with a sentence-embedding model."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from chartlake.models.embeddings import check_model, load_embedder
from chartlake.tasks.coding.matcher import Candidate

# How much a cosine similarity of 1 adds to a candidate's score.
_WEIGHT = 8.0


class EmbeddingReranker:
    """Adds the similarity of name and text to each candidate's score."""

    def __init__(self, model: str) -> None:
        check_model(model)
        self._model = model
        self._vector = lru_cache(maxsize=20_000)(self._embed)

    def _embed(self, text: str) -> NDArray[np.float32]:
        return np.array(load_embedder(self._model).embed([text])[0], dtype=np.float32)

    def __call__(self, text: str, ranked: list[Candidate]) -> list[Candidate]:
        rescored = [
            candidate._replace(
                score=candidate.score + _WEIGHT * float(self._vector(text) @ self._vector(candidate.name))
            )
            for candidate in ranked
        ]
        return sorted(rescored, key=lambda candidate: -candidate.score)
