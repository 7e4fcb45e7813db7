"""Live functions and methods, as the source that is compiled for them."""

from __future__ import annotations

import ast
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

from minijit.builtin_types import is_pythons, package_of
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, dialects, directives, object_resolver
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import callables, functions, modes
from minijit.frontend.sugar.base import SugaredValue
from minijit.sources.python import class_checks, constants, source_code, wrappers
from minijit.sources.python.live_annotations import annotations_of

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.python.live import LiveResolver

_ABSENT = object()


def is_function(obj: Any) -> bool:
    """Whether `source_function` takes it."""
    inner = wrappers.unwrapped(obj)
    if wrappers.is_cache(inner) and directives.directive_of(obj) == "ignore":
        return True
    return type(inner) is FunctionType and not is_pythons(inner)


def qualified_name(obj: Any) -> str:
    """The name that TorchScript gives a function or class, as `__torch__.models.Net`."""
    module = obj.__module__ or "__main__"
    steps = [] if module == "__main__" else module.split(".")
    name = obj.__name__ if obj.__name__.isidentifier() else "anonymous"
    return ".".join(["__torch__", *(each for each in steps if each.isidentifier()), name])


def source_function(
    function: Any, beside: LiveResolver, extra: Mapping[str, Any] | None = None
) -> functions.SourceFunction:
    """A live function, to be parsed at its first use. `extra` has more names for it to use."""
    inner = wrappers.unwrapped(function)
    directive = directives.directive_of(function) or directives.directive_of(inner)
    if directive == "ignore":  # Python runs the wrappers, so only the signature matters
        inner = inspect.unwrap(inner)
    if type(inner) is not FunctionType:
        raise CompileError(f"a `{type(inner).__name__}` is not a function that can be compiled")

    def read() -> definitions.Definition:
        wrappers.check_is_users(inner)
        node, names = _as_it_runs(inner, source_code.parse_function(inner))
        if directive == "ignore" and node.returns is None and _returns_nothing(function, node):
            node = dataclasses.replace(node, returns=syntax.Literal(node.span, None))
        if (enables := wrappers.gradient_mode(function)) is not None:
            node = modes.under(syntax.Name(node.span, "<mode>"), node)
            names["<mode>"] = modes.GradientMode(enables)
        resolver = beside.for_scope(inner)
        resolver.extra.update(extra or {}, **names)
        is_library = package_of(inner) in ("torch", "minijit")
        return definitions.Definition(
            node,
            resolver,
            defaults=defaults_of(inner, [each.name for each in node.parameters]),
            annotations=annotations_of(inner),
            dialect=dialects.LIBRARY if is_library else dialects.PYTHON,
        )

    return _LiveFunction(qualified_name(inner), read, directive, function)


class _LiveFunction(functions.SourceFunction):
    """It also has the attributes that were set on the Python function."""

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name in getattr(self.python, "__dict__", ()):
            return object_resolver.in_scope(e).resolve_object(vars(self.python)[name], at)
        return super().attr(e, name, at)


def _returns_nothing(function: Any, node: syntax.Function) -> bool:
    """Whether it plainly returns None. A stub that raises, or a wrapper, may stand for more."""
    steps = syntax.walk(node.body, in_functions=False)
    results = [each.value for each in steps if isinstance(each, syntax.Jump) and each.value]
    gives_none = all(isinstance(each, syntax.Literal) and each.value is None for each in results)
    is_stub = any(isinstance(each, syntax.Raise) for each in node.body)
    return gives_none and not is_stub and not hasattr(wrappers.unwrapped(function), "__wrapped__")


def bound_member(
    e: Emitter,
    resolver: LiveResolver,
    owner: type,
    name: str,
    receiver: SugaredValue | None,
    at: Span,
) -> SugaredValue | None:
    """A method, property or constant of a class that is no script class, such as an enum."""
    found = inspect.getattr_static(owner, name, _ABSENT)

    def method(function: Any) -> SugaredValue:
        source = source_function(function, resolver, {owner.__name__: owner})
        source.directive = source.directive or "inline"
        return source

    if type(found) is property and receiver is not None:
        return method(found.fget).call(e, [receiver], {}, at)
    if isinstance(found, staticmethod | classmethod) and inspect.isfunction(found.__func__):
        given = [resolver.resolve_object(owner, at)] if isinstance(found, classmethod) else []
        return callables.Partial(method(found.__func__), given, {})
    if isinstance(found, FunctionType):
        return callables.Partial(method(found), [receiver] if receiver else [], {})
    members = vars(owner).get("_member_map_", {}).values()
    if receiver is not None and any(name in vars(each) for each in members):
        raise receiver.refuse(f"has `{name}` on each member, which a script cannot read", at)
    if found is _ABSENT or name.startswith("__"):
        return None
    constant = None if hasattr(type(found), "__get__") else constants.of_python(found, resolver, at)
    if constant is None:
        raise class_checks.descriptor_refusal(owner, name, found, at)
    return constant


def defaults_of(function: Any, names: Sequence[str] = ()) -> dict[str, Any]:
    """A function's defaults, by parameter. `names` are the parameters as its text spells them."""
    positional = (names or function.__code__.co_varnames)[: function.__code__.co_argcount]
    by_position = dict(zip(reversed(positional), reversed(function.__defaults__ or ())))
    return by_position | (function.__kwdefaults__ or {})


def _as_it_runs(
    function: FunctionType, node: syntax.Function
) -> tuple[syntax.Function, dict[str, Any]]:
    """The syntax with the live function's defaults and annotations, and the names that those use.

    They are not part of its code, so they or the text may have been changed since it was defined.
    """
    defaults = defaults_of(function, [each.name for each in node.parameters])
    changed = _changed_annotations(function, node)

    def annotation(name: str, written: syntax.Syntax | None) -> syntax.Syntax | None:
        if written is None or name not in changed:
            return written
        if isinstance(changed[name], str | None):
            return syntax.Literal(written.span, changed[name])
        return syntax.Name(written.span, f"<type of {name}>")

    def parameter(each: syntax.Parameter) -> syntax.Parameter:
        default = each.default or syntax.Name(each.span, "<default>")
        return dataclasses.replace(
            each,
            annotation=annotation(each.name, each.annotation),
            default=default if each.name in defaults else None,
        )

    if changed or defaults.keys() != {each.name for each in node.parameters if each.default}:
        parameters, returns = [*map(parameter, node.parameters)], annotation("return", node.returns)
        node = dataclasses.replace(node, parameters=parameters, returns=returns)
    return node, {f"<type of {name}>": each for name, each in changed.items()}


def _changed_annotations(function: FunctionType, node: syntax.Function) -> dict[str, Any]:
    """The function's annotations that are not what its text evaluates to, by parameter."""
    # A wrapper has been given the annotations of what it wraps.
    own = {} if hasattr(function, "__wrapped__") else annotations_of(function)
    written = source_code.written_annotations(node) if own else {}
    return {
        name: own[name]
        for name in own.keys() & written.keys()
        if _differs(written[name], own[name], function)
    }


def _differs(written: ast.expr, evaluated: Any, function: FunctionType) -> bool:
    """Whether an annotation in the text names something other than the live one does."""
    if isinstance(evaluated, str) and evaluated == ast.unparse(written):
        return False
    if any(isinstance(each, ast.Call) for each in ast.walk(written)):
        return False
    try:
        code = compile(ast.Expression(written), "<annotation>", "eval")
        return bool(eval(code, function.__globals__) != evaluated)
    except Exception:  # it names what is local or gone, so only the text can tell
        return isinstance(evaluated, str)
