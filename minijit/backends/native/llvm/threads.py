"""A pool of native threads. LLVM text may use this without declaring it:

    void @minijit.parallel_for(ptr %task, ptr %context, i64 %count)

`parallel_for` runs `void task(ptr context, i64 index)` for each index below `count`, and returns
when all have finished. It neither needs nor releases the GIL: put it between `@PyEval_SaveThread`
and `@PyEval_RestoreThread`, and touch no Python object in a task. Handing work to a thread that
is awake costs about a microsecond, and waking one about ten. Four to eight tasks for each thread,
of a few microseconds or more, balance well. A task that wants scratch memory may take a third
parameter, `i64 seat`: it is below the thread count, and differs among tasks that run at once.

Each thread starts on its own share of the indices, so that it finds the same data in its cache
from one call to the next, and then takes what is left of the others' shares. The caller works too,
and never waits for a thread that has not arrived. So a busy machine, a second caller (which finds
the pool taken and works alone) or a call from inside a task costs only the speed-up.

Workers start at the first call, and again in the child of a `fork`. An idle one waits for 0.2 ms
if its last job came about that soon after the one before, or else for 0.01 ms, and then sleeps. So
a run of steps finds it awake, and calls that come now and then cost no idle time. After the first
0.02 ms it yields its core while it waits. It is not woken for a job that comes alone, and took
under 0.06 ms the last time.
"""

from __future__ import annotations

import ctypes
import os
import time
from functools import cache

from minijit.backends.native.llvm.assembler import Operand, Routine, Term
from minijit.backends.native.llvm.cores import thread_count

PARALLEL_FOR = "minijit.parallel_for"
_LONG_WAIT, _SHORT_WAIT = 200_000, 10_000  # in nanoseconds, before a worker sleeps
_WAKING = 150_000  # a sleeping worker may see a job so much later than it came
# Where other programs are ready to run, a yield gives them the core for milliseconds.
_WORKER_SPIN, _CALLER_SPIN = 20_000, 100_000
_WORTH_WAKING = 60_000  # for a job that comes alone: to wake a core can cost the caller half this

# The pool's state, in words. What different threads write lies in different cache lines.
_LINE = 16
_TAKEN, _STARTED, _LAST_ENDED = range(3)
_BRIEF, _BRIEF_COUNT = 8, 8  # a hash table of the jobs that were not worth waking a worker for
_EPOCH, _TASK, _CONTEXT, _COUNT, _TEAM = range(_LINE, _LINE + 5)  # an odd epoch is an open job
_INSIDE = 2 * _LINE
_SEATS = 3 * _LINE  # then a line for each thread; the caller's is the first
_NEXT, _ASLEEP, _ALARM = range(3)


@cache
def address() -> int:
    """Compile the pool, and give the address of `parallel_for`. The engine's lock must be held."""
    from minijit.backends.native.llvm.engine import Effort, compile_module

    threads = thread_count()
    words = _SEATS + _LINE * threads
    parts = [f"@pool = global [{words} x i64] zeroinitializer, align 128", _parallel_for(threads)]
    if threads > 1:
        parts += [_start_workers(threads), _worker(), _take_tasks()]
    code = compile_module("\n".join(parts), Effort.ROUGH)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(code))  # workers run it until the process ends
    if threads > 1:
        state = code.address("pool")
        os.register_at_fork(after_in_child=lambda: ctypes.memset(state, 0, 8 * words))
    return code.address(PARALLEL_FOR)


class _Word:
    """A word of the pool's state. Every access is atomic, and all threads see them in one order."""

    def __init__(self, code: Routine, field: Operand, seat: Term | None = None) -> None:
        index = field if seat is None else seat * _LINE + field + _SEATS
        self.code, self.at = code, code.symbol("pool").at(index, "i64")

    def get(self, type: str = "i64") -> Term:
        return self.code.term(type, f"load atomic {type}, {self.at} seq_cst, align 8")

    def set(self, value: Operand, order: str = "seq_cst") -> None:
        self.code.do(f"store atomic {self.code.constant(value)}, {self.at} {order}, align 8")

    def change(self, operation: str, value: int) -> Term:
        """Change the word atomically, and give its old value."""
        return self.code.term("i64", f"atomicrmw {operation} {self.at}, i64 {value} seq_cst")


def _parallel_for(threads: int) -> str:
    code = Routine(PARALLEL_FOR, task="ptr", context="ptr", count="i64")
    task, context, count = code.parameters
    if threads > 1:
        with code.when(count > 1), code.when(_Word(code, _TAKEN).change("xchg", 1).equals(0)):
            _lead(code, threads)
            _Word(code, _TAKEN).set(0, "release")
            code.leave()
    with code.loop(count) as index:
        code.call("void", task, context, index, 0)
    return code.finish()


def _lead(code: Routine, threads: int) -> None:
    """Write the caller's part: open a job, wake workers, take tasks, and wait for the last."""
    task, context, count = code.parameters
    with code.when(_Word(code, _STARTED).get().equals(0)):
        _Word(code, _STARTED).set(1)
        code.call("void", "start_workers")
    team = count.at_most(threads)
    # These need no order of their own: they are read only after the new epoch has been seen.
    for field, value in {_TASK: task, _CONTEXT: context, _COUNT: count, _TEAM: team}.items():
        _Word(code, field).set(value, "monotonic")
    with code.loop(team) as seat:
        _Word(code, _NEXT, seat).set(seat * count // team, "monotonic")
    _Word(code, _EPOCH).change("add", 1)
    job = (task.cast("ptrtoint", "i64") + count) * 0x2545F4914F6CDD1D
    brief = _Word(code, (job >> 32) % _BRIEF_COUNT + _BRIEF)
    is_alone = _clock(code) - _Word(code, _LAST_ENDED).get() > _LONG_WAIT
    with code.loop((is_alone & brief.get().equals(job)).choose(1, team), start=1) as seat:
        asleep = _Word(code, _ASLEEP, seat)
        with code.when(asleep.get().equals(1)), code.when(asleep.change("xchg", 0).equals(1)):
            code.call("void", "PyThread_release_lock", _Word(code, _ALARM, seat).get("ptr"))
    began = _clock(code)
    code.call("void", "take_tasks", 0)
    _Word(code, _EPOCH).change("add", 1)
    ended = _clock(code)
    _Word(code, _LAST_ENDED).set(ended, "monotonic")
    with code.when(is_alone):
        brief.set((ended - began < _WORTH_WAKING).choose(job, 0), "monotonic")
    overdue = ended + ((ended - began) * threads // count).at_least(_CALLER_SPIN)
    with code.forever() as done:
        code.jump_unless(_Word(code, _INSIDE).get().differs(0), done)
        with code.when(_clock(code) > overdue):  # the straggler may need this core
            code.call("i32", "sched_yield")


def _take_tasks() -> str:
    code = Routine("take_tasks", own="i64")
    task, context = _Word(code, _TASK).get("ptr"), _Word(code, _CONTEXT).get("ptr")
    count, team = _Word(code, _COUNT).get(), _Word(code, _TEAM).get()
    with code.loop(team) as step:
        seat = (code.parameters[0] + step) % team
        end = (seat + 1) * count // team
        with code.forever() as empty:
            index = _Word(code, _NEXT, seat).change("add", 1)
            code.jump_unless(index < end, empty)
            code.call("void", task, context, index, code.parameters[0])
    return code.finish(linkage="internal", attributes="noinline")


def _start_workers(threads: int) -> str:
    """Write the function that starts the workers. If one cannot start, others do its share."""
    code = Routine("start_workers")
    with code.loop(threads, start=1) as seat:
        alarm = code.call("ptr", "PyThread_allocate_lock")
        with code.when(alarm.differs(0)):
            code.call("i32", "PyThread_acquire_lock", alarm, code.constant(1, "i32"))
            _Word(code, _ALARM, seat).set(alarm)
            handle, usual = code.stack("ptr"), code.constant(0, "ptr")
            argument = seat.cast("inttoptr", "ptr")
            code.call("i32", "pthread_create", handle, usual, code.symbol("worker"), argument)
    return code.finish(linkage="internal")


def _worker() -> str:
    code = Routine("worker", argument="ptr")
    seat = code.parameters[0].cast("ptrtoint", "i64")
    epoch, inside = _Word(code, _EPOCH), _Word(code, _INSIDE)
    asleep = _Word(code, _ASLEEP, seat)
    seen, patience = code.variable(0), code.variable(_SHORT_WAIT)
    idle_since = code.variable(_clock(code))
    with code.forever():
        now = epoch.get()
        with code.when(now > seen.value):
            seen.value = (now + 1) & -2  # the end of a job is no news
            with code.when(seat < _Word(code, _TEAM).get()):  # even if it has come too late
                is_busy = _clock(code) - idle_since.value < _LONG_WAIT + _WAKING
                patience.value = is_busy.choose(_LONG_WAIT, _SHORT_WAIT)
                with code.when((now & 1).equals(1)):
                    inside.change("add", 1)
                    # Once inside, the job cannot be replaced; but it may have closed just before.
                    with code.when(epoch.get().equals(now)):
                        code.call("void", "take_tasks", seat)
                    inside.change("sub", 1)
                idle_since.value = _clock(code)
        idle = _clock(code) - idle_since.value
        with code.when(idle > _WORKER_SPIN):
            code.call("i32", "sched_yield")
        with code.when(idle > patience.value):
            asleep.set(1)
            must_wait = code.variable(epoch.get() <= seen.value)
            with code.when(~must_wait.value):
                # A job came meanwhile. If its caller cleared the flag, it also rings the alarm.
                must_wait.value = asleep.change("xchg", 0).equals(0)
            with code.when(must_wait.value):
                alarm = _Word(code, _ALARM, seat).get("ptr")
                code.call("i32", "PyThread_acquire_lock", alarm, code.constant(1, "i32"))
    return code.finish(code.constant(0, "ptr"), "internal")


def _clock(code: Routine) -> Term:
    """The time in nanoseconds."""
    parts = code.stack("i64", 2)
    code.call("i32", "clock_gettime", code.constant(time.CLOCK_MONOTONIC, "i32"), parts)
    return parts.load("i64") * 1_000_000_000 + parts.at(1, "i64").load("i64")
