"""`torch.jit`'s tuning switches and warnings. They are accepted, and change nothing."""

import contextlib
from collections.abc import Sequence
from typing import Any, TypeVar

F = TypeVar("F")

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


def script_if_tracing(fn: F) -> F:
    """Give the function back. A trace goes through it, and checks the branches that it takes."""
    return fn
