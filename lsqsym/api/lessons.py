"""Lessons and exercises. What builds them is imported on first use, so that fitting starts quickly."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from lsqsym.algebra import Derivation, derive
from lsqsym.display import Typeset, notebook_html
from lsqsym.errors import LsqError
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Document, equations
from lsqsym.model import Constants, Model, as_model, parse_formula
from lsqsym.render import render
from lsqsym.tables import ReadOptions, open_table

MOST_ROWS = 100_000


@dataclass(frozen=True, repr=False)
class Lesson(Typeset):
    document: Document

    def render(self, format: str = "text") -> str:
        """As text, markdown, latex or html."""
        return render(self.document, format)

    def __repr__(self) -> str:
        return render(self.document, console=True)


@dataclass(frozen=True)
class Exercise(Typeset):
    sheet: Lesson
    key: Lesson
    data: dict[str, list[Fraction]]
    tidy: bool

    def to_csv(self) -> str:
        text = io.StringIO()
        rows = ([f"{numbers.to_figures(each, 30):f}" for each in row] for row in zip(*self.data.values(), strict=True))
        csv.writer(text, lineterminator="\n").writerows([list(self.data), *rows])
        return text.getvalue()


def explain(
    model: Model | str | None = None,
    data: Any = None,
    *,
    route: str = "calculus",
    family: str | None = None,
    constant: bool = True,
    weighted: bool = False,
    weights: str | None = None,
    at: Mapping[str, float | str | Fraction] | None = None,
    round: int | None = None,
    notation: str = "engineering",
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    **reading: Any,
) -> Lesson:
    """The worked lesson for a model, perhaps on data, or for a whole `family`. `weights` names a column."""
    from lsqsym.algebra.general import Family
    from lsqsym.lesson.outline import ROUTES, lesson
    from lsqsym.lesson.problem import Problem
    from lsqsym.lesson.worked import Worked

    mistakes = {
        f"Choose a --route from {', '.join(ROUTES)}.": route not in ROUTES,
        "--notation is engineering or statistics.": notation not in ("engineering", "statistics"),
        "Give a model or a --family, and not both.": (model is None) == (family is None),
        "A --family takes no data. Give a model.": family and data is not None,
        "--no-constant goes with --family. Leave the constant out of the model.": model and not constant,
        "--at, --round and --weights need data.": data is None and (at or weights or round is not None),
        "With data, name the column of weights: --weights COLUMN.": data is not None and weighted and not weights,
        "--round is from 0 to 20 decimal places.": round is not None and round not in range(21),
    }
    if mistake := next((message for message, made in mistakes.items() if made), None):
        raise LsqError(mistake)
    statistics = notation == "statistics"
    if model is None:
        whole = Family(str(family), constant=constant, weighted=weighted)
        return Lesson(lesson(Problem.of_family(whole, statistics), route, None, {}))
    table = None if data is None else open_table(data, ReadOptions(**reading))
    model = as_model(model, table.names if table else None, coefficients=coefficients, constants=constants)
    if model.constraints or model.ridge:
        raise LsqError("A lesson does not cover constraints or ridge. Give the model without them.")
    problem = Problem.of_model(derive(model, weighted=weighted or bool(weights)), statistics)
    if table is None:
        return Lesson(lesson(problem, route, None, {}))
    if at and set(at) != set(model.inputs):
        raise LsqError(f"--at needs a value for each of {', '.join(model.inputs)}, and for nothing else.")
    point = {name: _number(value) for name, value in (at or {}).items()}
    columns = table.read_exact(dict.fromkeys([*model.variables, *([weights] if weights else [])]))
    if weights:
        if any(each < 0 for each in columns[weights]):
            raise LsqError(f"The column {weights} has a negative weight. Weights are zero or more.")
        columns = {name: [x for x, w in zip(xs, columns[weights], strict=True) if w] for name, xs in columns.items()}
    if not 0 < len(columns[model.variables[0]]) <= MOST_ROWS:
        raise LsqError(f"A lesson takes from 1 to {MOST_ROWS:,} complete rows. For more, use `lsqsym fit`.")
    return Lesson(lesson(problem, route, Worked(problem, columns, columns[weights] if weights else None, round), point))


def _number(value: float | str | Fraction) -> Fraction:
    number = parse_formula(str(value))
    if not number.is_number:
        raise LsqError(f"--at takes numbers, such as x=3.5, not {value!r}.")
    return Fraction(str(number if number.is_Rational else number.evalf(40)))


def exercise(
    model: Model | str, seed: int = 0, *, coefficients: Sequence[str] | None = None, constants: Constants | None = None
) -> Exercise:
    """A sheet, its worked key and its data. The same seed gives the same exercise."""
    from lsqsym.lesson.exercise import invent, sheet
    from lsqsym.lesson.outline import lesson
    from lsqsym.lesson.problem import Problem
    from lsqsym.lesson.worked import Worked

    problem = Problem.of_model(derive(as_model(model, coefficients=coefficients, constants=constants)))
    data, tidy = invent(problem.model, seed)
    questions, key = (
        sheet(problem, data, tidy, seed),
        lesson(problem, "calculus", Worked(problem, data, None, None), {}),
    )
    return Exercise(Lesson(questions), Lesson(replace(key, title=f"{questions.title}, worked key")), data, tidy)


@notebook_html.register
def _(subject: Model | Derivation | Lesson | Exercise) -> str:
    from lsqsym.lesson import calculus, maths
    from lsqsym.lesson.problem import S_R, Problem
    from lsqsym.render.markup import html

    if isinstance(subject, Lesson | Exercise):
        return html((subject if isinstance(subject, Lesson) else subject.sheet).document, whole_page=False)
    p = Problem.of_model(Derivation(subject) if isinstance(subject, Model) else subject)
    more = () if isinstance(subject, Model) else (equations(maths.equal(S_R, p.s_r())), *calculus.system(p))
    return html(Document("", (equations(p.statement()), *more)), whole_page=False)
