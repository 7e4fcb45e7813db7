"""A plan: the steps that compute a group's results for arguments of certain shapes and strides.

Making a plan takes Python a fraction of a millisecond for each operator. It is then a list of
words that `runner` carries out with no Python at all.
"""

from __future__ import annotations

import math
from array import array as words_of
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.llvm.host import HOST
from minijit.backends.native.plans import runner
from minijit.backends.native.plans.tasks import Compiled
from minijit.backends.native.plans.views import (
    Ints,
    Memory,
    View,
    blocks,
    dense_strides,
    require,
    round_up,
)
from minijit.dtypes import DType

WORK_PER_SECOND = 40e9  # work is counted in multiply-adds at one core's full speed
_LEAST_THREADED_WORK = 400_000
_LEAST_WORK_WITHOUT_GIL = 1_000_000
_TASKS_PER_THREAD = 8


class Plan:
    def __init__(self, dtype: DType, arguments: int) -> None:
        self.dtype, self.lanes = dtype, HOST.lanes(dtype.itemsize)
        self.tasks: dict[int, Compiled] = {}
        self._arguments = arguments
        self._words = [0] * len(runner.HEADER)
        self._itself = Memory(slot=runner.PLAN_SLOT)
        self._pointers: list[tuple[int, Memory]] = []
        self._steps: list[int] = []
        self._results: list[int] = []
        self._result_count = self.work = 0
        self.kept_bytes = 0  # of the new arrays that outlast the planning

    def temporary(
        self, shape: Ints, order: Ints | None = None, slack: int = 0, dtype: DType | None = None
    ) -> View:
        """Memory for as long as steps use it. Kernels may read `slack` elements past its end."""
        dtype = self.dtype if dtype is None else dtype
        itemsize = dtype.itemsize
        memory = Memory((math.prod(shape) + slack) * itemsize)
        require(memory.size < 1 << 48)
        return View(memory, dtype, tuple(shape), dense_strides(shape, itemsize, order))

    def scratch(self, size: int) -> dict[str, Any]:
        """The fields that give each thread `size` elements of its own."""
        view = self.temporary((thread_count(), round_up(size, runner.ALIGNMENT)))
        return strided_fields("scratch", view)

    def prepare(self, source: View, kind: Hashable, make: Callable[[Plan], View]) -> View:
        """What `make` derives from `source`: once in a call, or once for all from a constant."""
        key, derived = (source.shape, source.strides, source.offset, kind), source.memory.derived
        if key not in derived and source.is_constant:
            early = Plan(self.dtype, 0)
            made = make(early)
            room = np.empty(made.memory.size + runner.ALIGNMENT, np.uint8)
            skip = -room.ctypes.data % runner.ALIGNMENT
            made.memory.array, made.memory.start = room, room.ctypes.data + skip
            runner.run_once(early.finish())
            derived[key] = made
            self.tasks.update(early.tasks)
            self.kept_bytes += room.nbytes
        elif key not in derived:
            derived[key] = make(self)
        return derived[key]

    def turns(self, count: int, moves: dict[Memory, int]) -> Iterator[int]:
        """Plan turns 0 and 1 of a loop. The second is repeated, with these memories moving on."""
        yield 0  # which also prepares the weights
        if count == 1:
            return
        start, pointers = len(self._steps), len(self._pointers)
        work = self.work
        yield 1
        self.work += (self.work - work) * (count - 2)
        moving = []
        for index, memory in self._pointers[pointers:]:
            if memory.first_use < start:
                memory.last_use = len(self._steps)
            if memory in moves:
                moving += [index, moves[memory]]
        record = self._word(len(self._words))
        self._words += [count - 2, len(self._steps) - start, *moving]
        self._steps += [record.offset, len(moving), runner.REPEAT]

    def record(self, task: Compiled, **fields: int | View) -> View:
        """Write down the words that `task` reads. Fields that it does not read are ignored."""
        self.tasks[task.address] = task
        words, now = self._words, len(self._steps)
        record = self._word(len(words))
        words.append(task.address)
        for name in task.fields:
            value = fields[name]
            if isinstance(value, View):
                memory, value = value.memory, value.offset
                self._pointers.append((len(words), memory))
                memory.last_use = now
                if memory.first_use < 0:
                    memory.first_use = now
            words.append(value)
        return record

    def run(self, task: Compiled, count: int, work: int, /, **fields: int | View) -> None:
        """Add a step that runs `task` for each index below `count`."""
        record = self.record(task, **fields)
        way = runner.THREADED if work >= _LEAST_THREADED_WORK else runner.ALONE
        self._steps += [record.offset, count, way]
        self.work += work

    def give(self, view: View) -> None:
        """Make a whole temporary the next result."""
        view.memory.slot = runner.FIRST_ARGUMENT_SLOT + self._arguments + self._result_count
        self._result_count += 1
        self._results += [id(np.dtype(view.dtype.char)), view.rank, *view.shape, *view.strides]

    def finish(self) -> runner.Program:
        memories = list(dict.fromkeys(memory for _, memory in self._pointers))
        room = _place([each for each in memories if each.slot is None and each.array is None])
        words, moves = self._words, []
        for index, memory in self._pointers:
            words[index] += memory.start
            if memory.array is None:
                moves += [index, runner.WORKSPACE_SLOT if memory.slot is None else memory.slot]
        copied = len(words)
        header = {
            "copied": copied,
            "workspace": room,
            "releases_gil": self.work >= _LEAST_WORK_WITHOUT_GIL,
            "result_count": self._result_count,
            "moves": copied,
            "steps": copied + len(moves),
            "results": copied + len(moves) + len(self._steps),
        }
        words[: len(header)] = [header[name] for name in runner.HEADER]
        encoded = words_of("q", words + moves + self._steps + self._results).tobytes()
        return encoded, [each.array for each in memories], list(self.tasks.values())

    def _word(self, index: int) -> View:
        return View(self._itself, self.dtype, (), (), 8 * index)


def _place(temporaries: Sequence[Memory]) -> int:
    """Put each in the first gap among those still in use, and give the room that all need."""
    live: list[Memory] = []
    room = 0
    for memory in temporaries:
        live = [each for each in live if each.last_use >= memory.first_use]
        for other in sorted(live, key=lambda each: each.start):
            if memory.start + memory.size <= other.start:
                break
            memory.start = round_up(other.start + other.size, runner.ALIGNMENT)
        live.append(memory)
        room = max(room, memory.start + memory.size)
    return room


def strided_fields(name: str, view: View) -> dict[str, Any]:
    """The fields that `Task.pointer` reads."""
    return {name: view, **{f"{name}_{dim}": stride for dim, stride in enumerate(view.strides)}}


def wanted_tasks(work: int) -> int:
    """Into how many tasks so much work is best cut."""
    if work < _LEAST_THREADED_WORK or thread_count() == 1:
        return 1
    return max(2, min(thread_count() * _TASKS_PER_THREAD, 4 * work // _LEAST_THREADED_WORK))


def block_size(count: int, parts: int, multiple: int = 1, most: int = 1 << 62) -> int:
    """The size of the even blocks that cut `count` into `parts` or, if `most` demands it, more."""
    return round_up(blocks(count, max(parts, blocks(count, most))), multiple)


def block_fields(name: str, count: int, size: int) -> dict[str, int]:
    """The fields that `Task.block` reads, and the number of blocks."""
    return {name: count, f"block_{name}": size, f"{name}_blocks": blocks(count, size)}
