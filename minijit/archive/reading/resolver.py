"""Compiles one function of an archive. Its names reach operators and the archive, and no more."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.archive.declarations import Statement, constant_index
from minijit.archive.dialect import as_python
from minijit.archive.reading.semantics import give_pytorchs_meaning
from minijit.archive.reading.upgraders import old_operator
from minijit.archive.reading.written_constants import free_written_constants
from minijit.diagnostics import CompileError, Span
from minijit.frontend import hints
from minijit.frontend.builtins import reflection
from minijit.frontend.definitions import Definition
from minijit.frontend.eager import aliasing
from minijit.frontend.emit import arithmetic
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import (
    callables,
    class_values,
    first_class,
    functions,
    namespaces,
    tuples,
)
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Builder, Function, Graph, Value
from minijit.passes.nested import keep_padding
from minijit.passes.tidy import tidy
from minijit.registry import REGISTRY
from minijit.types import ClassType, Type
from minijit.values import CPU

if TYPE_CHECKING:
    from minijit.archive.library import Library
    from minijit.frontend.emit.emitter import Emitter

_SETTINGS = ("no_grad", "enable_grad", "autocast", "record_function", "strict_fusion")


def compile_definition(
    function: Function, statement: Statement, library: Library, owner: ClassType | None
) -> Graph:
    node, *_ = PythonSource(statement.file, as_python(statement.text), statement.line).parse()
    if not isinstance(node, syntax.Function):
        raise CompileError("expected a function", node.span)
    if owner is not None and owner.is_interface:  # it only has a signature, and says `pass`
        node.body = [syntax.Raise(node.span, syntax.Name(node.span, "NotImplementedError"))]
    resolver = _ArchiveResolver(library)
    graph = Definition(node, resolver, owner, is_lenient=True, is_sandboxed=True).compile(function)
    _place_on_cpu(graph)
    if library.has_pytorchs_meaning:
        give_pytorchs_meaning(graph)
        keep_padding(graph)
        free_written_constants(graph, lambda tensor: library.is_only_in(statement, tensor))
        tidy(graph)
    return graph


def _place_on_cpu(graph: Graph) -> None:
    """A model from a GPU names that device in its code too, wherever it makes or moves a tensor."""
    for node in graph.walk():
        if node.kind == "aten::cuda":
            node.replace_with(node.inputs)
        elif node.operator is not None and [each.type for each in node.outputs] == [types.TENSOR]:
            node.set_inputs(
                [Builder(node).constant(CPU) if _may_be_gpu(v) else v for v in node.inputs]
            )


def _may_be_gpu(value: Value) -> bool:
    is_device = types.without_none(value.type) is types.DEVICE
    return is_device and not (value.made_by("prim::device") or value.constant == CPU)


@dataclass(frozen=True)
class _ArchiveResolver(Resolver):
    library: Library

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        match name:
            case "torch":
                return _Operators(self.library)
            case "CONSTANTS":
                return _Constants(self.library)
            case "__torch__":
                return _Package(self.library, name)
            case "infj" | "nanj":
                return first_class.Constant(complex(0, float(name[:3])))
            case "unchecked_cast":
                return callables.Builtin(name, _unchecked_cast, takes_syntax=True)
        return None

    def resolve_type(self, name: str, at: Span) -> Type | None:
        if name.startswith("__torch__.torch.classes."):
            return types.OpaqueType(name)
        return self.library.find_type(name) if name.startswith("__torch__.") else None


@dataclass(frozen=True)
class _Operators(SugaredValue):
    library: Library

    def describe(self) -> str:
        return "`torch`"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        if name == "percentFormat":
            return callables.Builtin(name, _percent_format)
        if name == "tensor" and self.library.has_pytorchs_meaning:  # an empty list keeps its type
            return callables.Builtin(name, _tensor)
        reshapes = any(each.reshapes for each in REGISTRY.operators_for(f"aten::{name}"))
        if reshapes and not self.library.has_pytorchs_meaning:
            return callables.Builtin(name, functools.partial(_reshape_variables, f"aten::{name}"))
        old = old_operator(name, self.library.version, at)
        return old or namespaces.BuiltinModule("aten").attr(build, name, at)


def _unchecked_cast(e: Emitter, call: syntax.Call) -> SugaredValue:
    """Inlining leaves casts that cannot hold in branches that cannot run."""
    if len(call.args) != 2:
        raise CompileError("`unchecked_cast` takes a type and a value", e.span)
    type = hints.required_type(e, call.args[0])
    value = e.value(call.args[1], type)
    if not (types.is_subtype(type, value.type) or types.is_subtype(value.type, type)):
        e.fail(f"a `{value.type.python}` is not a `{type.python}`", "builtins.TypeError")
    return e.wrap(e.cast(value, type))


def _reshape_variables(
    kind: str, e: Emitter, /, *args: SugaredValue, **kwargs: SugaredValue
) -> SugaredValue:
    """`unsqueeze_` or its kin, as an early minijit saved it: only this function sees it."""
    values = [each.as_value(e, e.span) for each in args]
    result = e.op(kind, *values, **{name: v.as_value(e, e.span) for name, v in kwargs.items()})
    aliasing.rebind(e, values[0], result)
    return e.wrap(result)


def _tensor(e: Emitter, /, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
    return e.call_operator(["aten::tensor"], args, kwargs)


def _percent_format(e: Emitter, text: SugaredValue, values: SugaredValue, /) -> SugaredValue:
    """PyTorch's operator takes the right side of `%` as it is, and ours takes its items."""
    return arithmetic.binary(e, "%", text, values, e.span)


@dataclass(frozen=True)
class _Constants(SugaredValue):
    library: Library

    def describe(self) -> str:
        return "`CONSTANTS`"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        index = constant_index(name, self.library.constants)
        if index is None:
            raise self.no_attribute(name, at)
        return build.literal(self.library.constants[index]).load(build, at)


class _Setting(reflection.NoEffect):
    """A class such as `no_grad`, or an instance of it. As a real `with` it would cost speed."""

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        return self


@dataclass(frozen=True)
class _Autocast(_Setting):
    """On the CPU PyTorch would compute with less precision. For another device it does nothing."""

    is_for_cpu: bool  # else its first argument names the device

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        return callables.Builtin(name, self._check) if name == "__init__" else self

    def _check(self, e: Emitter, *arguments: SugaredValue) -> SugaredValue:
        values = [each.as_value(e, e.span) for each in arguments]
        if self.is_for_cpu:
            is_on = values[0]
        else:
            is_on = e.op("aten::__and__", e.op("aten::eq", values[0], "cpu"), values[2])
        message = "minijit has no autocast for the CPU"
        e.require(e.op("aten::__not__", is_on), message, "builtins.NotImplementedError")
        return e.literal(None)


class _Class(class_values.ClassValue):
    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        """A hook is called through its class."""
        method = self.type.method(name)
        return functions.CompiledFunction(method) if method else super().attr(build, name, at)


@dataclass(frozen=True)
class _Package(SugaredValue):
    """The `__torch__.a.b` of `__torch__.a.b.C`."""

    library: Library
    path: str

    def describe(self) -> str:
        return f"`{self.path}`"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        path = f"{self.path}.{name}"
        if path.startswith("__torch__.torch.") and name in _SETTINGS:
            is_autocast = name == "autocast" and path.split(".")[2] in ("amp", "cpu")
            if is_autocast and self.library.has_pytorchs_meaning:
                return _Autocast(is_for_cpu=".cpu." in path)
            return _Setting()
        if function := self.library.function(path):
            return functions.CompiledFunction(function)
        match self.library.find_type(path):
            case ClassType() as type:
                return _Class(type)
            case types.EnumType() as type:
                return class_values.EnumClass(type)
            case types.TupleType() as type:
                return tuples.NamedTupleClass(type)
        if not self.library.has_module(path):
            raise self.no_attribute(name, at)
        return _Package(self.library, path)
