"""What each operator means in the loop-nest form. `lowering.dispatch` says how a rule is found."""

from minijit.executors.native.rules import (
    containers,
    dicts,
    factories,
    indexing,
    joining,
    losses,
    normalising,
    numbers,
    pointwise,
    products,
    reductions,
    strings,
    views,
)

__all__ = [
    "containers",
    "dicts",
    "factories",
    "indexing",
    "joining",
    "losses",
    "normalising",
    "numbers",
    "pointwise",
    "products",
    "reductions",
    "strings",
    "views",
]
