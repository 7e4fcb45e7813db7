"""Operator schemas, and the notation for types and literals that graph text shares with them."""

from minijit.schemas.parser import parse_schema
from minijit.schemas.schema import NO_DEFAULT, Alias, Argument, Schema
from minijit.schemas.type_text import parse_type

__all__ = ["NO_DEFAULT", "Alias", "Argument", "Schema", "parse_schema", "parse_type"]
