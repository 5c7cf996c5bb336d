import pytest

from chartlake.tasks.quality.measures import (
    KeyField,
    ScoredLabRow,
    Share,
    character_errors,
    is_similar,
    lab_rows_right,
    lab_rows_whole,
    pair_up,
    score_key_fields,
    table_rows_right,
    text_distance,
)


def test_width_and_white_space_are_no_errors_but_case_is():
    assert text_distance("血压：１２０ / 80\nmmHg", "血压:120/80mmHg") == 0
    assert text_distance("mg", "Mg") == 0.5


def test_distance_divides_by_the_longer_text_and_the_error_rate_by_the_truth():
    assert text_distance("ab", "abcd") == 0.5
    assert character_errors("ab", "abcd").rate == 1
    assert character_errors("ab", "ax") + character_errors("abcdefgh", "abcdefgh") == Share(1, 10)


def test_one_edit_in_five_is_similar_and_one_in_four_is_not():
    assert is_similar("白细胞计数", "自细胞计数")
    assert not is_similar("血红蛋白", "血红蛋自")


def test_wilson_interval_matches_known_values():
    assert Share(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Share(3000, 3000).interval == pytest.approx((0.99872, 1), abs=1e-5)


def test_an_empty_measurement_meets_no_target():
    assert not Share().rate >= 0
    assert Share().interval == (0, 1)


def test_pairing_gives_up_a_first_fit_that_another_entry_needs():
    assert pair_up(["a", "b"], ["ab", "a"], lambda truth, found: truth in found) == {0: 1, 1: 0}


def test_table_rows_ignore_empty_cells_but_not_order_and_are_used_once():
    truth = [["Sodium", "", "140"], ["Sodium", "140"], ["Urea", "5.1"], ["", ""]]
    assert table_rows_right(truth, [["", "Sodiun", "140"], ["5.1", "Urea"]]) == Share(1, 3)


def test_a_lab_row_is_whole_only_with_its_unit_and_reference():
    truth = [
        ScoredLabRow("Glucose", "5.1", "mmol/L", "3.9-6.1"),
        ScoredLabRow("Urea", "4.0", "mmol/L"),
        ScoredLabRow("pH", "6.0"),
    ]
    found = [
        ScoredLabRow("GLUCOSE", "5.1", "mmol/l", "3.9 - 6.1"),
        ScoredLabRow("Urea", "4.0"),
        ScoredLabRow("pH", "6"),
    ]
    assert lab_rows_right(truth, found) == Share(2, 3)
    assert lab_rows_whole(truth, found) == Share(1, 3)


def test_invented_doubled_and_misplaced_key_fields_are_wrong():
    truth = [KeyField("dose", "5 mg", "Warfarin"), KeyField("dose", "1 g", "Metformin"), KeyField("patient_id", "A1")]
    right = KeyField("dose", "5MG", "warfarin", accepted=True)
    misplaced = KeyField("dose", "1 g", "Warfarin", accepted=True)
    invented = KeyField("printed_code", "I10", accepted=True)
    score = score_key_fields(truth, [right, right, misplaced, invented, KeyField("patient_id", "A1")])
    assert score.accepted_precision == Share(1, 4)
    assert score.coverage == Share(1, 3)
    assert score.wrong == (right, misplaced, invented)
    assert score.uncovered == tuple(truth[:0:-1])


def test_an_id_on_every_page_counts_once():
    score = score_key_fields([KeyField("patient_id", "A1")], [KeyField("patient_id", "A1", accepted=True)] * 3)
    assert (score + score).accepted_precision == (score + score).coverage == Share(2, 2)
