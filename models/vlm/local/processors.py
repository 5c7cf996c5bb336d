"""Loads a family's processor. Three of them want torchvision for things that reading pages can do without."""

from pathlib import Path
from typing import Any

import transformers
from transformers.models.deepseek_ocr2.image_processing_pil_deepseek_ocr2 import (
    DeepseekOcr2ImageProcessorPil,
    get_optimal_tiled_canvas,
)
from transformers.utils import is_torchvision_available


def load_processor(name: str, folder: Path) -> Any:
    kind = getattr(transformers, name)
    if is_torchvision_available() or not name.startswith(("Qwen", "Unlimited")):
        processor = kind.from_pretrained(folder, trust_remote_code=False)
    else:
        processor = _without_torchvision(kind, folder)
    # Padding on the right would come between the prompt and the output.
    processor.tokenizer.padding_side = "left"
    if processor.tokenizer.pad_token is None:
        processor.tokenizer.pad_token = processor.tokenizer.eos_token
    return processor


def _without_torchvision(kind: Any, folder: Path) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if kind.__name__.startswith("Unlimited"):
        return kind(UnlimitedOcrImages(), tokenizer)

    class WithoutVideo(kind):  # type: ignore[misc]
        def check_argument_for_proper_class(self, name: str, argument: Any) -> Any:
            return None if argument is None else super().check_argument_for_proper_class(name, argument)

    template = kind.get_processor_dict(folder)[0].get("chat_template") or tokenizer.chat_template
    images = transformers.Qwen2VLImageProcessorPil.from_pretrained(folder)
    return WithoutVideo(images, tokenizer, None, chat_template=template)


class UnlimitedOcrImages(DeepseekOcr2ImageProcessorPil):  # type: ignore[misc]
    """DeepSeek-OCR-2's tiling with Unlimited-OCR's sizes, and the grid that its model wants as well."""

    tile_size = 640
    max_patches = 32

    def _preprocess(self, images: list[Any], **options: Any) -> Any:
        tile = options["tile_size"]
        if not options["crop_to_patches"]:
            options["tile_size"] = options["size"].height
        features = super()._preprocess(images, **options)
        counts = features["num_local_patches"] = [int(count) for count in features["num_local_patches"]]
        limits = options["min_patches"], options["max_patches"]
        features["patches_grid"] = [
            list(get_optimal_tiled_canvas(image.shape[-2:], (tile, tile), *limits)) if count else [1, 1]
            for image, count in zip(images, counts, strict=True)
        ]
        return features
