"""How often `chartlake code` is right: `python -m benchmarks.icd_matching DATA_FOLDER`."""

import argparse
import time
from pathlib import Path

from benchmarks.icd_phrases import FOLDER_HELP, PROFILES, Phrase, read_phrases, settings_for
from chartlake.records.clinical import RowStatus
from chartlake.tasks.coding import CodedPhrase, Coder
from chartlake.tasks.quality.measures import Share

Answered = list[tuple[Phrase, list[CodedPhrase]]]


def first_answer_right(answered: Answered, length: int | None) -> Share:
    single = [(phrase, answers) for phrase, answers in answered if len(phrase.codes) == 1]
    right = sum(bool(answers) and answers[0].code[:length] == phrase.codes[0][:length] for phrase, answers in single)
    return Share(right, len(single))


def micro_f1(answered: Answered, *, with_morphology: bool) -> float:
    right = total = 0
    for phrase, answers in answered:
        given, true = (
            {code for code in codes if with_morphology or "/" not in code}
            for codes in ([answer.code for answer in answers], phrase.codes)
        )
        right, total = right + len(given & true), total + len(given) + len(true)
    return 2 * right / total


def acceptance(answered: Answered) -> dict[str, Share]:
    answers = [(phrase, answer) for phrase, given in answered for answer in given]
    taken = [(phrase, answer) for phrase, answer in answers if answer.status is RowStatus.ACCEPTED]
    right = {
        "as labelled": sum(answer.code in phrase.codes for phrase, answer in taken),
        "or the title itself": sum(phrase.is_answered_by(answer.code, answer.title) for phrase, answer in taken),
        "three characters": sum(any(answer.code[:3] == code[:3] for code in phrase.codes) for phrase, answer in taken),
    }
    precisions = {f"accepted precision, {name}": Share(count, len(taken)) for name, count in right.items()}
    return precisions | {"share of answers accepted": Share(len(taken), len(answers))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=FOLDER_HELP)
    parser.add_argument("--profile", choices=PROFILES, action="append")
    parser.add_argument("--tuning-half", action="store_true", help="measure the half that set the weights")
    parser.add_argument("--embedding-model", help="re-rank with this model")
    parser.add_argument("--limit", type=int, help="take this many phrases, evenly spaced")
    options = parser.parse_args()
    for profile in options.profile or PROFILES:
        phrases = read_phrases(options.folder, profile, for_tuning=options.tuning_half)
        phrases = phrases[:: max(1, len(phrases) // (options.limit or len(phrases)))]
        began = time.process_time()
        coder = Coder(settings_for(options.folder, profile, options.embedding_model))
        coder.code_phrase(phrases[0].text)
        loaded = time.process_time()
        answered = [(phrase, coder.code_phrase(phrase.text)) for phrase in phrases]
        each = (time.process_time() - loaded) / len(phrases)
        print(f"{profile}: {len(phrases)} phrases; CPU {loaded - began:.1f} s to load, {1000 * each:.1f} ms a phrase")
        figures = {
            "first answer right, full code": first_answer_right(answered, None),
            "first answer right, three characters": first_answer_right(answered, 3),
            "micro-F1, all rows": f"{micro_f1(answered, with_morphology=True):.3f}",
            "micro-F1, without morphology codes": f"{micro_f1(answered, with_morphology=False):.3f}",
        }
        for name, figure in (figures | acceptance(answered)).items():
            print(f"  {name:42}{figure}")


if __name__ == "__main__":
    main()
