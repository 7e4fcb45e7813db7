"""Finds the example's values, for code that branches on them, and has each branch checked.

Export runs on tensors that have no elements, and gives a symbol for what `item` or a mask's count
would be. When the code needs to know one, the graph so far is run on the real example.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import sympy
import torch
from torch import fx
from torch.fx.experimental.proxy_tensor import get_proxy_mode, get_proxy_slot

from minijit.diagnostics import Span

MARKER = torch.ops.aten._assert_async.msg  # export keeps a call of this, and its tensor, in place
_ITEMS = (torch.ops.aten.item.default, torch.ops.aten._local_scalar_dense.default)


class Origin(NamedTuple):
    """What a symbol stands for: a size of a node's tensor, or else the number that it gives."""

    node: fx.Node
    dim: int | None


class Values:
    """Make this while tracing. `fakes` are the graph's inputs, and `reals` their examples."""

    def __init__(self, fakes: Sequence[torch.Tensor], reals: Sequence[torch.Tensor]) -> None:
        self._tracer: Any = get_proxy_mode().tracer
        nodes = (get_proxy_slot(each, self._tracer).proxy.node for each in fakes)
        self._examples = dict(zip(nodes, reals))
        self._known: dict[fx.Node, Any] = {}
        self.origins: dict[str, Origin] = {}  # of the symbols that are marked, by name
        self.checks: dict[Any, Span | None] = {}  # each condition, and where it was decided

    def check(self, condition: Any, symbols: set[Any], span: Span | None) -> None:
        """Note a condition, and mark where its symbols come from.

        A symbol that is not in the graph is inside `cond` or its kin, and export checks it.
        """
        origins = {symbol.name: self._origin(symbol) for symbol in symbols}
        if None in origins.values():
            return
        for name, origin in origins.items():
            if origin and name not in self.origins:
                self.origins[name] = origin
                tensor = origin.node.args[0] if origin.dim is None else origin.node
                with self._tracer.graph.inserting_after(origin.node):
                    self._tracer.create_node("call_function", MARKER, (tensor, name), {})
        self.checks.setdefault(condition, span)

    def value_of(self, symbol: Any) -> Any:
        """A symbol's value for the example, as sympy holds it, or None if it cannot be found."""
        if (origin := self._origin(symbol)) is None:
            return None
        found = self.apart(lambda: self._run_to(origin.node))
        number = found if origin.dim is None else found.size(origin.dim)
        return sympy.Float(number) if isinstance(number, float) else sympy.Integer(int(number))

    @staticmethod
    def apart(work: Callable[[], Any]) -> Any:
        """Compute on real tensors. Export's modes belong to this thread, so another does it."""
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()

    def example_of(self, source: fx.Node | torch.Tensor) -> Any:
        """The real tensor that a node has now, or a copy of one that is real already."""
        self._run_to(list(self._tracer.graph.nodes)[-1])
        return self._known[source] if isinstance(source, fx.Node) else source.detach().clone()

    def note(self, node: fx.Node, example: Any) -> None:
        self._known[node] = example

    def _origin(self, symbol: Any) -> Origin | None:
        for node in self._tracer.graph.nodes:
            example = node.meta.get("val")
            if node.target in _ITEMS and symbol in _expression(example).free_symbols:
                return Origin(node, None)
            for dim, size in enumerate(example.shape if isinstance(example, torch.Tensor) else ()):
                if _expression(size) == symbol:
                    return Origin(node, dim)
        return None

    def _run_to(self, last: fx.Node) -> Any:
        known = self._known
        for node in self._tracer.graph.nodes:
            if last in known:
                break
            if node in known or (node.target is MARKER and node.args[1] in self.origins):
                continue
            if node.op == "call_function":
                args, kwargs = fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
                known[node] = node.target(*args, **kwargs)
            else:
                is_input = node.op == "placeholder"
                held = (
                    self._examples.get(node)
                    if is_input
                    else getattr(self._tracer.root, node.target)
                )
                # A copy, since the code may write to it.
                known[node] = held.detach().clone() if isinstance(held, torch.Tensor) else held
        return known.get(last)


def _expression(number: Any) -> Any:
    is_symbolic = isinstance(number, torch.SymInt | torch.SymFloat | torch.SymBool)
    return number.node._expr if is_symbolic else sympy.nan
