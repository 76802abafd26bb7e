"""The lesson on a circle or a sphere: that of its linear form, with the way there and back."""

import sympy as sp

from lsqsym.api.fits import fit
from lsqsym.api.lesson_rows import read_rows
from lsqsym.api.lesson_spec import LessonSpec
from lsqsym.fitting.weighting import read_weighting
from lsqsym.lesson.outline import Parts
from lsqsym.lesson.problem import Problem, derivation_of
from lsqsym.lesson.spheres import SphereLesson
from lsqsym.model import Model
from lsqsym.model.sphere_models import forms_of
from lsqsym.tables import Table


def of_sphere(spec: LessonSpec, model: Model, table: Table | None) -> Parts:
    forms = forms_of(model)
    forms.require_unknown_radius("The lesson")
    forms.refuse_any(
        {
            f"a lesson on {spec.change}": spec.change,
            "--subject-to or --ridge": spec.restricted or model.is_restricted,
            "--at": spec.at,
        }
    )
    unsuited = {"--grid": spec.grid, "--over": spec.over, "--route gauss-newton": spec.route == "gauss-newton"}
    forms.refuse_any(unsuited, "Leave that out.")
    weighting = read_weighting(model, spec.weights, None, table.names if table else ())[0]
    follows_fit = weighting and weighting.follows_fit
    forms.refuse_any({"weights that are a formula of fitted": follows_fit}, "Use a formula of the columns.")

    # As constants, the unknowns keep the lesson from using their letters for anything else.
    linear = forms.linear.replace(constants=(*forms.linear.constants, *forms.unknowns))
    derivation = derivation_of(linear, weighted=spec.weighted or bool(weighting))
    line = Problem.of_model(derivation, spec.statistics).transformed()
    route = "calculus" if spec.route in (None, "linearise") else str(spec.route)
    if not table:
        return SphereLesson(forms, line).parts(route, None, {})

    rows = read_rows(table, model, weighting, {}, {})
    columns = {name: [*map(float, values)] for name, values in rows.columns.items()}
    nearest = fit(forms.distances, columns, weights=rows.weighting).coefficients
    values = {sp.Symbol(name): value for name, value in nearest.items()}
    return SphereLesson(forms, line).parts(route, rows.worked(line, spec.rounding), values)
