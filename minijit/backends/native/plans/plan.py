"""A plan: the steps that compute a group's results for arguments of certain shapes and strides.

Making a plan takes Python a fraction of a millisecond for each operator. It is then a list of
words that `runner` carries out with no Python at all.
"""

from __future__ import annotations

import math
from array import array as words_of
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minijit.backends.native.kernels.task import Compiled
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.llvm.host import HOST
from minijit.backends.native.plans import runner
from minijit.backends.native.plans.programs import Export, Prepared, Program, linked
from minijit.backends.native.plans.views import (
    Buffer,
    Ints,
    View,
    blocks,
    dense_strides,
    require,
    round_up,
)
from minijit.dtypes import BOOL, DType

Field: TypeAlias = "int | View | Blocks | None"

WORK_PER_SECOND = 40e9  # work is counted in multiply-adds at one core's full speed
_LEAST_THREADED_WORK = 400_000
_LEAST_WORK_WITHOUT_GIL = 1_000_000
_TASKS_PER_THREAD = 8


class Plan:
    """A plan being made. All its heavy operators have one dtype."""

    def __init__(self, dtype: DType, arguments: int) -> None:
        self.dtype, self.lanes = dtype, HOST.lanes(dtype.itemsize)
        self.kernels: dict[int, Compiled] = {}
        self._arguments = arguments
        self._words = [0] * len(runner.HEADER)
        self._itself = Buffer(slot=runner.PLAN_SLOT)
        self._pointers: list[tuple[int, Buffer]] = []
        self._records: dict[Export, list[int]] = {}  # where those of each kernel start
        self._steps: list[int] = []
        self._results: list[View] = []
        self.work = 0
        self.kept_bytes = 0  # of the new arrays that outlast the planning

    def lanes_for(self, columns: int) -> int:
        """The length of vectors for rows of this length. Short vectors are quicker than masks."""
        return columns if columns in (4, 8) and columns < self.lanes else self.lanes

    def temporary(
        self, shape: Ints, order: Ints | None = None, slack: int = 0, dtype: DType | None = None
    ) -> View:
        """Memory for as long as steps use it. Kernels may read `slack` elements past its end."""
        dtype = self.dtype if dtype is None else dtype
        itemsize = dtype.itemsize
        buffer = Buffer((math.prod(shape) + slack) * itemsize)
        require(buffer.size < 1 << 48)
        return View(buffer, dtype, tuple(shape), dense_strides(shape, itemsize, order))

    def scratch(self, size: int) -> View:
        """A row of `size` elements for each thread."""
        return self.temporary((thread_count(), round_up(size, runner.ALIGNMENT)))

    def prepare(self, source: View, kind: Hashable, make: Callable[[Plan], View]) -> View:
        """Derive a view from `source` by `make`: once in a call, or once ever from a constant."""
        key, derived = (source.shape, source.strides, source.offset, kind), source.buffer.derived
        if key not in derived and source.is_constant:
            early = Plan(self.dtype, 1)
            made = make(early)
            buffer = made.buffer
            buffer.slot = runner.FIRST_ARGUMENT_SLOT
            buffer.prepared = Prepared(buffer.size, early.finish())
            buffer.slot, buffer.array = None, buffer.prepared.array
            buffer.start = buffer.array.ctypes.data
            derived[key] = made
            self.kernels.update(early.kernels)
            self.kept_bytes += buffer.size
        elif key not in derived:
            derived[key] = make(self)
        return derived[key]

    def turns(self, count: int, moves: dict[Buffer, int]) -> Iterator[int]:
        """Plan a loop of `count` turns, by yielding 0 and 1 for the caller to plan those two.

        The steps of turn 1 are repeated. Each time, pointers into `moves` advance so many bytes.
        """
        yield 0  # which also prepares the weights
        if count == 1:
            return
        start, pointers = len(self._steps), len(self._pointers)
        work = self.work
        yield 1
        self.work += (self.work - work) * (count - 2)
        moving = []
        for index, buffer in self._pointers[pointers:]:
            if buffer.first_use < start:
                buffer.last_use = len(self._steps)
            if buffer in moves:
                moving += [index, moves[buffer]]
        record = self._word(len(self._words))
        self._words += [count - 2, len(self._steps) - start, *moving]
        self._steps += [record.offset, len(moving), runner.REPEAT]

    def record(self, kernel: Compiled, **fields: Field) -> View:
        """Write down the words that `kernel` reads. Fields that it does not read are ignored."""
        self.kernels[kernel.address] = kernel
        words, now = self._words, len(self._steps)
        record = self._word(len(words))
        self._records.setdefault(Export(kernel.code, kernel.name), []).append(len(words))
        words.append(0)
        for name, part in kernel.words:
            field: Any = fields[name]
            if not isinstance(field, View):
                words.append(getattr(field, part) if part else field)
            elif part:
                words.append(field.strides[int(part)])
            else:
                buffer = field.buffer
                self._pointers.append((len(words), buffer))
                buffer.last_use = now
                if buffer.first_use < 0:
                    buffer.first_use = now
                words.append(field.offset)
        return record

    def run(self, kernel: Compiled, count: int, work: int, /, **fields: Field) -> None:
        """Add a step that runs `kernel` for each index below `count`."""
        record = self.record(kernel, **fields)
        way = runner.THREADED if work >= _LEAST_THREADED_WORK else runner.ALONE
        self._steps += [record.offset, count, way]
        self.work += work

    @property
    def declines(self) -> View:
        """A flag that steps may set, to discard the results and leave the call to numpy."""
        return self._word(runner.HEADER.index("declines"))._replace(dtype=BOOL)

    def give(self, view: View) -> None:
        """Make a whole temporary the next result."""
        view.buffer.slot = runner.FIRST_ARGUMENT_SLOT + self._arguments + len(self._results)
        self._results.append(view)

    def finish(self) -> Program:
        buffers = list(dict.fromkeys(buffer for _, buffer in self._pointers))
        room = _place([each for each in buffers if each.slot is None and each.array is None])
        words, moves = self._words, []
        constants: dict[Buffer, list[int]] = {}
        for index, buffer in self._pointers:
            if buffer.array is None:
                words[index] += buffer.start
                moves += [index, runner.WORKSPACE_SLOT if buffer.slot is None else buffer.slot]
            else:
                constants.setdefault(buffer, []).append(index)
        header = {
            "declines": False,
            "workspace": room,
            "releases_gil": self.work >= _LEAST_WORK_WITHOUT_GIL,
            "result_count": len(self._results),
            "moves": len(words),
            "steps": len(words) + len(moves),
            "results": len(words) + len(moves) + len(self._steps),
        }
        words[: len(header)] = [header[name] for name in runner.HEADER]
        words += moves + self._steps
        relocations: list[tuple[Any, list[int]]] = [*self._records.items()]
        relocations += [(each.prepared or each.array, at) for each, at in constants.items()]
        for view in self._results:
            relocations.append((np.dtype(view.dtype.char), [len(words)]))
            words += [0, view.rank, *view.shape, *view.strides]
        return linked(words_of("q", words).tobytes(), relocations)

    def _word(self, index: int) -> View:
        return View(self._itself, self.dtype, (), (), 8 * index)


def _place(temporaries: Sequence[Buffer]) -> int:
    """Allocate the workspace by liveness: each takes the first gap. Gives the bytes needed."""
    live: list[Buffer] = []
    room = 0
    for buffer in temporaries:
        live = [each for each in live if each.last_use >= buffer.first_use]
        for other in sorted(live, key=lambda each: each.start):
            if buffer.start + buffer.size <= other.start:
                break
            buffer.start = round_up(other.start + other.size, runner.ALIGNMENT)
        live.append(buffer)
        room = max(room, buffer.start + buffer.size)
    return room


def wanted_tasks(work: int) -> int:
    """Into how many tasks so much work is best cut."""
    if work < _LEAST_THREADED_WORK or thread_count() == 1:
        return 1
    return max(2, min(thread_count() * _TASKS_PER_THREAD, 4 * work // _LEAST_THREADED_WORK))


class Blocks(NamedTuple):
    """A `total` of items, cut into a `number` of blocks. All but the last have the `size`."""

    total: int
    size: int
    number: int


def cut(total: int, parts: int, multiple: int = 1, most: int = 1 << 62) -> Blocks:
    """Cut items evenly into `parts`, or into more if a block would hold over `most`."""
    size = round_up(blocks(total, max(parts, blocks(total, most))), multiple)
    return Blocks(total, size, blocks(total, size))
