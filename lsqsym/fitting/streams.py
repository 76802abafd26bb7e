"""Fits rows that come in chunks. Sums merge, so memory stays flat."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from operator import add
from typing import Any, Self

import numpy as np

from lsqsym.errors import LsqError
from lsqsym.fitting.distributions import DEFAULT_LEVEL
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.passes import Reread, Totals
from lsqsym.fitting.problem import Array, Problem, Rows, locating_faults
from lsqsym.fitting.result import Result
from lsqsym.fitting.spec import FitSpec
from lsqsym.model import Model
from lsqsym.tables import TimeAxis

_MOST_POINTS = 256


@dataclass(frozen=True)
class Partial:
    """All that a fit needs of some rows. It is small, and can be pickled."""

    model: Model
    absolute: bool
    weighting: str | None
    accumulator: Any  # The generated one. It is never changed once it is here.
    totals: Totals = field(default_factory=Totals)
    dropped: int = 0
    time_axes: dict[str, TimeAxis] = field(default_factory=dict)
    points: Array | None = None

    @classmethod
    def empty(cls, problem: Problem) -> Self:
        # No one chunk pays for starting a compiler, so Numba runs only if it is asked for.
        accumulator = module_for(problem.model, problem.spec.engine, 0).Accumulator()
        return cls(problem.model, problem.absolute, problem.weighting_name, accumulator)

    @classmethod
    def of(cls, problem: Problem, rows: Rows) -> Self:
        part = cls.empty(problem)
        with locating_faults(rows.columns):
            part.accumulator.update(*rows.variables, weights=rows.weights)
        return replace(
            part,
            totals=Totals().including(problem.model, rows),
            dropped=rows.columns.dropped,
            time_axes=rows.columns.time_axes,
            points=rows.points(problem.model),
        )

    def merged(self, other: Self) -> Self:
        if self._kind != other._kind:
            raise LsqError(f"Only fits of the same model can be merged, not {self.model} and {other.model}.")
        if self.accumulator.sums and other.accumulator.sums and self.time_axes != other.time_axes:
            raise LsqError("These rows measure time differently. Give every part the same time_origin and time_unit.")
        total = copy(self.accumulator)
        total.merge(other.accumulator)
        points = np.hstack([part.points for part in (self, other) if part.points is not None] or [np.empty((0, 0))])
        return replace(
            self,
            accumulator=total,
            totals=Totals(*map(add, self.totals, other.totals)),
            dropped=self.dropped + other.dropped,
            time_axes=self.time_axes if self.accumulator.sums else other.time_axes,
            points=points[:, :: 1 + (points.shape[1] > _MOST_POINTS)] if points.size else self.points,
        )

    @property
    def _kind(self) -> tuple[Any, ...]:
        return str(self.model), self.model.constraints, self.model.ridge, self.absolute

    def result(self, spec: FitSpec, chunks: Reread | None = None) -> Result:
        solved = self.accumulator.result(**({} if spec.ridge is None else {"ridge": spec.ridge}))
        assert self.points is not None
        found = self.model, solved, self.dropped, self.absolute, spec.ridge, self.time_axes, self.points, chunks
        result = Result(*found, totals=self.totals, weighting=self.weighting)
        return result.stating(errors=spec.errors, level=spec.level or DEFAULT_LEVEL, report=spec.report)


def stream(problem: Problem, progress: Callable[[float], None] | None = None) -> Result:
    total = Partial.empty(problem)
    for rows in problem.chunks():
        total = total.merged(Partial.of(problem, rows))
        if progress:
            progress(rows.columns.progress)
    result = total.result(problem.spec, Reread(problem, [problem.table], total.time_axes))
    return replace(result, reading_notes=problem.table.notes)
