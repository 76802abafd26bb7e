"""What the runtime asks of a model. Each generated file has a class in its place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = Sequence[float]
Dot = Callable[[Array, Array], float]
EPSILON = 2.0**-53  # The unit roundoff: the largest relative error of one rounding.


class Model(Protocol):
    """A factor is a variable or a call, such as log(x). A column is a product of
    factors, each measured from its origin. The last column is the response, and the
    others span the same curves as the model's terms.

    From `columns` on, the methods use only arithmetic. So a number may also be an
    array with one entry for each fit of a batch.
    """

    coefficients: tuple[str, ...]
    terms: tuple[str, ...]
    variables: tuple[str, ...]
    factor_names: tuple[str, ...]
    constant: int | None  # Which column is all ones.
    rounds_factors: bool  # Whether some factor is more than a variable.

    factors: Callable[..., Sequence[Array]]  # From the variables.
    columns: Callable[..., Sequence[Array]]  # From the origin, ones and the factors.
    sums: Callable[..., Sequence[Any]]  # From a dot product, and the columns.
    solve: Callable[..., Any]  # From the sums, a Solution.
    expand: Callable[..., Numbers]  # From multipliers and the origin, coefficients.
    # From the columns' norms, the origin's distances and the norms of any
    # `rounded_parts`: the most that each term measures, and each column's rounding.
    bounds: Callable[..., tuple[Numbers, Numbers]]
    predict: Callable[..., Any]  # From multipliers, the origin and the inputs.

    # Only some models have these.
    rounded_parts: Callable[..., Sequence[Array]]  # From the origin and the variables.
    shift: Callable[..., Array]  # From the origin, the columns about zero over these.
