"""Draws a graph with Graphviz.

A box is a call, an arrow a value, and a frame a loop, a branch or a fused region. Constants and
chains of attributes are written into the calls that use them, and arguments that have their
defaults are left out: as boxes they would be most of a model's picture.
"""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from minijit import limits, types
from minijit.diagnostics import Error, UnknownOperatorError
from minijit.ir.graph import Block, Graph, Node, Value
from minijit.ir.printer import format_attribute, unique_names
from minijit.schemas import Argument
from minijit.values import INT_MAX

_HEADER = """digraph {
graph [fontname=Helvetica fontsize=11 labeljust=l nodesep=0.25 ranksep=0.28 newrank=true]
node [fontname=Helvetica fontsize=11 shape=box style="rounded,filled" margin="0.1,0.05" height=0]
edge [color="#59636e" arrowsize=0.6]"""
# Fill and outline.
_CALL, _END, _RAISE = ("#ffffff", "#59636e"), ("#e6e9ed", "#59636e"), ("#ffe3e0", "#b3372b")
_LOOP, _BRANCH, _FUSED = ("#e8f1fd", "#3b73b9"), ("#fdf6e0", "#a88314"), ("#dcf5e3", "#22803d")
_BLOCK_TITLES = {"prim::If": ("then", "else"), "prim::Try": ("try", "except")}
_NO_BOUND = (f"at most {INT_MAX}", "while True")
_ONLY_FOR_GPUS = ("benchmark", "deterministic", "cudnn_enabled", "allow_tf32")
_FEW_ARGUMENTS = 5  # with more, a constant is shown with its parameter's name
_LONGEST_ITEM, _LINE_WIDTH, _MOST_ITEMS = 48, 56, 24


def to_dot(graph: Graph) -> str:
    """The picture in Graphviz's language. This needs no extra."""
    with limits.deep_recursion():
        return _Picture(_with_subgraphs_as_blocks(graph)).text()


def draw(graph: Graph, format: str) -> bytes:
    """The picture as a file of a format such as "svg", "png" or "pdf"."""
    try:
        import graphviz
    except ImportError:
        raise Error("drawing a graph needs the `viz` extra: install minijit[viz]") from None
    boxes = sum(not node.kind.endswith(("Constant", "GetAttr")) for node in graph.walk())
    if boxes > limits.PICTURE_NODES:
        raise Error(f"a graph of more than {limits.PICTURE_NODES:,} calls is too large to draw")
    try:
        return bytes(graphviz.pipe("dot", format, to_dot(graph).encode(), quiet=True))
    except graphviz.ExecutableNotFound:
        message = "drawing a graph needs Graphviz's `dot` program, which is not on the PATH"
        raise Error(message, help="install the system's `graphviz` package") from None
    except graphviz.CalledProcessError as error:
        raise Error(f"Graphviz failed: {error.stderr.decode(errors='replace').strip()}") from None


def for_notebook(graph: Graph) -> dict[str, str]:
    """The picture, or else the text and why there is no picture."""
    try:
        return {"image/svg+xml": draw(graph, "svg").decode(), "text/plain": str(graph)}
    except Error as error:
        return {"text/plain": f"{graph}# {error.message}"}


def _with_subgraphs_as_blocks(graph: Graph) -> Graph:
    """A copy that is only good for drawing: arrows go straight into and out of fused regions."""
    graph = graph.copy()
    pending = list(graph.walk())
    while pending:
        node = pending.pop()
        inner = node.attributes.get("Subgraph")
        if not isinstance(inner, Graph):
            continue
        block, copies = node.add_block(), dict(zip(inner.inputs, node.inputs))
        copies |= {
            each: block.add_input(each.type, each.name) for each in inner.inputs[len(copies) :]
        }
        inner.block.copy_nodes(block.exit, copies)
        block.outputs = [copies[value] for value in inner.outputs]
        if _is_fused(node):
            for output, result in zip(node.outputs, block.outputs):
                output.replace_uses_with(result)
                result.name, output.name = output.name or result.name, ""
        pending += block.walk()
    return graph


def _is_fused(node: Node) -> bool:
    return node.kind.endswith("Group") and "Subgraph" in node.attributes


class _Picture:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.names = graph, unique_names(graph)
        self.lines = [_HEADER]
        self.arrows: dict[str, None] = {}
        self.written: dict[Value, str] = {}  # what has no box, as its users spell it
        self.makers: dict[Value, set[str]] = {}  # the boxes that made a value, or last wrote to it
        self.boxes = 0

    def text(self) -> str:
        for value in self.graph.inputs:
            if value.name != "self" or any(user.kind != "prim::GetAttr" for user in value.users):
                self.box("", [], [value], _END)
        self.nodes(self.graph.block, None)
        self.box("return", self.graph.outputs, [], _END)
        return "\n".join([*self.lines, *self.arrows, "}\n"])

    def nodes(self, block: Block, above: str | None) -> list[str]:
        """Draw a block below the box `above`, and give the boxes that may end it."""
        last: list[str] = []
        last_frame: list[str] = []
        for node in block.nodes:
            if (spelling := self.spelling(node)) is not None:
                self.written[node.output] = spelling
                continue
            first_number = self.boxes
            ends = self.holder(node) if node.blocks else [self.call(node)]
            last += ends
            if node.blocks and not _is_fused(node):  # side by side they would be too wide to read
                self.below(last_frame, f"n{first_number}")
                last_frame = ends[-1:]
            follows = any(each in self.makers and each.node.block is block for each in node.inputs)
            if above and self.boxes > first_number and not follows:
                self.below([above], f"n{first_number}")
        return last

    def below(self, uppers: Iterable[str], lower: str) -> None:
        self.arrows.update(dict.fromkeys(f"{upper} -> {lower} [style=invis]" for upper in uppers))

    def spelling(self, node: Node) -> str | None:
        if len(node.outputs) != 1:
            return None
        name = node.attributes.get("name")
        parts = [self.written.get(value) for value in node.inputs]
        match node.kind, node.inputs:
            case "prim::Constant", []:
                return str(name) if name else _constant_text(node.output)
            case "prim::Uninitialized", []:
                return "_"
            case "prim::GetAttr", [owner] if parts[0] or owner in self.graph.inputs:
                return f"{self.spell(owner)}.{name}"
            case "prim::ListConstruct", [_, *_] if all(parts) and self.names[node.output].isdigit():
                return f"[{', '.join(map(str, parts))}]"
        return None

    def call(self, node: Node) -> str:
        title = node.kind.removeprefix("aten::").removeprefix("prim::")
        settings = [
            f"{name}={format_attribute(value)}"
            for name, value in node.attributes.items()
            if not name.startswith("_")
        ]
        inputs, keywords = node.inputs, dict[int, str | None]()  # None leaves an input out
        if node.kind == "prim::CallMethod" and inputs:
            title, settings = f"{self.spell(inputs[0])}.{node.attributes.get('name')}", []
            keywords[0] = None
        arguments, skipped = _arguments(node), False
        for index, (value, argument) in enumerate(zip(inputs, arguments)):
            is_obscure = len(arguments) > _FEW_ARGUMENTS and not self.spell(value).startswith("%")
            if _is_default(value, argument) or argument.name in _ONLY_FOR_GPUS:
                keywords[index], skipped = None, True
            elif skipped or is_obscure or argument.has_default or argument.keyword_only:
                keywords[index] = f"{argument.name}="
        shown = [
            f"{keyword}{self.spell(value)}"
            for index, value in enumerate(inputs)
            if (keyword := keywords.get(index, "")) is not None
        ]
        colours = _RAISE if node.kind == "prim::RaiseException" else _CALL
        box = self.box(title, inputs, node.outputs, colours, shown + settings)
        self.makers |= {value: {box} for value, each in zip(inputs, arguments) if each.is_written}
        return box

    def holder(self, node: Node) -> list[str]:
        if _is_fused(node):
            self.open_frame("fused", _FUSED)
            last = self.nodes(node.blocks[0], None)
        elif node.kind == "prim::Loop" and len(node.blocks) == 1:
            self.open_frame("", _LOOP)
            (body,) = node.blocks
            shown = list(map(self.spell, node.inputs))
            bounds = [f"{word} {each}" for word, each in zip(("at most", "while"), shown)]
            shown[:2] = [each for each in bounds if each not in _NO_BOUND]
            start = self.box("Loop", node.inputs, body.inputs, _LOOP, shown)
            last = [self.ending("next turn", body, node.outputs, start, _LOOP)]
        else:
            self.open_frame("", _BRANCH)
            last = self.branches(node)
        self.lines.append("}")
        return last

    def branches(self, node: Node) -> list[str]:
        start = self.box(node.kind.removeprefix("prim::"), node.inputs, [], _BRANCH)
        titles, ends = iter(_BLOCK_TITLES.get(node.kind, ())), []
        before, after = self.makers, dict(self.makers)
        for block in node.blocks:
            title = next(titles, "block")
            if not (block.nodes or block.outputs):
                continue
            self.makers = dict(before)
            self.open_frame("", ("#fffdf5", _BRANCH[1]))
            top = self.box(title, [], block.inputs, _BRANCH)
            self.arrows[f'{start} -> {top} [color="{_BRANCH[1]}" style=dashed]'] = None
            if block.outputs:
                ends.append(self.ending("give", block, [], top, _BRANCH))
            else:
                ends += self.nodes(block, top)
            self.lines.append("}")
            after |= {value: boxes | self.makers[value] for value, boxes in after.items()}
        self.makers = after
        if not node.outputs:
            return ends
        join = self.box("", [], node.outputs, _BRANCH)
        self.arrows.update(dict.fromkeys(f"{end} -> {join}" for end in ends))
        return [join]

    def ending(
        self, title: str, block: Block, gives: Sequence[Value], top: str, colours: tuple[str, str]
    ) -> str:
        """Draw a block, and below it the box that takes its outputs."""
        last = self.nodes(block, top)
        end = self.box(title, block.outputs, gives, colours)
        self.below([top, *last][-1:], end)
        return end

    def open_frame(self, title: str, colours: tuple[str, str]) -> None:
        fill, outline = colours
        self.lines.append(
            f'subgraph cluster_{len(self.lines)} {{ label="{title}" style="rounded,filled" '
            f'fillcolor="{fill}" color="{outline}" fontcolor="{outline}"'
        )

    def spell(self, value: Value) -> str:
        return self.written.get(value) or f"%{self.names[value]}"

    def box(
        self,
        title: str,
        takes: Sequence[Value],
        gives: Sequence[Value],
        colours: tuple[str, str],
        shown: list[str] | None = None,
    ) -> str:
        name = f"n{self.boxes}"
        self.boxes += 1
        shown = list(map(self.spell, takes)) if shown is None else shown
        rows = [f"<b>{_escape(title)}</b>"] if title else []
        if shown:
            rows[0] += f" ({_wrap(shown)})"
        if gives:
            results = _wrap(f"{self.spell(value)} : {_plain(value.type)}" for value in gives)
            rows.append(f'<font point-size="9.5" color="#424a53">{results}</font>')
        fill, outline = colours
        cells = "".join(f"<tr><td>{line}</td></tr>" for line in rows)
        label = f'<table border="0" cellspacing="0" cellpadding="1">{cells}</table>'
        self.lines.append(f'{name} [label=<{label}> fillcolor="{fill}" color="{outline}"]')
        for value in takes:
            for maker in sorted(self.makers.get(value, ())):
                self.arrows[f"{maker} -> {name}"] = None
        self.makers.update({value: {name} for value in gives})
        return name


def _arguments(node: Node) -> Sequence[Argument]:
    try:
        return node.operator.schema.arguments if node.operator else ()
    except UnknownOperatorError:  # a graph can be looked at even if it cannot be run
        return ()


def _is_default(value: Value, argument: Argument) -> bool:
    display = value.made_by("prim::ListConstruct")
    parts = display.inputs if display else [value]
    if not all(part.is_constant and not isinstance(part.constant, np.ndarray) for part in parts):
        return False
    given = [part.constant for part in parts] if display else value.constant
    return argument.has_default and repr(given) == repr(argument.default)


def _constant_text(value: Value) -> str:
    constant = value.constant
    if isinstance(constant, np.ndarray) and constant.ndim:
        return str(types.TensorType(constant.dtype, constant.shape))
    if isinstance(constant, np.ndarray | bool | float):
        return str(constant)
    return format_attribute(constant)


def _plain(type: types.Type) -> str:
    """Without strides and devices, and a class without its module."""
    if isinstance(type, types.TensorType) and type.dtype is not None:
        return str(replace(type, details=""))
    return str(type).rpartition(".")[2] if str(type).startswith("__torch__") else str(type)


def _wrap(items: Iterable[str]) -> str:
    """Items with commas between them, on lines of a readable length."""
    items, lines = list(items), [""]
    for item in items if len(items) <= _MOST_ITEMS else [*items[:_MOST_ITEMS], "…"]:
        item = item if len(item) <= _LONGEST_ITEM else f"{item[:20]}…{item[21 - _LONGEST_ITEM :]}"
        if len(lines[-1]) + len(item) > _LINE_WIDTH:
            lines.append("")
        lines[-1] += f"{item}, "
    return "<br/>".join(_escape(line.rstrip()) for line in lines).removesuffix(",")


def _escape(text: str) -> str:
    printable = "".join(char if char.isprintable() else "\ufffd" for char in text)
    # Graphviz would put a name in place of `\N` or `\G`.
    return html.escape(printable).replace("\\", "\\\\")
