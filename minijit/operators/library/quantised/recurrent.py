"""Dynamically quantised recurrent cells and layers."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.library.nn import recurrent
from minijit.operators.library.quantised import packing, tensors
from minijit.operators.library.quantised.layers import dynamic_linear
from minijit.operators.library.quantised.packing import Packed, packed
from minijit.operators.library.quantised.rules import kernel, rule
from minijit.registry.decomposition import Traced
from minijit.types import TensorType, Type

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


def layers(*arguments: Any, name: str, is_packed: bool) -> tuple[Array, ...]:
    """Run recurrent layers whose weights are int8 or float16."""
    *sequences, hx, records, _ = arguments[: 4 + is_packed]
    options = arguments[4 + is_packed : 9]
    cells = [packed(each, "recurrent layer") for each in records]
    if len({(each["ih"].is_half, each.reduce_range) for each in cells}) != 1:
        raise RuntimeError("there must be layers, and they must all be quantised alike")
    parameters = []
    for each in cells:
        halves = each["ih"], each["hh"]
        zeros = np.zeros(len(halves[0]["weight"]), np.float32)
        parameters += [half.floats() for half in halves]
        parameters += [zeros if half["bias"] is None else half["bias"] for half in halves]
    kind = recurrent.CELLS[name]
    if not cells[0]["ih"].is_half:
        kind = kind._replace(rounded=partial(_rounded, cells[0].reduce_range))
    if not is_packed and sequences[0].ndim == 2 and not options[-1]:
        # As in PyTorch, a step without a batch goes to each of the sequences that `hx` has.
        batch = (hx[0] if name == "lstm" else hx).shape[-2]
        sequences = [np.repeat(sequences[0][:, None], batch, 1)]
    run: Any = recurrent.run_packed if is_packed else recurrent.run_layers
    return run(kind, *sequences, hx, parameters, True, *options)


def _floats(*ranks: int) -> list[Type]:
    return [TensorType(dtypes.FLOAT32, (None,) * rank) for rank in ranks]


for _name, _kind in recurrent.CELLS.items():
    _hx, _states = "Tensor[] hx" if _kind.states > 1 else "Tensor hx", _kind.states
    rule(
        f"quantized::quantized_{_name}_cell_dynamic(Tensor input, {_hx}, Tensor w_ih, Tensor w_hh, "
        f"{_BIASES}) -> {'(Tensor, Tensor)' if _states > 1 else 'Tensor'}",
        infer=lambda *_, count=_states: _floats(*[2] * count),
    )(partial(cell, name=_name))
    if _name in ("lstm", "gru"):
        _options = (
            f"{_hx}, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, "
            "bool bidirectional"
        )
        _ignored = ", *, ScalarType? dtype=None, bool use_dynamic=False" if _states > 1 else ""
        _results = f"{_ignored}) -> ({', '.join(['Tensor'] * (_states + 1))})"
        kernel(
            f"aten::quantized_{_name}.input(Tensor input, {_options}, bool batch_first{_results}",
            infer=lambda *_, count=_states: _floats(3, *[3] * count),
        )(partial(layers, name=_name, is_packed=False))
        kernel(
            f"aten::quantized_{_name}.data(Tensor data, Tensor batch_sizes, {_options}{_results}",
            infer=lambda *_, count=_states: _floats(2, *[3] * count),
        )(partial(layers, name=_name, is_packed=True))
