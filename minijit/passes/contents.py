"""What a script value holds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from minijit.values import Instance


def contents(value: Any, modules: bool = True) -> Iterator[Any]:
    """Every array, object and list that can be reached from a value, itself included.

    Without `modules`, the search does not go into them.
    """
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, Instance | dict | list | tuple | set) and id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Instance | list):
                yield value
            if isinstance(value, Instance):
                value = value.fields if modules or not value.type.is_module else {}
            pending += [*value, *value.values()] if isinstance(value, dict) else value
