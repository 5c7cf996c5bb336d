from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore

from examples.langchain_loader import ChartlakeLoader
from tests.handover.chart import WANG, chart, command  # noqa: F401


def test_chunks_load_as_documents_that_langchain_can_index(chart):  # noqa: F811
    loader, chunks = ChartlakeLoader(str(chart.path)), chart.lake.table("chunks")
    documents = loader.load()
    assert sorted(each.id for each in documents) == sorted(chunks.chunk_id)
    assert {type(value) for each in documents for value in each.metadata.values()} == {str, int, bool}
    of_one = ChartlakeLoader(str(chart.path), chart.lake.pseudonym(WANG)).load()
    assert {each.metadata["clinical_date"] for each in of_one} == {"2025-02-11"}
    assert any("糖尿病" in each.page_content for each in of_one)

    records, store = InMemoryRecordManager("chunks"), InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
    assert index(loader, records, store, cleanup="full", key_encoder="sha256")["num_added"] == len(chunks)
    command("forget", chart.path, "门诊 #1.pdf")
    counts = index(loader, records, store, cleanup="full", key_encoder="sha256")
    assert (counts["num_added"], counts["num_deleted"]) == (0, len(of_one))
