"""A fit of several equations, or of observation equations, as a document."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from lsqsym.fitting.result import fraction_text
from lsqsym.fitting.systems.adjustment import Adjustment
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.result import FittedSystem
from lsqsym.lesson.document import Block, Document, Section, Table, equations, paragraph, text_table
from lsqsym.model.columns import listed
from lsqsym.model.systems import left_names
from lsqsym.render import method_notes, reports
from lsqsym.render.fitted_equation import fitted_equation
from lsqsym.render.numbers import number, p_value
from lsqsym.render.prediction_report import prediction_blocks
from lsqsym.render.predictions import Predictions
from lsqsym.wording import counted

_LONGEST_FRACTION = 40  # Nobody reads a longer one.
_MOST_PARTS = 12
_FIGURES_WITH_NO_ERROR = 12  # A coordinate that is held fixed keeps its millimetres.


def document_of(
    fit: JointResult, predictions: Mapping[str, Predictions] | None = None, *, typeset: bool = False
) -> Document:
    blocks: list[Block] = [paragraph(fit.model.roles)]
    if isinstance(fit, FittedSystem):
        blocks += _of_a_table(fit, typeset)
    elif isinstance(fit, Adjustment):
        blocks += _of_observations(fit)
    blocks.append(text_table(("statistic", "value"), _statistics(fit)))
    blocks += map(paragraph, fit.notes)
    if fit.derived:
        blocks.append(Section(("Derived quantities",), (reports.derived(fit),)))
    for left, own in (predictions or {}).items():
        blocks.append(Section((f"Predictions of {left}",), tuple(prediction_blocks(own))))
    return Document("", tuple(blocks))


def _of_a_table(fit: FittedSystem, typeset: bool) -> Iterator[Block]:
    yield paragraph(*method_notes.rows_fitted(fit), *_on_weights(fit), *method_notes.restrictions(fit))
    if typeset:
        yield equations(*map(fitted_equation, fit.each))
    for own in fit.each:
        yield from reports.equation_in_numbers(own)
    yield _estimates(fit, fit.terms)
    yield from _on_errors(fit)
    if not fit.absolute:
        yield paragraph(*_on_variances(fit))
    headings = ("χ²", "χ² per degree") if fit.absolute else ("S_r", "residual deviation")
    rows = []
    for entry in fit.equations:
        spread = entry["residual_sd"] and entry["residual_sd"] ** 2 if fit.absolute else entry["residual_sd"]
        rows.append([entry["left"], number(entry["s_r"]), _degrees(entry["dof"]), number(spread, 4)])
    yield text_table(("equation", headings[0], "degrees of freedom", headings[1]), rows)


def _estimates(fit: JointResult, terms: Mapping[str, str] | None) -> Table:
    table = reports.estimates_table(fit, "", fit.names, terms, tested=terms is not None)
    place = table.header.index("value")
    values = (_value(*fit.estimate(name)) for name in fit.names)
    rows = ((*row[:place], value, *row[place + 1 :]) for row, value in zip(table.rows, values, strict=True))
    return replace(table, rows=tuple(rows))


def _value(value: float | None, error: float | None) -> str:
    return number(value, beside=error) if error else number(value, _FIGURES_WITH_NO_ERROR)


def _degrees(dof: float | None) -> str:
    return number(None) if dof is None else f"{dof:,.2f}".removesuffix(".00")


def _on_weights(fit: FittedSystem) -> Iterator[str]:
    if fit.weighting:
        return
    yield "All the equations count alike."
    if len(fit.parts) < len(fit.each):
        yield "If their units or their noise differ, give each its own --sigma or --weights."


def _on_variances(fit: FittedSystem) -> Iterator[str]:
    if len(fit.parts) == len(fit.each):
        yield "The equations share no coefficient, so each keeps its own errors, as if it were fitted alone."
        return
    lefts = left_names(fit.model)
    for fitted in fit.parts:
        names = [lefts[place] for place in fitted.part.places]
        freedom = f"{counted(fitted.dof, 'degree')} of freedom"
        if len(names) == 1:
            yield f"{names[0]} keeps its own errors, with {freedom}."
        else:
            yield f"The errors of {listed(names)} rest on one variance, with {freedom}."


def _on_errors(fit: JointResult) -> Iterator[Block]:
    yield from method_notes.errors(fit)
    if fit.exact is None or fit.exact_s_r is None:
        return
    texts = {name: fraction_text(value) for name, value in fit.exact.items()}
    s_r = fraction_text(fit.exact_s_r)
    if isinstance(fit, Adjustment) and max(map(len, (*texts.values(), s_r))) > _LONGEST_FRACTION:
        yield paragraph("The exact fractions are long: see --json.")
    else:
        yield paragraph("Exactly:", ", ".join(f"{name} = {text}" for name, text in texts.items()) + f"; S_r = {s_r}.")


def _of_observations(fit: Adjustment) -> Iterator[Block]:
    is_weighted = any(each.weight != 1 for each in fit.adjusted)
    weighing = "each with its error bar" if fit.absolute else "with weights" if is_weighted else "which all count alike"
    yield paragraph(f"Fitted to {counted(fit.n, 'observation')}, {weighing}.", *method_notes.restrictions(fit))
    yield _estimates(fit, None)
    yield from _on_errors(fit)
    if len(fit.parts) > 1 and not fit.absolute:
        yield paragraph(f"The unknowns fall into {len(fit.parts)} sets that nothing links. Each has its own variance.")
        rows = (
            [listed(each.part.names, 4), f"{each.dof:,}", number(fit.deviation_of(each), 4)]
            for each in fit.parts[:_MOST_PARTS]
        )
        yield text_table(("unknowns", "degrees of freedom", "residual deviation"), rows)

    entries = fit.equations
    sides = (entry["equation"].rpartition(" = ")[0] for entry in entries)
    columns = {"equation": [*sides], "observed": [number(entry["observed"], 15) for entry in entries]}
    if fit.absolute:
        columns["error bar"] = [number(1 / math.sqrt(entry["weight"])) for entry in entries]
    elif is_weighted:
        columns["weight"] = [number(entry["weight"]) for entry in entries]
    columns["adjusted"] = [_value(entry["adjusted"], entry["standard_error"]) for entry in entries]
    columns["std error"] = [number(entry["standard_error"], 4) for entry in entries]
    columns["residual"] = [number(entry["residual"], 4) for entry in entries]
    columns["standardised"] = [number(entry["standardised_residual"], 3) for entry in entries]
    yield text_table([*columns], zip(*columns.values(), strict=True))
    yield paragraph("A residual is observed less adjusted. Standardised, it is over its own standard error.")


def _statistics(fit: JointResult) -> Iterator[tuple[str, str]]:
    yield "χ² (S_r)" if fit.absolute else "S_r, squared residuals", number(fit.s_r)
    yield "degrees of freedom", f"{fit.dof:,}"
    if fit.absolute:
        yield "χ² per degree of freedom", number(fit.chi2_per_dof, 4)
        yield "p of χ²", p_value(fit.chi2_p)
    elif len(fit.parts) == 1:
        yield "residual deviation", number(fit.residual_sd)
    yield "correct digits, at least", str(int(fit.digits))
