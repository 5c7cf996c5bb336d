"""Archives, page folders and skipped files, through whole runs."""

import json
import zipfile

import pytest
from PIL import Image

import chartlake
from chartlake.apps import decisions
from chartlake.apps.cli.inspecting import status
from chartlake.apps.integrity.rebasing import rebase_source
from chartlake.apps.review.scans import download_source
from chartlake.errors import DocumentError, ErrorCode
from chartlake.lake.skipped import all_skipped
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.folder import FolderStore
from chartlake.storage.s3 import S3Store
from chartlake.tasks.discover.selection import backfill_selection
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.files import open_document
from tests.formats.files import ct_slice, docx, locked, paragraph, png, table, zipped
from tests.handover.chart import command
from tests.support.lakes import checkpoints, page_text, put, read, record, remove

pytestmark = pytest.mark.usefixtures("faulty_worker")


def within(source, lake, column="status"):
    documents = read(lake, "documents").fillna({"error_code": ""})
    return dict(zip(documents.source_uri.str.removeprefix(f"{source}/"), documents[column], strict=True))


def members(source, data, **settings):
    put(source, "a.zip", data)
    place = Source(str(source), Settings(**settings))
    [archive] = place.objects()
    return [info.key.partition("a.zip/")[2] for info in place.store.archives.members(archive)]


def blank(width):
    return png(Image.new("L", (width, 40), 255))


def page_widths(source, lake, name, scratch):
    [row] = read(lake, "documents").query(f"source_uri == '{source}/{name}'").to_dict("records")
    document = open_document(download_source(row, scratch, Settings()), Settings())
    return [document.render(number + 1).shape[1] for number in range(row["page_count"])]


def test_changes_and_deletions_of_members_reach_the_lake(place, ingest, monkeypatch):
    source, lake = place(), place()
    kept = {
        "病历/a.pdf": record("kept"),
        "inner.zip": zipped({"letter.docx": docx(paragraph("Nested letter"))}),
        "notes.txt": "call",
    }
    put(source, "june.zip", zipped({**kept, "b.pdf": record("old"), "c.pdf": record("gone"), "empty/": ""}))
    run = ingest(source, lake).run
    assert (run.documents_landed, run.files_skipped) == (4, 1)
    assert chartlake.open_lake(lake).page_image("letter.docx").convert("L").getextrema()[0] < 100

    with monkeypatch.context() as patch:
        for store in (FolderStore, S3Store):
            patch.setattr(store, "read_range", lambda *_: pytest.fail("the archive was opened"))
        run = ingest(source, lake, delete=True).run
    assert (run.documents_unchanged, run.files_skipped, run.documents_deleted) == (4, 1, 0)

    put(source, "june.zip", zipped({**kept, "b.pdf": record("new")}))
    run = ingest(source, lake, delete=True).run
    assert (run.documents_landed, run.documents_unchanged, run.documents_deleted, run.pages_read) == (1, 2, 1, 1)
    assert set(within(source, lake)) == {"june.zip/病历/a.pdf", "june.zip/inner.zip/letter.docx", "june.zip/b.pdf"}
    assert ("new" in page_text(lake), "old" in page_text(lake)) == (True, False)
    remove(source, "june.zip")
    assert ingest(source, lake, delete=True, allow_mass_delete=True).run.documents_deleted == 3


def test_a_damaged_archive_fails_in_view_and_loses_no_member(source, lake, ingest):
    whole = zipped({"a.pdf": record("a")})
    put(source, "a.zip", whole)
    put(source, "locked.zip", locked(whole))
    put(source, "flipped.zip", zipped({"a.pdf": record("a")}, zipfile.ZIP_STORED).replace(b"%%EOF", b"%%EOG"))
    put(source, "deep.zip", zipped({"b.zip": zipped({"c.zip": whole})}))
    put(source, "really_a_pdf.zip", record("b"))
    ingest(source, lake)
    expected = {
        "a.zip/a.pdf": "",
        "locked.zip/a.pdf": "password_required",
        "flipped.zip/a.pdf": "corrupt_file",
        "deep.zip/b.zip/c.zip": "archive_too_large",
        "really_a_pdf.zip": "",
    }
    assert within(source, lake, "error_code") == expected
    put(source, "a.zip", whole[:-40])
    for _ in range(2):
        ingest(source, lake, delete=True)
        assert within(source, lake, "error_code") == expected | {"a.zip": "truncated_file"}
    put(source, "a.zip", whole)
    ingest(source, lake)
    assert within(source, lake, "error_code") == expected


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_forgotten_archive_takes_its_members_along(source, lake, ingest, is_damaged):
    whole = zipped({"a.pdf": record("Quillon"), "ward/b.pdf": record("b")})
    put(source, "a.zip", whole)
    put(source, "a.zip.pdf", record("b"))
    ingest(source, lake)
    if is_damaged:
        put(source, "a.zip", whole[:-40])
        ingest(source, lake)
    said = command("forget", lake, "a.zip" if is_damaged else source / "a.zip")
    assert "erased with it: 2" in said and "under other names: 1" in said
    assert ("Quillon" in page_text(lake), len(checkpoints(lake))) == (False, 1)

    put(source, "a.zip", whole)
    put(source, "renamed.pdf", record("Quillon"))
    ingest(source, lake)
    assert list(within(source, lake)) == ["a.zip.pdf"]
    command("forget", lake, source / "a.zip", "--undo")
    assert ingest(source, lake).run.documents_landed == 3


def test_a_member_can_be_backfilled_forgotten_and_rebased(source, lake, ingest):
    put(source, "a.zip", zipped({"Quillon.pdf": record("a"), "ward/b.pdf": record("b"), "c.pdf": record("c")}))
    ingest(source, lake, selection=backfill_selection(None, None, "a.zip/ward/", False, False))
    assert list(within(source, lake)) == ["a.zip/ward/b.pdf"]
    ingest(source, lake)
    writer = LakeWriter(open_store(lake))
    writer.catch_up()
    decisions.forget(writer, within(source, lake, "document_id")["a.zip/Quillon.pdf"])
    assert ingest(source, lake).run.documents_forgotten == 1
    assert not any(b"Quillon.pdf" in path.read_bytes() for path in lake.rglob("*") if path.is_file())
    moved = source.rename(source.with_name("moved"))
    assert len(rebase_source(LakeWriter(open_store(lake)), Source(str(moved), Settings())).moved) == 2
    run = ingest(moved, lake).run
    assert (run.documents_unchanged, run.documents_forgotten, run.documents_landed) == (2, 1, 0)


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_names_that_are_not_marked_as_utf_8(source, encoding):
    name = "检验/血常规.pdf".encode(encoding)
    assert members(source, zipped({"x" * len(name): "a"}).replace(b"x" * len(name), name)) == ["检验/血常规.pdf"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_name_leaves_its_archive_or_hides_another(source):
    names = ["../../a.pdf", "/b.pdf", "ward\\c.pdf", "b.pdf", "b.pdf"]
    assert members(source, zipped([(name, "a") for name in names])) == [
        "_/_/a.pdf",
        "b.pdf",
        "ward/c.pdf",
        "b.pdf (2)",
        "b.pdf (3)",
    ]


def test_an_archive_that_ends_in_a_whole_one_is_still_cut_short(source):
    whole = zipped({"a.pdf": "a", "b.zip": zipped({"c.pdf": "c"})}, zipfile.ZIP_STORED)
    with pytest.raises(DocumentError, match=ErrorCode.TRUNCATED_FILE):
        members(source, whole[:-40])


@pytest.mark.parametrize("limit", [{"max_archive_members": 3}, {"max_archive_bytes": 5000}])
def test_limits_count_the_archives_within(source, limit):
    data = zipped({"a.pdf": bytes(2000), "b.zip": zipped({"c.pdf": bytes(2000), "d.pdf": bytes(2000)})})
    assert len(members(source, data)) == 3
    with pytest.raises(DocumentError, match=ErrorCode.ARCHIVE_TOO_LARGE):
        members(source, data, **limit)


@pytest.mark.parametrize("place", ["folder", pytest.param("s3", marks=pytest.mark.slow)], indirect=True)
def test_a_page_folder_is_one_document_in_natural_order(place, ingest, tmp_path):
    source, lake = place(), place()
    for name, width in {"p10.png": 50, "p2.png": 42, "P1.png": 41}.items():
        put(source, f"P77/{name}", blank(width))
    put(source, "P77/letter.pdf", record("a"))
    put(source, "b.zip", zipped({"2.png": blank(62), "1.png": blank(61)}))
    settings = {"page_folders": "*", "patient_pattern": r"(?P<patient>P77)/"}
    ingest(source, lake, **settings)
    assert within(source, lake, "page_count") == {"P77": 3, "P77/letter.pdf": 1, "b.zip/*": 2}
    assert within(source, lake, "site_patient")["P77"] == "P77"
    assert (page_widths(source, lake, "P77", tmp_path), page_widths(source, lake, "b.zip/*", tmp_path)) == (
        [41, 42, 50],
        [61, 62],
    )
    assert ingest(source, lake, **settings).run.documents_unchanged == 3

    put(source, "P77/p2.png", blank(43))
    remove(source, "P77/p10.png")
    assert ingest(source, lake, **settings).run.documents_unchanged == 2
    assert page_widths(source, lake, "P77", tmp_path) == [41, 43]
    for name in ("P77/P1.png", "P77/p2.png"):
        remove(source, name)
    assert ingest(source, lake, delete=True, **settings).run.documents_deleted == 1


@pytest.mark.slow
def test_a_table_keeps_its_heading_on_the_next_image(source, lake, ingest, tmp_path):
    tests = {"Sodium": "140", "Potassium": "5.9", "Chloride": "101", "Urea": "5.1", "Calcium": "2.31", "Glucose": "4.8"}
    rows = [["Test", "Previous", "Result", "Units"], *([name, "77", value, "mmol/L"] for name, value in tests.items())]
    put(tmp_path, "report", docx(paragraph("Laboratory Report") + paragraph("") * 46 + table(rows)))
    report = open_document(tmp_path / "report", Settings())
    for number in (1, 2):
        put(source, f"visit/p{8 + number}.png", png(Image.fromarray(report.render(number))))
    ingest(source, lake, page_folders="*")
    results = read(lake, "lab_results").query("value != '77'")
    assert (sorted(results.value), set(results.page_number)) == (sorted(tests.values()), {1, 2})
    # A misread name goes to review.
    accepted = results.query("status == 'accepted'")
    assert set(zip(accepted.name, accepted.value, strict=True)) <= tests.items() and set(accepted.page_number) == {1, 2}


@pytest.mark.slow
def test_the_setting_regroups_a_lake_and_a_damaged_image_fails_its_page(source, lake, ingest):
    put(source, "visit/1.png", blank(41))
    put(source, "visit/2.png", blank(42)[:40])
    put(source, "photos/1.png", blank(43))
    singles = {"visit/1.png": "landed", "visit/2.png": "failed", "photos/1.png": "landed"}
    ingest(source, lake)
    assert within(source, lake) == singles
    ingest(source, lake, delete=True, page_folders="vis*")
    assert within(source, lake) == {"visit": "partial", "photos/1.png": "landed"}
    ingest(source, lake, delete=True)
    assert within(source, lake) == singles


def test_a_forgotten_page_folder_does_not_return_as_images(source, lake, ingest):
    put(source, "1.png", blank(41))
    ingest(source, lake, page_folders="true")
    writer = LakeWriter(open_store(lake))
    writer.catch_up()
    decisions.forget(writer, read(lake, "documents").document_id.item())
    assert (ingest(source, lake).run.documents_forgotten, len(read(lake, "documents"))) == (1, 0)


def test_a_forgotten_note_is_not_named_among_the_skipped_files(source, lake, ingest):
    put(source, "Quillon.txt", b"Dear colleague")
    ingest(source, lake)
    ingest(source, lake, selection=backfill_selection(None, None, None, False, False), text_notes=True)
    decisions.forget(LakeWriter(store := open_store(lake)), read(lake, "documents").document_id.item())
    assert all_skipped(store) == {}
    assert (ingest(source, lake).run.documents_forgotten, all_skipped(store)) == (1, {})


def test_status_names_what_was_skipped_and_why(source, lake, ingest, capsys):
    def skipped():
        status(str(lake), as_json=True)
        kinds = json.loads(capsys.readouterr().out)["skipped"]
        return {uri.rpartition("/")[2]: kind["reason"] for kind in kinds for uri in kind["source_uris"]}

    files = {
        "IM0001": ct_slice(),
        "1.2.840.7": ct_slice(),
        "note.txt": b"Dear colleague",
        "a.pdf.part": b"%PDF",
        "index.xml": b"<list/>",
    }
    for name, data in (files | {"no_suffix": record("a"), "denied.pdf": b"<html><p>Access denied</p></html>"}).items():
        put(source, name, data)
    assert ingest(source, lake).run.files_skipped == len(files)
    assert within(source, lake) == {"no_suffix": "landed", "denied.pdf": "failed"}
    expected = {
        "IM0001": "diagnostic_image",
        "1.2.840.7": "diagnostic_image",
        "a.pdf.part": "unfinished_upload",
        "index.xml": "other_file",
    }
    assert skipped() == expected | {"note.txt": "text_file"}
    status(str(lake))
    assert (
        f"1 skipped, text_file. It is plain text. Set text_notes to read such files.\n  {source}/note.txt"
        in capsys.readouterr().out
    )
    ingest(source, lake, text_notes=True)
    assert (skipped(), within(source, lake)["note.txt"]) == (expected, "landed")
    assert chartlake.open_lake(lake).page_image("note.txt").convert("L").getextrema()[0] < 100
