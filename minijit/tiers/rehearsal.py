"""Gets a version's machine code made in the background, before a call depends on it.

A fusion group compiles at its first call, for the arguments that it is then given. In a rehearsal
the call is answered by the group's original nodes, and the group is later called on copies of those
arguments. Parts that were split off are specialised in the same way, so it may take several calls.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from minijit.dtypes import Array
from minijit.interpreter.calls import Runner, Steps
from minijit.interpreter.interpreter import Interpreter
from minijit.ir import Function, Node
from minijit.ir.function import callee
from minijit.ir.primitives import CALLS
from minijit.tiers.callees import Callees
from minijit.tiers.versions import Compiler, Version
from minijit.values import Instance, contents

_MOST_COPIED_BYTES = 64 << 20  # a call on more data is worth a wait


class Rehearsal:
    """One call of a version that is not ready. `chores` gathers what would make it so.

    `seen` has the groups that have been given a chore, in this call or an earlier one.
    """

    def __init__(self, callees: Callees, seen: set[Node]) -> None:
        self._callees, self._seen = callees, seen
        self._waiting: dict[Node | Compiler, Callable[[], object]] = {}

    @property
    def chores(self) -> list[Callable[[], object]]:
        return list(self._waiting.values())

    def steps(self, version: Version, *arguments: Any) -> Steps:
        parts = {part.function: part for part in version.parts}
        make_kernel = functools.partial(self._kernel, parts)
        return Interpreter(version.graph, make_kernel).steps(*arguments)

    def _kernel(self, parts: Mapping[Function, Compiler], node: Node) -> Runner:
        if node.kind == "prim::FusionGroup":
            return functools.partial(self._run_group, node)
        if (function := callee(node)) is not None and function in parts:
            return functools.partial(self._start_part, parts[function])
        return self._callees.make_kernel(node)

    def _start_part(self, part: Compiler, _: Function, *arguments: Any) -> Steps:
        if version := part.existing_version(arguments):
            return self.steps(version, *arguments)
        self._waiting[part] = functools.partial(part.version_for, containers_copied(arguments))
        return self._callees.new_interpreter(part.function.graph).steps(*arguments)

    def _run_group(self, group: Node, *inputs: Any) -> Any:
        from minijit.backends.numpy.runners import with_one_output

        fused, graph = group.attributes["_kernel"], group.attributes["Subgraph"]
        if group not in self._seen and _can_run_twice(group, inputs):
            self._seen.add(group)
            pairs = zip(inputs, group.inputs)
            copies = [each if value.is_constant else _copied(each) for each, value in pairs]
            self._waiting[group] = functools.partial(fused, *copies)
        if group not in self._waiting and (result := fused(*inputs)) is not NotImplemented:
            return result
        return self._callees.new_interpreter(with_one_output(graph))(*inputs)


def _can_run_twice(group: Node, inputs: tuple[Any, ...]) -> bool:
    """Whether a call of the group on copies of these inputs goes unnoticed, and is cheap."""
    if any(isinstance(each, Instance) for each in contents(inputs)):
        return False
    given = contents([each for each, value in zip(inputs, group.inputs) if not value.is_constant])
    size = sum(each.nbytes for each in given if isinstance(each, np.ndarray))
    return size <= _MOST_COPIED_BYTES and not any(
        node.kind in (*CALLS, "prim::PythonOp", "prim::SetAttr", "prim::Print")
        or (node.operator is not None and node.operator.contract.side_effects)
        for node in group.attributes["Subgraph"].walk()
    )


def containers_copied(value: Any, on_array: Callable[[Array], Array] = lambda each: each) -> Any:
    """A value that stays as it is while the call goes on, and changes its lists and dicts."""
    match value:
        case np.ndarray():
            return on_array(value)
        case dict():
            return {key: containers_copied(item, on_array) for key, item in value.items()}
        case list() | tuple() | set():
            items = (containers_copied(item, on_array) for item in value)
            return getattr(value, "_make", type(value))(items)
    return value


def _copied(value: Any) -> Any:
    return containers_copied(value, _with_same_strides)


def _with_same_strides(array: Array) -> Array:
    """A copy for which a kernel compiles the same code as for the original."""
    low, high = byte_bounds(array)
    if not array.size or high - low > _MOST_COPIED_BYTES:
        return array.copy()
    memory = np.empty((high - low) // array.itemsize + 1, array.dtype)
    first = memory[(array.ctypes.data - low) // array.itemsize :]
    copy = as_strided(first, array.shape, array.strides)
    copy[...] = array
    return copy
