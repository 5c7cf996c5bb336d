"""Finds the model files without loading them."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from chartlake.errors import SettingsError

TUNED_RECOGNISER = "PP-OCRv6_rec_small_tuned.onnx"
"""The name under which `chartlake tune` stores it."""


@dataclass(frozen=True)
class Weights:
    detector: Path
    recogniser: Path
    alphabet: Path | None = None
    """A character a line, for a recogniser that does not carry its own."""
    has_default_architecture: bool = False
    """Only that runs on torch, is rewritten for speed, and is known to read low lines well."""


@cache
def find_weights(source: str | None) -> Weights:
    if source is None:
        # Importing rapidocr would load OpenCV; only its files are wanted.
        spec = find_spec("rapidocr")
        if spec is None or spec.origin is None:
            raise SettingsError("The rapidocr package, which holds the default models, is missing. Install it.")
        folder = Path(spec.origin).parent / "models"
        return Weights(folder / "PP-OCRv6_det_small.onnx", folder / "PP-OCRv6_rec_small.onnx", None, True)
    folder = Path(source).expanduser()
    if not folder.is_dir():
        folder = _download(source)
    alphabets = [path for path in sorted(folder.rglob("*.txt")) if "dict" in path.name or "keys" in path.name]
    detector, recogniser = _one_model(folder, "det"), _one_model(folder, "rec")
    return Weights(detector, recogniser, alphabets[0] if alphabets else None, recogniser.name == TUNED_RECOGNISER)


@cache
def weights_digest(weights: Weights) -> str:
    digest = hashlib.sha256()
    for path in filter(None, (weights.detector, weights.recogniser, weights.alphabet)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _one_model(folder: Path, role: str) -> Path:
    found = [path for path in folder.rglob("*.onnx") if role in str(path.relative_to(folder)).lower()]
    if len(found) != 1:
        raise SettingsError(
            f"ppocr_models: {folder} holds {len(found)} .onnx files with '{role}' in their path. It must hold one."
        )
    return found[0]


def _download(source: str) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, revision = source.partition("@")
    try:
        return Path(snapshot_download(repository, revision=revision or None, allow_patterns=["*.onnx", "*.txt"]))
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"ppocr_models: {source} is neither a folder nor a hub repository within reach ({type(error).__name__}). "
            "Check the name, or copy the models into a folder."
        ) from None
