import subprocess
import sys

import numpy as np
import pytest

from chartlake.errors import SettingsError
from chartlake.models.embeddings import load_embedder
from chartlake.settings.chunks import ChunkSettings
from chartlake.tasks.chunks import check_embeddings, cut_chunks
from chartlake.tasks.structure import build_structure
from tests.chunks.tiny_model import save_tiny_model
from tests.structure import typesetting as t


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("model"), "cough fever rest ann name passage")


def chunk_of(text, **settings):
    structure = build_structure([t.page([t.line(text, 50, 200)])])
    [chunk] = cut_chunks("document", structure, ChunkSettings(**settings), lambda text: text.replace("Ann", "NAME"))
    return chunk


def test_the_vector_is_of_the_deidentified_text(model):
    chunk = chunk_of("Ann cough", embeddings=True, embedding_model=model, embedding_prefix="passage ")
    removed, kept = load_embedder(model).embed(["passage NAME cough", "passage Ann cough"])
    assert chunk.embedding == removed != kept
    assert np.linalg.norm(chunk.embedding) == pytest.approx(1)


def test_embeddings_are_off_by_default_and_do_not_change_ids(model):
    plain = chunk_of("cough")
    assert plain.embedding is None
    assert plain.chunk_id == chunk_of("cough", embeddings=True, embedding_model=model).chunk_id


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
