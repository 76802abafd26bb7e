"""The circle or sphere from which the points have the least sum of squared distances."""

import math
from collections.abc import Sequence
from dataclasses import replace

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

    # Reweighting judges rounding by the left side, which is zero. So both sides gain the size of the coordinates.
    size = sp.Integer(2) ** math.ceil(math.log2(np.abs(found.solved.coefficients).max() + _known_size(problem.model)))
    raised = problem.model.replace(left=size, offset=problem.model.offset + size)
    found = robust_fit(plain.of(raised), rows, problem.spec.loss)
    return found._replace(curve=replace(found.curve, offset=problem.model.offset))


def _known_size(model: Model) -> float:
    sphere = forms_of(model).sphere
    return sum(abs(float(part)) for part in (*sphere.centre, sphere.radius) if part.is_number)


class _LeastDistance(LeastSquares):
    """Under a loss, the left side holds made-up values, and each fit goes on from the last."""

    def __call__(self, variables: Sequence[Array], weights: Array | None) -> Found:
        model, search = self.problem.model, self.problem.spec.search
        assert search is not None
        forms = forms_of(model)
        added = evaluated(model.left - (model.offset + forms.sphere.residual), model, variables)
        points = CentredPoints(forms, dict(zip(model.variables, variables, strict=True)), added, weights)
        best = points.nearest(search, is_continued=model.left.is_Symbol)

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
        return _LeastDistance(super().starting_at(found).problem)
