"""Finds a checkpoint's files, fetching them if need be, and names their content."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.models.vlm.family import family_for
from chartlake.settings.vlm import VlmSettings

MANIFEST = "chartlake-manifest.json"
WANTED_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model", "LICENSE*", "License*"]
# HunyuanOCR keeps older versions in subfolders.
UNWANTED_FILES = ["*/*"]
_COMMIT = re.compile(r"[0-9a-f]{40}")
_SAMPLES, _SAMPLE_BYTES = 16, 1 << 20


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """A hub id or a local folder."""
    revision: str | None = None
    weights_sha256: str | None = None
    marker: str = "config.json"
    """A small file that every copy has."""

    @classmethod
    def pinned(cls, name: str, marker: str = "config.json") -> Self:
        """From a folder, a hub id, or `owner/name@revision`."""
        whole = cls(name, marker=marker)
        repository, _, revision = name.partition("@")
        return whole if whole.is_local else cls(repository, revision or None, marker=marker)

    @property
    def is_local(self) -> bool:
        return self.name.startswith(("/", ".", "~")) or Path(self.name).is_dir()

    def place_in(self, models_folder: Path) -> Path:
        return models_folder / self.name.replace("/", "--")


def checkpoints_of(engine: str, settings: VlmSettings) -> dict[str, Checkpoint]:
    """What this machine needs, by the setting that names each."""
    family = family_for(engine, settings)
    needed = {}
    if not settings.vlm_server:
        needed["vlm_model"] = Checkpoint(family.model, family.revision, family.weights_sha256)
        if settings.vlm_adapter:
            needed["vlm_adapter"] = Checkpoint.pinned(settings.vlm_adapter, marker="adapter_config.json")
    if family.region_prompts and settings.layout_model != "geometry":
        needed["layout_model"] = Checkpoint.pinned(settings.layout_model)
    return needed


def identity_of(checkpoint: Checkpoint, models_folder: Path | None) -> str:
    """The same on every machine that has these weights. It downloads no more than one small file."""
    folder = _own_folder(checkpoint, models_folder)
    if checkpoint.is_local and folder:
        return _sampled_digest(folder)
    commit = read_manifest(folder)["commit"] if folder else commit_of(checkpoint)
    if not checkpoint.weights_sha256 and _COMMIT.fullmatch(checkpoint.revision or "") and commit != checkpoint.revision:
        raise SettingsError(
            f"{checkpoint.name} is pinned to {checkpoint.revision}, but this machine has {commit}. "
            "Fetch it again with `chartlake models`."
        )
    return f"{checkpoint.name}@{checkpoint.weights_sha256 or commit}"


def folder_of(checkpoint: Checkpoint, models_folder: Path | None) -> Path:
    folder = _own_folder(checkpoint, models_folder) or _snapshot(checkpoint)
    if checkpoint.weights_sha256 and sha256_of(folder / "model.safetensors") != checkpoint.weights_sha256:
        raise ChartlakeError(
            f"The weights in {folder} are not those of the pinned revision. Fetch them again with `chartlake models`, "
            "or set vlm_revision to use others."
        )
    return folder


def commit_of(checkpoint: Checkpoint) -> str:
    """The hub is asked only while nothing is cached, so a model stays as it was first fetched."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A mirror may lack the pinned commit. Its main branch will do, since the weights are then checked.
    revisions = [checkpoint.revision, None] if checkpoint.weights_sha256 else [checkpoint.revision]
    for revision in revisions:
        if isinstance(cached := try_to_load_from_cache(checkpoint.name, checkpoint.marker, revision=revision), str):
            return Path(cached).parent.name
    with hub_errors(checkpoint):
        for revision in revisions[:-1]:
            with suppress(OSError):
                return Path(hf_hub_download(checkpoint.name, checkpoint.marker, revision=revision)).parent.name
        return Path(hf_hub_download(checkpoint.name, checkpoint.marker, revision=revisions[-1])).parent.name


def read_manifest(folder: Path) -> dict[str, str]:
    """The commit under `commit`, and each file's SHA-256 under its name."""
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_text("utf-8")))
        return {"commit": manifest.pop("commit"), **manifest}
    except (OSError, ValueError, KeyError, TypeError):
        raise SettingsError(
            f"{folder} is missing or incomplete. Fill it with `chartlake models --out {folder.parent}` on a machine "
            "with internet, and copy it here."
        ) from None


def sha256_of(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@contextmanager
def hub_errors(checkpoint: Checkpoint) -> Iterator[None]:
    import httpx

    try:
        yield
    except (OSError, ValueError, httpx.HTTPError) as error:
        raise ChartlakeError(
            f"{checkpoint.name} is not on this machine and could not be fetched ({type(error).__name__}). Check the "
            "name, or run `chartlake models --out FOLDER` on a machine with internet and set models_folder to a copy."
        ) from None


def _own_folder(checkpoint: Checkpoint, models_folder: Path | None) -> Path | None:
    if not checkpoint.is_local:
        return checkpoint.place_in(models_folder) if models_folder else None
    folder = Path(checkpoint.name).expanduser()
    if not (folder / checkpoint.marker).is_file():
        raise SettingsError(f"{folder} holds no {checkpoint.marker}. Name the folder that the model was saved to.")
    return folder


def _snapshot(checkpoint: Checkpoint) -> Path:
    from huggingface_hub import snapshot_download

    commit = commit_of(checkpoint)
    wanted: dict[str, Any] = {"revision": commit, "allow_patterns": WANTED_FILES, "ignore_patterns": UNWANTED_FILES}
    with suppress(OSError):
        folder = Path(snapshot_download(checkpoint.name, local_files_only=True, **wanted))
        if any(folder.glob("*.safetensors")):
            return folder
    with hub_errors(checkpoint):
        return Path(snapshot_download(checkpoint.name, **wanted))


def _sampled_digest(folder: Path) -> str:
    """Hashing gigabytes would slow every run, and training changes weights all through their files."""
    digest = hashlib.sha256()
    for path in sorted({path for pattern in WANTED_FILES for path in folder.glob(pattern)}):
        size = path.stat().st_size
        digest.update(os.fsencode(f"{path.name} {size}"))
        with path.open("rb") as file:
            for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
