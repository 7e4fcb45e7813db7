"""Reads a type as schemas and graphs spell it: `Tensor(a!)[]`, `int[2]?`, `Float(2, *)`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from minijit import dtypes, limits, types
from minijit.diagnostics import CompileError, did_you_mean
from minijit.schemas.scanner import COUNT, DOTTED_NAME, NAME, Scanner
from minijit.schemas.schema import Alias
from minijit.types import Type

_NAMED: dict[str, Type] = {
    **types.PRIMITIVES,
    **dict.fromkeys(
        ("SymInt", "ScalarType", "Layout", "MemoryFormat", "QScheme", "DeviceIndex"), types.INT
    ),
    **{name: types.OpaqueType(name) for name in ("Storage", "Stream", "Capsule", "PyObject")},
    "SymBool": types.BOOL,
    "SymFloat": types.FLOAT,
    "Dimname": types.STR,
    "None": types.NONE,
    "Function": types.FunctionType(),
}
_GENERICS: dict[str, Callable[..., Type]] = {
    "Dict": types.DictType,
    "Set": types.SetType,
    "Sequence": types.SequenceType,
    "Future": types.FutureType,
    "RRef": lambda inner: types.OpaqueType(f"RRef({inner})"),
    "Await": lambda inner: types.OpaqueType(f"Await({inner})"),
    "Union": lambda *members: types.union(members),
}
_TENSOR_TITLES = {each.title: each.dtype for each in dtypes.SCALAR_TYPES}
_ALIAS_SET = re.compile(r"\w+|\*")
_UNKNOWN_SIZE = re.compile(r"\*|SS\(-?[0-9]+\)")
_TENSOR_DETAIL = re.compile(r"(\w+)\s*=\s*(\[[-0-9*,\s]*\]|[\w:]+)")
# Tells `Tensor(2, *)` and `Tensor(device=cpu)` from the alias sets of `Tensor(a)` and `Tensor(*)`.
_TENSOR_FACTS = re.compile(r"\((?:\)|[0-9]+[,)]|\*,|SS\(|\w+=)")
_LONGEST_SIZED_LIST = 1000


@dataclass(frozen=True, repr=False)
class SpelledTensorType(types.TensorType):
    """A tensor of which the text tells only a part, or of a dtype that minijit lacks.

    To the compiler it is any tensor. It prints as it was written.
    """

    title: str = "Tensor"

    @property
    def is_unsupported(self) -> bool:
        return self.title != "Tensor" and _TENSOR_TITLES[self.title.removesuffix("Tensor")] is None

    def __str__(self) -> str:
        return f"{self.title}{self.details}"


@dataclass
class WrittenType:
    """A type, with its text and with the list size and alias annotations written in it."""

    type: Type
    text: str
    size: int | None = None
    aliases: list[Alias] = field(default_factory=list)


def parse_type(text: str) -> Type:
    """The type that `text` spells in the notation of schemas and graphs, such as `int[]`."""
    scanner = Scanner("<type>", text)
    written = read_type(scanner)
    scanner.finish()
    return written.type


def read_type(scanner: Scanner) -> WrittenType:
    written = _read_base(scanner)
    for _ in range(limits.TYPE_DEPTH):
        if scanner.take("?"):
            written.type = types.optional(written.type)
            written.text += "?"
        elif scanner.take("["):
            start, size = scanner.offset, scanner.match(COUNT)
            if size and int(size[0]) > _LONGEST_SIZED_LIST:
                message = f"a sized list has at most {_LONGEST_SIZED_LIST} items"
                raise CompileError(message, scanner.since(start))
            scanner.expect("]")
            written.type = types.ListType(written.type)
            written.size = int(size[0]) if size else None
            written.text += f"[{size[0] if size else ''}]"
        elif scanner.at("(") or scanner.at("!"):
            written.aliases.append(_read_alias(scanner))
            written.text += str(written.aliases[-1])
        else:
            return written
    raise scanner.too_deep()


def _read_base(scanner: Scanner) -> WrittenType:
    start = scanner.offset
    if scanner.at("("):
        parts = scanner.items("(", lambda: read_type(scanner), ")")
        return _holding(types.TupleType(tuple(part.type for part in parts)), "", parts)
    name = scanner.read(DOTTED_NAME, "a type")
    if name == "Tensor" and not scanner.peek(_TENSOR_FACTS):
        return WrittenType(types.TENSOR, name)
    if name in _NAMED:
        return WrittenType(_NAMED[name], "NoneType" if name == "None" else name)
    if name in _GENERICS:
        return _read_generic(scanner, name, start)
    if name == "NamedTuple":
        fields = scanner.items("(", lambda: _read_field(scanner), ")")
        type: Type = types.TupleType(tuple(t for _, t in fields), tuple(n for n, _ in fields))
    elif name == "Tensor" or name.removesuffix("Tensor") in _TENSOR_TITLES:
        type = _read_tensor(scanner, name)
    elif name in ("Enum", "InterfaceType"):
        scanner.expect("<")
        type = types.OpaqueType(f"{name}<{scanner.read(DOTTED_NAME, 'the name of a class')}>")
        scanner.expect(">")
    elif "." in name:
        type = types.OpaqueType(name)
    elif name[0].islower():
        type = types.TypeVariable(name)
    else:
        hint = did_you_mean(name, ["Tensor", *_NAMED, *_GENERICS])
        raise CompileError(f"there is no type `{name[:80]}`", scanner.since(start), help=hint)
    return WrittenType(type, str(type))


def _holding(type: Type, name: str, parts: list[WrittenType]) -> WrittenType:
    text = f"{name}({', '.join(part.text for part in parts)})"
    return WrittenType(type, text, aliases=[alias for part in parts for alias in part.aliases])


def _read_generic(scanner: Scanner, name: str, start: int) -> WrittenType:
    opening, closing = "[]" if scanner.at("[") else "()"
    parts = scanner.items(opening, lambda: read_type(scanner), closing)
    inner = [part.type for part in parts]
    if not inner or (name != "Union" and len(inner) != (2 if name == "Dict" else 1)):
        raise CompileError(f"`{name}` cannot hold {len(inner)} types", scanner.since(start))
    return _holding(_GENERICS[name](*inner), name, parts)


def _read_field(scanner: Scanner) -> tuple[str, Type]:
    name = scanner.read(NAME, "the name of a field")
    scanner.expect(":")
    return name, read_type(scanner).type


def _read_tensor(scanner: Scanner, title: str) -> Type:
    shape: list[int | None] = []
    details: list[str] = []

    def read_item() -> None:
        if scanner.match(_UNKNOWN_SIZE):
            shape.append(None)
        elif detail := scanner.match(_TENSOR_DETAIL):
            details.append(f"{detail[1]}={' '.join(detail[2].split())}")
        else:
            shape.append(int(scanner.read(COUNT, "a size")))

    if not scanner.at("("):
        return SpelledTensorType(title=title)
    scanner.items("(", read_item, ")")
    if _TENSOR_TITLES.get(title) is not None:
        return types.TensorType(_TENSOR_TITLES[title], tuple(shape), ", ".join(details))
    facts = ["*" if size is None else str(size) for size in shape] + details
    return SpelledTensorType(details=f"({', '.join(facts)})", title=title)


def _read_alias(scanner: Scanner) -> Alias:
    def read_sets() -> tuple[str, ...]:
        sets = [scanner.read(_ALIAS_SET, "an alias set")]
        while scanner.take("|"):
            sets.append(scanner.read(_ALIAS_SET, "an alias set"))
        return tuple(sets)

    if scanner.take("!"):  # `Tensor!` is written, and in a set of its own
        own = (f"_{scanner.offset}",)
        return Alias(own, own, writes=True)
    scanner.expect("(")
    before = read_sets()
    writes = scanner.take("!")
    after = read_sets() if scanner.take("->") else before
    scanner.expect(")")
    return Alias(before, after, writes)
