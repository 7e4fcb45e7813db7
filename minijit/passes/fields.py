"""Scalar replacement: turns the fields of objects into SSA values.

An object that nothing else sees is never made, nor is a dict whose keys are all constant strings.
Any other object keeps its fields in variables for the length of a loop:

    for i in range(n):                    x = body.x
        body.x += step          =>        for i in range(n):
                                              x += step
                                              body.x = x     # provisional
                                          body.x = x

A *provisional* store matters only if the loop raises. Native code never does, so it leaves those
out. They are repeated at the start of each turn and after each inner loop, which is where numpy
may take over from it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from minijit import types
from minijit.analysis.effects import has_trait
from minijit.ir import Builder, Graph, Node, Value
from minijit.ir.primitives import CALLS
from minijit.ir.subgraph import free_values
from minijit.registry import Trait

PROVISIONAL = "_provisional"  # an attribute of a store
UNSET_FIELDS = "_unset_fields"  # of the copy of a loop that runs if a field has no value yet

_ACCESSES = ("prim::GetAttr", "prim::SetAttr")
_STORES = ("prim::SetAttr", "aten::_set_item")

Field: TypeAlias = tuple[Value, str]  # an object and a name
State: TypeAlias = dict[Field, Value]


def replace_fields(graph: Graph) -> None:
    made = [
        node for node in graph.walk() if node.kind in ("prim::CreateObject", "prim::DictConstruct")
    ]
    while (left := [node for node in made if not _dissolve(node)]) != made:
        made = left  # one may have been held only by another
    _promote_in_loops(graph.nodes)


def _field(access: Node) -> Field:
    name = access.attributes["name"] if access.kind in _ACCESSES else access.inputs[1].constant
    return access.inputs[0], name


def _is_access(node: Node) -> bool:
    is_item = node.kind in ("aten::__getitem__", "aten::_set_item")
    return node.kind in _ACCESSES or (is_item and isinstance(node.inputs[1].constant, str))


def _dissolve(creation: Node) -> bool:
    """Remove an object that is used only for its fields. Says whether it was such."""
    made, keys = creation.output, [each.constant for each in creation.inputs[::2]]
    if any(index or not _is_access(user) for user, index in made.uses):
        return False
    if not all(isinstance(each, str) for each in keys):
        return False
    state = {(made, key): value for key, value in zip(keys, creation.inputs[1::2])}
    forwarding = _Forwarding(creation.output.users, keeps_stores=False)
    nodes, node = list[Node](), creation
    pending = {each for each in forwarding.involved if each.block is creation.block}
    while len(nodes) < len(pending):
        node = node.next
        nodes += [node] if node in pending else []
    if forwarding.assigned(nodes, set(state)) is None:
        return False
    forwarding.rewrite(nodes, state)
    creation.remove()
    return True


def _promote_in_loops(nodes: Sequence[Node]) -> None:
    for node in nodes:
        if UNSET_FIELDS in node.attributes:
            continue
        while node.kind == "prim::Loop" and (accesses := _promotable(node)):
            _promote(node, accesses)  # a field may hold an object, whose turn is next
        for block in node.blocks:
            _promote_in_loops(block.nodes)


def _promotable(loop: Node) -> list[Node]:
    """The accesses to those fields that the loop can reach in only one way."""
    by_name: dict[str, list[Node]] = {}
    for node in loop.walk():
        if node.kind in _ACCESSES:
            by_name.setdefault(node.attributes["name"], []).append(node)
    if not by_name or any(map(_may_see_fields, loop.walk())):
        return []
    # One from a list is mostly one of many, which native code can have if it made them all.
    outside = {each for each in free_values(loop) if not has_trait(each.node, Trait.FETCHES)}
    found = []
    for accesses in by_name.values():
        written = {node.inputs[0] for node in accesses if node.kind == "prim::SetAttr"}
        read = {node.inputs[0] for node in accesses}
        shared = {a for a in read for b in written if _may_be_one(a, b)}
        shared |= {b for a in read for b in written if _may_be_one(a, b)}
        # The stores that are left of an earlier promotion, also in a copy of part of its loop.
        shared |= {node.inputs[0] for node in accesses if PROVISIONAL in node.attributes}
        found += [node for node in accesses if node.inputs[0] in outside - shared]
    return found


def _may_see_fields(node: Node) -> bool:
    """Whether the node may run other code, or look into an object that it is given."""
    if node.operator is None:
        return node.kind in (*CALLS, "prim::PythonOp", "prim::fork", "prim::Try")
    parts = (part for each in node.inputs for part in each.type.walk())
    is_given_one = any(part is types.ANY or isinstance(part, types.ClassType) for part in parts)
    return is_given_one or not node.operator.is_builtin


def _may_be_one(first: Value, second: Value) -> bool:
    """Whether two different values may be the same object."""
    if first is second or all(each.made_by("prim::CreateObject") for each in (first, second)):
        return False
    if first.is_constant and second.is_constant:
        return first.constant is second.constant
    one, other = first.type, second.type
    is_open = any(getattr(each, "is_interface", True) for each in (one, other))
    return is_open or types.is_subtype(one, other) or types.is_subtype(other, one)


def _promote(loop: Node, accesses: Sequence[Node]) -> None:
    forwarding, build = _Forwarding(accesses, keeps_stores=True), Builder(loop)
    loads = {
        field: build.node("prim::GetAttr", field[:1], [type], name=field[1])
        for field, type in forwarding.types.items()
    }
    for node in accesses:
        if node.kind == "prim::GetAttr":
            loads[_field(node)].attributes = dict(node.attributes)
    state = {field: load.output for field, load in loads.items()}
    if not all(owner.is_constant and name in owner.constant.fields for owner, name in loads):
        state = dict(zip(loads, _if_all_are_set(loop, list(loads.values()))))
    forwarding.carry(loop, state, is_provisional=False)


def _if_all_are_set(loop: Node, loads: Sequence[Node]) -> Sequence[Value]:
    """Run a copy of the loop as it is if a load fails, as in `__init__`. Gives what they load."""
    build, loaded = Builder(loop), [each.output.type for each in loads]
    attempt = build.node("prim::Try", (), [types.BOOL, *loaded])
    body, handler = attempt.add_block(), attempt.add_block()
    for each in loads:
        each.move_before(body.exit)
    body.outputs = [Builder(body).constant(True), *(each.output for each in loads)]
    handler.add_input(types.EXCEPTION)
    fail = Builder(handler)
    handler.outputs = [fail.constant(False), *map(fail.uninitialized, loaded)]
    choice = build.node("prim::If", attempt.outputs[:1])
    usual, unusual = choice.add_block(), choice.add_block()
    for value in loop.outputs:
        value.replace_uses_with(choice.add_output(value.type, value.name))
    twin = loop.copy_before(unusual.exit, {})
    twin.attributes[UNSET_FIELDS] = True
    loop.move_before(usual.exit)
    usual.outputs, unusual.outputs = loop.outputs, twin.outputs
    return attempt.outputs[1:]


class _Forwarding:
    """Gives each of some loads the value that was last stored, through phis where paths meet."""

    def __init__(self, accesses: Sequence[Node], keeps_stores: bool) -> None:
        self._keeps_stores = keeps_stores
        self.involved = {each for node in accesses for each in (node, *node.owners())}
        self._written: dict[Node, dict[Field, None]] = {each: {} for each in self.involved}
        self.types: dict[Field, types.Type] = {}
        for node in accesses:
            field = _field(node)
            whole = field[0].type
            self.types[field] = (
                whole.attributes[field[1]] if isinstance(whole, types.ClassType) else whole.parts[1]
            )
            for each in (node, *node.owners()) if node.kind in _STORES else ():
                self._written[each][field] = None

    def _among(self, nodes: Iterable[Node]) -> Iterator[Node]:
        return filter(self.involved.__contains__, nodes)

    def assigned(self, nodes: Iterable[Node], before: set[Field]) -> set[Field] | None:
        """The fields that surely have values afterwards, or None if a load might find none."""
        known = set(before)
        for node in self._among(nodes):
            paths = [self.assigned(block.nodes, known) for block in node.blocks]
            ends = [each for each in paths if each is not None]
            is_unset = not node.blocks and node.kind not in _STORES and _field(node) not in known
            if is_unset or len(ends) < len(paths) or node.kind == "prim::Try":
                return None
            if node.kind != "prim::Loop":
                known.update(set.intersection(*ends) if ends else [_field(node)])
        return known

    def rewrite(self, nodes: Iterable[Node], state: State) -> State:
        for node in self._among(nodes):
            if node.kind == "prim::Loop":
                self.carry(node, state, is_provisional=True)
            elif node.kind == "prim::If":
                ends = [self.rewrite(block.nodes, dict(state)) for block in node.blocks]
                for field in self._written[node]:
                    if all(field in each for each in ends):
                        state[field] = node.add_output(self.types[field], field[1])
                        for block, end in zip(node.blocks, ends):
                            block.exit.add_input(end[field])
            elif node.kind not in _STORES:
                node.replace_with([state[_field(node)]])
            else:
                state[_field(node)] = node.inputs[-1]
                node.attributes[PROVISIONAL] = True
                if not self._keeps_stores:
                    node.remove()
        return state

    def carry(self, loop: Node, state: State, is_provisional: bool) -> None:
        (body,), inside = loop.blocks, dict(state)
        carried = [field for field in self._written[loop] if field in state]
        for field in carried:
            loop.add_input(state[field])
            inside[field] = body.add_input(self.types[field], field[1])
            state[field] = loop.add_output(self.types[field], field[1])
        self._store(body.entry.next, carried, inside, is_provisional=True)
        self.rewrite(body.nodes, inside)
        for field in carried:
            body.exit.add_input(inside[field])
        self._store(loop.next, carried, state, is_provisional)

    def _store(
        self, before: Node, fields: Sequence[Field], state: State, is_provisional: bool
    ) -> None:
        marks = {PROVISIONAL: True} if is_provisional else {}
        for owner, name in fields if self._keeps_stores else ():
            inputs = [owner, state[owner, name]]
            Node("prim::SetAttr", inputs, (), {"name": name, **marks}).move_before(before)
