import pytest

from chartlake.errors import SettingsError
from tests.coding.support import coder, write_table

transformers = pytest.importorskip("transformers")


@pytest.fixture
def model(tmp_path):
    """A real BERT with no layers, whose word vectors put `gut` next to `duodenal` and far from `gastric`."""
    import torch

    words = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "ulcer", "gastric", "duodenal", "gut"]
    config = transformers.BertConfig(vocab_size=len(words), hidden_size=4, num_hidden_layers=0, num_attention_heads=1)
    bert = transformers.BertModel(config)
    with torch.no_grad():
        for weights in bert.embeddings.parameters():
            weights.zero_()
        bert.embeddings.LayerNorm.weight.fill_(1)
        bert.embeddings.word_embeddings.weight[6:] = torch.tensor([[1.0, -1, 0, 0], [0, 0, 1, -1], [0, 0, 1, -1]])
    bert.save_pretrained(tmp_path / "model")
    transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(
        tmp_path / "model"
    )
    return str(tmp_path / "model")


def test_embeddings_decide_what_characters_cannot(tmp_path, model):
    table = write_table(tmp_path, [("K26.9", "Duodenal ulcer"), ("K25.9", "Gastric ulcer")])
    (without,) = coder(icd_table=table).code_phrase("gut ulcer")
    (reranked,) = coder(icd_table=table, icd_embedding_model=model).code_phrase("gut ulcer")
    assert (without.code, reranked.code, reranked.status) == ("K25.9", "K26.9", "review")


def test_a_missing_model_is_refused_at_once(tmp_path):
    with pytest.raises(SettingsError, match="was not found"):
        coder(icd_embedding_model=str(tmp_path / "nothing"))
