"""Scores de-identification on its hardest case: a name that occurs once, in a sentence, with nothing else to go on.

python -m benchmarks.name_placements [--family development] [--show]
"""

import argparse
import tomllib
from collections import defaultdict
from itertools import product
from pathlib import Path

from benchmarks.deidentification import is_left
from chartlake.records.clinical import ClinicalContent, DocType
from chartlake.records.structure import Block, BlockKind, Structure
from chartlake.settings.privacy import PrivacySettings
from chartlake.tasks.privacy import deidentifier
from chartlake.tasks.quality.measures import Share
from samples.labels import Mention


def cleaned(text: str) -> str:
    block = Block(page_number=1, page_end=1, order=0, kind=BlockKind.PARAGRAPH, text=text)
    nothing = ClinicalContent(doc_type=DocType.OTHER, language=None, pages={})
    return deidentifier(nothing, Structure(blocks=[block], page_texts={1: text}), PrivacySettings())(text)


def main() -> None:
    families = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", choices=families, default="development")
    parser.add_argument("--show", action="store_true", help="list each miss")
    arguments = parser.parse_args()
    for language, cases in families[arguments.family].items():
        names = [name.strip() for name in cases["names"].split(",")]
        absent = Share()
        misses: defaultdict[str, list[str]] = defaultdict(list)
        for sentence, name in product(cases["sentences"].strip().splitlines(), names):
            text = sentence.format(name=name, given=name.split()[0], surname=name.split()[-1]).replace("\\n", "\n")
            is_missed = is_left(Mention("name", name), cleaned(text))
            absent += Share(int(not is_missed), 1)
            misses[sentence] += [name] * is_missed
        print(f"{language}: names absent {absent}")
        for sentence, missed in misses.items():
            if missed and arguments.show:
                print(f"  {len(missed):3} {sentence}  {', '.join(missed[:5])}")


if __name__ == "__main__":
    main()
