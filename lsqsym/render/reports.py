"""A fit, or a comparison of fits, as a document."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence

from lsqsym.fitting import Result
from lsqsym.fitting.comparison import CRITERIA, Comparison
from lsqsym.fitting.result import fraction_text
from lsqsym.lesson.document import Block, Document, Prose, Section, Table, equations
from lsqsym.lesson.maths import Math
from lsqsym.render import method_notes
from lsqsym.render.fitted_equation import fitted_equation, typeset_terms
from lsqsym.render.numbers import UNDEFINED, bound, number, percent
from lsqsym.render.predictions import Predictions, prediction_blocks

_LONGEST_TERM = 24
_LONGEST_EQUATION = 500
_MOST_LEVELS, _FIRST_LEVELS = 40, 10
_CRITERIA = dict(zip(CRITERIA, ("AIC", "BIC", "adjusted r²", "leave-one-out error"), strict=True))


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


def document_of(
    subject: Result | Comparison, predictions: Predictions | None = None, *, typeset: bool = False
) -> Document:
    """The report of a Result, with any predictions, or that of a Comparison. Only `typeset` ones hold mathematics."""
    blocks = _fit(subject, predictions, typeset) if isinstance(subject, Result) else _comparison(subject)
    return Document("", tuple(blocks))


def _fit(fit: Result, predictions: Predictions | None, typeset: bool) -> Iterator[Block]:
    yield _prose(fit.model.roles)
    yield _prose(*method_notes.rows_fitted(fit), *method_notes.restrictions(fit))
    if typeset and not fit.model.is_local:
        yield equations(fitted_equation(fit))
    yield from _equation(fit)
    yield from _coefficients(fit, typeset)
    yield _table(("statistic", "value"), _statistics(fit))
    yield from map(_prose, fit.notes)
    if fit.derived:
        yield _section("Derived quantities", [_derived(fit)])
    if predictions:
        yield _section("Predictions", prediction_blocks(predictions))


def _equation(fit: Result) -> Iterator[Block]:
    if fit.model.is_local and len(fit.equation) > _LONGEST_EQUATION:
        yield _prose(f"{fit.model}. The equation in numbers is long: see --json or --export.")
        return
    left, right = fit.equation.split(" = ", 1)
    # Inside brackets, Python lets a line break at any space.
    width = min(shutil.get_terminal_size().columns, 80)
    opening = f"{left} = (" + " " * (len(f"{left} = ({right.split()[0]})") > width)
    yield _prose(fit.equation if len(fit.equation) <= width else f"{opening}{right})")
    if fit.equation_names:
        yield _prose("Here", ", ".join(f"{name} is {meaning}" for name, meaning in fit.equation_names.items()) + ".")


def _estimates(fit: Result, subject: str, terms: Mapping[str, str | Math], *, tested: bool = False) -> Table:
    """Under a ridge, the values alone."""
    rows: list[list[str | Math]] = [[subject, "term", "value", "std error", f"{percent(fit.level)} from", "to"]]
    if tested:
        rows[0] += ["z" if fit.errors == "absolute" else "t", "p"]
    for name, term in terms.items():
        value, error = fit.estimate(name)
        tests = [number(fit.t[name], 4), _chance(fit.p[name])] if tested else []
        interval = [bound(end, 4, beside=error) for end in fit.bounds(name) or (None, None)]
        rows.append([name, term, number(value, beside=error), number(error, 4), *interval, *tests])
    header, *body = ((row[0], *row[1 if tested else 2 : 3 if fit.ridge else None]) for row in rows)
    return Table(header, tuple(body))


def _coefficients(fit: Result, typeset: bool = False) -> Iterator[Block]:
    typeset = typeset and not fit.model.is_local
    labels: Sequence[str | Math] = typeset_terms(fit) if typeset else [*map(_short, fit.terms.values())]
    terms = dict(zip(fit.terms, labels, strict=True))
    hidden = {
        fit.names[k] for places in fit.families.values() if len(places) > _MOST_LEVELS for k in places[_FIRST_LEVELS:]
    }
    yield _estimates(
        fit, "", {name: terms.get(name, "searched") for name in fit.names if name not in hidden}, tested=True
    )
    if hidden:
        yield _prose(f"There are {len(hidden):,} more coefficients: write them all with -o FILE.csv.")
    if fit.model.is_local and fit.term_tests:
        rows = ([test["term"], number(test["f"]), f"{test['dof'][0]:,}", _chance(test["p"])] for test in fit.term_tests)
        yield _table(("term", "F", "degrees of freedom", "p"), rows)
    yield from method_notes.errors(fit)
    if fit.exact is not None:
        yield _prose(
            "Exactly:", ", ".join(f"{name} = {fraction_text(value)}" for name, value in fit.exact.items()) + "."
        )


def _derived(fit: Result) -> Table:
    return _estimates(fit, "quantity", dict.fromkeys(fit.derived, ""))


def _short(term: str) -> str:
    return term if len(term) <= _LONGEST_TERM else term[: _LONGEST_TERM - 1] + "…"


def _statistics(fit: Result) -> Iterator[tuple[str, str]]:
    yield "χ² (S_r)" if fit.absolute and fit.is_least_squares else "S_r, squared residuals", number(fit.s_r)
    yield "S_t, squares about the mean", number(fit.s_t)
    yield "r², centred", _share(fit.r2)
    if not fit.has_constant:
        yield "r², uncentred", _share(fit.r2_uncentred)
    if not fit.ridge:
        centring = "centred" if fit.has_constant else "uncentred"
        yield f"adjusted r², {centring}", _share(fit.adjusted_r2 if fit.has_constant else fit.adjusted_r2_uncentred)
        yield "degrees of freedom", f"{fit.dof:,}"
        if fit.absolute and not fit.solved.loss:
            yield "χ² per degree of freedom", number(fit.chi2_per_dof, 4)
            yield "p of χ²", _chance(fit.chi2_p)
        else:
            yield "residual deviation", number(fit.residual_sd)
        if fit.is_least_squares:
            yield f"F against {'the mean' if fit.has_constant else 'zero'}", number(fit.f)
            yield "p of F", _chance(fit.f_p)
        if test := fit.lack_of_fit:
            yield "lack of fit, F({}, {})".format(*test["dof"]), number(test["f"])
            yield "p of lack of fit", _chance(test["p"])
        if not fit.solved.loss:
            yield "AIC", number(fit.aic, beside=0.1)
            yield "BIC", number(fit.bic, beside=0.1)
    yield "correct digits, at least", str(int(fit.digits))


def _comparison(comparison: Comparison) -> Iterator[Block]:
    fits = comparison.fits
    for place, (text, fit) in enumerate(zip(comparison.written, fits, strict=True), 1):
        yield _prose(f"Model {place}: {text}.", fit.model.roles, *method_notes.restrictions(fit))
    yield _prose(*method_notes.rows_fitted(fits[0]), *fits[0].account.notes)
    yield _table(("model", "parameters", "AIC", "ΔAIC", "BIC", "adjusted r²", "leave-one-out"), _ranking(comparison))
    winners: dict[int | None, list[str]] = {}
    for key, name in _CRITERIA.items():
        winners.setdefault(comparison.best[key], []).append(name)
    yield _prose(*(f"Model {place} is best by {', '.join(names)}." for place, names in winners.items() if place))
    if comparison.tests:
        yield _section("Nested models", _nested(comparison))
    if fits[0].ridge:
        yield _prose("A ridge penalty biases the fits, so only the leave-one-out error can rank them.")
    elif any(fit.searched for fit in fits):
        yield _prose("A search tries many curves, so a searched model has no F test or leave-one-out error.")
    elif any(fit.binding or fit.covariance is None for fit in fits) and not comparison.tests:
        yield _prose("There is no F test where a bound binds, or of so many levels. See each fit's term tests.")
    elif not comparison.tests:
        yield _prose("No model is nested in another, so there is no F test.")
    if fits[0].rho is None and fits[comparison.models[0]["number"] - 1].serial.strong:
        yield _prose("Even the best model's residuals are strongly autocorrelated, which favours large models.")
    for place, fit in enumerate(fits if comparison.detailed else (), 1):
        details = [*_coefficients(fit), *([_derived(fit)] if fit.derived else []), *map(_prose, fit.search_notes)]
        yield _section(f"Model {place}", details)


def _ranking(comparison: Comparison) -> Iterator[list[str]]:
    lowest = comparison.models[0]["aic"]
    for entry in comparison.models:
        excess = UNDEFINED if None in (lowest, entry["aic"]) else f"{entry['aic'] - lowest:.2f}"
        criteria = number(entry["aic"], beside=0.1), excess, number(entry["bic"], beside=0.1)
        errors = _share(entry["adjusted_r2"]), number(entry["loo_rmse"])
        yield [str(entry["number"]), str(entry["parameters"]), *criteria, *errors]


def _nested(comparison: Comparison) -> Iterator[Block]:
    absolute, rows = "chi2" in comparison.tests[0], []
    for test in comparison.tests:
        models, dof = f"{test['larger']} against {test['smaller']}", "{}, {}".format(*test["dof"])
        chi2 = [number(test["chi2"]), _chance(test["chi2_p"])] if absolute else []
        rows.append([models, number(test["f"]), dof, _chance(test["p"]), *chi2])
    yield _table(["models", "F", "degrees of freedom", "p", *(["fall in χ²", "its p"] if absolute else [])], rows)
    yield _prose("A small p says that the larger model fits better than chance would.")
