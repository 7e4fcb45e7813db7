"""Reads the annotations of a live function or class, alike on every version of Python."""

from __future__ import annotations

import inspect
import sys
from typing import Any

if sys.version_info >= (3, 14):
    import annotationlib


def annotations_of(owner: Any) -> dict[str, Any]:
    """Its own annotations, without those of a class's bases.

    Python 3.14 evaluates them only now. A name that is not defined becomes a `typing.ForwardRef`.
    """
    if sys.version_info >= (3, 14):
        return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(owner)
