"""A comparison of fits as a document."""

from collections.abc import Iterator

from lsqsym.fitting import Result
from lsqsym.fitting.comparison import CRITERIA, Comparison
from lsqsym.lesson.document import Block, Document, Section, paragraph, text_table
from lsqsym.render import method_notes, reports
from lsqsym.render.numbers import UNDEFINED, number, p_value, share

_CRITERIA = dict(zip(CRITERIA, ("AICc", "AIC", "BIC", "adjusted r²", "leave-one-out error"), strict=True))


def document_of(comparison: Comparison) -> Document:
    return Document("", tuple(_comparison(comparison)))


def _comparison(comparison: Comparison) -> Iterator[Block]:
    fits = comparison.fits
    for place, (model, fit) in enumerate(zip(comparison.written, fits, strict=True), 1):
        text = model.written if model.searched and model.written else str(model)
        yield paragraph(f"Model {place}: {text}.", fit.model.roles, *method_notes.restrictions(fit))
    yield paragraph(*method_notes.rows_fitted(fits[0]), *fits[0].account.notes)
    yield _ranking(comparison)
    winners: dict[int | None, list[str]] = {}
    for key, name in _CRITERIA.items():
        winners.setdefault(comparison.best[key], []).append(name)
    yield paragraph(*(f"Model {place} is best by {', '.join(names)}." for place, names in winners.items() if place))
    yield from map(paragraph, _on_ranks(comparison))
    if comparison.deviances and not fits[0].ridge:
        ranked = "Poisson likelihood" if fits[0].aic is not None else "deviance, and only their differences matter"
        yield paragraph(
            "Each model has weights of its own, so the tests go by the fall in deviance and not in S_r. "
            f"AIC and BIC go by the {ranked}."
        )
    if comparison.tests:
        yield Section(("Nested models",), tuple(_nested(comparison)))
    if fits[0].ridge and comparison.deviances:
        yield paragraph("A ridge penalty biases the fits, and each has weights of its own, so nothing can rank them.")
    elif fits[0].ridge:
        yield paragraph("A ridge penalty biases the fits, so only the leave-one-out error can rank them.")
    elif any(fit.searched for fit in fits):
        yield paragraph(
            "A searched model has no leave-one-out error, and an F test only against one that searches for the same "
            "parameters."
        )
    elif any(fit.binding or fit.covariance is None for fit in fits) and not comparison.tests:
        yield paragraph("There is no F test where a bound binds, or of so many levels. See each fit's term tests.")
    elif not comparison.tests:
        yield paragraph("No model is nested in another, so there is no F test.")
    if fits[0].rho is None and fits[comparison.models[0]["number"] - 1].serial.strong:
        yield paragraph("Even the best model's residuals are strongly autocorrelated, which favours large models.")
    if comparison.detailed:
        for place, fit in enumerate(fits, 1):
            yield Section((f"Model {place}",), tuple(_details(fit)))


def _on_ranks(comparison: Comparison) -> Iterator[str]:
    for entry in comparison.models:
        if entry["may_be_noise"]:
            yield f"What the search found in model {entry['number']} may be noise, so the ranking gives it no credit."
    if short := [str(entry["number"]) for entry in comparison.models if entry["aicc"] is None and entry["aic"]]:
        yield f"There are too few rows for the AICc of model {' or '.join(short)}, and a model with none comes last."


def _details(fit: Result) -> Iterator[Block]:
    yield from reports.coefficients(fit)
    if fit.derived:
        yield reports.derived(fit)
    yield from (paragraph(note) for note in fit.notes if note not in fit.account.notes)  # Those are said once.


def _ranking(comparison: Comparison) -> Block:
    headings = ["model", "parameters", "AICc", "ΔAICc", "BIC", "adjusted r²", "leave-one-out"]
    rows = [*_ranks(comparison)]
    if all(fit.searched for fit in comparison.fits):  # None has a leave-one-out error.
        return text_table(headings[:-1], [row[:-1] for row in rows])
    return text_table(headings, rows)


def _ranks(comparison: Comparison) -> Iterator[list[str]]:
    lowest = comparison.models[0]["aicc"]
    for entry in comparison.models:
        excess = UNDEFINED if None in (lowest, entry["aicc"]) else f"{entry['aicc'] - lowest:.2f}"
        criteria = number(entry["aicc"], beside=0.1), excess, number(entry["bic"], beside=0.1)
        errors = share(entry["adjusted_r2"]), number(entry["loo_rmse"])
        yield [str(entry["number"]), str(entry["parameters"]), *criteria, *errors]


def _nested(comparison: Comparison) -> Iterator[Block]:
    absolute, rows = "chi2" in comparison.tests[0], []
    for test in comparison.tests:
        models, dof = f"{test['larger']} against {test['smaller']}", "{}, {}".format(*test["dof"])
        chi2 = [number(test["chi2"]), p_value(test["chi2_p"])] if absolute else []
        rows.append([models, number(test["f"]), dof, p_value(test["p"]), *chi2])
    fall = "fall in deviance" if comparison.deviances else "fall in χ²"
    yield text_table(["models", "F", "degrees of freedom", "p", *([fall, "its p"] if absolute else [])], rows)
    yield paragraph("A small p says that the larger model fits better than chance would.")
