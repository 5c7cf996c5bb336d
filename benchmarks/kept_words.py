"""Counts the words that de-identification removes from sentences that name nobody.

Each sentence is tried under a header with each fictional name of `name_placements`, since a known name is also
searched for with one character misread.

    python -m benchmarks.kept_words [--show]
"""

import argparse
import tomllib
from collections import Counter
from pathlib import Path

from benchmarks.deidentification import other_words
from chartlake.records.clinical import ClinicalContent, DocType
from chartlake.records.structure import Block, BlockKind, Structure
from chartlake.tasks.privacy.document import DocumentIdentifiers
from chartlake.tasks.quality.measures import Share

_LABELS = {"en": "Patient name: ", "zh": "姓名："}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=Path, default=Path(__file__).with_name("clinical_sentences.txt"))
    parser.add_argument("--show", action="store_true", help="list what was removed")
    arguments = parser.parse_args()
    lines = [line for line in arguments.sentences.read_text(encoding="utf-8").splitlines() if line[0] != "#"]
    families = tomllib.loads(Path(__file__).with_name("name_placements.toml").read_text(encoding="utf-8"))
    nothing = ClinicalContent(doc_type=DocType.OTHER, language=None, pages={})
    for language, label in _LABELS.items():
        sentences = [line for line in lines if line.isascii() == (language == "en")]
        kept = Share()
        removed: Counter[str] = Counter()
        for name in families["development"][language]["names"].split(","):
            header = Block(page_number=1, page_end=1, order=0, kind=BlockKind.PARAGRAPH, text=label + name.strip())
            identifiers = DocumentIdentifiers(nothing, Structure(blocks=[header], page_texts={}))
            for sentence in sentences:
                spans = identifiers.find(sentence)
                removed.update({sentence[span.start : span.end] for span in spans})
                for _, _, is_kept in other_words(sentence, spans, []):
                    kept += Share(int(is_kept), 1)
        print(f"{language}: words kept {kept}", *(removed.most_common() if arguments.show else []))


if __name__ == "__main__":
    main()
