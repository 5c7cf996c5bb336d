"""Codes the diagnoses of generated records from their true text: `python -m benchmarks.icd_records`.

With no OCR or extraction in between, this measures coding alone. `benchmarks.clinical_records` measures the whole way.
"""

import argparse
from collections import defaultdict
from itertools import cycle

from chartlake.records.clinical import ClinicalContent, Diagnosis, DocType, Field, RowStatus
from chartlake.settings.coding import CodingSettings
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.measures import Share
from samples import PLANTS, TYPES_WITH_DIAGNOSES, Labels, make_record

_SURE = {"page_number": 1, "confidence": 1.0, "status": RowStatus.ACCEPTED}


def perfectly_read(labels: Labels, language: str) -> ClinicalContent:
    return ClinicalContent(
        doc_type=DocType.OTHER,
        language=language,
        pages={},
        fields=[Field(name=row.name, value=row.value, raw_text=row.raw_text, **_SURE) for row in labels.fields],
        diagnoses=[
            # The box is only a tag, by which the rows of a split diagnosis find their label again.
            Diagnosis(text=row.text, printed_code=row.printed_code, role=row.role, bbox=(tag, 0, 0, 0), **_SURE)
            for tag, row in enumerate(labels.diagnoses)
        ],
    )


def run(family: str, count: int, show_misses: bool) -> None:
    coders = {edition: Coder(CodingSettings(icd_edition=edition)) for edition in ("who", "cm")}
    totals: dict[str, Share] = defaultdict(Share)
    misses = set()
    kinds = cycle([("zh", "who"), ("en", "who"), ("zh", "who"), ("en", "cm")])
    plants = cycle((None, *PLANTS, None))
    for seed in range(count):
        (language, edition), doc_type = next(kinds), TYPES_WITH_DIAGNOSES[seed // 4 % len(TYPES_WITH_DIAGNOSES)]
        labels = make_record(seed, doc_type, language, family, planted=next(plants), icd_edition=edition).labels
        content = perfectly_read(labels, language)
        coders[edition].code_diagnoses(content)
        for tag, true in enumerate(labels.diagnoses):
            rows = [row for row in content.diagnoses if row.bbox and row.bbox[0] == tag]
            accepted = [row for row in rows if row.status is RowStatus.ACCEPTED]
            way = "printed" if true.printed_code else "matched"
            if true.planted:
                outcomes = {f"planted {true.planted} codes sent to review": not accepted}
            else:
                is_right = any(true.has_code(row.code) for row in rows)
                outcomes = {"right code": is_right, f"right code, {way}": is_right, f"accepted, {way}": bool(accepted)}
                outcomes |= {"accepted codes that are right": is_right} if accepted else {}
            for name, outcome in outcomes.items():
                totals[name] += Share(outcome, 1)
            if not all(outcomes.values()):
                misses.add(
                    f"{edition} {true.text} {true.printed_code} {true.right_code}: {rows[0].code} {rows[0].reasons}"
                )
    print(*(f"{name}: {share}" for name, share in sorted(totals.items())), sep="\n")
    if show_misses:
        print(*sorted(misses), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", default="development", choices=("development", "second"))
    parser.add_argument("--count", type=int, default=280)
    parser.add_argument("--show-misses", action="store_true")
    run(**vars(parser.parse_args()))
