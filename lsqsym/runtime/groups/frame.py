"""Where some fits are measured from, and the matrices that follow from that."""

from typing import NamedTuple, Self

import numpy as np

from lsqsym.runtime.groups.job import Job
from lsqsym.runtime.groups.loops import Array, put
from lsqsym.runtime.groups.pairs import PAIR_EPSILON, Pair, multiply
from lsqsym.runtime.groups.solve import Given


class Frame(NamedTuple):
    """`trial` has the multipliers of the terms whose sum, with the response, is a residual. A first pass has none."""

    job: Job
    origin: Array
    trial: Array

    @classmethod
    def at_rows(cls, job: Job, rows: Array, trial: Array) -> Self:
        factors = job.design.factors(*(variable[rows] for variable in job.variables))
        origin = np.zeros((len(factors), len(rows)))
        for k in np.flatnonzero(job.design.shifted):
            origin[k] = factors[k][0]
        return cls(job, origin, np.ascontiguousarray(trial))

    def take(self, fits: Array | slice) -> Self:
        return self._replace(
            origin=self.origin[..., fits].copy(), trial=self.trial[..., fits].copy()
        )

    def given(self, longest: int) -> tuple[Given, Array | None, Array | None]:
        """The last arguments of `solve`, for sums in this frame of up to `longest` rows."""
        job, design, times = self.job, self.job.design, self.job.loops.times
        expansion = self._shift(-self.origin)
        to_norms, as_terms, free = expansion[0], expansion, None
        if design.to_terms is not None:
            to_norms = np.einsum(
                "ij,jkf->ikf", np.abs(design.to_terms[0]), np.abs(to_norms), order="C"
            )
        if design.constraints is not None:
            as_terms = self._for_each_fit(design.constraints.terms)
            free = times(
                self._for_each_fit(design.constraints.columns), self._shift(self.origin)
            )
            if self.trial.size:
                free[:, -1, :-1] = (
                    0  # A trial fit keeps the constraints, so its residual has no fixed part left.
                )
        elif design.from_terms is not None:
            as_terms = times(expansion, self._for_each_fit(design.from_terms))

        ridges, penalty = job.ridge * design.penalised, None
        if job.ridge:
            scaled = np.array(
                multiply((as_terms[0], as_terms[1]), (ridges[:, None], 0.0))
            )
            penalty = times(scaled, as_terms.swapaxes(1, 2).copy())
        gamma = PAIR_EPSILON * (
            8 + min(longest, 96) / 4 + longest / 512
        )  # Past one run, rows are summed in a tree.
        bounds = self._to_errors(), self._to_rounding(), to_norms
        given = Given(
            design.layout,
            design.recipe.one,
            gamma,
            ridges[:-1],
            self.origin[-1],
            *bounds,
            as_terms,
        )
        return given, free, penalty

    def _to_errors(self) -> Array:
        """Each factor of a column is one operation, and so is each term of a residual."""
        degrees = self.job.design.degrees
        matrix = self._for_each_fit(np.diag(PAIR_EPSILON * degrees))
        if self.trial.size:
            matrix[-1, :-1] = (
                PAIR_EPSILON * (degrees[:-1, None] + len(degrees)) * self.trial[0]
            )
        return matrix

    def _to_rounding(self) -> Array:
        """No column counts as less than rounded once."""
        unit = self._for_each_fit(np.eye(self.job.design.size + 1))
        for k, moved in enumerate(self.job.design.variable_rounding(self.origin, unit)):
            unit[k] = np.maximum(unit[k], moved)
        return unit

    def _for_each_fit(self, matrix: Array) -> Array:
        copies = np.empty((*matrix.shape, self.origin.shape[-1]))
        copies[...] = matrix[..., None]
        return copies

    def _shift(self, origin: Array) -> Array:
        """The matrix that adds `origin` to each factor of the columns."""
        powers: dict[tuple[int, ...], Pair] = {
            (k,): (start, 0.0) for k, start in enumerate(origin)
        }

        def power(factors: tuple[int, ...]) -> Pair:
            if factors not in powers:
                powers[factors] = multiply(power(factors[:-1]), powers[factors[-1:]])
            return powers[factors]

        identity = np.eye(self.job.design.size + 1)
        matrix = self._for_each_fit(np.array([identity, 0 * identity]))
        for row, column, binomial, factors in self.job.design.shift:
            put(
                matrix,
                (row, column),
                power(factors)
                if binomial == (1, 0)
                else multiply(power(factors), binomial),
            )
        return matrix
