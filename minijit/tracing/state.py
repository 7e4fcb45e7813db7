"""The Python state around traced code: a module's tensors, and all else that a run may change.

A trace repeats only operators and assignments to a module's tensors. Any other change that a later
run could see makes the trace wrong, so it is refused. The user's objects are left as they were.
"""

from __future__ import annotations

import functools
import inspect
import random
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import torch
from torch import nn

from minijit.archive.copying import deep_copy
from minijit.archive.exported.importer import add_attribute, new_module
from minijit.archive.exported.program import Path
from minijit.boundary.crossing import Wrapper
from minijit.diagnostics import CompileError, Span
from minijit.dtypes import Array
from minijit.operators.traits import Traits, with_traits
from minijit.tracing.spans import user_span
from minijit.values import INT_MAX, Instance

_ABSENT = object()
_PLAIN = (bool, int, float, str, type(None))


def check_plain(tensor: torch.Tensor, what: str) -> None:
    if type(tensor) not in (torch.Tensor, nn.Parameter):
        raise CompileError(f"{what} is a `{type(tensor).__name__}`, whose operators are its own")


def to_array(tensor: torch.Tensor, what: str) -> Array:
    """A tensor's memory as an array. A bfloat16 tensor is widened."""
    check_plain(tensor, what)
    is_bfloat16 = tensor.dtype is torch.bfloat16
    try:
        array: Array = (tensor.float() if is_bfloat16 else tensor).numpy(force=True)
    except (TypeError, RuntimeError, ValueError) as error:
        raise CompileError(f"{what} is not a tensor that minijit has: {error}") from None
    return with_traits(array, Traits(tensor.requires_grad, is_bfloat16))


class Slot(NamedTuple):
    """A place where a module holds a tensor."""

    path: Path
    holder: dict[str, Any]
    tensor: torch.Tensor


class State:
    def __init__(self, root: nn.Module | None) -> None:
        self.slots: list[Slot] = []
        self.paths: dict[int, Path] = {}  # of each module, by its id
        self.compiled: dict[int, Path] = {}  # of each compiled module, by its instance's id
        self._modules: list[tuple[nn.Module, Instance]] = []
        self._arrays: dict[int, Array] = {}
        # Where each attribute was first read while it had the value that it came with.
        self._reads: dict[tuple[int, str], Span | None] = {}
        self._changed: dict[tuple[int, str], str] = {}
        self.instance = None if root is None else deep_copy(self._mirror(root, ()))

    def _mirror(self, module: nn.Module, path: Path) -> Instance:
        """A script module that has the same tree and tensors."""
        if isinstance(module, Wrapper):
            return self._adopt(module, path)
        instance = new_module(type(module).__name__, module.training)
        instance.type.non_persistent = frozenset(module._non_persistent_buffers_set)
        self.paths[id(module)] = path
        self._modules.append((module, instance))
        holders = {"parameters": module._parameters, "buffers": module._buffers, "": vars(module)}
        for kind, holder in holders.items():
            for name, value in holder.items():
                if isinstance(value, torch.Tensor):
                    self.slots.append(Slot((*path, name), holder, value))
                    if id(value) not in self._arrays:
                        self._arrays[id(value)] = to_array(value, _label((*path, name)))
                    add_attribute(instance, name, self._arrays[id(value)], kind)
                elif not kind and _is_constant(value) and name[0] != "_" and name != "training":
                    instance.type.constants[name] = value
        for name, child in module._modules.items():
            if child is not None:
                known = (made for each, made in self._modules if each is child)
                is_new = id(child) not in self.paths
                made = self._mirror(child, (*path, name)) if is_new else next(known)
                add_attribute(instance, name, made)
        return instance

    def _adopt(self, compiled: Any, path: Path) -> Instance:
        """A module that `minijit.jit` compiled stays as it is, and its methods are called."""
        plain = compiled._plain()
        for name, each in plain.named_modules():
            self.compiled.setdefault(id(each._instance), (*path, *filter(None, name.split("."))))
        instance: Instance = plain._instance
        return instance

    def modes(self, every: bool) -> list[tuple[Path, bool, Span | None]]:
        """The `training` flags that were read, or else `every` one."""
        return [
            (self.paths[id(module)], module.training, self._reads.get((id(module), "training")))
            for module, _ in self._modules
            if every or (id(module), "training") in self._reads
        ]

    def finish(self) -> None:
        """Refuse a change that any traced method could see. Call this after the last of them."""
        for key, label in self._changed.items():
            if key in self._reads:
                raise _refusal(label, self._reads[key])
        uses = Counter(id(slot.tensor) for slot in self.slots)
        for module, instance in self._modules:
            type = instance.type
            type.constants = {
                name: value
                for name, value in type.constants.items()
                if (id(module), name) not in self._changed
            }
            # The code reads a tied tensor under one of its names, so setting another would be lost.
            held = {**vars(module), **module._buffers, **module._parameters}
            type.compiled_in = frozenset(name for name in held if uses[id(held[name])] > 1)

    @contextmanager
    def run(
        self, code: Callable[..., Any], stand_ins: Sequence[Any]
    ) -> Iterator[dict[Path, torch.Tensor]]:
        """Have a stand-in in each slot for the length of a `with`.

        Afterwards the dict that it gives has the tensors that the code assigned to slots.
        """
        forwards = {type(module).forward for module, _ in self._modules}
        roots = [(_label(self.paths[id(module)]), module) for module, _ in self._modules]
        roots += [each for function in (code, *forwards) for each in _captured(function)]
        snapshots = list(_snapshots(roots))
        originals = {id(each.subject): each.contents for each in snapshots}
        assigned: dict[Path, torch.Tensor] = {}
        generators = _generator_states()
        for slot, stand_in in zip(self.slots, stand_ins, strict=True):
            slot.holder[slot.path[-1]] = stand_in
        try:
            with mock.patch.object(
                nn.Module, "__getattribute__", self._reader(originals), create=True
            ):
                yield assigned
            for slot, stand_in in zip(self.slots, stand_ins):
                now = slot.holder.get(slot.path[-1])
                if now is not stand_in:
                    is_tied = sum(each is stand_in for each in stand_ins) > 1
                    if is_tied or not isinstance(now, torch.Tensor):
                        raise _refusal(_label(slot.path), None)
                    assigned[slot.path] = now
                slot.holder[slot.path[-1]] = slot.tensor
            for snapshot in snapshots:
                self._note_changes(snapshot)
            if _generator_states() != generators:
                raise CompileError(
                    "the code draws random numbers from Python or numpy, which a trace would fix",
                    help="draw them with PyTorch",
                )
        finally:
            for snapshot in snapshots:
                snapshot.restore()

    def _reader(self, originals: dict[int, Any]) -> Callable[[nn.Module, str], Any]:
        reads = self._reads

        def read(module: nn.Module, name: str) -> Any:
            if not torch.compiler.is_dynamo_compiling() and (id(module), name) not in reads:
                own = object.__getattribute__(module, "__dict__")
                before = originals.get(id(own))
                if before is not None and own.get(name, _ABSENT) is before.get(name, _ABSENT):
                    reads[id(module), name] = user_span()
            return object.__getattribute__(module, name)

        return read

    def _note_changes(self, snapshot: _Snapshot) -> None:
        for key in snapshot.changes():
            if snapshot.module is None:
                raise _refusal(snapshot.label, self._reads.get(snapshot.attribute))
            # Setting an int to a size that equals it is no change, given a guard that it does.
            now, before = snapshot.subject.get(key), snapshot.contents.get(key)
            is_size = isinstance(now, torch.SymInt) and type(before) is int
            if is_size and (id(snapshot.module), key) in self._reads and now == before:
                continue
            # A recurrent layer keeps a list of its weights, and renews it on seeing stand-ins.
            if not (isinstance(snapshot.module, nn.RNNBase) and key.startswith("_flat_weight")):
                self._changed[id(snapshot.module), key] = f"{snapshot.label}.{key}"


def _is_constant(value: Any) -> bool:
    return type(value) in _PLAIN and not (type(value) is int and abs(value) > INT_MAX)


def _label(path: Path) -> str:
    return ".".join(("self", *path))


def _refusal(label: str, span: Span | None) -> CompileError:
    return CompileError(
        f"the code changes `{label}`, and a trace cannot repeat that",
        span,
        help="keep state in a buffer, or use `script`. If this is a cache, run the code once first",
    )


def _generator_states() -> Any:
    _, keys, *rest = np.random.get_state()
    return random.getstate(), np.asarray(keys).tobytes(), rest


class _Globals(NamedTuple):
    """The globals that a function names."""

    scope: dict[str, Any]
    names: tuple[str, ...]


def _captured(code: Any) -> Iterator[tuple[str, Any]]:
    """What a callable can reach without being given it, each with its name."""
    if isinstance(code, functools.partial):
        yield "an argument", [*code.args, *code.keywords.values()]
        yield from _captured(code.func)
    elif isinstance(code, MethodType):
        yield "self", code.__self__
        yield from _captured(code.__func__)
    elif isinstance(function := inspect.unwrap(code), FunctionType):
        yield from zip(function.__code__.co_freevars, function.__closure__ or ())
        for name in function.__code__.co_names:
            if name in function.__globals__:
                yield name, _Globals(function.__globals__, (name,))
    else:
        yield "self", code


class _Snapshot(NamedTuple):
    """What a container, a variable or an array held. An object is seen as its `__dict__`."""

    subject: Any
    contents: dict[Any, Any]
    label: str
    module: nn.Module | None  # whose `__dict__` it is
    attribute: tuple[int, str]  # the attribute of a module through which it was reached

    def changes(self) -> list[Any]:
        now, before = _contents(self.subject), self.contents
        keys = {**before, **now}
        return [key for key in keys if not _same(before.get(key, _ABSENT), now.get(key, _ABSENT))]

    def restore(self) -> None:
        subject, before = self.subject, self.contents
        if not self.changes():
            return
        match subject:
            case _Globals():
                subject.scope.update(before)
            case CellType():
                subject.cell_contents = before.get("")
            case np.ndarray():
                subject[...] = np.frombuffer(before[""], subject.dtype).reshape(subject.shape)
            case np.random.Generator():
                pass
            case dict() | set():
                subject.clear()
                subject.update(before)
            case _:
                subject.clear()
                subject.extend(before.values())


def _same(first: Any, second: Any) -> bool:
    is_plain = type(first) is type(second) and type(first) in (*_PLAIN, bytes)
    return first is second or (is_plain and first == second)


def _contents(subject: Any) -> dict[Any, Any]:
    match subject:
        case _Globals(scope, names):
            return {name: scope[name] for name in names if name in scope}
        case CellType():
            return {} if subject == CellType() else {"": subject.cell_contents}
        case np.ndarray():
            return {"": subject.tobytes()} if subject.flags.writeable else {}
        case np.random.Generator():
            return {"": repr(subject.bit_generator.state)}
        case dict():
            return dict(subject)
        case set():
            return dict.fromkeys(subject)
    return dict(enumerate(subject))


def _snapshots(roots: list[tuple[str, Any]]) -> Iterator[_Snapshot]:
    """Take a snapshot of everything changeable that the roots lead to."""
    containers = (dict, list, tuple, set, deque, CellType, np.ndarray, np.random.Generator)
    pending = deque((label, value, (0, "")) for label, value in roots)
    seen: set[int] = set()
    while pending:
        label, value, attribute = pending.popleft()
        if type(value) in _PLAIN or id(value) in seen:
            continue
        seen.add(id(value))
        is_object = not isinstance(value, containers)
        if is_object and not _has_state(value):
            continue
        subject = vars(value) if is_object else value
        contents, module = _contents(subject), value if isinstance(value, nn.Module) else None
        yield _Snapshot(subject, contents, label, module, attribute)
        for key, item in contents.items():
            way = attribute if module is None else (id(module), key)
            pending.append((f"{label}.{key}" if is_object else label, item, way))


def _has_state(value: Any) -> bool:
    """Whether an object's attributes are the program's, unlike those of a class or a logger."""
    package = type(value).__module__.partition(".")[0]
    is_library = package in (*sys.stdlib_module_names, "torch", "numpy", "minijit")
    is_own = isinstance(value, nn.Module | SimpleNamespace) or not is_library
    is_code = isinstance(value, type | ModuleType | torch.Tensor)
    return is_own and not is_code and hasattr(value, "__dict__")
