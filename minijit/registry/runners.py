"""The registered ways to run a script function from inside a kernel.

`sorted` calls a script's `__lt__`, `fork` calls its graph, and an operator may be a script.
Those kernels lie below everything that can run a graph, so runners plug in here, as operators do.
The interpreter is enough for the core alone. The tiers register a faster one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from minijit.ir import Function

Runner: TypeAlias = Callable[..., Any]  # takes script values, and gives one

_by_speed: dict[int, Callable[[Function], Runner]] = {}


def register_runner(make: Callable[[Function], Runner], speed: int) -> None:
    """Offer a way to run functions. The one with the highest `speed` is used."""
    _by_speed[speed] = make


def runner_for(function: Function) -> Runner:
    return _by_speed[max(_by_speed)](function)
