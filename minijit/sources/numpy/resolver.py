"""What names and values mean in numpy code: its Resolver and its dialect."""

from __future__ import annotations

import builtins
import dataclasses
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.builtin_types import package_of
from minijit.diagnostics import CompileError, Span
from minijit.frontend.builtins import builtin_names, reflection
from minijit.frontend.definitions import Definition
from minijit.frontend.emit import conditions, flow
from minijit.frontend.parsing import syntax
from minijit.frontend.resolver import FirstOf, Resolver
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue, Unusable
from minijit.frontend.sugar.callables import Builtin
from minijit.frontend.sugar.first_class import Constant, Variable
from minijit.frontend.sugar.functions import SourceFunction
from minijit.ir import Function, Graph, Value
from minijit.sources.numpy import arrays, finishing, operands, scalars, snapshots, sugar, table
from minijit.sources.numpy.arrays import ArrayType
from minijit.sources.numpy.library import numbers
from minijit.sources.python import live_objects
from minijit.sources.pytorch.python_resolver import PythonResolver
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_MOST_CASES = 8  # of a variable: one whose rank grows in a loop would have no end of them
_DESCRIBING = (np.dtype, np.finfo, np.iinfo, np.result_type, np.issubdtype, np.promote_types)


@dataclass(frozen=True)
class NumpyDialect(scalars.Choices):
    reads_annotations: bool = False  # as Python does not
    widens_ints_in_lists: bool = False

    def lookup(self, e: Emitter, name: str, at: Span) -> SugaredValue | None:
        """A variable that may be unset starts as None, and is checked when it is read."""
        scope, key = e.scope.function, e.find(name)
        if (
            scope.parent
            or name not in scope.definition.local_names
            or (key and key[0] is not scope)
        ):
            return None
        held, variable = key and e.state.variables[key], (scope.definition.syntax.span, name)
        if variable not in self.unset:
            if held is None or isinstance(held, flow.MayBeUnset):
                self.unset.add(variable)
                raise scalars.CompileAgainError
        elif isinstance(held, Variable):
            is_set = conditions.is_none(e, held.load(e, at), True, at)
            e.require(is_set, f"`{name}` has not been set", "builtins.UnboundLocalError")
        return None

    def wrap(self, e: Emitter, value: Value) -> SugaredValue | None:
        type = value.type
        if isinstance(type, ArrayType) or operands.is_one_of_several(type):
            return sugar.ArrayValue(value)
        if type in arrays.NUMBER_DTYPES:
            return sugar.NumberValue(value)
        if type == types.TENSOR:
            raise CompileError("numpy code does not know this array's dtype and rank", e.span)
        return sugar.IndexedList(value) if isinstance(type, types.ListType) else None

    def unify(self, first: Type, second: Type) -> Type | None:
        """Numbers and arrays join to a union, if a test at run time can tell its members apart."""
        if isinstance(first, types.TupleType) and isinstance(second, types.TupleType):
            parts = [self.unify(*pair) for pair in zip(first.parts, second.parts)]
            if len(first.parts) == len(second.parts) and all(parts):
                return first.with_parts(tuple(filter(None, parts)))
        both = types.union((first, second))
        if not operands.is_one_of_several(types.without_none(both)):
            return types.unify(first, second)
        own = [each for each in both.parts if isinstance(each, ArrayType)]
        are_distinct = len({(arrays.held(each.dtype), each.ndim) for each in own}) == len(own)
        return both if are_distinct and len(both.parts) <= _MOST_CASES else None

    def finish(self, function: Function, graph: Graph) -> None:
        finishing.finish(self, graph)


class NumpyResolver(Resolver):
    """Gives numpy's objects, and some builtins, their meaning. It comes before the live Resolver.

    One serves one attempt at a function, and all the functions that it calls.
    """

    def __init__(
        self, dialect: NumpyDialect, taken: dict[int, Any], users: Resolver | None
    ) -> None:
        self._dialect, self._taken = dialect, taken
        self._users = [users] if users else []
        self.live = PythonResolver({})
        self.live.claim = self._meaning

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return _builtins().get(name)

    def definition(self, snapshot: snapshots.Snapshot) -> Definition:
        resolver = FirstOf(*self._users, self.live.for_scope(snapshot.names), self)
        node, at = snapshot.syntax, snapshot.syntax.span
        unset = sorted(name for function, name in self._dialect.unset if function == at)
        first = (
            syntax.Assign(at, [syntax.Name(at, each)], syntax.Literal(at, None)) for each in unset
        )
        node = dataclasses.replace(node, body=[*first, *node.body])
        return Definition(node, resolver, defaults=snapshot.defaults, dialect=self._dialect)

    def _meaning(self, obj: Any) -> SugaredValue | None:
        """What a live object means, if not what it does in TorchScript."""
        if snapshots.is_numpy_code(obj):
            snapshot = snapshots.take(obj, self._taken)
            if snapshot is not obj:
                return self.live.resolve_object(snapshot, snapshot.syntax.span)
            return _Callee(obj.qualified_name, lambda: self.definition(obj))
        if type(obj) is np.ndarray or isinstance(obj, np.generic):
            is_held = obj.dtype in arrays.DTYPES
            return _Global(obj) if is_held else Unusable(f"numpy code has no dtype {obj.dtype}")
        if type(obj) in (tuple, list, dict) and any(map(_is_numpys, operands.leaves(obj))):
            return live_objects.Collection(obj, self.live)
        if id(obj) in _entries():
            return sugar.Function(_entries()[id(obj)])
        if any(obj is each for each in _DESCRIBING):
            return Builtin(obj.__name__, functools.partial(_describe, obj))
        if obj is np.errstate:
            return Builtin("errstate", _errstate)
        if _is_numpys(obj):
            is_scalar_type = isinstance(obj, type) and issubclass(obj, np.generic)
            if is_scalar_type or isinstance(obj, _DESCRIBING[:3]):
                return sugar.Description(obj)
            home = getattr(obj, "__module__", "").removeprefix("numpy")
            return sugar.Function(
                f"{home}.{getattr(obj, '__name__', type(obj).__name__)}".lstrip(".")
            )
        name = getattr(obj, "__name__", None) if callable(obj) else None
        if name and package_of(obj) in ("math", "cmath"):
            own = builtin_names.in_library(package_of(obj), name)
            return own and sugar.OnNumbers(own, package_of(obj), name)
        return _builtins().get(name) if name and vars(builtins).get(name) is obj else None


def _is_numpys(obj: Any) -> bool:
    homes = package_of(obj), package_of(type(obj))
    return (
        isinstance(obj, np.ufunc)
        or ("numpy" in homes and not isinstance(obj, np.ndarray))
        or type(obj) is np.ndarray
    )


@functools.cache
def _entries() -> dict[int, str]:
    """The name of each of the table's functions, by its id. Methods are reached as attributes."""
    names = [each for each in sorted(table.names()) if not each.startswith(("<", "ndarray."))]
    found = {name: table.in_numpy(name) for name in names}
    return {
        id(v): name
        for name, v in found.items()
        if not isinstance(getattr(v, "__self__", None), np.ufunc)
    }


@dataclass(frozen=True, eq=False)
class _Global(SugaredValue):
    """An array or one of numpy's scalars, which is known when compiling."""

    obj: Any

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        if isinstance(self.obj, np.generic):
            return operands.sugar_of(e, self.obj, at)
        tensor = self._constant.as_value(e, at)
        return e.wrap(e.cast(tensor, ArrayType(self.obj.dtype, self.obj.ndim)))

    @functools.cached_property
    def _constant(self) -> Constant:
        array = self.obj.view(arrays.held(self.obj.dtype)).copy("K")
        array.flags.writeable = False
        return Constant(array)


class _Callee(SourceFunction):
    """A function that is numpy code. Each call is inlined, unless it is recursive."""

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self._call_specialised(e, args, kwargs, at)


def _describe(function: Any, e: Emitter, /, *args: SugaredValue) -> SugaredValue:
    """Call one of numpy's functions of dtypes, while compiling."""

    def known(argument: SugaredValue) -> Any:
        given = operands.operand_of(e, argument)
        if isinstance(given, arrays.Array) and function is np.result_type:
            return given.dtype
        return operands.static(e, given, "a dtype")

    try:
        return operands.sugar_of(e, function(*map(known, args)), e.span)
    except (TypeError, ValueError) as error:
        raise CompileError(f"in this call to `np.{function.__name__}`: {error}", e.span) from None


def _errstate(e: Emitter, /, **options: SugaredValue) -> SugaredValue:
    if any(e.constant_of(each, "this setting", e.span) != "ignore" for each in options.values()):
        raise CompileError("numpy code can only ignore floating-point errors", e.span)
    return reflection.NoEffect()


@functools.cache
def _builtins() -> dict[str, SugaredValue]:
    def usual(name: str) -> Any:
        return builtin_names.resolve(name)

    emits: dict[str, Any] = {
        "bool": numbers.bool_,
        "min": functools.partial(numbers.extreme, "min"),
        "max": functools.partial(numbers.extreme, "max"),
    }
    for kind in (types.INT, types.FLOAT, types.COMPLEX):
        converting = Builtin(kind.python, functools.partial(numbers.number, kind), type=kind)
        emits[kind.python] = functools.partial(sugar.on_numbers, converting)
    return {
        **{name: dataclasses.replace(usual(name), emit=emit) for name, emit in emits.items()},
        **{name: sugar.OnNumbers(usual(name)) for name in ("range", "chr", "bin", "hex", "oct")},
        "divmod": Builtin("divmod", numbers.divmod_),
        "round": Builtin(
            "round", lambda e, *args, **kwargs: table.call(e, "<round>", args, kwargs)
        ),
        "type": Unusable("`type` is not supported in numpy code", help="use `isinstance`"),
    }
