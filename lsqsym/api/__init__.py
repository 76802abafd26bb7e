"""The public functions. Each takes model text or a Model."""

from lsqsym.api.code import generate, load
from lsqsym.api.derivations import derive
from lsqsym.api.exercises import exercise
from lsqsym.api.exports import export
from lsqsym.api.fits import compare, fit, fit_groups, fit_rolling
from lsqsym.api.lessons import explain
from lsqsym.api.streams import Accumulator
from lsqsym.fitting.saved.restoring import read_fit
from lsqsym.model import Model

__all__ = [
    "Accumulator",
    "Model",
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
