"""Chooses which generated code runs a fit."""

from collections.abc import Callable
from types import ModuleType

from lsqsym.codegen import load, plan_of
from lsqsym.codegen.generate import linked_source
from lsqsym.model import Model

# Rough costs in seconds. Numba starts with its code on disk, or else compiles one fit, or the kernels of many.
_CACHED_START, _COMPILING_START, _COMPILING_MANY = 0.8, 1.5, 9.0
_SUM_OF_ROW = 5e-10  # NumPy's, for one sum over one row.


def choose_engine(
    engine: str | None, saving: float, source: Callable[[], str], compiling: float = _COMPILING_MANY
) -> str:
    """By default Numba runs only where it can be imported and `saving`, in seconds, pays for starting its `source`."""
    if engine is not None:
        return engine
    if saving < _CACHED_START:
        return "numpy"
    from lsqsym.codegen.targets import numba

    pays = saving > compiling or numba.is_cached(source())
    return "numba" if pays and not numba.import_failure() else "numpy"


def engine_for(engine: str | None, products: int, source: Callable[[], str]) -> str:
    """For one fit, whose sums add up so many products."""
    return choose_engine(engine, products * _SUM_OF_ROW, source, _COMPILING_START)


def module_for(model: Model, engine: str | None, rows: int) -> ModuleType:
    return load(model, engine_for(engine, rows * len(plan_of(model).sums), lambda: linked_source(model, "numba")))
