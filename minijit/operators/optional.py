"""scipy, which only some rare operators need."""

import importlib
from types import ModuleType


def from_scipy(module: str) -> ModuleType:
    try:
        return importlib.import_module(f"scipy.{module}")
    except ImportError:
        raise RuntimeError("this operator needs scipy: install `minijit[scipy]`") from None
