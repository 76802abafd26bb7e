"""Which searched parameters are the widths of a Voigt profile."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from lsqsym.model import Model
from lsqsym.model.special import voigt


class Widths(NamedTuple):
    """Parameters are known by their place in the search."""

    places: tuple[int, ...]
    # Those that are Gaussian widths and nothing else. The curve depends only on their squares.
    gaussian: tuple[int, ...]


def widths_of(model: Model, names: Sequence[str]) -> Widths:
    """A width is a parameter that is a factor of sigma or of gamma, as w is in w/2."""
    profiles = model.right.atoms(voigt)
    places, gaussian = [], []
    for k, parameter in enumerate(map(sp.Symbol, names)):
        if not any(_is_factor(parameter, width) for profile in profiles for width in profile.args[1:]):
            continue
        places.append(k)
        without_sigma = {
            profile: voigt(profile.args[0], sp.Dummy(), profile.args[2])
            for profile in profiles
            if _is_factor(parameter, profile.args[1])
        }
        if not model.right.xreplace(without_sigma).has(parameter):
            gaussian.append(k)
    return Widths(tuple(places), tuple(gaussian))


def _is_factor(parameter: sp.Symbol, width: sp.Expr) -> bool:
    rest = width / parameter
    return not rest.has(parameter) and not rest.as_coeff_Mul()[0].is_negative
