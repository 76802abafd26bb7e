"""Turns the one solver, templates/solver.py.jinja, from array operations into loops for a compiled target."""

from lsqsym.codegen.lowering.functions import Lowered, lower_solver
from lsqsym.codegen.lowering.values import Dialect, Kind

__all__ = ["Dialect", "Kind", "Lowered", "lower_solver"]
