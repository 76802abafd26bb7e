"""What is particular to a model, to an engine and to the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from lsqsym.runtime.groups import matrices, running, solve
from lsqsym.runtime.groups.loops import Array
from lsqsym.runtime.groups.pairs import Pair
from lsqsym.runtime.groups.running import Recipe

_WORKSPACE = (
    2**21
)  # Entries of the normal equations that are in hand at once, whatever the model or the window.
_SHORTEST_RUN, _LONGEST_RUN = 8, 64
_MOST_LANES = 4000  # At a power of two, the rows of a matrix would compete for the same lines of the cache.


class Loops(NamedTuple):
    """An engine. Python's is the default."""

    lanes: int = _MOST_LANES  # How many fits side by side pay for the cost of a loop.
    gather: Callable[..., Array] = running.gather
    add_rows: Callable[..., None] = running.add_rows
    join_windows: Callable[..., None] = running.join_windows
    add_to: Callable[..., None] = matrices.add_to
    times: Callable[..., Array] = matrices.times
    solve: Callable[..., None] = solve.solve


class Constraints(NamedTuple):
    """The combinations that remain free, then the response less what is fixed, as matrices of pairs."""

    columns: Array  # Of the columns about zero.
    terms: Array  # Of the model's own terms.


@dataclass(frozen=True)
class Design:
    """The columns are the working terms, then the response, then ones if no term is constant."""

    size: int  # The number of terms.
    degrees: Array  # How many factors each term and the response have.
    shifted: Array  # Whether each factor may have an origin.
    recipe: Recipe
    layout: Array  # The sum at each place of the normal equations.
    shift: list[
        tuple[int, int, Pair, tuple[int, ...]]
    ]  # Row, column, binomial, and the factors of the origin.
    to_terms: (
        Array | None
    )  # The model's terms from the columns about zero, in pairs, unless they are the same.
    from_terms: Array | None
    constraints: Constraints | None
    penalised: Array
    has_calls: bool
    compound: list[int]  # The columns that have a factor other than a plain variable.
    factors: Callable[..., list[Pair]]  # From the variables.
    # How far one rounding moves a column. The first gives each of `compound` in one row, from the origin and the
    # variables. The second gives the norm that plain variables cause in every column, from the origin and the norms.
    call_rounding: Callable[..., list[Any]]
    variable_rounding: Callable[[Array, Array], list[Any]]

    @property
    def free(self) -> int:
        return (
            self.size
            if self.constraints is None
            else self.constraints.terms.shape[1] - 1
        )


class Job(NamedTuple):
    design: Design
    loops: Loops
    variables: list[Array]
    weights: Array | None
    ridge: float

    @property
    def widest(self) -> int:
        """How many fits side by side the workspace holds."""
        return max(
            1, min(_MOST_LANES, _WORKSPACE // (_SHORTEST_RUN * self.design.layout.size))
        )

    @property
    def lanes(self) -> int:
        """How many are best summed side by side."""
        return min(self.widest, self.loops.lanes)

    @property
    def run(self) -> int:
        """How many rows are read at once for each."""
        return min(
            _LONGEST_RUN,
            max(_SHORTEST_RUN, _WORKSPACE // (self.lanes * self.design.layout.size)),
        )
