"""The public functions. Each takes model text or a Model."""

from lsqsym.algebra import derive
from lsqsym.api.code import generate, load
from lsqsym.api.fits import fit
from lsqsym.api.streams import Accumulator
from lsqsym.model import Model

__all__ = ["Accumulator", "Model", "derive", "fit", "generate", "load"]
