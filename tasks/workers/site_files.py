"""Brings a site's code table, vocabulary and rules to a cluster's hosts, by way of the lake."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from chartlake.lake.layout import SITE_FILES, damaged
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tasks.pipeline_version import ROW_SETTINGS


def publish_site_files(lake: Store, settings: Settings) -> dict[str, str]:
    """Returns their keys in the lake, by setting."""
    keys = {}
    for name in ROW_SETTINGS:
        if isinstance(path := getattr(settings, name), Path) and path.is_file():
            content = path.read_bytes()
            keys[name] = f"{SITE_FILES}/{hashlib.sha256(content).hexdigest()}/{path.name}"
            if not lake.stat(keys[name]):
                lake.write(keys[name], content)
    return keys


def with_site_files(settings: Settings, lake: Store, keys: Mapping[str, str], folder: Path) -> Settings:
    """The settings, naming copies of those files in `folder`."""
    paths = {name: folder / name / Path(key).name for name, key in keys.items()}
    for name, path in paths.items():
        if not (stored := lake.read(keys[name])):
            raise damaged(keys[name])
        path.parent.mkdir()
        path.write_bytes(stored.data)
    return settings.model_copy(update=paths)
