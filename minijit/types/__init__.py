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
from minijit.types.subtyping import (
    UnionType,
    bind,
    erase,
    has_type,
    is_subtype,
    members,
    optional,
    own_type,
    substitute,
    type_of,
    unify,
    union,
    without_none,
)
