"""Compile formulas that are given as text, with names that the application decides."""

import numpy as np

import minijit
from minijit import extend


class Polynomial(extend.SugaredValue):
    """It exists only while compiling: a call to it leaves plain arithmetic in the graph."""

    def __init__(self, *coefficients):
        self.coefficients = coefficients

    def describe(self):
        return "a polynomial"

    def attr(self, build, name, at):
        if name == "degree":
            return extend.Constant(len(self.coefficients) - 1)
        return super().attr(build, name, at)

    def call(self, build, args, kwargs, at):
        if len(args) != 1 or kwargs:
            raise minijit.CompileError("a polynomial takes one argument", at)
        x = args[0].as_value(build, at)
        total = build.constant(self.coefficients[0])
        for coefficient in self.coefficients[1:]:
            total = build.op("aten::add", build.op("aten::mul", x, total), coefficient)
        return build.wrap(total)


class Laboratory(extend.Resolver):
    def resolve_value(self, name, at):
        return {"calibrate": Polynomial(0.5, 2.0, 1.0), "LIMIT": extend.Constant(10.0)}.get(name)

    def resolve_type(self, name, at):
        return extend.parse_type("Tensor") if name == "Volts" else None


FORMULA = """
def reading(raw: Volts):
    return torch.clamp(calibrate(raw), max=LIMIT), calibrate.degree
"""
resolver = extend.FirstOf(Laboratory(), extend.NativeResolver())
reading = minijit.CompilationUnit(FORMULA, resolver=resolver).reading
print(reading.code)

values, degree = reading(np.array([0.0, 2.0, 4.0]))
assert (values.tolist(), degree) == ([1, 7, 10], 2)

try:
    minijit.CompilationUnit("def wrong(raw): return calibrate[raw]", resolver=resolver)
except minijit.CompileError as error:
    print(error)
