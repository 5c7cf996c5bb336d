"""Loads what records are made of: layouts, wording, tests, drugs and diagnoses."""

import csv
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

ROOT = Path(__file__).parents[1]
FAMILIES = {"development": ROOT / "development", "second": ROOT / "second"}
LANGUAGES = ("zh", "en")

Entry = dict[str, str]


@cache
def _read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))


def load_prose(language: str) -> dict[str, Any]:
    return _read_toml(ROOT / "content" / f"{language}.toml")


@cache
def load_entries(name: str, family: str) -> list[Entry]:
    """The common entries, and those that only this family prints."""
    paths = (folder / f"{name}.csv" for folder in (ROOT / "content", FAMILIES[family]))
    return [
        entry
        for path in paths
        if path.exists()
        for entry in csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="|")
    ]


def layout_options(family: str, language: str) -> dict[str, Any]:
    layouts = _read_toml(FAMILIES[family] / "layouts.toml")
    return {**layouts["both"], **layouts[language]}


def choose_layout(rng: Random, family: str, language: str, traits: Mapping[str, Any]) -> dict[str, Any]:
    """One hospital's house style. `traits` overrules what was drawn."""

    def choose(options: dict[str, Any]) -> dict[str, Any]:
        return {key: choose(value) if isinstance(value, dict) else rng.choice(value) for key, value in options.items()}

    layout = choose(layout_options(family, language))
    if unknown := sorted(traits.keys() - layout.keys()):
        raise ValueError(f"Layouts have no trait {unknown[0]!r}. They have {', '.join(layout)}.")
    return {**layout, **traits}
