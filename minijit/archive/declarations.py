"""Reads the outline of an archive's code: its definitions, and what its class bodies declare.

A model has hundreds of functions and a run needs few of them, so they stay text here. What is
left has a small, fixed form, and is read without the Python parser:

    class Linear(Module):
      __parameters__ = ["weight", "bias", ]
      weight : Tensor
      __annotations__["0"] = __torch__.Other
      in_features : Final[int] = 2
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from minijit import pickles, types
from minijit.archive.dialect import STRING, unquote
from minijit.schemas import Argument, Schema
from minijit.schemas.literals import read_number
from minijit.schemas.scanner import DOTTED_NAME, NAME, Scanner
from minijit.types import Type
from minijit.values import DEVICE_NAME, Device

_HEADING = re.compile(r" *(class|def) +(\w+)(?:\((\w*)\) *:)?")
_WORDS = {"True": True, "False": False, "None": None}
_NAMED: dict[str, Type] = {each.python: each for each in types.PRIMITIVES.values()}
_NAMED |= {"NoneType": types.NONE, "Tensor": types.TENSOR}


@pickles.stored
class Statement(NamedTuple):
    """A line with the deeper lines that follow it."""

    file: str
    line: int
    text: str

    @property
    def heading(self) -> tuple[str, str, str]:
        """The keyword, name and base of a definition. Each is empty if there is none."""
        found = _HEADING.match(self.text)
        return (found[1], found[2], found[3] or "") if found else ("", "", "")

    @property
    def body(self) -> Iterator[Statement]:
        return statements(self.file, self.text.partition("\n")[2], self.line + 1)


def statements(file: str, text: str, line: int = 1) -> Iterator[Statement]:
    """Split text at the lines that are indented as its first one is."""
    first = re.search(r"^( *)[^\s#]", text, re.MULTILINE)
    starts = re.finditer(rf"^{first[1]}[^\s#)]", text, re.MULTILINE) if first else ()
    offsets = [0, *(found.start() for found in starts), len(text)]
    for start, end, following in zip(offsets, offsets[1:], offsets[2:]):
        line += text.count("\n", start, end)
        yield Statement(file, line, text[end:following])


@pickles.stored
class Declaration(NamedTuple):
    name: str
    type: Type | None  # None for an assignment such as `__buffers__ = []`
    has_value: bool
    value: Any


class DeclarationReader:
    """Parses a declaration, or the heading of a `def`. `find_type` looks up qualified names."""

    def __init__(
        self, statement: Statement, find_type: Callable[[str], Type], constants: Sequence[Any]
    ) -> None:
        self._scanner = Scanner(statement.file, statement.text)
        self._scanner.source.first_line = statement.line
        self._find_type, self._constants = find_type, constants

    def read(self) -> Declaration:
        scanner = self._scanner
        name = scanner.read(NAME, "the name of an attribute")
        if name == "__annotations__" and scanner.take("["):
            name = unquote(scanner.read(STRING, "a string"))
            scanner.expect("]")
            scanner.expect("=")
            type: Type | None = self._type()
        else:
            type = self._type() if scanner.take(":") else None
        has_value = scanner.take("=")
        value = self._value() if has_value else None
        scanner.finish()
        return Declaration(name, type, has_value, value)

    def plain_schema(self, receiver: Type | None) -> Schema:
        """Read the schema of a `def` that has no defaults or stars, and annotates everything."""
        scanner = self._scanner

        def parameter() -> Argument:
            name = scanner.read(NAME, "a parameter")
            scanner.expect(":")
            return Argument(name, self._type())

        scanner.expect("def")
        name = scanner.read(NAME, "a name")
        arguments = scanner.items("(", parameter, ")")
        if receiver is not None:
            arguments[:1] = [Argument(each.name, receiver) for each in arguments[:1]]
        scanner.expect("->")
        result = Argument("", self._type())
        scanner.expect(":")
        return Schema(name, tuple(arguments), (result,))

    def _type(self) -> Type:
        scanner = self._scanner
        name = scanner.read(DOTTED_NAME, "a type")
        if scanner.take("[()]"):
            return types.TupleType(())
        if not scanner.at("["):
            return _NAMED.get(name) or self._find_type(name)
        match name, scanner.items("[", self._type, "]"):
            case "Final", [type]:
                return type
            case "List", [element]:
                return types.ListType(element)
            case "Optional", [element]:
                return types.optional(element)
            case "Future", [element]:
                return types.FutureType(element)
            case "Dict", [key, element]:
                return types.DictType(key, element)
            case "Tuple", elements:
                return types.TupleType(tuple(elements))
            case "Union", members if members:
                return types.union(members)
        return types.OpaqueType(name)

    def _value(self) -> Any:
        scanner = self._scanner
        if (number := read_number(scanner)) is not None:
            return number
        if text := scanner.match(STRING):
            return unquote(text[0])
        if scanner.at("("):
            return tuple(scanner.items("(", self._value, ")"))
        if scanner.at("["):
            return scanner.items("[", self._value, "]")
        if scanner.at("{"):
            return dict(scanner.items("{", self._entry, "}"))
        return self._named_value(scanner.read(DOTTED_NAME, "a constant"))

    def _entry(self) -> tuple[Any, Any]:
        key = self._value()
        if not isinstance(key, str | int | float | complex | Device):
            raise self._scanner.expected("a key before this")
        self._scanner.expect(":")
        return key, self._value()

    def _named_value(self, name: str) -> Any:
        scanner = self._scanner
        owner, _, last = name.rpartition(".")
        if name in _WORDS:
            return _WORDS[name]
        if owner == "CONSTANTS" and (index := constant_index(last, self._constants)) is not None:
            return self._constants[index]
        if name in ("annotate", "unchecked_cast") and scanner.take("("):
            with scanner.nested():
                self._type()
                scanner.expect(",")
                value = self._value()
            scanner.expect(")")
            return value
        match name, self._value() if scanner.at("(") else None:
            case "torch.device", (str(text),) if DEVICE_NAME.fullmatch(text):
                return Device.parse(text)
            case "complex", (float(real), float(imaginary)):
                return complex(real, imaginary)
            case _, tuple(items):
                type = self._find_type(name)
                if isinstance(type, types.TupleType) and len(items) == len(type.elements):
                    return type.make(items)
            case _ if isinstance(type := self._find_type(owner), types.EnumType):
                if last in type.python_class.__members__:
                    return type.python_class[last]
        raise scanner.expected("a constant before this")


def constant_index(name: str, constants: Sequence[Any]) -> int | None:
    """The N of `CONSTANTS.cN`, if there is such a constant."""
    found = re.fullmatch(r"c([0-9]{1,9})", name)
    return int(found[1]) if found and int(found[1]) < len(constants) else None
