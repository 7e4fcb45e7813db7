"""What PyTorch knows about a tensor and an ndarray has no place for.

Traits belong to one array object, as they do to one tensor: a view or a copy has none until it is
given them. They last as long as the array.
"""

from __future__ import annotations

import weakref
from typing import NamedTuple

from minijit import pickles
from minijit.dtypes import Array


@pickles.stored
class Traits(NamedTuple):
    requires_grad: bool | None = None  # None if nobody has said: then a parameter is saved with it
    is_bfloat16: bool = False  # it is computed with as float32, and saved as bfloat16


NO_TRAITS = Traits()
_by_identity: dict[int, tuple[Traits, weakref.ref[Array]]] = {}


def traits_of(tensor: Array) -> Traits:
    found = _by_identity.get(id(tensor))
    return found[0] if found else NO_TRAITS


def with_traits(tensor: Array, traits: Traits) -> Array:
    """Give an array its traits, and return it."""
    identity, forget = id(tensor), _by_identity.pop
    if traits == NO_TRAITS:
        forget(identity, None)
    else:
        _by_identity[identity] = traits, weakref.ref(tensor, lambda _: forget(identity, None))
    return tensor
