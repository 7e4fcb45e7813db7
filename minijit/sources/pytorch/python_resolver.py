"""The resolver of live Python that users get, with PyTorch's objects plugged in."""

from __future__ import annotations

from collections.abc import Mapping
from types import FunctionType
from typing import Any

from minijit.frontend.imports import NativeResolver
from minijit.frontend.resolver import FirstOf, Resolver
from minijit.sources.python.live import LiveResolver
from minijit.sources.pytorch import torch_objects


class PythonResolver(LiveResolver):
    """Knows a function's closure and globals, or a mapping's entries. Each is read once."""

    def __init__(self, scope: FunctionType | Mapping[str, Any]) -> None:
        super().__init__(scope, torch_objects)


def for_text(names: Resolver | None = None) -> Resolver:
    """A resolver for text. It knows only `names`, by default `torch`, but can read live objects."""
    return FirstOf(names or NativeResolver(), PythonResolver({}))
