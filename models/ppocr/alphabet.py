"""The character of each of the recogniser's classes."""

from functools import cache

import onnx

from chartlake.models.ppocr.weights import Weights


@cache
def read_alphabet(weights: Weights) -> list[str]:
    """The first is CTC's blank, and the last a space."""
    model = onnx.load(weights.recogniser, format="protobuf", load_external_data=False)
    listed = next((entry.value for entry in model.metadata_props if entry.key == "character"), "")
    listed = listed or (weights.alphabet.read_text("utf-8-sig") if weights.alphabet else "")
    return ["", *(listed.removesuffix("\n").split("\n") if listed else ()), " "]
