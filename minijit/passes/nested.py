"""Gives the answer of `nn.TransformerEncoder`'s fast path without its nested tensors.

That path drops the padded positions, runs the layers with no mask, and fills the gaps again:

    if is_fast:                                         if is_fast:
        x, mask = _nested_tensor_from_mask(x, keep), None   x, mask = zeroed(x), padding
    x = layers(x, mask)                          =>     x = layers(x, mask)
    if is_fast:                                         if is_fast:
        x = to_padded_tensor(x, 0., size)                   x = x.masked_fill(padding, 0.)

Afterwards the graph has only ordinary operators, so it can be fused and saved. Where it has any
other form, the nested operators stay, and raise when they are reached.
"""

from __future__ import annotations

import functools
import math

from minijit import dtypes, types
from minijit.ir import Block, Builder, Graph, Node, Value
from minijit.matching import emit_op
from minijit.passes.inlining import inline_calls

_NESTING = "aten::_nested_tensor_from_mask"
_LAYER = "aten::_transformer_encoder_layer_fwd"
_INT64 = dtypes.NAMED_CODES["int64"]
_KEY_PADDING = 1  # a layer's `mask_type`


def keep_padding(graph: Graph) -> None:
    if any(node.kind == _NESTING for node in graph.nodes):
        inline_calls(graph)  # a traced encoder has no branch, and its layers take no mask
    nested: Node | None = None
    for node in list(graph.walk()):
        if node.kind == "aten::_nested_tensor_from_mask_left_aligned":
            build, keep = Builder(node), node.argument("mask")
            padding, dropped = _padding(build, keep), emit_op(build, "aten::logical_not", keep)
            node.replace_with([emit_op(build, "aten::equal", padding, dropped)])
        elif node.kind == _NESTING:
            nested = node
        elif node.kind == "aten::to_padded_tensor" and nested is not None:
            _rewrite(nested, node)
            nested = None


def _padding(build: Builder, keep: Value) -> Value:
    """Where a nested tensor has nothing. Each row is as long as the count of its kept positions."""
    emit = functools.partial(emit_op, build)
    positions = emit("aten::cumsum", emit("aten::ones_like", keep, dtype=_INT64), 1)
    return emit("aten::gt", positions, emit("aten::sum", keep, 1, True, dtype=_INT64))


def _rewrite(nested: Node, padded: Node) -> None:
    mask_position, layers = _mask_position(nested), _layers_between(nested, padded)
    if mask_position is None and not layers:
        return
    build, source = Builder(nested), nested.argument("t")
    padding = _padding(build, nested.argument("mask"))
    emit = functools.partial(emit_op, build)
    gaps = emit("aten::unsqueeze", padding, -1)
    if mask_position is not None:
        zeros = emit("aten::zeros_like", padding, dtype=emit("aten::result_type", source, 0))
        mask = emit("aten::masked_fill", zeros, padding, -math.inf)
        nested.block.exit.set_input(mask_position, mask)
    for layer in layers:
        layer.set_inputs([*layer.inputs[:-2], padding, build.constant(_KEY_PADDING)])
    # A NaN in the padding would get past the mask, as 0 * NaN.
    nested.replace_with([emit("aten::masked_fill", source, gaps, 0)])

    emit, gaps = functools.partial(emit_op, Builder(padded)), _visible_at(padded, gaps)
    result = emit("aten::masked_fill", padded.argument("self"), gaps, padded.argument("padding"))
    if padded.argument("output_size").type is types.NONE:  # it ends with the longest row
        lengths = emit("aten::sum", emit("aten::logical_not", gaps), 1, dtype=_INT64)
        result = emit("aten::narrow", result, 1, 0, emit("aten::Int", emit("aten::max", lengths)))
    padded.replace_with([result])


def _mask_position(nested: Node) -> int | None:
    """Which output of its branch is the layers' mask: None here, and a tensor on the other."""
    branch = nested.block.owner
    if branch is None or branch.kind != "prim::If" or nested.output not in nested.block.outputs:
        return None
    positions = [
        position
        for position, value in enumerate(nested.block.outputs)
        if value.is_constant and value.constant is None
        if types.without_none(branch.outputs[position].type) == types.TENSOR
    ]
    return positions[0] if len(positions) == 1 else None


def _layers_between(nested: Node, padded: Node) -> list[Node]:
    """In a traced model, the layers that lead straight from one to the other."""
    layers, value = list[Node](), nested.output
    while len(value.uses) == 1 and (user := value.users[0]).block is nested.block:
        if user is padded:
            return layers
        if user.kind != _LAYER or user.argument("mask").type is not types.NONE:
            break
        layers.append(user)
        value = user.output
    return []


def _visible_at(user: Node, value: Value) -> Value:
    """The value, passed out of the branches that hide it from `user`."""
    around: list[Block] = [user.block]
    while owner := around[-1].owner:
        around.append(owner.block)
    while (block := value.node.block) not in around:
        branch = block.owner
        assert branch is not None
        for each in branch.blocks:
            each.exit.add_input(value if each is block else Builder(each).uninitialized(value.type))
        value = branch.add_output(value.type)
    return value
