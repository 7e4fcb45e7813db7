"""Reads the records of a `.pt2` file into a module.

PyTorch has laid them out in three ways. Since 2.9 each storage is a record, and JSON describes the
tensors. In 2.8 the tensors were in nested `torch.save` files, and before that the program also had
another name. The example inputs are a pickle, which is never opened.
"""

from __future__ import annotations

import functools
import hashlib
import io
import json
import re
from typing import TYPE_CHECKING, Any

from minijit.archive.exported import schema
from minijit.archive.exported.emitter import UnsupportedError
from minijit.archive.exported.importer import add_attribute, add_method, new_module
from minijit.archive.exported.program import Path
from minijit.archive.records.container import OLD_PROGRAM, RecordReader, damaged
from minijit.archive.records.unpickler import Unpickler, read_elements, tensor_in
from minijit.archive.storages import View
from minijit.diagnostics import ArchiveError, CompileError
from minijit.dtypes import Array
from minijit.operators.traits import Traits, traits_of
from minijit.types import ClassType
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.backends.shelf import Shelf

_PROGRAM = "models/model.json"
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
_STRIDED = 7


class _Origin:
    """What a `Library` is to the classes of a TorchScript archive: the way to the cache on disk."""

    has_pytorchs_meaning = may_be_stored = False  # so its graphs are printed when it is saved

    def __init__(self, text: bytes, tensors: dict[str, Array]) -> None:
        self.types: dict[str, ClassType] = {}
        self._operators = b" ".join({*re.findall(rb'"torch\.ops\.[^"]*"', text)})
        # The graph also holds each weight's shape and dtype.
        held = [(name, each.shape, each.dtype, traits_of(each)) for name, each in tensors.items()]
        self._code = [hashlib.sha256(text).digest(), ascii(held).encode()]

    @property
    def shelf(self) -> Shelf | None:
        from minijit.tiers.stored import is_affected_by_extensions, program_shelf

        is_extended = is_affected_by_extensions(lambda name: name.encode() in self._operators)
        return (
            program_shelf(self._code, (), self._find)
            if self.may_be_stored and not is_extended
            else None
        )

    def _find(self, name: str) -> Any:
        owner, _, last = name.rpartition(".")
        return self.types[owner].method(last) if owner in self.types else self.types.get(name)


def read_module(reader: RecordReader) -> Instance:
    record = _program_record(reader)
    try:
        text = reader.read(record, reader.text_limit)
        document = json.loads(text)
        version = document["schema_version"]["major"]
        if version != schema.MAJOR_VERSION:
            readable = f"minijit reads {schema.MAJOR_VERSION}"
            raise ArchiveError(f"the program's schema has version {version!r:.20}, and {readable}")
        tensors = _tensors(reader, "weights", "state_dict")
        tensors |= _tensors(reader, "constants", "constants")
        is_bfloat16 = any(traits_of(each).is_bfloat16 for each in tensors.values())
        program = schema.ProgramReader(document, is_bfloat16).read()
        origin = _Origin(text, tensors)
        root = _module_tree(document["graph_module"], tensors, program.modes[0][1], origin)
        add_method(root, "forward", program)
    except ArchiveError:
        raise
    except UnsupportedError as error:
        raise ArchiveError(error.message) from None
    except CompileError as error:
        raise damaged(f"its program is not valid: {error.message}") from None
    except RecursionError:
        raise damaged("its program is nested without end") from None
    except _MALFORMED as error:
        raise damaged(
            f"its program is malformed ({type(error).__name__}: {error!s:.200})"
        ) from error
    return root


def _program_record(reader: RecordReader) -> str:
    if OLD_PROGRAM in reader:
        return OLD_PROGRAM
    if (version := reader.read("archive_version", 16).strip()) != b"0":
        shown = version.decode(errors="replace")
        raise ArchiveError(f"the `.pt2` file has version {shown}, and minijit reads 0")
    if _PROGRAM not in reader and reader.names_under("data/aotinductor/"):
        raise ArchiveError(
            "this is an AOTInductor package, which holds machine code for PyTorch and no program",
            help="save the exported program itself, with `torch.export.save`",
        )
    if _PROGRAM not in reader and (others := reader.names_under("models/")):
        raise ArchiveError(
            f"the package has no program named `model`, only {', '.join(others):.200}",
            help="save the one that you want with `torch.export.save`",
        )
    return _PROGRAM


def _tensors(reader: RecordReader, folder: str, old_name: str) -> dict[str, Array]:
    for record in (f"data/{folder}/model.pt", f"serialized_{old_name}.pt"):
        if record in reader:
            return _pickled_tensors(reader.read(record))

    @functools.cache
    def storage(record: str, dtype: int) -> Array:
        return read_elements(reader, f"data/{folder}/{record}", schema.scalar_type(dtype))

    @functools.cache  # so that tied weights are one tensor
    def tensor(record: str, dtype: int, grad: bool, offset: int, *layout: tuple[int, ...]) -> Array:
        traits = Traits(grad, schema.scalar_type(dtype).title == "BFloat16")
        return tensor_in(View(storage(record, dtype), offset, layout[0], layout[1], traits))

    def numbers(unions: Any) -> tuple[int, ...]:
        return tuple(schema.checked(each["as_int"], int) for each in unions)

    tensors = {}
    listing = reader.read(f"data/{folder}/model_{folder}_config.json", reader.text_limit)
    for name, entry in json.loads(listing)["config"].items():
        meta = entry["tensor_meta"]
        if entry["use_pickle"]:
            raise ArchiveError(
                f"`{name:.200}` is a pickled object or tensor subclass, which only Python can make",
                notes=["nothing in the file has been run"],
            )
        if meta["layout"] != _STRIDED:
            raise ArchiveError("the model has sparse tensors, and minijit runs only dense ones")
        tensors[name] = tensor(
            *(entry["path_name"], meta["dtype"], meta["requires_grad"] is True),
            *numbers([meta["storage_offset"]]),
            *(numbers(meta["sizes"]), numbers(meta["strides"])),
        )
    return tensors


def _pickled_tensors(data: bytes) -> dict[str, Array]:
    def no_type(name: str) -> Any:
        raise ArchiveError(f"the model needs `{name:.200}`, a class with no code in it")

    return (
        dict(Unpickler(RecordReader(io.BytesIO(data)), "data", no_type, True).load())
        if data
        else {}
    )


def _module_tree(
    module: Any, tensors: dict[str, Array], training: bool, origin: _Origin
) -> Instance:
    """The modules that the tensors' names imply, under the class names that the calls show."""
    stacks = {node["metadata"].get("nn_module_stack", "") for node in module["graph"]["nodes"]}
    frames = (frame.split(",") for stack in sorted(stacks) for frame in stack.split(";"))
    classes = {each[1]: each[2].rpartition(".")[2] for each in frames if len(each) == 3}

    @functools.cache
    def module_at(path: Path) -> Instance:
        name = classes.get(".".join(path), "")
        name = name if re.fullmatch(r"[A-Za-z_]\w*", name) else "Module"
        made = new_module(f"___torch_mangle_{len(origin.types)}.{name}" if path else name, training)
        made.type.origin, origin.types[made.type.name] = origin, made.type
        if path:
            add(path, made, "")
        return made

    def add(path: Path, value: Array | Instance, kind: str) -> None:
        owner = module_at(path[:-1])
        if path[-1] in owner.fields or path == ("forward",):
            raise damaged(f"two things are named `{'.'.join(path):.200}`")
        add_attribute(owner, path[-1], value, kind)

    specs = {
        content[f"{kind}_name"]: (kind, content.get("persistent", True))
        for kind, content in map(schema.only, module["signature"]["input_specs"])
        if kind in ("parameter", "buffer", "tensor_constant")
    }
    for name in specs.keys() - tensors.keys():
        raise damaged(f"the tensor `{name:.200}` is missing")
    for name in {**specs, **tensors}:
        kind, is_persistent = specs.get(name, ("parameter", True))
        path = schema.path_of(name)
        add(path, tensors[name], "" if kind == "tensor_constant" else f"{kind}s")
        if not is_persistent:
            module_at(path[:-1]).type.non_persistent |= {path[-1]}
    return module_at(())
