"""The labelled diagnosis phrases, in two halves: one sets the weights, and the other is only measured."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

from chartlake.settings.coding import CodingSettings


class Phrase(NamedTuple):
    text: str
    codes: list[str]


def settings_for(folder: Path, language: str, **more: str | None) -> CodingSettings:
    """The edition that the labels of each language come from."""
    edition = {"icd_table": folder / "zh-beijing-v601.csv"} if language == "zh" else {"icd_edition": "who"}
    return CodingSettings.model_validate(edition | more)


def read_phrases(folder: Path, language: str, *, for_tuning: bool) -> list[Phrase]:
    """The halves are cut by code, so that no synonym of a measured phrase tunes anything."""
    rows = map(json.loads, (folder / f"dev-{language}.jsonl").read_text(encoding="utf-8").splitlines())
    phrases = (Phrase(row["text"], row["codes"]) for row in rows)
    return [phrase for phrase in phrases if (zlib.crc32(phrase.codes[0].encode()) % 2 == 0) == for_tuning]
