"""Kernels for matrix products, attention, convolution and pooling.

`grouping` turns each run of such operators, with the biases, residuals and activations between
them, into one `prim::FusionGroup`. When its kernel meets new shapes, the planners (`products`,
`attention`, `convolution`, `winograd`, `windows`) write a `plan`: a list of steps over a few small
pieces of machine code (`tasks`) that take all sizes as data. So a new shape compiles nothing new,
and `runner` carries out a known one without Python. Constant weights are laid out once.
"""

from __future__ import annotations

from minijit.executors.report import Report
from minijit.ir import Graph


def lower(graph: Graph, report: Report) -> None:
    """Replace dense operators by groups, and tell `report` why any was left."""
    from minijit.executors.native.dense.grouping import group_graph

    group_graph(graph, report)
