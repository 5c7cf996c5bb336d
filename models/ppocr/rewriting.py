"""Rewrites the default architecture to compute the same with less work, and the recogniser for another height."""

from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from chartlake.models.ppocr.edited_graph import EditedGraph

_ROWS_PER_FEATURE = 16
NEGLIGIBLE_WEIGHT = 1e-15


def rewritten_detector(path: Path) -> ModelProto:
    model = onnx.load(path, format="protobuf")
    _zero_negligible_weights(model.graph)
    _enlarge_last(EditedGraph(model))
    return model


def rewritten_recogniser(path: Path, height: int) -> ModelProto:
    """The result gives logits, since a softmax over all characters would be spent mostly on hopeless ones."""
    model = onnx.load(path, format="protobuf")
    graph = model.graph
    del graph.value_info[:]
    graph.input[0].type.tensor_type.shape.dim[2].dim_value = height
    # The layers take any height, but for the one that pools the last rows.
    (pooling,) = (node for node in graph.node if node.op_type == "AveragePool")
    for attribute in pooling.attribute:
        if attribute.name in ("kernel_shape", "strides"):
            attribute.ints[0] = height // _ROWS_PER_FEATURE
    _zero_negligible_weights(graph)
    _pool_before_projecting(graph, pooling)
    _bypass(_source(graph, graph.output[0].name))
    _add_biases_in_the_product(graph)
    return model


def _zero_negligible_weights(graph: GraphProto) -> None:
    """Channels that died in training hold subnormal numbers, which Intel CPUs multiply a hundred times more slowly."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) == 4:
            weights = numpy_helper.to_array(tensor)
            tensor.CopyFrom(numpy_helper.from_array(weights * (abs(weights) > NEGLIGIBLE_WEIGHT), tensor.name))


def _enlarge_last(graph: EditedGraph) -> None:
    """Two transposed convolutions make 4 x 4 pixels of each one. As channels, the sixteen are quicker to compute."""
    first, second = (node for node in graph.nodes if node.op_type == "ConvTranspose")
    inner, outer = graph.constant(first.input[1]), graph.constant(second.input[1])[:, 0]
    channels, same = len(outer), np.eye(2, dtype=np.float32)
    # Letters: channels in and between, then the row and column within the first and the second enlargement.
    matrices = np.einsum("icyx->yxci", inner), np.einsum("cvu,yY,xX->yvxuYXc", outer, same, same)
    for node, matrix, outputs in zip((first, second), matrices, (4 * channels, 16), strict=True):
        addition = graph.user(node)
        biases = np.resize(graph.constant(addition.input[1]), outputs)
        node.op_type, node.input[1:] = "Conv", [graph.add(matrix.reshape(outputs, -1, 1, 1)), graph.add(biases)]
        del node.attribute[:]
        graph.absorb(node, addition)
    graph.feed(graph.nodes[-1], "DepthToSpace", blocksize=4)
    graph.store()


def _pool_before_projecting(graph: GraphProto, pooling: NodeProto) -> None:
    """The last block ends in a 1 x 1 convolution and a sum. Both are linear, so the mean can be taken before them."""
    residual = _source(graph, pooling.input[0])
    projection = _source(graph, _source(graph, residual.input[1]).input[0])
    for node in (projection, residual):
        earlier = helper.make_node("AveragePool", node.input[:1], [f"{node.input[0]}.pooled"])
        earlier.attribute.extend(pooling.attribute)
        _feed(graph, node, earlier)
    _bypass(pooling)


def _add_biases_in_the_product(graph: GraphProto) -> None:
    """One more feature, always 1, saves a pass over the scores of all 18,000 characters at every step."""
    addition = _source(graph, graph.output[0].name)
    product = _source(graph, addition.input[0])
    constants = {tensor.name: tensor for tensor in graph.initializer}
    weights, biases = constants[product.input[1]], constants[addition.input[1]]
    _bypass(addition)
    joined = np.vstack([numpy_helper.to_array(weights), numpy_helper.to_array(biases)])
    weights.CopyFrom(numpy_helper.from_array(joined, weights.name))
    padding = {"one_more_feature": np.array([0, 0, 0, 0, 0, 1], np.int64), "one": np.float32(1)}
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in padding.items())
    _feed(graph, product, helper.make_node("Pad", [product.input[0], *padding], ["features_and_one"]))


def _source(graph: GraphProto, tensor: str) -> NodeProto:
    """The node that computes the tensor."""
    (node,) = (node for node in graph.node if tensor in node.output)
    return _source(graph, node.input[0]) if node.op_type == "Identity" else node


def _bypass(node: NodeProto) -> None:
    node.op_type = "Identity"
    del node.input[1:], node.attribute[:]


def _feed(graph: GraphProto, node: NodeProto, new: NodeProto) -> None:
    """Makes a new node the source of a node's first input."""
    node.input[0] = new.output[0]
    graph.node.insert(list(graph.node).index(node), new)
