"""Chooses which generated code runs a fit."""

from collections.abc import Callable
from types import ModuleType

from lsqsym.codegen import load, plan_of
from lsqsym.codegen.generate import linked_source
from lsqsym.codegen.special import special_in, target_has
from lsqsym.errors import LsqError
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


def engine_for(model: Model, engine: str | None, products: int, source: Callable[[], str]) -> str:
    """For one fit, whose sums add up so many products."""
    if lacked := [name for name in special_in(model) if not target_has("numba", name)]:
        if engine == "numba":
            raise LsqError(f"Numba has no {lacked[0]}. Use --engine numpy.")
        return "numpy"
    return choose_engine(engine, products * _SUM_OF_ROW, source, _COMPILING_START)


def module_for(model: Model, engine: str | None, rows: int) -> ModuleType:
    products = rows * len(plan_of(model).sums)
    return load(model, engine_for(model, engine, products, lambda: linked_source(model, "numba")))
