"""Records a call of compiled code as a call, so that its branches and loops stay as they are.

The code is run on the example to learn what it gives. The trace then leaves the results' sizes
free, unless they are 1, and checks all else of them.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode, get_proxy_slot

from minijit import types
from minijit.archive.copying import deep_copy
from minijit.archive.exported.program import CompiledCall, Path, Ref, map_refs
from minijit.dtypes import Array
from minijit.instances import CompiledCallable
from minijit.tracing.decisions import Decisions
from minijit.tracing.structures import structure_of
from minijit.tracing.watching import recorded
from minijit.values import Instance

_LIBRARY = torch.library.Library("minijit", "FRAGMENT")
_LIBRARY.define("call(Tensor[] tensors, int number) -> Tensor[]")
CALL = torch.ops.minijit.call.default  # stands in export's graph for one of `CompiledCalls.made`

_SYMBOLIC = {
    torch.SymInt: (types.INT, torch.int64),
    torch.SymFloat: (types.FLOAT, torch.float64),
    torch.SymBool: (types.BOOL, torch.bool),
}


class CompiledCalls:
    """`paths` has the compiled modules that the traced one holds, by their instances' ids."""

    def __init__(self, decisions: Decisions, paths: dict[int, Path]) -> None:
        self._decisions, self._paths = decisions, paths
        self._copies: dict[int, tuple[Instance, Instance]] = {}  # to hold, and to run the example
        self.made: list[CompiledCall] = []

    def record(
        self, callee: CompiledCallable, bind: Callable[[Any], Any], args: Any, kwargs: Any
    ) -> Any:
        """Record a call. `bind` gives the callee for another receiver, as a function of arrays."""
        tensors: list[torch.Tensor] = []
        arrays: list[Array] = []

        def add_argument(leaf: Any) -> Ref:
            type, dtype = _SYMBOLIC.get(leaf.__class__, (types.TENSOR, None))
            tensors.append(torch.scalar_tensor(leaf, dtype=dtype) if dtype else leaf)
            return Ref(str(len(tensors) - 1), type)

        def add_result(array: Array) -> Ref:
            arrays.append(array)
            return Ref(str(len(arrays) - 1), types.TENSOR, array.dtype, array.ndim)

        given = structure_of((list(args), kwargs), add_argument)
        held, receiver = self._receiver(callee._receiver)
        values, tracer = self._decisions.values, get_proxy_mode().tracer
        sources = [get_proxy_slot(each, tracer, each, lambda e: e.proxy.node) for each in tensors]

        def run() -> tuple[Any, list[torch.Tensor]]:
            reals = [values.example_of(each) for each in sources]
            real_args, real_kwargs = map_refs(given, lambda ref: reals[int(ref.name)])
            result = structure_of(bind(receiver)(*real_args, **real_kwargs), add_result)
            return result, [torch.from_numpy(np.array(each)) for each in arrays]

        result, examples = values.apart(run)
        shapes = [each.shape for each in arrays]
        self.made.append(CompiledCall(callee._function, held, given[0], given[1], result, shapes))
        number = len(self.made) - 1
        fakes = recorded(CALL, (tensors, number), lambda: [*map(self._fake, examples)])
        values.note(tracer.graph.find_nodes(op="call_function", target=CALL)[-1], examples)
        return map_refs(result, lambda ref: fakes[int(ref.name)])

    def _receiver(self, own: Instance | None) -> tuple[Path | Instance | None, Instance | None]:
        if own is None:
            return None, None
        if id(own) not in self._copies:
            self._copies[id(own)] = deep_copy(own), deep_copy(own)
        held, for_example = self._copies[id(own)]
        return self._paths.get(id(own), held), for_example

    def _fake(self, example: torch.Tensor) -> torch.Tensor:
        sizes = [size if size == 1 else self._decisions.unknown_size() for size in example.shape]
        return torch.empty(sizes, dtype=example.dtype)


RECORDING: ContextVar[CompiledCalls | None] = ContextVar("recording", default=None)
