"""What the page draws of a fit: the left side against the first input that is a number."""

from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp

from lsqsym import LsqError
from lsqsym.codegen.js.printing import JsPrinter
from lsqsym.fitting import Result
from lsqsym.fitting.answers.inversion import undoing
from lsqsym.fitting.borrowing.lags import with_new_lags
from lsqsym.fitting.inference.diagnostics import by_row
from lsqsym.model import to_text
from lsqsym.naming import matching
from lsqsym.tables import open_table

Columns = dict[str, list[str]]
_SAMPLES, _MOST_CURVES = 600, 12


def scene_of(fit: Result, columns: Columns) -> dict[str, Any]:
    """`values` has a column for each variable. `across` and `up` name the ones that a drag changes."""
    model = fit.model
    values = with_new_lags(open_table(columns), model).read_with_gaps(model.variables, fit.time_axes, fit.levels)
    observed, fitted = by_row(fit, "observed", "fitted")
    if model.sphere:  # It has no left side, so the plot shows each point's distance from it.
        observed, fitted = -fitted, observed
    x = next(iter(model.numeric_inputs), None)
    places = values[x] if x else np.arange(1.0, len(fitted) + 1)
    undo = _undo(fit)

    def movable(name: str | None) -> dict[str, int] | None:
        if name is None or name in fit.time_axes or name not in model.columns:
            return None
        return {"variable": model.variables.index(name), "column": matching(name, [*columns])[0]}

    return {
        "xLabel": f"{x}, in {fit.time_axes[x].describe()}" if x in fit.time_axes else x or "row",
        "yLabel": f"distance outside the {model.sphere.noun}" if model.sphere else to_text(model.left),
        "values": [values[name] for name in model.variables],
        "inputs": [*map(model.variables.index, model.inputs)],
        "across": movable(x),
        "up": movable(model.measured) if undo or model.left.is_Symbol else None,
        "undo": undo,
        "x": places,
        "y": observed,
        "fitted": fitted,
        "curves": _curves(fit, x, places[np.isfinite(fitted)]) if x else [],
    }


def _undo(fit: Result) -> str | None:
    """A JavaScript module that turns a height on the plot into the measured value: exp, for log(y)."""
    height, variable = sp.Symbol("height"), fit.model.left_variable
    if variable is None or height.name in fit.model.variables:
        return None
    formula = undoing(fit, variable, fit.points, height)
    if formula is None or formula.free_symbols != {height}:
        return None
    return f"export const undo = (height) => {JsPrinter([height.name]).plain(formula)};\n"


def _curves(fit: Result, x: str, places: Any) -> list[dict[str, Any]]:
    """One curve, or one for each level of a category. A surface has none."""
    others = [name for name in fit.model.inputs if name != x]
    if len(others) > 1 or (others and len(fit.levels.get(others[0], ())) not in range(1, _MOST_CURVES + 1)):
        return []
    room = np.ptp(places) / 8
    settings = [{others[0]: level} for level in fit.levels[others[0]]] if others else [{}]
    # A model may be undefined beyond its data, or even between two points.
    for low, high in (places.min() - room, places.max() + room), (places.min(), places.max()):
        grid = np.linspace(low, high, _SAMPLES)
        with suppress(LsqError), np.errstate(all="ignore"):
            return [
                {"x": grid, "y": fit.predict({x: grid, **each}), "label": "".join(each.values())} for each in settings
            ]
    return []
