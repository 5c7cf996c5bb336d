"""Rewrites the default architecture to do most of its products in 8-bit integers.

The stem, the wide layers of each block and the head change. Sums between blocks, attention and the depthwise
convolutions stay in float32. `benchmarks/int8_ranges.py` measures the ranges, on generated pages only.
"""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from chartlake.models.onnx_sessions import cpu_session
from chartlake.models.ppocr.edited_graph import EditedGraph

RANGES = Path(__file__).with_name("data") / "int8_ranges.npz"
"""For each model, the `Range` of each of its `measured_tensors`."""

Array = NDArray[Any]

_CONTRIB = "com.microsoft"
_STEM = 4
"""Convolutions. The next one takes the stem's output."""
_HEADROOM = 1.2
"""A convolution's scales are fixed, so a greater value would be cut off. Wide layers fit theirs to each input."""
_UNEVEN = 4
"""Evening out channels costs a pass, which pays where the greatest is this many times the usual one."""
_CLASSES = 1000
_TO_CHANNELS_LAST, _TO_CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


class Range(NamedTuple):
    """Of each channel of a tensor."""

    greatest: Array
    """In magnitude."""
    mean: Array


@cache
def multiplies_bytes_exactly() -> bool:
    """Whether the processor has dot products of bytes, as in VNNI. Without them, ONNX Runtime's sums saturate."""
    side = 64
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weights"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, (side, side))],
        [helper.make_tensor_value_info("y", TensorProto.INT32, (side, side))],
        [numpy_helper.from_array(np.full((side, side), 127, np.int8), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7)
    session = cpu_session(model.SerializeToString())
    return bool((session.run(None, {"x": np.full((side, side), 255, np.uint8)})[0] == side * 255 * 127).all())


@cache
def shipped_ranges(role: str) -> list[Range]:
    with np.load(RANGES) as stored:
        return [Range(*stored[key].astype(np.float32)) for key in stored.files if key.startswith(role)]


def measured_tensors(model: ModelProto) -> list[str]:
    graph = EditedGraph(model)
    return [node.input[0] for node in (*graph.convolutions[: _STEM + 1], *_wide_layers(graph), *_head(graph))]


def quantised(model: ModelProto, ranges: Sequence[Range]) -> ModelProto:
    """Changes the model, and returns it."""
    graph, unused = EditedGraph(model), iter(ranges)
    wide_layers, head = _wide_layers(graph), _head(graph)
    _quantise_stem(graph, list(islice(unused, _STEM + 1)))
    for node in wide_layers:
        _quantise_product(graph, node, next(unused))
    if head:
        _quantise_head(graph, head, *unused)
    graph.store()
    model.opset_import[0].version = 12  # The first with a MaxPool of bytes.
    model.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return model


def _head(graph: EditedGraph) -> list[NodeProto]:
    """The detector's convolution over the maps of all scales, and the one after it."""
    return graph.convolutions[-3:-1] if any(node.op_type == "DepthToSpace" for node in graph.nodes) else []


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
    *stem, after = graph.convolutions[: _STEM + 1]
    # The three channels of a grey image are the same.
    graph.feed(stem[0], "Slice", *(graph.add(np.array([each], np.int64)) for each in (0, 1, 1)))
    stem[0].input[1] = graph.add(graph.constant(stem[0].input[1]).sum(axis=1, keepdims=True))
    first, second, both, fourth = map(_steps, ranges[1:])
    third = both[len(first) :]
    _quantise_first(graph, stem[0], Range(np.ones(1), ranges[0].mean[:1]), first)
    _quantise_convolution(graph, stem[1], ranges[1].mean, first, second)
    _quantise_convolution(graph, stem[2], ranges[2].mean, second, third)
    # The last takes the first's output, pooled, and then the third's.
    _quantise_convolution(graph, stem[3], ranges[3].mean, np.concatenate([first, third]), fourth)
    _feed_bytes(graph, after, fourth)


def _quantise_head(graph: EditedGraph, head: Sequence[NodeProto], given: Range, produced: Range) -> None:
    _quantise_first(graph, head[0], given, _steps(produced))
    _feed_bytes(graph, head[1], _steps(produced))


def _steps(seen: Range) -> Array:
    """What one level of a byte is worth in each channel, after a ReLU."""
    return _floored(seen.greatest) * _HEADROOM / 255


def _quantise_first(graph: EditedGraph, node: NodeProto, given: Range, wanted: Array) -> None:
    """For a convolution whose input is in float32, and has both signs."""
    step, zero = np.float32(given.greatest.max() / 127), 128
    graph.feed(node, "QuantizeLinear", graph.add(step), graph.add(np.uint8(zero)))
    _quantise_convolution(graph, node, given.mean, np.full(len(given.mean), step), wanted, zero)


def _quantise_convolution(
    graph: EditedGraph, node: NodeProto, mean: Array, given: Array, wanted: Array, zero: int = 0
) -> None:
    """With its bias and ReLU. The steps of the input and the output are folded into the weights."""
    addition, one = graph.user(node), graph.add(np.float32(1))
    weights = graph.constant(node.input[1]) * given[:, None, None] / wanted[:, None, None, None]
    integers, scales, lost = _as_integers(weights, axis=(1, 2, 3))
    biases = graph.constant(addition.input[1]).ravel() / wanted + lost.sum(axis=(2, 3)) @ (mean / given)
    # A dead channel's bias can be more than a sum holds.
    biases = np.clip(biases / scales, -(2**30), 2**30).round().astype(np.int32)
    node.op_type = "QLinearConv"
    node.input[1:] = [
        *(one, graph.add(np.uint8(zero))),
        *map(graph.add, (integers, scales, np.zeros(len(scales), np.int8))),
        *(one, graph.add(np.uint8(0)), graph.add(biases)),
    ]
    # Bytes end at zero, which is all that the ReLU does.
    graph.absorb(node, addition, graph.user(addition))


def _feed_bytes(graph: EditedGraph, node: NodeProto, steps: Array) -> None:
    """Lets a convolution in float32 take the output of one in bytes."""
    graph.feed(node, "DequantizeLinear", graph.add(np.float32(1)), graph.add(np.uint8(0)))
    node.input[1] = graph.add(graph.constant(node.input[1]) * steps[:, None, None])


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
