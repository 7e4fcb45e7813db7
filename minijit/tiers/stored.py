"""Finds the shelf for the compiled code of a loaded module's method.

That code depends on the program, on what the method has frozen, and on the machine. Which
attributes it froze is known only once it has been compiled, so there are two steps:

1. The program, the tree of modules and the methods that have run lead to the `_Assumptions` that
   earlier processes made. They are replayed on the module as it is now.
2. Those that hold, with the present contents of the frozen weights, lead to the code.

So it does not matter how a module came by its state. A loader takes part by giving each class an
`origin` whose `shelf` is that of its program, or None.
"""

from __future__ import annotations

import hashlib
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from minijit import cache
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.shelf import Shelf, memory_of
from minijit.dtypes import Array
from minijit.ir import Function
from minijit.operators.traits import traits_of
from minijit.registry import REGISTRY
from minijit.registry.table import OWN_NAMESPACES
from minijit.tiers import freezing
from minijit.tiers.freezing import Field, Freezing
from minijit.values import Instance, contents, owner_of

_MOST_ASSUMPTIONS = 4  # for one method, as in training and in evaluation
_HASHED_AT_ONCE = 1 << 22


def program_shelf(
    code: Iterable[bytes], constants: Any, find: Callable[[str], Any]
) -> Shelf | None:
    """The shelf for a program, which is the bytes of its `code` and the `constants` that it names.

    There is none if the constants hold objects, which can change.
    """
    if any(isinstance(each, Instance) for each in contents(constants)):
        return None
    describe, digests = _Describer([]), [hashlib.sha256(each).digest() for each in code]
    parts = digests, describe(constants), _digests(describe.owners)
    tensors = [each for each in contents(constants) if isinstance(each, np.ndarray)]
    key = cache.key_of(cache.compiler_key(), parts)
    # A constant that the program writes to becomes writable when that code is compiled.
    return Shelf(key, find, describe.owners, lambda: not any(t.flags.writeable for t in tensors))


def is_affected_by_extensions(mentions: Callable[[str], bool]) -> bool:
    """Whether an operator that a user has registered may be called, or chosen over a built-in."""
    names = REGISTRY.extensions
    return any(each.startswith(OWN_NAMESPACES) or mentions(each.split("::")[-1]) for each in names)


class _Assumptions(NamedTuple):
    findings: list[freezing.Finding]
    fixed: list[Field]
    varying: list[Field]
    values: str  # of the fixed fields, without the elements of tensors
    frozen: list[bool | None]  # for each memory that those view. None if nothing asked


class MethodShelves:
    """The shelves for one method of a module."""

    def __init__(self, shelf: Shelf, modules: list[Instance]) -> None:
        self._shelf, self._modules = shelf, modules

    @staticmethod
    def of(
        function: Function, receiver: Instance, target: Callable[[], str], is_new: bool
    ) -> MethodShelves | None:
        """They exist if all that can reach the module's state is the code of one loaded program.

        Unless code `is_new`, some must have been stored before: finding the `target` may load LLVM.
        """
        shelf: Shelf | None = getattr(receiver.type.origin, "shelf", None)
        if shelf is None or shelf.find(function.qualified_name) is not function:
            return None
        mark = shelf.within(function.qualified_name, "was compiled")
        if not (mark.load() or (is_new and mark.store(True))):
            return None
        modules = [each for each in contents(receiver) if isinstance(each, Instance)]
        modules = [each for each in modules if each.type.is_module]
        numbers, tree = {id(each): n for n, each in enumerate(modules)}, []
        if not all(id(each) in numbers for each in freezing.entered_that_reach(receiver)):
            return None
        for module in modules:
            history = freezing.history_of(module)
            if module.type.origin is not receiver.type.origin or history.users:
                return None
            children = {name: numbers.get(id(each)) for name, each in module.fields.items()}
            methods = sorted(each.qualified_name for each in history.methods)
            tree.append((module.type.name, children, methods))
        shelf = shelf.within(function.qualified_name, tree, target(), known=modules)
        return MethodShelves(shelf, modules)

    def replay(
        self, existing: Freezing | None, on_end: Callable[[], None]
    ) -> tuple[Freezing, Shelf] | None:
        """Put in force the stored assumptions that hold now, and give the shelf for their code."""
        for assumed in self._stored():
            describe = _Describer(self._modules)
            values = [owner.fields.get(name) for owner, name in assumed.fixed]
            if cache.key_of(describe(values)) != assumed.values:
                continue
            frozen = existing or Freezing(self._modules[0], on_end, assumed.findings)
            asked = zip(describe.owners, assumed.frozen)
            if (
                all(frozen.is_fixed(*field) for field in assumed.fixed)
                and not any(frozen.is_fixed(*field) for field in assumed.varying)
                and all(frozen.is_frozen(each) is was for each, was in asked if was is not None)
                # Another thread may have set a field since it was described.
                and all(frozen.fields[id(o), n] is v for (o, n), v in zip(assumed.fixed, values))
            ):
                return frozen, self._code_shelf(frozen, assumed, describe.owners)
        return None

    def record(self, frozen: Freezing) -> Shelf | None:
        """Store the assumptions that have been made. Gives the shelf for the code."""
        describe = _Describer(self._modules)
        fixed = [(frozen.owners[number], name) for number, name in frozen.fields]
        values = cache.key_of(describe(list(frozen.fields.values())))
        answers = dict.fromkeys(frozen.refused_weights, False) | dict.fromkeys(frozen.frozen, True)
        states = [answers.get(id(each)) for each in describe.owners]
        varying = list(frozen.refused_fields.values())
        assumed = _Assumptions(frozen.findings, fixed, varying, values, states)
        others = [each for each in self._stored() if self._key(each) != self._key(assumed)]
        if not frozen.is_in_force() or not self._shelf.store(
            [assumed, *others][:_MOST_ASSUMPTIONS]
        ):
            return None
        return self._code_shelf(frozen, assumed, describe.owners)

    def _stored(self) -> list[_Assumptions]:
        found = self._shelf.load()
        return found[0] if found else []

    def _key(self, assumed: _Assumptions) -> str:
        numbers = {id(each): n for n, each in enumerate(self._modules)}
        fixed = [(numbers.get(id(owner)), name) for owner, name in assumed.fixed]
        return cache.key_of(fixed, assumed.values, assumed.frozen)

    def _code_shelf(self, frozen: Freezing, assumed: _Assumptions, owners: list[Array]) -> Shelf:
        weights = [each for each, is_frozen in zip(owners, assumed.frozen) if is_frozen]
        unread = [each for each in weights if id(each) not in frozen.digests]
        frozen.digests.update(zip(map(id, unread), _digests(unread)))
        digests = [frozen.digests[id(each)] for each in weights]
        shelf = self._shelf.within(self._key(assumed), digests, known=weights)
        return replace(shelf, is_current=frozen.is_in_force)


class _Describer:
    """Spells out values for a key. Of a tensor it tells only how it views one of the `owners`."""

    def __init__(self, modules: list[Instance]) -> None:
        self.owners: list[Array] = []
        self._numbers = {id(each): n for n, each in enumerate(modules)}

    def __call__(self, value: Any) -> Any:
        match value:
            case np.ndarray():
                owner = owner_of(value)
                if id(owner) not in self._numbers:
                    self._numbers[id(owner)] = len(self.owners)
                    self.owners.append(owner)
                identity = self._numbers.setdefault(~id(value), len(self._numbers))
                offset = value.ctypes.data - owner.ctypes.data
                layout = value.dtype.descr, value.shape, value.strides, traits_of(value)
                return "tensor", identity, self._numbers[id(owner)], offset, layout
            case Instance():
                return "module", self._numbers.get(id(value))
            case dict():
                return "dict", self(list(value.items()))
            case list() | tuple():
                return type(value).__name__, [self(item) for item in value]
            case float() | complex():  # `repr` hides the sign of a NaN
                return type(value).__name__, struct.pack("dd", value.real, value.imag)
        return value


def _digests(owners: Sequence[Array]) -> list[list[bytes]]:
    """The hashes of the arrays' memory. Threads share the work."""
    memories = [memory_of(each) for each in owners]
    digests = [[b""] * -(-len(each) // _HASHED_AT_ONCE) for each in memories]
    work = iter([(m, d, n) for m, d in zip(memories, digests) for n in range(len(d))])

    def hash_some() -> None:
        for memory, parts, n in work:
            parts[n] = hashlib.sha256(memory[n * _HASHED_AT_ONCE :][:_HASHED_AT_ONCE].data).digest()

    count = min(thread_count(), sum(map(len, memories)) // _HASHED_AT_ONCE)
    helpers = [threading.Thread(target=hash_some) for _ in range(count - 1)]
    for helper in helpers:
        helper.start()
    hash_some()
    for helper in helpers:
        helper.join()
    assert all(map(all, digests))
    return digests
