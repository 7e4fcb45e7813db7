"""Finds the part of a group whose sizes keep changing, while those of its layers do not.

A decoder's cache grows by a token at each call, so no plan is ever used twice. But only the
attention over that cache depends on its length. With that set apart, the layers around it form
groups that are planned once.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from minijit.backends.native.plans import rules
from minijit.ir import Node, Value

_PLANS_COMPARED = 3


class Drift:
    """Compares a group's latest plans. `nodes` are those to set apart, once that is worth it."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes: set[Node] = set()
        self._all = list(nodes)
        self._recent: deque[list[Hashable]] = deque(maxlen=_PLANS_COMPARED)

    def note(self, known: Mapping[Value, Any]) -> None:
        """Take in what each value was in a new plan."""
        self._recent.append(
            [_sizes([known[value] for value in (*n.inputs, *n.outputs)]) for n in self._all]
        )
        if len(self._recent) == _PLANS_COMPARED:
            varying = {node for node, *seen in zip(self._all, *self._recent) if len(set(seen)) > 1}
            heavy = [node for node in self._all if rules.is_heavy(node)]
            # Where the layers vary too, as with the length of a sentence, a split gains nothing.
            if 2 * len(varying.intersection(heavy)) <= len(heavy):
                self.nodes = varying


def _sizes(value: Any) -> Hashable:
    """What a plan depends on, of a tensor, a number or a list of them."""
    if hasattr(value, "shape"):
        return tuple(value.shape)
    if isinstance(value, list | tuple):
        return tuple(map(_sizes, value))
    return value if isinstance(value, int | float) else None
