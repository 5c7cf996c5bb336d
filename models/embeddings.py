"""Sentence embeddings through transformers. Imported without torch; a model is loaded once in each process."""

import json
import threading
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from chartlake.errors import SettingsError

_LONGEST_WINDOW = 512
_NEXT_STEP = "Set embedding_model to a sentence-embedding model on the Hugging Face Hub, or to a folder that holds one."
_loading = threading.Lock()


def check_model(model: str) -> None:
    """Raises SettingsError unless the libraries and the model's configuration are at hand."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise SettingsError('Embeddings need the vlm extra. In chartlake\'s folder, run `pip install ".[vlm]"`.')
    if not _read_json(model, "config.json"):
        raise SettingsError(f"The embedding model {model!r} was not found or could not be fetched. {_NEXT_STEP}")


class Embedder:
    def __init__(self, model: str) -> None:
        check_model(model)
        import torch
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        source = str(Path(model).expanduser()) if _is_folder(model) else model
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            self._model = AutoModel.from_pretrained(source, trust_remote_code=False, dtype=torch.float32).eval()
        except (OSError, ValueError) as error:
            cause = type(error).__name__
            raise SettingsError(f"The embedding model {model!r} could not be loaded ({cause}). {_NEXT_STEP}") from error
        self._pooling = _read_json(model, "1_Pooling/config.json")
        trained_length = _read_json(model, "sentence_bert_config.json").get("max_seq_length") or _LONGEST_WINDOW
        self._window = min(trained_length, self._tokenizer.model_max_length, _LONGEST_WINDOW)
        # A tokenizer may not be used from two threads at once.
        self._in_use = threading.Lock()

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Vectors of length 1. Each text runs alone and unpadded, so its vector does not depend on the others."""
        import torch

        with self._in_use, torch.inference_mode():
            return [torch.nn.functional.normalize(self._pooled(text), dim=0).tolist() for text in texts]

    def _pooled(self, text: str) -> Any:
        """A text longer than the model's window is read in several, weighted by length, instead of being cut off."""
        import torch

        windows = self._tokenizer(text, truncation=True, max_length=self._window, return_overflowing_tokens=True)
        vectors = []
        for token_ids in windows["input_ids"]:
            states = self._model(input_ids=torch.tensor([token_ids])).last_hidden_state[0]
            if self._pooling.get("pooling_mode_cls_token"):
                vector = states[0]
            elif self._pooling.get("pooling_mode_lasttoken"):
                vector = states[-1]
            else:
                vector = states.mean(dim=0)
            vectors.append(vector * len(token_ids))
        return torch.stack(vectors).sum(dim=0)


_cached_embedder = cache(Embedder)


def load_embedder(model: str) -> Embedder:
    with _loading:
        return _cached_embedder(model)


def _is_folder(model: str) -> bool:
    return model.startswith(("/", ".", "~")) or Path(model).is_dir()


def _read_json(model: str, name: str) -> dict[str, Any]:
    """Empty if the model has no such file. The Hub is asked only for what is not in its local cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if _is_folder(model):
            path = Path(model).expanduser() / name
        elif (cached := try_to_load_from_cache(model, name)) is None:
            path = Path(hf_hub_download(model, name))
        elif isinstance(cached, str):
            path = Path(cached)
        else:
            return {}
        return dict(json.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError):
        return {}
