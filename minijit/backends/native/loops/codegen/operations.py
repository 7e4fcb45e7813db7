"""The instructions for each operation, on one number or on a vector alike."""

from __future__ import annotations

from minijit.backends.native.loops.codegen.text import Function, Register, type_name
from minijit.dtypes import BOOL, INT32, DType

# operation: (on floats, on signed integers, on unsigned integers and bools)
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "", ""),
    "quotient": ("", "sdiv", "udiv"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "shift_left": ("", "shl", "shl"),
    "shift_right": ("", "ashr", "lshr"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
    "below": ("", "icmp ult", "icmp ult"),
}
_INTRINSICS = {
    **{name: name for name in ("sqrt", "floor", "ceil", "trunc", "roundeven", "copysign")},
    "abs": "fabs",
    "multiply_add": "fmuladd",
    "count_ones": "ctpop",
}


def operate(out: Function, op: str, *args: Register, detail: str = "") -> Register:
    first = args[0]
    if op in _INSTRUCTIONS:
        instruction = _INSTRUCTIONS[op][{"f": 0, "i": 1}.get(first.dtype.kind, 2)]
        dtype = BOOL if "cmp" in instruction else first.dtype
        return out.compute(f"{instruction} {first}, {args[1].name}", dtype, first.lanes)
    if op in _INTRINSICS:
        return _call(out, f"llvm.{_INTRINSICS[op]}.{first.suffix}", *args)
    match op:
        case "neg":
            return out.compute(f"fneg {first}", first.dtype, first.lanes)
        case "select":
            return out.compute(f"select {first}, {args[1]}, {args[2]}", args[1].dtype, first.lanes)
        case "minimum" | "maximum":
            return _extreme(out, op, *args)
        case "leading_zeros":
            return _call(out, f"llvm.ctlz.{first.suffix}", first, Register("false", BOOL))
        case "math":
            return _call(out, f"minijit.{detail}.{first.suffix}", *args)
        case "libm":
            return _call_libm(out, detail, *args)
    raise AssertionError(f"there is no operation `{op}`")


def _call(out: Function, name: str, *args: Register) -> Register:
    call = f"call {args[0].type} @{name}({', '.join(map(str, args))})"
    return args[0]._replace(name=out.name(call))


def _extreme(out: Function, op: str, a: Register, b: Register) -> Register:
    if a.dtype.kind != "f":
        return _call(out, f"llvm.{'s' if a.dtype.kind == 'i' else 'u'}{op[:3]}.{a.suffix}", a, b)
    # One instruction on most processors, which is right unless `b` is NaN. For a constant LLVM
    # drops the rest, and `llvm.maximum` would spend as much again on the signs of zeros.
    loses = operate(out, "lt", *((a, b) if op == "maximum" else (b, a)))
    usual = operate(out, "select", loses, b, a)
    return operate(out, "select", operate(out, "eq", b, b), usual, b)


def _call_libm(out: Function, name: str, *args: Register) -> Register:
    result, element = args[0], type_name(args[0].dtype)
    name += "f" * (result.dtype.itemsize == 4)
    # Without `nobuiltin`, LLVM would turn `pow(x, 2)` and its like into slightly different sums.
    parameters = ", ".join([element] * len(args))
    out.declarations[f"declare {element} @{name}({parameters}) nobuiltin memory(none)"] = None
    if result.lanes == 1:
        return _call(out, name, *args)
    lanes = [[lane_of(out, each, lane) for each in args] for lane in range(result.lanes)]
    return pack(out, [_call(out, name, *each) for each in lanes])


def convert(out: Function, value: Register, dtype: DType) -> Register:
    """As C does. Nothing is converted to bool: that is a comparison."""
    source, signed = value.dtype, value.dtype.kind == "i"
    if source.kind == "f" and dtype.kind != "f" and dtype.itemsize < 4:
        return convert(out, convert(out, value, INT32), dtype)  # which wraps, as numpy does
    if type_name(source) == type_name(dtype):
        return value._replace(dtype=dtype)
    grows = source == BOOL or source.itemsize < dtype.itemsize
    if source.kind == "f":
        instruction = "fptosi" if dtype.kind != "f" else "fpext" if grows else "fptrunc"
    elif dtype.kind == "f":
        instruction = "sitofp" if signed else "uitofp"
    else:
        instruction = "trunc" if not grows else "sext" if signed else "zext"
    type = type_name(dtype, value.lanes)
    result = out.compute(f"{instruction} {value} to {type}", dtype, value.lanes)
    if instruction == "fptosi":  # out of range it is whatever the processor gives, but one value
        result = out.compute(f"freeze {result}", dtype, value.lanes)
    return result


def lane_of(out: Function, vector: Register, lane: int) -> Register:
    return out.compute(f"extractelement {vector}, i32 {lane}", vector.dtype)


def pack(out: Function, items: list[Register]) -> Register:
    vector = Register("poison", items[0].dtype, len(items))
    for lane, item in enumerate(items):
        vector = vector._replace(name=out.name(f"insertelement {vector}, {item}, i32 {lane}"))
    return vector


def spread(out: Function, value: Register, lanes: int) -> Register:
    """The same number in every lane."""
    if value.lanes == lanes:
        return value
    blank = Register("poison", value.dtype, lanes)
    first = out.name(f"insertelement {blank}, {value}, i32 0")
    shuffle = f"shufflevector {blank.type} {first}, {blank}, <{lanes} x i32> zeroinitializer"
    return out.compute(shuffle, value.dtype, lanes)
