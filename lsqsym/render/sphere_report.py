"""The parts of a report that are particular to a circle or a sphere."""

from collections.abc import Iterator

import sympy as sp

from lsqsym.fitting.spheres.result import SphereResult
from lsqsym.lesson.document import Block, equations, paragraph
from lsqsym.lesson.notation import Notation, distinct_names
from lsqsym.lesson.spheres import equation_of
from lsqsym.model.sphere_models import forms_of
from lsqsym.render.fitted_equation import size_to_error


def opening(fit: SphereResult, typeset: bool) -> Iterator[Block]:
    """The model as it was written, and what was made least."""
    forms, noun = forms_of(fit.model), fit.sphere.noun
    if typeset:
        write = Notation(distinct_names([*fit.model.variables, *fit.names]), [])
        sizes = {sp.Symbol(name): size_to_error(*fit.estimate(name)) for name in fit.names}
        signs = {sp.Symbol(name): -sp.Symbol(name) for name in fit.names if fit.coefficients[name] < 0}
        fitted = fit.sphere._replace(centre=tuple(part.xreplace(signs) for part in fit.sphere.centre))
        yield equations(equation_of(fit.sphere, write), equation_of(fitted, write.naming(sizes)))
    else:
        yield paragraph(fit.sphere.text)
    aim = "least loss in the distances" if fit.solved.loss else "least sum of squared distances"
    yield paragraph(
        forms.as_coefficients.roles,
        f"This {noun} has the {aim} from the points. A residual is such a distance, and is positive outside it.",
    )
