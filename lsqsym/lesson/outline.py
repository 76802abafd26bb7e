"""The order of a lesson. A step is a title and a function that yields blocks; add one by listing it here."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import count

from lsqsym.lesson import calculus, curve, vectors, worked
from lsqsym.lesson.document import Block, Document, Section
from lsqsym.lesson.problem import Problem

ROUTES = ("calculus", "matrix", "projection", "all")


def lesson(p: Problem, route: str, data: worked.Worked | None, at: Mapping[str, Fraction]) -> Document:
    parts: dict[str, dict[str, Iterator[Block]]] = {"The problem": {"State the model": calculus.model(p)}}
    system = {"Collect the normal equations": calculus.system(p), "Recognise the kind of model": calculus.kind(p)}
    system["Solve in closed form"] = calculus.closed_form(p)
    if route in ("calculus", "all"):
        parts["The calculus route"] = {"Set each derivative to zero": calculus.derivatives(p), **system}
    if route in ("matrix", "all"):
        parts["The matrix route"] = {
            "Stack the rows": vectors.rows(p),
            "Differentiate in matrix form": vectors.gradient(p),
            "Compare, entry by entry": vectors.agreement(p),
        }
    if route in ("projection", "all"):
        parts["The projection route"] = {"Find the nearest point": vectors.projection(p)}
    if "The calculus route" not in parts:
        parts["The equations, written out"] = system
    if data:
        parts["With the data"] = steps = {
            "Tabulate the sums": worked.sums(data),
            "Solve the system": worked.solution(data),
            "Measure the fit": worked.quality(data),
            "Use the fitted model": curve.fitted_model(data, at),
        }
        if route in ("projection", "all") or data.fit.null_space:
            steps["Check the projection"] = worked.projection(data)
    number = count(1)
    sections = (
        Section(
            (part,), tuple(Section((f"{next(number)}. {title}",), tuple(blocks)) for title, blocks in steps.items())
        )
        for part, steps in parts.items()
    )
    return Document("Fitting by least squares", tuple(sections))
