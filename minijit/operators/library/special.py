"""Special functions."""

from minijit.operators import error_function
from minijit.operators.pointwise import REAL, Promote, unary

unary("erf special_erf", error_function.erf, Promote.TO_FLOAT, REAL, "The error function.")
