"""A region as a callable: a chain of compiled versions, which grows as new signatures come."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import limits
from minijit.backends.fallback import FallingBack
from minijit.backends.native.llvm.engine import Effort, compile_module
from minijit.backends.native.llvm.symbols import MissingSymbolError
from minijit.backends.native.loops.codegen.statements import ENTRY, write_module
from minijit.backends.native.loops.entries import FIRST_CREDIT, RegionPiece
from minijit.backends.native.loops.lowering.program import lower_region, writes_tensors
from minijit.backends.native.loops.lowering.values import UnsupportedError
from minijit.backends.native.loops.signature import (
    MismatchError,
    Signature,
    any_overlap,
    declared_signature,
    form_of,
)
from minijit.ir import Graph
from minijit.locks import COMPILING

_MOST_VERSIONS = 16
_MOST_VERSIONS_WITH_SHORT_SIZES = 4


def _declining(*_: Any) -> Any:
    return NotImplemented


class RegionKernel:
    """Compiles a region for each signature of arguments that it meets.

    `call` goes to the newest version, and one whose guards fail calls the one before it. The last
    in that chain is `_on_decline`, which compiles another.
    """

    def __init__(
        self,
        graph: Graph,
        report: Callable[[str], None],
        keep: Callable[[RegionPiece], None] = lambda piece: None,
        *,
        takes_lists: bool,
        is_stretch: bool = False,
        is_metered: bool = False,
    ) -> None:
        self._graph, self._takes_lists, self._report = graph, takes_lists, report
        self._is_stretch, self._is_metered, self._keep = is_stretch, is_metered, keep
        # A search in a long list does not repay copying it, and a loop of those would be quadratic.
        # So each call adds what it saved, in items copied, and a kernel that is in debt retires.
        self.credit = np.array(FIRST_CREDIT)
        self._writes = writes_tensors(graph)
        self._newest: Callable[..., Any] = self._on_decline
        self._tried: dict[Signature, int] = {}  # with the caution to try next, if any
        self._compiled: list[Signature] = []
        self.call = functools.partial(self._newest)

    def llvm(self) -> str:
        """The LLVM text of the newest version, or else of one for the declared types."""
        usual = declared_signature(self._graph, self._takes_lists)
        signature = self._compiled[-1] if self._compiled else usual
        if signature is None:
            return "; compiled when the types of its arguments are known"
        with FallingBack("compiling a group", self._report):
            try:
                with COMPILING, limits.deep_recursion():
                    return write_module(lower_region(self._graph, signature).program)
            except UnsupportedError as error:
                return f"; not compiled: {error}"
        return "; not compiled"

    def retire(self, reason: str) -> None:
        """Decline every call from now on."""
        if self.call.func is not _declining:
            self._report(f"a group runs on numpy: {reason}")
            self._point_to(_declining)

    def _on_decline(self, *arguments: Any) -> Any:
        if self.credit < 0:
            self.retire("it did too little work to repay copying its lists")
        if self.credit < 0 or len(self._tried) >= _MOST_VERSIONS:
            return NotImplemented
        try:
            signature = self._signature(arguments)
        except MismatchError:
            return NotImplemented
        while caution := self._tried.get(signature):
            signature = signature._replace(caution=caution)
        if signature in self._tried:
            return NotImplemented
        with COMPILING, limits.deep_recursion():
            if signature not in self._tried:
                self._compile(signature)
        return self._newest(*arguments)

    def _on_failure(self, failed: Signature, earlier: Callable[..., Any], *arguments: Any) -> Any:
        """Deoptimise after a version has failed midway.

        Earlier ones are tried only if they may fit better, since others would fail too.
        """
        with contextlib.suppress(MismatchError):
            if self._signature(arguments) == failed._replace(caution=0):
                return NotImplemented
        return earlier(*arguments)

    def _signature(self, arguments: tuple[Any, ...]) -> Signature:
        if len(arguments) != len(self._graph.inputs):
            raise MismatchError
        fixes_short = len(self._tried) < _MOST_VERSIONS_WITH_SHORT_SIZES
        pairs = zip(arguments, self._graph.inputs)
        options = self._takes_lists, self._is_stretch, fixes_short
        forms = (form_of(value, each.type, *options) for value, each in pairs)
        overlaps = self._writes and any_overlap(arguments)
        return Signature(tuple(forms), overlaps, is_metered=self._is_metered)

    def _compile(self, signature: Signature) -> None:
        next_caution = 0
        with FallingBack("compiling a group", self._report):
            try:
                next_caution = self._add_version(signature)
            except (UnsupportedError, MissingSymbolError) as error:
                self._report(f"a group runs on numpy for some arguments: {error}")
        self._tried[signature] = next_caution

    def _add_version(self, signature: Signature) -> int:
        """Compile a version. Gives the caution to try if its speculation turns out wrong."""
        program, next_caution = lower_region(self._graph, signature)
        effort = Effort.FULL if program.has_scalar_loop else Effort.QUICK
        piece = RegionPiece(compile_module(write_module(program), effort), ENTRY)
        give_up = functools.partial(self._on_failure, signature, self._newest)
        self._newest = piece.builtin(self._newest, give_up, self.credit)
        self._compiled.append(signature)
        self._point_to(self._newest)
        self._keep(piece)
        return next_caution

    def _point_to(self, function: Callable[..., Any]) -> None:
        # A partial is the one callable that adds no frame and can be pointed elsewhere.
        self.call.__setstate__((function, (), None, None))  # type: ignore[attr-defined]
