"""Why parts of a compiled function are slower than they might be."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple, TypeAlias

from minijit.diagnostics import Span, plural
from minijit.ir import Graph, Node


class Remark(NamedTuple):
    """A note about a place in the source.

    Its line is worked out only when it is printed, because that parses the source again.
    """

    span: Span | None
    text: str

    def __str__(self) -> str:
        span = _users_place(self.span)
        return f"{span.source.name}:{span.line}: {self.text}" if span else self.text


Report: TypeAlias = list[Remark | str]


def by_cost(report: Report, graph: Graph) -> list[str]:
    """The report on a graph, with what is likely to cost most first, and each thing said once.

    First comes what holds for a whole group or function. Then comes what keeps a loop in Python,
    the deepest first, since that is paid at each turn. The rest goes by how often it occurs.
    """
    nodes = {node.span: node for node in graph.walk() if node.span}
    remarks = [each for each in dict.fromkeys(report) if isinstance(each, Remark)]
    loops = {each: _loops_around(nodes[each.span]) for each in remarks if each.span in nodes}
    in_loops = sorted(filter(loops.get, remarks), key=lambda each: -len(loops[each]))
    others = [each for each in remarks if not loops.get(each)]
    first_with = {each.text: each for each in reversed(others)}
    return [
        *(each for each in report if isinstance(each, str)),
        *(_in_loop(each, loops[each][0]) for each in in_loops),
        *(
            str(first_with[text]) + f" (and in {plural(count - 1, 'other place')})" * (count > 1)
            for text, count in Counter(each.text for each in others).most_common()
        ),
    ]


def _loops_around(node: Node) -> list[Node]:
    return [owner for owner in node.owners() if owner.kind == "prim::Loop"]


def _in_loop(remark: Remark, loop: Node) -> str:
    place = _users_place(remark.span)
    culprit = f"line {place.line}" if place else "an operator"
    if place and (home := _users_place(loop.span)) and home.source.name != place.source.name:
        culprit += f" of {place.source.name}"
    return str(Remark(loop.span, f"{culprit} keeps this loop in Python. {remark.text}"))


def _users_place(span: Span | None) -> Span | None:
    """The innermost place in the user's program that led to this one."""
    return next((each for each in span.stack() if each.source.is_program), None) if span else None
