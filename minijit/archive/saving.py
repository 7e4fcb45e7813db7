"""Turns a module or function into the records of an archive that PyTorch can load.

A module that came whole from one archive keeps that archive's code as it is, with any branches
whose operators minijit lacks. Anything else is printed from its graphs. So is an archive whose code
has Python's meaning, which PyTorch would not give it.
"""

from __future__ import annotations

from collections.abc import Mapping

from minijit import limits, types
from minijit.archive.library import Library
from minijit.archive.records import container
from minijit.archive.records.pickler import Pickler
from minijit.archive.records.type_check import objects_in
from minijit.archive.writing.saved import OriginalNames, SavedProgram
from minijit.diagnostics import ArchiveError
from minijit.dtypes import Array
from minijit.ir import Function, Graph
from minijit.schemas import Argument, Schema
from minijit.types import ClassType
from minijit.values import Instance


def write_archive(
    root: Instance, file: container.File, extra_files: Mapping[str, str | bytes]
) -> None:
    origins = {each.type.origin for each in objects_in(root)}
    library = root.type.origin
    can_keep = origins == {library} and library is not None and library.has_pytorchs_meaning
    try:
        with limits.deep_recursion():
            records = _kept(root, library) if can_keep else _printed(root)
        for name, content in extra_files.items():
            records[f"extra/{name}"] = content.encode() if isinstance(content, str) else content
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ArchiveError(f"this cannot be saved: UTF-8 has no {character!r}") from None
    container.write(file, {**records, "byteorder": b"little"})


def as_module(function: Function) -> Instance:
    """Wrap a function as the `forward` of an empty module, since archives hold only modules."""
    type = ClassType("__torch__.PlaceholderModule")
    type.is_module, type.attributes, type.method_names = True, {"training": types.BOOL}, ["forward"]
    graph = Graph()
    graph.block.add_input(type, "self")
    function.graph.block.copy_into(graph.block, {})
    graph.block.entry.span = function.graph.block.entry.span
    arguments = (Argument("self", type), *function.schema.arguments)
    schema = Schema("forward", arguments, function.schema.returns)
    type.methods["forward"] = Function.of_graph(f"{type.name}.forward", graph, schema)
    return Instance(type, {"training": True})


def _kept(root: Instance, library: Library) -> dict[str, bytes | Array]:
    spell = OriginalNames().spell
    return {
        **Pickler("data", spell).records(root, root.type),
        **Pickler("constants", spell).records(library.constants, types.ANY),
        **library.files,
        "version": b"%d\n" % library.version,
    }


def _printed(root: Instance) -> dict[str, bytes | Array]:
    program = SavedProgram()
    records = Pickler("data", program.spell).records(root, root.type)
    program.finish()
    values, kinds = tuple(zip(*program.constants.values())) or ((), ())
    records |= Pickler("constants", program.spell).records(values, types.TupleType(kinds))
    program.finish()  # a constant may hold objects of classes that no code mentions
    program.check_calls()
    files: dict[str, list[str]] = {}
    for name, lines in program.definitions.items():
        files.setdefault(f"code/{name.rpartition('.')[0].replace('.', '/')}.py", []).extend(lines)
    code = {name: "\n".join([*lines, ""]).encode() for name, lines in files.items()}
    return {**records, **code, "version": b"%d\n" % container.NEWEST_VERSION}
