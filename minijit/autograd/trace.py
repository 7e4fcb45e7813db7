"""Writes the operator calls of one run as a straight graph, which is right while its guards hold.

A number that may differ in another run, such as a size that varies or what `item` gives, is an
`Int` or a `Float`: the number itself, which also knows its value in the graph. A decision that
rests on one adds a guard. The graph changes nothing outside itself and gives the conjunction of
its guards, so a run in which one fails is simply thrown away.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from minijit import types
from minijit.analysis.transfer import transfer
from minijit.autograd.tensors import Tensor
from minijit.ir import Builder, Graph, Node, Value
from minijit.matching import emit_op
from minijit.registry import Operator
from minijit.registry.inference import Unknown
from minijit.types import TensorType, Type
from minijit.values import Device, Instance

MOST_CALLS = 20_000  # loops are unrolled, and compiling more would not pay
_LITERALS = (int, float, bool, complex, str, type(None), Device)


class Symbol:
    """A number that is computed in a trace."""

    trace: Trace
    value: Value


class Int(Symbol, int):
    def __gt__(self, turn: int) -> bool:
        """The interpreter asks this of a loop's number of turns."""
        return bool(self.trace.fixed(self) > turn)


class Float(Symbol, float):
    pass


def plain(value: Any) -> Any:
    """A number without its place in the trace. This adds no guard."""
    return int(value) if type(value) is Int else float(value) if type(value) is Float else value


@dataclass(slots=True, eq=False)
class Traced:
    """A tensor in the trace. Its type has the sizes that are the same in every run."""

    value: Value
    type: TensorType
    sizes: dict[int, int]  # the others, by dimension, once they have been asked for


class Trace:
    """A graph that is being written. Once it is abandoned, every method only passes values on."""

    def __init__(self, is_wanted: bool) -> None:
        self.graph = Graph()
        self.build = Builder(self.graph.block)
        self.is_open = is_wanted
        self.abandoned_for = ""
        self.has_symbols = False
        self._guards: dict[Any, Value] = {}
        self._numbers: dict[Any, Any] = {}  # the results of calls on numbers
        self._calls = 0
        self._has_drawn = self._has_read_elements = False

    def abandon(self, reason: str) -> None:
        if self.is_open:
            self.is_open, self.abandoned_for = False, reason

    # What comes from outside.

    def input(self, array: Any, sizes: Sequence[int | None]) -> Traced | None:
        """A tensor that is given to each run, with those of its sizes that never change."""
        if not self.is_open:
            return None
        value = self.graph.block.add_input(types.TENSOR)
        traced = Traced(value, TensorType(array.dtype, tuple(sizes)), {})
        if any(each is not None for each in sizes):
            # Code is specialised only to the ranks of its arguments, so a view tells it the rest.
            shape = [self._size(traced, dim, size) for dim, size in enumerate(array.shape)]
            listed = self._value(shape, types.ListType(types.INT))
            traced.value = emit_op(self.build, "aten::view", value, listed)
        return traced

    def number(self, number: int | float) -> Any:
        """A number that is given to each run."""
        if not self.is_open:
            return number
        return self._symbol(number, self.graph.block.add_input(types.type_of(number)))

    def constant(self, array: Any) -> Traced | None:
        if not self.is_open:
            return None
        view, type = array.view(), TensorType(array.dtype, array.shape)
        view.flags.writeable = False
        return Traced(self.build.constant(view, type), type, {})

    def copy_first(self, input: Traced) -> None:
        """Make the graph work on a copy of an input, because it writes to it."""
        value, uses = input.value, list(input.value.uses)
        input.value = emit_op(Builder(value.node.next), "aten::clone", value)
        for user, index in uses:
            user.set_input(index, input.value)

    # Numbers.

    def size(self, tensor: Tensor, dim: int) -> int:
        size: int = tensor.array.shape[dim]
        if not self.is_open or tensor.traced is None:
            return size
        return self._size(tensor.traced, dim % tensor.ndim, size)

    def _size(self, traced: Traced, dim: int, size: int) -> int:
        assert traced.type.shape is not None
        if traced.type.shape[dim] is not None:
            return size
        if dim not in traced.sizes:
            # Next to the tensor's definition, so that asking does not keep the tensor alive.
            build = Builder(traced.value.node.next)
            traced.sizes[dim] = self._symbol(size, emit_op(build, "aten::size", traced.value, dim))
        return traced.sizes[dim]

    def _symbol(self, number: Any, value: Value) -> Any:
        symbol: Symbol = Int(number) if type(number) is int else Float(number)
        symbol.trace, symbol.value, self.has_symbols = self, value, True
        return symbol

    def fixed(self, value: Any) -> Any:
        """The value with plain numbers, which are guarded. Lists and objects change in place."""
        return self.without_symbols(value, self._fix) if self.has_symbols else value

    def _fix(self, symbol: Any) -> Any:
        number = plain(symbol)
        if self.is_open and symbol.trace is self and symbol.value not in self._guards:
            if number == 0 and type(number) is float:  # `==` cannot tell 0.0 from -0.0
                self.abandon("it needs the exact value of a float")
            self._guard(symbol.value, emit_op(self.build, "aten::eq", symbol.value, number))
        return number

    @staticmethod
    def without_symbols(value: Any, replace: Any = plain) -> Any:
        seen: set[int] = set()

        def visit(value: Any) -> Any:
            if isinstance(value, Symbol):
                return replace(value)
            if isinstance(value, tuple):
                return tuple.__new__(type(value), map(visit, value))
            if isinstance(value, Instance) and not value.type.is_module:
                visit(value.fields)
            elif isinstance(value, list | dict) and id(value) not in seen:
                seen.add(id(value))
                for key in range(len(value)) if isinstance(value, list) else value:
                    value[key] = visit(value[key])
            return value

        return visit(value)

    def _guard(self, key: Any, condition: Value) -> None:
        if self._has_drawn and self._has_read_elements:
            # To draw again whenever a guard fails would change the distribution.
            self.abandon("it may branch on a random number")
        self._guards[key] = condition

    def all_guards(self) -> Value:
        holds = self.build.constant(True)
        for each in self._guards.values():
            holds = emit_op(self.build, "aten::__and__", holds, each)
        return holds

    # Calls.

    def call_on_numbers(self, operator: Operator, arguments: Sequence[Any], result: Any) -> Any:
        """Record a call that takes and gives only numbers."""
        if not self.is_open:
            return result
        key = operator, *map(_identity, arguments)
        if key not in self._numbers:
            self._numbers[key] = self.call(operator, arguments, result)
        return self._numbers[key]

    def call(self, operator: Operator, arguments: Sequence[Any], result: Any) -> Any:
        """Record a call, and give its result with the numbers in it traced."""
        self._calls += 1
        if self._calls > MOST_CALLS:
            self.abandon(f"it runs more than {MOST_CALLS:,} operators")
        if not self.is_open:
            return result
        schema = operator.schema
        try:
            inputs = [self._value(*each) for each in zip(arguments, _types_of(schema), strict=True)]
        except (TypeError, ValueError):
            self.abandon(f"it calls `{operator.name}` with arguments that a trace cannot hold")
            return result
        declared = [each.type for each in schema.returns]
        node = self.build.node(operator.name, inputs, declared, operator)
        results = result if len(declared) > 1 else [result][: len(declared)]
        facts = transfer(node, [_fact(each) for each in arguments], declared)
        traced = [self._result(node, *each) for each in zip(results, node.outputs, facts)]
        self._has_drawn |= operator.contract.side_effects and bool(declared)
        return tuple(traced) if len(declared) > 1 else traced[0] if traced else None

    def _value(self, argument: Any, formal: Type) -> Value:
        if type(argument) is Tensor and argument.traced is not None:
            return argument.traced.value
        if isinstance(argument, Symbol) and argument.trace is self:
            return argument.value
        if type(argument) is list:
            (listed,) = (each for each in types.members(formal) if isinstance(each, types.ListType))
            items = [self._value(each, listed.element) for each in argument]
            is_generic = isinstance(listed.element, types.TypeVariable)
            (element,) = {each.type for each in items} if is_generic else [listed.element]
            return self.build.list_of(items, element)
        if type(argument) not in _LITERALS:
            raise TypeError
        return self.build.constant(argument)

    def _result(self, node: Node, result: Any, value: Value, fact: Any) -> Any:
        if type(result) is Tensor:
            if result.traced is None:
                is_known = isinstance(fact, TensorType) and fact.ndim == result.ndim
                shape = fact.shape if is_known else (None,) * result.ndim
                result.traced = Traced(value, TensorType(result.dtype, shape), {})
        elif type(result) is list and all(type(each) is Tensor for each in result):
            items = self.build.node("prim::ListUnpack", [value], [types.TENSOR] * len(result))
            facts = fact if type(fact) is list else [None] * len(result)
            for each in zip(result, items.outputs, facts):
                self._result(node, *each)
        elif type(result) in (bool, int, float):
            self._has_read_elements |= any(isinstance(v.type, TensorType) for v in node.inputs)
            value = self.build.cast(value, types.type_of(result))
            if type(result) is not bool:
                return self._symbol(result, value)
            self._guard(value, value if result else emit_op(self.build, "aten::__not__", value))
        else:
            self.abandon(f"it calls `{node.kind}`, whose result a trace cannot hold")
        return result


def _types_of(schema: Any) -> list[Type]:
    return [each.type for each in schema.arguments]


def _identity(argument: Any) -> Any:
    if type(argument) is list:
        return tuple(map(_identity, argument))
    return argument.value if isinstance(argument, Symbol) else repr(argument)


def _fact(argument: Any) -> Any:
    """What type inference may assume of an argument."""
    if type(argument) is Tensor:
        return argument.traced and argument.traced.type
    if isinstance(argument, Symbol):
        return Unknown(argument.value.type)
    return [_fact(each) for each in argument] if type(argument) is list else argument
