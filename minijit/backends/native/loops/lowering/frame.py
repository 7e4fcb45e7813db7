"""A kernel's body as it grows: its checks, what it owns, and what it has written to its inputs."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from minijit import types
from minijit.backends.native.llvm import layout
from minijit.backends.native.llvm.engine import FIRST_HELD
from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form.arithmetic import every, minimum
from minijit.backends.native.loops.form.expressions import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Expr,
    Operand,
    apply,
    constant,
    product,
    variable,
    walk,
)
from minijit.backends.native.loops.form.scheduling import Element, NestCode, schedule
from minijit.backends.native.loops.form.statements import (
    Assign,
    Block,
    Check,
    Failure,
    If,
    Store,
    While,
    expressions_in,
    has_nest,
    is_straight,
    word,
)
from minijit.backends.native.loops.lowering import heap
from minijit.backends.native.loops.lowering.induction import Claim, ScriptLoop, Turns
from minijit.backends.native.loops.lowering.journal import Journal
from minijit.backends.native.loops.lowering.values import (
    Index,
    Memory,
    Order,
    dense_strides,
    row_major,
)
from minijit.dtypes import FLOAT64, INT32, INT64, DType

_WORK_BETWEEN_POLLS = 1 << 24  # a few milliseconds
_WORK_OF_A_TURN = 64
_LARGEST_KEPT = 1 << 18  # in bytes: a loop keeps arrays up to this size for its next turn
_MOST_ELEMENTS = 2.0**44  # a shape beyond this is for numpy to refuse


class Held(enum.IntEnum):
    """The Python objects that a kernel is given when it is made."""

    SUCCESSOR = FIRST_HELD  # what it calls if it declines
    GIVE_UP = enum.auto()  # what it calls instead once started, if no speculation has failed
    MATMUL = enum.auto()
    CREDIT = enum.auto()
    RUN_KERNEL = enum.auto()


@dataclass
class Decisions:
    """The choices that outlast a restart of lowering. Changing one counts as a revision."""

    stored: set[Hashable] = field(default_factory=set)  # formulas that are computed into memory
    lists: set[Hashable] = field(default_factory=set)  # lists that exist at run time
    equal: dict[tuple[int, int], Any] = field(default_factory=dict)  # see `Frame.same_size`
    variations: dict[Hashable, Any] = field(default_factory=dict)  # of what loops carry
    peeled: set[Hashable] = field(default_factory=set)  # loops whose first turn stands apart
    keeps_journal: bool = False
    revisions: int = 0

    def add(self, to: set[Hashable], key: Hashable) -> None:
        if key not in to:
            to.add(key)
            self.revisions += 1


class _Slot(NamedTuple):
    """Something to release after the last statement of `block` that mentions one of `names`."""

    block: Block
    names: set[Expr]
    release: Callable[[], None]


class Frame(NestCode):
    def __init__(self, decisions: Decisions, is_trial: bool) -> None:
        super().__init__()
        self.decisions = decisions
        self._is_trial, self._revisions = is_trial, decisions.revisions
        self.self = variable()  # the builtin's
        self.prologue: Block = []  # reads the arguments, and checks what can be known from them
        self.cleanup: Block = []
        self.undo: Block = []
        self.inputs: list[Memory] = []  # the origins of each include its position here
        self.input_sizes: dict[Expr, tuple[int, int]] = {}  # which dimension of which input
        self.written: set[int] = set()  # the positions of inputs
        self.loop: object = None
        self.has_scalar_loop = False
        self.owners: dict[Expr, types.Type] = {}  # the variables that hold references
        self._branches = self._recursions = 0
        self._loops: list[ScriptLoop] = []
        self._slots: list[_Slot] = []
        self._checked: set[Expr] = set()
        self._journal, self._polls = Journal(self), variable()
        self.is_final = self.let(TRUE)  # no more cautious version would get past the failed check
        self._fuel = self.let(_WORK_BETWEEN_POLLS)

    def held(self, which: Held) -> Expr:
        return word(self.self, layout.TUPLE_ITEMS + which * WORD)

    def nest(
        self, axes: Sequence[Expr], stores: Sequence[Store], cut_as: Expr | None = None
    ) -> Expr:
        """Emit a loop nest, and give its work. An attempt that will be discarded skips this."""
        if self._is_trial or self._revisions != self.decisions.revisions:
            return ZERO
        return schedule(self, axes, stores, cut_as)

    # Checks.

    def check(self, condition: Expr, failure: Failure = Failure.DECLINE) -> None:
        """Fail unless the condition holds.

        One that needs only the arguments goes in the prologue, where nothing has to be undone.
        Others go before as many loops as `induction` allows.
        """
        if failure is Failure.DECLINE:
            self.guard(condition, TRUE)
        elif condition is not TRUE:
            self.emit(Check(condition, failure))

    def guard(self, condition: Expr, is_hopeless: Expr) -> None:
        """Check a speculation. On failure, a more cautious version runs unless `is_hopeless`."""
        if condition is TRUE or condition in self._checked:
            return
        if condition.early and not self._branches:
            self._checked.add(condition)
            self.prologue.append(Check(condition, Failure.DECLINE))
            return
        claim, block, loops = Claim(TRUE, [(condition, is_hopeless)]), self.block, [*self._loops]
        follows_writes = bool(self.written)
        while loops and block is loops[-1].body and (turns := loops[-1].turns):
            if (earlier := turns.claim_before(claim)) is None:
                break
            claim, block, follows_writes = earlier, loops[-1].outside, loops.pop().follows_writes
        holds = ~claim.applies | every(each for each, _ in claim.conditions)
        is_hopeless = every(each | hopeless for each, hopeless in claim.conditions)
        if holds.early and is_hopeless.early and not self._branches:
            block, loops, follows_writes = self.prologue, [], False
        if holds is TRUE:
            return
        if is_hopeless is TRUE:
            block.append(Check(holds, Failure.DECLINE))
        else:
            failing: Block = [Assign([self.is_final], [is_hopeless]), Check(FALSE, Failure.DECLINE)]
            block.append(If(~holds, failing, [], is_rare=True))
        for each in loops:
            each.has_checks = True
        if follows_writes:
            self._need_journal()

    def same_size(self, first: Expr, second: Expr) -> Expr:
        """Check that two sizes are equal. The next attempt gives equal inputs' sizes one name."""
        kept, other = sorted((first, second), key=lambda size: (size.value is None, size.serial))
        self.check(kept.equals(other))
        meaning = self.input_sizes.get(kept, kept.value)
        is_new = other in self.input_sizes and self.input_sizes[other] not in self.decisions.equal
        if is_new and meaning is not None and kept is not other and not self._branches:
            self.decisions.equal[self.input_sizes[other]] = meaning
            self.decisions.revisions += 1
        return kept

    def check_shape(self, sizes: Sequence[Expr]) -> None:
        """Check that sizes which the script has computed are not negative, nor too large."""
        if not all(size in self.input_sizes or size is ONE for size in sizes):
            count = constant(1.0)
            for size in sizes:
                count *= size.to(FLOAT64) + 1
            self.check(every(size >= 0 for size in sizes) & (count < _MOST_ELEMENTS))

    def made(self, pointer: Expr) -> Expr:
        """Check that an allocation has succeeded, and give its pointer."""
        self.check(pointer.differs(0), Failure.NO_MEMORY)
        return pointer

    # Control flow.

    @contextmanager
    def branch(self, block: Block) -> Iterator[None]:
        self._branches += 1
        with self.inside(block):
            yield
        self._branches -= 1

    @contextmanager
    def script_loop(
        self, condition: Expr, turns: Turns | None = None, is_recursion: bool = False
    ) -> Iterator[None]:
        outer, loop = self.loop, ScriptLoop(turns, self.block, bool(self.written))
        self.loop = loop
        self._loops.append(loop)
        self._recursions += is_recursion
        with self.inside(loop.body):
            yield
        self._recursions -= is_recursion
        self._loops.pop()
        for target, place, is_lifted in loop.unsaved:
            if turns and not loop.has_checks and (whole := turns.all_of(target)):
                self._save(whole, is_lifted=True)
            else:
                with self.inside(place):
                    self._journal.preserve(target, self._sources(target), is_lifted)
        self.has_scalar_loop |= not has_nest(loop.body)
        self._emit_loop(condition, loop)
        if loop.has_checks and loop.has_writes:
            self._need_journal()
        self.loop = outer

    def _emit_loop(self, condition: Expr, loop: ScriptLoop) -> None:
        """Look for signals between turns, or between runs of turns that LLVM may then vectorise."""
        with self.repeat(condition):
            count = ONE
            if loop.turns and is_straight(loop.body):
                turn, most = loop.turns.turn, _WORK_BETWEEN_POLLS // _WORK_OF_A_TURN
                count = self.let(minimum(loop.turns.stop - turn, most))
                self.emit(While(turn < self.let(turn + count), loop.body))
            else:
                self.emit(If(TRUE, loop.body, []))
            self.count_turns(count)
            with self.when(self._fuel < 0, is_rare=True):
                self.assign(self._fuel, _WORK_BETWEEN_POLLS)
                self.assign(self._polls, self._polls + 1)
                self.check(self.call(heap.poll).equals(0), Failure.RAISE)

    def count_turns(self, count: Expr) -> None:
        self.assign(self._fuel, self._fuel - count * _WORK_OF_A_TURN)

    def spend(self, work: Expr) -> None:
        if self.loop is not None:
            self.assign(self._fuel, self._fuel - work)

    @property
    def turns(self) -> Expr:
        """The work done so far in the script's loops, counted in turns of a trivial loop."""
        spent = (self._polls + 1) * _WORK_BETWEEN_POLLS - self._fuel
        return apply("quotient", spent, _WORK_OF_A_TURN)

    # References.

    def slot(self, type: types.Type, *pointers: Expr, lasting: bool = False) -> Expr:
        """A variable that owns a reference, for as long as it or one of `pointers` is used."""
        held = variable()
        self.owners[held] = type

        def release() -> None:
            heap.release(self, type, held)
            self.assign(held, 0)

        with self.inside(self.cleanup):
            heap.release(self, type, held)
        # An item may be borrowed from a list, so that lasts until its variable is set again.
        if not lasting and not isinstance(type, types.ListType | types.ClassType):
            self._slots.append(_Slot(self.block, {held, *pointers}, release))
        return held

    def own(
        self, type: types.Type, reference: Expr, *pointers: Expr, lasting: bool = False
    ) -> Expr:
        """Put a new reference, or null for a failure, in a slot."""
        held = self.slot(type, *pointers, lasting=lasting)
        if self.loop is not None:
            heap.release(self, type, held)
        self.assign(held, reference)
        return self.made(held)

    def release_early(self) -> None:
        """Free each array after its last use, so that a chain of them holds few at a time.

        A use is a mention of its owner or its data, so neither may be put elsewhere for later.
        """
        blocks = {id(slot.block): slot.block for slot in self._slots}
        for block in blocks.values():
            last: dict[Expr, int] = {}
            for position, statement in enumerate(block):
                last.update(dict.fromkeys(walk(expressions_in(statement)), position))
            releases: list[Block] = [[] for _ in block]
            for slot in self._slots:
                if slot.block is block:
                    with self.inside(releases[max(last.get(name, 0) for name in slot.names)]):
                        slot.release()
            block[:] = [each for one, after in zip(block, releases) for each in (one, *after)]

    # Arrays.

    def describe(self, dtype: DType, sizes: Index, strides: Index | None) -> list[Operand]:
        """The dtype, rank, shape and strides, as numpy's C functions take them."""
        in_bytes = 0 if strides is None else self.words([each * dtype.itemsize for each in strides])
        return [heap.dtype_object(dtype), len(sizes), self.words(sizes), in_bytes]

    def allocate(self, dtype: DType, sizes: Index, order: Order, origin: Hashable) -> Memory:
        strides, data = dense_strides(sizes, order), variable()
        given = None
        if strides != dense_strides(sizes, row_major(len(sizes))):
            given = tuple(ONE if stride is ZERO else stride for stride in strides)
        form = self.describe(dtype, sizes, given)
        if self.loop is None or self._recursions:  # many turns of those are alive at once
            owner = self.own(types.TENSOR, self.call("minijit.new_array", *form), data)
        else:
            owner = self._recycled(form, product(sizes) * dtype.itemsize, data)
        self.assign(data, word(owner, layout.ARRAY_DATA))
        return Memory(dtype, sizes, strides, order, data, owner, frozenset([origin]))

    def _recycled(self, form: list[Operand], size: Expr, data: Expr) -> Expr:
        start: Block = []
        with self.inside(start):
            pair = self.words([0, 0])
        self.prologue[:0] = start  # before any check, since the cleanup reads it
        with self.inside(self.cleanup):
            self.call("Py_DecRef", word(pair))
            self.call("Py_DecRef", word(pair, WORD))
        owner = self.made(self.call(heap.recycle, pair, *form))

        def release() -> None:
            with self.when(size > _LARGEST_KEPT):
                self.call("Py_DecRef", owner)
                self.assign(word(pair), 0)

        self._slots.append(_Slot(self.block, {owner, data}, release))
        return owner

    def temporary(self, dtype: DType, count: Expr) -> Expr:
        return self.allocate(dtype, (count,), (0,), None).data

    # Writes to the arguments.

    def check_writable(self, target: Memory) -> None:
        if not target.is_dense():
            self.check(target.is_distinct())
        for position in target.inputs:
            with self.inside(self.prologue):
                flags = word(self.inputs[position].owner, layout.ARRAY_FLAGS, INT32).to(INT64)
                is_writable = self.let((flags & layout.WRITEABLE).differs(0), early=True)
            self.check(is_writable)

    def before_writing(self, target: Memory, where: Element | None = None) -> None:
        """Save what a later failure would have to restore: the elements `where` says, or all."""
        self.written.update(target.inputs)
        for loop in self._loops if target.inputs else ():
            loop.has_writes = True
        if not (target.inputs and self.decisions.keeps_journal):
            return
        with ExitStack() as stack:
            if where is not None:
                turns = {d: stack.enter_context(self.count(target.sizes[d])) for d in target.order}
                index = tuple(turns[dim] for dim in sorted(turns))
                stack.enter_context(self.when(where(index)))
                offset = target.at(index).args[1]
                target = replace(target, sizes=(), strides=(), order=(), offset=offset)
            self._save(target, is_lifted=False)

    def _save(self, target: Memory, is_lifted: bool) -> None:
        """`is_lifted` says that it stands for the writes of a whole loop."""
        if self._loops and self.block is self._loops[-1].body:
            self.emit(later := If(TRUE, [], []))
            self._loops[-1].unsaved.append((target, later.then, is_lifted))
        else:
            self._journal.preserve(target, self._sources(target), is_lifted)

    def _sources(self, target: Memory) -> list[Memory]:
        return [self.inputs[each] for each in target.inputs]

    def _need_journal(self) -> None:
        if not self.decisions.keeps_journal:
            self.decisions.keeps_journal = True
            self.decisions.revisions += 1

    def close_journal(self) -> None:
        self._journal.close(self.prologue, self.undo, self.cleanup)
        self.prologue[:0] = self._journal.start
