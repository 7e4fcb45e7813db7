"""Lets a fusion group run the code that an earlier process made for it.

A group's `_make` attribute makes its kernel, and tells of each `Piece` of code that the kernel
comes to compile. Those pieces are stored. A later process tries them, and neither reads the group's
nodes nor imports its generator, until a call comes that none of them takes.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any, Protocol

from minijit.backends.fallback import FallingBack
from minijit.backends.report import Report
from minijit.backends.shelf import Later, Shelf
from minijit.interpreter.calls import Runner
from minijit.ir import Graph, Node
from minijit.locks import COMPILING

_MOST_PIECES = 8  # of one group


class Piece(Protocol):
    """Code for some of a group's arguments. It pickles on a `Shelf`."""

    def entry(self, otherwise: Runner) -> Runner:
        """A kernel, which passes the calls that this code cannot take on to `otherwise`."""

    def llvm(self) -> list[str]:
        """The text of its modules."""


def _groups(graph: Graph) -> list[Node]:
    return [node for node in graph.walk() if node.kind == "prim::FusionGroup"]


def can_be_stored(graph: Graph) -> bool:
    return all("_make" in group.attributes for group in _groups(graph))


def detach_kernels(graph: Graph) -> None:
    """Take the kernels out of a lowered graph, so that it can be stored."""
    for group in _groups(graph):
        kept = {name: each for name, each in group.attributes.items() if not callable(each)}
        group.attributes = {**kept, "_make": Later.of(group.attributes["_make"])}


def attach_kernels(graph: Graph, shelf: Shelf | None, report: Report) -> None:
    """Give each group a kernel again, which keeps its code on the shelf."""
    for number, group in enumerate(_groups(graph)):
        pieces = _Pieces(shelf and shelf.within("group", number), report)
        stored = _StoredGroup(group.attributes["Subgraph"], group.attributes["_make"], pieces)
        group.attributes |= {
            "_kernel": stored.kernel(),
            "_llvm": stored.llvm,
            "_load": stored.load,
            "_unfused": stored.unfused,
        }


def load_kernels(graph: Graph) -> None:
    """Link the stored code and pack the weights now, instead of at the first call."""
    for group in _groups(graph):
        group.attributes["_load"]()


class _Pieces:
    """A group's entry in the cache: the first pieces of the last process that had to make any."""

    def __init__(self, shelf: Shelf | None, report: Report) -> None:
        self._shelf, self.report = shelf, report
        self._made: list[Piece] = []

    def load(self) -> list[Piece]:
        found = self._shelf and self._shelf.load()
        return found[0] if found else []

    def keep(self, piece: Piece) -> None:
        if self._shelf and len(self._made) < _MOST_PIECES:
            self._made.append(piece)
            self._shelf.store(self._made.copy())


class _StoredGroup:
    def __init__(self, graph: Graph, make: Later, pieces: _Pieces) -> None:
        self._graph, self._make, self._pieces = graph, make, pieces
        self._attributes: dict[str, Any] = {}
        self._kernel: Callable[[], Any]

    def kernel(self) -> Runner:
        # A partial is the one callable that adds no frame and can be pointed elsewhere.
        kernel: Any = functools.partial(self._start)
        kernel.replaced = []
        self._kernel = weakref.ref(kernel)  # a cycle would leave weights to the collector
        return kernel  # type: ignore[no-any-return]

    def _point_to(self, function: Runner) -> Runner:
        if kernel := self._kernel():
            # A partial only lends its function to a call, so machine code that is replaced may be
            # running. A Python function is held by its frame, and has packed weights to let go of.
            if not isinstance(kernel.func, FunctionType):
                kernel.replaced.append(kernel.func)
            kernel.__setstate__((function, (), None, vars(kernel)))
        return function

    def _start(self, *arguments: Any) -> Any:
        return self.load()(*arguments)

    def load(self) -> Runner:
        entry: Runner = self._compile
        with FallingBack("loading a group's code", self._pieces.report.append), COMPILING:
            for piece in self._pieces.load():
                entry = piece.entry(entry)
        return self._point_to(entry)

    def _compile(self, *arguments: Any) -> Any:
        """Leave the stored pieces for good."""
        kernel: Runner = lambda *_: NotImplemented  # noqa: E731
        with FallingBack("making a group's kernel", self._pieces.report.append):
            kernel = self._made()["_kernel"]
        return self._point_to(kernel)(*arguments)

    def _made(self) -> dict[str, Any]:
        with COMPILING:
            if not self._attributes:
                pieces = self._pieces
                self._attributes = self._make.value(self._graph, pieces.report.append, pieces.keep)
        return self._attributes

    def llvm(self) -> str:
        pieces = [] if self._attributes else self._pieces.load()
        texts = dict.fromkeys(text for piece in pieces for text in piece.llvm())
        return "\n; module\n".join(texts) or self._made()["_llvm"]()

    def unfused(self, prepare: Callable[[Graph], Runner]) -> Runner:
        quicker = self._made().get("_unfused")
        return quicker(prepare) if quicker else prepare(self._graph)
