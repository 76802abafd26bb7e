"""Constraints, a ridge and terms that are not the working ones: each is a transform of the sums before the solve."""

from __future__ import annotations

from decimal import Context, Decimal, localcontext
from fractions import Fraction
from math import nan
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.exact import decimals, exact_inverse
from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError, Rows
from lsqsym.runtime.solution import Result, solve
from lsqsym.runtime.spread import with_spread
from lsqsym.runtime.sums import Sums, sums_of

Combinations = list[dict[int, int | Fraction]]  # The rows of a sparse matrix.


def dense(combinations: Combinations | None, width: int) -> Array:
    """As Decimals. None stands for the identity."""
    combinations = combinations or [{k: 1} for k in range(width)]
    matrix = decimals(np.zeros((len(combinations), width)))
    for row, combination in zip(matrix, combinations, strict=True):
        for k, number in combination.items():
            row[k] = Decimal(number.numerator) / number.denominator
    return np.asarray(matrix)


def times(sparse: Array, other: Array) -> Array:
    """Each product of Decimals is slow, so zeros are skipped."""
    return np.array([row[used].dot(other[used]) + 0 * other[0] for row, used in zip(sparse, sparse != 0, strict=True)])


def norms_of(gram: Array) -> list[float]:
    """As in `solve`, a column of zeros gets a trace."""
    return [float(norm) or 1e-125 for norm in np.sqrt(gram.diagonal())]


class Restriction(NamedTuple):
    terms: Combinations | None = None  # The model's own terms and its response, from the columns about zero.
    free: Combinations | None = None  # The combinations of those that the constraints leave free.
    ridge: float = 0.0
    unpenalised: int | None = None  # The constant's place among the terms.

    def fewest_rows(self, size: int) -> int:
        if not 0 <= self.ridge < np.inf:
            raise FitError(f"ridge must be a finite number, zero or more, not {self.ridge}.")
        return 1 if self.ridge else len(self.free) - 1 if self.free else size

    def needs_better_sums(self, rows: Rows, error: Any) -> bool:
        """S_r is reported without the penalty, so the penalty's size excuses no error in it."""
        return bool(self.ridge and rows.n <= 1000 and max(error) > 2e-9)

    def accept(self, rows: Rows, gram: Array, inverse: Array, error: Any) -> Result | None:
        return None if self.needs_better_sums(rows, error) else self.solution(sums_of(rows, gram, inverse, error))

    def result(self, sums: Sums | None, size: int) -> Result:
        """Of sums that cannot be made again."""
        n, fewest = sums.n if sums else 0, self.fewest_rows(size)
        if not sums or n < fewest:
            raise FitError(f"Too few rows: {n}, and the model needs {fewest}.", status="too few rows")
        if result := self.solution(sums):
            return result
        raise FitError("Rounding leaves no correct digit. Centre or rescale the variables.", status="no correct digits")

    def solution(self, sums: Sums) -> Result | None:
        model, width, origin = sums.model, len(sums.gram), decimals(sums.origin)
        with localcontext(Context(prec=120, traps=[])) as context, np.errstate(all="ignore"):
            # About zero the sums are larger, and the elimination cancels that many more digits.
            norms = np.sqrt(sums.gram.diagonal())
            pairs = zip(np.abs(model.expansion(*origin)).dot(norms), norms, strict=True)
            context.prec += 2 * max([(size / norm).adjusted() for size, norm in pairs if norm], default=0)

            terms, free = times(dense(self.terms, width), model.expansion(*-origin)), dense(self.free, width)
            gram = times(terms, times(terms, sums.gram).T)
            penalty = np.diag(
                [0 if k in (self.unpenalised, width - 1) else Decimal(float(self.ridge)) for k in range(width)]
            )
            raw = times(free.T, exact_inverse(times(free, times(free, gram + penalty).T)))
            inverse = times(terms.T, raw)

            moved = np.abs(inverse.T).dot(decimals(sums.errors)).astype(float)
            error = sums.relative_error + 2 * moved.max(), sums.relative_error + moved.sum()
            sizes = np.array(norms_of(np.abs(gram)))
            rows: Any = sums  # It has what `solve` asks of Rows.
            result = solve(rows, sums.gram, inverse, error, (raw, sizes, sums.rounding))
            if result and self.ridge:
                s_r = float(abs(raw[:, -1].dot(gram).dot(raw[:, -1])) / raw[-1, -1] ** 2)
                result = without_penalty(result, s_r)
            return with_spread(result, sums.spread) if result and sums.spread else result


def without_penalty(result: Result, s_r: float) -> Result:
    """The minimum that was found includes the penalty. The usual errors do not hold under it."""
    undefined = {name: getattr(result, name) * nan for name in ("standard_errors", "covariance")}
    return result._replace(s_r=s_r, r2=1 - s_r / result.s_t if result.s_t else nan, **undefined)


class Multiples(NamedTuple):
    """For terms that are multiples of the working ones, such as x^2/2. They need no Decimals."""

    terms: Combinations

    def accept(self, rows: Rows, gram: Array, inverse: Array, error: Any) -> Result | None:
        multiples = dense(self.terms, len(gram)).diagonal().astype(gram.dtype)
        expansion = rows.model.expansion(*map(type(inverse[-1, -1]), rows.origin))
        norms = norms_of(gram)
        sizes = np.abs(expansion.T * multiples).astype(float).T.dot(norms)
        given = expansion.T.dot(inverse) / multiples[:, None], sizes, rows.model.rounding(rows, norms)
        return solve(rows, gram, inverse, error, given)
