"""Each family's real architecture and processor with two small random layers, saved as a checkpoint would be."""

import numpy as np
import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

IMAGE, START, END, BREAK, VIDEO = "<image>", "<start>", "<end>", "<break>", "<video>"
_SPECIAL = ["<s>", "</s>", "<pad>", IMAGE, START, END, BREAK, VIDEO]
_IDS = {token: index for index, token in enumerate(_SPECIAL)}
_VOCABULARY = _SPECIAL + sorted(pre_tokenizers.ByteLevel.alphabet())
# Weights that are larger than usual make the output depend on the input.
_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "initializer_range": 0.2}
_VISION = {**_SIZES, "num_attention_heads": 2}
_TEXT = {
    **_VISION,
    "num_key_value_heads": 2,
    "vocab_size": len(_VOCABULARY),
    "max_position_embeddings": 32768,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 2,
}
_MARKS = {
    "image_token_id": _IDS[IMAGE],
    "video_token_id": _IDS[VIDEO],
    "vision_start_token_id": _IDS[START],
    "vision_end_token_id": _IDS[END],
}
_EXPERTS = {
    "n_routed_experts": 4,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 16,
    "mlp_layer_types": ["dense", "sparse"],
}
_SAM = {
    "hidden_size": 8,
    "output_channels": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "mlp_dim": 8,
    "global_attn_indexes": [],
    "downsample_channels": [16, 32],
    "initializer_range": 0.2,
}
_TEMPLATE = (
    "{% for message in messages %}{{ message.role }}: {% if message.content is string %}{{ message.content }}"
    "{% else %}{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<start><image><end>' }}{% endfor %}{% endif %}\n{% endfor %}assistant: "
)
_FEW_PIXELS = {"size": {"shortest_edge": 56 * 56, "longest_edge": 224 * 224}}


def _rope(*sections):
    return {"rope_parameters": {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": list(sections)}}


def _tokenizer():
    bytewise = Tokenizer(models.BPE({token: index for index, token in enumerate(_VOCABULARY)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    named = {"image_token": IMAGE, "image_start_token": START, "image_end_token": END, "image_break_token": BREAK}
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=bytewise,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        extra_special_tokens={**named, "video_token": VIDEO},
        chat_template=_TEMPLATE,
    )


def _paddleocr_vl(tokenizer):
    config = tf.PaddleOCRVLConfig(
        text_config={**_TEXT, "head_dim": 16, **_rope(2, 3, 3)}, vision_config=_VISION, **_MARKS
    )
    images = tf.PaddleOCRVLImageProcessorPil(**_FEW_PIXELS)
    return config, tf.PaddleOCRVLProcessor(images, tokenizer, chat_template=_TEMPLATE)


def _unlimited_ocr(tokenizer):
    vision = {"sam_config": _SAM, "encoder_config": _VISION}
    return tf.UnlimitedOcrConfig(text_config=_TEXT | _EXPERTS, vision_config=vision, image_token_id=_IDS[IMAGE]), None


def _deepseek_ocr(tokenizer):
    vision = {"sam_config": _SAM, "encoder_config": {**_VISION, "num_key_value_heads": 2, "vocab_size": 8}}
    config = tf.DeepseekOcr2Config(text_config=_TEXT | _EXPERTS, vision_config=vision, image_token_id=_IDS[IMAGE])
    return config, tf.DeepseekOcr2Processor(tf.DeepseekOcr2ImageProcessorPil(), tokenizer)


def _hunyuan_ocr(tokenizer):
    config = tf.HunYuanVLConfig(
        text_config={**_TEXT, "head_dim": 16, **_rope(2, 2, 2, 2)},
        vision_config={**_VISION, "out_hidden_size": 32},
        image_token_id=_IDS[IMAGE],
        im_start_id=_IDS[START],
        im_end_id=_IDS[END],
        im_newline_id=_IDS[BREAK],
    )
    return config, tf.HunYuanVLProcessor(tf.HunYuanVLImageProcessorPil(**_FEW_PIXELS), tokenizer, _TEMPLATE)


_QWEN_VISION = {"depth": 2, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2, "out_hidden_size": 32}


def _qwen3_vl(tokenizer):
    config = tf.Qwen3VLConfig(
        text_config={**_TEXT, "head_dim": 16, **_rope(2, 3, 3)},
        vision_config={**_QWEN_VISION, "deepstack_visual_indexes": [0], "initializer_range": 0.2},
        **_MARKS,
    )
    return config, tf.Qwen2VLImageProcessorPil(patch_size=16, **_FEW_PIXELS)


def _olmocr(tokenizer):
    vision = {**_QWEN_VISION, "fullatt_block_indexes": [1], "initializer_range": 0.2}
    config = tf.Qwen2_5_VLConfig(text_config=_TEXT | _rope(2, 3, 3), vision_config=vision, **_MARKS)
    return config, tf.Qwen2VLImageProcessorPil(**_FEW_PIXELS)


def _lightonocr(tokenizer):
    config = tf.LightOnOcrConfig(
        text_config={**_TEXT, "model_type": "qwen3", "head_dim": 16},
        vision_config={**_VISION, "model_type": "pixtral", "patch_size": 14, "image_size": 224},
        image_token_id=_IDS[IMAGE],
    )
    images = tf.PixtralImageProcessorPil(size={"longest_edge": 224}, patch_size=14)
    return config, tf.LightOnOcrProcessor(images, tokenizer, chat_template=_TEMPLATE)


BUILDERS = {
    "paddleocr-vl": _paddleocr_vl,
    "unlimited-ocr": _unlimited_ocr,
    "deepseek-ocr": _deepseek_ocr,
    "hunyuan-ocr": _hunyuan_ocr,
    "qwen3-vl": _qwen3_vl,
    "olmocr": _olmocr,
    "lightonocr": _lightonocr,
}


def save_tiny_model(family, folder):
    torch.manual_seed(0)
    tokenizer = _tokenizer()
    config, processor = BUILDERS[family.name](tokenizer)
    for part in filter(None, (getattr(tf, family.model_class)(config), tokenizer, processor)):
        part.save_pretrained(folder)
    return folder


def save_tiny_layout_model(folder):
    torch.manual_seed(0)
    labels = dict(enumerate(["text", "table", "doc_title", "image"]))
    config = tf.PPDocLayoutV3Config(id2label=labels, num_queries=12, decoder_layers=1, num_denoising=0)
    model = tf.PPDocLayoutV3ForObjectDetection(config)
    for name, weights in model.named_parameters():
        if name.endswith("score_head.bias"):
            weights.data.zero_()
    model.save_pretrained(folder)
    return folder


def noise(seed, height, width):
    """Coarse, so that it is still there when the image is scaled."""
    blocks = np.random.default_rng(seed).integers(0, 256, (height // 10, width // 10, 3), dtype=np.uint8)
    return blocks.repeat(10, axis=0).repeat(10, axis=1)
