"""Operators as Python callables.

The compiler knows these objects by `__minijit_operator__` and `__minijit_namespace__`. Outside a
script, a call is matched as one in a script would be, on the types of the values, and the small
graph that results is kept for the next call with the same types.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.boundary.crossing import Crossing
from minijit.diagnostics import CompileError, did_you_mean, execution_error
from minijit.ir import Builder, Function, Graph
from minijit.matching import emit_builtin_call
from minijit.matching.spellings import respell
from minijit.registry import REGISTRY
from minijit.registry.decomposition import Proxy
from minijit.tiers.executor import Executor
from minijit.types import Type
from minijit.values import Device

_LONGEST_TUPLE = 64  # a longer list is never converted item by item


class Operator:
    """Every overload of one name."""

    def __init__(self, name: str) -> None:
        self.__minijit_operator__ = name
        self.__name__ = name.partition("::")[2]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        name, values = self.__minijit_operator__, (*args, *kwargs.values())
        for value in values:
            first = value[0] if type(value) in (list, tuple) and value else value
            if type(first) is Proxy:  # the caller is a decomposition that is being traced
                return first.call(name, *args, **kwargs)
        overloads, keywords = len(REGISTRY.operators_for(name)), tuple(kwargs)
        given = tuple(map(_type_of, values))
        run = _runner(name, overloads, given, keywords)
        if isinstance(run, CompileError):
            # As a tuple, `[1, 2]` can also become a list of floats, and `[]` a list of anything.
            given = tuple(map(_as_display, values, given))
            run = _runner(name, overloads, given, keywords)
        if isinstance(run, CompileError):
            error = execution_error(TypeError, run.message)
            error.notes, error.help = list(run.notes), run.help
            raise error
        crossing, what = Crossing(), f"an argument of `{self.__name__}`"
        arguments = [crossing.to_script(value, type, what) for value, type in zip(values, given)]
        try:
            with np.errstate(all="ignore"):
                result = run(*arguments)
        finally:
            crossing.write_back()
        if kwargs.get("out") is not None:
            _check_shapes(kwargs["out"], result)
        return result

    def __getattr__(self, overload: str) -> Operator:
        """`add.Tensor`, or `relu.default`. The arguments alone still choose the overload."""
        name = vars(self).get("__minijit_operator__", "")
        if overload not in [
            each.schema.overload or "default" for each in REGISTRY.operators_for(name)
        ]:
            raise AttributeError(f"`{name}` has no overload `{overload}`")
        return self

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        overloads = REGISTRY.operators_for(self.__minijit_operator__)
        return "\n".join(f"{each.schema}\n    {each.doc}" for each in overloads)

    def __repr__(self) -> str:
        return f"<minijit operator {self.__minijit_operator__}>"


def _check_shapes(out: Any, result: Any) -> None:
    """PyTorch would resize `out`, which an ndarray does not allow."""
    pairs = zip(out, result) if isinstance(result, tuple) else [(out, result)]
    for given, made in pairs:
        if isinstance(made, np.ndarray) and tuple(given.shape) != made.shape:
            message = f"`out` must have the shape {list(made.shape)}, not {list(given.shape)}"
            raise execution_error(RuntimeError, message)


def _type_of(value: Any) -> Type:
    if isinstance(value, np.generic):
        return types.type_of(value.item())
    if isinstance(value, list | tuple | range):
        items = set(map(_type_of, value))
        if len(items) > 1 and (mixed := _widest(items)):
            items = {mixed}
        if len(items) > 1:
            return types.TupleType(tuple(map(_type_of, value)))
        return types.ListType(items.pop() if items else types.FLOAT)
    if hasattr(value, "__dlpack__") and not isinstance(value, type):
        return types.TENSOR
    if isinstance(value, np.random.Generator):
        return types.GENERATOR
    known = types.type_of(value)
    return types.INT if known is types.ANY and dtypes.code_of(value) is not None else known


def _widest(items: set[Type]) -> Type | None:
    """The type that holds numbers of different kinds, or nested lists of them."""
    if all(isinstance(each, types.ListType) for each in items):
        element = _widest({each.parts[0] for each in items})
        return element and types.ListType(element)
    return max(items, key=types.NUMBERS.index) if items <= set(types.NUMBERS) else None


def _as_display(value: Any, type: Type) -> Type:
    if isinstance(type, types.ListType) and len(value) <= _LONGEST_TUPLE:
        return types.TupleType(tuple(map(_type_of, value)))
    return type


@functools.lru_cache(maxsize=4096)
def _runner(
    name: str, _overloads: int, given: tuple[Type, ...], keywords: tuple[str, ...]
) -> Callable[..., Any] | CompileError:
    """The count of overloads is part of the key, since users can register more."""
    graph = Graph()
    inputs = [graph.block.add_input(type) for type in given]
    build, count = Builder(graph.block), len(inputs) - len(keywords)
    try:
        call = respell(build, name, inputs[:count], dict(zip(keywords, inputs[count:])))
        result = emit_builtin_call(build, *call)
    except CompileError as error:
        return error
    assert result is not None
    graph.block.outputs = [result]
    run = Executor(Function.of_graph(name, graph), "interpreter").run
    operator = result.node.operator
    if operator is not None and [r.type_text for r in operator.schema.returns] == ["ScalarType"]:
        return lambda *arguments: dtypes.from_code(run(*arguments))
    if result.type == types.ListType(types.TENSOR):
        # As in eager PyTorch. numpy would take a list of indices for one index.
        return lambda *arguments: tuple(run(*arguments))
    return run


class Namespace:
    """The operators whose names start with a prefix. With none, the namespaces themselves."""

    def __init__(self, prefix: str) -> None:
        self.__minijit_namespace__ = prefix

    def __getattr__(self, name: str) -> Any:
        prefix = vars(self).get("__minijit_namespace__")
        if prefix == "" and not name.startswith("__"):
            found: Any = Namespace(f"{name}::")
        elif prefix and _may_be_operator(name) and prefix + name in REGISTRY:
            found = Operator(prefix + name)
        else:
            hint = "" if name.startswith("_") else did_you_mean(name, dir(self))
            raise AttributeError(f"there is no operator `{prefix}{name}`{hint and '; '}{hint}")
        setattr(self, name, found)
        return found

    def __dir__(self) -> list[str]:
        prefix = self.__minijit_namespace__
        names = (name.removeprefix(prefix) for name in REGISTRY.names() if name.startswith(prefix))
        return sorted({name.partition("::")[0] for name in names})

    def __repr__(self) -> str:
        return f"<minijit operators {self.__minijit_namespace__}*>"


def _may_be_operator(name: str) -> bool:
    """What Python's own machinery asks of a module is not worth loading the library for."""
    return name not in ("__path__", "__all__", "__wrapped__", "__minijit_operator__")


def module_attributes(
    names: dict[str, Any],
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a module that stands for a namespace."""
    namespace = Namespace(names["__minijit_namespace__"])
    return functools.partial(getattr, namespace), lambda: sorted({*names, *dir(namespace)})


class _DeviceClass(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return aten.device(*args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Device)


class device(metaclass=_DeviceClass):
    """Names a device. Tensors are only ever on the CPU."""

    __minijit_operator__ = "aten::device"


aten = Namespace("aten::")
ops = Namespace("")
