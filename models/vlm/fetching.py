"""Brings weights to a machine ahead of time, and checks every file."""

import hashlib
import json
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from huggingface_hub import HfApi, RepoFile, snapshot_download

from chartlake.errors import ChartlakeError
from chartlake.models.vlm.weights import (
    MANIFEST,
    WANTED_FILES,
    Checkpoint,
    commit_of,
    folder_of,
    hub_errors,
    read_manifest,
    sha256_of,
)


def fetch(checkpoint: Checkpoint, out: Path | None) -> Path:
    """Into the Hugging Face cache, or into a folder of plain files that can be copied anywhere."""
    commit = commit_of(checkpoint)
    target = checkpoint.place_in(out) if out else None
    with hub_errors(checkpoint):
        listed = [
            each for each in HfApi().list_repo_tree(checkpoint.name, revision=commit) if isinstance(each, RepoFile)
        ]
        files = [file for file in listed if any(fnmatchcase(file.path, pattern) for pattern in WANTED_FILES)]
        names = [file.path for file in files]
        for is_repair in (False, True):
            folder = Path(
                snapshot_download(
                    checkpoint.name, revision=commit, allow_patterns=names, local_dir=target, force_download=is_repair
                )
            )
            names = [file.path for file in files if not _is_whole(folder / file.path, file)]
            if not names:
                break
    if names:
        raise ChartlakeError(f"{folder / names[0]} arrived damaged twice. Check the network and the disk.")
    if target:
        shutil.rmtree(target / ".cache", ignore_errors=True)
        manifest = {"commit": commit} | {file.path: sha256_of(target / file.path) for file in files}
        (target / MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
    return folder_of(checkpoint, out)


def verify(checkpoint: Checkpoint, models_folder: Path) -> Path:
    """Needs no network."""
    folder = checkpoint.place_in(models_folder)
    hashes = read_manifest(folder)
    if wrong := [name for name, digest in hashes.items() if name != "commit" and sha256_of(folder / name) != digest]:
        raise ChartlakeError(f"Missing or damaged in {folder}: {', '.join(wrong)}. Copy the folder again.")
    return folder_of(checkpoint, models_folder)


def _is_whole(path: Path, listed: RepoFile) -> bool:
    if listed.lfs:
        return sha256_of(path) == listed.lfs.sha256
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest() == listed.blob_id
