"""Attention for decoding in batches.

Where heads share their keys, transformers copies the whole cache for each head at every step of a padded batch. With
one new token, the heads of a group can stand in for queries instead.
"""

from typing import Any

import torch
from torch.nn.attention import SDPBackend
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

GROUPED_SDPA = "grouped_sdpa"
WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""From Hopper on torch prefers cuDNN, which builds a plan for each length of the keys: one for every token."""


def _attend(
    module: Any, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: Any, **options: Any
) -> Any:
    rows, heads, tokens, size = query.shape
    if tokens > 1:
        return sdpa_attention_forward(module, query, keys, values, mask, **options)
    grouped = query.reshape(rows, keys.shape[1], -1, size)
    output = torch.nn.functional.scaled_dot_product_attention(grouped, keys, values, mask, scale=options.get("scaling"))
    return output.reshape(rows, 1, heads, -1), None


AttentionInterface.register(GROUPED_SDPA, _attend)
AttentionMaskInterface.register(GROUPED_SDPA, sdpa_mask)
