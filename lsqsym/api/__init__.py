"""The public functions. Each takes model text or a Model."""

from lsqsym.algebra import derive
from lsqsym.model import Model

__all__ = ["Model", "derive"]
