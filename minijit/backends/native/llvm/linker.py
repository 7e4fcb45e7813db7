"""Loads machine code into this process.

LLVM can do that for any system, but importing it takes 40 MB and as long as a small model's whole
start. The objects that it makes for x86-64 Linux need only absolute addresses filled in, so those
are loaded here, and a process whose code is all in the cache never imports LLVM.
"""

from __future__ import annotations

import ctypes
import mmap
import struct
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from minijit.backends.native.llvm.host import HOST

# Gives the address of an exported name, or 0. The code lives as long as this does.
Exports: TypeAlias = Callable[[str], int]

# The object's format would not tell: LLVM also makes ELF for a JIT on Windows.
_IS_SIMPLE = HOST.triple.startswith("x86_64") and "linux" in HOST.triple
_SYMBOLS, _RELOCATIONS, _ZEROS = 2, 4, 8  # kinds of section
_WRITTEN, _ALLOCATED = 1, 2  # flags of a section
_ABSOLUTE = 1  # R_X86_64_64


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


def link(image: bytes, externals: dict[str, int]) -> Exports:
    """Load an object file, given the addresses of the names that its source declared."""
    return (_IS_SIMPLE and _link_elf(image, externals)) or _link_by_llvm(image, externals)


def check_execution() -> None:
    """Raise OSError if the system lets this process make no executable memory."""
    if _IS_SIMPLE:
        _make_executable(mmap.mmap(-1, 1, mmap.MAP_PRIVATE), 1)
    else:
        import llvmlite.binding as llvm

        llvm.check_jit_execution()


def _link_elf(image: bytes, externals: dict[str, int]) -> Exports | None:
    """Gives None if the object needs more than absolute addresses of names that are known."""
    table, count = struct.unpack_from("<Q12xH", image, 40)
    headers = struct.iter_unpack("<IIQQQQIIQQ", image[table : table + 64 * count])
    sections = list(map(_Section._make, headers))

    def content(section: _Section) -> bytes:
        return image[section.offset : section.offset + section.size]

    places, code_size, size = _lay_out(sections)
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    for number, place in places.items():
        if sections[number].kind != _ZEROS:
            memory[place : place + sections[number].size] = content(sections[number])
    symbols = next(each for each in sections if each.kind == _SYMBOLS)
    names, start = content(sections[symbols.link]), _address(memory)
    addresses: list[int | None] = []
    exports = {}
    for label, info, _, home, offset, _ in struct.iter_unpack("<IBBHQQ", content(symbols)):
        name = names[label : names.index(0, label)].decode()
        if home in places:
            addresses.append(start + places[home] + offset)
            if info >> 4:  # it is not local
                exports[name] = start + places[home] + offset
        else:  # LLVM adds calls of its own, as to `memcpy`
            addresses.append(None if home or not name else externals.get(name) or _function(name))
    for section in sections:
        if section.kind == _RELOCATIONS and section.info in places:
            for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", content(section)):
                if kind != _ABSOLUTE or (address := addresses[symbol]) is None:
                    return None
                struct.pack_into("<Q", memory, places[section.info] + offset, address + addend)
    _make_executable(memory, code_size)
    return lambda name, memory=memory: exports.get(name, 0)  # type: ignore[misc]


def _lay_out(sections: list[_Section]) -> tuple[dict[int, int], int, int]:
    """Each section's offset, the size of the pages that are never written, and the whole size."""
    places, ends, end = {}, [], 0
    for flags in (_ALLOCATED, _ALLOCATED | _WRITTEN):
        for number, section in enumerate(sections):
            if section.flags & (_ALLOCATED | _WRITTEN) == flags:
                places[number] = end + -end % max(section.alignment, 1)
                end = places[number] + section.size
        end += -end % mmap.PAGESIZE
        ends.append(end)
    return places, ends[0], max(ends[1], 1)


def _address(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def _function(name: str) -> int | None:
    return ctypes.cast(getattr(ctypes.pythonapi, name, None), ctypes.c_void_p).value  # type: ignore[arg-type]


def _make_executable(memory: mmap.mmap, size: int) -> None:
    start, rights = ctypes.c_void_p(_address(memory)), mmap.PROT_READ | mmap.PROT_EXEC
    if ctypes.pythonapi["mprotect"](start, ctypes.c_size_t(size), rights):
        raise OSError("memory cannot be made executable")


def _link_by_llvm(image: bytes, externals: dict[str, int]) -> Exports:
    import llvmlite.binding as llvm

    for name, address in externals.items():
        llvm.add_symbol(name, address)
    empty = llvm.parse_assembly("")
    engine = llvm.create_mcjit_compiler(empty, HOST.machine())
    engine.remove_module(empty)  # or it would be compiled, which takes a millisecond
    engine.add_object_file(llvm.ObjectFileRef.from_data(image))  # which reads `image` in place
    engine.finalize_object()
    return lambda name, image=image: engine.get_global_value_address(name)  # type: ignore[misc]
