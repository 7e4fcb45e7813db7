"""Memory for weights and their packed copies, in huge pages.

Most of the time that it takes to fill a new array goes on page faults. A huge page takes one fault
instead of 512, but few weights are so large, so they are laid side by side in arenas.
"""

from __future__ import annotations

import mmap
import weakref
from contextlib import suppress

import numpy as np

from minijit.dtypes import Array
from minijit.locks import inner_lock

_LEAST_BYTES, _ARENA_BYTES = 1 << 17, 1 << 26


class _Arena(mmap.mmap):
    used = 0


_lock = inner_lock()
_open: list[_Arena] = []  # the one that has room, if there is one


def zeros(size: int) -> Array:
    """An array of so many zero bytes. They go back to the system with its last view."""
    if size >= _LEAST_BYTES and hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError), _lock:  # as when the kernel has no huge pages
            return _from_arena(size)
    return np.zeros(size, np.uint8)


def _from_arena(size: int) -> Array:
    if not _open or _open[0].used + size > len(_open[0]):
        arena = _Arena(-1, max(size, _ARENA_BYTES), mmap.MAP_PRIVATE)
        arena.madvise(mmap.MADV_HUGEPAGE)
        _open[:] = [arena]
    arena, start = _open[0], _open[0].used
    arena.used += size + -size % mmap.PAGESIZE
    array = np.frombuffer(memoryview(arena)[start : start + size], np.uint8)
    weakref.finalize(array, arena.madvise, mmap.MADV_DONTNEED, start, size).atexit = False
    return array


def is_private(owner: Array) -> bool:
    """Whether an array's memory is its own, and no mapped file's, buffer's or torch tensor's."""
    is_buffer = isinstance(owner.base, memoryview)
    return owner.flags.owndata or (is_buffer and isinstance(owner.base.obj, _Arena))  # type: ignore[union-attr]
