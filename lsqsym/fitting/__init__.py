"""Runs the generated code and adds statistics. It has no solver of its own."""

from lsqsym.fitting.fit import solve
from lsqsym.fitting.posing import pose
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result
from lsqsym.fitting.spec import FitOptions, FitSpec

__all__ = ["FitOptions", "FitSpec", "Problem", "Result", "pose", "solve"]
