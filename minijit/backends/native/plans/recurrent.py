"""Plans for recurrent cells, and for layers that repeat one over a whole sequence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijit.backends.native.loops.form.arithmetic import function
from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import copying, integers, pointwise, products
from minijit.backends.native.plans.epilogue import Pending, start
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.pointwise import gated
from minijit.backends.native.plans.views import View, require

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def linear(plan: Plan, input: View, weight: View | integers.Scaled, bias: View | None) -> Pending:
    if isinstance(weight, integers.Scaled):
        return integers.dynamic_linear(plan, input, weight, bias)
    return products.linear(plan, input, weight, bias)


def cell(name: str, plan: Plan, input: View, hx: Any, *parameters: Any) -> View | tuple[View, ...]:
    w_ih, w_hh, b_ih, b_hh = parameters
    state = _state(name, hx)
    require(input.rank == 2 and all(each.shape == state[0].shape for each in state))
    after = tuple(plan.temporary(each.shape) for each in state)
    _advance(name, plan, linear(plan, input, w_ih, b_ih).settle(), state, after, w_hh, b_hh)
    return after if name == "lstm" else after[0]


def layers(
    name: str, plan: Plan, input: View, hx: Any, parameters: list[View], *options: Any
) -> Any:
    has_biases, depth, _, _, is_bidirectional, is_batch_first = options
    require(input.rank == 3 and depth > 0)
    state, directions = _state(name, hx), 2 if is_bidirectional else 1
    x = input.permuted(1, 0, 2) if is_batch_first else input
    count, (length, batch, _) = depth * directions, x.shape
    share = len(parameters) // count
    usual = 4 if has_biases else 2
    has_projection = name == "lstm" and share == usual + 1
    require(len(parameters) == count * share and (share == usual or has_projection))
    require(all(each.rank == 3 and each.shape[:2] == (count, batch) for each in state))
    last, size = [copying.copied(plan, each) for each in state], state[0].shape[2]
    for layer in range(depth):
        # Each step reads the hidden state from the row beside the one that it writes.
        outputs = plan.temporary((length + 2, batch, directions * size))
        for direction, index in enumerate(range(layer * directions, (layer + 1) * directions)):
            w_ih, w_hh, *rest = parameters[index * share : (index + 1) * share]
            b_ih, b_hh, *projection = rest if has_biases else (None, None, *rest)
            from_input = linear(plan, x, w_ih, b_ih).settle()
            hidden, *cells = (each.selected(index) for each in last)
            own = outputs.narrowed(2, direction * size, size)
            first, way = (length - 1, -1) if direction else (0, 1)
            copying.copy(plan, hidden, own.selected(first + 1 - way))
            moves = {each.buffer: way * each.strides[0] for each in (from_input, outputs)}
            for turn in plan.turns(length, moves):
                time = first + way * turn
                before, after = ([own.selected(row), *cells] for row in (time + 1 - way, time + 1))
                now = from_input.selected(time)
                _advance(name, plan, now, before, after, w_hh, b_hh, *projection)
            copying.copy(plan, own.selected(first + 1 + way * (length - 1)), hidden)
        x = outputs.narrowed(0, 1, length)
    return x.permuted(1, 0, 2) if is_batch_first else x, *last


def integer_layers(
    name: str, plan: Plan, input: View, hx: Any, weights: list[Any], scales: list[View], *rest: Any
) -> Any:
    """Layers with int8 weights, which quantise the input of each product."""
    (reduce_range, *options), factors = rest, iter(scales)
    require(len(weights) == 2 * len(scales))
    scaled: list[Any] = [
        integers.Scaled(each, next(factors), reduce_range) if place % 4 < 2 else each
        for place, each in enumerate(weights)
    ]
    return layers(name, plan, input, hx, scaled, True, *options)


def _state(name: str, hx: Any) -> list[View]:
    state = hx if name == "lstm" else [hx]
    require(len(state) == (2 if name == "lstm" else 1))
    return state


def _advance(
    name: str,
    plan: Plan,
    from_input: View,
    before: Sequence[View],
    after: Sequence[View],
    weight: View,
    bias: View | None,
    projection: View | None = None,
) -> None:
    require(all(each.rank == 2 for each in before))
    from_hidden, (batch, size) = linear(plan, before[0], weight, bias), before[-1].shape
    require(from_input.shape == from_hidden.shape == (batch, GATES[name] * size))

    def gates(sums: View) -> list[View]:
        return [sums.narrowed(1, n * size, size) for n in range(GATES[name])]

    if name == "lstm":
        entry, forget, fresh, exit = gates(from_hidden.then(Expr.__add__, from_input).settle())
        start(plan, fresh).then(_lstm_cell, entry, forget, before[1]).settle(into=after[1])
        hidden = start(plan, after[1]).then(_lstm_hidden, exit)
        if projection:
            copying.copy(plan, linear(plan, hidden.settle(), projection, None).settle(), after[0])
        else:
            hidden.settle(into=after[0])
    elif name == "gru":
        first, *others = gates(from_input) + gates(from_hidden.settle())
        start(plan, first).then(_gru_hidden, *others, before[0]).settle(into=after[0])
    else:
        activation = pointwise.activation(name.replace("rnn_", "aten::"), plan.dtype)
        sums = from_hidden.then(Expr.__add__, from_input).then(activation)
        copying.copy(plan, sums.settle(), after[0])


def _lstm_cell(fresh: Expr, entry: Expr, forget: Expr, cell: Expr) -> Expr:
    return gated(function("tanh", fresh), entry) + gated(cell, forget)


def _lstm_hidden(cell: Expr, exit: Expr) -> Expr:
    return gated(function("tanh", cell), exit)


def _gru_hidden(*elements: Expr) -> Expr:
    input_reset, input_keep, input_fresh, reset, keep, fresh, hidden = elements
    candidate = function("tanh", input_fresh + gated(fresh, input_reset + reset))
    return candidate + gated(hidden - candidate, input_keep + keep)
