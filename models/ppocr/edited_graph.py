"""An ONNX graph while its nodes and constants are changed."""

from collections import defaultdict
from copy import deepcopy
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, helper, numpy_helper

_NUMBERS = count()


class EditedGraph:
    """Holds copies of the model's nodes, without the identities, until `store`."""

    def __init__(self, model: ModelProto) -> None:
        self._graph = model.graph
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self._users: dict[str, list[NodeProto]] = defaultdict(list)
        self.nodes: list[NodeProto] = []
        aliases: dict[str, str] = {}
        for node in map(deepcopy, model.graph.node):
            node.input[:] = [aliases.get(name, name) for name in node.input]
            if node.op_type == "Identity" and node.output[0] != model.graph.output[0].name:
                aliases[node.output[0]] = node.input[0]
                continue
            self.nodes.append(node)
            for name in node.input:
                self._users[name].append(node)
        self.convolutions = [node for node in self.nodes if node.op_type == "Conv"]

    def user(self, node: NodeProto) -> NodeProto:
        """The one node that takes its output."""
        (user,) = self._users[node.output[0]]
        return user

    def constant(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._constants[name])

    def shape(self, name: str) -> tuple[int, ...]:
        """Empty unless the tensor is a constant."""
        return tuple(self._constants[name].dims) if name in self._constants else ()

    def add(self, value: NDArray[Any] | np.generic) -> str:
        """Returns the new constant's name."""
        name = f"added.{next(_NUMBERS)}"
        self._constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def feed(self, node: NodeProto, operator: str, *constants: str, **attributes: Any) -> None:
        """Puts an operator before the node's first input."""
        new = helper.make_node(operator, [node.input[0], *constants], [f"{node.output[0]}.{operator}"], **attributes)
        node.input[0] = new.output[0]
        self.nodes.insert(next(place for place, each in enumerate(self.nodes) if each is node), new)

    def absorb(self, node: NodeProto, *following: NodeProto) -> None:
        """Removes the nodes that follow, whose work this one now does."""
        node.output[0] = following[-1].output[0]
        self.nodes = [each for each in self.nodes if not any(each is gone for gone in following)]

    def store(self) -> None:
        used = {name for node in self.nodes for name in node.input}
        kept = [deepcopy(tensor) for name, tensor in self._constants.items() if name in used]
        del self._graph.node[:], self._graph.initializer[:], self._graph.value_info[:]
        self._graph.node.extend(self.nodes)
        self._graph.initializer.extend(kept)
