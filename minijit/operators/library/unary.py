"""Functions of one element."""

from __future__ import annotations

import numpy as np

from minijit.operators.pointwise import Promote, pointwise
from minijit.operators.variants import IN_PLACE, OUT

UNARY = [
    ("neg", np.negative, Promote.KEEP, "The negation of each element."),
    ("sqrt", np.sqrt, Promote.TO_FLOAT, "The square root of each element."),
    ("tanh", np.tanh, Promote.TO_FLOAT, "The hyperbolic tangent of each element."),
]

for name, function, promote, doc in UNARY:
    schema = f"aten::{name}(Tensor self) -> Tensor"
    pointwise(schema, function, promote, 1, variants=[IN_PLACE, OUT], doc=doc)
