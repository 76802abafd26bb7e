"""Lessons. What builds them is imported on first use, so that fitting starts quickly."""

from dataclasses import dataclass, fields, replace
from typing import Any

from lsqsym.algebra import Derivation
from lsqsym.algebra.in_sums import DerivationInSums
from lsqsym.api.lesson_spec import LessonSpec
from lsqsym.api.ranges import SpecOnRanges
from lsqsym.display import Typeset, notebook_html
from lsqsym.fitting.posing import read_options
from lsqsym.lesson.document import Block, Document, equations
from lsqsym.model import Model
from lsqsym.model.matrix_form import matrix_form
from lsqsym.render import render

_OWN = tuple(each.name for each in fields(LessonSpec))
_AS_FOR_FIT = ("coefficients", "constants", "variables", "search", "levels")


@dataclass(frozen=True, repr=False)
class Lesson(Typeset):
    document: Document

    def render(self, format: str = "text", *, fragment: bool = False) -> str:
        """As text, markdown, latex, beamer or html. A `fragment` goes in a document of your own."""
        return render(self.document, format, fragment=fragment)

    def __repr__(self) -> str:
        return render(self.document, console=True)


def explain(model: Model | str | None = None, data: Any = None, **options: Any) -> Lesson:
    """The worked lesson for a model, perhaps on data. The model may be several equations, or such as "Ax = b".

    route                    "calculus", "matrix", "projection" or "all". If curved, "linearise" or "gauss-newton".
    family, constant         "multiple", "polynomial" or "general" in place of a model, and whether it has a constant.
    grid, over               In place of data: fixed points such as "x=-3:3", or an interval such as "x=0:1".
    weighted, weights        Whether S_r has weights, or their column or formula. Several equations may each
                             have their own, as in {"u": "w1", "v": "w2"}, and observations take a list of numbers.
    sigma, loss, errors      Error bars, a robust loss or "ar1", as for `fit`.
    subject_to, ridge        Linear constraints, such as ["a + b = 1", "a >= 0"], and a penalty on the squares.
    at                       Where to use the fit, as in {"x": 3.5}.
    round, figures           Round as by hand, to decimal places or to significant figures.
    notation                 "engineering" or "statistics".
    properties               Whether to derive each estimate's expectation, variance and covariances.
    title                    In place of "Fitting by least squares".
    steps                    The steps to show, as in "2-4" or [1, 5].
    search                   Where the Gauss–Newton method starts, as in {"a": 1, "b": 0.5}.

    `coefficients`, `constants`, `variables`, `levels` and the options for reading data are those of `fit`.
    """
    from lsqsym.api import lesson_plans, lesson_systems
    from lsqsym.lesson.outline import TITLE, document

    spec = LessonSpec(**{name: options.pop(name) for name in _OWN if name in options})
    spec.check(model, data)
    wanted = spec.wanted_steps
    declared = {name: options.pop(name, None) for name in _AS_FOR_FIT}
    if data is None and isinstance(model, str) and (form := matrix_form(model)):
        read_options(options, _OWN + _AS_FOR_FIT)
        parts = lesson_systems.of_matrix_form(spec, form, declared | options)
    else:
        declared |= {name: getattr(spec, name) for name in ("weights", "sigma", "loss", "errors", "subject_to")}
        reading = read_options(options, _OWN + _AS_FOR_FIT)
        if model is None:
            parts = lesson_plans.of_family(spec)
        else:
            fitting = replace(SpecOnRanges.of(model, declared), reading=reading, ranges=spec.ranges)
            parts = lesson_plans.of_model(spec, fitting, data)
    return Lesson(document(parts, wanted, spec.title or TITLE))


@notebook_html.register
def _(subject: Model | DerivationInSums | Lesson) -> str | None:
    from lsqsym.render.markup import html

    if isinstance(subject, Lesson):
        return html(subject.document, whole_page=False)
    if isinstance(subject, Model) and (subject.has_categories_or_splines or subject.bounds or subject.sphere):
        return None
    blocks = _stated(subject.plain) if isinstance(subject, Model) else _in_brief(subject)
    return html(Document("", blocks), whole_page=False)


def _stated(model: Model) -> tuple[Block, ...]:
    from lsqsym.api.lesson_systems import shown
    from lsqsym.lesson.problem import Problem

    return shown(model) if model.equations else (equations(Problem.of_model(Derivation(model)).statement()),)


def _in_brief(derivation: DerivationInSums) -> tuple[Block, ...]:
    """The model, S_r and the normal equations. Any weight is shown as w."""
    from lsqsym.api.lesson_systems import shown
    from lsqsym.lesson import maths, restrictions, system
    from lsqsym.lesson.problem import S_R, Problem, derivation_of

    model = derivation.model
    weighted = derivation.weight != 1
    if model.equations:
        return shown(Derivation(model, weighted=weighted))
    p = Problem.of_model(derivation_of(model, weighted=weighted), levels=derivation.levels)
    added = restrictions.objective(p) if p.restricted else ()
    normal = () if model.searched else system.collected(p)  # They would be only some of a curved model's equations.
    return (equations(p.statement()), equations(maths.equal(S_R, p.s_r())), *added, *normal)
