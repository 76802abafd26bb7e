"""Refuses a grid on which too few digits would be left, and finds what would mend it."""

import shlex
from fractions import Fraction
from itertools import pairwise
from statistics import median_high

import sympy as sp

from lsqsym.algebra.grid import Grid, GridWeights, grid_weights
from lsqsym.codegen.grid.rounding import digits_left
from lsqsym.errors import LsqError
from lsqsym.model import quoted, to_text

# About a third of each precision's digits. With fewer, the caller would take rounding for a result.
LEAST_DIGITS = {"double": 5, "float": 3}


def require_digits(found: GridWeights, precision: str) -> None:
    if _has_enough_digits(found, precision):
        return
    digits = digits_left(found, precision)
    least = LEAST_DIGITS[precision]
    left = f"only {int(digits)} of the {least} digits that they need" if digits >= 1 else "no correct digit"
    mends = _mends(found, precision) or ["remove a term, or fit without a grid"]
    raise LsqError(
        f"The terms are so alike on this grid that rounding in a {precision} could leave the coefficients {left}. "
        f"To mend it, {', or '.join(mends)}."
    )


def _has_enough_digits(found: GridWeights, precision: str) -> bool:
    return digits_left(found, precision) >= LEAST_DIGITS[precision]


def _mends(found: GridWeights, precision: str) -> list[str]:
    """Each change that is known to be enough."""
    mends = []
    if centring := _centring(found, precision):
        mends.append(centring)
    if _has_enough_digits(found, "double"):
        mends.append("give --precision double")
    return mends


def _centring(found: GridWeights, precision: str) -> str | None:
    """How to centre the grid on zero, if that leaves enough digits."""
    middles = {name: median_high(values) for name, values in found.grid.axes.items()}
    axes = {name: tuple(each - middles[name] for each in values) for name, values in found.grid.axes.items()}
    try:
        centred = grid_weights(found.model, Grid(axes))
        if not _has_enough_digits(centred, precision):
            return None
    except LsqError:  # A term such as log(x) has no value there.
        return None
    origins = " and ".join(f"{quoted(name)} from {to_text(sp.Rational(at))}" for name, at in middles.items())
    options = " ".join(f"--grid {shlex.quote(_axis_text(name, values))}" for name, values in axes.items())
    return f"count {origins}, with {options}"


def _axis_text(name: str, values: tuple[Fraction, ...]) -> str:
    steps = {high - low for low, high in pairwise(values)}
    if len(steps) != 1 or 0 in steps:
        return f"{name}={','.join(map(str, values))}"
    span = f"{name}={values[0]}:{values[-1]}"
    step = steps.pop()
    return span if step == 1 else f"{span}:{step}"
