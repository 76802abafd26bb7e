"""Kernels that solve many small fits at once, by group or by window. Only the library runs them.

Each module has `fit_groups` and `fit_windows`, which return one record of `FIELDS` for each fit.
"""

from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType

import sympy as sp

from lsqsym.codegen import python
from lsqsym.codegen.layout import render
from lsqsym.codegen.loading import imported
from lsqsym.codegen.lowering import Kind
from lsqsym.codegen.plan import plan_of
from lsqsym.codegen.targets import Options, numba
from lsqsym.model import Model

_FOR_RESIDUALS = ("largest_residual", "negligible")
FIELDS = ("independent", "coefficients", "standard_errors", "unit_errors", "s_r", "r2", "digits", *_FOR_RESIDUALS)


class _ArrayPrinter(numba.NumbaPrinter):
    """The same loops, run by Python, with an array across the fits in place of each scalar."""

    def wide_number(self, number: sp.Rational) -> str:
        return python.PythonPrinter.wide_number(self, number)

    def widen(self, plain: str) -> str:
        return python.PythonPrinter.widen(self, plain)

    def declaration(self, name: str, kind: Kind, shape: Sequence[int]) -> str | None:
        return f"{name} = np.empty({tuple(shape)}, object)" if shape else None

    def word(self, python: str) -> str:
        return {"and": "&", "or": "|", "not": "~"}.get(python, python)


@lru_cache(maxsize=32)
def batch_source(model: Model, engine: str) -> str:
    printer = numba.NumbaPrinter if engine == "numba" else _ArrayPrinter
    context = numba.context(plan_of(model), Options(), FIELDS, printer)
    return render(f"batch/{engine}.py.jinja", **context | {"compiled": False})


def load_batch(model: Model, engine: str) -> ModuleType:
    return (numba.load if engine == "numba" else imported)(batch_source(model, engine))
