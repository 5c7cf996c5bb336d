import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from chartlake import open_lake
from chartlake.errors import ChartlakeError
from chartlake.flows import image_tasks
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.landing.retention import apply_retention
from chartlake.tasks.landing.writer import LakeWriter
from samples import write_lines
from tests.handover.chart import DOCUMENTS, ORLA, command, revise
from tests.review.site import reviewing

PAGES = sum(map(len, DOCUMENTS.values()))


def kept(lake):
    return sorted(lake.rglob("*.jpg"))


def drawn_box(plain, marked):
    """The area in which two images differ, as fractions."""
    rows, columns = np.nonzero((np.asarray(plain) != np.asarray(marked)).any(axis=2))
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / (plain.size * 2)


def test_a_page_is_rendered_from_the_source_while_that_lasts(chart):
    order = chart.lake.timeline(ORLA).orders.iloc[0]
    image = chart.lake.page_image(order)
    inside = np.asarray(image.crop(tuple(order.bbox * (image.size * 2))).convert("L"))
    assert inside.min() < 100 and not kept(chart.path)
    (chart.source / "discharge.pdf").unlink()
    with pytest.raises(ChartlakeError, match="source file is gone"):
        chart.lake.page_image(order)


def test_kept_images_need_no_ocr_and_outlive_the_source(chart, ingest):
    last_change = len(chart.lake.changes())
    assert ingest(chart.source, chart.path, keep_page_images=True).run.pages_read == 0
    assert len(kept(chart.path)) == PAGES and len(chart.lake.changes()) == last_change
    written = [file.stat().st_mtime_ns for file in kept(chart.path)]
    ingest(chart.source, chart.path, keep_page_images=True)
    assert [file.stat().st_mtime_ns for file in kept(chart.path)] == written
    shutil.rmtree(chart.source)

    lake, order = chart.lake, chart.lake.timeline(ORLA).orders.iloc[0]
    plain = lake.page_image("discharge.pdf", 2)
    assert drawn_box(plain, lake.page_image(order)) == pytest.approx(order.bbox, abs=0.02)
    assert lake.page_image(order.document_id, row_id=order.row_id) == lake.page_image(order)
    chunks = lake.table("chunks", [order.document_id])
    cited = drawn_box(plain, lake.page_image(chunks[chunks.text.str.contains("2 tablets")].iloc[0], 2))
    assert all(cited[:2] < order.bbox[:2]) and all(cited[2:] > order.bbox[2:])
    with reviewing(chart.path) as reviewer:
        assert reviewer.image(reviewer.open("Digoxin")).content[:2] == b"\xff\xd8"


def test_kept_images_go_as_checkpoints_do(chart, ingest):
    ingest(chart.source, chart.path, keep_page_images=True)
    command("forget", chart.path, "discharge.pdf")
    assert len(kept(chart.path)) == PAGES - 2
    for name in ("january.pdf", "june.pdf"):
        (chart.source / name).unlink()
    ingest(chart.source, chart.path, keep_page_images=True, delete=True)
    # The second copy still needs the page of june.pdf.
    assert len(kept(chart.path)) == PAGES - 3

    revise(chart, ["undated.pdf"], documents=lambda row: {"engine_fingerprint": "another"})
    writer, now = LakeWriter(open_store(chart.path)), datetime.now(UTC)
    for days, left in ((0, PAGES - 3), (31, PAGES - 4)):
        apply_retention(writer, Settings(), now + timedelta(days=days))
        assert len(kept(chart.path)) == left


def test_a_document_that_is_erased_while_it_is_drawn_leaves_no_image(chart, ingest, monkeypatch):
    missing = image_tasks._missing

    def erase_but_leave_checkpoints(run, departed):
        found = missing(run, departed)
        with monkeypatch.context() as patch:
            patch.setattr(type(run.writer.store), "delete_folder", lambda *_: None)
            command("forget", chart.path, "discharge.pdf")
        return found

    monkeypatch.setattr(image_tasks, "_missing", erase_but_leave_checkpoints)
    ingest(chart.source, chart.path, keep_page_images=True)
    assert len(kept(chart.path)) == PAGES - 2


@pytest.mark.slow
def test_a_new_scan_has_its_image_when_it_lands(ingest, source, lake, monkeypatch):
    monkeypatch.setattr("chartlake.flows.pipeline.keep_missing_images", lambda *_: None)
    source.mkdir()
    scan = write_lines(source / "note.png", ["Clinic note", "The wound is healing well."], quality="clean")
    ingest(source, lake, keep_page_images=True)
    [image] = kept(lake)
    whole = open_lake(lake).page_image("note.png")
    image.write_bytes(image.read_bytes()[:1000])
    assert open_lake(lake).page_image("note.png") == whole
    scan.unlink()
    with pytest.raises(ChartlakeError, match="source file is gone"):
        open_lake(lake).page_image("note.png")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"page_number": 3}, "no page 3"),
        ({"page_number": 0}, "no page 0"),
        ({"row_id": "0" * 24}, "no such row"),
        ({"chunk_id": "0" * 32}, "no such chunk"),
        ({"bbox": [10, 10, 200, 40]}, "fractions"),
    ],
)
def test_a_place_that_is_not_there_is_refused(chart, arguments, message):
    with pytest.raises(ChartlakeError, match=message):
        chart.lake.page_image("discharge.pdf", **arguments)
