"""Recurrent cells, the layers that run them over time, and the packed sequences that they take.

A layer always runs on the packed form: the rows of step 0, then those of step 1 and so on, with
the longest sequences first. A plain batch is the case in which every step has as many rows.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, Scalar
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.activations import sigmoid
from minijit.operators.library.dropout import dropped
from minijit.operators.library.nn.common import like
from minijit.operators.library.nn.linear import linear
from minijit.operators.shapes import describe, require_rank, require_shape
from minijit.types import TensorType, Type

State = Sequence[Array]


class Cell(NamedTuple):
    title: str
    gates: int
    states: int
    # The next state, from the input's and the hidden state's shares of the gates.
    step: Callable[[Array, Array, State], State]
    rounded: Callable[[Array], Array] = np.asarray  # what a layer does to an input of a product


def _lstm_step(from_input: Array, gates: Array, state: State) -> State:
    gates += from_input
    size = gates.shape[1] // 4
    opened = sigmoid(gates)
    memory = opened[:, size : 2 * size] * state[1]
    memory += opened[:, :size] * np.tanh(gates[:, 2 * size : 3 * size])
    return opened[:, 3 * size :] * np.tanh(memory), memory


def _gru_step(from_input: Array, from_hidden: Array, state: State) -> State:
    size = from_input.shape[1] // 3
    opened = sigmoid(from_input[:, : 2 * size] + from_hidden[:, : 2 * size])
    new = np.tanh(from_input[:, 2 * size :] + opened[:, :size] * from_hidden[:, 2 * size :])
    return ((state[0] - new) * opened[:, size:] + new,)


CELLS = {
    "lstm": Cell("long short-term memory", 4, 2, _lstm_step),
    "gru": Cell("gated recurrent", 3, 1, _gru_step),
    "rnn_tanh": Cell("tanh recurrent", 1, 1, lambda a, b, _: (np.tanh(a + b),)),
    "rnn_relu": Cell("ReLU recurrent", 1, 1, lambda a, b, _: (np.maximum(a + b, 0),)),
}


def _state(cell: Cell, hx: Any) -> list[Any]:
    state = [hx] if cell.states == 1 else list(hx)
    if len(state) != cell.states:
        raise RuntimeError(f"`hx` must hold {cell.states} tensors, not {len(state)}")
    return state


def _run_cell(cell: Cell, input: Array, hx: Any, *parameters: Array | None) -> Any:
    require_rank(input, "input", 2)
    require_kind(input.dtype, FLOATING)
    state = _state(cell, hx)
    w_ih, w_hh, b_ih, b_hh = parameters
    assert w_ih is not None and w_hh is not None
    require_rank(w_hh, "w_hh", 2)
    size = w_hh.shape[1]
    require_shape(w_ih, "w_ih", (cell.gates * size, input.shape[1]))
    require_shape(w_hh, "w_hh", (cell.gates * size, size))
    for each in state:
        require_shape(each, "hx", (len(input), size))
    results = cell.step(
        widened(linear(input, w_ih, b_ih)), widened(linear(state[0], w_hh, b_hh)), state
    )
    results = tuple([like(each, input) for each in results])
    return results if cell.states > 1 else results[0]


def _run_direction(
    cell: Cell, data: Array, steps: list[slice], state: State, parameters: State, has_biases: bool
) -> Array:
    """The outputs of one layer in one direction. `state` is brought up to date in place."""
    w_ih, w_hh, *rest = parameters
    b_ih, b_hh, *projection = rest if has_biases else (None, None, *rest)
    from_input, recurrent = linear(cell.rounded(data), w_ih, b_ih), w_hh.T
    output = np.empty((len(data), state[0].shape[1]), data.dtype)
    for rows in steps:
        active = [each[: rows.stop - rows.start] for each in state]
        from_hidden = cell.rounded(active[0]) @ recurrent
        if b_hh is not None:
            from_hidden += b_hh
        hidden, *others = cell.step(from_input[rows], from_hidden, active)
        output[rows] = active[0][:] = linear(hidden, *projection) if projection else hidden
        if others:
            active[1][:] = others[0]
    return output


def run_packed(
    cell: Cell,
    data: Array,
    batch_sizes: Any,
    hx: Any,
    params: Sequence[Array],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> tuple[Array, ...]:
    require_rank(data, "data", 2)
    require_kind(data.dtype, FLOATING)
    state, sizes = _state(cell, hx), list(map(int, batch_sizes))
    directions = 2 if bidirectional else 1
    require_same_dtype(data, *state, *params)
    if not sizes or sum(sizes) != len(data) or sizes != sorted(sizes, reverse=True):
        raise RuntimeError(f"{len(data)} rows are not a sequence of batches of sizes {sizes}")
    count, biases = num_layers * directions, 2 if has_biases else 0
    if count < 1 or len(params) % count or len(params) // count - biases not in (2, 3):
        raise RuntimeError(f"{len(params)} parameters do not fit {count} layers and directions")
    for each in state:
        require_shape(each, "hx", (count, sizes[0], *each.shape[-1:]))
    state, share = [widened(each).copy() for each in state], len(params) // count
    steps = [slice(end - size, end) for size, end in zip(sizes, itertools.accumulate(sizes))]
    x = widened(data)
    for layer in range(num_layers):
        if layer and train and dropout:
            x = dropped(x, dropout)
        outputs = []
        for index, order in enumerate((steps, steps[::-1])[:directions], layer * directions):
            own = [widened(each) for each in params[index * share : (index + 1) * share]]
            held = [each[index] for each in state]
            outputs.append(_run_direction(cell, x, order, held, own, has_biases))
        x = np.concatenate(outputs, 1) if bidirectional else outputs[0]
    return tuple(like(each, data) for each in (x, *state))


def run_layers(cell: Cell, input: Array, hx: Any, *options: Any) -> tuple[Array, ...]:
    require_rank(input, "input", 3)
    batch_first = options[-1]
    x = input.swapaxes(0, 1) if batch_first else input
    length, batch, features = x.shape
    data = x.reshape(length * batch, features)
    output, *state = run_packed(cell, data, [batch] * length, hx, *options[:-1])
    output = output.reshape(length, batch, output.shape[1])
    return output.swapaxes(0, 1) if batch_first else output, *state


def _infer_cell(cell: Cell, input: Any, hx: Any, w_ih: Any, w_hh: Any, *_: Any) -> list[Type]:
    return [TensorType(input.dtype, (input.shape[0], w_hh.shape[1]))] * cell.states


def _infer_layers(cell: Cell, input: Any, hx: Any, *options: Any) -> list[Type]:
    state = _state(cell, hx)
    size = state[0].shape[2] and state[0].shape[2] * (2 if options[-2] else 1)
    shapes = [(*input.shape[:2], size), *(each.shape for each in state)]
    return [TensorType(input.dtype, shape) for shape in shapes]


for _name, _cell in CELLS.items():
    _hx = "Tensor[] hx" if _cell.states > 1 else "Tensor hx"
    _options = (
        f"{_hx}, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, "
        "bool bidirectional"
    )
    _results = f"({', '.join(['Tensor'] * (_cell.states + 1))})"
    op(
        f"aten::{_name}_cell(Tensor input, {_hx}, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, "
        f"Tensor? b_hh=None) -> {'(Tensor, Tensor)' if _cell.states > 1 else 'Tensor'}",
        doc=f"One step of a {_cell.title} cell.",
        infer=functools.partial(_infer_cell, _cell),
    )(functools.partial(_run_cell, _cell))
    op(
        f"aten::{_name}.input(Tensor input, {_options}, bool batch_first) -> {_results}",
        doc=f"Run {_cell.title} layers over a batch of sequences.",
        infer=functools.partial(_infer_layers, _cell),
    )(functools.partial(run_layers, _cell))
    op(
        f"aten::{_name}.data(Tensor data, Tensor batch_sizes, {_options}) -> {_results}",
        doc=f"Run {_cell.title} layers over packed sequences.",
    )(functools.partial(run_packed, _cell))


# Packing sequences, and padding them again.


@op(
    "aten::_pack_padded_sequence(Tensor input, Tensor lengths, bool batch_first)"
    " -> (Tensor, Tensor)"
)
def pack_padded_sequence(input: Array, lengths: Array, batch_first: bool) -> tuple[Array, Array]:
    """The rows of sequences sorted by length, step by step, and how many each step has."""
    if input.ndim < 2 or lengths.dtype != dtypes.INT64:
        raise RuntimeError(f"cannot pack shape {describe(input)} by {lengths.dtype} lengths")
    x = input.swapaxes(0, 1) if batch_first else input
    require_shape(lengths, "lengths", x.shape[1:2])
    if not x.size or lengths.min() < 1 or lengths.max() > len(x):
        raise RuntimeError(f"lengths {lengths.tolist()} must be from 1 to {len(x)}")
    if (np.diff(lengths) > 0).any():
        raise RuntimeError("`lengths` must be in decreasing order: pass enforce_sorted=False")
    present = np.arange(lengths[0])[:, None] < lengths
    return x[: len(present)][present], present.sum(1)


@op(
    "aten::_pad_packed_sequence(Tensor data, Tensor batch_sizes, bool batch_first, "
    "Scalar padding_value, int total_length) -> (Tensor, Tensor)"
)
def pad_packed_sequence(
    data: Array, batch_sizes: Array, batch_first: bool, padding_value: Scalar, total_length: int
) -> tuple[Array, Array]:
    """Undo `_pack_padded_sequence`: the padded batch, and the length of each sequence."""
    if 0 < total_length < len(batch_sizes):
        raise RuntimeError(f"`total_length` {total_length} is less than {len(batch_sizes)} steps")
    present = np.arange(batch_sizes[0]) < batch_sizes[:, None]
    shape = (max(total_length, len(present)), present.shape[1], *data.shape[1:])
    result = np.full(shape, padding_value, data.dtype)
    result[: len(present)][present] = data
    return result.swapaxes(0, 1) if batch_first else result, present.sum(0, dtype=dtypes.INT64)


@op(
    "aten::pad_sequence(Tensor[] sequences, bool batch_first=False, float padding_value=0., "
    'str padding_side="right") -> Tensor'
)
def pad_sequence(
    sequences: list[Array], batch_first: bool, padding_value: float, padding_side: str
) -> Array:
    """Stack sequences of different lengths, padding the shorter ones."""
    if not sequences:
        raise RuntimeError("there are no sequences to pad")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"`padding_side` must be 'left' or 'right', not {padding_side!r}")
    if any(not each.ndim or each.shape[1:] != sequences[0].shape[1:] for each in sequences):
        raise RuntimeError(f"shapes {describe(*sequences)} may differ only in their lengths")
    longest, first = max(map(len, sequences)), sequences[0]
    lead = (len(sequences), longest) if batch_first else (longest, len(sequences))
    result = np.full((*lead, *first.shape[1:]), padding_value, first.dtype)
    for target, sequence in zip(result if batch_first else result.swapaxes(0, 1), sequences):
        start = longest - len(sequence) if padding_side == "left" else 0
        target[start : start + len(sequence)] = sequence
    return result


@op(
    "aten::_pack_sequence(Tensor output, Tensor batch_sizes, Tensor? sorted_indices, "
    "Tensor? unsorted_indices) -> (Tensor, Tensor, Tensor?, Tensor?)",
    may_alias=lambda input, output: input == output,
)
def pack_sequence(*fields: Array | None) -> tuple[Array | None, ...]:
    """The fields of a packed sequence, as a tuple."""
    return fields
