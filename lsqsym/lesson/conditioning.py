"""How much the normal equations magnify rounding, and what centring does to that."""

from collections.abc import Iterator, Sequence

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.identities import constant_combination
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, prose
from lsqsym.lesson.maths import ONE, TWO, Math, Ratio, raised, times
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked
from lsqsym.model.markers import Level

_LARGEST = 1e14  # Doubles measure a condition number only up to about this.
_FIGURES = 3
_WORTH_SAYING = 0.99  # A smaller gain would not show in the figures.
_SQUARED = (
    "The normal equations square the condition number of {Z}, which measures how much a solution magnifies rounding."
)


def _has_remark(p: Problem) -> bool:
    """Under a ridge or a constraint, another matrix is solved."""
    return len(p.terms) > 1 and not p.restricted


def _design(p: Problem) -> Math:
    return p.Z if p.weight == 1 else times(raised(p.W, Ratio(ONE, TWO)), p.Z)


def _constant_places(p: Problem) -> list[int]:
    """Of the terms that make up a constant, if there are other terms to measure from their means."""
    places = [k for k, term in enumerate(p.terms) if term.is_number or isinstance(term, Level)]
    is_constant = places and constant_combination(tuple(p.terms[k] for k in places))
    return places if is_constant and len(places) < len(p.terms) else []


def in_general(p: Problem) -> Iterator[Block]:
    if _has_remark(p):
        centring = (
            " Centring, which measures each term from its mean, can only lower it." if _constant_places(p) else ""
        )
        yield prose(_SQUARED + centring, Z=_design(p))


def on_data(w: Worked) -> Iterator[Block]:
    p = w.p
    if not _has_remark(p) or w.fit.null_space:
        return
    design = np.array([w.rows[term] for term in p.terms], float).T * np.sqrt(np.array(w.weights, float))[:, None]
    plain = _condition(design)
    if plain < _LARGEST:
        text = _SQUARED + " Here it is about {plain}, so that of {normal} is about {squared}."
    else:
        text = _SQUARED + " Here it is over {plain}, so doubles would keep no digit."
        plain = _LARGEST
    figures = {"plain": _figure(plain), "squared": _figure(plain**2)}
    places = _constant_places(p)
    if places and (centred := _condition(_centred(design, places))) < plain * _WORTH_SAYING:
        text += " Centring, which measures each term from its mean, would bring that of {Z} down to about {centred}."
        figures["centred"] = _figure(centred)
    elif places and plain < _LARGEST:
        text += " Centring, which measures each term from its mean, would gain little."
    yield prose(text, Z=_design(p), normal=p.normal_matrix, **figures)


def _centred(design: Array, constant_places: Sequence[int]) -> Array:
    constants = design[:, constant_places]
    centred = design - constants @ np.linalg.lstsq(constants, design)[0]
    centred[:, constant_places] = constants
    return centred


def _condition(design: Array) -> float:
    return float(np.linalg.cond(design)) if np.isfinite(design).all() else np.inf


def _figure(value: float) -> Math:
    return numbers.decimal(float(f"{value:.{_FIGURES}g}"))
