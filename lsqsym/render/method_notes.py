"""What a report says of how a fit was made."""

from collections.abc import Iterator

import sympy as sp

from lsqsym.codegen.comments import constraint_texts
from lsqsym.fitting import Result
from lsqsym.lesson.document import Block, Table, paragraph
from lsqsym.model import quoted
from lsqsym.model.borrowed import no_lag
from lsqsym.model.markers import Level
from lsqsym.render.numbers import number
from lsqsym.wording import abridged, counted

_MOST_OUTLIERS = 10
_MOST_CONSTRAINTS = 12  # One bound on a category is a bound for each of its levels.


def rows_fitted(fit: Result) -> Iterator[str]:
    gaps = f"; {fit.dropped:,} more had a missing value and {'was' if fit.dropped == 1 else 'were'} left out"
    weighting = f", with {'error bars' if fit.absolute else 'weights'} from {fit.weighting}" if fit.weighting else ""
    yield f"Fitted to {counted(fit.n, 'row')}{weighting}{gaps if fit.dropped else ''}."
    if fit.where:
        yield f"The condition {fit.where} left out {fit.account.unpicked:,} more."
    if count := fit.account.without_lag:
        yield no_lag(count)
    for name, axis in fit.time_axes.items():
        yield f"{quoted(name)} is in {axis.describe()}."


def restrictions(fit: Result) -> Iterator[str]:
    for name, labels in fit.levels.items():
        has_reference = any(
            family == Level(sp.Symbol(name)) and len(places) < len(labels)
            for (family, _), places in fit.families.items()
        )
        reference = f", and {labels[0]} is the reference" if has_reference else ""
        yield f"{quoted(name)} has {counted(len(labels), 'level')}{reference}."
    for name, breaks in fit.knots.items():
        listed = ", ".join(number(each, beside=breaks[-1] - breaks[0]) for each in breaks)
        yield f"The spline of {name} breaks at {listed}."
    constraints = [*constraint_texts(fit.model)]
    yield from (f"Subject to {text}." for text in constraints[:_MOST_CONSTRAINTS])
    if unlisted := constraints[_MOST_CONSTRAINTS:]:
        yield f"Subject to {len(unlisted):,} more."
    if fit.ridge is not None:
        yield f"The ridge penalty is λ = {fit.ridge:g}."


def errors(fit: Result) -> Iterator[Block]:
    """What the standard errors rest on."""
    yield from map(paragraph, _sentences(fit))
    if fit.outliers:
        rows = ((each["row"], number(each["weight"], 3)) for each in fit.outliers[:_MOST_OUTLIERS])
        yield Table(("lost most weight", "share kept"), tuple(rows))


def _sentences(fit: Result) -> Iterator[str]:
    kind, _, detail = str(fit.errors).partition(":")
    if fit.is_profiled:
        yield "The intervals come from the profile of S_r."
    if kind == "absolute":
        yield "Standard errors come from the error bars alone, and are not scaled by χ²."
    if fit.weighting and fit.weighting.of_inputs:
        yield "The inputs have error bars too, so each row's weight follows the curve's slope."
    if fit.solved.poisson_likelihood is not None and not fit.ridge:
        yield (
            "The error bars follow the fitted values, so this is the Poisson maximum likelihood. χ² is Pearson's, and "
            "its p is only a guide where many fitted counts are below 5."
        )
    elif fit.has_fitted_weights:
        yield "The weights follow the fitted values. That gives no likelihood, so there is no AIC or BIC."
    if fit.clusters:
        yield (
            f"Standard errors are clustered by {quoted(detail)}, in {fit.clusters:,} clusters, so tests and intervals "
            f"have {counted(fit.clusters - 1, 'degree')} of freedom."
        )
    elif fit.sandwich:
        scope = f"and autocorrelation (Newey-West, {detail} lags)" if detail else f"({kind.upper()})"
        yield (
            f"Standard errors are robust to unequal variance {scope}. F is not. The coefficients are the ordinary "
            "ones: to keep outliers from pulling them, use --loss huber."
        )
    if serial := fit.solved.autoregression:
        if serial.typical_step:
            steps = f"Steps go by {serial.clock} and are uneven: ρ is for the median, {number(serial.typical_step, 4)}."
        elif serial.gaps:
            steps = f"Steps go by {serial.clock}, with {counted(serial.gaps, 'gap')}."
        else:
            steps = f"Steps go by {serial.clock}."
        yield f"The fit allows for AR(1) errors, with ρ = {serial.rho:.3f}, and for the doubt about ρ. {steps}"
    if fit.binding:
        yield (
            f"These bounds bind: {abridged(fit.binding, _MOST_CONSTRAINTS)}. The errors take them for equalities, "
            "so they leave out the doubt about that, and are only a guide."
        )
    elif fit.model.bounds:
        reach = "" if fit.is_profiled else " Its intervals may reach past a bound."
        yield f"No bound binds, so this is the fit without them.{reach}"
    if loss := fit.solved.loss:
        in_full = "S_r counts" if fit.model.sphere else "S_r and r² count"
        yield (
            f"The loss is {loss.name}, on a scale of {number(loss.scale, 4)}. "
            f"Rows that lost over half of their weight: {loss.halved:,}. "
            f"The errors allow for the reweighting; {in_full} every row in full."
        )
