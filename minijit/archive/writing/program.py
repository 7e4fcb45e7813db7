"""Gathers the functions and classes that printed code mentions, and prints their definitions."""

from __future__ import annotations

import abc
import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from minijit import limits, types
from minijit.archive.dialect import STRING, NameScope
from minijit.archive.writing.bodies import BodyPrinter
from minijit.archive.writing.literals import loose_literal
from minijit.diagnostics import Error, Span
from minijit.ir import Block, Function, Node, Value
from minijit.schemas import Argument
from minijit.types import ClassType, Type

# Kernels and the pickler call these, so they are printed even if no node does.
_IMPLIED_METHODS = "__init__ __eq__ __hash__ __lt__ __str__ __repr__ __getstate__ __setstate__"


class PrintedProgram(abc.ABC):
    indent: ClassVar[str]
    is_for_reading: ClassVar[bool]

    def __init__(self) -> None:
        self.place: Span | None = None  # of what is being printed
        self.current: Function | None = None
        self.is_in_body = False  # and not in a signature, where only constants can stand
        self.names: dict[Any, str] = {}  # of functions and declared types
        self.definitions: dict[str, list[str]] = {}  # lines, by name
        self._methods: dict[ClassType, dict[str, list[str]]] = {}
        self._queue: deque[Callable[[], None]] = deque()

    # The hooks in which readable code and saved code differ.

    @abc.abstractmethod
    def claim(self, qualified_name: str) -> str:
        """A new name for a function or class."""

    @abc.abstractmethod
    def new_scope(self) -> NameScope:
        """Names for one function's variables."""

    @abc.abstractmethod
    def is_name(self, text: str) -> bool:
        """Whether the program's reader takes it as a name."""

    @abc.abstractmethod
    def quote(self, text: str) -> str: ...

    @abc.abstractmethod
    def not_finite(self, number: float) -> str: ...

    @abc.abstractmethod
    def stored(self, value: Any, type: Type) -> str:
        """An expression for a constant that has no literal, such as a tensor."""

    @abc.abstractmethod
    def refusal(self, problem: str, node: Node | None = None) -> Error: ...

    @abc.abstractmethod
    def class_head(self, type: ClassType) -> tuple[str, list[str]]:
        """The bases of a class, in their brackets, and the lines in front of its methods."""

    def instead_of(self, node: Node, inputs: list[str]) -> str | None:
        """An expression to print for a node in place of the usual one, or None."""
        return None

    def adapted(self, node: Node, inputs: list[str]) -> list[str]:
        """The texts to use for a node's inputs, or for the values that a loop starts to carry."""
        return inputs

    def gradient_mode(self, name: str, new_variable: Callable[[], str]) -> list[str]:
        """The lines that make a `no_grad` or an `enable_grad`, and last its expression."""
        return [f"torch.{name}()"]

    def negative_zero(self) -> str:
        return "-0.0"

    def empty_class(self, type: Type) -> list[str]:
        return ["pass"]

    def none_as(self, type: Type) -> str:
        return f"annotate({self.spell(type)}, None)"

    def keepers(self, block: Block) -> dict[Value, str]:
        """The values to keep alive to a block's end, each with a function to call on it there."""
        return {}

    def note_call(self, function: Function | None, node: Node) -> None:  # noqa: B027
        """Record that `current` calls a function."""

    # Naming a type, function or method, which queues its definition.

    def spell(self, type: Type) -> str:
        type = types.erase(type)
        match type:
            case ClassType() | types.EnumType() | types.TupleType(fields=tuple()):
                if type not in self.names:
                    self.names[type] = self.claim(type.name or "Result")
                    self._declare(type)
                return self.names[type]
            case types.UnionType() if types.NONE in type.members and len(type.members) == 2:
                return f"Optional[{self.spell(types.without_none(type))}]"
            case types.SequenceType():
                return f"Tuple[{self.spell(type.element)}, ...]"
            case types.TupleType(elements=()):
                return "Tuple[()]"
        if not type.parts:
            return type.python
        return f"{type.python.partition('[')[0]}[{', '.join(map(self.spell, type.parts))}]"

    def function_name(self, function: Function) -> str:
        if function not in self.names:
            name = self.names[function] = self.claim(function.qualified_name)
            self._queue.append(lambda: self._print_function(function, name))
        return self.names[function]

    def parameters_of(self, function: Function | None) -> Sequence[Argument]:
        """The parameters to print. Only printed code calls it, so they are all positional."""
        arguments = function.schema.arguments if function else ()
        return [Argument(each.name, each.type) for each in arguments]

    def use_method(self, type: Type, name: str) -> Function | None:
        """Have a method printed, wherever a call through `type` may find it."""
        if not isinstance(type, ClassType):
            return None
        self.spell(type)
        method: Function | None = type.method(name)
        if method is not None and name not in self._methods[type]:
            self._methods[type][name] = []
            if type.base is not None and type.base.method(name) is method:
                self.use_method(type.base, name)
            else:
                self._queue.append(lambda: self._print_method(type, name, method))
            for subclass in type.subclasses if self.is_for_reading else ():
                self.use_method(subclass, name)
        return method

    # Printing.

    def require_name(self, owner: Type, name: str) -> None:
        if not self.is_name(name):
            raise self.refusal(f"`{owner.python}.{name}` is not a name that its source can have")

    def finish(self) -> None:
        """Print all that has been mentioned, and all that it mentions in turn."""
        heads: dict[ClassType, tuple[str, list[str]]] = {}
        with limits.deep_recursion():
            while self._queue or len(heads) < len(self._methods):
                while self._queue:
                    self._queue.popleft()()
                self._implement_interfaces()
                for type in [each for each in self._methods if each not in heads]:
                    heads[type] = self.class_head(type)
        for type, (bases, head) in heads.items():
            gap = [""] if self.is_for_reading else []
            methods = [line for each in self._methods[type].values() if each for line in gap + each]
            self._define_class(type, bases, head + methods)

    def _implement_interfaces(self) -> None:
        """Queue an interface's methods in each class that has them, since a call may reach any."""
        for interface in [each for each in self._methods if each.is_interface]:
            for type in [each for each in self._methods if types.is_subtype(each, interface)]:
                for name in list(self._methods[interface]):
                    self.use_method(type, name)

    def _define_class(self, type: Type, bases: str, body: list[str]) -> None:
        name = self.names[type]
        lines = [self.indent + line if line else "" for line in body or self.empty_class(type)]
        self.definitions[name] = [f"class {name.rpartition('.')[2]}{bases}:", *lines]

    def _declare(self, type: ClassType | types.EnumType | types.TupleType) -> None:
        if isinstance(type, ClassType):
            self._methods[type] = {}
            hooks = (*type.pre_hooks, *type.hooks)
            for name in (*type.method_names, *hooks, *_IMPLIED_METHODS.split()):
                self.use_method(type, name)
            return
        if isinstance(type, types.EnumType):
            members = type.python_class.__members__
            texts = (loose_literal(self, each.value, type.value_type) for each in members.values())
            base, body = "Enum", dict(zip(members, (f" = {text}" for text in texts)))
        else:
            texts = (f": {self.spell(each)}" for each in type.elements)
            base, body = "NamedTuple", dict(zip(type.fields or (), texts))
        for name in body:
            self.require_name(type, name)
        self._define_class(type, f"({base})", [name + rest for name, rest in body.items()])

    def _print_function(self, function: Function, name: str) -> None:
        self.definitions[name] = self.function(function, name, self.parameters_of(function))

    def _print_method(self, type: ClassType, name: str, method: Function) -> None:
        self.require_name(type, name)
        self._methods[type][name] = self.method(type, name, method)

    def method(self, type: ClassType, name: str, method: Function) -> list[str]:
        receiver, *rest = method.schema.arguments
        parameters = [Argument(receiver.name, type), *rest]
        return self.function(method, name, parameters, type.is_interface)

    def function(
        self, function: Function, name: str, parameters: Sequence[Argument], is_stub: bool = False
    ) -> list[str]:
        """A whole `def`. Any parameters that the graph lacks come first."""
        graph, scope = function.graph, self.new_scope()
        self.current, self.place = function, graph.block.entry.span or self.place
        names = [scope.claim(each.name, may_hide=name) for each in parameters]
        place = self.place
        variables = dict(zip(graph.inputs[::-1], names[::-1]))
        self.is_in_body = True
        body = [] if is_stub else BodyPrinter(self, scope, variables).print(graph.block)
        self.place, self.is_in_body = place, False
        public = self._public_names(names, parameters, body)
        renamings = [f"{own} = {given}" for own, given in zip(names, public) if own != given]
        result = self.spell(function.schema.returns[0].type)
        signature = self._signature(public, parameters)
        heading = f"def {name.rpartition('.')[2]}({signature}) -> {result}:"
        lines = ["pass"] if is_stub else renamings + body
        return [heading, *(self.indent + line for line in lines)]

    def _public_names(
        self, names: list[str], parameters: Sequence[Argument], body: list[str]
    ) -> list[str]:
        """The names for the signature. For keyword calls, each is the original if that is free."""
        if names == [each.name for each in parameters]:
            return names
        in_use = {*names, *re.findall(r"(?<![\w.])\w+", STRING.sub("", "\n".join(body)))}
        public = []
        for name, each in zip(names, parameters):
            is_free = self.is_name(each.name) and each.name not in in_use
            public.append(each.name if is_free else name)
            in_use.add(each.name)
            if each.keyword_only and not each.collects and public[-1] != each.name:
                raise self.refusal(f"its source cannot have the keyword parameter `{each.name}`")
        return public

    def _signature(self, names: list[str], parameters: Sequence[Argument]) -> str:
        items: list[str] = []
        for name, each in zip(names, parameters):
            if each.collects and not self.is_for_reading:
                raise self.refusal(f"PyTorch has no parameters such as `{each.collects}{name}`")
            is_after_star = any(item.startswith("*") for item in items)
            if each.keyword_only and not each.collects and not is_after_star:
                items.append("*")
            type = each.type.parts[-1] if each.collects else each.type
            items.append(f"{each.collects}{name}: {self.spell(type)}")
            if each.has_default:
                items[-1] += f" = {loose_literal(self, each.default, type)}"
        positional = sum(each.positional_only for each in parameters)
        if positional and self.is_for_reading:
            items.insert(positional, "/")
        return ", ".join(items)
