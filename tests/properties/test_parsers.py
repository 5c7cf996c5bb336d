"""Seeded properties of the parsers for doses, ranges, codes and a site's files."""

import csv
import io
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.labs.grammar import bounds_of, number_of
from chartlake.tasks.clinical.medications.grammar import read_amount, times_per_day
from chartlake.tasks.coding.site_table import load_site_table
from chartlake.tasks.coding.syntax import find_codes, parse_code, respellings
from tests.clinical.pages import extract

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
numbers = st.builds(lambda digits, places: Decimal(digits).scaleb(-places), st.integers(1, 9999), st.integers(0, 3))
codes = st.from_regex(r"[A-TV-Z][0-9]{2}\.[0-9](?:0[0-9])?", fullmatch=True)
titles = st.text('肺炎高血压型,;"（）', min_size=1, max_size=8).map("病{}症".format)


def soup(pieces):
    return st.lists(st.sampled_from([*pieces.split(), " ", "  ", "\n"]) | st.text(max_size=1), max_size=12).map("".join)


def wide(text):
    return "".join(chr(ord(character) + 0xFEE0) if "!" <= character <= "~" else character for character in text)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "表 #1.csv"


@seeded
@given(numbers, st.sampled_from(["mg", "g", "mL"]), st.sampled_from(["", " "]), st.sampled_from([str, wide]))
def test_a_dose_comes_out_as_it_was_printed(number, unit, gap, spell):
    [order] = extract(f"Discharge Medications\n1. Metformin {spell(f'{number}{gap}{unit}')} by mouth daily").medications
    assert (order.dose_amount, order.dose_unit) == (float(number), unit)


@seeded
@given(soup("Digoxin 0 .125 1 25 , . / - ½ mg g ml 片 万 单位 tablet q6h bid 每日 次 x ( ) po"))
def test_an_accepted_dose_is_printed_whole(text):
    for order in extract(f"Discharge Medications\n1. Digoxin {text}").medications:
        if order.status == "accepted":
            spelled = r"\s*".join(map(re.escape, "".join(order.dose.split())))
            assert re.search(rf"(?<!\d)(?<!\d[.,/]){spelled}", text)
    assert (read_amount(text)[0] or 0) >= 0 <= (times_per_day(text) or 0)


@seeded
@given(
    numbers, numbers, st.sampled_from(["-", "~", "--", " - ", " to ", "至"]), st.sampled_from(["{}", "({})", "{} g/L"])
)
def test_a_range_gives_its_ends_and_a_reversed_one_none(first, second, joint, around):
    expected = (float(first), float(second)) if first <= second else (None, None)
    assert bounds_of(around.format(f"{first}{joint}{second}")) == expected


@seeded
@given(soup("0 1 25 , . · - -- ~ < > ≤ = + e x10^ 9 % 男 女 M F : to"), st.sampled_from([None, "male", "female"]))
def test_bounds_are_in_order_whatever_the_text(text, sex):
    low, high = bounds_of(text, sex)
    assert low is None or high is None or low <= high
    assert number_of(text) is None or any(map(str.isdigit, text))


@seeded
@given(codes, st.sampled_from([str, str.lower, wide]), st.sampled_from(["诊断：肺炎（{}）", "Asthma, {}.", "{}"]))
def test_a_code_is_found_in_any_spelling(code, spell, around):
    assert [parse_code(found.text).key for found in find_codes(around.format(spell(code)))] == [code.replace(".", "")]


@seeded
@given(soup("I 1 l O 0 E11 J18 . x 00 9 + † * M 8140 /3 （ ）"))
def test_found_codes_are_in_the_text_and_do_not_overlap(text):
    end = 0
    for found in find_codes(text):
        assert end <= found.start < found.end <= len(text)
        assert all(map(parse_code, respellings(found.text)))
        end = found.end


@seeded
@given(
    st.dictionaries(codes, titles, min_size=3, max_size=8),
    st.sampled_from(["utf-8", "utf-8-sig", "gbk", "utf-16"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([[], [["编码", "名称"]], [["疾病分类与代码"], [], ["CODE", "Title"]]]),
    st.sampled_from([str, str.lower]),
)
def test_a_code_table_gives_the_same_codes_however_it_is_saved(file, table, encoding, delimiter, ending, above, spell):
    text = io.StringIO()
    rows = [*above, *([spell(code), title] for code, title in table.items())]
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    file.write_bytes(text.getvalue().encode(encoding))
    assert {entry.code: entry.title for entry in load_site_table(file)[0].entries.values()} == table


@seeded
@given(
    soup('kind term , ; " = [ drug label test mg 1 -1 nan low high workers J18.900 肺炎 PK').map(str.encode)
    | st.binary()
)
@pytest.mark.parametrize(
    "load", [load_site_table, load_settings, lambda path: load_vocabulary(Settings(vocabulary=path))]
)
def test_a_file_that_makes_no_sense_is_refused_in_one_line(file, load, content):
    file.write_bytes(content)
    try:
        assert load(file)
    except SettingsError as error:
        assert len(str(error).splitlines()) == 1
