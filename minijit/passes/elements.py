"""Unboxing: passes a 0-d tensor through branches and loops as a number, where nobody could tell.

    for i in range(n):                    for i in range(n):
        total = total + x[i]      =>          number = float(scalar_tensor(number) + x[i])

Native code then keeps it in a register, and does not allocate at each turn.
"""

from __future__ import annotations

from minijit import dtypes, types
from minijit.analysis.effects import Effects, gives_new_tensors, only_reads, written_inputs
from minijit.analysis.tensors import is_inferred
from minijit.ir import Builder, Graph, Node, Value
from minijit.matching import emit_op
from minijit.passes.phis import Use, phis_of

_NUMBERS = {
    "f": (types.FLOAT, "aten::Float", 0.0),
    "i": (types.INT, "aten::Int", 0),
    "b": (types.BOOL, "aten::Bool", False),
}


def carry_as_numbers(graph: Graph) -> None:
    """Unbox phis. Those that feed one another form a web, which is unboxed whole or not at all."""
    effects, nodes = Effects(graph), [node for node in graph.walk() if node.kind != "prim::Try"]
    edges_of = {name: phi.edges for node in nodes for phi in phis_of(node) for name in phi.names}
    targets = {use: value for value, uses in edges_of.items() for use in uses}
    for start in edges_of:
        type = start.type
        if isinstance(type, types.TensorType) and type.shape == ():
            web = _web(start, edges_of, targets)
            edges = {use for value in web for use in edges_of[value]}
            is_alike = is_inferred(start) and type.dtype.kind in _NUMBERS
            is_alike = is_alike and all(each.type == type for each in web)
            if is_alike and (_is_only_read(web, edges, effects) or _has_one_holder(web, edges)):
                _rewrite(web, edges, type.dtype)


def _web(start: Value, edges_of: dict[Value, list[Use]], targets: dict[Use, Value]) -> list[Value]:
    """The phis that are connected to one. `targets` tells which phi an edge leads to."""
    web = [start]
    for value in web:
        givers = [node.inputs[index] for node, index in edges_of[value]]
        takers = [targets[use] for use in value.uses if use in targets]
        twins = [each for each, uses in edges_of.items() if uses is edges_of[value]]
        for each in (*givers, *takers, *twins):
            if each in edges_of and each not in web and isinstance(each.type, types.TensorType):
                web.append(each)
    return web


def _is_only_read(web: list[Value], edges: set[Use], effects: Effects) -> bool:
    uses = (use for value in web for use in value.uses if use not in edges)
    return not effects.is_written(web[0]) and all(only_reads(*use) for use in uses)


def _has_one_holder(web: list[Value], edges: set[Use]) -> bool:
    """Whether each tensor is new, and is let go of wherever it is passed on, written or kept."""
    values = list({*web, *(node.inputs[index] for node, index in edges)})
    for value in values:
        node = value.node
        if node.kind == "prim::Uninitialized":
            continue
        written = written_inputs(node)
        if len(written) == len(node.outputs) == 1:
            values += [each for each in written if each not in values]
        elif value not in web and not gives_new_tensors(node):
            return False
        if not all(only_reads(*use) or _is_last(value, use[0]) for use in value.uses):
            return False
    return True


def _is_last(value: Value, user: Node) -> bool:
    """Whether nothing takes the value with this user or after it, even in a later turn."""
    users = set(value.users)
    if user.inputs.count(value) > 1 or _has_user_inside(user, users):
        return False
    while True:
        later = user
        while later is not user.block.exit:
            later = later.next
            if later in users or _has_user_inside(later, users):
                return False
        owner = user.block.owner
        if user.block is value.node.block or owner is None:
            return True
        if owner.kind != "prim::If":
            return False
        user = owner


def _has_user_inside(node: Node, users: set[Node]) -> bool:
    return any(not users.isdisjoint((block.exit, *block.walk())) for block in node.blocks)


def _rewrite(web: list[Value], edges: set[Use], dtype: dtypes.DType) -> None:
    kind, reading, blank = _NUMBERS[dtype.kind]
    for value in web:
        value.type = kind
        for node, index in [use for use in value.uses if use not in edges]:
            code = dtypes.to_code(dtype)
            tensor = emit_op(Builder(node), "aten::scalar_tensor", value, dtype=code)
            tensor.type = types.TensorType(dtype, ())
            node.set_input(index, tensor)
    for node, index in edges:
        given, build = node.inputs[index], Builder(node)
        if given.made_by("prim::Uninitialized"):
            node.set_input(index, build.constant(blank))
        elif given not in web:
            node.set_input(index, emit_op(build, reading, given))
