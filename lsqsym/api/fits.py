"""Fitting data."""

from typing import Any

from numpy.typing import ArrayLike

from lsqsym.fitting import Result, pose, solve
from lsqsym.model import Model


def fit(
    model: Model | str,
    data: Any,
    *,
    weights: str | ArrayLike | None = None,
    sigma: str | ArrayLike | None = None,
    exact: bool = False,
    engine: str | None = None,
    **options: Any,
) -> Result:
    """Fit a model to a mapping of columns, a data frame or a file, with the code that `generate` writes.

    `weights` multiply squared residuals and `sigma` is an absolute error bar; each is a column's name or an array.
    `options` are `coefficients` and `constants`, as for Model, and the options for reading data, such as `sheet`.
    """
    return solve(pose(model, data, weights=weights, sigma=sigma, **options), engine, exact=exact)
