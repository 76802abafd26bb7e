"""Data for an exercise on a curved model: a curve with positive unknowns, measured to within a few percent."""

from fractions import Fraction
from random import Random

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.errors import LsqError
from lsqsym.lesson import curved, numbers
from lsqsym.lesson.curved import Array, Values
from lsqsym.lesson.exercise import Columns
from lsqsym.lesson.transformed import Linearisation, unknowns_from

_DRAWS, _FIGURES = 20_000, 3


def measured(way: Linearisation, seed: int, size: int) -> Columns:
    model, names, random = way.p.model, curved.unknowns(way.p), np.random.default_rng(Random(seed).getrandbits(64))
    if not model.has_plain_left:
        raise LsqError("An exercise on a curved model needs one variable alone on the left, such as y.")
    inputs = {sp.Symbol(name): random.permutation(_points(name, size)) for name in model.inputs}
    first = next(iter(inputs))
    inputs[first].sort()
    powers = random.choice(range(-1, 5), (len(names), _DRAWS, 1), p=[0.3, 0.4, 0.15, 0.05, 0.05, 0.05])
    truths = random.integers(10, 100, powers.shape) / 10 * 10.0**powers
    curves = numeric(model.right, [*inputs, *names])(*inputs.values(), *truths)
    low, high = curves.min(1), curves.max(1)
    with np.errstate(all="ignore"):
        readable = (low > 0.01) & (high < 1000) & (high > 2 * low) & (high < 100 * low)
    for draw in np.flatnonzero(readable)[:500]:
        ys = [numbers.to_figures(Fraction(y), _FIGURES) for y in curves[draw] * random.uniform(0.96, 1.04, size)]
        columns = inputs | {model.left: np.array(ys, float)}
        if _recovers(way, columns, dict(zip(names, truths[:, draw, 0], strict=True))):
            exact = {x.name: [*map(Fraction, xs.tolist())] for x, xs in inputs.items()}
            return exact | {model.left.name: [*map(Fraction, ys)]}
    raise LsqError("No small table suits this model. Give your own data to `lsqsym derive MODEL DATA`.")


def _points(name: str, size: int) -> Array:
    """T is a temperature, in kelvin."""
    first, step = (280, 20) if name == "T" else (1, 1)
    return np.array([first + step * k for k in range(size)], np.float64)


def _recovers(way: Linearisation, columns: dict[sp.Symbol, Array], truth: Values) -> bool:
    """Whether the transformed fit comes near the unknowns that made the data."""
    line, size = way.line, len(columns[way.p.left])
    *terms, left = (
        np.broadcast_to(numeric(each, [*columns])(*columns.values()), size) for each in (*line.terms, line.response)
    )
    if not np.isfinite([*terms, left]).all():
        return False
    known = dict(zip(line.coefficients, np.linalg.lstsq(np.transpose(terms), left)[0], strict=True))
    found = unknowns_from(way.found, way.found.ways_back[0], known)
    return all(abs(found[name] - value) < 0.1 * value for name, value in truth.items())
