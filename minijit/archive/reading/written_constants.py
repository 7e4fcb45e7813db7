"""Makes state of the tensor constants that an archive's code writes to.

Tracing and freezing leave such writes, and in PyTorch they last from one call to the next. minijit
folds and shares a constant, so these become the fields of an object instead.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minijit import types
from minijit.analysis.effects import Effects, written_inputs
from minijit.dtypes import Array
from minijit.ir import Builder, Graph
from minijit.values import Instance


def free_written_constants(graph: Graph, is_own: Callable[[Array], bool]) -> None:
    """`is_own` tells that no other function has a constant. Any other stays read-only."""
    nodes = list(graph.walk())
    made = [node.output for node in nodes if node.kind == "prim::Constant"]
    constants = [each for each in made if isinstance(each.constant, np.ndarray)]
    written = [value for node in nodes for value in written_inputs(node)] if constants else []
    written = [each for each in written if isinstance(each.type, types.TensorType)]
    if not written:
        return
    effects = Effects(graph)
    sets = set(map(effects.alias_set, written))
    tensors = {id(v.constant): v.constant for v in constants if effects.alias_set(v) in sets}
    names = {key: f"c{n}" for n, (key, tensor) in enumerate(tensors.items()) if is_own(tensor)}
    type = types.ClassType("__torch__.WrittenConstants")
    type.attributes = dict.fromkeys(names.values(), types.TENSOR)
    holder = Instance(type, {name: tensors[key] for key, name in names.items()})
    for value in constants:
        if name := names.get(id(value.constant)):
            value.constant.flags.writeable = True
            build = Builder(value.node)
            field = build.node("prim::GetAttr", [build.constant(holder)], [types.TENSOR], name=name)
            value.node.replace_with(field.outputs)
