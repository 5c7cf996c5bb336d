"""The labelled diagnosis phrases, in two halves: one sets the weights, and the other is only measured."""

import json
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from chartlake.settings.coding import CodingSettings
from chartlake.tasks.coding.editions import find_who_stem
from chartlake.tasks.coding.syntax import parse_code
from chartlake.tasks.coding.wording import plain

PROFILES = ("en", "zh", "zh-built-in")
"""English with WHO, Chinese with the Beijing table, and Chinese with no table."""
FOLDER_HELP = "holds dev-zh.jsonl, dev-en.jsonl and zh-beijing-v601.csv"


class Phrase(NamedTuple):
    text: str
    codes: list[str]

    def is_answered_by(self, code: str, title: str) -> bool:
        """Whether the labels agree, or the phrase is that very title, which no label can overrule."""
        return code in self.codes or _as_title(title) == _as_title(self.text)


def _as_title(text: str) -> str:
    """Without `unspecified`, and in American spelling."""
    return re.sub(r"unspecified|未特指的|[ao](?=e)", "", plain(text))


def settings_for(folder: Path, profile: str, embedding_model: str | None = None) -> CodingSettings:
    table = folder / "zh-beijing-v601.csv" if profile == "zh" else None
    return CodingSettings(icd_table=table, icd_edition="who", icd_embedding_model=embedding_model)


def read_phrases(folder: Path, profile: str, *, for_tuning: bool) -> list[Phrase]:
    """The halves are cut by code, so that no synonym of a measured phrase tunes anything."""
    rows = map(json.loads, (folder / f"dev-{profile[:2]}.jsonl").read_text(encoding="utf-8").splitlines())
    phrases = [
        Phrase(row["text"], row["codes"])
        for row in rows
        if (zlib.crc32(row["codes"][0].encode()) % 2 == 0) == for_tuning
    ]
    if profile != "zh-built-in":
        return phrases
    return [Phrase(phrase.text, stems) for phrase in phrases if (stems := _who_stems(phrase.codes))]


def _who_stems(codes: list[str]) -> list[str]:
    stems = (find_who_stem(code._replace(asterisk="")) for code in map(parse_code, codes) if code)
    return list(dict.fromkeys(stem.code for stem in stems if stem))
