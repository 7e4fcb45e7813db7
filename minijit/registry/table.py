"""Finds operators by name, by canonical signature and by the types of a node's inputs.

Declaring an operator only files a function under its name. A built-in family is imported when one
of its names is first asked for, by an index that the first process leaves in the cache. A name's
schemas are parsed only then, so start-up does not grow with the library.
"""

from __future__ import annotations

import bisect
import importlib
import itertools
import marshal
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from minijit import cache, types
from minijit.diagnostics import CompileError, Span, UnknownOperatorError, did_you_mean
from minijit.locks import inner_lock
from minijit.registry.operator import Operator, vagueness
from minijit.schemas import parse_schema
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.ir import Node

OWN_NAMESPACES = ("aten::", "prim::", "py::")  # the compiler itself emits these
_SHOWN_CANDIDATES = 12


class Registry:
    def __init__(self, library: str | None = None) -> None:
        self._library = library
        self._index: dict[str, list[str]] | None = None  # the families to import for each name
        self._families: dict[str, tuple[str, ...]] = {}  # that have declared each name's overloads
        self._lock = inner_lock()
        self._pending: dict[str, list[tuple[str, Callable[[], Operator]]]] = {}
        self._operators: dict[str, tuple[Operator, ...]] = {}
        self._by_signature: dict[str, Operator] = {}
        self.extensions: list[str] = []  # the names of the operators that users have added

    def declare(self, name: str, make: Callable[[], Operator], family: str = "") -> None:
        """Add an overload of `name`, to be made when it is first looked for.

        Overloads are in the order of their families' modules, whichever was imported first.
        """
        with self._lock:
            bisect.insort(self._pending.setdefault(name, []), (family, make), key=_rank)
            self._families[name] = (*self._families.get(name, ()), family)
            self._operators.setdefault(name, ())

    def add(self, operator: Operator) -> None:
        """Add an overload now. It is an error if its signature is taken.

        It replaces what is built in of another library's operator, such as `torchvision::nms`.
        """
        name = operator.name
        self._load_library(name)
        with self._lock:
            overloads = self.operators_for(name)
            if not name.startswith(OWN_NAMESPACES):
                self._operators[name] = tuple(each for each in overloads if not each.is_builtin)
                self._by_signature.clear()
            self._insert(operator)
            self.extensions.append(name)

    def _insert(self, operator: Operator) -> None:
        overloads = self._operators.get(operator.name, ())
        for earlier in overloads:
            if earlier.schema.signature == operator.schema.signature:
                raise CompileError(
                    f"`{operator.schema.signature}` is registered twice: "
                    f"at {earlier.place} and at {operator.place}"
                )
        self._operators[operator.name] = (*overloads, operator)

    def _load_library(self, name: str | None = None) -> None:
        """Import enough of it to know every overload of `name`, or by default all of it."""
        # Not under the lock: a thread that is importing a family needs it to declare.
        if self._index is None:
            self._index = self._read_index(self._library) if self._library else {}
        for each in list(self._index) if name is None else [name]:
            for family in self._index.get(each, ()):
                importlib.import_module(family)
            self._index.pop(each, None)

    def _read_index(self, library: str) -> dict[str, list[str]]:
        key = cache.key_of(cache.compiler_key(), library)
        if stored := cache.load(key):
            return marshal.loads(stored)  # type: ignore[no-any-return]
        for family in pkgutil.walk_packages(
            importlib.import_module(library).__path__, f"{library}."
        ):
            importlib.import_module(family.name)
        with self._lock:
            index = {
                name: sorted({each for each in families if each.startswith(f"{library}.")})
                for name, families in self._families.items()
            }
        cache.store(key, marshal.dumps(index))
        return {}

    def operators_for(self, name: str) -> tuple[Operator, ...]:
        """Every overload of a name such as "aten::add", in the order of their families."""
        self._load_library(name)
        with self._lock:
            pending = self._pending.get(name, [])
            while pending:
                self._insert(pending.pop(0)[1]())
            return self._operators.get(name, ())

    def lazy_overloads(self, name: str) -> Iterator[Operator]:
        """As `operators_for`, but a schema is parsed only once the caller has come to it."""
        self._load_library(name)
        for index in itertools.count():
            with self._lock:
                pending = self._pending.get(name)
                if pending and index == len(self._operators[name]):
                    self._insert(pending.pop(0)[1]())
                overloads = self._operators.get(name, ())
            if index == len(overloads):
                return
            yield overloads[index]

    def operator_for_signature(self, signature: str) -> Operator:
        """The overload with this schema. Defaults, annotations and overload name are ignored."""
        if signature not in self._by_signature:
            schema = parse_schema(signature)
            for operator in self.operators_for(schema.name):
                if operator.schema.signature == schema.signature:
                    return self._by_signature.setdefault(signature, operator)
            raise self.no_match(schema.name, f"the signature `{schema.signature}`")
        return self._by_signature[signature]

    def operator_for_inputs(
        self, name: str, inputs: Sequence[Type], at: Span | None = None
    ) -> Operator:
        """The overload that takes exactly these inputs, with no defaults or conversions."""
        fitting = [
            each for each in self.operators_for(name) if each.result_types(inputs) is not None
        ]
        if not fitting:
            listed = ", ".join(str(types.erase(each)) for each in inputs)
            raise self.no_match(name, f"inputs of types ({listed})", at)
        return min(fitting, key=lambda each: sum(vagueness(a.type) for a in each.schema.arguments))

    def no_match(self, name: str, wanted: str = "", at: Span | None = None) -> UnknownOperatorError:
        overloads = self.operators_for(name)
        if not overloads:
            namespace, _, bare = name.rpartition("::")
            hint = did_you_mean(bare, self.names_in(namespace))
            return UnknownOperatorError(f"there is no operator `{name}`", at, help=hint)
        notes = [f"candidate: {each.schema}" for each in overloads[:_SHOWN_CANDIDATES]]
        if len(overloads) > _SHOWN_CANDIDATES:
            notes.append(f"and {len(overloads) - _SHOWN_CANDIDATES} more")
        return UnknownOperatorError(f"no overload of `{name}` has {wanted}", at, notes=notes)

    def names(self) -> list[str]:
        self._load_library()
        with self._lock:
            return sorted(self._operators)

    def names_in(self, namespace: str) -> list[str]:
        prefix = f"{namespace}::"
        return [name.removeprefix(prefix) for name in self.names() if name.startswith(prefix)]

    def __contains__(self, name: str) -> bool:
        self._load_library(name)
        return name in self._operators

    def __iter__(self) -> Iterator[Operator]:
        return (operator for name in self.names() for operator in self.operators_for(name))


def _rank(declared: tuple[str, object]) -> str:
    """Where a family's overloads go. Those for any list follow those for Python's other types."""
    return declared[0].replace(".python.lists", ".python.~")


REGISTRY = Registry(library="minijit.operators.library")


class OperatorSet:
    """Some overloads, given by their signatures, for a pass to recognise."""

    def __init__(self, signatures: Iterable[str]) -> None:
        self._operators = {REGISTRY.operator_for_signature(each) for each in signatures}
        self._names = {operator.name for operator in self._operators}

    def find(self, node: Node) -> Operator | None:
        """The node's operator, if it is in the set."""
        if node.kind in self._names and node.operator in self._operators:
            return node.operator
        return None

    def __contains__(self, node: Node) -> bool:
        return self.find(node) is not None
