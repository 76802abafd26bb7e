"""Fitting more data than fits in memory."""

from dataclasses import replace
from threading import Lock
from typing import Any, Unpack

from numpy.typing import ArrayLike

from lsqsym.api.readings import tell_readings
from lsqsym.errors import LsqError
from lsqsym.fitting import FitOptions, FitSpec, Problem, Result, pose
from lsqsym.fitting.needs import ACCUMULATOR, refuse_clashes
from lsqsym.fitting.posing import with_names_known
from lsqsym.fitting.streams import Partial, partial_of
from lsqsym.model import Model
from lsqsym.model.expansion import expanded


class Accumulator:
    """Fits rows that come in chunks. Any chunking, and any order of merging, gives the fit of all the rows.

    The options are those of `fit`, less those that need the rows again: `search`, `exact` and robust `errors`.
    `weights` and `sigma` are columns or formulas. An accumulator can be pickled, and threads can share it.
    """

    _merging = Lock()

    def __init__(self, model: Model | str, **options: Unpack[FitOptions]) -> None:
        self._spec = spec = FitSpec.of(model, options)
        refuse_clashes([*spec.methods, ACCUMULATOR])
        self._seen: tuple[Problem, Partial] | None = None

    def update(self, chunk: Any, *, weights: str | ArrayLike | None = None) -> None:
        """Add the rows of a table. A refused chunk changes nothing."""
        if isinstance(chunk, dict | list) and not chunk:
            return
        problem = _posed(self._spec if weights is None else replace(self._spec, weights=weights), chunk)
        rows = problem.read()
        dated = any(axis.origin is not None for axis in rows.columns.time_axes.values())
        if dated and self._spec.reading.time_origin is None:
            raise LsqError("An Accumulator cannot know the first date of all its chunks. Give it time_origin=DATE.")
        self._add(problem, partial_of(problem, [rows]))

    def merge(self, other: "Accumulator") -> None:
        """Add the rows that another accumulator has seen. It is left as it was."""
        if not isinstance(other, Accumulator):
            raise LsqError(f"Only an Accumulator can be merged, not {type(other).__name__}.")
        if other._seen:
            self._add(*other._seen)

    def result(self) -> Result:
        """The fit of the rows so far."""
        if not self._seen:
            raise LsqError("Too few rows: 0. Call update first.")
        problem, total = self._seen
        tell_readings(problem.model)
        return total.result(problem, [])

    def _add(self, theirs: Problem, part: Partial) -> None:
        with self._merging:
            ours, total = self._seen or self._empty(theirs)
            if not _are_alike(ours, theirs):
                raise LsqError(
                    "Only fits of the same model can be merged, alike in constraints, ridge and error bars, "
                    f"not {ours.model} and {theirs.model}."
                )
            self._seen = ours, total.merged(part)

    def _empty(self, first: Problem) -> tuple[Problem, Partial]:
        """The first rows settle the model's roles. Only their headers are kept."""
        ours = replace(_posed(self._spec, {name: [] for name in first.headers}), weighting=first.weighting)
        return ours, partial_of(ours, [])


def _posed(spec: FitSpec, chunk: Any) -> Problem:
    problem = pose(spec, chunk)
    refuse_clashes([*problem.methods, ACCUMULATOR])
    if not problem.model.has_categories_or_splines:
        return problem
    return with_names_known(replace(problem, model=expanded(problem.model, problem.levels, "An Accumulator")))


def _are_alike(ours: Problem, theirs: Problem) -> bool:
    """Two models that differ only in how they were written are alike."""

    def kind(model: Model) -> tuple[Any, ...]:
        return str(model), model.constraints, model.bounds, model.ridge

    return ours.absolute == theirs.absolute and (ours.model == theirs.model or kind(ours.model) == kind(theirs.model))
