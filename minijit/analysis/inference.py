"""Works out dtypes, ranks, sizes and constants without running a tensor kernel.

One walk carries a fact for each value through the graph. Plain operators on constants are
evaluated on the way and a branch that cannot be taken is not entered, so `if x.dim() == 2` in
every layer of a model is settled in a single pass. A loop is walked until what it carries stops
changing. Afterwards each value has the narrowest type that is certain.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import background, types
from minijit.analysis import lattice
from minijit.analysis.effects import Effects, has_trait
from minijit.analysis.lattice import NEVER, Fact
from minijit.analysis.transfer import transfer
from minijit.ir import Block, Graph, Node, Value
from minijit.ir.primitives import RAISING
from minijit.registry import Trait
from minijit.registry.inference import Unknown
from minijit.types import TensorType, Type


def example_type(example: Any, declared: Type, sizes: bool = False) -> Type:
    """The declared type of an argument, narrowed to what this example is."""
    if isinstance(example, np.ndarray):
        dtype = lattice.of_constant(example, declared).dtype
        return TensorType(dtype, example.shape if sizes else (None,) * example.ndim)
    if isinstance(declared, types.UnionType) or declared is types.NUMBER:
        if example is None or type(example) in (bool, int, float):
            return types.type_of(example)
        declared = types.without_none(declared)  # an optional tuple or list may be narrowed too
    if isinstance(declared, types.TupleType) and isinstance(example, tuple):
        items = [example_type(a, b, sizes) for a, b in zip(example, declared.elements)]
        return lattice.type_of(tuple(map(lattice.of_type, items)), types.erase(declared))
    # A variable that an early exit has yet to set is None, whatever its type.
    if isinstance(example, list) and types.erase(declared) == types.ListType(types.TENSOR):
        items = [example_type(item, types.TENSOR, sizes) for item in example]
        return types.ListType(lattice.common_item(items, types.TENSOR))
    return types.erase(declared)


def choose_overloads(graph: Graph) -> None:
    """Make each node choose its overload now, before inference narrows the types of its inputs."""
    for node in graph.walk():
        _ = node.operator


def refine_types(graph: Graph) -> None:
    """Give each value the narrowest type that follows from those of the graph's inputs."""
    Inference(graph, Effects(graph))


class Inference:
    """Runs inference, and refines the graph's types. `facts` lacks the values never reached."""

    def __init__(self, graph: Graph, effects: Effects) -> None:
        self.facts: dict[Value, Fact] = {}
        self._effects = effects
        self._declared: dict[Value, Type] = {}
        self._carried: dict[Node, list[Fact]] = {}  # kept, so that nested loops stay linear
        self._items: dict[Value, Fact] = {}  # of the lists of tensors that are only added to
        self._widenings = 0
        choose_overloads(graph)
        for value in graph.inputs:
            self._set(value, lattice.of_type(value.type))
        self._visit(graph.block)
        for value, fact in self.facts.items():
            value.type = lattice.type_of(fact, self._declared_type(value))

    def _declared_type(self, value: Value) -> Type:
        # Erased, because nothing has checked the sizes that graph text gives.
        found = self._declared.get(value)
        if found is None:
            found = self._declared[value] = types.erase(value.type)
        return found

    def _set(self, value: Value, fact: Fact) -> None:
        if type(fact) in (list, tuple, Unknown) and self._effects.is_resized(value):
            fact = self._without_lists(fact, self._declared_type(value))
        self.facts[value] = fact

    def _without_lists(self, fact: Fact, declared: Type) -> Fact:
        if type(fact) is tuple and isinstance(declared, types.TupleType):
            return tuple(map(self._without_lists, fact, declared.elements))
        if type(fact) in (list, tuple, Unknown):
            return lattice.of_type(types.erase(lattice.type_of(fact, declared)))
        return fact

    def _visit(self, block: Block) -> list[Fact] | None:
        """The facts of the block's outputs, or None if it never ends."""
        for node in block.nodes:
            background.give_way()
            if node.kind in RAISING:
                return None
            given = [self.facts[value] for value in node.inputs]
            if node.blocks:
                visit = self._visit_loop if node.kind == "prim::Loop" else self._visit_branches
                results = visit(node, given)
                if results is None:
                    return None
            else:
                results = transfer(node, given, [self._declared_type(v) for v in node.outputs])
            for value, fact in zip(node.outputs, results):
                self._set(value, fact)
            self._follow_lists(node, given)
        return [self.facts[value] for value in block.outputs]

    def _visit_branches(self, node: Node, given: list[Fact]) -> list[Fact] | None:
        blocks = node.blocks
        if given and type(given[0]) is bool:
            blocks = [blocks[0 if given[0] else 1]]
        joined = None
        for block in blocks:
            for value in block.inputs:
                self._set(value, lattice.of_type(value.type))
            if (results := self._visit(block)) is not None:
                joined = results if joined is None else self._join(joined, results, node.outputs)
        return joined

    def _visit_loop(self, node: Node, given: list[Fact]) -> list[Fact]:
        (body,) = node.blocks
        turn, *parameters = body.inputs
        self._set(turn, Unknown(types.INT))
        carried = self._join(self._carried.get(node, given[2:]), given[2:], parameters)
        while True:
            for value, fact in zip(parameters, carried):
                self._set(value, fact)
            widenings, results = self._widenings, self._visit(body)
            wider = carried if results is None else self._join(carried, results[1:], parameters)
            if widenings == self._widenings and lattice.is_same(wider, carried):
                self._carried[node] = carried
                return carried
            carried = wider

    def _join(self, first: list[Fact], second: list[Fact], values: Sequence[Value]) -> list[Fact]:
        return list(map(lattice.join, first, second, map(self._declared_type, values)))

    def _follow_lists(self, node: Node, given: list[Fact]) -> None:
        """Know the items of `outputs = []`, `outputs.append(y)`, `torch.stack(outputs)`."""
        if node.kind == "prim::ListConstruct" and self._only_grows(node.output):
            items, added = node.output, given
        elif has_trait(node, Trait.STORES) and node.inputs[0] in self._items:
            items, added = node.inputs[0], given[-1:]
        else:
            return
        before: Fact = self._items.get(items, NEVER)
        after = before
        for fact in added:
            after = lattice.join(after, fact, types.TENSOR)
        self._items[items] = after
        if not lattice.is_same(before, after):
            self._widenings += 1
        if after is not NEVER:
            self.facts[items] = Unknown(types.ListType(after))

    def _only_grows(self, items: Value) -> bool:
        if items in self._items:
            return True
        if self._declared_type(items).parts != (types.TENSOR,):
            return False
        return self._effects.is_resized(items) and all(
            index == 0 and _keeps_list_to_itself(user) for user, index in items.uses
        )


def _keeps_list_to_itself(node: Node) -> bool:
    """Whether the node reads or stores items of its first input, and makes no alias of the list."""
    if has_trait(node, Trait.STORES):
        return not any(value.uses for value in node.outputs)
    if node.operator is None or not node.operator.is_builtin or len(node.outputs) != 1:
        return False
    others = [value.type for value in node.inputs[1:]]
    gives_no_list = node.output.type is types.INT or isinstance(node.output.type, TensorType)
    return gives_no_list and all(each is types.INT for each in others)
