"""The fit of the page's model to its table: the numbers, the notes, and what to draw."""

import re
import shlex
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from estimates import errors_of, numbers_of
from page_models import ONLY_A_LESSON, needs_no_table, posed
from page_table import PageTable
from page_words import note
from scene import scene_of, scene_of_observations

import lsqsym
from lsqsym import LsqError, Model
from lsqsym.api.code import generated
from lsqsym.fitting import Problem, Result
from lsqsym.fitting.fit import solve
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.systems.adjustment import Adjustment
from lsqsym.model import to_text
from lsqsym.model.matrix_form import matrix_form
from lsqsym.naming import find_name

SCRIPT_EXTRAS = "exact"  # The page holds its JavaScript to Python's fit, even where the points lie on the curve.


class UnfittedError(LsqError):
    """The rows could be read but not fitted. The plot still shows them, and takes more."""

    def __init__(self, cause: LsqError, scene: dict[str, Any]) -> None:
        super().__init__(str(cause))
        self.cause = cause
        self.scene = scene


def fitted(model: str, table: PageTable, equation: int) -> dict[str, Any]:
    if needs_no_table(model, table.headers):
        return _of_observations(model)
    problem = posed(model, table)
    rows = problem.read()
    equation = equation if equation < len(problem.model.equations) else 0
    try:
        fit = solve(problem, rows=rows)
    except LsqError as error:
        if problem.model.open_means:  # Only a fit gives them values.
            raise
        cause = LsqError("The table is empty. Click the plot, or type or paste some rows.") if table.is_empty else error
        raise UnfittedError(cause, asdict(scene_of(problem, rows, None, table.headers, equation))) from None
    options = {**table.answers, **table.options_for(problem.model)}
    return _in_words(fit, [*_left_out(rows, fit), *fit.notes]) | {
        "command": _command(model, "table.csv", *_as_arguments(options)),
        "scene": asdict(scene_of(problem, rows, fit, table.headers, equation)),
        "script": _script(fit.model, problem),
        "equations": [to_text(each.left) for each in fit.model.equations],
        "spare": _spare_columns(table, problem.model),
    }


def _of_observations(model: str) -> dict[str, Any]:
    if matrix_form(model):
        raise LsqError(ONLY_A_LESSON)
    fit = lsqsym.fit(model)
    assert isinstance(fit, Adjustment)
    return _in_words(fit, fit.notes) | {
        "command": _command(model),
        "scene": asdict(scene_of_observations(fit)),
        "script": None,
        "equations": [],
        "spare": [],
    }


def _in_words(fit: Result, notes: list[str]) -> dict[str, Any]:
    return {
        "roles": fit.model.roles,
        "names": fit.names,
        "numbers": numbers_of(fit),
        "errors": errors_of(fit),
        "notes": [*filter(None, map(note, notes))],
    }


def _script(model: Model, problem: Problem) -> str | None:
    """The JavaScript that refits during a drag. It takes one equation, and a drag must change nothing but one point."""
    moves_weights = problem.weighting and {*problem.weighting.names} & {*model.variables}
    if model.equations or model.lags or model.means or moves_weights:
        return None
    with suppress(LsqError):  # A search, a circle or a category has none.
        return generated(model, "js", check=False, extras=SCRIPT_EXTRAS).source
    return None


def _spare_columns(table: PageTable, model: Model) -> list[str]:
    """The columns of numbers that the model does not use. Any of them may hold error bars."""
    used = {find_name(name, table.headers) for name in model.columns}
    return [name for place, name in enumerate(table.headers) if name and name not in used and table.has_numbers(place)]


def _left_out(rows: Rows, fit: Result) -> list[str]:
    """Rows that were skipped, as a total is, have a note of their own."""
    columns = rows.columns
    if columns.kept is None:
        return []
    first = columns.place(int(columns.kept.argmin()))
    which = first if columns.dropped == 1 else f"{columns.dropped} rows, from {first}"
    cause = "want of a value or of a lag" if fit.model.lags else "a missing value"
    return [f"Left out for {cause}: {which}."]


def _as_arguments(options: dict[str, Any]) -> list[str]:
    words = []
    for option, given in options.items():
        for value in [given] if isinstance(given, str) else given:
            words += [f"--{option.replace('_', '-')}", _as_lines(value) if option == "keep" else value]
    return words


def _as_lines(rows: str) -> str:
    """In the saved file, the header is line 1."""
    return re.sub(r"\d+", lambda row: str(int(row[0]) + 1), rows)


def _command(*words: str) -> str:
    return shlex.join(["lsqsym", "fit", *words])
