"""What the page draws: a point for each complete row, and with a fit, its residuals and curves."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy as sp

from lsqsym import LsqError, Model
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.inverse import inverse_of
from lsqsym.codegen.js.printing import JsPrinter
from lsqsym.fitting import Problem, Result
from lsqsym.fitting.inference.diagnostics import by_row
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.spheres.result import SphereResult
from lsqsym.fitting.systems.adjustment import Adjustment
from lsqsym.fitting.systems.problem import RowsByEquation
from lsqsym.fitting.systems.result import FittedSystem
from lsqsym.model import to_text
from lsqsym.naming import matching
from lsqsym.tables.faults import spot_of

_SAMPLES = 600  # Of a curve: about one for each pixel.
_MOST_CURVES = 12  # More cannot be told apart.


@dataclass
class Axis:
    label: str
    at: Any  # Each point's place.
    fitted: Any = None  # Where each residual ends, if it has a part along this axis.
    moves: dict[str, int] | None = None  # What a drag changes: a `variable` of the model, and a `column` of the table.


@dataclass
class Scene:
    """src/answers.ts says what each part is."""

    x: Axis
    y: Axis
    rows: list[int] | None = None
    weights: Any = None
    values: Any = ()
    inputs: Any = ()
    invert: str | None = None
    curves: list[dict[str, Any]] = field(default_factory=list)


def scene_of(problem: Problem, rows: Rows, fit: Result | None, headers: list[str], equation: int) -> Scene:
    """Of several equations, one is drawn at a time."""
    model = fit.model if fit else problem.model
    if isinstance(rows, RowsByEquation):
        model, rows = model.equations[equation], rows.each[equation]
    if isinstance(fit, FittedSystem):
        fit = fit.each[equation]
    points = _Points(model, rows, headers)
    scene = points.about_centre(fit) if model.sphere else points.against_input(fit)
    scene.rows = _table_rows(rows)
    scene.weights = rows.weights
    scene.values = rows.variables
    scene.inputs = [*map(model.variables.index, model.inputs)]
    return scene


def scene_of_observations(fit: Adjustment) -> Scene:
    """They have no table, so no point can move."""
    numbers = Axis("equation", np.arange(1.0, fit.n + 1))
    return Scene(numbers, Axis("observed", fit.observed, fit.fitted))


def _table_rows(rows: Rows) -> list[int]:
    """The place in the page's table of each complete row."""
    columns = rows.columns
    given = range(len(rows.variables[0])) if columns.kept is None else np.flatnonzero(columns.kept).tolist()
    return [int(spot_of(columns.place(row)).line or 0) - 1 for row in given]


class _Points:
    """The complete rows of one equation."""

    def __init__(self, model: Model, rows: Rows, headers: list[str]) -> None:
        self._model = model
        self._columns = rows.columns
        self._headers = headers
        self._values = dict(zip(model.variables, rows.variables, strict=True))
        self._count = len(rows.variables[0])

    def against_input(self, fit: Result | None) -> Scene:
        """The left side against the first input that is a number."""
        model = self._model
        name = next(iter(model.numeric_inputs), None)
        x = self._axis(name) if name else Axis("row", np.arange(1.0, self._count + 1))
        observed = np.broadcast_to(evaluate(model.left, self._values), self._count)
        invert = None if model.left.is_Symbol else self._invert(observed)
        y = Axis(to_text(model.left), observed, self._fitted(fit) if fit else None)
        if model.measured and (model.left.is_Symbol or invert):
            y.moves = self._axis(model.measured).moves
        return Scene(x, y, invert=invert, curves=_curves(fit, name, x.at) if fit and name else [])

    def about_centre(self, fit: Result | None) -> Scene:
        """A circle in its plane. A sphere is seen along its third axis, as its outline."""
        assert self._model.sphere
        names = self._model.sphere.coordinates
        scene = Scene(self._axis(names[0]), self._axis(names[1]))
        scene.x.fitted = scene.x.at
        if not isinstance(fit, SphereResult):
            return scene
        centre = np.array(fit.centre)[:, None]
        spokes = np.array([self._values[name] for name in names]) - centre
        with np.errstate(all="ignore"):
            scene.x.fitted, scene.y.fitted, *_ = centre + spokes * fit.radius / np.linalg.norm(spokes, axis=0)
        turn = np.linspace(0, 2 * np.pi, _SAMPLES)
        x, y = centre[:2] + fit.radius * np.array([np.cos(turn), np.sin(turn)])
        scene.curves = [{"x": x, "y": y, "label": ""}]
        return scene

    def _axis(self, name: str) -> Axis:
        """A date cannot be dragged, and nor can a lag, which has no cell."""
        values = self._values[name]
        if dates := self._columns.time_axes.get(name):
            return Axis(f"{name}, in {dates.describe()}", values)
        if name not in self._model.columns:
            return Axis(name, values)
        moves = {"variable": self._model.variables.index(name), "column": matching(name, self._headers)[0]}
        return Axis(name, values, moves=moves)

    def _fitted(self, fit: Result) -> Array:
        (fitted,) = by_row(fit, "fitted")
        return np.asarray(fitted if self._columns.kept is None else fitted[self._columns.kept])

    def _invert(self, heights: Array) -> str | None:
        """A JavaScript module that turns a height on the plot into the measured value: exp, for log(y)."""
        height, variable = sp.Symbol("(height)"), self._model.left_variable
        inverse = inverse_of(height - self._model.left, sp.Symbol(variable)) if variable else None
        if not (variable and inverse):
            return None
        formulas = (branch.guarded.xreplace(inverse.known) for branch in inverse.branches if not branch.polynomial)
        for formula in (each for each in formulas if each.free_symbols == {height}):
            if np.allclose(evaluate(formula, {height.name: heights}), self._values[variable]):
                named = formula.xreplace({height: sp.Symbol("height")})
                return f"export const invert = (height) => {JsPrinter(['height']).plain(named)};\n"
        return None


def _curves(fit: Result, x: str, places: Array) -> list[dict[str, Any]]:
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
