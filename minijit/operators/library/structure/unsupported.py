"""Operators that compile, so that a program may mention them, and fail if they are reached."""

from __future__ import annotations

from typing import Any, NoReturn

from minijit.operators.declare import op
from minijit.operators.factories import OPTIONS


def _refuse(schema: str, reason: str) -> None:
    def refusal(*_: Any) -> NoReturn:
        raise NotImplementedError(reason)

    op(schema, doc=f"Fails when it is reached: {reason}.", side_effects=True)(refusal)


REFUSED = {
    "minijit runs on the CPU only": ["aten::cuda(Tensor(a) self) -> Tensor(b|a)"],
    "minijit has no sparse tensors": [
        "aten::to_sparse.sparse_dim(Tensor self, int sparse_dim) -> Tensor",
        "aten::to_sparse(Tensor self, *, Layout? layout=None, int[2]? blocksize=None,"
        " int? dense_dim=None) -> Tensor",
        "aten::to_sparse_csr(Tensor self, int? dense_dim=None) -> Tensor",
        f"aten::sparse_coo_tensor.indices(Tensor indices, Tensor values, *, {OPTIONS},"
        " bool? is_coalesced=None) -> Tensor",
        "aten::sparse_coo_tensor.indices_size(Tensor indices, Tensor values, int[] size, *,"
        f" {OPTIONS}, bool? is_coalesced=None) -> Tensor",
        "aten::sparse_mask(Tensor self, Tensor mask) -> Tensor",
        "aten::_sparse_mm(Tensor sparse, Tensor dense) -> Tensor",
        "aten::_sparse_sum(Tensor self) -> Tensor",
        "aten::_sparse_sum.dim(Tensor self, int[1] dim) -> Tensor",
        "aten::is_coalesced(Tensor self) -> bool",
        *(
            f"aten::{name}(Tensor(a) self) -> Tensor(a)"
            for name in ("coalesce", "indices", "values", "_indices", "_values")
        ),
    ],
    # `passes.nested` rewrites these where they are a part of `nn.TransformerEncoder`.
    "minijit has no nested tensors": [
        "aten::_nested_tensor_from_mask(Tensor t, Tensor mask, bool mask_check=True) -> Tensor",
        "aten::to_padded_tensor(Tensor self, float padding, int[]? output_size=None) -> Tensor",
    ],
}

for reason, schemas in REFUSED.items():
    for schema in schemas:
        _refuse(schema, reason)
