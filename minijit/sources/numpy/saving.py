"""What an archive holds for numpy code: one specialisation, which checks its arguments."""

from __future__ import annotations

from minijit.diagnostics import ArchiveError
from minijit.ir import Builder, Function
from minijit.matching import emit_op
from minijit.sources.numpy import arrays
from minijit.sources.numpy.arrays import ArrayType
from minijit.sources.numpy.specialising import Specialisation


def guarded(made: Specialisation, names: list[str]) -> Function:
    """The function, raising for a tensor of another dtype or rank than it was compiled for."""
    function, graph = made.function, made.function.graph.copy()
    at = graph.block.entry.span
    for name in names:
        if name not in made.passed:
            raise ArchiveError(
                f"`{name}` is compiled in, so cannot be an argument in an archive", at
            )
    for type in (made.result, *made.passed.values()):
        for part in type.walk():
            if isinstance(part, ArrayType) and arrays.held(part.dtype) != part.dtype:
                raise ArchiveError(f"an archive cannot take or give {part.dtype}", at)

    build = Builder(graph.block.entry.next, at)
    for value, type in zip(graph.inputs, made.passed.values()):
        if isinstance(type, ArrayType):
            differ = [
                emit_op(
                    build, "aten::ne", emit_op(build, "prim::dtype", value), arrays.code(type.dtype)
                ),
                emit_op(build, "aten::ne", emit_op(build, "aten::dim", value), type.ndim),
            ]
            message = f"`{value.name}` must be a {type.ndim}-d tensor of {type.dtype}"
            build.raise_if(emit_op(build, "aten::__or__", *differ), message, TypeError)
        elif arrays.has_arrays(type):
            raise ArchiveError(f"an archive cannot check the arrays inside `{value.name}`", at)
    return Function.of_graph(function.qualified_name, graph, function.schema)
