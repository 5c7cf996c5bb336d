"""Reads the weights of the default architecture from its ONNX files, and writes tuned ones back."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from chartlake.errors import SettingsError
from chartlake.models.ppocr.on_torch.architecture import Layer
from chartlake.models.ppocr.rewriting import NEGLIGIBLE_WEIGHT


class _Stored(NamedTuple):
    """Where a layer lies in a graph."""

    node: NodeProto
    weight: TensorProto
    bias: TensorProto | None = None
    normalisation: Sequence[TensorProto] = ()
    """Scale, bias, mean and variance of a batch normalisation that follows."""
    epsilon: float = 0


def read_layers(path: Path) -> list[Layer]:
    """In the order in which the model applies them. Batch normalisation is folded in."""
    try:
        return [_layer(stored) for stored in _stored_layers(onnx.load(path, format="protobuf").graph)]
    except DecodeError:
        raise SettingsError(f"The OCR model {path} did not load. Copy it again.") from None


def with_layers(path: Path, layers: Sequence[Layer]) -> bytes:
    """The same graph with other weights."""
    model = onnx.load(path, format="protobuf")
    for stored, layer in zip(_stored_layers(model.graph), layers, strict=True):
        weight = layer.weight.detach().cpu().numpy()
        _write(stored.weight, weight.T if stored.node.op_type == "MatMul" else weight)
        if layer.bias is None:
            continue
        bias = layer.bias.detach().cpu().numpy()
        if stored.bias:
            _write(stored.bias, bias)
            continue
        ones = np.ones_like(bias)
        for tensor, values in zip(stored.normalisation, (ones, bias, 0 * ones, ones - stored.epsilon), strict=True):
            _write(tensor, values)
    return bytes(model.SerializeToString())


def _stored_layers(graph: GraphProto) -> Iterator[_Stored]:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes = [node for node in graph.node if node.op_type != "Identity"]
    for node, after in zip(nodes, [*nodes[1:], NodeProto()], strict=True):
        weight, *_ = [*(constants[name] for name in node.input if name in constants), None]
        # The product with a vector is the scale of a layer normalisation.
        if node.op_type not in ("Conv", "ConvTranspose", "MatMul", "Mul") or not weight or np.prod(weight.dims) <= 1:
            continue
        following = [constants[name] for name in after.input if name in constants]
        if after.op_type == "BatchNormalization":
            yield _Stored(node, weight, None, following, _attributes(after)["epsilon"])
        else:
            yield _Stored(node, weight, following[0] if after.op_type == "Add" and following else None)


def _layer(stored: _Stored) -> Layer:
    weight = numpy_helper.to_array(stored.weight)
    bias = numpy_helper.to_array(stored.bias).ravel() if stored.bias else None
    if stored.normalisation:
        scale, shift, mean, variance = map(numpy_helper.to_array, stored.normalisation)
        gain = scale / np.sqrt(variance + stored.epsilon)
        weight, bias = weight * gain[:, None, None, None], shift - mean * gain
    weight = np.where(abs(weight) > NEGLIGIBLE_WEIGHT, weight, 0)
    stride = _attributes(stored.node).get("strides", (1, 1))
    return Layer.of(weight.T if stored.node.op_type == "MatMul" else weight, bias, stride)


def _attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _write(tensor: TensorProto, values: NDArray[Any]) -> None:
    tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float32).reshape(tensor.dims), tensor.name))
