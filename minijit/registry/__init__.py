"""Every operator, with its schema, kernel and contract, and the ways to find one."""

from minijit.registry.contract import OpSchema
from minijit.registry.operator import Operator, Script
from minijit.registry.table import REGISTRY, OperatorSet, Registry
from minijit.registry.traits import Trait

__all__ = ["REGISTRY", "OpSchema", "Operator", "OperatorSet", "Registry", "Script", "Trait"]
