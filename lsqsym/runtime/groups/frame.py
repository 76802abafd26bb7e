"""Where some fits are measured from, and the matrices that follow from that."""

from typing import NamedTuple, Self

import numpy as np

from lsqsym.runtime.groups.accuracy import error_of_sums
from lsqsym.runtime.groups.job import Job
from lsqsym.runtime.groups.loops import Array, put
from lsqsym.runtime.groups.solve import Given
from lsqsym.runtime.pairs import PAIR_EPSILON, Pair, multiply

_PAIR_ONE = (1.0, 0.0)


class Frame(NamedTuple):
    """Each fit measures its factors from an origin, and its response from a trial fit.

    `trial` has the multipliers of the terms whose sum, with the response, is a
    residual. In a first pass it is empty.
    """

    job: Job
    origin: Array
    trial: Array

    @classmethod
    def at_rows(cls, job: Job, rows: Array, trial: Array) -> Self:
        """Put the origin of each fit at one row of the data."""
        factors = job.design.factors(*(variable[rows] for variable in job.variables))
        origin = np.zeros((len(factors), len(rows)))
        for k in np.flatnonzero(job.design.shifted):
            high, _ = factors[k]
            origin[k] = high
        return cls(job, origin, np.ascontiguousarray(trial))

    def take(self, fits: Array | slice) -> Self:
        """Return the frame of some of the fits."""
        return self._replace(
            origin=self.origin[..., fits].copy(), trial=self.trial[..., fits].copy()
        )

    def repeat(self, copies: int) -> Self:
        """Return a frame in which each fit has several lanes in a row."""
        fits = np.arange(self.origin.shape[-1])
        return self.take(fits.repeat(copies))

    def given(self, longest: int) -> Given:
        """Gather what a solve needs, for sums in this frame of up to `longest` rows."""
        design = self.job.design
        expansion = self._shift(-self.origin)
        return Given(
            layout=design.layout,
            one=design.recipe.one,
            gamma=error_of_sums(longest),
            ridges=self._ridges()[: design.size],
            response_origin=self.origin[-1],
            to_errors=self._to_errors(),
            to_rounding=self._to_rounding(),
            to_norms=self._to_norms(expansion),
            as_terms=self._as_terms(expansion),
        )

    def free_combinations(self) -> Array | None:
        """Return the combinations of the columns that any constraints leave free."""
        constraints = self.job.design.constraints
        if constraints is None:
            return None
        about_zero = self._for_each_fit(constraints.columns)
        free = self.job.loops.times(about_zero, self._shift(self.origin))
        if self.trial.size:
            # A trial fit keeps the constraints, so its residual has no fixed part left.
            free[:, -1, :-1] = 0
        return free

    def penalty(self, as_terms: Array) -> Array | None:
        """Return what any ridge adds to the normal equations of the fitted columns."""
        if not self.job.ridge:
            return None
        high, low = as_terms
        scaled = multiply((high, low), (self._ridges()[:, None], 0.0))
        transpose = as_terms.swapaxes(1, 2).copy()
        return self.job.loops.times(np.array(scaled), transpose)

    def _ridges(self) -> Array:
        """Return the penalty of each term, and then the response's, which is zero."""
        return np.where(self.job.design.penalised, self.job.ridge, 0.0)

    def _as_terms(self, expansion: Array) -> Array:
        """Write each column that is fitted over the model's own terms."""
        design = self.job.design
        if design.constraints is not None:
            return self._for_each_fit(design.constraints.terms)
        if design.from_terms is None:
            return expansion
        return self.job.loops.times(expansion, self._for_each_fit(design.from_terms))

    def _to_norms(self, expansion: Array) -> Array:
        """Return the matrix that bounds the terms' norms by those of the columns."""
        to_columns_about_zero: Array = expansion[0]
        to_terms = self.job.design.to_terms
        if to_terms is None:
            return to_columns_about_zero
        product: Array = np.einsum(
            "ij,jkf->ikf", np.abs(to_terms[0]), np.abs(to_columns_about_zero), order="C"
        )
        return product

    def _to_errors(self) -> Array:
        """Return the matrix that takes the columns' norms to our errors in them."""
        # Each factor of a column is one operation.
        degrees = self.job.design.degrees
        matrix = self._for_each_fit(np.diag(PAIR_EPSILON * degrees))
        if self.trial.size:
            # A residual has its terms' errors, and one more operation for each column.
            operations = degrees[:-1, None] + len(degrees)
            matrix[-1, :-1] = PAIR_EPSILON * operations * self.trial[0]
        return matrix

    def _to_rounding(self) -> Array:
        """Return the matrix that takes the columns' norms to their rounding."""
        design = self.job.design
        matrix = self._for_each_fit(np.eye(design.size + 1))
        # The formula is linear in the norms, so the identity gives its matrix.
        rows = design.variable_rounding(self.origin, matrix)
        for k, row in enumerate(rows):
            # No column counts as less than rounded once.
            matrix[k] = np.maximum(matrix[k], row)
        return matrix

    def _for_each_fit(self, matrix: Array) -> Array:
        """Copy a matrix that all the fits share into each one's lane."""
        copies = np.empty((*matrix.shape, self.origin.shape[-1]))
        copies[...] = matrix[..., None]
        return copies

    def _shift(self, origin: Array) -> Array:
        """Return the matrix that adds `origin` to each factor of the columns."""
        products: dict[tuple[int, ...], Pair] = {
            (k,): (value, 0.0) for k, value in enumerate(origin)
        }

        def product_of(factors: tuple[int, ...]) -> Pair:
            if factors not in products:
                all_but_last = product_of(factors[:-1])
                products[factors] = multiply(all_but_last, products[factors[-1:]])
            return products[factors]

        identity = np.eye(self.job.design.size + 1)
        matrix = self._for_each_fit(np.array([identity, np.zeros_like(identity)]))
        for row, column, binomial, factors in self.job.design.shift:
            entry = product_of(factors)
            if binomial != _PAIR_ONE:
                entry = multiply(entry, binomial)
            put(matrix, (row, column), entry)
        return matrix
