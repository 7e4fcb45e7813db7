"""Every built-in operator. The registry imports the families as it comes to need them."""

import importlib
import pkgutil

# Most programs use none of these. Their names are all in `aten`, and no other family has any.
_RARE = """
algebra.eigenvalues algebra.einsum algebra.factorisations algebra.fourier algebra.matrix_norms
algebra.small_matrices algebra.solving algebra.spectrograms
core_aten core_gradients
foreach histograms moments polynomials scans segments vector_norms window_functions
nn.blocks nn.class_losses nn.distances nn.fake_quantisation nn.interpolation nn.losses nn.pooling
nn.sampling structure.rearranging structure.scatter
"""


def declare_families(rare: bool) -> None:
    for family in pkgutil.walk_packages(__path__, f"{__name__}."):
        if (family.name.removeprefix(f"{__name__}.") in _RARE.split()) == rare:
            importlib.import_module(family.name)
