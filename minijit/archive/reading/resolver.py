"""Compiles one function of an archive, with a Resolver for the names in printed code.

Those names reach operators and the archive's own definitions and constants, and nothing else.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import written_inputs
from minijit.archive.declarations import Statement, constant_index
from minijit.archive.dialect import as_python
from minijit.archive.reading.semantics import apply_torchscript_semantics
from minijit.archive.reading.upgraders import upgrader
from minijit.archive.records.unpickler import PACKED
from minijit.diagnostics import CompileError, Span
from minijit.frontend import dialects, hints
from minijit.frontend.builtins import reflection
from minijit.frontend.definitions import Definition
from minijit.frontend.eager import conjugates, in_place
from minijit.frontend.emit import arithmetic
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import callables, class_values, first_class, functions, modes, tuples
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.namespaces import BuiltinModule
from minijit.ir import Builder, Function, Graph, Value
from minijit.matching.emit import emit_op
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
    graph = Definition(node, resolver, owner, dialect=dialects.ARCHIVE).compile(function)
    _place_on_cpu(graph)
    if library.has_pytorchs_meaning:
        apply_torchscript_semantics(graph, function, partial(library.is_only_in, statement))
    if library.has_conjugates:
        conjugates.guard(graph, function, compiles_callees=True)
    return graph


def _place_on_cpu(graph: Graph) -> None:
    """Make each operator that creates or moves a tensor use the CPU, whatever device it names."""
    for node in graph.walk():
        if node.kind == "aten::cuda":
            node.replace_with(node.inputs)
        elif node.operator is not None and [each.type for each in node.outputs] == [types.TENSOR]:
            build = Builder(node)
            node.set_inputs([build.constant(CPU) if _may_be_gpu(v) else v for v in node.inputs])


def _may_be_gpu(value: Value) -> bool:
    is_device = types.without_none(value.type) is types.DEVICE
    return is_device and not (value.made_by("prim::device") or value.constant == CPU)


@dataclass(frozen=True)
class _ArchiveResolver(Resolver):
    library: Library

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        match name:
            case "torch":
                return _Namespace(self.library, name, _operator)
            case "CONSTANTS":
                return _Namespace(self.library, name, _constant)
            case "__torch__":
                return _Namespace(self.library, name, _definition)
            case "infj" | "nanj":
                return first_class.Constant(complex(0, float(name[:3])))
            case "unchecked_cast":
                return callables.Builtin(name, _unchecked_cast, takes_syntax=True)
        return None

    def resolve_type(self, name: str, at: Span) -> Type | None:
        if name.startswith("__torch__.torch.classes."):
            return types.TENSOR if name.startswith(PACKED) else types.OpaqueType(name)
        return self.library.find_type(name) if name.startswith("__torch__.") else None


@dataclass(frozen=True)
class _Namespace(SugaredValue):
    """`torch`, `CONSTANTS`, or the `__torch__.a.b` of `__torch__.a.b.C`."""

    library: Library
    path: str
    find: Callable[[Library, Emitter, str, Span], SugaredValue | None]  # takes a member's path

    def describe(self) -> str:
        return f"`{self.path}`"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        found = self.find(self.library, build, f"{self.path}.{name}", at)
        if found is None:
            raise self.no_attribute(name, at)
        return found


def _operator(library: Library, e: Emitter, path: str, at: Span) -> SugaredValue:
    name = path.removeprefix("torch.")
    if name == "autograd":
        return BuiltinModule("aten")
    if name == "percentFormat":
        return callables.Builtin(name, _percent_format)
    if name == "tensor" and library.has_pytorchs_meaning:  # an empty list keeps its type
        return callables.Builtin(name, _tensor)
    usual = upgrader(name, library.version, at) or BuiltinModule("aten").attr(e, name, at)
    if library.has_pytorchs_meaning or not _may_reshape(f"aten::{name}"):
        return usual
    return callables.Builtin(name, partial(_call_in_early_archive, f"aten::{name}", usual))


def _constant(library: Library, e: Emitter, path: str, at: Span) -> SugaredValue | None:
    index = constant_index(path.removeprefix("CONSTANTS."), library.constants)
    return None if index is None else e.literal(library.constants[index]).load(e, at)


def _definition(library: Library, e: Emitter, path: str, at: Span) -> SugaredValue | None:
    name = path.rpartition(".")[2]
    if path.startswith("__torch__.torch.") and name in _SETTINGS:
        is_autocast = name == "autocast" and path.split(".")[2] in ("amp", "cpu")
        if is_autocast and library.has_pytorchs_meaning:
            return _AutocastSetting(is_for_cpu=".cpu." in path)
        return _GradientSetting(name == "enable_grad") if name.endswith("_grad") else _Setting()
    if function := library.function(path):
        return functions.CompiledFunction(function)
    match library.find_type(path):
        case ClassType() as type:
            return _ArchiveClass(type)
        case types.EnumType() as type:
            return class_values.EnumClass(type)
        case types.TupleType() as type:
            return tuples.NamedTupleClass(type)
    return _Namespace(library, path, _definition) if path in library.packages else None


def _unchecked_cast(e: Emitter, call: syntax.Call) -> SugaredValue:
    """Emit a cast. An impossible one raises only when reached: PyTorch leaves such in dead code."""
    if len(call.args) != 2:
        raise CompileError("`unchecked_cast` takes a type and a value", e.span)
    type = hints.required_type(e, call.args[0])
    value = e.value(call.args[1], type)
    if not (types.is_subtype(type, value.type) or types.is_subtype(value.type, type)):
        e.fail(f"a `{value.type.python}` is not a `{type.python}`", "builtins.TypeError")
    return e.wrap(e.cast(value, type))


def _may_reshape(kind: str, keywords: Collection[str] | None = None) -> bool:
    """Whether a call with these keywords, or with any, may change the shape of an argument."""
    overloads = REGISTRY.operators_for(kind)
    outs = [a.name for each in overloads for a in each.schema.arguments if a.is_out]
    has_out = any(keywords is None or name in keywords for name in outs)
    return has_out or any(each.reshapes for each in overloads)


def _call_in_early_archive(
    kind: str, usual: SugaredValue, e: Emitter, /, *args: SugaredValue, **kwargs: SugaredValue
) -> SugaredValue:
    """Call an operator as the first release of minijit did.

    There `t_`, `resize_` and `out=` could reshape any tensor, even an argument. The function's own
    variables saw the new shape, and nobody else did. The frontend now refuses that.
    """
    if not _may_reshape(kind, kwargs):
        return usual.call(e, args, kwargs, e.span)
    values = [each.as_value(e, e.span) for each in args]
    keywords = {name: each.as_value(e, e.span) for name, each in kwargs.items()}
    result = emit_op(e, kind, *values, **keywords)
    node = result.node.inputs[0].node if result.made_by("prim::TupleConstruct") else result.node
    for old, new in zip(written_inputs(node), node.outputs):
        in_place.rebind(e, old, new)
    return e.wrap(result)


def _tensor(e: Emitter, /, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
    return e.call_operator(["aten::tensor"], args, kwargs)


def _percent_format(e: Emitter, text: SugaredValue, values: SugaredValue, /) -> SugaredValue:
    """Emit `text % values`. PyTorch's operator takes a tuple whole, and minijit's its items."""
    return arithmetic.binary(e, "%", text, values, e.span)


class _Setting(reflection.NoEffect):
    """A context manager that changes no answer. It emits no nodes."""

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        return self


class _GradientSetting(modes.GradientMode):
    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        return self

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self


@dataclass(frozen=True)
class _AutocastSetting(_Setting):
    """`autocast`. It raises if it is enabled for the CPU, where PyTorch would lower precision."""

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


class _ArchiveClass(class_values.ClassValue):
    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        """Also give methods, since printed code calls a hook as `Class.hook(module, ...)`."""
        method = self.type.method(name)
        return functions.CompiledFunction(method) if method else super().attr(build, name, at)
