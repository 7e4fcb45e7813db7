"""The kernel of a group, which makes a plan for each new shape of its arguments.

Planning walks the nodes. What follows from constants and sizes is computed there and then, by the
operators' own kernels. Every other tensor is a `View`, or a `Pending` one that later pointwise
nodes may still add their formulas to.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from minijit import background, types
from minijit.backends.fallback import FallingBack
from minijit.backends.native.loops.lowering.values import UnsupportedError
from minijit.backends.native.plans import copying, pointwise, rearranging, rules, runner
from minijit.backends.native.plans.drift import Drift
from minijit.backends.native.plans.epilogue import Pending, settled
from minijit.backends.native.plans.plan import WORK_PER_SECOND, Plan
from minijit.backends.native.plans.programs import PlanPiece, Program, spelt
from minijit.backends.native.plans.views import Buffer, View, dense_strides, require
from minijit.dtypes import FLOAT32, FLOAT64
from minijit.interpreter.primitives import gives_sequence, kernel_for
from minijit.ir import Graph, Node, Value
from minijit.values import owner_of

_MOST_PLANS = 128
_EAGER_PLANS = 16
# Plans keep what they compute from sizes and constants: masks, and weights in other layouts.
_MOST_KEPT_BYTES = 64 << 20
_MOST_KEPT_PER_CONSTANT_BYTE = 16  # in addition: more than all layouts of a whole weight take


class Planner:
    """Makes and keeps the plans of one group.

    If it was split off from another, it uses the weights that its `whole` has prepared.
    """

    def __init__(
        self,
        graph: Graph,
        report: Callable[[str], None],
        keep: Callable[[PlanPiece], None],
        whole: Planner | None = None,
    ) -> None:
        self.report, self._keep = report, keep
        self._inputs, self._outputs = list(graph.inputs), list(graph.outputs)
        self._nodes = [node for node in graph.nodes if node.kind != "prim::Constant"]
        self._constants = {
            node.output: node.output.constant
            for node in graph.nodes
            if node.kind == "prim::Constant"
        }
        self._first = rules.main_operand(next(n for n in self._nodes if rules.is_heavy(n)))
        formulas = {node: pointwise.formula_of(node) for node in self._nodes}
        self._formulas = {node: each for node, each in formulas.items() if each is not None}
        self._inner = _inner_values(self._formulas)
        self._owners = {
            id(owner_of(array)): owner_of(array)
            for constant in self._constants.values()
            for array in (constant if isinstance(constant, list) else [constant])
            if isinstance(array, np.ndarray)
        }
        constant_bytes = sum(each.nbytes for each in self._owners.values())
        self._most_kept_bytes = _MOST_KEPT_BYTES + _MOST_KEPT_PER_CONSTANT_BYTE * constant_bytes
        self._plans: dict[bytes, Program | None] = {}
        self._texts: dict[str, None] = {}
        self._seen: set[str] = set()
        self._repays_at_once = True
        self.drift = Drift(self._nodes)
        self._forget()
        if whole is not None:
            self._buffers |= {key: whole._buffers[key] for key in self._owners}

    def _forget(self) -> None:
        """Drop the plans, and the weights that they have prepared."""
        self._plans.clear()
        self._buffers = {key: Buffer(array=owner) for key, owner in self._owners.items()}
        self._kept_bytes = 0

    def kernel(self) -> Callable[..., Any]:
        return runner.dispatcher(self._plans, self._plan)

    def llvm(self) -> str:
        """The modules that the plans so far have used."""
        return "\n; module\n".join(self._texts) or "; The first call chooses the code.\n"

    def _plan(self, *arguments: Any) -> Any:
        if self.drift.nodes or self._can_wait(arguments):
            return NotImplemented
        if self._kept_bytes > self._most_kept_bytes:
            self._forget()
        elif len(self._plans) >= _MOST_PLANS:
            self._plans.pop(next(iter(self._plans.copy())), None)
        with FallingBack("planning a group", self.report):
            return self._new_program(arguments)
        return None

    def _new_program(self, arguments: Sequence[Any]) -> Any:
        start = perf_counter()
        try:
            with np.errstate(all="ignore"):
                plan = self._make(arguments)
            program = plan.finish()
        # The operators' own checks of a window raise the second, and an absurd stride the third.
        except (UnsupportedError, RuntimeError, OverflowError):
            return None
        except MemoryError:
            return NotImplemented
        self._kept_bytes += plan.kept_bytes
        self._repays_at_once = plan.work > (perf_counter() - start) * WORK_PER_SECOND
        self._texts.update(dict.fromkeys(each.text for each in plan.kernels.values()))
        self._keep(PlanPiece(spelt(arguments), program))
        return program

    def _can_wait(self, arguments: Sequence[Any]) -> bool:
        """Whether to put off planning: where shapes keep changing, one must come twice."""
        if len(self._plans) < _EAGER_PLANS or self._repays_at_once:
            return False
        key = str([getattr(each, "shape", each) for each in arguments if type(each) is not float])
        if key in self._seen:
            self._seen.discard(key)
            return False
        if len(self._seen) >= _MOST_PLANS:
            self._seen.clear()
        self._seen.add(key)
        return True

    def _make(self, arguments: Sequence[Any]) -> Plan:
        require(len(arguments) == len(self._inputs))
        require(all(map(_has_type, arguments, self._inputs)))
        slots = range(runner.FIRST_ARGUMENT_SLOT, runner.FIRST_ARGUMENT_SLOT + len(arguments))
        known = self._constants | dict(zip(self._inputs, map(_argument, arguments, slots)))
        first = known.get(self._first, self._first.type)
        dtype = getattr(getattr(first, "element", first), "dtype", None)
        require(dtype is not None and dtype in (FLOAT32, FLOAT64))
        plan = Plan(np.dtype(dtype), len(arguments))
        for node in self._nodes:
            background.give_way()
            made = self._evaluate(plan, node, [known[value] for value in node.inputs])
            for value, result in zip(node.outputs, made if gives_sequence(node) else [made]):
                is_short = isinstance(result, Pending) and result.depth < pointwise.LONGEST_CHAIN
                can_wait = value in self._inner or (is_short and len(_readers(value)) == 1)
                known[value] = result if can_wait else settled(result)
        results = [settled(self._as_views(known[value])) for value in self._outputs]
        for result in results:
            plan.give(_as_seen(plan, result))
        self.drift.note(known)
        return plan

    def _evaluate(self, plan: Plan, node: Node, given: list[Any]) -> Any:
        if rearranging.reads_shape(node):
            given[0] = np.broadcast_to(np.zeros((), given[0].dtype), given[0].shape)
        if rearranging.is_container(node):
            items = given if rearranging.feeds_cat(node) else map(settled, given)
            return rearranging.by_kernel(kernel_for(node), *items)
        if all(map(_is_known, given)):
            result = rearranging.by_kernel(kernel_for(node), *given)
            if isinstance(result, np.ndarray) and result.base is None:
                plan.kept_bytes += result.nbytes
            return result
        given, name = self._as_views(given), rearranging.name_of(node)
        if node in self._formulas:
            return pointwise.apply(plan, node, self._formulas[node], given)
        if name not in rules.PLANNERS:
            return rearranging.view_by(plan, node, settled(given[0]), *given[1:])
        first = given[0] if name in rules.TAKES_PENDING else settled(given[0])
        return rules.PLANNERS[name](plan, first, *map(settled, given[1:]))

    def _as_views(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._as_views, value))
        if not isinstance(value, np.ndarray):
            return value
        view = View.of(value)
        buffer = self._buffers.get(id(owner_of(value)), view.buffer)
        return view._replace(buffer=buffer, offset=view.buffer.start - buffer.start)


def _readers(value: Value) -> list[Node]:
    """The nodes that read a tensor's elements."""
    return [user for user in value.users if not rearranging.reads_shape(user)]


def _inner_values(pointwise_nodes: Iterable[Node]) -> set[Value]:
    """Find the values that can stay pending however many nodes read them.

    In `where(y > 0, y, y * 0.1)`, every value is a function of `y` alone. If only one of such a
    family is read from outside, that one's formula takes in all the others.
    """
    families: dict[Value, list[Value]] = {}  # the members of one share a list
    for node in pointwise_nodes:
        tensors = [each for each in node.inputs if isinstance(each.type, types.TensorType)]
        varying = [each for each in tensors if not each.is_constant or each.constant.ndim]
        found = [families.setdefault(each, [each]) for each in varying]
        is_one = found and all(each is found[0] for each in found)
        if is_one and len(found[0]) <= pointwise.LONGEST_CHAIN:
            families[node.output] = found[0]
            found[0].append(node.output)
    inner = set()
    for first, family in families.items():
        if first is family[0]:
            own = {each.node for each in family[1:]}
            outer = [each for each in family if not own.issuperset(_readers(each))]
            if outer == family[-1:]:
                inner.update(family[:-1])
    return inner


def _is_known(value: Any) -> bool:
    if isinstance(value, View | Pending):
        return False
    return not isinstance(value, list | tuple) or all(map(_is_known, value))


def _has_type(argument: Any, value: Value) -> bool:
    type = value.type
    if isinstance(type, types.TensorType) and isinstance(argument, np.ndarray):
        has_dtype = type.dtype is None or type.dtype == argument.dtype
        return has_dtype and type.ndim in (None, argument.ndim)
    return types.has_type(argument, type)


def _argument(argument: Any, slot: int) -> Any:
    if isinstance(argument, float):
        return View(Buffer(slot=slot), FLOAT64, (), ())
    return View.of(argument, slot) if isinstance(argument, np.ndarray) else argument


def _as_seen(plan: Plan, view: View) -> View:
    """Give `view` as a whole temporary in the layout that the program sees, copying if need be."""
    buffer, strides = view.buffer, dense_strides(view.shape, view.dtype.itemsize, view.order)
    is_temporary = buffer.slot is None and buffer.array is None
    is_whole = is_temporary and buffer.size == view.size * view.dtype.itemsize
    agrees = all(size == 1 or a == b for size, a, b in zip(view.shape, strides, view.strides))
    if is_whole and agrees:
        return view.strided(view.shape, strides)
    return copying.copied(plan, view, view.order)
