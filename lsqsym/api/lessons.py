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
from lsqsym.fitting import FitSpec
from lsqsym.fitting.problem import read_model, read_options, table_for
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, Document, equations, prose
from lsqsym.model import Constants, Model, as_model, parse_formula
from lsqsym.render import render
from lsqsym.tables import ReadOptions, Table, TimeAxis, open_table
from lsqsym.tables.dates import looks_like_time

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
    subject_to: Sequence[str] | str | None = None,
    ridge: float | str | Fraction | None = None,
    grid: Sequence[str] | str | None = None,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    variables: Sequence[str] | str | None = None,
    **reading: Any,
) -> Lesson:
    """The worked lesson for a model, perhaps on data or on a `grid` such as "x=-3:3", or for a whole `family`.

    `weights` names a column.
    """
    from lsqsym.algebra.general import Family
    from lsqsym.algebra.grid import grid_weights, parse_grid
    from lsqsym.lesson.outline import ROUTES, lesson
    from lsqsym.lesson.problem import Problem
    from lsqsym.lesson.restrictions import NO_PROJECTION
    from lsqsym.lesson.worked import Worked

    if not isinstance(weights, str | None):
        raise LsqError("For a lesson, put the weights in the data and give the name of their column.")
    mistakes = {
        f"Choose a --route from {', '.join(ROUTES)}.": route not in ROUTES,
        "--notation is engineering or statistics.": notation not in ("engineering", "statistics"),
        "Give a model or a --family, and not both.": (model is None) == (family is None),
        "A --family takes no data. Give a model.": family and data is not None,
        "--subject-to, --ridge and --grid need a model's own coefficients. Give a model, not a --family.": family
        and (subject_to or grid or ridge is not None),
        "A --grid stands in for the data. Give one or the other.": grid and data is not None,
        "A --grid weighs every point alike. Leave out the weights.": grid and (weighted or weights),
        "--no-constant goes with --family. Leave the constant out of the model.": model and not constant,
        "--at, --round and --weights need data.": data is None and (at or weights or round is not None),
        "With data, name the column of weights: --weights COLUMN.": data is not None and weighted and not weights,
        'at gives each variable a value, as in {"x": 3.5}.': not isinstance(at, Mapping | None),
        "--round is from 0 to 20 decimal places.": round is not None and round not in range(21),
    }
    if mistake := next((message for message, made in mistakes.items() if made), None):
        raise LsqError(mistake)
    statistics, options = notation == "statistics", read_options(reading, explain.__kwdefaults__ or ())
    if model is None:
        whole = Family(str(family), constant=constant, weighted=weighted)
        return Lesson(lesson(Problem.of_family(whole, statistics), route))
    declared = {"coefficients": coefficients, "constants": constants, "variables": variables, "weights": weights}
    spec = replace(FitSpec.of(model, declared), reading=options)
    table = None if data is None else table_for(spec, data)
    model = read_model(spec, table.names if table else None)[0]
    if table or grid or not model.terms:
        _refuse_parameters(model)
    model = model.restricted(subject_to, ridge=ridge is not None)
    penalty = None if ridge is None else _number(ridge, "--ridge")
    if (penalty or 0) < 0 or (model.ridge and table and penalty is None):
        raise LsqError("--ridge needs a value of zero or more, such as 0.5.")
    if model.ridge and not any(model.penalised):
        raise LsqError("A ridge spares the constant, and this model has no other coefficient. Leave out --ridge.")
    problem = Problem.of_model(derive(model, weighted=weighted or bool(weights)), statistics, penalty)
    if problem.restricted and route == "projection":
        raise LsqError(f"{NO_PROJECTION} Choose --route calculus or matrix.")
    if grid:
        return Lesson(
            lesson(problem, route, grid_weights(model, parse_grid([grid] if isinstance(grid, str) else grid)))
        )
    if table is None:
        return Lesson(lesson(problem, route))
    if at and set(at) != set(model.inputs):
        raise LsqError(f"--at needs a value for each of {', '.join(model.inputs)}, and for nothing else.")
    columns, remarks, axes = _rows(table, model, weights)
    point = {name: _place(name, value, axes.get(name)) for name, value in (at or {}).items()}
    return Lesson(lesson(problem, route, Worked(problem, columns, columns.get(weights or ""), round, remarks), point))


def _refuse_parameters(model: Model) -> None:
    if model.searched:
        raise LsqError(
            f"The model is not linear in {', '.join(model.searched)}, so the normal equations cannot give that. "
            f"Find it with lsqsym fit, and give it here as --const {model.searched[0]}=VALUE."
        )


def _rows(
    table: Table, model: Model, weights: str | None
) -> tuple[dict[str, list[Fraction]], list[Block], dict[str, TimeAxis]]:
    """The rows that count, and what a reader must know about them."""
    names = [*dict.fromkeys([*model.variables, *([weights] if weights else [])])]
    read = table.read(names)
    if not 0 < len(read.values[names[0]]) <= MOST_ROWS:
        raise LsqError(f"A lesson takes from 1 to {MOST_ROWS:,} complete rows. For more, use `lsqsym fit`.")
    columns, left_out = table.read_exact(names), {"a missing value": read.dropped}
    if weights:
        if min(columns[weights]) < 0 or not any(columns[weights]):
            raise LsqError(f"The weights in the column {weights} must be zero or more, and not all zero.")
        left_out["a weight of zero"] = columns[weights].count(Fraction(0))
        columns = {name: [x for x, w in zip(xs, columns[weights], strict=True) if w] for name, xs in columns.items()}
    remarks: list[Block] = [
        prose(f"1 row has {cause}, and is left out." if rows == 1 else f"{rows:,} rows have {cause}, and are left out.")
        for cause, rows in left_out.items()
        if rows
    ]
    remarks += [prose("{name} is in {unit}.", name=name, unit=axis.describe()) for name, axis in read.time_axes.items()]
    remarks += [prose("{note}", note=note) for note in read.account.notes]
    return columns, remarks, read.time_axes


def _place(name: str, value: Any, axis: TimeAxis | None) -> Fraction:
    if axis is None or axis.origin is None or not looks_like_time(str(value)):
        return _number(value, "--at")
    dated = open_table({name: [value]}, ReadOptions(time_unit=axis.unit, time_origin=axis.origin))
    return dated.read_exact([name])[name][0]


def _number(value: float | str | Fraction, option: str) -> Fraction:
    number = parse_formula(str(value))
    if not number.is_number:
        raise LsqError(f"{option} takes a number, such as 3.5, not {value!r}.")
    return Fraction(str(number if number.is_Rational else number.evalf(40)))


def exercise(
    model: Model | str,
    seed: int = 0,
    *,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    variables: Sequence[str] | str | None = None,
) -> Exercise:
    """A sheet, its worked key and its data. The same seed gives the same exercise."""
    from lsqsym.lesson.exercise import invent, sheet
    from lsqsym.lesson.outline import lesson
    from lsqsym.lesson.problem import Problem
    from lsqsym.lesson.worked import Worked

    model = as_model(model, coefficients=coefficients, constants=constants, variables=variables)
    model.require_settled()
    _refuse_parameters(model)
    problem = Problem.of_model(derive(model))
    if problem.restricted:
        raise LsqError(
            "An exercise's answers are those of plain least squares. Leave out the constraints and the ridge."
        )
    data, tidy = invent(problem.model, seed)
    questions = sheet(problem, data, tidy, seed)
    key = lesson(problem, "calculus", Worked(problem, data, None, None))
    return Exercise(Lesson(questions), Lesson(replace(key, title=f"{questions.title}, worked key")), data, tidy)


@notebook_html.register
def _(subject: Model | Derivation | Lesson | Exercise) -> str:
    from lsqsym.lesson import maths, restrictions, system
    from lsqsym.lesson.problem import S_R, Problem
    from lsqsym.render.markup import html

    if isinstance(subject, Lesson | Exercise):
        return html((subject if isinstance(subject, Lesson) else subject.sheet).document, whole_page=False)
    p = Problem.of_model(Derivation(subject) if isinstance(subject, Model) else subject)
    added = restrictions.objective(p) if p.restricted else ()
    more = () if isinstance(subject, Model) else (equations(maths.equal(S_R, p.s_r())), *added, *system.collected(p))
    return html(Document("", (equations(p.statement()), *more)), whole_page=False)
