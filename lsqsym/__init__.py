"""lsqsym: a least-squares compiler."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsqsym import forking as forking  # It must be watching before any fork.
from lsqsym.errors import LsqError, ReadingWarning
from lsqsym.version import VERSION

if TYPE_CHECKING:
    from lsqsym.api import (
        Accumulator,
        Model,
        compare,
        derive,
        exercise,
        explain,
        export,
        fit,
        fit_groups,
        fit_rolling,
        generate,
        load,
        read_fit,
    )

__version__ = VERSION
__all__ = [
    "Accumulator",
    "LsqError",
    "Model",
    "ReadingWarning",
    "compare",
    "derive",
    "exercise",
    "explain",
    "export",
    "fit",
    "fit_groups",
    "fit_rolling",
    "generate",
    "load",
    "read_fit",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `lsqsym --help` does not wait for SymPy.
    if name not in __all__:
        raise AttributeError(f"module 'lsqsym' has no attribute {name!r}")
    globals()[name] = getattr(import_module("lsqsym.api"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
