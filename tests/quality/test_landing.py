"""The gate's decisions, as a whole run lands them."""

import pandas as pd

from samples import write_lines

RULES = """
[[expectations]]
name = "no_void_page"
table = "pages"
column = "text"
type = "expect_column_values_to_not_match_regex"
regex = "VOID"
severity = "critical"
"""


def test_a_quarantined_document_lands_without_chunks_beside_a_sound_one(ingest, source, lake, tmp_path):
    source.mkdir()
    write_lines(source / "sound.pdf", ["Patient: Anselm Whitlock", "Whitlock is resting and has no fever."])
    write_lines(source / "void.pdf", ["This sheet is VOID and was replaced."])
    (tmp_path / "quality.toml").write_text(RULES)
    ingest(source, lake, quality_rules=tmp_path / "quality.toml")

    documents = pd.read_parquet(lake / "documents").sort_values("source_uri")
    chunks = pd.read_parquet(lake / "chunks")
    checks = pd.read_parquet(lake / "checks").set_index("expectation")
    assert list(documents.status) == ["landed", "quarantined"]
    assert set(chunks.document_id) == {documents.document_id.iloc[0]}
    assert "[NAME] is resting" in " ".join(chunks.text)
    assert list(checks.loc["no_void_page", ["success", "rows_checked", "rows_failed"]]) == [False, 2, 1]
    assert len(list(lake.glob("reports/*/data-docs/index.html"))) == 1
