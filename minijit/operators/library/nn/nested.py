"""The operators on nested tensors that `passes.nested` rewrites. Any that it leaves raise."""

from __future__ import annotations

from typing import Any, NoReturn

from minijit.operators.declare import op

_DOC = "Runs only as a part of `nn.TransformerEncoder`: minijit has no nested tensors."


@op(
    "aten::_nested_tensor_from_mask(Tensor t, Tensor mask, bool mask_check=True) -> Tensor",
    doc=_DOC,
    side_effects=True,
)
@op(
    "aten::to_padded_tensor(Tensor self, float padding, int[]? output_size=None) -> Tensor",
    doc=_DOC,
    side_effects=True,
)
def refuse(*_: Any) -> NoReturn:
    raise NotImplementedError("minijit has no nested tensors")
