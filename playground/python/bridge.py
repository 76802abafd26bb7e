"""What the page can ask of lsqsym. Each job takes JSON and gives JSON."""

import json
import shlex
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import isnan
from typing import Any, TypedDict

from pasting import cells_in
from scene import Columns, scene_of

import lsqsym
from lsqsym import LsqError, Model
from lsqsym.api.code import generated
from lsqsym.api.exercise_sets import ExerciseSet
from lsqsym.api.lesson_rows import given_number
from lsqsym.api.lesson_spec import CURVED_ROUTES, LINEAR_ROUTES
from lsqsym.codegen.search import model_and_search
from lsqsym.codegen.targets import target_named
from lsqsym.errors import ModelTextError, NeedsValueError
from lsqsym.fitting.result import plain
from lsqsym.lesson.document import Block, Document, Prose, Section
from lsqsym.model.matrix_form import matrix_form
from lsqsym.render.markup import html_parts
from lsqsym.tables import DataError

Json = dict[str, Any]
_PANEL = 31  # The width of the lesson's, in ems, unless the screen is narrower.
_SCRIPT_EXTRAS = "exact"  # The page holds its JavaScript to Python's fit, even where the points lie on the curve.
_CHECKED_IN_PYTHON = ("numpy", "sql")  # The others need Node, Numba or a C compiler.
_ABSENT = {"scipy": "SciPy", "matplotlib": "Matplotlib", "polars": "Polars", "pyarrow": "PyArrow"}
_ABSENT |= {"python_calamine": "python-calamine", "numba": "Numba"}
_THREE_FIGURES = Fraction(1, 200)
# What the page offers in place of each option that mends some data.
_INSTEAD = {
    "decimal": "write each number as 1234 or 1.2340",
    "missing": "mend or empty the cell, or delete its row",
    "date_order": "write each date as 2024-12-31",
    "time_origin": "write each date as 2024-12-31",
    "clock": "write each time with its date, as 2024-12-31 23:59:00",
    "skip": "mend or delete that line",
    "columns": "name every column once, in the first line",
    "header_line": "keep one table, with its names in the first line",
    "encoding": "paste the table, or save it in UTF-8",
}
_TRANSFORMED = "<p>These values minimise <i>S<sub>r</sub></i> itself. The lesson's transformed fit has others.</p>"


class Cells(TypedDict):
    names: list[str]
    rows: list[list[str]]


def fit(model: str, table: Cells) -> Json:
    """The numbers, what to draw, and the JavaScript that refits while a point is dragged."""
    columns = _columns(table)
    result = lsqsym.fit(model, columns)
    if result.model.equations:
        command = _command("fit", model, "table.csv")
        raise LsqError(f"This page plots one equation. To fit several, install lsqsym, and run: {command}")
    scene, script = scene_of(result, columns), None
    if not (result.model.lags or result.model.means):  # A dragged point would change those too.
        with suppress(LsqError):  # A search, a circle or a category has none.
            script = generated(result.model, "js", check=False, extras=_SCRIPT_EXTRAS).source
    numbers = {
        "coefficients": [result.coefficients[name] for name in result.names],
        "standardErrors": [result.estimate(name)[1] for name in result.names],
        "sR": result.s_r,
        "r2": result.r2,
        "n": result.n,
    }
    return {
        "roles": result.model.roles,
        "names": result.names,
        "numbers": numbers,
        "notes": [*_left_out(table, scene["fitted"], has_lags=bool(result.model.lags)), *result.notes],
        "command": _command("fit", model, "table.csv"),
        "scene": scene,
        "script": script,
    }


def lesson(model: str, table: Cells, route: str, width: int = _PANEL) -> Json:
    """With no rows it stays in symbols. A route that does not suit the model gives way to the usual one."""
    is_general = matrix_form(model) is not None  # Such as Ax = b, which has no use for the table.
    columns = _columns(table) if table["rows"] and not is_general else None
    is_curved = not is_general and model_and_search(model, None, table["names"] if columns else None)[0].searched
    routes = CURVED_ROUTES if is_curved else LINEAR_ROUTES
    document = lsqsym.explain(model, columns, route=route if route in routes else None).document
    system = _html(*_system(document.blocks), width=44)
    if system and is_curved:  # It is not the system that the estimates beside it solve.
        system = _TRANSFORMED
    return {"html": _html(*document.blocks, width=width), "system": system, "routes": routes}


def code(model: str, table: Cells, target: str) -> Json:
    try:
        return _code_for(model, table, target)
    except LsqError as error:
        if target == "numpy" or not _has_numpy_code(model, table):
            raise
        raise LsqError(_on_this_page(str(error), "choose NumPy as the target")) from None


def _has_numpy_code(model: str, table: Cells) -> bool:
    with suppress(LsqError):
        return bool(_code_for(model, table, "numpy"))
    return False


def _code_for(model: str, table: Cells, target: str) -> Json:
    read = _read(model, table["names"])
    if not (read.has_categories_or_splines and table["rows"]):
        return _code(read, target)
    result = lsqsym.fit(model, _columns(table))  # The data gives the levels and the knots.
    return _code(result.model, target, *((name, tuple(labels)) for name, labels in result.levels.items()))


@lru_cache(maxsize=16)  # A changed cell seldom changes the code.
def _code(model: Model, target: str, *levels: tuple[str, tuple[str, ...]]) -> Json:
    table = "data" if target == "sql" else None
    extras = _SCRIPT_EXTRAS if target == "js" and not model.sphere else None
    made = generated(model, target, check=target in _CHECKED_IN_PYTHON, table=table, levels=dict(levels), extras=extras)
    file = "fit" + (".mjs" if target == "js" else target_named(target).SUFFIXES[0])
    return {"source": made.source, "file": file, "checks": [*map(str, made.agreements)]}


def exercise(model: str, names: list[str], seed: int) -> Json:
    read = _read(model, names)
    made, unknowns = lsqsym.exercise(read, seed), [*map(str, ExerciseSet(read, None).unknowns)]
    return {"sheet": _html(*made.sheet.document.blocks), "key": _html(*made.key.document.blocks), "unknowns": unknowns}


def mark(model: str, names: list[str], seed: int, answers: list[str]) -> Json:
    """Whole numbers must be exact. Where the sheet calls for a calculator, three figures are enough."""
    setter = ExerciseSet(_read(model, names), None)
    (draw,) = setter.different(seed, 1)

    def verdict(answer: str, value: Fraction) -> str:
        try:
            miss = abs(given_number(answer, "An answer") - value)
        except LsqError:
            return "not a number" if answer.strip() else "unanswered"
        return "right" if miss <= (0 if draw.tidy else _THREE_FIGURES * abs(value)) else "not right"

    values = [each.value for each in setter.estimates(draw)]
    return {"verdicts": [verdict(*pair) for pair in zip(answers, values, strict=True)]}


def read(base64: str, names: list[str]) -> Json:
    return cells_in(b64decode(base64), names)


_JOBS: dict[str, Callable[..., Json]] = {job.__name__: job for job in (fit, lesson, code, exercise, mark, read)}


def answer(job: str, request: str) -> str:
    """A job's result, or else {"mistake": …} with the row and column of the cell at fault, if one is."""
    given = json.loads(request)
    row = column = None
    try:
        return json.dumps(plain(_JOBS[job](**given)))
    except DataError as error:
        ways = (_INSTEAD[option] for mend in error.mends for option in mend.options if option in _INSTEAD)
        message = _on_this_page(error.cause, next(ways, None))
        if error.spot.line and not error.spot.source:  # A row of the page's table, rather than a line of a file.
            row, column = error.spot.line - 1, error.spot.column
    except ModelTextError as error:
        return json.dumps({"mistake": str(error), "isInModel": True})
    except NeedsValueError as error:
        message = _on_this_page(str(error), "write a number in the model in place of the name")
    except LsqError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        if not (library := _ABSENT.get(str(error.name).partition(".")[0])):
            raise
        command = _command("fit", given.get("model", "MODEL"), "FILE" if job == "read" else "table.csv")
        message = f"This needs {library}, which this page does not have. Install lsqsym, and run: {command}"
    return json.dumps({"mistake": message, "row": row, "column": column})


def _on_this_page(cause: str, mend: str | None) -> str:
    return f"{cause}\nOn this page, {mend}." if mend else cause


def _left_out(table: Cells, fitted: Any, *, has_lags: bool) -> list[str]:
    """A wholly empty row is one that is about to be typed."""
    rows = [str(k + 1) for k, cells in enumerate(table["rows"]) if isnan(fitted[k]) and "".join(cells).strip()]
    which = f"row {rows[0]}" if len(rows) == 1 else f"{len(rows)} rows, from row {''.join(rows[:1])}"
    cause = "want of a value or of a lag" if has_lags else "a missing value"
    return [f"Left out for {cause}: {which}."] if rows else []


def _columns(table: Cells) -> Columns:
    names = [name.strip() for name in table["names"]]
    if twice := [name for name in names if names.count(name) > 1]:
        raise LsqError(f"Two columns are named {twice[0]}. Rename one.")
    if "" in names:
        raise LsqError(f"Column {names.index('') + 1} has no name. Give it one.")
    return {name: [row[place] for row in table["rows"]] for place, name in enumerate(names)}


def _read(model: str, names: list[str]) -> Model:
    """Code and exercises need no data, so the table settles the roles only if it suits the model."""
    with suppress(LsqError):
        return model_and_search(model, None, names or None)[0]
    return model_and_search(model, None)[0]


def _system(blocks: tuple[Block, ...]) -> list[Block]:
    """The normal equations with their totals put in, which open that step of the lesson."""
    for section in (block for block in blocks if isinstance(block, Section)):
        if str(section.title[0]).endswith("Solve the system"):
            return [block for block in section.blocks if not isinstance(block, Prose)][:1]
        if found := _system(section.blocks):
            return found
    return []


def _html(*blocks: Block, width: int = _PANEL) -> str:
    return html_parts(Document("", blocks), width)[1] if blocks else ""


def _command(*words: str) -> str:
    return shlex.join(["lsqsym", *words])
