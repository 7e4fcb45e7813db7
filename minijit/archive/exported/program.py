"""An exported program as plain data, whether it came from a file or from a trace.

A *structure* is a value in nested tuples, named tuples, lists and dicts. Its leaves are `Ref`s,
or constants as a graph holds them: a dtype is its code, for one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from minijit import types
from minijit.diagnostics import Source, Span
from minijit.dtypes import Array, DType
from minijit.ir import Function
from minijit.schemas.schema import NO_DEFAULT
from minijit.types import Type
from minijit.values import Instance

Path: TypeAlias = tuple[str, ...]  # the attributes that lead from the root module to a value

_FRAME = re.compile(r'File "(.*)", line (\d{1,9}), in .*(?:\n +(?!File ")(.*))?')


@dataclass(frozen=True)
class Ref:
    """A named value of the program. A tensor that is an input has its dtype and rank."""

    name: str
    type: Type = types.TENSOR
    dtype: DType | None = None
    rank: int | None = None


@dataclass
class Call:
    """A call of an operator, of a function on numbers, or of a higher-order operator."""

    target: str  # "aten.add.Tensor", "mul" or "higher_order.cond"
    args: list[Any]  # structures and bodies. An operator's are all in `kwargs`
    kwargs: dict[str, Any]
    outputs: list[Any]  # for each result a `Ref`, a list of them, or None
    span: Span | None


@dataclass
class Body:
    """The program's code, or a function that a higher-order operator is given."""

    inputs: list[Any]
    calls: list[Call]
    outputs: list[Any]


class CompiledCall(NamedTuple):
    """A trace's call of compiled code. Each `Ref` is named by its place among the tensors."""

    function: Function
    receiver: Path | Instance | None
    args: list[Any]
    kwargs: dict[str, Any]
    result: Any  # the structure that it gave for the example
    shapes: list[tuple[int, ...]]  # of the tensors in that


class Parameter(NamedTuple):
    name: str
    structure: Any  # a constant in it is the only value that a call may give there
    keyword_only: bool = False
    default: Any = NO_DEFAULT


class Guard(NamedTuple):
    """A condition on the arguments, in Python's syntax.

    `L['x'][0]` is a part of the parameter `x`, and `V['x_0']` is an input by its `Ref`'s name.
    """

    text: str
    span: Span | None = None


@dataclass
class Program:
    body: Body
    parameters: list[Parameter]
    result: Any  # a structure
    weights: dict[str, Path | Array]  # the inputs that are attributes or constants, by name
    guards: list[Guard]
    # The `training` flags that it depends on: each module's path, the flag, and where it was read.
    modes: list[tuple[Path, bool, Span | None]]
    copies: list[tuple[Ref, Any]] = field(default_factory=list)  # last, each input gets a value
    assignments: list[tuple[Path, Ref]] = field(default_factory=list)  # and each attribute is set
    is_traced: bool = False


def map_refs(structure: Any, convert: Callable[[Ref], Any]) -> Any:
    """A copy of a structure with each `Ref` converted."""
    if isinstance(structure, dict):
        return {key: map_refs(each, convert) for key, each in structure.items()}
    if isinstance(structure, list | tuple):
        items = [map_refs(each, convert) for each in structure]
        return getattr(structure, "_make", type(structure))(items)
    return convert(structure) if isinstance(structure, Ref) else structure


def line_span(file: str, line: int, text: str, caller: Span | None = None) -> Span:
    """The span of a whole line, of which only the text is at hand."""
    text = text.strip()
    return Span(Source(file, text, line), (0, len(text)), caller)


def stack_span(trace: str) -> Span | None:
    """The span of a stack as `traceback` prints it."""
    span = None
    for file, line, text in _FRAME.findall(trace)[-20:]:
        if not file.startswith("<eval_with_key>"):  # code that PyTorch generated
            span = line_span(file, int(line), text, span)
    return span
