"""What an export needs to know of a fit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve
from lsqsym.codegen.targets import Array
from lsqsym.model import Model
from lsqsym.model.piecewise import Pieces

FITTED = sp.Symbol("`fitted")


class Clock(NamedTuple):
    """How an input's dates became numbers. Durations have no origin."""

    origin: np.datetime64 | None
    seconds: float  # In one unit.


class Undoing(NamedTuple):
    """A variable of the left side, from the inputs and the left side's value, which is FITTED."""

    variable: str
    formula: sp.Expr


class Finished(NamedTuple):
    model: Model
    curve: Curve
    rows: int
    points: Mapping[str, Array]  # Where the function is run, to check it.
    notes: Sequence[str]
    clocks: Mapping[str, Clock]
    undoing: Undoing | None
    levels: Mapping[str, Sequence[str]]
    splines: Sequence[Pieces] = ()  # The curve's offset has them too.
