"""How much the normal equations magnify rounding, and what centring does to that."""

from collections.abc import Iterator

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, prose
from lsqsym.lesson.maths import Math, joined
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked

_LARGEST = 1e14  # Doubles measure a condition number only up to about this.
_FIGURES = 3
_SQUARED = (
    "The normal equations square the condition number of {Z}, which measures how much a solution magnifies rounding."
)


def in_general(p: Problem) -> Iterator[Block]:
    if len(p.terms) > 1:
        centring = " Measuring each term from its mean can only lower it." if 1 in p.terms else ""
        yield prose(_SQUARED + centring, Z=p.Z)


def on_data(w: Worked) -> Iterator[Block]:
    p = w.p
    if len(p.terms) == 1 or w.fit.null_space:
        return
    design = np.array([w.rows[term] for term in p.terms], float).T
    weights = np.array(w.weights, float)
    plain = _condition(design, weights)
    if not plain < _LARGEST:
        yield prose(
            _SQUARED + " Here that is over {most}, so doubles would keep no digit.", Z=p.Z, most=_figure(_LARGEST)
        )
        return
    text = _SQUARED + " Here it is about {plain}, so that of {normal} is about {squared}."
    figures = {"plain": _figure(plain), "squared": _figure(plain**2)}
    if 1 in p.terms:
        centred = design - np.average(design, axis=0, weights=weights)
        centred[:, p.terms.index(1)] = 1
        lower = _condition(centred, weights)
        text += " Measuring each term from its mean would make those {centred}."
        figures["centred"] = joined(",", (_figure(lower), _figure(lower**2)))
    yield prose(text, Z=p.Z, normal=p.normal_matrix, **figures)


def _condition(design: Array, weights: Array) -> float:
    return float(np.linalg.cond(design * np.sqrt(weights)[:, None]))


def _figure(value: float) -> Math:
    return numbers.decimal(float(f"{value:.{_FIGURES}g}"))
