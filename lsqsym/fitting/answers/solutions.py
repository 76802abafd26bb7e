"""Answers with intervals at new points: for the left side, or for any one variable."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import Array, Values
from lsqsym.errors import LsqError
from lsqsym.fitting.answers.inversion import AT_AN_END, Equation, bounds_of, roots_of
from lsqsym.fitting.answers.measurements import Measurement, UnknownNoiseError
from lsqsym.fitting.answers.predictions import Points, new_table
from lsqsym.fitting.borrowing.lags import with_new_lags
from lsqsym.fitting.inference.statistics import Statistics
from lsqsym.fitting.needs import INTERVALS
from lsqsym.model import quoted
from lsqsym.model.columns import listed
from lsqsym.naming import find_name
from lsqsym.tables import Table
from lsqsym.tables.memory import is_column

# Where several hold, a row has the last.
OK, OUTSIDE, UNBOUNDED, SEVERAL, NONE, MISSING = range(6)
STATUSES = np.array(
    ["ok", "outside the fitted range", "unbounded interval", "more than one solution", "no solution", "missing value"],
    object,
)
_TROUBLES = {
    NONE: "There is no solution for {} in {}: the fitted curve does not reach that value in the data's range.",
    SEVERAL: "There is more than one solution for {} in {}. Fit a part of the curve that does not turn, with --where.",
    UNBOUNDED: "The interval of {} is unbounded in {}: there the curve's band never leaves that value.",
}


class _Answer(NamedTuple):
    value: NDArray[Any]
    lower: NDArray[Any]
    upper: NDArray[Any]


class Solution(_Answer):
    """A variable that held dates is answered in dates."""

    codes: NDArray[np.int8]

    @property
    def status(self) -> list[str]:
        return list(STATUSES[self.codes])

    def troubles(self, unknown: str) -> Iterator[str]:
        for code, message in _TROUBLES.items():
            if len(rows := np.flatnonzero(self.codes == code)):
                others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
                yield message.format(quoted(unknown), f"row {rows[0] + 1}{others}")


def lacking_in(table: Table, fit: Statistics, names: Sequence[str]) -> list[str]:
    """A column that is wholly empty is waiting for the answer."""
    if absent := [name for name in names if not find_name(name, table.names)]:
        return absent
    columns = table.read_with_gaps(names, fit.time_axes, fit.levels) if names else {}
    return [name for name, column in columns.items() if len(column) and np.isnan(column).all()]


def points_lacking_one(fit: Statistics, new: Any, unknown: str | None = None) -> tuple[Points, str]:
    variables = fit.model.variables
    mend = f"Give all but one of {listed(variables)}, by name."
    if is_column(new):
        raise LsqError(f"It is unclear which variable these values are. {mend}")
    table = with_new_lags(new_table(new, variables), fit.model)
    if unknown is not None and not find_name(unknown, variables):
        raise LsqError(f"There is no variable {unknown} to solve for. Choose from {listed(variables)}.")
    lacking = lacking_in(table, fit, variables) if unknown is None else [str(find_name(unknown, variables))]
    if len(lacking) != 1:
        if lacking:
            table.refuse_other_table()
        cause = f"lack {listed(lacking)}" if lacking else "have every variable, so there is nothing to solve for"
        raise LsqError(f"The new points {cause}. {mend} Their columns are: {listed(table.names, 20)}.")
    if lacking[0] in fit.model.categories:
        raise LsqError(f"{quoted(lacking[0])} is a category, which cannot be solved for. Give each new point's level.")
    return Points(fit, table, [name for name in variables if name not in lacking]), lacking[0]


def outside(fit: Statistics, values: Values, count: int) -> Any:
    """Whether any input is beyond those that were fitted."""
    found = np.zeros(count, bool)
    for name in fit.model.inputs:
        low, high = fit.ranges[name]
        margin = AT_AN_END * (high - low)
        found |= (values[name] < low - margin) | (values[name] > high + margin)
    return found


def interval_of(points: Points, measurement: Measurement, level: float | None) -> tuple[Array, Array]:
    """Of the left side's value. Noise that depends on what is measured is taken at the fitted value."""
    fit = points.fit
    fit.require(INTERVALS)
    lacking = measurement.lacks(points.values)
    if lacking and not fit.model.measured:
        raise UnknownNoiseError(f"The noise of a new measurement depends on {listed(lacking)}. Give those columns too.")

    def error(values: dict[str, Array], count: int) -> Array:
        found = {name: roots_of(Equation(fit, name, values, count)).values for name in lacking}
        return fit.standard_error_at(values, count, measurement.noise(values | found))

    fitted = points.fitted()
    half = fit.reach(level) * points.by_block(error, measurement.columns)
    with np.errstate(invalid="ignore"):
        return fitted - half, fitted + half


def solution_of(points: Points, unknown: str, measurement: Measurement, level: float | None) -> Solution:
    fit = points.fit
    found = np.full((len(_Answer._fields), points.count), np.nan)
    codes = np.zeros(points.count, np.int8)
    for where, known, count in points.blocks(measurement.columns):
        equation = Equation(fit, unknown, known, count)
        roots, counts = roots_of(equation)
        found[0, where] = roots
        if not np.isnan(fit.deviation):
            found[1:, where] = bounds_of(equation, roots, measurement.noise, fit.reach(level))
        beyond = outside(fit, equation.at(roots), count)
        unbounded = np.isinf(found[1:, where]).any(axis=0)
        gaps = np.isnan([known[name] for name in measurement.columns]).any(axis=0)
        troubles = {NONE: counts == 0, SEVERAL: counts > 1, MISSING: gaps, UNBOUNDED: unbounded, OUTSIDE: beyond}
        codes[where] = np.select([*troubles.values()], [*troubles], OK)
    found[:, points.missing] = np.nan
    codes[points.missing] = MISSING
    axis = fit.time_axes.get(unknown)
    solution = Solution(*(axis.to_dates(found) if axis else found))
    solution.codes = codes
    return solution
