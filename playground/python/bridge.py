"""What the page can ask of lsqsym. Each job takes JSON and gives JSON, which src/answers.ts describes."""

import json
from base64 import b64decode
from collections.abc import Callable
from dataclasses import asdict

from blocks import pasted
from code_job import code_for
from fit_job import UnfittedError, fitted
from lesson_job import lesson_for, system_in
from marking import parts_of
from page_models import read_without_rows
from page_table import PageTable, Reading, keywords_of
from pasting import table_in
from questions import Json, mistake

import lsqsym
from lsqsym import LsqError
from lsqsym.fitting import FitSpec
from lsqsym.fitting.posing import sought_names
from lsqsym.fitting.result import plain
from lsqsym.lesson.document import Document
from lsqsym.render.markup import html, html_parts
from lsqsym.render.mathml import mathml
from lsqsym.tables import ReadOptions
from lsqsym.tables.faults import Mend

_PANEL = 31  # The width of the lesson's, in ems, unless the screen is narrower.
_UNDER_PLOT = 44
_ABSENT = {"scipy": "SciPy", "matplotlib": "Matplotlib", "polars": "Polars", "pyarrow": "PyArrow"}
_ABSENT |= {"python_calamine": "a reader of workbooks", "numba": "Numba"}
_TRANSFORMED = "<p>These values minimise <i>S<sub>r</sub></i> itself. The lesson's transformed fit has others.</p>"


def fit(model: str, table: Json, equation: int = 0) -> Json:
    return fitted(model, PageTable(**table), equation)


def lesson(model: str, table: Json, route: str, properties: bool = False, width: int = _PANEL) -> Json:
    document, routes, is_linear = lesson_for(model, PageTable(**table), route, properties)
    system = system_in(document.blocks)
    under_plot = _TRANSFORMED if system and not is_linear else _html(Document("", system), _UNDER_PLOT)
    return {"html": _html(document, width), "system": under_plot, "routes": routes}


def lesson_file(model: str, table: Json, route: str, properties: bool, font: str) -> Json:
    document = lesson_for(model, PageTable(**table), route, properties).document
    return {"file": "lesson.html", "source": html(document, font=b64decode(font))}


def code(model: str, table: Json, target: str) -> Json:
    return code_for(model, PageTable(**table), target)


def exercise(model: str, names: list[str], seed: int, width: int = _PANEL) -> Json:
    read = read_without_rows(model, names)
    made = lsqsym.exercise(read, seed)
    parts = [
        {
            "letter": part.letter,
            "written": part.written,
            "fields": [{"name": each.answer.name, "symbol": mathml(each.answer.symbol)} for each in part.fields],
        }
        for part in parts_of(read, seed)
    ]
    sheet, key = (_html(each.document, width) for each in (made.sheet, made.key))
    return {"id": f"{read}, {seed}", "sheet": sheet, "key": key, "parts": parts}


def sheet_file(model: str, names: list[str], seed: int, font: str) -> Json:
    sheet = lsqsym.exercise(read_without_rows(model, names), seed).sheet
    return {"file": f"exercise-{seed}.html", "source": html(sheet.document, font=b64decode(font))}


def mark(model: str, names: list[str], seed: int, answers: dict[str, str]) -> Json:
    fields = (each for part in parts_of(read_without_rows(model, names), seed) for each in part.fields)
    return {"verdicts": {each.answer.name: each.verdict(answers.get(each.answer.name, "")) for each in fields}}


def read(base64: str, model: str, table: Json, reading: Reading = ()) -> Json:
    return {"table": asdict(table_in(b64decode(base64), PageTable(**table), _options(model, reading)))}


def paste(text: str, cell: tuple[int, int], model: str, table: Json, reading: Reading = ()) -> Json:
    return {"table": asdict(pasted(PageTable(**table), text, *cell, _options(model, reading)))}


def _options(model: str, reading: Reading) -> ReadOptions:
    return ReadOptions(**keywords_of(reading), sought=sought_names(FitSpec(model)))


_JOBS: dict[str, Callable[..., Json]] = {
    job.__name__: job for job in (fit, lesson, lesson_file, code, exercise, sheet_file, mark, read, paste)
}


def answer(job: str, request: str) -> str:
    """A job's result, or else its mistake."""
    given = json.loads(request)

    def in_file(mend: Mend) -> Json:
        return {"reading": [*given.get("reading", ()), *mend.options.items()]}

    def in_table(mend: Mend) -> Json | None:
        mended = PageTable(**given["table"]).mended(mend) if "table" in given else None
        return {"table": asdict(mended)} if mended else None

    try:
        found = _JOBS[job](**given)
    except UnfittedError as error:
        found = mistake(error.cause, in_table) | {"about": "table", "scene": error.scene}
    except LsqError as error:
        found = mistake(error, in_file, of_file=True) if job in ("read", "paste") else mistake(error, in_table)
    except ModuleNotFoundError as error:
        if not (library := _ABSENT.get(str(error.name).partition(".")[0])):
            raise
        instead = "Save it as CSV, or paste its cells." if job == "read" else "The installed lsqsym has it."
        found = {"mistake": f"This needs {library}, which this page does not have. {instead}"}
    return json.dumps(plain(found))


def _html(document: Document, width: int) -> str:
    return html_parts(document, width)[1] if document.blocks else ""
