"""Guards: entries to compiled code that check a user's arguments against what it was made for.

They skip the boundary and the look-up of a version, which is most of the cost of a small call. If a
guard fails the entry gives NotImplemented, and the caller takes the general way.
"""

from __future__ import annotations

from operator import itemgetter
from typing import Any

import numpy as np

from minijit.analysis.effects import Effects
from minijit.analysis.tensors import is_inferred
from minijit.backends.numpy.names import Names
from minijit.boundary.crossing import Crossing
from minijit.interpreter.calls import Runner
from minijit.ir import Graph, Value
from minijit.types import BOOL, FLOAT, INT, NONE, STR, TensorType
from minijit.values import INT_MAX, INT_MIN

_CLASSES = {INT: "int", FLOAT: "float", BOOL: "bool", STR: "str"}
_GUARDED = """
def direct(*arguments):
    if len(arguments) == {count}:
        [{parameters}] = arguments
        if {checks}:
            result = run({skipped}{parameters})
            return result if {is_ready} else Crossing().to_python(result)
    return NotImplemented
"""


def direct_entry(graph: Graph, run: Runner, skip: int, is_alone: bool) -> Runner | None:
    """A guarded entry, if the graph allows one. Its first `skip` inputs are compiled in.

    `is_alone` is what `is_one_kernel` says of it.
    """
    return _kernel_alone(graph, skip) if is_alone else _guarded(graph, run, skip)


def _guarded(graph: Graph, run: Runner, skip: int) -> Runner | None:
    """An entry whose guard is one generated line of Python. It takes only arrays and scalars."""
    names, parameters, result = Names(), graph.inputs[skip:], graph.outputs[0]
    checks = [_check(value, names) for value in parameters]
    if None in checks:
        return None
    is_tensor = isinstance(result.type, TensorType)
    text = _GUARDED.format(
        count=len(parameters),
        parameters=", ".join(names[value] for value in parameters),
        checks=" and ".join(filter(None, checks)) or True,
        skipped="None, " * skip,
        is_ready="result.flags.writeable" if is_tensor else result.type in (*_CLASSES, NONE),
    )
    scope: dict[str, Any] = {**names.globals, "ndarray": np.ndarray, "Crossing": Crossing}
    scope["run"] = np.errstate(all="ignore")(run)
    exec(text, scope)
    direct: Runner = scope.pop("direct")  # or it would be in a cycle with its globals
    return direct


def _check(parameter: Value, names: Names) -> str | None:
    """The guard of one parameter as a Python expression, or None if it is of another kind."""
    name, type = names[parameter], parameter.type
    if isinstance(type, TensorType) and is_inferred(parameter):
        form = f"{name}.dtype is {names.data(type.dtype)} and {name}.ndim == {type.ndim}"
        return f"type({name}) is ndarray and {form} and {name}.flags.aligned"
    if type in _CLASSES:
        check = f"type({name}) is {_CLASSES[type]}"
        return f"{check} and {INT_MIN} <= {name} <= {INT_MAX}" if type is INT else check
    return f"{name} is None" if type is NONE else None


def is_one_kernel(graph: Graph, skip: int) -> bool:
    """Whether the graph is one fusion group that has its own guards, and so can be the entry."""
    work = [node for node in graph.nodes if node.kind != "prim::Constant"]
    if not work or work[0].kind != "prim::FusionGroup" or not work[0].attributes.get("_direct"):
        return False
    (group, *rest), (result,) = work, graph.outputs
    if rest:
        is_plain_tuple = result.node.kind == "prim::TupleConstruct" and not result.type.fields  # type: ignore[attr-defined]
        if rest != [result.node] or not is_plain_tuple or len(group.outputs) < 2:
            return False
        if result.node.inputs != group.outputs:
            return False
    elif group.outputs != [result] and (group.outputs or result.type is not NONE):
        return False
    if {value for value in group.inputs if not value.is_constant} != set(graph.inputs[skip:]):
        return False
    effects = Effects(graph)
    # A result that is an argument may be read-only, and then has to be copied.
    return not any(effects.may_alias(a, b) for a in group.outputs for b in group.inputs)


def _kernel_alone(graph: Graph, skip: int) -> Runner:
    group = next(node for node in graph.nodes if node.kind == "prim::FusionGroup")
    parameters = graph.inputs[skip:]
    kernel: Runner = group.attributes["_kernel"]
    if group.inputs == parameters and group.outputs:
        return kernel
    constants = tuple(value.constant for value in group.inputs if value.is_constant)
    sources = [*parameters, *(value for value in group.inputs if value.is_constant)]
    order, count = [sources.index(value) for value in group.inputs], len(parameters)
    pick = itemgetter(*order) if len(order) > 1 else lambda given: given
    gives_none = not group.outputs

    def reordered(*arguments: Any) -> Any:
        if len(arguments) != count:
            return NotImplemented
        result = kernel(*pick(arguments + constants))
        return None if gives_none and result is not NotImplemented else result

    return reordered
