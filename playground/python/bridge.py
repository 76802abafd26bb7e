"""What the page can ask of lsqsym. Each job takes JSON and gives JSON."""

import json
import re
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
from lsqsym.fitting.result import plain
from lsqsym.lesson.document import Block, Document, Prose, Section
from lsqsym.model.matrix_form import matrix_form
from lsqsym.render.markup import html_parts

Json = dict[str, Any]
_PANEL = 31  # The width of the lesson's, in ems, unless the screen is narrower.
_SCRIPT_EXTRAS = "exact"  # The page holds its JavaScript to Python's fit, even where the points lie on the curve.
_CHECKED_IN_PYTHON = ("numpy", "sql")  # The others need Node, Numba or a C compiler.
_ABSENT = {"scipy": "SciPy", "matplotlib": "Matplotlib", "polars": "Polars", "pyarrow": "PyArrow"}
_ABSENT |= {"python_calamine": "python-calamine", "numba": "Numba"}
_THREE_FIGURES = Fraction(1, 200)
# The library's messages name the command's options. The first of these that a message names has a mend on the page.
_INSTEAD = {
    "--target": "choose NumPy as the target",
    "lsqsym derive": "open the Lesson tab",
    "--const": "write a number in the model in place of the name",
    "--decimal": "write each number as 1234 or 1.2340",
    "--missing": "mend or empty the cell, or delete its row",
    "--date-order": "write each date as 2024-12-31",
    "--skip": "mend or delete that line",
    "--columns": "name every column in the first line",
    "--header-line": "name every column in the first line",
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
        "notes": [
            *_left_out(table, scene["fitted"], has_lags=bool(result.model.lags)),
            *map(_for_the_page, result.notes),
        ],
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
    try:
        return json.dumps(plain(_JOBS[job](**given)))
    except LsqError as error:
        message = _for_the_page(str(error))
    except ModuleNotFoundError as error:
        if not (library := _ABSENT.get(str(error.name).partition(".")[0])):
            raise
        command = _command("fit", given.get("model", "MODEL"), "FILE" if job == "read" else "table.csv")
        message = f"This needs {library}, which this page does not have. Install lsqsym, and run: {command}"
    cell = re.search(r"\brow \d+ \(index (\d+)\)(?:, column (.*?): )?", message)
    return json.dumps({"mistake": message, "row": cell and int(cell[1]), "column": cell and cell[2]})


def _for_the_page(message: str) -> str:
    words = message.partition("\n")[0]  # The lines below quote the model.
    if mend := next((mend for option, mend in _INSTEAD.items() if option in words), None):
        return f"{message}\nOn this page, {mend}."
    if re.search(r" --[a-z]{2}", words):
        return f"{message}\nOptions belong to the lsqsym command. This page has none."
    return message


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
