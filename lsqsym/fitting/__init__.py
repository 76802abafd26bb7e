"""One spec and some data → a result. It runs the generated code or block elimination, and adds statistics."""

from lsqsym.fitting.fit import solve
from lsqsym.fitting.posing import pose
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result
from lsqsym.fitting.spec import FitOptions, FitSpec

__all__ = ["FitOptions", "FitSpec", "Problem", "Result", "pose", "solve"]
