"""How often `chartlake code` is right: `python -m benchmarks.icd_matching DATA_FOLDER`."""

import argparse
import time
from pathlib import Path

from benchmarks.icd_phrases import Phrase, read_phrases, settings_for
from chartlake.records.clinical import RowStatus
from tasks.coding import CodedPhrase, load_coder
from tasks.quality.measures import Share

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


def accepted(answered: Answered, length: int | None) -> tuple[Share, Share]:
    """Their precision, and their share of all answers."""
    verdicts = [
        answer.code[:length] in [code[:length] for code in phrase.codes]
        for phrase, answers in answered
        for answer in answers
        if answer.status is RowStatus.ACCEPTED
    ]
    return Share(sum(verdicts), len(verdicts)), Share(len(verdicts), sum(len(answers) for _, answers in answered))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds dev-zh.jsonl, dev-en.jsonl and zh-beijing-v601.csv")
    parser.add_argument("--language", choices=("zh", "en"), action="append")
    parser.add_argument("--tuning-half", action="store_true", help="measure the half that set the weights")
    parser.add_argument("--embedding-model", help="re-rank with this model")
    parser.add_argument("--limit", type=int, help="take this many phrases, evenly spaced")
    options = parser.parse_args()
    for language in options.language or ("zh", "en"):
        phrases = read_phrases(options.folder, language, for_tuning=options.tuning_half)
        phrases = phrases[:: max(1, len(phrases) // (options.limit or len(phrases)))]
        began = time.process_time()
        coder = load_coder(settings_for(options.folder, language, icd_embedding_model=options.embedding_model))
        coder.code_phrase(phrases[0].text)
        loaded = time.process_time()
        answered = [(phrase, coder.code_phrase(phrase.text)) for phrase in phrases]
        each = (time.process_time() - loaded) / len(phrases)
        precision, share = accepted(answered, None)
        print(f"{language}: {len(phrases)} phrases; CPU {loaded - began:.1f} s to load, {1000 * each:.1f} ms a phrase")
        print(f"  first answer right, full code        {first_answer_right(answered, None)}")
        print(f"  first answer right, three characters {first_answer_right(answered, 3)}")
        print(f"  micro-F1, all rows                   {micro_f1(answered, with_morphology=True):.3f}")
        print(f"  micro-F1, without morphology codes   {micro_f1(answered, with_morphology=False):.3f}")
        print(f"  accepted: precision, full code       {precision}")
        print(f"  accepted: precision, three characters {accepted(answered, 3)[0]}")
        print(f"  accepted: share of answers           {share}")


if __name__ == "__main__":
    main()
