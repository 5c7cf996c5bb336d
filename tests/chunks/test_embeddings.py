import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from chartlake.errors import SettingsError
from chartlake.models.embeddings import load_embedder
from chartlake.settings import Settings
from chartlake.settings.chunks import ChunkSettings
from chartlake.tables import with_column
from chartlake.tasks.chunks.embedding import check_embeddings, with_embeddings
from chartlake.tasks.context import with_context
from chartlake.tasks.extraction.requests import standalone_document
from chartlake.tasks.extraction.stages import Extraction
from tests.chunks.tiny_model import save_tiny_model
from tests.structure import typesetting as t


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("model"), "cough fever rest ann name passage")


def rows_of(*texts, facts=None, **settings):
    """A fictional page's rows, as they are after the gate."""
    settings = Settings(**settings)
    page = t.page([replace(line, from_text_layer=True) for line in t.column(texts, 50, 120)])
    document = replace(standalone_document("page", "0" * 64, "", ""), **facts or {})
    return with_context(Extraction(settings).rows("0", document, [page], lambda crops: [None] * len(crops)), settings)


def chunk_of(tables):
    [chunk] = tables["chunks"].to_pylist()
    return chunk


@pytest.mark.parametrize(
    ("texts", "opening"),
    [
        (
            ["Discharge Summary", "Discharge date: 2025-03-02", "Plan: Rest."],
            "Discharge summary | 2025-03-02 | Discharge Summary",
        ),
        (["出院记录", "出院日期：2025年3月2日", "出院医嘱：休息。"], "出院记录 | 2025-03-02 | 出院记录"),
        (["She has a cough."], "Medical document"),
    ],
)
def test_the_text_for_embedding_opens_with_type_date_and_headings(texts, opening):
    chunk = chunk_of(rows_of(*texts))
    assert chunk["embedding_text"] == f"{opening}\n{chunk['text']}"


def test_a_chunk_names_the_diagnoses_that_stand_in_other_chunks_but_never_one_that_lost_a_name():
    sections = "Discharge Diagnoses:", "1. Asthma (J45.909)", "2. Gout (M10.9)", "Plan: Rest."
    tables = rows_of(*sections, small_section_tokens=0)

    def openings(tables):
        return [text.partition("\n")[0].split(" | ")[1:] for text in tables["chunks"]["embedding_text"].to_pylist()]

    assert openings(tables) == [["Discharge Diagnoses"], ["Plan", "Asthma; Gout"]]
    tables["diagnoses"] = with_column(tables["diagnoses"], "text", ["Asthma, says Ann Lee", "Gout"])
    assert openings(with_embeddings(tables, ChunkSettings()))[1] == ["Plan", "Gout"]


def test_the_ids_that_a_site_named_are_in_neither_text():
    chunk = chunk_of(
        rows_of("Filed for k-5512 under stay 77-B3.", facts={"site_patient": "K5512", "encounter": "77B3"})
    )
    assert chunk["embedding_text"] == "Medical document\nFiled for [ID] under stay [ID]."


def test_the_vector_is_of_the_deidentified_text(model):
    chunk = chunk_of(
        rows_of("Mrs Ann has a cough.", embeddings=True, embedding_model=model, embedding_prefix="passage ")
    )
    texts = [f"passage Medical document\nMrs {name} has a cough." for name in ("[NAME]", "Ann")]
    removed, kept = load_embedder(model).embed(texts)
    assert chunk["embedding"] == pytest.approx(removed) != kept
    assert np.linalg.norm(chunk["embedding"]) == pytest.approx(1)


def test_embeddings_are_off_by_default_and_do_not_change_ids(model):
    plain = chunk_of(rows_of("cough"))
    assert plain["embedding"] is None
    assert plain["chunk_id"] == chunk_of(rows_of("cough", embeddings=True, embedding_model=model))["chunk_id"]


def test_a_vector_follows_its_chunks_type_or_is_dropped(model):
    settings = ChunkSettings(embeddings=True, embedding_model=model)
    tables = rows_of("cough", embeddings=True, embedding_model=model)
    assert chunk_of(with_embeddings(tables, ChunkSettings())) == chunk_of(tables)
    retyped = {**tables, "chunks": with_column(tables["chunks"], "doc_type", ["fever"])}
    [expected] = load_embedder(model).embed(["fever\ncough"])
    assert chunk_of(with_embeddings(retyped, settings))["embedding"] == pytest.approx(expected)
    assert chunk_of(with_embeddings(retyped, ChunkSettings()))["embedding"] is None


def test_text_beyond_the_models_window_counts(model):
    long, cough, fever = np.array(load_embedder(model).embed(["rest " * 16 + "cough " * 16, "cough", "fever"]))
    assert long @ cough > 0.5 > long @ fever


def test_a_model_is_loaded_once(model):
    assert load_embedder(model) is load_embedder(model)


def test_a_folder_without_a_model_is_a_settings_error(tmp_path):
    settings = ChunkSettings(embeddings=True, embedding_model=str(tmp_path))
    with pytest.raises(SettingsError, match=r"not found.*embedding_model"):
        check_embeddings(settings)
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(SettingsError, match="could not be loaded"):
        load_embedder(str(tmp_path))


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    check_embeddings(ChunkSettings())
    with pytest.raises(SettingsError, match=r"install .*\[vlm\]"):
        check_embeddings(ChunkSettings(embeddings=True))


def test_the_check_imports_no_torch(model):
    code = (
        f"import sys; from models.embeddings import check_model; check_model({model!r}); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
