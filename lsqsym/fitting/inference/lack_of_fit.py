"""The lack-of-fit test: whether the curve misses the means of repeated inputs by more than their scatter explains."""

from typing import Any

import numpy as np

from lsqsym.fitting.inference.diagnostics import blocks
from lsqsym.fitting.inference.distributions import f_tail
from lsqsym.fitting.inference.estimates import Estimates

_MOST_ROWS = 1 << 16  # Sorting more would cost many times what the fit does.


def lack_of_fit(fit: Estimates) -> dict[str, Any] | None:
    if not (fit.model.inputs and fit.residual_sd and fit.is_least_squares and fit.n <= _MOST_ROWS):
        return None
    parts, groups = list(blocks(fit)), np.zeros(fit.n, np.intp)
    for column in np.hstack([part.inputs for part in parts]):
        if len(values := np.unique(column)) == fit.n:
            return None
        groups = np.unique(groups * len(values) + values.searchsorted(column), return_inverse=True)[1]
    weights = np.concatenate([np.ones(len(part.observed)) if part.weights is None else part.weights for part in parts])
    residuals = np.concatenate([part.residuals for part in parts]) / fit.residual_sd
    mass = np.bincount(groups, weights)
    means = np.bincount(groups, weights * residuals) / mass
    pure, dof = float(weights @ (residuals - means[groups]) ** 2), (len(mass) - fit.free, fit.n - len(mass))
    if min(dof) < 1 or pure < 1e-20:
        return None
    f = float(mass @ means**2) / dof[0] / (pure / dof[1])
    return {"f": f, "dof": dof, "p": f_tail(f, *dof)}
