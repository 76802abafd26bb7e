"""What a reader must know to trust a fit's numbers."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from lsqsym.fitting.inference.statistics import Statistics
from lsqsym.model import quoted
from lsqsym.wording import abridged

_MOST_NAMES = 6


def notes_on(fit: Statistics) -> list[str]:
    return [*fit.account.notes, *fit.solved.notes, *fit.solved.remarks, *_on_errors(fit), *_on_autocorrelation(fit)]


def _on_errors(fit: Statistics) -> Iterator[str]:
    if fit.ridge:
        yield (
            "A ridge penalty biases the coefficients, so standard errors, tests, intervals, degrees of freedom "
            "and information criteria are undefined."
        )
    elif not fit.dof and not fit.absolute:
        yield "There are no more rows than coefficients, so nothing is left to estimate errors from."
    if fit.solved.loss and fit.solved.loss.scale * fit.n**0.5 <= 1e-9 * fit.s_r**0.5:
        yield (
            "Over half of the rows lie on the curve, as rounded readings can. So the loss has no scale, every "
            "other row counts as an outlier, and the errors are not to be trusted."
        )
    if fit.model.lags_of_left:
        yield _on_lags_of_left(fit)
    if fit.sandwich:
        yield from _on_robust_errors(fit)
    for name, quantity in fit.derived.items():
        if np.isinf([quantity["lower"] or 0, quantity["upper"] or 0]).any():
            yield f"The interval of {name} is unbounded: its formula has a pole that the data cannot rule out."


def _on_lags_of_left(fit: Statistics) -> str:
    note = "With a lag of the left side, the estimates and their errors hold only for a long series."
    if any({*lag.within} & {*fit.model.categories} for lag in fit.model.lags_of_left):
        note += " Where each series has coefficients of its own, more series do not make up for short ones."
    return note


def _on_robust_errors(fit: Statistics) -> Iterator[str]:
    root = fit.solved.root
    vanished = [*compress(fit.names, fit.vanishes(root, fit.errors_of(root)))]
    names = abridged(vanished, _MOST_NAMES)
    if vanished and fit.clusters:
        yield (
            f"There is no clustered error for {names}: the residuals cancel in each cluster by construction, "
            "as they do for a level that lies within one."
        )
    elif vanished:
        yield f"The robust error of {names} is zero only because its rows have no residuals. Do not trust it."
    for category in fit.confined:
        yield (
            f"A level of {quoted(category)} that lies within one cluster absorbs that cluster's noise. So its own "
            "coefficients' errors and bands are too small, and the levels have no test. Shared terms are not affected."
        )


def _on_autocorrelation(fit: Statistics) -> Iterator[str]:
    if fit.rho is not None:
        return
    if fit.serial.strong:
        judged = f", judged from the first {fit.serial.rows:,} rows" if fit.serial.rows < fit.n else ""
        yield (
            f"The residuals are strongly autocorrelated ({fit.autocorrelation:.2f} from each row to the next"
            f"{judged}). The model may lack a term{_on_errors_too_small(fit)}."
        )
    elif 0 < fit.serial.rows < fit.n:
        yield f"Autocorrelation is judged from the first {fit.serial.rows:,} rows."


def _on_errors_too_small(fit: Statistics) -> str:
    """With the kinds of errors that go with the fit's other options."""
    if fit.model.lags_of_left:
        return ", and beside a lag of the left side that biases the coefficients: try one more lag"
    if fit.ridge or fit.clusters or str(fit.errors).startswith("hac"):
        return ""
    warning = ", and the standard errors are likely too small"
    if fit.solved.loss:
        return warning
    if fit.has_fitted_weights or fit.model.sphere or (fit.weighting and fit.weighting.of_inputs):
        return f"{warning}: try --errors hac"
    return f"{warning}: try --errors hac or ar1"
