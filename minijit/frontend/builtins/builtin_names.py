"""The names that the language itself defines, and the functions of Python's own modules."""

from __future__ import annotations

import builtins as python_builtins
import functools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.frontend.builtins import basics, iterables, iterators, ordering, reductions, reflection
from minijit.frontend.classes import script_class
from minijit.frontend.emit import arithmetic
from minijit.frontend.sugar import callables, exception_values, namespaces, tensors
from minijit.frontend.sugar.base import ELLIPSIS, SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.registry import REGISTRY

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_OWN_GENERICS = """
    List Dict Set Tuple Optional Union Final Future Callable Literal Annotated ClassVar TypeAlias
"""
# The names in `typing` and `collections.abc`, and the generic that each stands for.
GENERICS = {
    **{name: name for name in _OWN_GENERICS.split()},
    **dict.fromkeys(("Sequence", "MutableSequence", "Iterable", "Collection"), "List"),
    **dict.fromkeys(("Mapping", "MutableMapping", "OrderedDict"), "Dict"),
    **dict.fromkeys(("FrozenSet", "AbstractSet", "MutableSet"), "Set"),
}
_PLAIN_TYPES = {
    "Any": types.ANY,
    "object": types.ANY,
    "NoneType": types.NONE,
    "number": types.NUMBER,
    "Device": types.DEVICE,
    "Generator": types.GENERATOR,
}
# The builtins that are just the operator of their name.
_OPERATORS = "aten::bin aten::chr aten::divmod aten::ord aten::wait prim::id prim::rangelist"
_SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "matmul": "@", "and_": "&", "or_": "|", "xor": "^"},
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}


def resolve(name: str) -> SugaredValue | None:
    kind = vars(python_builtins).get(name)
    if isinstance(kind, type) and issubclass(kind, BaseException):
        return exception_values.ExceptionClass(Exception if kind is BaseException else kind)
    return _names().get(name)


def _operator(symbol: str, e: Emitter, left: SugaredValue, right: SugaredValue, /) -> SugaredValue:
    own = arithmetic.overridden(e, symbol, left, right)
    return own or arithmetic.binary(e, symbol, left, right, e.span)


def _tensor(e: Emitter, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
    return tensors.TensorClass("FloatTensor").call(e, args, kwargs, e.span)


def _builtins() -> Iterator[callables.Builtin]:
    on_values: dict[str, Callable[..., SugaredValue]] = {
        "abs": basics.abs_,
        "callable": reflection.callable_,
        "enumerate": iterables.enumerate_,
        "filter": iterables.filter_,
        "fork": basics.fork,
        "format": basics.format_,
        "getattr": reflection.getattr_,
        "hasattr": reflection.hasattr_,
        "hash": basics.hash_,
        "hex": functools.partial(basics.in_base, "hex"),
        "iter": iterables.iter_,
        "len": basics.len_,
        "map": iterables.map_,
        "max": functools.partial(ordering.extreme, "max"),
        "min": functools.partial(ordering.extreme, "min"),
        "oct": functools.partial(basics.in_base, "oct"),
        "pow": basics.pow_,
        "print": basics.print_,
        "range": iterables.make_range,
        "repr": basics.repr_,
        "reversed": iterables.reversed_,
        "round": basics.round_,
        "setattr": reflection.setattr_,
        "slice": basics.slice_,
        "sorted": ordering.sorted_,
        "sum": reductions.sum_,
        "super": reflection.super_,
        "type": reflection.type_,
        "zip": iterables.zip_,
    }
    on_syntax: dict[str, Callable[..., SugaredValue]] = {
        **{name: functools.partial(reductions.search, name) for name in ("any", "all", "next")},
        "annotate": reflection.annotate,
        "isinstance": reflection.isinstance_,
        "unchecked_cast": reflection.unchecked_cast,
        "uninitialized": reflection.uninitialized,
    }
    yield from (callables.Builtin(name, emit) for name, emit in on_values.items())
    yield from (
        callables.Builtin(name, emit, takes_syntax=True) for name, emit in on_syntax.items()
    )


def _classes() -> Iterator[callables.Builtin]:
    """The names of types, of which some can also be called."""
    for type in (types.INT, types.FLOAT, types.COMPLEX):
        yield callables.Builtin(type.python, functools.partial(basics.number, type), type=type)
    yield callables.Builtin("bool", basics.bool_, type=types.BOOL)
    yield callables.Builtin("str", basics.str_, type=types.STR)
    yield callables.Builtin("Tensor", _tensor, type=types.TENSOR)
    yield callables.Builtin("list", basics.list_, generic="List")
    yield callables.Builtin("tuple", basics.tuple_, generic="Tuple")
    yield callables.Builtin("dict", basics.dict_, generic="Dict")
    yield callables.Builtin("set", basics.set_, generic="Set")
    yield callables.Builtin("frozenset", basics.frozenset_, generic="Set")
    yield from (callables.Builtin(name, generic=generic) for name, generic in GENERICS.items())
    yield from (callables.Builtin(name, type=type) for name, type in _PLAIN_TYPES.items())


@functools.cache
def _names() -> dict[str, SugaredValue]:
    return {
        **{each.name: each for each in (*_builtins(), *_classes())},
        **{
            each.partition("::")[2]: namespaces.BuiltinFunction(each) for each in _OPERATORS.split()
        },
        "ops": namespaces.BuiltinModule(),
        "Ellipsis": ELLIPSIS,
        "inf": Constant(math.inf),
        "nan": Constant(math.nan),
    }


def in_library(module: str, name: str) -> SugaredValue | None:
    """A function or class of one of Python's modules."""
    emit: Callable[..., SugaredValue] | None = None
    match module.removeprefix("_"), name:
        case "builtins", _:
            return resolve(name)
        case "math", "prod":
            emit = reductions.prod
        case "math" | "cmath", _:
            return _math_function(name)
        case "operator", "itemgetter" | "attrgetter":
            emit = functools.partial(_getter, name)
        case "operator", _ if name in _SYMBOLS:
            emit = functools.partial(_operator, _SYMBOLS[name])
        case "operator", "neg":
            emit = lambda e, operand: arithmetic.unary(e, "-", operand, e.span)  # noqa: E731
        case "functools", "reduce":
            emit = reductions.reduce
        case "functools", "partial":
            emit = lambda e, function, /, *args, **kwargs: callables.Partial(function, args, kwargs)  # noqa: E731
        case "itertools", "chain" | "product":
            emit = getattr(iterables, name)
        case "warnings", "warn":
            emit = basics.warn
        case "copy", "copy":
            emit = basics.copy
        case "dataclasses", "replace":
            emit = script_class.replace_fields
        case "collections", "OrderedDict":
            return resolve("dict")
        case ("contextlib", "nullcontext") | ("minijit.frontend.directives", "strict_fusion"):
            return reflection.NoEffect()
        case "typing", "cast":
            return callables.Builtin(name, reflection.cast, takes_syntax=True)
        case "typing" | "typing_extensions" | "collections.abc", _ if name in (*GENERICS, "Any"):
            return resolve(name)
        case "numbers", "Number" | "Complex" | "Real" | "Integral":
            reals = types.union((types.INT, types.FLOAT, types.BOOL))
            return reflection.TypeName(
                {"Real": reals, "Integral": types.INT}.get(name, types.NUMBER)
            )
        case "minijit.frontend.directives", "is_scripting" | "is_tracing":
            return constant_function(name, name == "is_scripting")
        case "minijit.frontend.directives", "annotate" | "fork" | "wait":
            return resolve(name)
    return callables.Builtin(name, emit) if emit else None


def constant_function(name: str, result: Any) -> SugaredValue:
    """A function whose result is known, so that the branch which it rules out is not compiled."""
    return callables.Builtin(name, lambda e, call: e.literal(result), takes_syntax=True)


def _math_function(name: str) -> SugaredValue | None:
    name = {"remainder": "mathremainder", "phase": "angle", "rect": "polar"}.get(name, name)
    names = [each for each in (f"py::{name}", f"aten::{name}") if each in REGISTRY]

    def emit(e: Emitter, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
        # PyTorch's operators of the same name would give a tensor for a tensor.
        values = [iterators.listed(e, each).as_value(e, e.span) for each in args]
        numbers = [
            basics.number(types.FLOAT, e, e.wrap(each))
            if types.TENSOR in types.members(types.erase(each.type))
            else e.wrap(each)
            for each in values
        ]
        return e.call_operator(names[:1], numbers, kwargs)

    return callables.Builtin(name, emit) if names else None


def _getter(kind: str, e: Emitter, key: SugaredValue, /) -> SugaredValue:
    def get(e: Emitter, key: SugaredValue, owner: SugaredValue, /) -> SugaredValue:
        if kind == "itemgetter":
            return owner.item(e, key, e.span)
        return reflection.getattr_(e, owner, key)

    return callables.Partial(callables.Builtin(kind, get), [key], {})
