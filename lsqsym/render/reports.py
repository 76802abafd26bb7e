"""A fit, or a comparison of fits, as a document."""

import math
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import singledispatch
from typing import Any

import sympy as sp

from lsqsym.fitting import Result
from lsqsym.fitting.comparison import CRITERIA, Comparison
from lsqsym.fitting.result import fraction_text
from lsqsym.lesson.document import Block, Document, Prose, Section, Table
from lsqsym.model import quoted, sum_text, to_text

Columns = Mapping[str, Sequence[Any]]

_UNDEFINED = "undefined"
_CRITERIA = dict(zip(CRITERIA, ("AIC", "BIC", "adjusted r²", "leave-one-out error"), strict=True))


def number(value: float | None, figures: int = 6, *, beside: float | None = None) -> str:
    """With more figures where they are needed to show a difference as small as `beside`."""
    if value is None or not math.isfinite(value):
        return _UNDEFINED
    if value and beside and math.isfinite(beside):
        figures = min(max(figures, math.floor(math.log10(abs(value))) - math.floor(math.log10(abs(beside))) + 2), 16)
    return f"{value:.{figures}g}"


def _share(value: float | None) -> str:
    return number(value, beside=None if value is None else 1 - value)


def _chance(p: float | None) -> str:
    return "<1e-300" if p is not None and p < 1e-300 else number(p, 3)


def _prose(*sentences: str) -> Prose:
    return Prose((" ".join(filter(None, sentences)),))


def _table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> Table:
    return Table(tuple(header), tuple(map(tuple, rows)))


def _section(title: str, blocks: Iterable[Block]) -> Section:
    return Section((title,), tuple(blocks))


@singledispatch
def document_of(fit: Any, predictions: Columns | None = None) -> Document:
    """The report of a Result, with a table of predictions if there is one, or that of a Comparison."""
    blocks: list[Block] = [
        _prose(fit.model.roles),
        _prose(*_rows(fit), *_restrictions(fit)),
        *_equation(fit),
        *_coefficients(fit),
        _table(("statistic", "value"), _statistics(fit)),
        *map(_prose, fit.notes),
    ]
    if fit.derived:
        blocks.append(_section("Derived quantities", [_derived(fit)]))
    if predictions:
        blocks.append(_section("Predictions", _predictions(fit, predictions)))
    return Document("", tuple(blocks))


def _rows(fit: Result) -> Iterator[str]:
    gaps = f"; {fit.dropped:,} more had a missing value and {'was' if fit.dropped == 1 else 'were'} left out"
    column = quoted(fit.weighting or "")
    weighting = f", with {'error bars' if fit.absolute else 'weights'} from {column}" if fit.weighting else ""
    yield f"Fitted to {fit.n:,} row{'s' * (fit.n != 1)}{weighting}{gaps if fit.dropped else ''}."
    for name, axis in fit.time_axes.items():
        yield f"{quoted(name)} is in {axis.describe()}."


def _restrictions(fit: Result) -> Iterator[str]:
    for *multipliers, value in fit.model.constraints:
        terms = [("", m * sp.Symbol(name)) for m, name in zip(multipliers, fit.model.coefficients, strict=True) if m]
        yield f"Subject to {sum_text(terms)} = {to_text(value)}."
    if fit.ridge is not None:
        yield f"The ridge penalty is λ = {fit.ridge:g}."


def _equation(fit: Result) -> Iterator[Block]:
    left, right = fit.equation.split(" = ", 1)
    # Inside brackets, Python lets a line break at any space.
    short = len(fit.equation) <= min(shutil.get_terminal_size().columns, 80)
    yield _prose(fit.equation if short else f"{left} = ({right})")
    if fit.equation_names:
        yield _prose("Here", ", ".join(f"{name} is {meaning}" for name, meaning in fit.equation_names.items()) + ".")


def _header(fit: Result, subject: str) -> list[str]:
    percent = f"{100 * fit.level:.10g}%"
    return [subject, "value"] + ([] if fit.ridge else ["std error", f"{percent} from", "to"])


def _estimate(fit: Result, name: str, value: float | None, error: float | None) -> list[str]:
    cells = [name, number(value, beside=error)]
    ends = (None if value is None else fit.around(value, error)) or (None, None)
    return cells if fit.ridge else [*cells, number(error, 4), *(number(end, 4, beside=error) for end in ends)]


def _coefficients(fit: Result) -> Iterator[Block]:
    rows = [_estimate(fit, name, value, fit.standard_errors[name]) for name, value in fit.coefficients.items()]
    header = _header(fit, "")
    if not fit.ridge:
        header += ["z" if fit.errors == "absolute" else "t", "p"]
        rows = [[*row, number(fit.t[row[0]], 4), _chance(fit.p[row[0]])] for row in rows]
    yield _table(header, rows)
    kind, _, lags = str(fit.errors).partition(":")
    if kind == "absolute":
        yield _prose("Standard errors come from the error bars alone, and are not scaled by χ².")
    elif fit.sandwich:
        scope = f"and autocorrelation (Newey-West, {lags} lags)" if lags else f"({kind.upper()})"
        yield _prose(f"Standard errors are robust to unequal variance {scope}. F is not.")
    if fit.exact is not None:
        yield _prose(
            "Exactly:", ", ".join(f"{name} = {fraction_text(value)}" for name, value in fit.exact.items()) + "."
        )


def _derived(fit: Result) -> Table:
    rows = (_estimate(fit, name, each["value"], each["standard_error"]) for name, each in fit.derived.items())
    return _table(_header(fit, "quantity"), rows)


def _statistics(fit: Result) -> Iterator[tuple[str, str]]:
    yield "χ² (S_r)" if fit.absolute else "S_r, squared residuals", number(fit.s_r)
    yield "S_t, squares about the mean", number(fit.s_t)
    yield "r², centred", _share(fit.r2)
    if not fit.has_constant:
        yield "r², uncentred", _share(fit.r2_uncentred)
    if not fit.ridge:
        centring = "centred" if fit.has_constant else "uncentred"
        yield f"adjusted r², {centring}", _share(fit.adjusted_r2 if fit.has_constant else fit.adjusted_r2_uncentred)
        yield "degrees of freedom", f"{fit.dof:,}"
        if fit.absolute:
            yield "χ² per degree of freedom", number(fit.chi2_per_dof, 4)
            yield "p of χ²", _chance(fit.chi2_p)
        else:
            yield "residual deviation", number(fit.residual_sd)
        yield f"F against {'the mean' if fit.has_constant else 'zero'}", number(fit.f)
        yield "p of F", _chance(fit.f_p)
        yield "AIC", number(fit.aic, beside=0.1)
        yield "BIC", number(fit.bic, beside=0.1)
    yield "correct digits, at least", str(int(fit.digits))


def _predictions(fit: Result, columns: Columns) -> Iterator[Block]:
    def cell(value: Any, error: float | None) -> str:
        return value if isinstance(value, str) else number(value, beside=error)

    inputs, errors = len(fit.model.inputs), columns.get("standard_error") or [None] * len(columns["fitted"])
    short = {"standard_error": "std error", "confidence_lower": "curve from", "prediction_lower": "new from"}
    header = [*fit.model.inputs, *(short.get(key, "to" if "upper" in key else key) for key in [*columns][inputs:])]
    rows = (
        [each if isinstance(each, str) else number(each, 15) for each in row[:inputs]]
        + [cell(each, error) for each in row[inputs:]]
        for error, *row in zip(errors, *columns.values(), strict=True)
    )
    yield _table(header, rows)
    if not fit.ridge:
        new = (
            "and for a new measurement" if "prediction_lower" in columns else "(a new measurement needs its error bar)"
        )
        yield _prose(
            f"Values of {to_text(fit.model.left)}, with {100 * fit.level:.10g}% intervals for the curve {new}."
        )


@document_of.register
def _comparison(comparison: Comparison, predictions: None = None) -> Document:
    fits, entries = comparison.fits, comparison.models
    lowest = entries[0]["aic"]
    rows = [
        [
            *(str(entry["number"]), str(entry["parameters"]), number(entry["aic"], beside=0.1)),
            _UNDEFINED if None in (lowest, entry["aic"]) else f"{entry['aic'] - lowest:.2f}",
            *(number(entry["bic"], beside=0.1), _share(entry["adjusted_r2"]), number(entry["loo_rmse"])),
        ]
        for entry in entries
    ]
    winners: dict[int | None, list[str]] = {}
    for key, name in _CRITERIA.items():
        winners.setdefault(comparison.best[key], []).append(name)
    blocks: list[Block] = [
        *(
            _prose(f"Model {place}: {text}.", fit.model.roles, *_restrictions(fit))
            for place, (text, fit) in enumerate(zip(comparison.written, fits, strict=True), 1)
        ),
        _prose(*_rows(fits[0]), *fits[0].reading_notes),
        _table(("model", "parameters", "AIC", "ΔAIC", "BIC", "adjusted r²", "leave-one-out"), rows),
        _prose(*(f"Model {place} is best by {', '.join(names)}." for place, names in winners.items() if place)),
    ]
    if comparison.tests:
        absolute = fits[0].absolute
        tests = [
            [f"{test['larger']} against {test['smaller']}", number(test["f"]), "{}, {}".format(*test["dof"])]
            + [_chance(test["p"])]
            + ([number(test["chi2"]), _chance(test["chi2_p"])] if absolute else [])
            for test in comparison.tests
        ]
        header = ["models", "F", "degrees of freedom", "p"] + ["fall in χ²", "its p"] * absolute
        meaning = _prose("A small p says that the larger model fits better than chance would.")
        blocks.append(_section("Nested models", [_table(header, tests), meaning]))
    if fits[0].ridge:
        blocks.append(_prose("A ridge penalty biases the fits, so only the leave-one-out error can rank them."))
    elif any(fit.searched for fit in fits):
        blocks.append(_prose("A search tries many curves, so a searched model has no F test or leave-one-out error."))
    elif not comparison.tests:
        blocks.append(_prose("No model is nested in another, so there is no F test."))
    if fits[entries[0]["number"] - 1].serial.strong:
        blocks.append(
            _prose("Even the best model's residuals are strongly autocorrelated, which favours large models.")
        )
    for place, fit in enumerate(fits if comparison.detailed else (), 1):
        details = [*_coefficients(fit), *([_derived(fit)] if fit.derived else []), *map(_prose, fit.search_notes)]
        blocks.append(_section(f"Model {place}", details))
    return Document("", tuple(blocks))
