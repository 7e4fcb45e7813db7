"""Stands in for `import torch`, inside scripts and outside them.

Any name that is not defined here is the `aten` operator of that name. Outside a script operators
take and give ndarrays, and the dtypes are numpy's.
"""

import contextlib as _contextlib
from math import e, inf, nan, pi

import numpy as _np

from minijit import dtypes as _codes
from minijit.torch import _operators, fft, jit, linalg, nn, special
from minijit.torch._dtypes import finfo, iinfo
from minijit.torch._functions import *
from minijit.torch._operators import device, ops
from minijit.torch._types import Tensor

__minijit_namespace__ = "aten::"
__getattr__, __dir__ = _operators.module_attributes(globals())

dtype = _np.dtype
newaxis = None

globals().update(_codes.NAMED_CODES)  # a dtype that numpy lacks stays a code, to compare with
globals().update({name: type for type, each in _codes.BY_DTYPE.items() for name in each.names})


class no_grad(_contextlib.ContextDecorator):
    """In a script, records nothing for gradients. Outside one it does nothing."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass


class enable_grad(no_grad):
    """In a script, records for gradients again."""


inference_mode = no_grad
