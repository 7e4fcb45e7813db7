"""Definitions from text. Nothing in it is executed, and each is compiled when first needed."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions
from minijit.frontend.names import constants, hints, imports
from minijit.frontend.names.resolver import FirstOf, NativeResolver, Resolver
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.sugar import classes, functions, namespaces, objects, records, tuples
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.frontend.sugar.reflection import TypeName
from minijit.ir import Function, Value
from minijit.ir.function import COMPILING
from minijit.schemas import parse_schema
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_DIRECTIVES = ("ignore", "unused", "export")
_WITHOUT_EFFECT = (
    *("script", "script_method", "script_if_tracing", "no_grad", "inference_mode", "overload"),
    *("staticmethod", "classmethod", "property", "setter", "abstractmethod", "final", "override"),
)
_EMPTY_BASES = ("object", "ABC", "Generic")
_ENUMS = ("Enum", "IntEnum", "StrEnum")


def _last_name(node: syntax.Syntax | None) -> str:
    """The `script` of `@torch.jit.script(...)`."""
    while isinstance(node, syntax.Call | syntax.Subscript):
        node = node.callee if isinstance(node, syntax.Call) else node.value
    return getattr(node, "name", "")


class Unit(Resolver):
    """The names that some texts define. `outer` is asked for any other."""

    def __init__(self, outer: Resolver | None = None) -> None:
        self.resolver = FirstOf(self, outer or NativeResolver())
        self.statements: dict[str, syntax.Syntax] = {}
        self._found: dict[str, SugaredValue | None] = {}

    def define(self, source: PythonSource, is_file: bool = False) -> list[str]:
        """Add a text's names, and give those of its functions and classes.

        A file may hold other statements, which are passed over, and may define a name again.
        """
        added: dict[str, syntax.Syntax] = {}
        for node in _top_level(source.parse(), is_file):
            targets = node.targets if isinstance(node, syntax.Assign) else [node]
            names = [
                each.name
                for each in targets
                if isinstance(each, syntax.Name | syntax.Function | syntax.Class | syntax.Import)
            ]
            if not names and not is_file:
                help = "put it in a function"
                raise CompileError(
                    "only definitions, imports and constants can stand here", node.span, help=help
                )
            for name in names:
                is_taken = name in added or name in self.statements
                if is_taken and not is_file and not isinstance(node, syntax.Import):
                    raise CompileError(f"`{name}` is defined twice", node.span)
                added[name] = node
        self.statements |= added
        return [
            name for name, node in added.items() if isinstance(node, syntax.Function | syntax.Class)
        ]

    def forget(self, kept: dict[str, syntax.Syntax]) -> None:
        """Go back to an earlier copy of `statements`."""
        self.statements = kept
        self._found = {name: each for name, each in self._found.items() if name in kept}

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        node = self.statements.get(name)
        if node is None:
            return None
        with COMPILING:
            if name not in self._found:
                self._found[name] = None
                try:
                    self._found[name] = self._sugar(name, node)
                except BaseException:
                    del self._found[name]
                    raise
            if self._found[name] is None:
                raise CompileError(f"`{name}` is defined in terms of itself", at)
            return self._found[name]

    def function(self, name: str) -> functions.SourceFunction | None:
        node = self.statements.get(name)
        found = self.resolve_value(name, node.span) if isinstance(node, syntax.Function) else None
        return found if isinstance(found, functions.SourceFunction) else None

    def compiled_parts(self, name: str) -> list[Function]:
        """The function of that name, or the methods of the class. None of them is compiled yet."""
        found = self.resolve_value(name, self.statements[name].span)
        if isinstance(found, functions.SourceFunction):
            return [found.function] if found.stands_alone() else []
        members = objects.members_of(found.type) if isinstance(found, objects.ClassValue) else None
        if not isinstance(members, classes.ScriptClass):
            return []
        own = members.outline.methods
        return [members.type.method(each) for each, source in own.items() if source.stands_alone()]

    def _sugar(self, name: str, node: syntax.Syntax) -> SugaredValue:
        match node:
            case syntax.Function():
                return self._function(node)
            case syntax.Class():
                return self._class(node)
            case syntax.Assign(value=syntax.Syntax() as value):
                return self._constant(value, node.annotation)
            case syntax.Import():
                return imports.Imported(node)
        raise CompileError(f"`{name}` has no value", node.span)

    def _function(
        self, node: syntax.Function, home: classes.ScriptClass | None = None
    ) -> functions.SourceFunction:
        names = [_last_name(each) for each in node.decorators]

        def read() -> definitions.Definition:
            for each in node.decorators:
                if _last_name(each) not in (*_DIRECTIVES, *_WITHOUT_EFFECT):
                    raise CompileError(
                        "this decorator cannot be applied to a function given as text", each.span
                    )
            return definitions.Definition(node, self.resolver, home=home)

        directive = next((each for each in names if each in _DIRECTIVES), "")
        return functions.SourceFunction(f"__torch__.{node.name}", read, directive)

    def _type(self, node: syntax.Syntax | None) -> Type | None:
        e = definitions.without_body(self.resolver, node.span).scratch() if node else None
        return hints.declared_type(e, node) if e and node else None

    def _constant(
        self, node: syntax.Syntax, annotation: syntax.Syntax | None = None
    ) -> SugaredValue:
        """What a global or a class attribute stands for: a value, a type, a function..."""
        declared, fixed = self._type(annotation), list[SugaredValue]()
        outside = definitions.without_body(self.resolver, node.span)
        if _is_type_expression(outside.scratch(), node):
            return TypeName(hints.required_type(outside.scratch(), node))

        def emit(e: Emitter) -> Value:
            sugared = e.expression(node, declared)
            if not sugared.is_first_class:
                fixed[:] = [_Again(node, outside) if sugared.holds_values else sugared]
                return e.constant(None)
            value = sugared.as_value(e, e.span)
            return e.convert(value, declared, "this value") if declared else value

        value, type = constants.evaluate(outside, emit)
        return fixed[0] if fixed else Constant(value, types.erase(type))

    def _value(self, node: syntax.Assign) -> Any:
        assert node.value is not None
        found = self._constant(node.value, node.annotation)
        if not isinstance(found, Constant):
            raise CompileError("this must be a constant", node.value.span)
        return found.value

    def _class(self, node: syntax.Class) -> SugaredValue:
        name, kinds = f"__torch__.{node.name}", [_last_name(each) for each in node.bases]
        declared = {
            target.name: each
            for each in node.body
            if isinstance(each, syntax.Assign)
            for target in each.targets
            if isinstance(target, syntax.Name)
        }
        if "NamedTuple" in kinds:
            elements = tuple(
                self._type(each.annotation) or types.TENSOR for each in declared.values()
            )
            defaults = {field: self._value(each) for field, each in declared.items() if each.value}
            return tuples.NamedTupleClass(
                types.TupleType(elements, tuple(declared), name), defaults
            )
        if set(kinds) & set(_ENUMS):
            return self._enum(node, declared)
        bases = [
            self._type(each) for each, kind in zip(node.bases, kinds) if kind not in _EMPTY_BASES
        ]
        base = objects.members_of(bases[0]) if bases and bases[0] else None
        if len(bases) > 1 or (bases and not isinstance(base, classes.ScriptClass)):
            raise CompileError(
                "a script class may have one base, which is a script class", node.span
            )
        made = classes.ScriptClass(
            classes.Outline(name, base if isinstance(base, classes.ScriptClass) else None)
        )
        self._found[node.name] = sugared = objects.ClassValue(made.type)
        others = (each for each in self.statements.values() if isinstance(each, syntax.Class))
        heirs = [each.name for each in others if node.name in map(_last_name, each.bases)]
        made.type.expects_subclasses = bool(heirs)
        made.outline.declare_subclasses = lambda: [
            self.resolve_value(each, node.span) for each in heirs
        ]
        self._fill_outline(made, node, declared)
        made.declare(node.span)
        made.type.method_names = [
            each for each, source in made.outline.methods.items() if source.stands_alone()
        ]
        return sugared

    def _enum(self, node: syntax.Class, declared: dict[str, syntax.Assign]) -> SugaredValue:
        members: dict[str, Any] = {}
        for name, each in declared.items():
            is_next = _last_name(each.value) == "auto"
            members[name] = max(members.values(), default=0) + 1 if is_next else self._value(each)
        kinds = set(map(types.type_of, members.values()))
        if len(kinds) != 1 or not kinds <= {types.INT, types.FLOAT, types.STR}:
            raise CompileError(
                f"the members of `{node.name}` must be all ints, floats or strings", node.span
            )
        try:
            return objects.EnumClass(
                types.declare_enum(f"__torch__.{node.name}", members, kinds.pop())
            )
        except (ValueError, TypeError) as error:
            raise CompileError(f"this is not a valid enum: {error}", node.span) from None

    def _fill_outline(
        self, made: classes.ScriptClass, node: syntax.Class, declared: dict[str, syntax.Assign]
    ) -> None:
        outline = made.outline
        statics: dict[str, Callable[[], SugaredValue]] = {}
        for each in (each for each in node.body if isinstance(each, syntax.Function)):
            kinds, source = set(map(_last_name, each.decorators)), self._function(each, made)
            half = "getter" if "property" in kinds else "setter" if "setter" in kinds else ""
            if "staticmethod" in kinds:
                statics[each.name] = lambda source=source: source  # type: ignore[misc]
            elif "classmethod" in kinds:
                outline.class_methods[each.name] = source
            else:
                outline.methods[f"__{each.name}_{half}" if half else each.name] = source
        record = next((each for each in node.decorators if _last_name(each) == "dataclass"), None)
        fields = {}
        for name, line in declared.items():
            if (
                line.annotation
                and _last_name(line.annotation) != "ClassVar"
                and (record or not line.value)
            ):
                fields[name] = functools.partial(self._type, line.annotation)
            elif line.value:
                statics[name] = functools.cache(
                    functools.partial(self._constant, line.value, line.annotation)
                )
        outline.fields = fields
        outline.statics = lambda name, at: statics[name]() if name in statics else None
        if record is not None:
            own = {name: self._field(name, declared[name]) for name in fields}
            inherited = outline.base.outline.record_fields if outline.base else {}
            records.add_methods(made, list({**inherited, **own}.values()), _flags(record))

    def _field(self, name: str, line: syntax.Assign) -> records.Field:
        if not isinstance(line.value, syntax.Call) or _last_name(line.value) != "field":
            return records.Field(
                name, self._constant(line.value, line.annotation) if line.value else None
            )
        given = {each.name: each.value for each in line.value.keywords}
        default = self._constant(given["default"], line.annotation) if "default" in given else None
        outside = definitions.without_body(self.resolver, line.span)
        factory = _Again(given["default_factory"], outside) if "default_factory" in given else None
        flags = {
            flag: value
            for flag, value in _flags(line.value).items()
            if flag in records.Field._fields[3:]
        }
        return records.Field(name, default, factory, **flags)


def _flags(call: syntax.Syntax) -> dict[str, bool]:
    keywords = call.keywords if isinstance(call, syntax.Call) else ()
    return {
        str(name): bool(each.value) for name, each in keywords if isinstance(each, syntax.Literal)
    }


def _top_level(statements: Sequence[syntax.Syntax], is_file: bool) -> Iterator[syntax.Syntax]:
    for node in statements:
        if is_file and isinstance(node, syntax.Try | syntax.If):
            inner = _top_level(node.body, is_file)
            yield from (each for each in inner if isinstance(each, syntax.Import))
        elif not syntax.is_docstring(node):
            yield node


def _is_type_expression(e: Emitter, node: syntax.Syntax) -> bool:
    """Whether this is the right side of an alias such as `Shape = List[int]`."""
    if isinstance(node, syntax.Binary) and node.operator == "|":
        return _is_type_expression(e, node.left) or (
            isinstance(node.left, syntax.Name)
            and e.expression(node.left).as_type(node.span) is not None
        )
    is_named = isinstance(node, syntax.Subscript) and isinstance(
        node.value, syntax.Name | syntax.Attribute
    )
    return (
        is_named
        and isinstance(node, syntax.Subscript)
        and e.expression(node.value).as_generic() is not None
    )


@dataclasses.dataclass(frozen=True, eq=False)
class _Again(SugaredValue):
    """A global that mixes values and functions. It is emitted wherever it is read."""

    node: syntax.Syntax
    outside: definitions.Definition

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        with build.inside(build.new_scope(self.outside, at)):
            return build.expression(self.node)


class _Operators(Resolver):
    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return namespaces.BuiltinModule("aten") if name == "torch" else None


def compile_operator(schema: str, body: str) -> Function:
    """An operator that is written in script. `body` uses the names in the schema."""
    parsed = parse_schema(schema)
    names = ", ".join(each.name for each in parsed.arguments)
    indented = "".join(f"    {line}\n" for line in body.strip("\n").split("\n"))
    (node,) = PythonSource(f"<{parsed.name}>", f"def operator({names}):\n{indented}").parse()
    assert isinstance(node, syntax.Function)
    returns = [each.type for each in parsed.returns]
    result = (
        returns[0]
        if len(returns) == 1
        else types.TupleType(tuple(returns))
        if returns
        else types.NONE
    )
    own = dataclasses.replace(
        parsed,
        returns=(
            dataclasses.replace(
                parsed.arguments[0], name="", type=result, type_text="", aliases=()
            ),
        ),
    )
    definition = definitions.Definition(node, _Operators(), schema=own)
    return Function(parsed.name.replace("::", "."), definition.compile)
