"""Trial values of the searched parameters, on the data's own scale."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.problem import Problem


class Draws:
    """For the parameters that are NaN in `held`. Each has a pair of rows, and half start where the rest fit worst."""

    def __init__(
        self, problem: Problem, held: Array, random: np.random.Generator
    ) -> None:
        self.problem, self.held, self.random = problem, held, random
        self.count = count = (
            int(np.isnan(held).sum()) * max(2**16 // (problem.n + 64), 64) + 1
        )
        table = np.nan_to_num(
            np.hstack(
                [*problem.tables(np.nan_to_num(held)[None], problem.model.n_free + 1)]
            )
        )[0]
        basis, order = (
            np.linalg.qr(table[:, :-1].clip(-1e150, 1e150))[0],
            np.argsort(problem.data[0]),
        )
        self.residuals = table[:, -1] - basis @ (table[:, -1] @ basis)
        misfit = np.cumsum(
            np.nan_to_num(self.residuals[order] / np.abs(self.residuals).max()) ** 2
            + 1e-300
        )
        first = np.searchsorted(
            misfit / misfit[-1] + np.linspace(0, 1, problem.n), 2 * random.random(count)
        )
        apart = random.choice([-1, 1], count) * (
            problem.n ** random.random(count) ** 0.5
        ).astype(int)
        self.pairs = np.array(problem.data[: len(problem.origin)])[
            :, order.take([first, first + apart], mode="clip")
        ]

    def choose(self, k: int, values: Array) -> Array:
        """Parameter k's held value, or else these. A range gives a third itself, and any that would lie outside it."""
        low, high, share = (
            self.problem.low[k],
            self.problem.high[k],
            self.random.random(self.count),
        )
        kept = (low == -np.inf) | (
            (low <= values) & (values <= high) & (np.arange(self.count) % 3 < 2)
        )
        return np.where(
            np.isnan(self.held[k]),
            np.where(kept, values, low + (high - low) * share),
            self.held[k],
        )


def rates(draws: Draws, along: Array) -> Array:
    """Multipliers that make this change by about ±1 between the rows of a pair."""
    return np.asarray(draws.random.standard_cauchy(draws.count) / (along[1] - along[0]))


def places(draws: Draws, along: Array) -> Array:
    """Values near the first of each pair, and a few far outside the data."""
    return np.asarray(
        along[0] + draws.random.standard_cauchy(draws.count) * (along[1] - along[0]) / 2
    )


def numbers(draws: Draws) -> Array:
    """For a phase, and whatever else the data gives no scale."""
    return draws.random.uniform(-np.pi, np.pi, draws.count)
