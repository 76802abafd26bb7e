"""What the runtime asks of a model. Each generated file defines a class of this name in its place."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

if TYPE_CHECKING:
    from lsqsym.runtime.rows import Rows

Array = NDArray[Any]
EPSILON = 2.0**-53


class Model(Protocol):
    """A factor is a variable or a call, such as log(x). The columns are products of factors that are measured from an
    origin: first the working terms, which span the same curves as the model's own, and then the response.
    """

    variables: tuple[str, ...]
    coefficients: tuple[str, ...]
    terms: tuple[str, ...]
    factor_names: tuple[str, ...]
    shifted: Any  # For each factor, whether it may have an origin. The model's span must stay the same.
    constant: int  # Which column is all ones, or -1. Then S_t is left to `spread.with_spread`.
    has_calls: bool
    predict: Callable[..., Any]  # From a fit's origin and multipliers, and the inputs.
    normal_equations: Callable[..., Array]  # From the columns, the sums of their products.
    expansion: Callable[..., Array]  # From the origin. Row k is column k multiplied out, over the columns about zero.

    def factors(self, variables: list[Array]) -> list[Array]: ...

    def columns(self, factors: Any, origin: Array) -> Array:
        """A row for each column, in the origin's kind of number."""

    def rounding(self, rows: Rows, norms: list[float]) -> list[float]:
        """The norm of each column's change, in units of EPSILON, when each input and each call is rounded."""
