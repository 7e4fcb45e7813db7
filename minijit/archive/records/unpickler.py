"""Reads the two pickles of an archive into script values.

Python's unpickler can be told which names to allow, but it still lets a file call and set state
on whatever it has made. This one knows only the instructions that PyTorch writes, and a name is
just text until one of the few rules below gives it a meaning.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minijit import dtypes, limits, types
from minijit.archive.records.container import RecordReader, damaged
from minijit.archive.records.type_check import TypeChecker
from minijit.archive.storages import View
from minijit.diagnostics import ArchiveError
from minijit.dtypes import Array
from minijit.operators.traits import Traits, traits_of, with_traits
from minijit.types import Type
from minijit.values import Device, Instance

# PyTorch's classes of packed parameters. minijit holds their objects as tensors.
PACKED = ("__torch__.torch.classes.quantized.", "__torch__.torch.classes.rnn.")
# The storages of quantised tensors, with the code of each one's dtype.
QUANTISED = {"torch.QInt8Storage": 12, "torch.QUInt8Storage": 13, "torch.QInt32Storage": 14}
QUANTISED_TENSOR = "torch._utils._rebuild_qtensor"

_STORAGES = {f"torch.{each.title}Storage": each for each in dtypes.SCALAR_TYPES}
_STORAGES |= {name: dtypes.BY_CODE[code] for name, code in zip(QUANTISED, (1, 0, 3))}
_LISTS = {f"torch.jit._pickle.build_{kind}list" for kind in ("int", "double", "bool", "tensor")}
_TYPE_TAG, _TENSOR = "torch.jit._pickle.restore_type_tag", "torch._utils._rebuild_tensor_v2"
_PARAMETER = "torch._utils._rebuild_parameter"  # in the weights of older `.pt2` files
_NAMES = {*_STORAGES, *_LISTS, _TYPE_TAG, _TENSOR, _PARAMETER}
_NAMES |= {"collections.OrderedDict", "torch.device", "builtins.complex", QUANTISED_TENSOR}
_NAMES |= {f"torch.per_{each}_affine" for each in ("tensor", "channel")}
_NAMES |= {"torch.per_channel_affine_float_qparams"}

_LITERALS = {b"N": None, b"\x88": True, b"\x89": False, b")": ()}
_NUMBERS = {b"K": "B", b"M": "<H", b"J": "<i", b"G": ">d"}
_TUPLES = {b"\x85": 1, b"\x86": 2, b"\x87": 3}


@dataclass(frozen=True, eq=False)
class _Global:
    text: str


@dataclass(frozen=True, eq=False)
class _Elements:
    """The contents of a storage."""

    array: Array
    is_bfloat16: bool = False
    quantised: int | None = None  # the code of the dtype, if these are levels

    # Each is made once, however many tensors ask for it.
    @cached_property
    def conjugated(self) -> _Elements:
        return _Elements(np.conjugate(self.array))

    @cached_property
    def negated(self) -> _Elements:
        return _Elements(np.negative(self.array), self.is_bfloat16)


@dataclass(frozen=True, eq=False)
class _Unbuilt:
    """An object that awaits its state. It is no `Instance` yet, so no object can hold itself."""

    type: types.ClassType


class Unpickler:
    """Reads `NAME.pkl` and the storages in `NAME/`. `find_type` gives the archive's own types.

    Without `trusts_grad`, `requires_grad` is ignored: minijit's first release did not keep it.
    """

    def __init__(
        self, reader: RecordReader, name: str, find_type: Callable[[str], Type], trusts_grad: bool
    ) -> None:
        self._trusts_grad = trusts_grad
        self._reader, self._name, self._find_type = reader, name, find_type
        self._stream = io.BytesIO(reader.read(f"{name}.pkl", reader.text_limit))
        self._storages: dict[tuple[str, str], _Elements] = {}
        self._checker = TypeChecker()
        self._room_to_pack = limits.ARCHIVE_BYTES + reader.growth

    def load(self) -> Any:
        try:
            return self._checker.check(self._run(), types.ANY, f"`{self._name}.pkl`")
        except (LookupError, ValueError, TypeError, OverflowError, struct.error) as error:
            if isinstance(error, ArchiveError):
                raise
            place = f"byte {self._stream.tell():,}"
            raise damaged(f"`{self._name}.pkl` is cut short or malformed at {place}") from error

    def _number(self, format: str) -> Any:
        return struct.unpack(format, self._stream.read(struct.calcsize(format)))[0]

    def _run(self) -> Any:
        stack: list[Any] = []
        below: list[list[Any]] = []  # the stacks that each open mark set aside
        memo: dict[int, Any] = {}
        read = self._stream.read
        while (code := read(1)) != b".":
            match code:
                case b"h" | b"j":  # GET
                    stack.append(memo[self._number("B" if code == b"h" else "<I")])
                case b"q" | b"r":  # PUT
                    memo[self._number("B" if code == b"q" else "<I")] = stack[-1]
                case b"(":  # MARK
                    below.append(stack)
                    stack = []
                case b"t" | b"e" | b"u" | b"l" | b"d":  # TUPLE, APPENDS, SETITEMS, LIST, DICT
                    items, stack = stack, below.pop()
                    _collect(code, items, stack)
                case b"s":  # SETITEM
                    item, key = stack.pop(), stack.pop()
                    _collect(b"u", [key, item], stack)
                case _ if code in _NUMBERS:
                    stack.append(self._number(_NUMBERS[code]))
                case _ if code in _LITERALS:
                    stack.append(_LITERALS[code])
                case _ if code in _TUPLES:
                    stack.append(tuple([stack.pop() for _ in range(_TUPLES[code])][::-1]))
                case b"X":  # BINUNICODE
                    stack.append(read(self._number("<I")).decode(errors="surrogateescape"))
                case b"\x8a":  # LONG1
                    stack.append(int.from_bytes(read(self._number("B")), "little", signed=True))
                case b"]" | b"}":  # EMPTY_LIST, EMPTY_DICT
                    stack.append([] if code == b"]" else {})
                case b"c":  # GLOBAL
                    steps = [self._stream.readline(1000).decode().strip() for _ in range(2)]
                    stack.append(self._global(".".join(steps)))
                case b"R" | b"\x81" | b"b":  # REDUCE, NEWOBJ, BUILD
                    argument, subject = stack.pop(), stack.pop()
                    stack.append(self._apply(code, subject, argument))
                case b"Q":  # BINPERSID
                    stack.append(self._storage(stack.pop()))
                case b"\x80":  # PROTO
                    read(1)
                case _:
                    raise ValueError(f"the instruction {code!r} is not one of the format's")
        return stack.pop()

    def _global(self, name: str) -> _Global | Type:
        if name.startswith(PACKED):
            return _Global(name)
        if name.startswith("__torch__."):
            return self._find_type(name)
        if name.startswith("torch.QUInt") and name not in QUANTISED:
            raise ArchiveError("the model has tensors of under 8 bits, which minijit lacks")
        if name == "torch._utils._rebuild_sparse_tensor":
            raise ArchiveError("the model has sparse tensors, and minijit runs only dense ones")
        if name not in _NAMES:
            raise ArchiveError(
                f"`{self._name}.pkl` asks for `{name[:200]}`, which is no part of the format",
                notes=["nothing in the file has been run"],
            )
        return _Global(name)

    def _apply(self, code: bytes, subject: Any, argument: Any) -> Any:
        match code, subject:
            case b"\x81", types.ClassType(is_interface=False):
                return _Unbuilt(subject)
            case b"b", _Unbuilt():
                instance = Instance(subject.type)
                self._checker.restore(instance, argument)
                return instance
            case b"\x81", _Global(name) if name.startswith(PACKED):
                return subject
            case b"b", _Global(name) if name.startswith(PACKED):
                return self._packed(name, argument)
            case b"R", _Global(name) if name == QUANTISED_TENSOR:
                return self._quantised(*argument)
            case b"b", dict():  # a state dict, whose attributes say nothing of its tensors
                return subject
            case b"R", types.EnumType():
                value = self._checker.check(argument, subject.value_type, "an enum")
                return subject.python_class(value)
            case b"R", _Global():
                return _call(subject.text, argument, self._trusts_grad)
        raise TypeError("this cannot be called or built")

    def _packed(self, name: str, state: Any) -> Array:
        from minijit.archive.records.quantised import read_packed

        try:
            record = read_packed(name, state)
        except RuntimeError as error:
            raise damaged(f"a `{name.rpartition('.')[2][:200]}` is not valid: {error}") from None
        self._spend(record.nbytes)
        return record

    def _quantised(
        self, storage: Any, offset: Any, shape: Any, strides: Any, parameters: Any, *_: Any
    ) -> Array:
        from minijit.archive.records.quantised import read_tensor

        match storage, parameters:
            case _Elements(array, _, int(code)), (_Global(scheme), *rest):
                layout = _Elements(array), offset, shape, strides, False, None
                try:
                    tensor = read_tensor(_call(_TENSOR, layout, False), code, scheme, rest)
                except RuntimeError as error:
                    raise damaged(f"a quantised tensor is not valid: {error}") from None
                self._spend(sum(map(len, tensor.dtype.names or ())))
                return tensor
        raise TypeError("this is not a quantised tensor")

    def _spend(self, size: int) -> None:
        """Count bytes that were copied from storages, which a pickle can ask for without end."""
        self._room_to_pack -= size
        if self._room_to_pack < 0:
            raise ArchiveError("its quantised weights are too large for the size of the file")

    def _storage(self, identity: Any) -> _Elements:
        match identity:
            # A sixth field once described a view of the storage, and is None where there is none.
            case ("storage", _Global(kind), str(key), str(), int(count), *view) if (
                kind in _STORAGES and view in ([], [None])
            ):
                if (kind, key) not in self._storages:
                    record, code = f"{self._name}/{key}", QUANTISED.get(kind)
                    elements = read_elements(self._reader, record, _STORAGES[kind], count)
                    self._storages[kind, key] = _Elements(elements, "BFloat16" in kind, code)
                return self._storages[kind, key]
        raise TypeError("this is not a storage")


def read_elements(
    reader: RecordReader, record: str, kind: dtypes.ScalarType, count: int | None = None
) -> Array:
    """A storage of `count` elements, or of all that its record has."""
    is_narrow = kind.title == "BFloat16"
    dtype = dtypes.INT16 if is_narrow else kind.dtype
    if dtype is None:
        raise ArchiveError(f"the model has tensors of torch.{kind.names[0]}, which minijit lacks")
    size = reader.size_of(record)
    count = size // dtype.itemsize if count is None else count
    if count * dtype.itemsize > size:
        raise damaged(f"`{record}` has {size:,} bytes, too few for {count:,} of {dtype}")
    elements = np.zeros(count, np.float32 if is_narrow else dtype)
    # A bfloat16 is the upper half of a float32.
    reader.read_into(record, elements.view(dtype)[1::2] if is_narrow else elements)
    if dtype == dtypes.BOOL:  # generated code counts on a bool being 0 or 1
        np.minimum(elements.view(np.uint8), 1, out=elements.view(np.uint8))
    return elements


def tensor_in(view: View) -> Array:
    if not view.fits:
        raise damaged(
            f"a tensor of shape {list(view.shape)}, strides {list(view.strides)} and offset "
            f"{view.offset} does not fit in its storage of {len(view.storage):,} elements"
        )
    return view.tensor()


def _collect(code: bytes, items: list[Any], stack: list[Any]) -> None:
    """Carry out an instruction that takes the items since the last mark."""
    if code in b"ld":
        stack.append([] if code == b"l" else {})
    if code == b"t":
        stack.append(tuple(items))
    elif code in b"el":
        list.extend(stack[-1], items)
    elif any(isinstance(key, np.ndarray) for key in items[::2]):
        raise ArchiveError("the model has a dict whose keys are tensors, which minijit lacks")
    elif all(isinstance(key, str | int | float | complex | Device) for key in items[::2]):
        dict.update(stack[-1], zip(items[::2], items[1::2], strict=True))
    else:
        raise TypeError("this cannot be a key")


def _call(name: str, arguments: Any, trusts_grad: bool) -> Any:
    match name, arguments:
        case _, (list() as items,) if name in _LISTS:
            return items
        case _, (list() | dict() as container, str()) if name == _TYPE_TAG:
            return container
        case _, (_Elements() as storage, int(offset), tuple(shape), tuple(strides), grad, _, *more):
            if name != _TENSOR or any(type(each) is not int for each in (*shape, *strides)):
                raise TypeError("this is not a tensor")
            if storage.quantised is not None:
                raise TypeError("these levels have no scale")
            flags = dict(*more)
            storage = storage.conjugated if flags.get("conj") else storage
            storage = storage.negated if flags.get("neg") else storage
            traits = Traits(grad is True if trusts_grad else None, storage.is_bfloat16)
            return tensor_in(View(storage.array, offset, shape, strides, traits))
        case _, (np.ndarray() as tensor, bool(grad), dict()) if name == _PARAMETER:
            return with_traits(tensor, traits_of(tensor)._replace(requires_grad=grad))
        case "collections.OrderedDict", ():
            return {}
        case "builtins.complex", (float(real), float(imaginary)):
            return complex(real, imaginary)
        case "torch.device", (str(text),):
            try:
                return Device.parse(text)
            except RuntimeError as error:
                raise damaged(str(error)) from None
    raise TypeError(f"`{name}` cannot take these arguments")
