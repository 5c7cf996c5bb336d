"""A real transformers model that needs no download. It has no layers, so a text's vector is a bag of its words."""

import re


def save_tiny_model(folder, text):
    """It knows the words of `text`."""
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    words = ["[UNK]", *sorted(set(re.findall("[a-z]+", text.lower())))]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=16).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 256, "num_hidden_layers": 0, "num_attention_heads": 1, "max_position_embeddings": 16}
    model = BertModel(BertConfig(vocab_size=len(words), **sizes))
    with torch.no_grad():
        model.embeddings.position_embeddings.weight.zero_()
        model.embeddings.token_type_embeddings.weight.zero_()
    model.save_pretrained(folder)
    return str(folder)
