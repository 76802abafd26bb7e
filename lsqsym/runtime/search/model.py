"""What the search asks of a model.

It is imported as Model, so that a generated file's own class takes its place.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from lsqsym.runtime.model import Array


class SearchModel(Protocol):
    """The search has columns of its own, whose origin has a value for each variable.

    In order, they are `n_free` working terms, the response, the derivatives that
    `slope_of` lists, any searched part of the right side that has no coefficient, and
    then any columns of which only the norms are needed.
    """

    coefficients: tuple[str, ...]
    searched: tuple[str, ...]
    # Under constraints, the working terms are the combinations that remain free.
    n_free: int
    # For each derivative, the column that it is of, and the parameter that it is along.
    slope_of: Array
    slope_along: Array
    # From the origin, the variables and the searched parameters, the columns.
    design: Callable[..., list[Any]]
    # From some Draws and their pairs of rows, trial values of each searched parameter.
    guesses: Callable[..., list[Array]]
    # Which parameters to draw afresh together.
    groups: list[list[bool]]

    # These three list changes that leave the curve the same, by the parameters' places.
    # Each of these sets can change sign together.
    sign_changes: tuple[tuple[int, ...], ...]
    # A phase has a place, a period, the power of each parameter by which to multiply
    # that period, and any coefficient whose sign half a period changes.
    phases: tuple[tuple[int, float, tuple[int, ...], int | None], ...]
    # In each family, the groups can change places, as the parameters of two peaks can.
    like_terms: tuple[tuple[tuple[int, ...], ...], ...]

    # Only a model with a linearisation has this: its terms, and then its left side.
    linearised: Callable[..., list[Any]]

    # Only a model with break points has these. They are the break points' places among
    # the searched parameters, and the places of those at which the curve jumps.
    breaks: tuple[int, ...]
    jumps: tuple[int, ...]
    # From the variables, each break point's values at which a row changes sides.
    crossings: Callable[..., dict[int, list[Any]]]

    # Only a model with a Voigt profile has these. They are the places of the widths
    # among the searched parameters, and of those that count only by their squares.
    widths: tuple[int, ...]
    gaussian_widths: tuple[int, ...]
    # Only a model with a special function has this: how many roundings that is off.
    call_roundings: int

    def to_coefficients(
        self, origin: Array, multipliers: Array, norms: Array
    ) -> tuple[list[Any], list[Any]]:
        """Turn a change in the multipliers into the change in the coefficients.

        The second list bounds the norms of the coefficients' own terms.
        """
        ...
