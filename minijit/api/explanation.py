"""`explain`: what the compiler makes of a function, for arguments like the ones given."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from minijit.api.functions import function_of
from minijit.backends.fallback import FallingBack
from minijit.backends.report import Remark, by_cost
from minijit.boundary.crossing import Crossing
from minijit.diagnostics import plural
from minijit.ir import Block, Graph, Node
from minijit.tiers.versions import Version, best_backend

_SHOWN_KINDS = 6
_SHOWN_LLVM_LINES = 120


class Change(NamedTuple):
    """What one pass did. The counts are of nodes, by kind."""

    name: str
    nodes: int  # afterwards
    removed: Counter[str]
    added: Counter[str]
    moved: int  # to another block

    def __str__(self) -> str:
        said = [f"removed {_listed(self.removed)}"] if self.removed else []
        said += [f"added {_listed(self.added)}"] if self.added else []
        said += [f"moved {self.moved}"] if self.moved else []
        return f"{self.name:<32}{self.nodes:>6}  {'; '.join(said) or '-'}"


@dataclass(frozen=True, repr=False)
class Explanation:
    """Print it, or read its parts."""

    name: str
    backend: str
    passes: list[Change]
    # The optimised graph, and then those of the parts that are specialised when they are reached.
    graphs: list[Graph]
    notes: list[str]  # why some of it is not fused, or not compiled: the costliest first
    python: str

    @property
    def graph(self) -> Graph:
        return self.graphs[0]

    @property
    def fused(self) -> list[Node]:
        return [n for graph in self.graphs for n in graph.walk() if n.kind == "prim::FusionGroup"]

    @property
    def llvm(self) -> str:
        return "\n".join(self._llvm())

    def _llvm(self) -> Iterator[str]:
        return (node.attributes["_llvm"]() for node in self.fused)

    def _start_of_llvm(self) -> str:
        lines: list[str] = []
        for text in self._llvm():
            lines += text.splitlines()
            if len(lines) > _SHOWN_LLVM_LINES:
                return "\n".join([*lines[:_SHOWN_LLVM_LINES], "... `.llvm` has the rest"])
        return "\n".join(lines)

    def __str__(self) -> str:
        inputs = ", ".join(f"{value.name}: {value.type}" for value in self.graph.inputs)
        sections = {
            "Not fused, the costliest first": "\n".join(self.notes),
            "Passes, and the nodes left after each": "\n".join(map(str, self.passes)),
            "Graph, with inferred types": "\n".join(map(str, self.graphs)),
            "Fused": "\n".join(map(_describe_group, self.fused)),
            "Python": self.python,
            "LLVM": self._start_of_llvm(),
        }
        shown = [f"{self.name}({inputs}) -> {self.graph.outputs[0].type}\nBackend: {self.backend}"]
        for title, text in sections.items():
            shown += [f"{title}:\n{textwrap.indent(text.rstrip(), '  ')}"] if text else []
        return "\n\n".join(shown)

    __repr__ = __str__


def explain(fn: Any, /, *args: Any, **kwargs: Any) -> Explanation:
    """What a compiled function, or a module's `forward`, becomes for arguments like these.

    It tells the inferred types, what each pass changed, what was fused and why the rest was not,
    and the generated code. The function is not run.
    """
    from minijit.passes.pipeline import infer_types

    function, args, kwargs = function_of(fn)._for_call(args, kwargs)
    given = function._script_arguments(Crossing(), args, kwargs)
    executor, arguments = function._executor_for(given)
    if executor.backend == "interpreter":
        graph = infer_types(function._function.graph, *arguments)
        note = "the interpreter runs the graph as it was written"
        return Explanation(function.__name__, "interpreter", [], [graph], [note], "")
    log = _Log(executor.function.graph)
    notes: list[str] = []
    with FallingBack("optimising", notes.append):
        executor.optimised(arguments, log.record)
    versions = list(_with_parts(executor.version_for(arguments), notes))
    notes[:0] = executor.callees.failures
    backend = executor.backend or best_backend()
    if backend == "numpy":
        notes.append("only the native backend fuses, and it needs minijit[native]")
    return Explanation(
        function.__name__,
        executor.backend or f"{backend}, once compiling pays",
        log.changes,
        [version.graph for version in versions],
        list(dict.fromkeys(notes)),
        "\n".join(version.text for version in versions),
    )


def _with_parts(version: Version, notes: list[str]) -> Iterator[Version]:
    notes += by_cost(version.report, version.graph)
    yield version
    for part in version.parts:
        if not part.compiled.versions:
            size = plural(sum(_kinds(part.function.graph.walk()).values()), "node")
            notes.append(
                f"{size} that follow a tensor of unknown type are compiled when they are reached, "
                "and are shown here after that"
            )
        for each in list(part.compiled.versions.values()):
            yield from _with_parts(each, notes)


class _Log:
    def __init__(self, graph: Graph) -> None:
        self.changes: list[Change] = []
        self._kinds = _kinds(graph.walk())
        self._homes: dict[Node, Block] = {}

    def record(self, name: str, graph: Graph) -> None:
        kinds, homes = _kinds(graph.walk()), {node: node.block for node in graph.walk()}
        moved = sum(self._homes.get(node, home) is not home for node, home in homes.items())
        removed, added = self._kinds - kinds, kinds - self._kinds
        self.changes.append(Change(name, len(homes), removed, added, moved))
        self._kinds, self._homes = kinds, homes


def _kinds(nodes: Iterator[Node]) -> Counter[str]:
    return Counter(node.kind.partition("::")[2] for node in nodes)


def _listed(kinds: Counter[str]) -> str:
    shown = [f"{count} {kind}" for kind, count in kinds.most_common(_SHOWN_KINDS)]
    others = sum(count for _, count in kinds.most_common()[_SHOWN_KINDS:])
    return ", ".join(shown) + (f" and {others} more" if others else "")


def _describe_group(group: Node) -> str:
    nodes = [n for n in group.attributes["Subgraph"].walk() if n.kind != "prim::Constant"]
    spans = [node.span for node in nodes if node.span and node.span.source.is_program]
    return str(Remark(spans[0] if spans else None, _listed(_kinds(iter(nodes)))))
