"""Standard errors from the residuals, which allow for unequal variances (HC), autocorrelation (HAC) or clusters."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting import needs
from lsqsym.fitting.inference.clustered import clustered
from lsqsym.fitting.inference.diagnostics import ALONE, Block, blocks, first_chunk, serial_correlation
from lsqsym.fitting.inference.estimates import Estimates
from lsqsym.fitting.inference.spread import Sandwich

# A row's leverage h shrinks its residual. These kinds divide by a power of 1 − h to make up for it.
_LEVERAGE_POWERS = {"hc2": 0.5, "hc3": 1.0}


def sandwich(fit: Estimates, errors: str, column: str | None) -> Sandwich:
    """`errors` and `column` are as `read_errors` gives them."""
    fit.require(needs.sandwich(errors))
    if errors == "ar1":
        raise LsqError("AR(1) errors change the coefficients too. Fit again, with the errors that you want.")
    if not fit.dof:
        raise LsqError("Robust errors come from the residuals, so they need more rows than coefficients.")
    found = clustered(fit, column) if column is not None else _of_rows(fit, errors)
    return _with_slopeless(fit, found) if fit.model.searched else found


def _with_slopeless(fit: Estimates, found: Sandwich) -> Sandwich:
    """A jump, or a Gaussian width of zero, has no slope and so no scores. It keeps the error that the search gave."""
    is_slopeless = ~fit.curve.whitener.any(axis=1)
    own = fit.deviation * np.eye(len(is_slopeless))[:, is_slopeless]
    return found._replace(spread=np.hstack([found.spread, own]))


def _of_rows(fit: Estimates, errors: str) -> Sandwich:
    kind, _, lags = errors.partition(":")
    if kind == "hac":
        return _newey_west(fit, int(lags) if lags else _automatic_lags(fit))
    return _white(fit, kind)


def _white(fit: Estimates, kind: str) -> Sandwich:
    if isinstance(fit.curve.whitener, np.ndarray):
        return Sandwich(kind, _root_of_squares(fit, (block.terms * _residuals(block, kind) for block in blocks(fit))))
    from scipy.sparse import csr_array, hstack

    scores = [csr_array(block.unweighted_terms) * block.weighted(_residuals(block, kind)) for block in blocks(fit)]
    return Sandwich(kind, hstack(scores, format="csr"))


def _residuals(block: Block, kind: str) -> Array:
    """Weighted, and enlarged as this kind of errors asks."""
    fit, residuals = block.fit, block.misfits
    if kind == "hc0":
        return residuals
    if kind == "hc1":
        return residuals * math.sqrt(fit.n / (fit.n - fit.free))
    if block.leverage.max() > ALONE:
        raise LsqError(f"A row alone decides a coefficient (its leverage is 1), so {kind} is undefined. Use hc1.")
    return np.asarray(residuals / (1 - block.leverage) ** _LEVERAGE_POWERS[kind])


def _newey_west(fit: Estimates, lags: int) -> Sandwich:
    """Bartlett's weights on the lagged products are what the squares of moving sums give."""
    if lags >= fit.n:
        raise LsqError(f"hac:{lags} needs more than {lags} rows, and there are {fit.n}. Choose fewer lags.")
    return Sandwich(f"hac:{lags}", _root_of_squares(fit, _moving_sums(fit, lags)) / math.sqrt(lags + 1))


def _moving_sums(fit: Estimates, lags: int) -> Iterator[Array]:
    """Of each row's score with the `lags` before it, until the last row has left the sum."""
    scores = (block.terms * block.misfits for block in blocks(fit))
    zeros = np.zeros((fit.free, lags))
    recent = zeros
    for part in chain(scores, [zeros]):
        window = np.hstack([np.zeros((fit.free, 1)), recent, part])
        running = window.cumsum(axis=1)
        yield running[:, lags + 1 :] - running[:, : -lags - 1]
        recent = window[:, window.shape[1] - lags :]


def _root_of_squares(fit: Estimates, scores: Iterator[Array]) -> Array:
    unit = fit.residual_sd or 1.0  # Keeps the squares in range.
    meat = sum(part @ part.T for part in (each / unit for each in scores))
    values, vectors = np.linalg.eigh(meat)
    return np.asarray(vectors * np.sqrt(values.clip(0)) * unit)


def _automatic_lags(fit: Estimates) -> int:
    """Newey and West's rule, or Andrews' where the residuals' autocorrelation asks for more."""
    rho = serial_correlation(fit, first_chunk(fit)).autocorrelation or 0.0
    newey_west = 4 * (fit.n / 100) ** (2 / 9)
    andrews = 1.1447 * (fit.n * (2 * rho / (1 - rho * rho)) ** 2) ** (1 / 3)
    return int(min(max(newey_west, andrews), fit.n / 4))
