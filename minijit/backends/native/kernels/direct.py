"""The kernel that slides a window over images where they lie, with channels in its vectors.

A tile is a few pixels of one line of the result, and stays in registers while the taps run. The
kernel first lists the address of each pixel that the tile reads. A pixel of the padding gets the
address of a `blank` one, so no padded copy is made. Then it goes through the channels:

| `combine` | A channel of the result is |
| --- | --- |
| "max", "sum" | that of the same channel's window |
| "weigh" | the weighted sum of the same channel's window: a depthwise convolution |
| "mix" | the weighted sum of the windows of all channels in its group |
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from minijit.backends.native.kernels.task import Compiled, Patch, Task
from minijit.backends.native.llvm.assembler import Local, Routine, Term, vector
from minijit.backends.native.llvm.host import HOST
from minijit.dtypes import DType

_CACHE_LINE = 64
_ADDRESSES = HOST.lanes(8)  # in a vector


class Tile(NamedTuple):
    """The shape of the work that the kernel does in registers."""

    pixels: int
    run: int = 1  # so many neighbouring taps along a line share the loads of their pixels
    stride: int = 1  # between the pixels' windows, counted in the taps of a run
    vectors: int = 1  # of channels, for each pixel
    fold: int = 1  # an output takes so many lanes, each for another input, where outputs are few

    @property
    def span(self) -> int:
        """How many pixels one run reads."""
        return (self.pixels - 1) * self.stride + self.run

    @property
    def addresses(self) -> int:
        """The room that one run takes in the list of addresses."""
        return self.span + -self.span % _ADDRESSES

    @property
    def registers(self) -> int:
        return (self.pixels + self.run) * self.vectors + 1


def neutral(combine: str) -> float:
    """The value that changes no window's result, and so pads an image."""
    return -math.inf if combine == "max" else 0


def accumulate(combine: str, total: Local, value: Term, weight: Term | None) -> None:
    if weight is not None:
        total.value = value.times_plus(weight, total.value)
    else:
        total.value = total.value.apply("maximum" if combine == "max" else "add", value)


@cache
def direct(dtype: DType, combine: str, tile: Tile) -> Compiled:
    """Write the kernel. `source` is (batch, channel, z, y, x), and a patch is part of a line.

    The pixels of a tile are `gap` apart, which lets dilated windows share their loads too.
    """
    task = Task(f"direct_{combine}", dtype)
    seat, gap = task.parameters[2], task.word("gap")
    sums, pitch = task.pointer("sums", seat), task.word("pitch")
    with task.share("patches") as index:
        # One block of columns goes through a whole band, so that its weights stay in the cache.
        in_band = task.word("bands.size") * task.word("columns.number")
        first, count = task.block(index // in_band, "bands")
        block, piece = index % in_band // count, first + index % in_band % count
        outer, y, part = task.position(piece, "inner", "rows.number")
        patch = Patch(outer, y, *task.block(part, "rows"), *task.block(block, "columns"))
        image, z = task.position(outer, "depth")
        entry = task.variable(task.pointer("addresses", seat))
        with _tiles(task, tile, patch.rows) as row:
            _list_addresses(task, tile, entry, image, z, y, patch.top + row)
        entry.value = task.pointer("addresses", seat)
        with _tiles(task, tile, patch.rows) as row:
            ends = entry.value, sums.at(row * pitch), gap * pitch
            result = task.pointer("result", outer, y, patch.top + row, patch.left)
            if combine == "mix":
                _mix(task, tile, block, *ends, result)
            else:
                _keep_apart(task, tile, combine, patch, *ends, result)
            entry.value = entry.value.at(task.word("runs") * tile.addresses, "ptr")
        task.run_epilogue(sums, pitch, patch)
    return task.compile(*[_panel(task, tile)] if combine == "mix" else [])


@contextmanager
def _tiles(task: Task, tile: Tile, rows: Term) -> Iterator[Term]:
    """Loop over the first pixel of each tile. So many tiles as the `gap` are interleaved."""
    row, phase, gap = task.variable(0), task.variable(0), task.word("gap")
    with task.forever() as done:
        task.jump_unless(row.value < rows, done)
        yield row.value
        is_last = (phase.value + 1).equals(gap)
        phase.value = is_last.choose(0, phase.value + 1)
        row.value += is_last.choose(gap * (tile.pixels - 1) + 1, 1)


def _list_addresses(task: Task, tile: Tile, entry: Local, image: Term, *first: Term) -> None:
    """List the pixels of each run of taps, for the tile whose first pixel is at (z, y, x)."""

    def place(dim: int, tap: Term) -> Term:
        start = first[dim] * task.word(f"stride_{dim}") - task.word(f"before_{dim}")
        return start + tap * task.word(f"dilation_{dim}")

    blank = task.pointer("blank").cast("ptrtoint", "i64").splat(_ADDRESSES)
    with task.loop(task.word("kernel_0")) as deep, task.loop(task.word("kernel_1")) as down:
        z, y = place(0, deep), place(1, down)
        is_inside = z.apply("below", task.word("size_0")) & y.apply("below", task.word("size_1"))
        width = is_inside.choose(task.word("size_2"), 0).splat(_ADDRESSES)
        with task.loop(task.word("kernel_2"), step=tile.run) as across:
            x = place(2, across)
            start = task.pointer("source", image, 0, z, y, x).cast("ptrtoint", "i64")
            for part in range(0, tile.addresses, _ADDRESSES):
                steps, offsets = (
                    task.pointer("steps", row).at(part, "i64").load(vector("i64", _ADDRESSES))
                    for row in range(2)  # in pixels, and in bytes
                )
                is_real = (x.splat(_ADDRESSES) + steps).apply("below", width)
                chosen = is_real.choose(start.splat(_ADDRESSES) + offsets, blank)
                entry.value.at(part, "i64").store(chosen)
            entry.value = entry.value.at(tile.addresses, "i64")


def _pixels(addresses: Term, tile: Tile, run: Term) -> list[Term]:
    listed = addresses.at(run * tile.addresses, "ptr")
    return [listed.at(place, "ptr").load("ptr") for place in range(tile.span)]


def _fetch(task: Task, tile: Tile, result: Term) -> None:
    """Start to fetch the memory that the epilogue will write, so that it comes during the sums."""
    step = task.word("result.2") * task.word("gap")
    for pixel in range(tile.pixels):
        for line in range(0, tile.vectors * HOST.vector_bytes // tile.fold, _CACHE_LINE):
            _prefetch(result.at(step * pixel + line), writes=True)


def _prefetch(at: Term, writes: bool) -> None:
    options = (at.code.constant(each, "i32") for each in (writes, 3, 1))  # data, to the first cache
    at.code.call("void", "llvm.prefetch.p0", at, *options)


def _uses(tile: Tile, place: int) -> list[tuple[int, int]]:
    """The pixels of the tile that read this place of a run, each with its tap."""
    taps = (place - pixel * tile.stride for pixel in range(tile.pixels))
    return [(pixel, tap) for pixel, tap in enumerate(taps) if 0 <= tap < tile.run]


def _keep_apart(
    task: Task,
    tile: Tile,
    combine: str,
    patch: Patch,
    addresses: Term,
    target: Term,
    pitch: Term,
    result: Term,
) -> None:
    """Compute a tile whose channels stand alone. `weight` is (vector of channels, tap, lane)."""
    element = task.element
    for chunk in task.chunks(patch.columns):
        channel = patch.left + chunk.start
        _fetch(task, tile, result.at(chunk.start, element))
        totals = [task.variable(neutral(combine), task.vector) for _ in range(tile.pixels)]
        with task.loop(task.word("runs")) as run:
            weights: list[Term | None] = [None] * tile.run
            if combine == "weigh":
                at = task.pointer("weight", channel // task.lanes).at(run * tile.run, task.vector)
                weights = [at.at(tap, task.vector).load(task.vector) for tap in range(tile.run)]
            for place, pixel in enumerate(_pixels(addresses, tile, run)):
                value = pixel.at(channel, element).load(task.vector, chunk.mask)
                for number, tap in _uses(tile, place):
                    accumulate(combine, totals[number], value, weights[tap])
        for number, total in enumerate(totals):
            target.at(pitch * number).at(chunk.start, element).store(total.value)


def _mix(
    task: Task, tile: Tile, block: Term, addresses: Term, target: Term, pitch: Term, result: Term
) -> None:
    """Compute a tile for a block of `groups`. The outputs of a group are cut into `panels`.

    The weights lie in the order of use. What a panel stores past its group's end is overwritten.
    """
    first, count = task.block(block, "groups")
    weight = task.variable(task.pointer("weight", first))
    reads = addresses, task.word("runs"), task.word("inputs"), task.word("ahead")
    with task.loop(count) as group, task.loop(task.word("panels")) as panel:
        column = group * task.word("outputs") + panel * (tile.vectors * task.lanes // tile.fold)
        channels, sums = task.pointer("channels", first + group), target.at(column, task.element)
        _fetch(task, tile, result.at(column, task.element))
        weight.value = task.call("ptr", "panel", *reads, channels, weight.value, sums, pitch)


def _panel(task: Task, tile: Tile) -> str:
    """Write the function that computes one panel of a tile, and gives the end of its weights."""
    code = Routine(
        "panel",
        addresses="ptr",
        runs="i64",
        inputs="i64",
        ahead="i64",
        channels="ptr",
        weights="ptr",
        sums="ptr",
        pitch="i64",
    )
    addresses, runs, inputs, ahead, channels, first_weight, sums, pitch = code.parameters
    weight, width = code.variable(first_weight), task.lanes // tile.fold
    totals = [
        [code.variable(0, task.vector) for _ in range(tile.vectors)] for _ in range(tile.pixels)
    ]
    end = channels.at(inputs, "i64")
    with code.loop(runs) as run:
        pixels, channel = _pixels(addresses, tile, run), code.variable(channels)
        below = pixels[tile.span // 2].at(ahead)
        with code.forever() as done:
            # It comes from a table, or LLVM would step the address of each pixel by itself.
            offset = channel.value.load("i64")
            _prefetch(below.at(offset), writes=False)  # the CPU does not follow several planes
            loaded = range(tile.run * tile.vectors)
            weights = [weight.value.at(n, task.vector).load(task.vector) for n in loaded]
            for place, pixel in enumerate(pixels):
                if place and place % (HOST.vector_registers - tile.registers + 1) == 0:
                    # Never taken. LLVM would load all pixels first, and run out of registers.
                    code.jump_unless(pixel.differs(0), done)
                value = _repeated(task, pixel.at(offset), tile.fold)
                for number, tap in _uses(tile, place):
                    for total, each in zip(totals[number], weights[tap * tile.vectors :]):
                        accumulate("mix", total, value, each)
            weight.value = weight.value.at(len(loaded), task.vector)
            channel.value = channel.value.at(1, "i64")
            code.jump_unless(channel.value.differs(end), done)
    for line, row in enumerate(totals):
        for number, total in enumerate(row):
            sums.at(pitch * line).at(number * width, task.element).store(
                _folded(total.value, tile.fold)
            )
    return code.finish(weight.value, "internal", "noinline")


def _repeated(task: Task, at: Term, count: int) -> Term:
    """Load `count` neighbours, and repeat them to fill a vector."""
    if count == 1:
        return at.load(task.element).splat(task.lanes)
    few = at.load(vector(task.element, count))
    return few.shuffle(few, [lane % count for lane in range(task.lanes)])


def _folded(sums: Term, fold: int) -> Term:
    """Add each `fold` neighbouring lanes, and gather those sums at the start of the vector."""
    lanes = range(sums.lanes)
    for bit in range(fold.bit_length() - 1):
        sums += sums.shuffle(sums, [lane ^ 1 << bit for lane in lanes])
    return sums.shuffle(sums, [lane * fold % sums.lanes for lane in lanes])
