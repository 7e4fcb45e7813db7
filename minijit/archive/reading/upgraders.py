"""Upgraders: script functions that do what an operator did in an earlier format version."""

from __future__ import annotations

import functools

from minijit.diagnostics import Span
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar.base import SugaredValue

# A function with `**options` is compiled at each call, so it takes arguments of any type.
_DIVISION = """
def {name}(a, b, **options):
    if not isinstance(a, Tensor) or "rounding_mode" in options:
        return ops.aten.{name}(a, b, **options)
    if isinstance(b, Tensor):
        is_exact = b.is_floating_point() or b.is_complex()
    else:
        is_exact = isinstance(b, (float, complex))
    if "out" in options:
        is_exact = is_exact or options["out"].is_floating_point()
    if is_exact or a.is_floating_point() or a.is_complex():
        return ops.aten.{true_name}(a, b, **options)
    return ops.aten.{name}(a, b, rounding_mode="trunc", **options)
"""
_FULL = """
def full(size, fill, dtype=None, **options):
    if "out" in options:
        return ops.aten.full(size, fill, **options)
    if dtype is None:
        return ops.aten.full(size, float(fill), **options)
    return ops.aten.full(size, fill, dtype=dtype, **options)
"""
_RANGE = """
def {name}(start, end, steps=None, *base, **options):
    return ops.aten.{name}(start, end, 100 if steps is None else steps, *base, **options)
"""
# The last version with the old meaning, and that meaning.
_OLD = {
    "div": (3, _DIVISION),
    "div_": (3, _DIVISION),
    "full": (4, _FULL),
    "linspace": (7, _RANGE),
    "logspace": (8, _RANGE),
}


def upgrader(name: str, version: int, at: Span) -> SugaredValue | None:
    """The function for `torch.NAME` in that version, or None if the operator has not changed."""
    has_changed = name in _OLD and version <= _OLD[name][0]
    return _unit(name).resolve_value(name, at) if has_changed else None


@functools.cache
def _unit(name: str) -> Resolver:
    from minijit.sources.text import Unit

    version, text = _OLD[name]
    unit = Unit()
    text = text.format(name=name, true_name=name.replace("div", "true_divide"))
    unit.define(PythonSource(f"<{name} up to version {version}>", text))
    return unit
