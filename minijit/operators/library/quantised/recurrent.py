"""Dynamically quantised recurrent cells and layers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.declare import op
from minijit.operators.library.nn import recurrent
from minijit.operators.library.quantised import packing, tensors
from minijit.operators.library.quantised.layers import dynamic_linear
from minijit.operators.library.quantised.packing import Packed, packed
from minijit.operators.library.quantised.rules import kernel, rule
from minijit.registry.decomposition import Traced
from minijit.registry.inference import Infer, NotKnownError
from minijit.types import TensorType

_BIASES = "Tensor b_ih, Tensor b_hh"
_PACK = "quantized::make_quantized_cell_params"
kernel(
    f"{_PACK}_dynamic(Tensor w_ih, Tensor w_hh, {_BIASES}, bool reduce_range=False) -> Tensor",
)(packing.cell)
kernel(f"{_PACK}_fp16(Tensor w_ih, Tensor w_hh) -> Tensor")(packing.cell)


def cell(input: Traced, hx: Traced, w_ih: Packed, w_hh: Packed, *_: Any, name: str) -> Traced:
    """One step of a recurrent cell. The packed layers hold the biases that count."""
    hidden = hx[0] if name == "lstm" else hx
    ours, theirs = dynamic_linear(input, w_ih, True), dynamic_linear(hidden, w_hh, True)
    size = packed(w_hh, "linear layer")["weight"].shape[1]

    def gate(gates: Traced, number: int) -> Traced:
        return gates.narrow(1, number * size, size)

    if name == "gru":
        reset, keep = ((gate(ours, n) + gate(theirs, n)).sigmoid() for n in (0, 1))
        new = (gate(ours, 2) + reset * gate(theirs, 2)).tanh()
        return (hidden - new) * keep + new
    gates = ours + theirs
    if name != "lstm":
        return getattr(gates, name.removeprefix("rnn_"))()
    memory = gate(gates, 1).sigmoid() * hx[1] + gate(gates, 0).sigmoid() * gate(gates, 2).tanh()
    return gate(gates, 3).sigmoid() * memory.tanh(), memory


def _rounded(reduce_range: bool, x: Array) -> Array:
    """The numbers that a tensor stands for once it has been quantised dynamically."""
    _, scale, zero_point, _ = tensors.dynamic_scheme(x, reduce_range)
    scale = np.float32(scale)
    return np.clip(np.rint(x * (1 / scale)), -zero_point, 255 - zero_point) * scale  # type: ignore[no-any-return]


def _run(
    name: str,
    sequences: list[Array],
    hx: Any,
    weights: list[Array],
    reduce_range: bool | None,
    *options: Any,
) -> tuple[Array, ...]:
    """Run float layers. With `reduce_range` other than None, their products' inputs are rounded."""
    kind = recurrent.CELLS[name]
    if reduce_range is not None:
        kind = kind._replace(rounded=partial(_rounded, reduce_range))
    if len(sequences) > 1:
        return recurrent.run_packed(kind, sequences[0], sequences[1], hx, weights, True, *options)
    (input,) = sequences
    if input.ndim == 2 and not options[-1]:
        # As in PyTorch, a step without a batch goes to each of the sequences that `hx` has.
        input = np.repeat(input[:, None], (hx[0] if name == "lstm" else hx).shape[-2], 1)
    return recurrent.run_layers(kind, input, hx, weights, True, *options)


def _parameters(
    records: list[Any], weight_of: Callable[[Packed], Array]
) -> tuple[list[Packed], list[Array], bool | None]:
    """The linear layers, their weights and biases as for `aten::lstm`, and `reduce_range`."""
    cells = [packed(each, "recurrent layer") for each in records]
    kinds = {None if each["ih"].is_half else each.reduce_range for each in cells}
    if len(kinds) != 1:
        raise RuntimeError("there must be layers, and they must all be quantised alike")
    parts, arrays = [each[name] for each in cells for name in ("ih", "hh")], []
    for pair in zip(parts[::2], parts[1::2]):
        zeros = np.zeros(len(pair[0]["weight"]), np.float32)
        arrays += [
            *map(weight_of, pair),
            *(zeros if p["bias"] is None else p["bias"] for p in pair),
        ]
    return parts, arrays, kinds.pop()


def layers(*arguments: Any, name: str, is_packed: bool = False) -> tuple[Array, ...]:
    """Run recurrent layers whose weights are int8 or float16."""
    *sequences, hx, records, _ = arguments[: 4 + is_packed]
    _, weights, reduce_range = _parameters(records, Packed.floats)
    return _run(name, sequences, hx, weights, reduce_range, *arguments[4 + is_packed : 9])


def lowered(input: Traced, hx: Traced, records: Any, *options: Any, name: str) -> Traced:
    """Run recurrent layers whose weights are int8 or float16."""
    if not all(isinstance(each, Packed) for each in records):
        raise NotKnownError
    parts, weights, reduce_range = _parameters(
        records, lambda each: each.floats() if each.is_half else each["weight"]
    )
    if reduce_range is None and getattr(input.value.type, "ndim", None) == 3:
        return tuple(input.call(f"aten::{name}", input, hx, weights, True, *options[1:6]))
    if reduce_range is None or any(each["zero_point"].any() for each in parts):
        raise NotKnownError
    scales = [each["scale"].astype(np.float32) for each in parts]
    arguments = input, hx, weights, scales, reduce_range, *options[1:6]
    return tuple(input.call(f"quantized::_{name}", *arguments))


def integer_layers(
    input: Array, hx: Any, weights: list[Array], scales: list[Array], *options: Any, name: str
) -> tuple[Array, ...]:
    """Recurrent layers with int8 weights, each of which has one of the `scales`."""
    factors = iter(scales)
    floats = [each * next(factors)[:, None] if each.ndim > 1 else each for each in weights]
    return _run(name, [input], hx, floats, *options)


def _floats(*ranks: int) -> Infer:
    return lambda *_: [TensorType(dtypes.FLOAT32, (None,) * rank) for rank in ranks]


for _name, _kind in recurrent.CELLS.items():
    _hx, _states = "Tensor[] hx" if _kind.states > 1 else "Tensor hx", _kind.states
    rule(
        f"quantized::quantized_{_name}_cell_dynamic(Tensor input, {_hx}, Tensor w_ih, Tensor w_hh, "
        f"{_BIASES}) -> {'(Tensor, Tensor)' if _states > 1 else 'Tensor'}",
        infer=_floats(*[2] * _states),
    )(partial(cell, name=_name))

_OPTIONS = "int num_layers, float dropout, bool train, bool bidirectional"
for _name, _hx, _ranks, _ignored in (
    ("lstm", "Tensor[] hx", (3, 3), ", *, ScalarType? dtype=None, bool use_dynamic=False"),
    ("gru", "Tensor hx", (3,), ""),
):
    _results = f") -> (Tensor{', Tensor' * len(_ranks)})"
    _taken = f"{_hx}, Tensor[] params, bool has_biases, {_OPTIONS}"
    _own = f"aten::quantized_{_name}"
    rule(
        f"{_own}.input(Tensor input, {_taken}, bool batch_first{_ignored}{_results}",
        run=partial(layers, name=_name),
        infer=_floats(3, *_ranks),
    )(partial(lowered, name=_name))
    kernel(
        f"{_own}.data(Tensor data, Tensor batch_sizes, {_taken}{_ignored}{_results}",
        infer=_floats(2, *_ranks),
    )(partial(layers, name=_name, is_packed=True))
    op(
        f"quantized::_{_name}(Tensor input, {_hx}, Tensor[] weights, Tensor[] scales, "
        f"bool reduce_range, {_OPTIONS}, bool batch_first{_results}",
        doc=integer_layers.__doc__ or "",
        infer=_floats(3, *_ranks),
    )(partial(integer_layers, name=_name))
