"""Compiles the small programs that tests write out."""

import textwrap

import minijit


def compiled(source, backend=None):
    """The function `f` of the source, which may be indented."""
    return minijit.CompilationUnit(textwrap.dedent(source), backend=backend).f


def kinds_in(graph):
    """The kinds of a graph's nodes, those in fused regions included."""
    kinds = []
    for node in graph.walk():
        kinds.append(node.kind)
        kinds += kinds_in(node.attributes["Subgraph"]) if "Subgraph" in node.attributes else []
    return kinds
