from tests.structure import typesetting as t

XS = [50, 200, 350]
RESULTS = [["Test", "Result", "Units"], ["Sodium", "140", "mmol/L"], ["Urea", "5.1", "mmol/L"]]


def stacked(pairs, y):
    return [line for index, pair in enumerate(pairs) for line in t.table(pair, XS, y + 32 * index, pitch=13)]


def test_labels_above_values_keep_their_rows_when_a_value_is_missing():
    pairs = [
        [["Full Name", "Gender", "Age"], ["A Sample", "Female", "79 yrs"]],
        [["Dept", "Insurer", "Tel"], ["Neurology", "Mutual", ""]],
        [["Bed", "Payer", ""], ["", "Self", ""]],
    ]
    [form] = t.blocks_of(stacked(pairs, 200))
    assert t.rows_in(form) == [row for pair in pairs for row in pair]


def test_padded_labels_are_whole():
    labels = t.table([["姓", "名", "性", "别"]], [50, 102, 200, 252], 200)
    [form] = t.blocks_of([*labels, *t.table([["张三", "男"]], XS[:2], 213)])
    assert t.rows_in(form) == [["姓名", "性别"], ["张三", "男"]]


def test_signatures_under_a_table_are_no_part_of_it():
    signatures = [["Reported On", "Consultant", "Signed by"], ["2024-01-02", "A Sample", "B Sample"]]
    blocks = t.blocks_of([*t.table(RESULTS, XS, 200), *stacked([signatures], 254)])
    assert [t.rows_in(block) for block in blocks] == [RESULTS, signatures]


def test_a_bold_label_above_its_value_is_no_heading():
    lines = [t.line("患者一般情况良好，无特殊不适。", 50, 200), t.line("报告日期", 50, 240, bold=True)]
    assert t.outline(t.blocks_of([*lines, t.line("2024-01-02", 50, 253)]))[1:] == [
        ("paragraph", "报告日期\n2024-01-02")
    ]


def test_a_list_of_people_is_one_table_and_no_form():
    rows = [["Name", "Sex", "Age"], ["A Sample", "F", "31"], ["B Sample", "M", "45"], ["C Sample", "M", "52"]]
    [table] = t.blocks_of(t.table(rows, XS, 200))
    assert t.rows_in(table) == rows
    assert table.cells[0].is_header


def test_a_diagnosis_is_a_field_after_fields_and_a_section_before_sections():
    def kinds(following):
        return [b.kind for b in t.blocks_of(t.column(["Phone: 555-0100", "Diagnosis: Asthma", following], 50, 200))]

    assert kinds("Reacts to codeine.")[1] == "paragraph"
    assert kinds("Presentation:")[1] == "heading"
