"""A group's stages, and the kernel that plans them for each new shape of its arguments."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from minijit import types
from minijit.executors.native.dense import (
    attention,
    convolution,
    copying,
    products,
    runner,
    windows,
)
from minijit.executors.native.dense.epilogue import step
from minijit.executors.native.dense.plan import Plan
from minijit.executors.native.dense.views import (
    Declined,
    Memory,
    View,
    dense_strides,
    merged,
    require,
)
from minijit.ir import Graph, Node, Value

PRODUCTS: dict[str, Callable[..., Any]] = {
    "aten::matmul": products.matmul,
    "aten::mm": products.mm,
    "aten::bmm": products.bmm,
    "aten::addmm": products.addmm,
    "aten::linear": products.linear,
}
WINDOWS: dict[str, Callable[..., Any]] = {
    "aten::convolution": convolution.general,
    "aten::_convolution": convolution.general,
    "aten::_convolution_mode": partial(convolution.convolve, None),
    **{f"aten::conv{rank}d": partial(convolution.convolve, rank) for rank in (1, 2)},
    **{f"aten::max_pool{rank}d": partial(windows.max_pool, rank) for rank in (1, 2)},
    **{f"aten::avg_pool{rank}d": partial(windows.avg_pool, rank) for rank in (1, 2)},
}
# These take no epilogue.
LAYERS: dict[str, Callable[..., Any]] = {
    "aten::scaled_dot_product_attention": attention.attention,
    "aten::lstm_cell": products.lstm_cell,
    "aten::gru_cell": products.gru_cell,
}
SOFTMAXES: dict[str, Callable[..., Any]] = dict.fromkeys(
    ("aten::softmax", "aten::_softmax"), attention.softmax
)
_PLANNERS = PRODUCTS | WINDOWS | LAYERS | SOFTMAXES
_MOST_PLANS = 128
_FLOAT64 = np.dtype(np.float64)


@dataclass
class Stage:
    """An operator, and the pointwise steps that end it: (name of a formula, operands)."""

    kind: str
    arguments: list[Value]
    results: list[Value]
    steps: list[tuple[str, list[Value]]] = field(default_factory=list)

    @staticmethod
    def of(node: Node) -> Stage:
        return Stage(node.kind, list(node.inputs), list(node.outputs))

    def renamed(self, names: dict[Value, Value]) -> Stage:
        def rename(values: list[Value]) -> list[Value]:
            return [names[value] for value in values]

        steps = [(name, rename(operands)) for name, operands in self.steps]
        return Stage(self.kind, rename(self.arguments), rename(self.results), steps)


class Planner:
    def __init__(self, graph: Graph, stages: Sequence[Stage]) -> None:
        self._inputs, self._outputs, self._stages = list(graph.inputs), list(graph.outputs), stages
        self._constants = {
            n.output: n.output.constant for n in graph.nodes if n.kind == "prim::Constant"
        }
        self._lists = {
            n.output: list(n.inputs) for n in graph.nodes if n.kind == "prim::ListConstruct"
        }
        self._views: dict[Value, Any] = {}
        self._prepared: dict[Hashable, View] = {}
        self._plans: dict[bytes, runner.Program | None] = {}
        self._texts: dict[str, None] = {}

    def kernel(self) -> Callable[..., Any]:
        return runner.dispatcher(self._plans, self._plan)

    def llvm(self) -> str:
        """The modules that the plans so far have used."""
        return "\n".join(self._texts) or "; The code is chosen at the first call, by the shapes.\n"

    def _plan(self, *arguments: Any) -> runner.Program | None:
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        try:
            plan = self._make(arguments)
        except (Declined, RuntimeError):  # the operators' own checks of a window raise the second
            return None
        self._texts.update(dict.fromkeys(task.text for task in plan.tasks.values()))
        return plan.finish()

    def _make(self, arguments: Sequence[Any]) -> Plan:
        require(len(arguments) == len(self._inputs))
        require(all(map(_has_type, arguments, self._inputs)))
        slots = range(runner.FIRST_ARGUMENT_SLOT, runner.FIRST_ARGUMENT_SLOT + len(arguments))
        known = dict(zip(self._inputs, map(_argument, arguments, slots)))

        def find(value: Value) -> Any:
            if value in self._lists:
                return list(map(find, self._lists[value]))
            return known[value] if value in known else self._constant(value)

        first = find(self._stages[0].arguments[0])
        require(isinstance(first, View) and first.dtype in (np.float32, np.float64))
        plan = Plan(first.dtype, len(arguments), self._prepared)
        for stage in self._stages:
            steps = [step(name, *map(find, operands)) for name, operands in stage.steps]
            made = _PLANNERS[stage.kind](plan, steps, *map(find, stage.arguments))
            known.update(zip(stage.results, [made] if isinstance(made, View) else made))
        require(plan.gain >= 0)
        for value in self._outputs:
            plan.give(_as_seen(plan, known[value]))
        return plan

    def _constant(self, value: Value) -> Any:
        """The same views each time, since prepared weights are found by them."""
        if value not in self._views:
            self._views[value] = _as_views(self._constants[value])
        return self._views[value]


def _as_views(constant: Any) -> Any:
    if isinstance(constant, list):
        return list(map(_as_views, constant))
    return View.of(constant) if isinstance(constant, np.ndarray) else constant


def _has_type(argument: Any, value: Value) -> bool:
    type = value.type
    if isinstance(type, types.TensorType) and isinstance(argument, np.ndarray):
        has_dtype = type.dtype is None or type.dtype == argument.dtype
        return has_dtype and type.ndim in (None, argument.ndim)
    return types.has_type(argument, type)


def _argument(argument: Any, slot: int) -> Any:
    if isinstance(argument, float):
        return View(Memory(slot=slot), _FLOAT64, (), ())
    return View.of(argument, slot) if isinstance(argument, np.ndarray) else argument


def _as_seen(plan: Plan, view: View) -> View:
    """A temporary laid out as the program expects: `view` itself, if it can be."""
    order, itemsize = view.order, view.dtype.itemsize
    turned = view.permuted(*order)
    if merged(turned.shape, [turned.strides]) not in ([], [(view.size, (itemsize,))]):
        return copying.copied(plan, view, order)
    return view.strided(view.shape, dense_strides(view.shape, itemsize, order))
