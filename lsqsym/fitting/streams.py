"""Fits rows that come in chunks. Sums merge, so memory stays flat."""

from collections.abc import Callable, Iterable
from copy import copy
from operator import add
from typing import Any, NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.found import Seen, Solved, curve_of
from lsqsym.fitting.passes import Reread, Totals, extent_of, totals_of
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result
from lsqsym.fitting.rows import Rows, locating_faults
from lsqsym.model.expansion import ordinary
from lsqsym.tables import SkippedLines, TimeAxis

_MOST_POINTS = 256


class Partial(NamedTuple):
    """All that a fit needs of some rows. It is small, and can be pickled."""

    accumulator: Any  # The generated one. It is never changed once it is here.
    totals: Totals
    extent: Array
    dropped: int
    account: SkippedLines
    time_axes: dict[str, TimeAxis]
    points: Array

    def merged(self, other: "Partial") -> "Partial":
        if self.accumulator.sums and other.accumulator.sums and self.time_axes != other.time_axes:
            raise LsqError("These rows measure time differently. Give every part the same time_origin and time_unit.")
        accumulator = copy(self.accumulator)
        accumulator.merge(other.accumulator)
        points = np.hstack([self.points, other.points])
        return Partial(
            accumulator,
            Totals(*map(add, self.totals, other.totals)),
            np.minimum(self.extent, other.extent),
            self.dropped + other.dropped,
            self.account + other.account,
            self.time_axes if self.accumulator.sums else other.time_axes,
            points[:, ::2] if points.shape[1] > _MOST_POINTS else points,
        )

    def result(self, problem: Problem, parts: list[Any]) -> Result:
        """`parts` are where the rows can be read again, if anywhere."""
        found = self.accumulator.result(**problem.keywords)
        chunks = Reread(problem, parts, self.time_axes) if parts else None
        seen = Seen(self.dropped, self.account, self.time_axes, self.points, problem.levels, self.totals, self.extent)
        return Result.of(problem, Solved.of(found), curve_of(ordinary(problem.model), found), chunks, seen)


def partial_of(problem: Problem, chunks: Iterable[Rows], progress: Callable[[float], None] | None = None) -> Partial:
    # No one chunk pays for starting a compiler, so Numba runs only if it is asked for.
    model, module = problem.model, module_for(ordinary(problem.model), problem.spec.engine, 0)
    total = Partial(
        module.Accumulator(), Totals(), np.array(np.inf), 0, SkippedLines(), {}, np.empty((len(model.inputs), 0))
    )
    for rows in chunks:
        sums, columns = module.Accumulator(), rows.columns
        with locating_faults(columns):
            sums.update(*rows.variables, weights=rows.weights)
        part = Partial(
            sums,
            totals_of(model, rows),
            extent_of(rows),
            columns.dropped,
            columns.account,
            columns.time_axes,
            rows.points(model),
        )
        total = total.merged(part)
        if progress:
            progress(columns.progress)
    return total
