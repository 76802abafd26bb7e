"""The points of a circle or a sphere, measured from their middle, and the way back to the user's unknowns."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.codegen import Options, load
from lsqsym.codegen.search import Search
from lsqsym.fitting.spheres.centres import Distances, Flat, descend_to_centre, doubts_at, minima_from, radius_at
from lsqsym.model import Model
from lsqsym.model.columns import listed
from lsqsym.model.sphere_models import SphereForms
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.fit import start_and_range
from lsqsym.runtime.search.minimum import RIVAL_VARIANCES, Minimum, lowest_minimum
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.result import COVERED_RIVAL_ERRORS, edge_of_range_note
from lsqsym.runtime.search.triangles import column_norms
from lsqsym.runtime.solution import SMALL_TERM_SHARE
from lsqsym.runtime.spheres import RADIUS_ROUNDINGS, fit_unless_flat

_MOST_SIZE = 1e120  # The squares of far larger or smaller distances would leave the range of doubles.


class Nearest(NamedTuple):
    values: Array  # The unknowns: the centre's, and then the radius.
    root: Array  # root @ root.T is their covariance for unit noise.
    residual: float  # The root of S_r.
    digits: float
    notes: tuple[str, ...] = ()


class CentredPoints:
    """The rows of positive weight. Each one's nudge is added to its distance from the centre.

    Reweighting fits made-up residuals for its errors, and the nudges make those. In any other fit they are zero.
    """

    def __init__(self, forms: SphereForms, columns: Mapping[str, Array], nudges: Array, weights: Array | None) -> None:
        self.forms, sphere = forms, forms.sphere
        if weights is not None and (weights < 0).any():
            raise FitError("The weight is negative", int((weights < 0).argmax()))
        counted: Any = slice(None) if weights is None or weights.all() else weights > 0
        self.weights = None if weights is None else weights[counted]
        self.nudges = nudges[counted]
        self.n = len(self.nudges)
        self._require_points()

        moving = [columns[name][counted] for name in forms.moving]
        self.middle = np.array([np.average(each, weights=self.weights) for each in moving])
        self.moving = [each - middle for each, middle in zip(moving, self.middle, strict=True)]
        pairs = zip(sphere.coordinates, sphere.centre, strict=True)
        fixed = [columns[name][counted] - float(part) for name, part in pairs if name not in forms.moving]
        self.coordinates = [*self.moving, *fixed]
        self._require_usual_size()
        self.squares = sum(map(np.square, self.coordinates))

    def _require_points(self) -> None:
        """With a known radius, one point fewer would leave two centres to choose from."""
        fewest, noun = len(self.forms.axes) + 1, self.forms.sphere.noun
        if self.n < fewest:
            raise FitError(f"Too few points: {self.n}, and this {noun} needs {fewest}.", status="too few rows")

    def _require_usual_size(self) -> None:
        size = max(max(each.max(), -each.min()) for each in self.coordinates)
        if size and not 1 / _MOST_SIZE < size < _MOST_SIZE:
            raise FitError(
                f"The points are about {size:.0e} across, which is too far from 1 to square. Use other units."
            )

    def nearest(self, search: Search, *, is_continued: bool) -> Nearest:
        """If it `is_continued` from an earlier fit, it stays in the valley of its starts."""
        if not self.forms.axes:
            return self._about_known_centre()
        with np.errstate(all="ignore"):
            problem = self._problem(search)
            if is_continued and problem.has_every_start:
                minima = [descend_to_centre(problem, problem.start)]
            else:
                start = np.where(np.isnan(problem.start), self._centre_of_linear_form(), problem.start)
                minima = minima_from(problem, start, self._flat)
            best = lowest_minimum(minima)
        if not best.settled:
            raise self._no_best()
        return self._in_unknowns(problem, best)._replace(notes=tuple(self._notes(problem, best, minima)))

    def _about_known_centre(self) -> Nearest:
        """The radius is the mean distance."""
        found = _linear_fit(0).fit(np.sqrt(self.squares) + self.nudges, weights=self.weights)
        if not found.coefficients[0] > 0:
            raise FitError("Every point is at the centre, so there is no radius.", status="dependent terms")
        digits = min(found.digits, -math.log10(RADIUS_ROUNDINGS * EPSILON))  # The distances were rounded.
        return Nearest(found.coefficients, found.root, math.sqrt(found.s_r), digits)

    def _problem(self, search: Search) -> SearchProblem:
        forms, size = self.forms, len(self.moving)
        start, low, high = np.transpose([*map(start_and_range, search.wanted[:size])]) - self.middle
        radius = None if forms.has_unknown_radius else float(forms.sphere.radius)
        model: Any = Distances(size, radius, spread=math.sqrt(np.average(self.squares, weights=self.weights)))
        variables = [*self.coordinates, self.nudges]
        data = variables if self.weights is None else [*variables, np.sqrt(self.weights)]
        origin = np.zeros(len(variables))
        return SearchProblem(model, data, self.n, origin, start, low, high, descend_to_centre, spectrum_rows=self.n)

    @cached_property
    def _linear_form(self) -> Result:
        fit = partial(_linear_fit(len(self.moving)).fit, *self.moving, self.squares, weights=self.weights)
        return fit_unless_flat(fit, self.middle, len(self.coordinates))

    def _centre_of_linear_form(self) -> Array:
        return np.asarray(self._linear_form.coefficients[:-1] / 2)

    @cached_property
    def _flat(self) -> Flat:
        """The linear form fits a slope along each coordinate, so its root knows how the points are spread.

        Along any direction, the slope's error for unit noise is 1/√Σd², where d is a point's distance from the middle
        that way. The largest error thus lies along the flat's normal, where Σd² is the flat's S_r.
        """
        directions, unit_errors, _ = np.linalg.svd(self._linear_form.root[:-1], full_matrices=False)
        return Flat(directions.T[::-1], residual=1 / unit_errors[0])

    def _no_best(self) -> FitError:
        sphere = self.forms.sphere
        if self.forms.has_unknown_radius:
            why = f"a {sphere.flat_noun} fits them as well as any. Fit that, or add points from more of the way round"
        else:
            why = f"other values of {listed(self.forms.unknowns)} fit as well. Check the radius, or make it an unknown"
        return FitError(f"No {sphere.noun} is nearest to these points: {why}.", status="no convergence")

    def _in_unknowns(self, problem: SearchProblem, best: Minimum) -> Nearest:
        """The search has any radius first."""
        radius, first = radius_at(problem.model, best), problem.model.n_free
        values = np.append(self.middle + best.point.values, best.point.multipliers[:first])
        scales = np.fmax(np.abs(values), SMALL_TERM_SHARE * radius)
        error = np.max(np.roll(doubts_at(best), -first) / scales) + 2 * EPSILON
        return Nearest(values, np.roll(best.root, -first, axis=0), best.point.residual, max(-math.log10(error), 0))

    def _notes(self, problem: SearchProblem, best: Minimum, minima: list[Minimum]) -> Iterator[str]:
        names, point = self.forms.centre_names, best.point
        for k in np.flatnonzero((point.values == problem.low) | (point.values == problem.high)):
            yield edge_of_range_note(names[k], self.middle[k] + point.values[k])

        ceiling = math.hypot(point.residual, math.sqrt(RIVAL_VARIANCES) * point.deviation)
        reach = COVERED_RIVAL_ERRORS * point.deviation * column_norms(best.root[-len(names) :].T)
        close = [each for each in minima if each.settled and each.point.residual < ceiling]
        rivals = [each for each in close if (np.abs(each.point.values - point.values) > reach + each.error).any()]
        if rivals and self.n > len(best.root):
            rival = lowest_minimum(rivals).point
            place = ", ".join(f"{name} = {at:.10g}" for name, at in zip(names, self.middle + rival.values, strict=True))
            yield (
                f"A rival centre at {place} has S_r = {rival.residual**2:.6g}, against {point.residual**2:.6g} here. "
                "The standard errors do not allow for it."
            )


@lru_cache(maxsize=8)
def _linear_fit(size: int) -> ModuleType:
    """The ordinary code for so many columns and a constant."""
    return load(Model.from_basis([*sp.symbols(f"x:{size}"), 1]), "numpy", Options())
