"""Chebyshev polynomials of a high degree, which take a closed form and not the recurrence."""

import numpy as np
import pytest
import torch

from minijit.torch import special


@pytest.mark.parametrize("kind", "tuvw")
@pytest.mark.parametrize("degree", [256, 257, 300, 10**5 + 1, 10**12])
def test_high_degrees(kind, degree):
    x, name = (
        np.array([-1.5, -1.0001, -1, -0.3, 0, 0.7, 1, 1.0001, 2]),
        f"chebyshev_polynomial_{kind}",
    )
    want = getattr(torch.special, name)(torch.from_numpy(x), degree).numpy()
    # The angle is multiplied by the degree, and so is its rounding error.
    np.testing.assert_allclose(getattr(special, name)(x, degree), want, 1e-6, 1e-14 * degree)
