"""Many fits of one model: by group, or along a rolling window."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from lsqsym.errors import LsqError
from lsqsym.fitting import pose
from lsqsym.model import Model

if TYPE_CHECKING:
    import polars as pl


def fit_groups(
    model: Model | str, data: Any, by: str | Sequence[str], *, engine: str | None = None, **options: Any
) -> "pl.DataFrame":
    """One row for each key, in sorted order. A group that cannot be fitted has nulls, and its reason in `status`.

    `options` are those of `fit`, such as `weights`.
    """
    from lsqsym.fitting.groups import solve_groups

    keys = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    if not all(isinstance(key, str) for key in keys):
        raise LsqError('by is the name of a column, such as "sensor", or a list of names. Put the keys in the data.')
    return solve_groups(pose(model, data, **options), keys, engine)


def fit_rolling(
    model: Model | str, data: Any, window: int, *, engine: str | None = None, **options: Any
) -> "pl.DataFrame":
    """One row for each row of the data: the fit of the `window` rows that end there. `options` are those of `fit`."""
    from lsqsym.fitting.rolling import solve_rolling

    return solve_rolling(pose(model, data, **options), window, engine)
