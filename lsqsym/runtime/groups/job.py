"""What is particular to a model, to an engine and to the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from lsqsym.runtime.groups import matrices, running, solve
from lsqsym.runtime.groups.loops import Array
from lsqsym.runtime.groups.running import Recipe
from lsqsym.runtime.pairs import Pair

# This many entries of the normal equations are in hand at once, which bounds the memory
# whatever the model or the window.
_WORKSPACE = 2**21
# A run is the rows that each lane reads in one call. A wide model gives up lanes before
# its runs get too short to pay for the call.
_SHORTEST_RUN = 8
# A run's rows are added one after another, so its length bounds their rounding.
_LONGEST_RUN = 64
# At a power of two, the rows of a matrix would compete for the same lines of the cache.
_MOST_LANES = 4000


class Loops(NamedTuple):
    """These are the loops of one engine. The defaults run under NumPy."""

    lanes: int = _MOST_LANES  # How many fits side by side pay for the cost of a loop.
    gather: Callable[..., Array] = running.gather
    add_rows: Callable[..., None] = running.add_rows
    join_windows: Callable[..., None] = running.join_windows
    add_to: Callable[..., None] = matrices.add_to
    times: Callable[..., Array] = matrices.times
    solve: Callable[..., None] = solve.solve


class Constraints(NamedTuple):
    """Each matrix of pairs has a row for each combination that remains free.

    Its last row is the response, less the part of the fit that is fixed.
    """

    columns: Array  # Over the columns about zero.
    terms: Array  # Over the model's own terms.


@dataclass(frozen=True)
class Design:
    """This is a model, as the tables and formulas that the loops take.

    The columns are the working terms, the response, and ones if no term is constant.
    """

    size: int  # The number of terms.
    degrees: Array  # How many factors each term and the response have.
    shifted: Array  # Whether each factor may have an origin.
    recipe: Recipe
    layout: Array  # The sum at each place of the normal equations.
    # Each entry of the matrix that moves the origin has a row, a column, a binomial,
    # and the factors whose origins multiply that.
    shift: list[tuple[int, int, Pair, tuple[int, ...]]]
    # These matrices of pairs take the columns about zero to the model's terms, and
    # back. They are None if the two are the same.
    to_terms: Array | None
    from_terms: Array | None
    constraints: Constraints | None
    penalised: Array  # Whether a ridge applies to each term, and to the response.
    has_calls: bool
    compound: list[int]  # The columns that have a factor other than a plain variable.
    # It takes the variables, and returns the factors.
    factors: Callable[..., list[Pair]]
    # It takes the origin and the variables, and returns how far one rounding moves each
    # compound column in each row.
    call_rounding: Callable[..., list[Any]]
    # It takes the origin and the columns' norms, and returns the norm of how far one
    # rounding of the plain variables moves each column.
    variable_rounding: Callable[[Array, Array], list[Any]]

    @property
    def free(self) -> int:
        """Count the coefficients that the constraints leave free."""
        if self.constraints is None:
            return self.size
        high, _ = self.constraints.terms
        return len(high) - 1  # The last row is the response.


class Job(NamedTuple):
    """This is a model and an engine, with the rows of all the fits."""

    design: Design
    loops: Loops
    variables: list[Array]
    weights: Array | None
    ridge: float

    @property
    def widest(self) -> int:
        """Count the fits that the workspace holds side by side."""
        room = _WORKSPACE // (_SHORTEST_RUN * self.design.layout.size)
        return max(1, min(_MOST_LANES, room))

    @property
    def lanes(self) -> int:
        """Count the fits that are best summed side by side."""
        return min(self.widest, self.loops.lanes)

    @property
    def run(self) -> int:
        """Count the rows that each lane reads at once."""
        room = _WORKSPACE // (self.lanes * self.design.layout.size)
        return min(_LONGEST_RUN, max(_SHORTEST_RUN, room))
