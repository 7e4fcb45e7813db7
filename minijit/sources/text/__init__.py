"""Definitions from text. Nothing in it is executed, and each is compiled when first needed."""

from minijit.sources.text.unit import Unit

__all__ = ["Unit"]
