"""Definitions from text. Nothing in it is executed, and each is compiled when first needed."""

from minijit.frontend.text.operators import compile_operator
from minijit.frontend.text.unit import Unit

__all__ = ["Unit", "compile_operator"]
