"""Autograd's own operators, as they are in a program that takes no gradient.

One that does runs on the tape of `minijit.autograd`, which gives them their full meaning.
"""

from __future__ import annotations

from typing import Any, NoReturn

from minijit.operators.declare import op

_GRAPH = "bool? retain_graph=None, bool create_graph=False"
_ACCUMULATES = "Add the gradient to the `grad` of each leaf that it depends on."
_ON_THE_TAPE = {
    f"aten::grad(Tensor[] outputs, Tensor[] inputs, Tensor?[]? grad_outputs=None, {_GRAPH}, "
    "bool allow_unused=False) -> Tensor?[]": "The gradient of the outputs for each input.",
    f"aten::backward(Tensor self, Tensor? gradient=None, {_GRAPH}) -> ()": _ACCUMULATES,
    f"aten::backward.TensorList(Tensor[] tensors, Tensor?[]? grad_tensors=None, {_GRAPH}) "
    "-> ()": _ACCUMULATES,
    "prim::grad(Tensor a) -> Tensor(*)": "What `backward` has accumulated, or None.",
    "py::set_grad(Tensor(a!) self, Tensor(*)? grad) -> ()": "Set or clear `grad`.",
    "aten::retain_grad(Tensor(a!) self) -> ()": "Have `backward` set `grad`, though it is no leaf.",
}


def _off_the_tape(*_: Any) -> NoReturn:
    raise NotImplementedError("a gradient cannot be taken here: the caller has recorded nothing")


for schema, doc in _ON_THE_TAPE.items():
    op(schema, doc=doc, side_effects=True)(_off_the_tape)
