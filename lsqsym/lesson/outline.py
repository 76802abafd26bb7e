"""The order of a lesson. A step is a title and a function that yields blocks; add one by listing it here."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import count

from lsqsym.algebra.grid import GridWeights
from lsqsym.lesson import calculus, closed_form, curve, grid, restrictions, system, vectors, worked
from lsqsym.lesson.document import Block, Document, Section, prose
from lsqsym.lesson.problem import Problem

ROUTES = ("calculus", "matrix", "projection", "all")
_Steps = dict[str, Iterable[Block]]


def lesson(
    p: Problem, route: str, data: worked.Worked | GridWeights | None = None, at: Mapping[str, Fraction] | None = None
) -> Document:
    parts: dict[str, _Steps] = {"The problem": {"State the model": calculus.model(p)}}
    if p.restricted:
        added = {"the penalty": p.ridge != 0, "the constraints": p.multipliers}
        parts["The problem"]["Add " + " and ".join(filter(added.get, added))] = restrictions.objective(p)
    written: _Steps = {
        "Collect the normal equations": system.collected(p),
        "Recognise the kind of model": calculus.kind(p),
        "Solve in closed form": closed_form.solved(p),
    }
    if route in ("calculus", "all"):
        parts["The calculus route"] = {"Set each derivative to zero": calculus.derivatives(p), **written}
    if route in ("matrix", "all"):
        parts["The matrix route"] = {
            "Stack the rows": vectors.rows(p),
            "Differentiate in matrix form": vectors.gradient(p),
            "Compare, entry by entry": vectors.agreement(p),
        }
    if route in ("projection", "all"):
        parts["The projection route"] = (
            {"See why it fails here": [prose(restrictions.NO_PROJECTION)]}
            if p.restricted
            else {"Find the nearest point": vectors.projection(p)}
        )
    if "The calculus route" not in parts:
        parts["The equations, written out"] = written
    if isinstance(data, GridWeights):
        parts["On the grid"] = {"Put in the points": grid.sums(p, data), "Read off the weights": grid.weights(p, data)}
    elif data:
        parts["With the data"] = {
            "Tabulate the sums": worked.sums(data),
            "Solve the system": worked.solution(data),
            "Measure the fit": worked.quality(data),
            "Use the fitted model": curve.fitted_model(data, at or {}),
        }
        if not p.restricted and (route in ("projection", "all") or data.fit.null_space):
            parts["With the data"]["Check the projection"] = worked.projection(data)
    number = count(1)
    sections = (
        Section(
            (part,), tuple(Section((f"{next(number)}. {title}",), tuple(blocks)) for title, blocks in steps.items())
        )
        for part, steps in parts.items()
    )
    return Document("Fitting by least squares", tuple(sections))
