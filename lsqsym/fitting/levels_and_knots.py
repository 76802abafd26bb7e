"""What the data teaches a model before any fit: its categories' levels, and its splines' break points."""

from dataclasses import replace

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.means import means_of, with_means
from lsqsym.fitting.passes import evaluated
from lsqsym.fitting.posing import with_names_known
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.model import to_text
from lsqsym.model.expansion import with_breaks
from lsqsym.model.markers import ORDER, breaks_of, size_of
from lsqsym.runtime.rows import FitError


def with_levels_and_knots(problem: Problem, rows: Rows) -> Problem:
    if not (model := problem.model).has_categories_or_splines:
        return problem
    if not len(rows.variables[0]):
        raise FitError("There are no complete rows to fit.", status="too few rows")
    placed = {}
    for family in model.splines:
        if family.has(*map(sp.Symbol, model.searched)):
            raise LsqError("A spline cannot hold a searched parameter, since its break points would move with it.")
        complete, columns = with_means(problem, rows, means_of(model, rows))
        values = evaluated(family.args[0], complete.model, columns.variables)[rows.counted]
        if not len(values):
            raise FitError("Too few rows: every weight is zero.", status="too few rows")
        ends = values.min(), values.max()
        if not np.isfinite(ends).all():
            place = rows.counted_place(int(np.isfinite(values).argmin()))
            raise LsqError(f"{to_text(family.args[0])} is not finite at {place}.")
        if not (breaks := breaks_of(family)):
            placed[family] = _at_quantiles(values, int(size_of(family)), to_text(family.args[0])).tolist()
        elif ends[0] < float(breaks[0]) or ends[1] > float(breaks[-1]):
            raise LsqError(
                f"{to_text(family.args[0])} runs from {ends[0]:g} to {ends[1]:g}, beyond the spline's break points. "
                "List them with both ends, or leave those rows out with --where."
            )
    levels = {name: rows.columns.levels[name] for name in model.categories}
    return with_names_known(replace(problem, model=with_breaks(model, placed), levels=levels))


def _at_quantiles(values: Array, size: int, name: str) -> Array:
    """Where ties would leave a piece short of values, they are the quantiles of the distinct values."""
    ordered = values if (values[1:] >= values[:-1]).all() else np.sort(values)
    if np.count_nonzero(ordered[1:] != ordered[:-1]) < 3 * size:
        ordered = np.unique(ordered)
    for _ in range(2):
        places = np.linspace(0, len(ordered) - 1, size - ORDER + 2)
        low, high = ordered[places.astype(np.intp)], ordered[np.ceil(places).astype(np.intp)]
        breaks = low + (high - low) * (places % 1)
        if (np.diff(breaks) > 0).all() and len(ordered) >= size:
            return np.array([breaks[0], *(float(f"{each:.15g}") for each in breaks[1:-1]), breaks[-1]])
        ordered = np.unique(ordered)
    raise LsqError(
        f"A spline of {size} coefficients needs as many distinct values of {name}, and there are {len(ordered)}."
    )
