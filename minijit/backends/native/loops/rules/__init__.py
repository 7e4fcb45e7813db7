"""What each operator means in the loop-nest form. `lowering.dispatch` says how a rule is found."""

from minijit.backends.native.loops.rules import (
    dicts,
    factories,
    indexing,
    joining,
    lists,
    numbers,
    pointwise,
    products,
    reductions,
    strings,
    views,
)

__all__ = [
    "dicts",
    "factories",
    "indexing",
    "joining",
    "lists",
    "numbers",
    "pointwise",
    "products",
    "reductions",
    "strings",
    "views",
]
