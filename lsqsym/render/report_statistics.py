"""The rows of a report that say how well the model fits, as a whole."""

from collections.abc import Iterator

from lsqsym.fitting import Result
from lsqsym.render.numbers import UNDEFINED, number, p_value, share

Rows = Iterator[tuple[str, str]]


def statistics_of(fit: Result) -> Rows:
    yield "χ² (S_r)" if fit.absolute and fit.is_least_squares else "S_r, squared residuals", number(fit.s_r)
    if fit.searched:
        yield from ((name, value) for name, value in _of_searched_fit(fit) if value != UNDEFINED)
    else:
        yield from _of_linear_fit(fit)
    if not fit.pattern:  # The digits of a poor minimum would seem to vouch for it.
        yield "correct digits, at least", str(int(fit.digits))


def _of_searched_fit(fit: Result) -> Rows:
    if not fit.model.sphere:
        yield "r²", share(fit.r2)
    yield from _spread(fit)
    yield "p of noise alone, allowing for the search", p_value(fit.f_p)
    yield from _lack_of_fit(fit)
    name, criterion = ("AIC", fit.aic) if fit.aicc is None else ("AICc", fit.aicc)
    yield name, number(criterion, beside=0.1)
    yield "BIC", number(fit.bic, beside=0.1)


def _of_linear_fit(fit: Result) -> Rows:
    if not fit.model.sphere:
        yield from _shares_explained(fit)
    if fit.ridge:
        return
    yield from _spread(fit)
    if fit.has_f_test:
        yield f"F against {'the mean' if fit.has_constant else 'zero'}", number(fit.f)
        yield "p of F", p_value(fit.f_p)
    yield from _lack_of_fit(fit)
    if not (fit.solved.loss or (fit.has_fitted_weights and fit.aic is None)):
        yield "AIC", number(fit.aic, beside=0.1)
        yield "BIC", number(fit.bic, beside=0.1)


def _shares_explained(fit: Result) -> Rows:
    yield "S_t, squares about the mean", number(fit.s_t)
    yield "r², centred", share(fit.r2)
    if not fit.has_constant:
        yield "r², uncentred", share(fit.r2_uncentred)
    if not fit.ridge:
        centring = "centred" if fit.has_constant else "uncentred"
        yield f"adjusted r², {centring}", share(fit.adjusted_r2 if fit.has_constant else fit.adjusted_r2_uncentred)


def _spread(fit: Result) -> Rows:
    yield "degrees of freedom", f"{fit.dof:,}"
    if fit.absolute and not fit.solved.loss:
        yield "χ² per degree of freedom", number(fit.chi2_per_dof, 4)
        yield "p of χ²", p_value(fit.chi2_p)
    else:
        yield "residual deviation", number(fit.residual_sd)


def _lack_of_fit(fit: Result) -> Rows:
    if test := fit.lack_of_fit:
        yield "lack of fit, F({}, {})".format(*test["dof"]), number(test["f"])
        yield "p of lack of fit", p_value(test["p"])
