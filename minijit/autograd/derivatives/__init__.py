"""The derivatives of the built-in operators, by family. `declare` says how one is written."""

from minijit.autograd.derivatives import (  # noqa: F401
    fourier,
    indexing,
    layers,
    linalg,
    pointwise,
    products,
    reductions,
    structure,
    windows,
)
from minijit.autograd.derivatives.declare import (
    derivative_of,
    derivative_of_write,
    detaches,
    expansion_of,
    product,
)

__all__ = ["derivative_of", "derivative_of_write", "detaches", "expansion_of", "product"]
