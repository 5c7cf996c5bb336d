import shutil

import pytest

from examples.vector_store import ask, sync
from samples import write_lines
from tests.chunks.tiny_model import save_tiny_model

QUESTION = "When is the wound dressing changed?"
COMPLAINT = ["Chief Complaint: Pain in the left knee after a fall."]
CARE = ["Plan: The wound dressing is changed every morning."]


@pytest.mark.slow
def test_the_store_follows_the_lake(ingest, tmp_path):
    source, lake, store = tmp_path / "source", str(tmp_path / "lake"), tmp_path / "store"
    source.mkdir()
    model = save_tiny_model(tmp_path / "model", f"{QUESTION} {COMPLAINT} {CARE} evening dry cough")

    def land_and_sync():
        ingest(str(source), lake, embeddings=True, embedding_model=model, small_section_tokens=0, delete=True)
        # The loader may be granted these two tables alone.
        granted = shutil.copytree(lake, tmp_path / "granted")
        for table in ("documents", "pages", "blocks", "fields", "lab_results", "medications", "diagnoses"):
            shutil.rmtree(granted / table)
        touched = sync(str(granted), store)
        shutil.rmtree(granted)
        return touched, [(passage["text"], passage["page_start"]) for passage in ask(QUESTION, store, model)]

    write_lines(source / "knee.pdf", COMPLAINT, CARE)
    write_lines(source / "chest.pdf", ["Chief Complaint: Dry cough."])
    touched, found = land_and_sync()
    assert (touched, found[0]) == (2, ("Plan:\nThe wound dressing is changed every morning.", 2))
    assert land_and_sync() == (0, found)

    write_lines(source / "knee.pdf", COMPLAINT, [CARE[0].replace("morning", "evening")])
    touched, found = land_and_sync()
    assert (touched, [text[-8:] for text, _ in found if "wound" in text]) == (1, ["evening."])

    (source / "knee.pdf").unlink()
    assert land_and_sync() == (1, [("Chief Complaint:\nDry cough.", 1)])
