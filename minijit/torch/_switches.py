"""`torch.jit`'s tuning switches and warnings. Only `script_if_tracing` has an effect."""

import contextlib
import functools
import importlib
from collections.abc import Sequence
from typing import Any

from minijit.frontend.directives import is_tracing

__all__ = [
    "ScriptWarning",
    "TracerWarning",
    "TracingCheckError",
    "enable_onednn_fusion",
    "fuser",
    "onednn_fusion_enabled",
    "optimized_execution",
    "run_frozen_optimizations",
    "script_if_tracing",
    "set_fusion_strategy",
]


class ScriptWarning(Warning):
    """Never issued. Programs name it to filter it."""


class TracerWarning(Warning):
    """Never issued: what PyTorch's tracer warns of becomes a check here."""


class TracingCheckError(Exception):
    """Never raised: a trace checks its assumptions at each call instead."""


def enable_onednn_fusion(enabled: bool) -> None:
    pass


def onednn_fusion_enabled() -> bool:
    return False


def set_fusion_strategy(strategy: Sequence[tuple[str, int]]) -> list[tuple[str, int]]:
    """Give the strategy that is always in force: code is compiled for any sizes."""
    return [("DYNAMIC", 1)]


def optimized_execution(should_optimize: bool) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def fuser(name: str) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def run_frozen_optimizations(
    mod: Any, optimize_numerics: bool = True, preserved_methods: Sequence[str] | None = None
) -> None:
    pass


def script_if_tracing(fn: Any) -> Any:
    """Have a function scripted when a trace calls it, so that it keeps its branches and loops."""
    scripted = functools.cache(lambda: importlib.import_module("minijit.jit").script(fn))

    @functools.wraps(fn)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (scripted() if is_tracing() else fn)(*args, **kwargs)

    return call
