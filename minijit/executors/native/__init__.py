"""Compiles regions of a graph to machine code. Importing this package does not import LLVM.

`lower(graph, report)` takes an inlined, optimised graph with inferred types, and replaces groups
of nodes by `prim::FusionGroup` nodes. Each has these attributes:

| Attribute | Is |
| --- | --- |
| `Subgraph` | the original nodes, as a graph with the group's inputs and outputs |
| `_kernel` | takes the inputs; gives the only output, or a tuple of none or several |
| `_llvm` | takes nothing; gives the LLVM text |
| `_direct` | whether `_kernel` checks every argument, and changes no list that it is given |

A kernel checks the number, exact types, dtypes, ranks, alignment and writability of its arguments.
If it cannot handle them, or if the program would fail (a shape, an index, a division by zero), it
gives `NotImplemented` and leaves no trace. `Subgraph` must then be run, for the right answer or
the right error. A kernel raises only what a signal handler raises, or `MemoryError`. It compiles
on its first call, and needs no `np.errstate`.
"""

from __future__ import annotations

from minijit.executors.report import Report
from minijit.ir import Graph


def lower(graph: Graph, report: Report) -> None:
    """Replace regions of `graph` by kernels, and tell `report` why the rest was left."""
    from minijit.executors.native import dense, regions

    dense.lower(graph, report)
    regions.fuse_regions(graph, report)
