from chartlake.records.page import Region
from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.grids import find_grids
from chartlake.tasks.clinical.labels import find_marks
from chartlake.tasks.clinical.page_text import lay_out
from chartlake.tasks.structure import build_structure
from tests.structure import typesetting as t

GROUP = [("Saline", "100 mL", "IV daily"), ("Ceftriaxone", "2 g", "IV daily")]


def records_on(reading):
    vocabulary = load_vocabulary(ClinicalSettings())
    page = lay_out(reading, build_structure([reading]).page_blocks[1])
    marks = {row: find_marks(row, vocabulary) for row in page.rows}
    (grid,) = find_grids(page, marks, vocabulary.columns["medication"], lambda roles: "dose" in roles)
    return list(grid.records(lambda record: "dose" in record.roles))


def texts(records):
    return [tuple(record.text(role).text for role in ("name", "dose", "directions")) for record in records]


def test_a_ruled_cell_that_spans_rows_belongs_to_each():
    rows = [["Drug", "Dose", "Route and frequency"], ["Saline", "100 mL", ""], ["Ceftriaxone", "2 g", ""]]
    lines = [*t.table(rows, [50, 200, 300], 200, pitch=20), t.line("IV daily", 300, 230)]
    rules = [*t.lattice([45, 195, 295, 450], [195, 215, 255]), t.across(235, 45, 295)]
    records = records_on(t.page(lines, rules=rules))
    assert texts(records) == GROUP
    assert records[1].heading("directions").text == "Route and frequency"


def test_the_cells_of_a_table_that_an_engine_read_whole_are_used():
    html = (
        "<table><tr><th>Drug</th><th>Dose</th><th>Directions</th></tr>"
        '<tr><td>Saline</td><td>100 mL</td><td rowspan="2">IV daily</td></tr>'
        "<tr><td>Ceftriaxone</td><td>2 g</td></tr></table>"
    )
    assert texts(records_on(t.page(regions=[Region(kind="table", bbox=(0.1, 0.1, 0.9, 0.3), html=html)]))) == GROUP
