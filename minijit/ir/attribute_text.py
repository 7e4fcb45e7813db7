"""Reads the value of a node's attribute from graph text."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.schemas.literals import read_number, read_string
from minijit.schemas.scanner import Scanner
from minijit.schemas.type_text import SpelledTensorType, read_type
from minijit.types import Type
from minijit.values import DEVICE_NAME, Device

_WORDS = {"True": True, "False": False, "None": None}
_WORD = re.compile(r"(True|False|None)\b")
_ANNOTATION = re.compile(r"annotate\([\w\[\], .()]{1,10000}?\], *(?=[\[{])")
# A small tensor: its elements, rounded, and then as in `[ CPUFloatType{2,3} ]`.
_SMALL_TENSOR = re.compile(
    r"(?:MKLDNN Tensor:)?(?:[-+\w .*=]|\([0-9.,]+\))*+"
    r"\[ \w+Type\{[0-9,]*\}(?:[^\[\]\n]|\[[^\[\]\n]*\])* \]"
)
_WITHOUT_CONTENTS = re.compile(r"\[<Tensors>\]|<\w+>|(?:object|torch\.Generator)\([^()\n]*\)")
_LARGEST_TENSOR = 2**31
_KEYS = (str, int, float, complex)


class TensorText(NamedTuple):
    """A tensor that the text mentions. It holds the elements only of one that has just one."""

    element: Any = None


@dataclass(frozen=True)
class Absent:
    """A value that the text names but does not hold, such as an object. It can only be printed."""

    text: str


def read_attribute(scanner: Scanner) -> Any:
    def read() -> Any:
        return read_attribute(scanner)

    if scanner.take("<Tensor>") or scanner.match(_SMALL_TENSOR):
        return TensorText()
    if absent := scanner.match(_WITHOUT_CONTENTS):
        return Absent(absent[0])
    # The constant's own type says what these two wrappers do.
    if scanner.match(_ANNOTATION) or scanner.take("torch.device("):
        with scanner.nested():
            value = read()
        scanner.expect(")")
        return value
    if word := scanner.match(_WORD):
        return _WORDS[word[0]]
    if scanner.at("["):
        return scanner.items("[", read, "]")
    if scanner.at("{"):
        return _read_braces(scanner)
    if scanner.at("("):
        items = tuple(scanner.items("(", read, ")"))
        is_type = items and all(isinstance(item, Type) for item in items)
        return types.TupleType(items) if is_type else items
    for read_literal in (read_number, read_string):
        if (value := read_literal(scanner)) is not None:
            return value
    return read_type(scanner).type


def _read_braces(scanner: Scanner) -> Any:
    """A dict, or a tensor of one element: `{2}`, or `{(0,1)}` if it is complex."""

    def read_entry() -> tuple[Any, ...]:
        key = read_attribute(scanner)
        return (key, read_attribute(scanner)) if scanner.take(":") else (key,)

    start, entries = scanner.offset, scanner.items("{", read_entry, "}")
    match entries:
        case [(int() | float() | complex() as element,)]:
            return TensorText(element)
        case [(tuple((int() | float() as real, int() | float() as imaginary)),)]:
            return TensorText(complex(real, imaginary))
    if not all(len(each) == 2 and isinstance(each[0], _KEYS) for each in entries):
        raise CompileError("this is neither a dict nor a tensor", scanner.since(start))
    return dict(entries)


def as_value_of(value: Any, type: Type, at: Span, zeros: bool) -> Any:
    """The script value that an attribute stands for: the text has `1` for True, and so on."""

    def each(items: Any, part: Type) -> list[Any]:
        # In a list or dict the type has no shape, so one element does not tell the tensor.
        items = [TensorText() if isinstance(item, TensorText) else item for item in items]
        return [as_value_of(item, part, at, zeros) for item in items]

    type = types.without_none(type)
    match value:
        case TensorText() if isinstance(type, SpelledTensorType) and type.is_unsupported:
            return Absent("<Tensor>")
        case TensorText():
            return _tensor(value, type, at, zeros)
        case int() if type in (types.BOOL, types.FLOAT):
            return bool(value) if type is types.BOOL else float(value)
        case str() if type is types.DEVICE and DEVICE_NAME.fullmatch(value):
            return Device.parse(value)
        case list():
            return each(value, type.element if isinstance(type, types.ListType) else types.ANY)
        case dict():
            key, item = type.parts if isinstance(type, types.DictType) else (types.ANY, types.ANY)
            return dict(zip(each(value, key), each(value.values(), item)))
        case tuple() if isinstance(type, types.TupleType) and len(type.parts) == len(value):
            return type.make(as_value_of(v, part, at, zeros) for v, part in zip(value, type.parts))
        case tuple():
            return tuple(each(value, types.ANY))
    return value


def _tensor(text: TensorText, type: Type, at: Span, zeros: bool) -> Any:
    if text.element is None and not zeros:
        raise CompileError(
            "graph text does not hold the elements of this tensor",
            at,
            help="pass parse_tensor_constants=True to read it as zeros",
        )
    known = type if isinstance(type, types.TensorType) else types.TENSOR
    shape = [1 if size is None else size for size in known.shape or ()]
    if len(shape) > 64 or math.prod(max(size, 1) for size in shape) > _LARGEST_TENSOR:
        raise CompileError("this tensor is too large", at)
    if text.element is None:
        tensor = np.zeros(shape, known.dtype or np.float32)
    else:
        element = np.asarray(text.element)
        if math.prod(shape) != 1 or (
            element.dtype.kind == "c" != (known.dtype or element.dtype).kind
        ):
            raise CompileError(f"one such element does not make a `{type}`", at)
        with np.errstate(all="ignore"):
            tensor = element.astype(known.dtype or element.dtype).reshape(shape)
    tensor.flags.writeable = False
    return tensor
