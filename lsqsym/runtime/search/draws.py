"""Trial values of the searched parameters, on the data's own scale."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.solution import TINY

# The draws of one parameter may cost as much as evaluating this many rows, which takes
# about a millisecond. So short data, on which draws are cheap, gets more of them.
DRAW_BUDGET_ROWS = 2**16
# A draw is charged this many rows more, since even a tiny factorisation takes time.
DRAW_OVERHEAD_ROWS = 64
# However long the data, a parameter gets this many draws, to try each scale and sign.
FEWEST_DRAWS = 64
# One draw in this many is spread evenly over a given range, since the caller may know
# better than the data's scale does.
EVEN_DRAW_PERIOD = 3
# Terms that overflow before the draws are cut to this, which can still be squared.
MOST_HELD_TERM = 1e150


class Draws:
    """One batch of trial values of the parameters that are NaN in `held`.

    Each draw has a pair of rows, and what changes between them gives it a scale.
    """

    def __init__(
        self, problem: SearchProblem, held: Array, random: np.random.Generator
    ) -> None:
        self.problem = problem
        self.held = held
        self.random = random
        self.count = number_of_draws(problem, held)
        self.residuals = residuals_before_draws(problem, held)
        # The axes are the variable, the row of the pair and the draw.
        self.pairs: Array = np.array(problem.variables)[:, self._pairs_of_rows()]

    def choose(self, k: int, drawn: Array) -> Array:
        """Give parameter k its held value, or else drawn values inside its range."""
        shares = self.random.random(self.count)
        if not np.isnan(self.held[k]):
            return np.full(self.count, self.held[k])

        low = self.problem.low[k]
        high = self.problem.high[k]
        if not self.problem.has_closed_range[k]:
            # A draw beyond the one end is mirrored in it, and so keeps its scale.
            mirrored: Array = 2 * drawn.clip(low, high) - drawn
            return np.broadcast_to(mirrored, self.count)

        is_inside = (low <= drawn) & (drawn <= high)
        is_kept = np.arange(1, self.count + 1) % EVEN_DRAW_PERIOD != 0
        return np.where(is_inside & is_kept, drawn, low + (high - low) * shares)

    def _pairs_of_rows(self) -> Array:
        """Pair rows at all distances, in the order of the first variable."""
        n = self.problem.n
        order = np.argsort(self.problem.variables[0])

        # Half of the pairs start where the fit is worst, and half start anywhere.
        residuals = self.residuals[order] / np.abs(self.residuals).max()
        misfit = np.cumsum(np.nan_to_num(residuals) ** 2 + TINY)
        cumulative = misfit / misfit[-1] + np.linspace(0, 1, n)
        first = np.searchsorted(cumulative, 2 * self.random.random(self.count))

        # Distances run from 1 to n on a scale of ratios. The root favours long ones.
        directions = self.random.choice([-1, 1], self.count)
        exponents = self.random.random(self.count) ** 0.5
        second = first + directions * (n**exponents).astype(int)
        return order.take([first, second], mode="clip")


def number_of_draws(problem: SearchProblem, held: Array) -> int:
    """Give each free parameter its share. If all are held, that point is one draw."""
    affordable = DRAW_BUDGET_ROWS // (problem.n + DRAW_OVERHEAD_ROWS)
    free_parameters = int(np.isnan(held).sum())
    return free_parameters * max(affordable, FEWEST_DRAWS) + 1


def residuals_before_draws(problem: SearchProblem, held: Array) -> Array:
    """Find what is left to explain, with zero for each parameter to be drawn."""
    values = np.nan_to_num(held)
    blocks = [table[0] for table in problem.tables(values[None])]
    table = np.nan_to_num(np.vstack(blocks))
    terms = table[:, :-1].clip(-MOST_HELD_TERM, MOST_HELD_TERM)
    response = table[:, -1]
    basis, _ = np.linalg.qr(terms)
    residuals: Array = response - basis @ (response @ basis)
    return residuals


def draw_rates(draws: Draws, along: Array) -> Array:
    """Draw multipliers that make `along` change by about ±1 across each pair."""
    first, second = along
    rates: Array = draws.random.standard_cauchy(draws.count) / (second - first)
    return rates


def draw_places(draws: Draws, along: Array) -> Array:
    """Draw values near the first of each pair, and a few far outside the data."""
    first, second = along
    distances = draws.random.standard_cauchy(draws.count) * (second - first) / 2
    places: Array = first + distances
    return places


def draw_numbers(draws: Draws) -> Array:
    """Draw a phase, or whatever else the data gives no scale."""
    return draws.random.uniform(-np.pi, np.pi, draws.count)
