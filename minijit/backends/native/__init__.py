"""Compiles parts of a graph to machine code. Importing this package does not import LLVM.

There are two generators, which both stand on `llvm`. `loops` fuses operators and control flow into
loop nests, for any sizes. `plans` schedules the hand-written `kernels` of networks for known sizes.

`lower(graph, report)` takes an inlined, optimised graph with inferred types, and replaces groups
of nodes by `prim::FusionGroup` nodes. Each has these attributes:

| Attribute | Is |
| --- | --- |
| `Subgraph` | the original nodes, as a graph with the group's inputs and outputs |
| `_kernel` | takes the inputs; gives the only output, or a tuple of none or several |
| `_llvm` | takes nothing; gives the LLVM text |
| `_direct` | whether `_kernel` checks every argument, and changes no list that it is given |
| `_make` | if present, makes the attributes that are callable again: see `stored` |
| `_unfused` | if present, makes a quicker runner of `Subgraph` from a way to run graphs on numpy |

A kernel checks the number, exact types, dtypes, ranks, alignment and writability of its arguments.
If it cannot handle them, or if the program would fail (a shape, an index, a division by zero), it
gives `NotImplemented` and leaves no trace. `Subgraph` must then be run, for the right answer or
the right error. A kernel raises only what a signal handler raises, or `MemoryError`. It compiles
on its first call, and needs no `np.errstate`.
"""

from __future__ import annotations

import functools
import re
import sys
import sysconfig

from minijit import cache
from minijit.backends.report import Report
from minijit.ir import Graph

LLVMLITE_VERSIONS = (0, 45), (0, 51)  # from the first, and before the second

_SECONDS_IN_A_REGION, _SECONDS_IN_A_PLAN = 0.008, 0.001  # to compile one operator
_AROUND_A_PRODUCT = 8
_FEW_OPERATORS = 30  # so cheap that it is not worth importing the dense rules to know more


@functools.cache
def missing_requirement() -> str | None:
    """What native code needs, and this process lacks."""
    if sys.implementation.name != "cpython" or sys.maxsize < 2**32:
        return "a 64-bit CPython"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "a Python that is not free-threaded"
    try:
        import llvmlite

        # Another package may have brought it, in a version that the `native` extra would not allow.
        first, end = LLVMLITE_VERSIONS
        if not first <= tuple(map(int, re.findall(r"\d+", llvmlite.__version__)[:2])) < end:
            return f"another version of llvmlite than {llvmlite.__version__}"
        from minijit.backends.native.llvm import linker
    except ImportError:
        return "llvmlite"
    try:
        linker.check_execution()
    except OSError:
        return "a system that lets it make executable memory"
    return None


def target() -> str:
    """A key for what native code depends on, besides the program and minijit itself."""
    import llvmlite

    from minijit.backends.native.llvm.cores import thread_count
    from minijit.backends.native.llvm.host import HOST

    return cache.key_of(HOST, thread_count(), llvmlite.__version__)


def seconds_to_compile(graph: Graph) -> float:
    """Roughly what the machine code of an optimised graph costs, if none of it is cached."""
    operators = [node for node in graph.walk() if node.operator is not None]
    cost = len(operators) * _SECONDS_IN_A_REGION
    if len(operators) > _FEW_OPERATORS:
        from minijit.backends.native.plans.rules import is_heavy

        # A dense group takes in the operators around each product, and layers share its kernels.
        dense = min(len(operators), _AROUND_A_PRODUCT * sum(map(is_heavy, operators)))
        cost -= dense * (_SECONDS_IN_A_REGION - _SECONDS_IN_A_PLAN)
    return cost


def lower(graph: Graph, report: Report) -> None:
    """Replace regions of `graph` by kernels, and tell `report` why the rest was left."""
    from minijit.backends.native.loops import regions
    from minijit.backends.native.plans import grouping

    grouping.group_graph(graph, report)
    regions.fuse_regions(graph, report)
