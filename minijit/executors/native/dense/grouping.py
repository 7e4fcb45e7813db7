"""Finds runs of dense operators, with the pointwise ones that end them, and makes each a group.

A group stands where its last node stood. Its other nodes move down only past what can neither fail
nor write, so errors and effects keep their order.
"""

from __future__ import annotations

from minijit import types
from minijit.executors.native.dense.kernels import (
    LAYERS,
    PRODUCTS,
    SOFTMAXES,
    WINDOWS,
    Planner,
    Stage,
)
from minijit.ir import Block, Graph, Node, Value

_ARITHMETIC = ("add", "sub", "mul", "div")
_ACTIVATIONS = ("relu", "relu6", "hardsigmoid", "hardswish", "sigmoid", "tanh", "silu")
# These cannot fail once their results have known types.
_HARMLESS_VIEWS = ("aten::t", "aten::transpose", "aten::mT", "aten::numpy_T", "aten::permute")
_HARMLESS_NUMBERS = (
    "aten::add",
    "aten::sub",
    "aten::mul",
    "aten::sqrt",
    "aten::Float",
    "aten::dim",
)
_LEAST_WEIGHTS_IN_A_LOOP = 1 << 14


def group_block(block: Block, report: list[str], in_loop: bool = False) -> None:
    group = _Group()
    for node in block.nodes:
        for inner in node.blocks:
            group_block(inner, report, in_loop or node.kind == "prim::Loop")
        if group.extend_stage(node):
            continue
        if _is_stage(node, report, in_loop) or group.can_normalise(node):
            group.add_stage(node)
        elif group.nodes and not group.can_pass(node):
            group.close()
            group = _Group()
    group.close()


def _is_stage(node: Node, report: list[str], in_loop: bool) -> bool:
    if not (node.kind in PRODUCTS or node.kind in WINDOWS or node.kind in LAYERS):
        return False
    if node.operator is None or not node.operator.is_builtin or node.operator.schema.writes:
        return False
    reason = _obstacle(node)
    if reason:
        report.append(f"`{node.kind}` stays with numpy: {reason}")
    if in_loop and node.kind in PRODUCTS:
        # Most likely small: a loop nest can hold the product and the whole loop around it.
        weights = [each.constant for each in node.inputs if each.is_constant]
        return not reason and any(
            getattr(w, "size", 0) >= _LEAST_WEIGHTS_IN_A_LOOP for w in weights
        )
    return not reason


def _obstacle(node: Node) -> str | None:
    first = node.inputs[0].type
    if (
        isinstance(first, types.TensorType)
        and first.dtype is not None
        and first.dtype.char not in "fd"
    ):
        return f"the dense kernels are for float32 and float64, not {first.dtype}"
    if node.kind in ("aten::convolution", "aten::_convolution"):
        transposed, stride = node.argument("transposed"), node.argument("stride")
        if transposed.constant or len(stride.constant or stride.node.inputs) > 2:
            return "it is transposed, or has three dimensions"
    for value in node.inputs:
        if isinstance(value.type, types.ListType) and not _is_fixed_list(value):
            return "one of its lists is not known until it runs"
        if value.type == types.STR and not value.is_constant:
            return "its padding is not known until it runs"
    return None


def _is_fixed_list(value: Value) -> bool:
    """Whether the list is written out, and nothing can change it or keep it."""
    is_written_out = value.is_constant or value.made_by("prim::ListConstruct") is not None
    return is_written_out and all(
        user.operator is not None and not user.operator.schema.writes and _gives_tensors(user)
        for user in value.users
    )


def _gives_tensors(node: Node) -> bool:
    return all(isinstance(each.type, types.TensorType) for each in node.outputs)


def _is_number(value: Value) -> bool:
    """A plan is made for one value of an int, so one that may vary is not taken."""
    return value.type == types.FLOAT or (value.is_constant and type(value.constant) in (int, float))


def _is_operand(value: Value, so_far: Value) -> bool:
    """Whether `value` leaves the dtype and the rank of the result alone, as far as types tell."""
    given, result = value.type, so_far.type
    if not isinstance(given, types.TensorType):
        return _is_number(value)
    assert isinstance(result, types.TensorType)
    if given.ndim is not None and result.ndim is not None and given.ndim > result.ndim:
        return False
    return given.dtype is None or result.dtype is None or given.dtype == result.dtype


def _step_of(node: Node, so_far: Value) -> tuple[str, list[Value]] | None:
    name = node.kind.removeprefix("aten::").removesuffix("_")
    if node.operator is None or not node.operator.is_builtin or not _gives_tensors(node):
        return None
    if any(argument.is_out for argument in node.operator.schema.arguments):
        return None
    first, *rest = node.inputs
    if name in _ARITHMETIC:
        other, *options = rest
        if [each.is_constant and each.constant for each in options] != [1] * (
            name in ("add", "sub")
        ):
            return None
        if other is so_far and not node.operator.schema.writes:
            name, first, other = f"swapped_{name}", other, first
        return (name, [other]) if first is so_far and _is_operand(other, so_far) else None
    if first is not so_far:
        return None
    if name == "gelu" and rest[0].is_constant and rest[0].constant in ("none", "tanh"):
        return ("gelu" if rest[0].constant == "none" else "gelu_tanh"), []
    if name == "masked_fill" and _is_number(rest[1]) and rest[1].is_constant:
        return (name, rest) if not 3e38 < abs(rest[1].constant) < float("inf") else None
    if name in ("leaky_relu", "hardtanh") and all(_is_number(v) and v.is_constant for v in rest):
        return (name, rest) if rest[0].constant <= rest[-1].constant else None
    return (name, []) if name in _ACTIVATIONS else None


class _Group:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.stages: list[Stage] = []
        self.made: set[Value] = set()

    def add_stage(self, node: Node) -> None:
        self.stages.append(Stage.of(node))
        self._add(node)

    def extend_stage(self, node: Node) -> bool:
        """Take the node as a step of the last stage's epilogue, if it can be one."""
        so_far = self._consumed_by(node)
        if so_far is None or not (
            self.stages[-1].kind in PRODUCTS or self.stages[-1].kind in WINDOWS
        ):
            return False
        step = _step_of(node, so_far)
        # `masked_fill` changes a channels-last layout, unless it is in place.
        if step is None or (step[0] == "masked_fill" and self.stages[-1].kind in WINDOWS):
            return False
        self.stages[-1].steps.append(step)
        self.stages[-1].results = [node.output]
        self._add(node)
        return True

    def can_normalise(self, node: Node) -> bool:
        scores = self._consumed_by(node)
        if node.kind not in SOFTMAXES or scores is None or self.stages[-1].kind not in PRODUCTS:
            return False
        if len(node.inputs) != 3 or not all(each.is_constant for each in node.inputs[1:]):
            return False
        rank = scores.type.ndim if isinstance(scores.type, types.TensorType) else None
        is_last = node.inputs[1].constant in (-1, (rank or 0) - 1)
        return is_last and (node.inputs[2].constant is None or node.inputs[2].constant is False)

    def can_pass(self, node: Node) -> bool:
        """Whether the group's nodes can run after this one instead of before it."""
        if self.made.intersection(node.inputs):
            return False
        if node.kind in ("prim::Constant", "prim::ListConstruct"):
            return True
        first = node.inputs[0].type if node.inputs else None
        if node.kind == "aten::size" and isinstance(first, types.TensorType):
            rank, dims = first.ndim or 0, node.inputs[1:]
            return all(dim.is_constant and dim.constant in range(-rank, rank) for dim in dims)
        result = node.outputs[0].type if node.outputs else None
        if node.kind in _HARMLESS_VIEWS:
            is_fixed = all(each.is_constant for each in node.inputs[1:])
            return is_fixed and isinstance(result, types.TensorType) and result.ndim is not None
        is_of_numbers = all(each.type in (types.INT, types.FLOAT) for each in node.inputs)
        return node.kind in _HARMLESS_NUMBERS and is_of_numbers

    def close(self) -> None:
        if not self.nodes:
            return
        subgraph = Graph()
        inside: dict[Value, Value] = {}
        given: list[Value] = []

        def bring(value: Value) -> Value:
            if value not in inside:
                if value.is_constant or value.made_by("prim::ListConstruct"):
                    repeat(value.node)
                else:
                    given.append(value)
                    inside[value] = subgraph.block.add_input(value.type, value.name)
            return inside[value]

        def repeat(node: Node) -> None:
            inputs = list(map(bring, node.inputs))
            twin = Node(node.kind, inputs, (), dict(node.attributes), node.span, node.operator)
            twin.move_before(subgraph.block.exit)
            inside.update({each: twin.add_output(each.type, each.name) for each in node.outputs})

        for node in self.nodes:
            repeat(node)
        members = set(self.nodes)
        results = [
            v for node in self.nodes for v in node.outputs if not members.issuperset(v.users)
        ]
        subgraph.block.outputs = [inside[value] for value in results]
        planner = Planner(subgraph, [stage.renamed(inside) for stage in self.stages])
        attributes = {"Subgraph": subgraph, "_kernel": planner.kernel(), "_llvm": planner.llvm}
        group = Node(
            "prim::FusionGroup", given, (), attributes | {"_direct": True}, self.nodes[0].span
        )
        group.move_before(self.nodes[-1])
        for value in results:
            value.replace_uses_with(group.add_output(value.type, value.name))
        for node in reversed(self.nodes):
            node.remove()
        for value in reversed(inside):
            if value not in self.made and value not in given and not value.uses:
                value.node.remove()

    def _add(self, node: Node) -> None:
        self.nodes.append(node)
        self.made.update(node.outputs)

    def _consumed_by(self, node: Node) -> Value | None:
        """The last stage's result, if this node is all that uses it."""
        if self.stages and self.stages[-1].results[0].users == [node]:
            return self.stages[-1].results[0]
        return None
