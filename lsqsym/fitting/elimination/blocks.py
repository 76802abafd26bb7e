"""A category's or a spline's terms as one block, which can be taken out of other columns without being built.

Each block has a `triangle`, its triangular factor, for each of its independent parts. A member that the data cannot
determine has a row of zeros there. `take_out` leaves
in some columns what the block cannot fit, and gives their components along its orthonormal functions. All columns are
weighted already.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lsqsym.algebra.cells import centres_of, pieces_of
from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.passes import slices
from lsqsym.model.markers import ORDER
from lsqsym.model.piecewise import polynomials

_BLOCK = 1 << 14  # Rows at a time, which stay in the cache.
_SWEEPS = 3
DEPENDENT = 1e-13  # So little of a column is only rounding.
_LEAST_PIVOT = 1e-12  # From sums, a smaller share of a member's squares would have under four digits.
_DEGREE_OF_PRODUCT = np.add.outer(range(ORDER), range(ORDER))


class LevelBlock:
    """Gram–Schmidt within every level at once. A column of None is all ones."""

    order = None

    def __init__(self, codes: Array, count: int, columns: Sequence[Array | None]) -> None:
        self._codes = codes.astype(np.intp)
        self._count = count
        self._basis: list[Array | None] = []
        self._size = max(_BLOCK, 4 * count)  # So that adding a block's sums to the totals costs less than the block.
        self._squares, self.norms = np.zeros((2, count, len(columns)))
        triangle = np.zeros((count, len(columns), len(columns))) + np.eye(len(columns))
        for k, column in enumerate(columns):
            own = column
            if k:  # The earlier ones are taken out of a copy, since the column may be the caller's own array.
                own = np.ones(len(codes)) if column is None else column.copy()
                triangle[:, :k, k] = self._multiples(own)
            squares = self._sums(own, own)
            self.norms[:, k] = np.sqrt(squares + (triangle[:, :k, k] ** 2 * self._squares[:, :k]).sum(axis=1))
            self._squares[:, k] = np.where(squares > (DEPENDENT * self.norms[:, k]) ** 2, squares, 0)
            self._basis.append(own)
        self.triangle = triangle * np.sqrt(self._squares)[..., None]

    def take_out(self, columns: Array) -> Array:
        return np.stack([self._multiples(column) * np.sqrt(self._squares) for column in columns], axis=-1)

    def _multiples(self, column: Array) -> Array:
        """Takes them out. Where most of the column has cancelled, its rounding is taken out by a second sweep."""
        found = np.zeros((self._count, len(self._basis)))
        for _ in range(_SWEEPS):
            taken = 0.0
            for k, own in enumerate(self._basis):
                multiples = self._sums(own, column) * _reciprocal(self._squares[:, k])
                found[:, k] += multiples
                taken += float(multiples**2 @ self._squares[:, k])
                for rows in slices(0, len(column), _BLOCK):
                    part = multiples.take(self._codes[rows])
                    column[rows] -= part if own is None else part * own[rows]
            if taken <= 100 * np.einsum("i,i", column, column):
                break
        return found

    def _sums(self, first: Array | None, second: Array | None) -> Array:
        total = np.zeros(self._count)
        for rows in slices(0, len(self._codes), self._size):
            product = None if second is None else second[rows] if first is None else first[rows] * second[rows]
            total += np.bincount(self._codes[rows], product, self._count)
        return total


class PieceBlock:
    """Sums piece by piece, so more knots cost no more. The rows of other columns must be put in its `order`."""

    def __init__(self, argument: Array, breaks: Array, factor: Array | None, used: Any) -> None:
        """`used` says which members have a coefficient."""
        self.order, self._centres, self._used = None, centres_of(breaks), used
        if (argument[1:] >= argument[:-1]).all():
            ends = np.append(argument.searchsorted(breaks[1:-1]), len(argument))
        else:
            pieces = np.concatenate(
                [pieces_of(breaks, argument[rows]).astype(np.uint8) for rows in slices(0, len(argument), 4 * _BLOCK)]
            )
            self.order = pieces.argsort(kind="stable")
            ends = pieces.take(self.order).searchsorted(np.arange(len(self._centres), dtype=np.uint8), "right")
            argument, factor = argument.take(self.order), None if factor is None else factor.take(self.order)
        self._argument, self._factor, self._ends = argument, factor, ends.tolist()
        self.polynomials = polynomials(breaks, self._centres)

    def take_out(self, columns: Array) -> Array:
        """This also finds `triangle`, `norms` and `inflation`, from the same pass."""
        size = len(self._centres) + ORDER - 1
        gram, products = np.zeros((size, size)), np.zeros((size, len(columns)))
        gross = np.zeros(size)  # Each member's sum of squares, if none of its powers cancelled another.
        for members, numbers, powers, rows in self._pieces():
            moments = np.append(powers @ powers[0], powers[1:] @ powers[-1])
            gross[members] += np.square(np.abs(numbers) @ np.sqrt(moments[::2]))
            gram[members, members] += numbers @ moments[_DEGREE_OF_PRODUCT] @ numbers.T
            products[members] += numbers @ (powers @ columns[:, rows].T)
        inverse = _inverse_factor(gram, self._used)
        self.triangle = _factor(gram, inverse)[None]
        self.norms = np.sqrt(gram.diagonal().clip(0))[None]  # A member that is nearly 0 on the rows may round below.
        # The sums square the condition number, which the errors then feel.
        self.inflation = float(np.max(gross * np.square(inverse).sum(axis=1)))

        found = np.zeros_like(products)
        for _ in range(_SWEEPS):
            shares = inverse.T @ products
            found += shares
            products[:], multiples = 0, inverse @ shares
            for members, numbers, powers, rows in self._pieces():
                columns[:, rows] -= multiples[members].T @ numbers @ powers
                products[members] += numbers @ (powers @ columns[:, rows].T)
            # What rounding has left of the block matters to the shares, but only its square matters to the columns.
            if (np.square(inverse.T @ products).sum(axis=0) <= 1e-15 * np.einsum("ij,ij->i", columns, columns)).all():
                break
        return np.asarray(found + inverse.T @ products)[None]

    def _pieces(self) -> Iterator[tuple[slice, Array, Array, slice]]:
        """A piece's members, their polynomials, and the powers on some of its rows."""
        room = np.empty((ORDER, _BLOCK // 2))
        for piece, (start, stop) in enumerate(zip([0, *self._ends], self._ends, strict=False)):
            for rows in slices(start, stop, _BLOCK // 2):
                distance, powers = self._argument[rows] - self._centres[piece], room[:, : rows.stop - rows.start]
                powers[0] = 1 if self._factor is None else self._factor[rows]
                for k in range(1, ORDER):
                    np.multiply(powers[k - 1], distance, out=powers[k])
                yield slice(piece, piece + ORDER), self.polynomials[piece], powers, rows


def _inverse_factor(gram: Array, used: Any) -> Array:
    """The inverse of Cholesky's factor, with a column of zeros for each member that is not used or not determined."""
    inverse = np.zeros_like(gram)
    for k in np.flatnonzero(used):
        shares = gram[k] @ inverse
        if (pivot := gram[k, k] - shares @ shares) > _LEAST_PIVOT * gram[k, k]:
            inverse[:, k] = -inverse @ shares / pivot**0.5
            inverse[k, k] = pivot**-0.5
    return inverse


def _factor(gram: Array, inverse: Array) -> Array:
    """The triangle whose inverse this is. A member with no pivot has its projection onto the earlier ones.

    The projections would serve for every member, but for the rounding of the sums, which the shares do not have.
    """
    has_no_pivot = inverse.diagonal() == 0
    return np.triu(np.where(has_no_pivot, inverse.T @ gram, np.linalg.inv(inverse + np.diag(has_no_pivot))))


def _reciprocal(values: Any) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values != 0))
