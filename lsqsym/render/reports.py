"""A fit as a document."""

import shutil
from collections.abc import Iterator, Mapping, Sequence

from lsqsym.fitting import Result
from lsqsym.fitting.result import fraction_text
from lsqsym.fitting.spheres.result import SphereResult
from lsqsym.lesson.document import Block, Document, Section, Table, equations, paragraph, text_table
from lsqsym.lesson.maths import Math
from lsqsym.render import method_notes, sphere_report
from lsqsym.render.fitted_equation import fitted_equation, typeset_terms
from lsqsym.render.numbers import bound, number, p_value, percent, share
from lsqsym.render.prediction_report import prediction_blocks
from lsqsym.render.predictions import Predictions

_LONGEST_TERM = 24
_LONGEST_EQUATION = 500
_MOST_LEVELS, _FIRST_LEVELS = 40, 10


def document_of(fit: Result, predictions: Predictions | None = None, *, typeset: bool = False) -> Document:
    """Only a `typeset` report holds mathematics. The terms of categories and splines are never typeset."""
    return Document("", tuple(_fit(fit, predictions, typeset and not fit.model.has_categories_or_splines)))


def _fit(fit: Result, predictions: Predictions | None, typeset: bool) -> Iterator[Block]:
    yield from sphere_report.opening(fit, typeset) if isinstance(fit, SphereResult) else [paragraph(fit.model.roles)]
    yield paragraph(*method_notes.rows_fitted(fit), *method_notes.restrictions(fit))
    if typeset and not fit.model.sphere:
        yield equations(fitted_equation(fit))
    yield from equation_in_numbers(fit)
    yield from coefficients(fit, typeset)
    yield text_table(("statistic", "value"), _statistics(fit))
    yield from map(paragraph, fit.notes)
    if fit.derived:
        yield Section(("Derived quantities",), (derived(fit),))
    if predictions:
        yield Section(("Predictions",), tuple(prediction_blocks(predictions)))


def equation_in_numbers(fit: Result) -> Iterator[Block]:
    if fit.model.has_categories_or_splines and len(fit.equation) > _LONGEST_EQUATION:
        yield paragraph(f"{fit.model}. The equation in numbers is long: see --json or --export.")
        return
    left, right = fit.equation.split(" = ", 1)
    # Inside brackets, Python lets a line break at any space.
    width = min(shutil.get_terminal_size().columns, 80)
    opening = f"{left} = ( " if len(f"{left} = ({right.split()[0]})") > width else f"{left} = ("
    yield paragraph(fit.equation if len(fit.equation) <= width or fit.model.sphere else f"{opening}{right})")
    if fit.equation_names:
        yield paragraph("Here", ", ".join(f"{name} is {meaning}" for name, meaning in fit.equation_names.items()) + ".")


def estimates_table(
    fit: Result, subject: str, names: Sequence[str], terms: Mapping[str, str | Math] | None = None
) -> Table:
    """Those with `terms` are tested too. Under a ridge, the values stand alone."""
    estimates = [fit.estimate(name) for name in names]
    columns: dict[str, Sequence[str | Math]] = {subject: names}
    if terms is not None:
        columns["term"] = [terms.get(name, "searched") for name in names]
    columns["value"] = [number(value, beside=error) for value, error in estimates]
    if not fit.ridge:
        errors = [error for _, error in estimates]
        intervals = [fit.bounds(name) or (None, None) for name in names]
        columns["std error"] = [number(error, 4) for error in errors]
        for end, heading in enumerate((f"{percent(fit.level)} from", "to")):
            columns[heading] = [
                bound(ends[end], 4, beside=error) for ends, error in zip(intervals, errors, strict=True)
            ]
        if terms is not None:
            columns["z" if fit.errors == "absolute" else "t"] = [number(fit.t[name], 4) for name in names]
            columns["p"] = [p_value(fit.p[name]) for name in names]
    return Table(tuple(columns), tuple(zip(*columns.values(), strict=True)))


def coefficients(fit: Result, typeset: bool = False) -> Iterator[Block]:
    labels: Sequence[str | Math] = typeset_terms(fit) if typeset else [*map(_short, fit.terms.values())]
    terms = dict(zip(fit.terms, labels, strict=True))
    hidden = {
        fit.names[k] for places in fit.families.values() if len(places) > _MOST_LEVELS for k in places[_FIRST_LEVELS:]
    }
    yield estimates_table(
        fit, "", [name for name in fit.names if name not in hidden], None if fit.model.sphere else terms
    )
    if hidden:
        yield paragraph(f"There are {len(hidden):,} more coefficients: write them all with -o FILE.csv.")
    if fit.model.has_categories_or_splines and fit.term_tests:
        rows = ([test["term"], number(test["f"]), f"{test['dof'][0]:,}", p_value(test["p"])] for test in fit.term_tests)
        yield text_table(("term", "F", "degrees of freedom", "p"), rows)
    yield from method_notes.errors(fit)
    if fit.exact is not None:
        yield paragraph(
            "Exactly:", ", ".join(f"{name} = {fraction_text(value)}" for name, value in fit.exact.items()) + "."
        )


def derived(fit: Result) -> Table:
    return estimates_table(fit, "quantity", [*fit.derived])


def _short(term: str) -> str:
    return term if len(term) <= _LONGEST_TERM else term[: _LONGEST_TERM - 1] + "…"


def _shares_explained(fit: Result) -> Iterator[tuple[str, str]]:
    yield "S_t, squares about the mean", number(fit.s_t)
    yield "r², centred", share(fit.r2)
    if not fit.has_constant:
        yield "r², uncentred", share(fit.r2_uncentred)
    if not fit.ridge:
        centring = "centred" if fit.has_constant else "uncentred"
        yield f"adjusted r², {centring}", share(fit.adjusted_r2 if fit.has_constant else fit.adjusted_r2_uncentred)


def _statistics(fit: Result) -> Iterator[tuple[str, str]]:
    yield "χ² (S_r)" if fit.absolute and fit.is_least_squares else "S_r, squared residuals", number(fit.s_r)
    if not fit.model.sphere:
        yield from _shares_explained(fit)
    if not fit.ridge:
        yield "degrees of freedom", f"{fit.dof:,}"
        if fit.absolute and not fit.solved.loss:
            yield "χ² per degree of freedom", number(fit.chi2_per_dof, 4)
            yield "p of χ²", p_value(fit.chi2_p)
        else:
            yield "residual deviation", number(fit.residual_sd)
        if fit.has_f_test:
            yield f"F against {'the mean' if fit.has_constant else 'zero'}", number(fit.f)
            yield "p of F", p_value(fit.f_p)
        if test := fit.lack_of_fit:
            yield "lack of fit, F({}, {})".format(*test["dof"]), number(test["f"])
            yield "p of lack of fit", p_value(test["p"])
        if not (fit.solved.loss or (fit.has_fitted_weights and fit.aic is None)):
            yield "AIC", number(fit.aic, beside=0.1)
            yield "BIC", number(fit.bic, beside=0.1)
    yield "correct digits, at least", str(int(fit.digits))
