"""The builtins that convert, measure or print a value, and `fork`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.constructs import assignment, displays, strings
from minijit.frontend.eager import converted_globals, eager_types, mutation
from minijit.frontend.emit import arithmetic, flow, operator_calls
from minijit.frontend.emit.scopes import PathEnded
from minijit.frontend.inference import narrowing
from minijit.frontend.sugar import exception_values, objects
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.static import SliceValue, Spread, StaticTuple
from minijit.ir import Block, Node, Subgraph, Value
from minijit.operators.library.python.effects import exception_name
from minijit.passes.tidy import tidy
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Sugar = SugaredValue
_CASTS: dict[Type, str] = {
    types.INT: "aten::Int",
    types.FLOAT: "aten::Float",
    types.COMPLEX: "aten::Complex",
}


def unless_none(e: Emitter, argument: Sugar | None) -> Sugar | None:
    """An optional argument, unless it is left out or None."""
    value = argument.as_value(e, e.span) if argument and argument.is_first_class else None
    return None if value and value.type is types.NONE else argument


def _own_method(e: Emitter, operand: Sugar, name: str) -> Sugar | None:
    method = objects.special_method(e, operand, name)
    return method.call(e, (), {}, e.span) if method else None


def number(type: Type, e: Emitter, operand: Sugar | None = None, /, *rest: Sugar) -> Sugar:
    """`int`, `float` or `complex`."""
    if operand is None:
        return number(type, e, e.literal(0))
    value = operand.as_value(e, e.span)
    if value.type is type and not rest:
        return e.wrap(converted_globals.as_plain(e, value))
    if own := _own_method(e, operand, f"__{type.python}__"):
        return own
    if isinstance(value.type, types.EnumType):
        return number(type, e, operand.attr(e, "value", e.span))
    names = ["py::Int"] if rest and type is types.INT else [_CASTS[type]]
    return e.wrap(
        operator_calls.folded(e, e.call_operator(names, [operand, *rest], {}).as_value(e, e.span))
    )


def bool_(e: Emitter, operand: Sugar | None = None, /) -> Sugar:
    if operand is None:
        return e.literal(False)
    return e.wrap(converted_globals.as_plain(e, operand.truth(e, e.span)))


def str_(e: Emitter, operand: Sugar | None = None, /) -> Sugar:
    if operand is None:
        return e.literal("")
    value = strings.printable(e, operand, e.span)
    if value.is_constant and value.type is types.INT:
        return e.literal(str(value.constant))
    is_object = isinstance(value.type, types.ClassType)  # the kernel shows any other as Python does
    own = _own_method(e, operand, "__str__") if is_object else None
    return own or e.wrap(strings.to_string(e, value))


def repr_(e: Emitter, operand: Sugar, /) -> Sugar:
    value = strings.printable(e, operand, e.span)
    return e.wrap(value if strings.is_text(e, operand, value) else e.op("py::repr", value))


def format_(e: Emitter, operand: Sugar, spec: Sugar | None = None, /) -> Sugar:
    given = [operand, spec or e.literal("")]
    return e.wrap(strings.format_method(e, e.constant("{:{}}"), given, {}, e.span))


def print_(
    e: Emitter,
    *items: Sugar,
    sep: Sugar | None = None,
    end: Sugar | None = None,
    flush: Sugar | None = None,
) -> Sugar:
    sep, end = unless_none(e, sep), unless_none(e, end)
    separator = sep.as_value(e, e.span) if sep else e.constant(" ")
    if any(isinstance(each, Spread) for each in items):
        lists = [
            each.items if isinstance(each, Spread) else displays.list_of(e, [each])
            for each in items
        ]
        texts = [
            displays.collect(e, "list", e.wrap(v).iterate(e, e.span), lambda item: [str_(e, item)])
            for v in lists
        ]
        items = (e.wrap(e.op("aten::join", separator, displays.concatenate(e, texts))),)
    values = [strings.printable(e, each, e.span) for each in items]
    if sep is None and end is None:
        return e.wrap(e.op("prim::Print", *values))
    return e.wrap(e.op("py::print", separator, end.as_value(e, e.span) if end else "\n", *values))


def warn(
    e: Emitter, message: Sugar, category: Sugar | None = None, stacklevel: Sugar | None = None
) -> Sugar:
    """`warnings.warn`. `stacklevel` is ignored, since a script has no Python frames."""
    if isinstance(message, exception_values.NewException):
        category = exception_values.ExceptionClass(message.kind)
        message = e.wrap(message.message)
    text = str_(e, message).as_value(e, e.span)
    category = unless_none(e, category) or exception_values.ExceptionClass(UserWarning)
    kind = category.kind if isinstance(category, exception_values.ExceptionClass) else Exception
    if not issubclass(kind, Warning):
        raise category.refuse("is not a class of warnings", e.span)
    if kind is UserWarning:
        return e.wrap(e.op("aten::warn", text))
    return e.wrap(e.op("py::warn", text, exception_name(kind)))


def len_(e: Emitter, operand: Sugar, /) -> Sugar:
    return e.wrap(operand.length(e, e.span))


def abs_(e: Emitter, operand: Sugar, /) -> Sugar:
    if own := _own_method(e, operand, "__abs__"):
        return own
    is_tensor = isinstance(operand.as_value(e, e.span).type, types.TensorType)
    return e.call_operator(["aten::abs" if is_tensor else "prim::abs"], [operand], {})


def pow_(e: Emitter, base: Sugar, exp: Sugar, mod: Sugar | None = None) -> Sugar:
    if mod is None:
        return arithmetic.binary(e, "**", base, exp, e.span)
    return e.call_operator(["py::modular_power"], [base, exp, mod], {})


def in_base(name: str, e: Emitter, operand: Sugar, /) -> Sugar:
    """`hex` or `oct`, for which TorchScript's classes may have a method."""
    return _own_method(e, operand, f"__{name}__") or e.call_operator(
        [f"aten::{name}"], [operand], {}
    )


def round_(e: Emitter, number: Sugar, ndigits: Sugar | None = None) -> Sugar:
    if (ndigits := unless_none(e, ndigits)) is None:
        return e.call_operator(["aten::round"], [number], {})
    return e.call_operator(["py::round"], [number, ndigits], {})


def hash_(e: Emitter, operand: Sugar, /) -> Sugar:
    value = operand.as_value(e, e.span)
    cls = value.type.python_class if isinstance(value.type, types.ClassType) else None
    if cls is not None and getattr(cls, "__hash__", None) is None:
        raise operand.refuse("is unhashable", e.span, "give its class a `__hash__`")
    objects.compile_methods(value.type, ("__hash__",), e.span)
    if eager_types.is_tuple(e, value):
        value = e.op("py::tuple", value)
    return e.wrap(e.op("aten::hash", value))


def slice_(
    e: Emitter, first: Sugar, stop: Sugar | None = None, step: Sugar | None = None, /
) -> Sugar:
    bounds = (first, stop, step) if stop else (None, first, None)
    return SliceValue([each.as_value(e, e.span) if each else e.constant(None) for each in bounds])


def list_(e: Emitter, iterable: Sugar | None = None, /) -> Sugar:
    known = iterable.known_items(e) if iterable else ()
    if known is not None:
        if not all(each.is_first_class for each in known):
            return StaticTuple(known)
        return e.wrap(displays.list_of(e, known, displays.hinted("list", e.expected)))
    assert iterable is not None
    items = displays.as_list(e, iterable, e.span)
    is_new = not iterable.is_first_class or items is not iterable.as_value(e, e.span)
    return e.wrap(items if is_new else displays.concatenate(e, [items]))


def tuple_(e: Emitter, iterable: Sugar | None = None, /) -> Sugar:
    known = iterable.known_items(e) if iterable else ()
    if known is not None:
        return displays.tuple_of(e, known)
    assert iterable is not None
    return e.wrap(e.op("py::tuple", displays.as_list(e, iterable, e.span)))


def set_(e: Emitter, iterable: Sugar | None = None, /) -> Sugar:
    if iterable is None:
        return e.wrap(displays.construct(e, "set", [], displays.hinted("set", e.expected)))
    result = e.op("py::set", displays.as_list(e, iterable, e.span))
    displays.check_keys(result.type, e.span)
    return e.wrap(result)


def frozenset_(e: Emitter, iterable: Sugar | None = None, /) -> Sugar:
    """A set, which is refused where the two would differ: `|=` makes a new frozenset."""
    at, members = e.span, set_(e, iterable).as_value(e, e.span)

    def check_unchanged() -> None:
        if mutation.changers(mutation.after(members.node), members):
            raise CompileError("a `frozenset` cannot be changed in place", at, help="use a `set`")

    e.defer(check_unchanged)
    return e.wrap(members)


def dict_(e: Emitter, source: Sugar | None = None, /, **entries: Sugar) -> Sugar:
    result = assignment.dict_from(e, source, entries, displays.hinted("dict", e.expected))
    is_same = source is not None and source.is_first_class and source.as_value(e, e.span) is result
    return e.wrap(e.op("aten::copy", result) if is_same else result)


def copy(e: Emitter, operand: Sugar, /) -> Sugar:
    value: Value = operand.as_value(e, e.span)
    if isinstance(value.type, types.ClassType | types.UnionType):
        raise operand.refuse("cannot be copied", e.span)
    if isinstance(value.type, types.ListType | types.DictType | types.SetType):
        return operand.attr(e, "copy", e.span).call(e, (), {}, e.span)
    return operand


def assert_(e: Emitter, condition: Sugar, message: Sugar | None = None) -> Sugar:
    def fail() -> None:
        text = message if message and message.is_first_class else e.literal("")
        e.fail(str_(e, text).as_value(e, e.span), "builtins.AssertionError")

    flow.branch(e, condition.truth(e, e.span), lambda: None, fail)
    return e.literal(None)


def fork(
    e: Emitter, function: SugaredValue, /, *args: SugaredValue, **kwargs: SugaredValue
) -> SugaredValue:
    """`fork`. The call is emitted aside, and becomes a graph that takes the values it uses."""
    aside, before = Block(), e.state.copy()
    try:
        with e.at(aside):
            aside.outputs = [function.call(e, args, kwargs, e.span).as_value(e, e.span)]
    except PathEnded:
        for node in aside.nodes:
            node.move_before(e.before)
        raise
    e.state, call = before, Subgraph(aside.nodes)
    call.set_outputs(aside.outputs)
    graph = call.graph
    holder = Node("prim::fork")
    holder.blocks.append(aside)
    holder.remove()  # so that the values which the block read lose those uses
    tidy(graph)
    future = types.FutureType(types.erase(graph.outputs[0].type))
    narrowing.forget_attributes(e, None)
    return e.wrap(e.node("prim::fork", call.inputs, [future], Subgraph=graph).output)
