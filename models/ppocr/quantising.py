"""Rewrites the default architecture to do most of its products in 8-bit integers.

The stem, the wide layers of each block and the output layer change. Sums between blocks, attention and the depthwise
convolutions stay in float32. `benchmarks/int8_ranges.py` measures the ranges, on generated pages only.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, helper

from chartlake.models.ppocr.edited_graph import EditedGraph

RANGES = Path(__file__).with_name("data") / "int8_ranges.npz"
"""For each model, the `Range` of each of its `measured_tensors`."""

Array = NDArray[Any]

_CONTRIB = "com.microsoft"
_STEM = 4
"""Convolutions. The next one takes the stem's output."""
_HEADROOM = 1.2
"""The stem's scales are fixed, so a greater value would be cut off. Later layers fit theirs to each input."""
_UNEVEN = 4
"""Evening out channels costs a pass, which pays where the greatest is this many times the usual one."""
_CLASSES = 1000
_PIXEL_STEP = 1 / 127
_TO_CHANNELS_LAST, _TO_CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


class Range(NamedTuple):
    """Of each channel of a tensor."""

    greatest: Array
    """In magnitude."""
    mean: Array


@cache
def shipped_ranges(role: str) -> list[Range]:
    with np.load(RANGES) as stored:
        return [Range(*stored[key].astype(np.float32)) for key in stored.files if key.startswith(role)]


def measured_tensors(model: ModelProto) -> list[str]:
    graph = EditedGraph(model)
    return [node.input[0] for node in (*graph.convolutions[: _STEM + 1], *_wide_layers(graph))]


def quantised(model: ModelProto, ranges: Sequence[Range]) -> ModelProto:
    """Changes the model, and returns it."""
    graph = EditedGraph(model)
    for node, given in zip(_wide_layers(graph), ranges[_STEM + 1 :], strict=True):
        _quantise_product(graph, node, given)
    _quantise_stem(graph, ranges[: _STEM + 1])
    graph.store()
    model.opset_import[0].version = 12  # The first with a MaxPool of bytes.
    model.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return model


def _wide_layers(graph: EditedGraph) -> list[NodeProto]:
    """The two convolutions around each GELU, and the recogniser's output layer."""
    layers, passed = [], 0
    for node in graph.nodes:
        passed += node.op_type == "Conv"
        if node.op_type == "Erf":
            layers += graph.convolutions[passed - 1 : passed + 1]
        if node.op_type == "MatMul" and graph.shape(node.input[1])[-1:] > (_CLASSES,):
            layers.append(node)
    return layers


def _quantise_stem(graph: EditedGraph, ranges: Sequence[Range]) -> None:
    """ReLU and pooling commute with a scale, so each channel's own is folded into the weights on both sides of it."""
    *stem, after = graph.convolutions[: _STEM + 1]
    one, zero, middle = graph.add(np.float32(1)), graph.add(np.uint8(0)), graph.add(np.uint8(128))
    graph.feed(stem[0], "QuantizeLinear", graph.add(np.float32(_PIXEL_STEP)), middle)
    # What one level is worth. The fourth convolution takes the first's output, pooled, and then the third's.
    first, second, both, fourth = (_floored(each.greatest) * _HEADROOM / 255 for each in ranges[1:])
    third = both[len(first) :]
    inputs = np.full(3, _PIXEL_STEP), first, second, np.concatenate([first, third])
    for node, seen, given, wanted in zip(stem, ranges, inputs, (first, second, third, fourth), strict=False):
        addition = graph.user(node)
        weights = graph.constant(node.input[1]) * given[:, None, None] / wanted[:, None, None, None]
        integers, scales, lost = _as_integers(weights, axis=(1, 2, 3))
        biases = graph.constant(addition.input[1]).ravel() / wanted + lost.sum(axis=(2, 3)) @ (seen.mean / given)
        node.op_type = "QLinearConv"
        node.input[1:] = [
            *(one, middle if node is stem[0] else zero),
            *map(graph.add, (integers, scales, np.zeros(len(scales), np.int8))),
            *(one, zero, graph.add((biases / scales).round().astype(np.int32))),
        ]
        # Bytes end at zero, which is all that the ReLU does.
        graph.absorb(node, addition, graph.user(addition))
    graph.feed(after, "DequantizeLinear", one, zero)
    after.input[1] = graph.add(graph.constant(after.input[1]) * fourth[:, None, None])


def _quantise_product(graph: EditedGraph, node: NodeProto, given: Range) -> None:
    """ONNX Runtime cancels the transpositions between neighbouring layers."""
    weights, mean = graph.constant(node.input[1]), given.mean
    addition = graph.user(node) if node.op_type == "Conv" else None
    if addition:
        weights = weights[:, :, 0, 0].T
        graph.feed(node, "Transpose", perm=_TO_CHANNELS_LAST)
    if addition and given.greatest.max() > _UNEVEN * np.median(given.greatest):
        # As in SmoothQuant, the input and the weights share the unevenness.
        row_sizes = np.linalg.norm(weights / _floored(abs(weights).max(axis=0)), axis=1)
        shares = np.sqrt(_floored(given.greatest) / _floored(row_sizes)).astype(np.float32)
        weights, mean = weights * shares[:, None], mean / shares
        graph.feed(node, "Mul", graph.add(1 / shares))
    integers, scales, lost = _as_integers(weights, axis=(0,))
    node.op_type, node.domain = "DynamicQuantizeMatMul", _CONTRIB
    node.input[1:] = graph.add(integers), graph.add(scales)
    del node.attribute[:]
    if addition:
        node.input.extend(["", graph.add(graph.constant(addition.input[1]).ravel() + mean @ lost)])
        addition.op_type = "Transpose"
        del addition.input[1:]
        addition.attribute.append(helper.make_attribute("perm", _TO_CHANNELS_FIRST))


def _as_integers(weights: Array, axis: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Then a scale for each output channel, and what rounding lost. A bias can make up for that on the mean input."""
    scales = np.maximum(abs(weights).max(axis=axis, keepdims=True) / 127, 1e-6).astype(np.float32)
    integers = (weights / scales).round()
    return integers.astype(np.int8), scales.ravel(), weights - integers * scales


def _floored(values: Array) -> Array:
    """Dead channels must not be scaled without bound."""
    return np.asarray(np.maximum(values, 0.02 * np.median(values) + 1e-6))
