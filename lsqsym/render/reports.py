"""A fit as a document."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lsqsym.fitting import Result
from lsqsym.fitting.inference.notes import on_chance
from lsqsym.fitting.result import fraction_text
from lsqsym.fitting.spheres.result import SphereResult
from lsqsym.lesson.document import Block, Document, Section, Table, equations, paragraph, text_table
from lsqsym.lesson.maths import Math
from lsqsym.model import Model
from lsqsym.model.expansion import searched_names
from lsqsym.model.markers import Level
from lsqsym.render import method_notes, sphere_report
from lsqsym.render.fitted_equation import fitted_equation, typeset_terms
from lsqsym.render.numbers import UNDEFINED, bound, number, p_value, percent
from lsqsym.render.prediction_report import prediction_blocks
from lsqsym.render.predictions import Predictions
from lsqsym.render.report_statistics import statistics_of
from lsqsym.render.written_model import as_written

_LONGEST_TERM = 24
_LONGEST_EQUATION = 500
_MOST_LEVELS, _FIRST_LEVELS = 40, 10


def document_of(fit: Result, predictions: Predictions | None = None, *, typeset: bool = False) -> Document:
    """Only a `typeset` report holds mathematics."""
    return Document("", tuple(_fit(fit, predictions, typeset)))


def _fit(fit: Result, predictions: Predictions | None, typeset: bool) -> Iterator[Block]:
    doubts = [*on_chance(fit)]
    yield from sphere_report.opening(fit, typeset) if isinstance(fit, SphereResult) else _opening(fit, doubts, typeset)
    yield paragraph(*method_notes.rows_fitted(fit), *method_notes.restrictions(fit))
    yield from _fitted(fit, typeset)
    yield from coefficients(fit, typeset)
    yield text_table(("statistic", "value"), statistics_of(fit))
    yield from (paragraph(note) for note in fit.notes if note not in doubts)
    if fit.derived:
        yield Section(("Derived quantities",), (derived(fit),))
    if predictions:
        yield Section(("Predictions",), tuple(prediction_blocks(predictions)))


def _opening(fit: Result, doubts: Sequence[str], typeset: bool) -> Iterator[Block]:
    """The model, and before anything else whether it may be noise."""
    model = fit.model
    if typeset and model.written:
        yield equations(as_written(model))
    elif _needs_its_text(model):
        yield paragraph(model.written or str(model))
    yield from map(paragraph, doubts)
    yield paragraph(model.roles)


def _needs_its_text(model: Model) -> bool:
    """A plain model can be read off the table's terms. One with a term for each level would misread as c[a] + c[b]."""
    names_each_level = any(len(level.args) > 1 for term in model.terms for level in term.atoms(Level))
    return bool(model.searched or model.has_categories_or_splines) and bool(model.written or not names_each_level)


def _fitted(fit: Result, typeset: bool) -> Iterator[Block]:
    """The equation with its numbers. A category has one for each level, which only the table can give."""
    model = fit.model
    if model.categories:
        return
    if typeset and not (model.sphere or model.splines):
        yield equations(fitted_equation(fit))
    # The rounded numbers of a linear model may cancel, as those of a cubic in dates do, so its Python stays.
    if not (typeset and (fit.searched or model.splines)):
        yield from equation_in_numbers(fit)


def equation_in_numbers(fit: Result) -> Iterator[Block]:
    if fit.model.splines and len(fit.equation) > _LONGEST_EQUATION:
        yield paragraph("The equation in numbers is long: see --json or --export.")
        return
    left, right = fit.equation.split(" = ", 1)
    # Inside brackets, Python lets a line break at any space.
    width = min(shutil.get_terminal_size().columns, 80)
    opening = f"{left} = ( " if len(f"{left} = ({right.split()[0]})") > width else f"{left} = ("
    yield paragraph(fit.equation if len(fit.equation) <= width or fit.model.sphere else f"{opening}{right})")
    if fit.equation_names:
        yield paragraph("Here", ", ".join(f"{name} is {meaning}" for name, meaning in fit.equation_names.items()) + ".")


def estimates_table(
    fit: Result,
    subject: str,
    names: Sequence[str],
    terms: Mapping[str, str | Math] | None = None,
    *,
    tested: bool = False,
) -> Table:
    """Under a ridge, the values stand alone."""
    estimates = [fit.estimate(name) for name in names]
    columns: dict[str, Sequence[str | Math]] = {subject: names}
    if terms is not None:
        columns["term"] = [terms.get(name, "searched") for name in names]
    columns["value"] = [number(value, beside=error) for value, error in estimates]
    if not fit.ridge:
        errors = [error for _, error in estimates]
        intervals = [fit.bounds(name) or (None, None) for name in names]
        statistics = {"std error": [number(error, 4) for error in errors]}
        for end, heading in enumerate((f"{percent(fit.level)} from", "to")):
            statistics[heading] = [
                bound(ends[end], 4, beside=error) for ends, error in zip(intervals, errors, strict=True)
            ]
        if tested:
            statistics["z" if fit.errors == "absolute" else "t"] = [number(fit.t[name], 4) for name in names]
            statistics["p"] = [p_value(fit.p[name]) for name in names]
        columns |= _only_defined(statistics) if fit.searched else statistics
    return Table(tuple(columns), tuple(zip(*columns.values(), strict=True)), whole=True)


def _only_defined(columns: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Any other cell is blank, and a blank column goes."""
    blanked = {name: ["" if cell == UNDEFINED else cell for cell in cells] for name, cells in columns.items()}
    return {name: cells for name, cells in blanked.items() if any(cells)}


def coefficients(fit: Result, typeset: bool = False) -> Iterator[Block]:
    hidden = _hidden_levels(fit)
    shown = [name for name in fit.names if name not in hidden]
    yield estimates_table(fit, "", shown, _terms(fit, typeset), tested=not fit.model.sphere)
    if hidden:
        yield paragraph(f"There are {len(hidden):,} more coefficients: write them all with -o FILE.csv.")
    if tests := _term_tests(fit):
        rows = ([test["term"], number(test["f"]), f"{test['dof'][0]:,}", p_value(test["p"])] for test in tests)
        yield replace(text_table(("term", "F", "degrees of freedom", "p"), rows), whole=True)
    yield from method_notes.errors(fit)
    if fit.exact is not None:
        yield paragraph(
            "Exactly:", ", ".join(f"{name} = {fraction_text(value)}" for name, value in fit.exact.items()) + "."
        )


def _term_tests(fit: Result) -> list[dict[str, Any]]:
    """A searched model's plain terms are mere pieces of it, and each one's F is only its coefficient's t, squared."""
    if not fit.model.has_categories_or_splines:
        return []
    pieces = {fit.model.term_text(rest) for family, rest in fit.families if family == 1} if fit.searched else ()
    return [test for test in fit.term_tests if test["term"] not in pieces]


def _hidden_levels(fit: Result) -> set[str]:
    families = [[fit.names[place] for place in places] for places in fit.families.values()]
    families += searched_names(fit.model, fit.levels).values()
    return {name for names in families if len(names) > _MOST_LEVELS for name in names[_FIRST_LEVELS:]}


def _terms(fit: Result, typeset: bool) -> Mapping[str, str | Math] | None:
    """A searched model's are mere pieces of what was written, as 1 - 1/(1 + (x/e)^b) is, and crowd the table."""
    if fit.searched or fit.model.sphere:
        return None
    return typeset_terms(fit) if typeset else {name: _short(term) for name, term in fit.terms.items()}


def derived(fit: Result) -> Table:
    return estimates_table(fit, "quantity", [*fit.derived])


def _short(term: str) -> str:
    return term if len(term) <= _LONGEST_TERM else term[: _LONGEST_TERM - 1] + "…"
