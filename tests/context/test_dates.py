from datetime import date

import pytest

from chartlake.records.clinical import DateKind
from chartlake.tasks.context.result_dates import Dated, date_of_result
from tests.clinical.pages import extract

STAY = {DateKind.ADMISSION: date(2024, 12, 28), DateKind.DISCHARGE: date(2025, 1, 6)}
OF_THE_PART = Dated(date(2025, 1, 6), DateKind.DISCHARGE)


@pytest.mark.parametrize(
    ("when", "day_first", "expected"),
    [
        ("1月3日", None, ("2025-01-03", "result")),
        ("12月30日", None, ("2024-12-30", "result")),
        ("30 Dec", None, ("2024-12-30", "result")),
        ("Jan 2 08:15", None, ("2025-01-02", "result")),
        ("2023-05-17 09:00", None, ("2023-05-17", "result")),
        ("03/01/2025", None, ("2025-01-03", "result")),
        ("3/1", None, ("2025-01-03", "result")),
        ("03/04/2024", True, ("2024-04-03", "result")),
        ("On admission", None, ("2024-12-28", "admission")),
        ("08:30", None, ("2025-01-06", "discharge")),
        ("03/04/2024", None, None),
        ("2052-01-03", None, None),
        ("2023年5月", None, None),
        ("03/2021", None, None),
        ("术前", None, None),
        ("3 months ago", None, None),
    ],
)
def test_a_result_gets_its_own_date_or_none(when, day_first, expected):
    day, kind = date_of_result(when, OF_THE_PART, STAY, day_first)
    assert (day and (day.isoformat(), kind)) == expected


@pytest.mark.parametrize(
    ("sentence", "moments"),
    [
        ("2月1日查肌酐180umol/L，尿素12.1mmol/L；2月3日复查肌酐120umol/L。", ["2月1日", "2月1日", "2月3日"]),
        ("2月1日查肌酐180umol/L，复查肌酐120umol/L。", ["2月1日", None]),
        ("半年前查糖化血红蛋白9.1%，本次糖化血红蛋白7.2%。", ["半年前", None]),
        ("Creatinine was 1.9 mg/dL on 3 Feb and potassium 5.1 mmol/L.", ["3 Feb", None]),
        ("On admission, lactate was 3.1 mmol/L. Sodium was 131 mmol/L.", ["On admission", None]),
        ("Lactate 3.1 on arrival, 1.2 at discharge.", ["on arrival", "at discharge"]),
        ("Urea fell from 21.0 to 9.4 mmol/L.", ["to", None]),
        ("Ferritin 310 ng/mL (was 880).", [None, "(was"]),
        ("HbA1c 8.4% (68 mmol/mol) in May 2023.", ["May 2023", "May 2023"]),
    ],
)
def test_a_result_in_a_sentence_keeps_the_words_that_date_it(sentence, moments):
    assert [row.collected for row in extract(sentence).lab_results] == moments
