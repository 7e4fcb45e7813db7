"""The types of script values, and how they relate.

`str(type)` is the spelling of graphs and schemas (`int[]`), and `type.python` that of source and
error messages (`List[int]`). Types are immutable and compare by value, except for classes and
enums, of which each is only itself.
"""

from minijit.types.basic import (
    ANY,
    ANY_CLASS,
    BOOL,
    COMPLEX,
    DEVICE,
    EXCEPTION,
    FLOAT,
    GENERATOR,
    INT,
    NONE,
    NUMBER,
    NUMBERS,
    PRIMITIVES,
    STR,
    TENSOR,
    FunctionType,
    OpaqueType,
    Primitive,
    TensorType,
    Type,
    TypeVariable,
)
from minijit.types.containers import (
    DictType,
    FutureType,
    ListType,
    SequenceType,
    SetType,
    TupleType,
)
from minijit.types.declared import CONTAINER_MODULES, ClassType, EnumType, declare_enum
from minijit.types.of_values import has_type, own_type, type_of
from minijit.types.subtyping import (
    UnionType,
    erase,
    is_subtype,
    members,
    optional,
    union,
    without_none,
)
from minijit.types.unification import bind, substitute, unify
