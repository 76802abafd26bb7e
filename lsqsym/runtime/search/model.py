"""What the search asks of a model. It is imported as Model, so that a generated file's own class takes its place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from lsqsym.runtime.model import Array, Model


class SearchModel(Model, Protocol):
    """The search has columns of its own: `n_free` working terms, the response, the derivatives that `slope_of` lists,
    and then any others that it needs only the norms of. Their origin has a value for each variable.
    """

    searched: tuple[str, ...]
    n_free: int  # Under constraints, the working terms are the combinations that remain free.
    slope_of: Array  # For each derivative, the column that it is of: a term, or a known part of the right side.
    slope_along: Array  # For each derivative, the searched parameter.
    design: Callable[
        ..., list[Any]
    ]  # From the origin, the variables and the searched parameters, the columns.
    guesses: Callable[
        ..., list[Array]
    ]  # From some Draws and their pairs of rows, trial values of each searched parameter.
    groups: list[list[bool]]  # Which parameters to draw afresh together.
    linearised: Callable[
        ..., list[Any]
    ]  # Only where there is a linearisation: its terms, and then its left side.

    # Only a model with break points has these three.
    breaks: tuple[int, ...]  # Their places among the searched parameters.
    jumps: tuple[int, ...]  # Those at which the curve jumps.
    crossings: Callable[
        ..., dict[int, list[Any]]
    ]  # From the variables, each one's values at which a row changes sides.

    def to_coefficients(
        self, origin: Array, multipliers: Array, norms: Array
    ) -> tuple[list[Any], list[Any]]:
        """The change in the coefficients from one in the multipliers, and bounds on the norms of their terms."""
