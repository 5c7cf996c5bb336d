"""Decisions laid over rows that other rules or another engine have built."""

import pyarrow as pa
import pytest

from chartlake import open_lake
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES
from chartlake.tasks.review.applying import Applier
from chartlake.tasks.review.log import read_log
from tests.review.site import named, reviewing


@pytest.fixture
def replay(site, reviewer):
    """Corrects a dose, then replays that on the earlier rows after `change` has altered them."""
    earlier = open_lake(site.lake).arrow(DOCUMENT_TABLES)
    reviewer.decide("Digoxin", "correct", dose="0.125mg")

    def run(change, **settings):
        rows = {name: table.to_pylist() for name, table in earlier.items()}
        digoxin_in = named(rows["medications"], "Digoxin")["document_id"]
        change(rows, named(rows["medications"], "Digoxin"))
        tables = {name: pa.Table.from_pylist(rows[name], earlier[name].schema) for name in rows}
        (content,) = {row["content_sha256"] for row in rows["documents"] if row["document_id"] == digoxin_in}
        replayed = Applier(Settings(**settings)).apply(tables, {content: read_log(open_store(site.lake), content)})
        rows = {name: table.to_pylist() for name, table in replayed.items()}
        (chunk,) = [chunk for chunk in rows["chunks"] if "Digoxin" in chunk["text"]]
        return {row["name"]: row for row in rows["medications"]}, chunk

    return run


def retype(rows, old, new):
    for row in (*rows["blocks"], *rows["chunks"], *rows["pages"]):
        row["text"] = row["text"].replace(old, new)


def test_a_replay_gives_the_row_and_version_that_the_decision_gave(site, replay):
    orders, _ = replay(lambda rows, order: None)
    assert orders["Digoxin"] == named(site.rows("medications"), "Digoxin")


def test_a_box_that_moved_a_little_is_the_same_place(replay):
    orders, _ = replay(lambda rows, order: order.update(row_id="new", bbox=[edge + 0.011 for edge in order["bbox"]]))
    assert orders["Digoxin"]["dose"] == "0.125mg"


def test_the_same_value_elsewhere_is_left_alone(replay):
    orders, _ = replay(lambda rows, order: order.update(row_id="new", bbox=[0.3, 0.1, 0.4, 0.15]))
    assert (orders["Digoxin"]["dose"], orders["Digoxin"]["status"]) == ("125mg", "review")


def test_another_reading_goes_back_to_review(replay):
    def misread(rows, order):
        order.update(dose="0.25mg", status="accepted", reasons=[])
        retype(rows, "Digoxin 125mg", "Digoxin 0.25mg")
        for chunk in rows["chunks"]:
            chunk["needs_review"] = False

    orders, chunk = replay(misread)
    assert (orders["Digoxin"]["dose"], orders["Digoxin"]["status"]) == ("0.25mg", "review")
    assert chunk["needs_review"] and "0.125" not in chunk["text"]


def test_a_reading_that_agrees_with_the_reviewer_is_accepted(replay):
    def read_rightly(rows, order):
        order.update(dose="0.125mg")
        retype(rows, "Digoxin 125mg", "Digoxin 0.125mg")

    orders, chunk = replay(read_rightly)
    assert orders["Digoxin"]["status"] == "accepted"
    assert "Digoxin 0.125mg by" in chunk["text"] and not chunk["needs_review"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("125mg by mouth daily", "125 mg by mouth daily", "Metoprolol 125 mg by mouth daily\n2. Digoxin 0.125mg by"),
        ("Digoxin 125mg", "125mg Digoxin", "2. 0.125mg Digoxin"),
        ("Digoxin 125mg", "Digoxin 1125mg 125mg", "Digoxin 1125mg 0.125mg"),
        ("Digoxin 125mg", "Digoxin 125mg 125mg", "125mg 125mg by mouth daily\n3. Aspirin 100mg by mouth daily\n[Corr"),
    ],
)
def test_text_changes_only_where_the_place_is_certain(replay, old, new, expected):
    _, chunk = replay(lambda rows, order: retype(rows, old, new))
    assert expected in chunk["text"]
    assert chunk["needs_review"] == ("[Corr" in expected)


def test_a_chunk_that_lacks_the_value_does_not_lose_its_neighbours(replay):
    def hide(rows, order):
        for chunk in rows["chunks"]:
            chunk["text"] = chunk["text"].replace("Digoxin 125mg", "Digoxin [ID]")

    _, chunk = replay(hide)
    assert "Metoprolol 125mg" in chunk["text"] and chunk["text"].endswith("Digoxin, dose 0.125mg]")


def test_no_embedding_outlives_its_text(replay, monkeypatch):
    class Lengths:
        def embed(self, passages):
            return [[float(len(passage))] for passage in passages]

    def embed(rows, order):
        for chunk in rows["chunks"]:
            chunk.update(embedding=[0.0], heading_path=[])

    monkeypatch.setattr("chartlake.tasks.chunks.embedding.load_embedder", lambda name: Lengths())
    assert replay(embed)[1]["embedding"] is None
    _, chunk = replay(embed, embeddings=True)
    assert chunk["embedding"] == [len(chunk["embedding_text"])] and chunk["embedding_text"].endswith(chunk["text"])


def test_the_text_for_embedding_follows_a_date_that_changes_with_a_decision(replay):
    def redate(rows, order):
        rows["fields"].append(
            {key: order[key] for key in ("document_id", "part", "page_number")}
            | {"row_id": "day", "name": "visit_date", "value": "2031-04-05", "status": "accepted"}
        )

    assert "| 2031-04-05" not in replay(lambda rows, order: None)[1]["embedding_text"]
    assert "| 2031-04-05" in replay(redate)[1]["embedding_text"]


def test_a_typed_identifier_does_not_reach_a_chunk(site, reviewer):
    reviewer.decide("Digoxin", "correct", dose="0.125mg", name="Digoxin for Orla Fictional")
    text = " ".join(chunk["text"] for chunk in site.rows("chunks"))
    assert "Digoxin for [NAME]" in text and "Orla" not in text and "Fictional" not in text


def test_a_corrected_name_is_removed_where_it_had_gone_unrecognised(site):
    with reviewing(site.lake, review_sample=1) as reviewer:
        before = " ".join(chunk["text"] for chunk in site.rows("chunks", "summary.pdf"))
        assert "Quillfeather" in before
        reviewer.decide("Orla", "correct", pile="spot_check", value="Orla Quillfeather")
    after = " ".join(chunk["text"] for chunk in site.rows("chunks", "summary.pdf"))
    assert after == before.replace("Quillfeather", "[NAME]")
