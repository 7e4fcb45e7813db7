"""Calls from a script back to Python: the kernel of a `prim::PythonOp`.

The arguments cross the boundary outwards. The result, and what Python changed in the arguments,
cross back in.
"""

from __future__ import annotations

from typing import Any

from minijit import types
from minijit.boundary.crossing import Crossing
from minijit.interpreter.calls import Runner
from minijit.ir import Node
from minijit.tiers.freezing import handed_out
from minijit.values import Instance, contents


def python_call(node: Node) -> Runner:
    function, name = node.attributes["_function"], node.attributes["name"]
    keywords = node.attributes.get("_keywords", ())
    result_type, is_used = node.output.type, bool(node.output.uses)
    changeable = [
        (index, value.type)
        for index, value in enumerate(node.inputs)
        if _can_change(value.type) and not (value.is_constant and _holds_objects(value.constant))
    ]

    def call(*arguments: Any) -> Any:
        handed_out(arguments)
        crossing = Crossing()
        given = [crossing.to_python(each, copy_constants=False) for each in arguments]
        count = len(given) - len(keywords)
        try:
            result = function(*given[:count], **dict(zip(keywords, given[count:])))
        finally:
            for index, type in changeable:
                crossing.read_back(given[index], type, f"what `{name}` left in its argument")
        if not is_used:  # a function without an annotation need not give the Tensor that it implies
            return None
        return crossing.to_script(result, result_type, f"the result of `{name}`")

    return call


def _holds_objects(constant: Any) -> bool:
    """All calls share the objects in a constant, so Python's changes to its copy stay there."""
    return any(isinstance(each, Instance) for each in contents(constant))


def _can_change(type: types.Type) -> bool:
    """Whether Python gets a copy of a value of this type, or of a part, that it could change."""
    changing = types.ListType | types.DictType | types.SetType | types.ClassType
    return any(part is types.ANY or isinstance(part, changing) for part in type.walk())
