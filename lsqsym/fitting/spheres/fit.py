"""The circle or sphere from which the points have the least sum of squared distances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.found import Found, Solved
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.outliers import robust_fit
from lsqsym.fitting.passes import evaluated
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.spheres.points import CentredPoints
from lsqsym.model import Model
from lsqsym.model.sphere_models import forms_of

_NO_TERMS = Terms((), (), ())


def sphere_fit(problem: Problem, rows: Rows) -> Found:
    weighting, noun = problem.weighting, forms_of(problem.model).sphere.noun
    if weighting and (weighting.of_inputs or weighting.follows_fit):
        raise LsqError(
            f"A {noun}'s weights and error bars belong to each point's distance from it, not to a coordinate or a "
            "fitted value. Give one column, formula or number, as in --sigma 0.1."
        )
    plain = _LeastDistance(problem)
    found = plain(rows.variables, rows.weights)
    if not problem.spec.loss:
        return found
    robust = robust_fit(plain.of(_with_sizeable_left(problem.model, found)), rows, problem.spec.loss)
    return robust._replace(curve=replace(robust.curve, offset=problem.model.offset))


def _with_sizeable_left(model: Model, found: Found) -> Model:
    """size = size + radius - distance, which has the same residuals as 0 = radius - distance.

    Reweighting takes a residual for mere rounding if it is a tiny share of the left side. A distance is rounded by a
    share of the coordinates, so the left side must be about as large as they are.
    """
    extent = np.abs(found.solved.coefficients).max() + _known_size(model)
    size = sp.Integer(2) ** math.ceil(math.log2(extent))
    return model.replace(left=size, offset=model.offset + size)


def _known_size(model: Model) -> float:
    sphere = forms_of(model).sphere
    return sum(abs(float(part)) for part in (*sphere.centre, sphere.radius) if part.is_number)


@dataclass(frozen=True)
class _LeastDistance(LeastSquares):
    """It takes the model's left side as it finds it: zero, a size, or a column of values that reweighting made up."""

    is_continued: bool = False  # From an earlier fit, whose valley it then stays in.

    def __call__(self, variables: Sequence[Array], weights: Array | None) -> Found:
        model, search = self.problem.model, self.problem.spec.search
        assert search is not None
        forms = forms_of(model)
        size = model.offset + forms.sphere.residual  # What the right side has besides radius - distance.
        nudges = evaluated(model.left - size, model, variables)
        points = CentredPoints(forms, dict(zip(model.variables, variables, strict=True)), nudges, weights)
        best = points.nearest(search, is_continued=self.is_continued)

        freedom = points.n - len(best.values)
        solved = Solved(
            coefficients=best.values,
            root=best.root,
            s_r=best.residual**2,
            s_t=math.nan,
            r2=math.nan,
            deviation=best.residual / math.sqrt(freedom) if freedom else math.nan,
            n=points.n,
            digits=best.digits,
            notes=best.notes,
        )
        values = dict(zip(model.searched, best.values.tolist(), strict=True))
        return Found(solved, Curve(_NO_TERMS, np.empty(0), 0.0, model.offset, values, _NO_TERMS, best.root.T))

    def of(self, model: Model) -> "_LeastDistance":
        return _LeastDistance(replace(self.problem, model=model))

    def starting_at(self, found: Found) -> "_LeastDistance":
        return _LeastDistance(super().starting_at(found).problem, is_continued=True)
