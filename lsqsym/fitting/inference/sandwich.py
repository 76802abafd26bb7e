"""Standard errors that allow for unequal variances (HC) and for autocorrelation (HAC)."""

from collections.abc import Iterator

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import MOST_DENSE
from lsqsym.errors import LsqError
from lsqsym.fitting import needs
from lsqsym.fitting.inference.diagnostics import ALONE, blocks, first_chunk, serial_correlation
from lsqsym.fitting.inference.estimates import Estimates, Sandwich


def sandwich(fit: Estimates, errors: str) -> Sandwich:
    fit.require(needs.sandwich(errors))
    if errors == "ar1":
        raise LsqError("AR(1) errors change the coefficients too. Fit again, with the errors that you want.")
    if fit.free > MOST_DENSE:
        raise LsqError(f"Robust errors take up to {MOST_DENSE:,} coefficients, since they need every pair of them.")
    if not fit.dof:
        raise LsqError("Robust errors come from the residuals, so they need more rows than coefficients.")
    kind, _, given = errors.partition(":")
    lags = int(given) if given else _lags(fit) if kind == "hac" else 0
    if lags >= fit.n:
        raise LsqError(f"hac:{lags} needs more than {lags} rows, and there are {fit.n}. Choose fewer lags.")
    unit = fit.residual_sd or 1.0
    # Bartlett's weights on the lagged products are what the squares of moving sums give.
    meat, recent = np.zeros((fit.free, fit.free)), np.zeros((fit.free, lags))
    for scores in _scores(fit, kind, lags):
        sums = scores / unit
        if lags:
            window = np.hstack([np.zeros((fit.free, 1)), recent, sums])
            running, recent = window.cumsum(axis=1), window[:, -lags:]
            sums = running[:, lags + 1 :] - running[:, : -lags - 1]
        meat += sums @ sums.T
    values, vectors = np.linalg.eigh(meat * (fit.n / fit.dof if kind == "hc1" else 1 / (lags + 1)))
    return Sandwich(f"hac:{lags}" if kind == "hac" else kind, vectors * np.sqrt(values.clip(0)) * unit)


def _scores(fit: Estimates, kind: str, lags: int) -> Iterator[Array]:
    """Each row's pull on the coefficients, and then zeros to empty a moving sum."""
    power = {"hc2": 0.5, "hc3": 1.0}.get(kind)
    for block in blocks(fit):
        residuals = block.weighted(block.residuals)
        if power and block.leverage.max() > ALONE:
            raise LsqError(f"A row alone decides a coefficient (its leverage is 1), so {kind} is undefined. Use hc1.")
        yield block.terms * (residuals / (1 - block.leverage) ** power if power else residuals)
    yield np.zeros((fit.free, lags))


def _lags(fit: Estimates) -> int:
    """Newey and West's rule, or Andrews' where the residuals' autocorrelation asks for more."""
    rho = serial_correlation(fit, first_chunk(fit)).autocorrelation or 0.0
    andrews = 1.1447 * (fit.n * (2 * rho / (1 - rho * rho)) ** 2) ** (1 / 3)
    return int(min(max(4 * (fit.n / 100) ** (2 / 9), andrews), fit.n / 4))
