"""The estimates as random variables: why they are unbiased, and how much they vary."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

import sympy as sp

from lsqsym.lesson import errors
from lsqsym.lesson.closed_form import reduced_model
from lsqsym.lesson.document import Block, annotated, either, equations, prose
from lsqsym.lesson.estimator_notation import EstimatorNotation, estimators_of
from lsqsym.lesson.maths import (
    ONE,
    ZERO,
    Call,
    Fenced,
    Math,
    Name,
    Product,
    Ratio,
    Total,
    added,
    equal,
    grouped,
    inverse,
    joined,
    less,
    raised,
    times,
    transposed,
    word,
)
from lsqsym.lesson.problem import S_R, Problem


def steps(p: Problem, *, absolute: bool = False) -> dict[str, Iterable[Block]]:
    """Coefficient by coefficient where the formulas are short, and otherwise for all at once, in matrices."""
    found: dict[str, Iterable[Block]]
    if write := estimators_of(p):
        found = {
            "Say how the errors arise": _assumptions(write, absolute=absolute),
            "Write each estimate as a weighted sum": _weighted_sums(write),
            "Find the expectations": _expectations(write),
            "Find the variance" + ("s and covariances" if len(p.terms) > 1 else ""): _covariances(write),
        }
    else:
        found = {
            "Say how the errors arise": _assumptions_in_matrices(p, absolute=absolute),
            "Write the estimates as weighted sums": _weighted_sums_in_matrices(p),
            "Find the expectations and covariances": _covariances_in_matrices(p),
        }
    found["Estimate the errors' variance"] = _variance(p, absolute=absolute)
    return found


def _error(p: Problem) -> Name:
    return p.stem("".join(each for each in "εηυ" if each != p.e.text))


def hat(name: Math) -> Name:
    assert isinstance(name, Name)
    return replace(name, accent="hat")


def _expectation(of: Math) -> Math:
    return Product((Name("E"), Fenced(of, "[]")))


def variance_of(*of: Math) -> Math:
    """Of one thing, or the covariance of two."""
    return Call(word("Var" if len(of) == 1 else "Cov"), joined(",", of))


def _over_weight(p: Problem, top: Math) -> Math:
    return top if p.weight == 1 else Ratio(top, p.write(p.weight, p.i))


def _supposition(p: Problem) -> Block:
    text = "So far the data were fixed numbers. Now suppose that they come from true coefficients and random errors"
    if p.multipliers:
        text += f", and that the true coefficients obey {_constraints(p)}"
    return prose(text + ":")


def _constraints(p: Problem) -> str:
    return "the constraint" if len(p.multipliers) == 1 else "each constraint"


def _not_the_residual(p: Problem, error: Math, residual: Math, hats: Math, *, absolute: bool) -> Iterator[Block]:
    text = (
        "The error {error} is never seen. It is not the residual {residual}, which is measured from the fitted model. "
        "From here on a coefficient is the true value, and its estimate has a hat, as in {hats}."
    )
    yield prose(text, error=error, residual=residual, hats=hats)
    spread = "one variance" if p.weight == 1 else "a variance that is smaller where the weight is larger"
    text = f"Assume that the terms are known exactly, and that the errors have the mean zero, {spread}, and no "
    text += "correlation with each other. They need not be normal."
    yield prose(text + (" The error bars are known, so here {one}." if absolute else ""), one=equal(p.sigma, ONE))


def _assumptions(write: EstimatorNotation, *, absolute: bool) -> Iterator[Block]:
    p = write.p
    own, other = (replace(_error(p), sub=(row,)) for row in (p.i, p.j))
    yield _supposition(p)
    yield equations(reduced_model(write, 0, own, p.i))
    example = hat(p.write(p.coefficients[-1]))
    yield from _not_the_residual(p, own, replace(p.e, sub=(p.i,)), example, absolute=absolute)
    yield annotated(
        (equal(_expectation(own), ZERO), ""),
        (equal(variance_of(own), _over_weight(p, raised(p.sigma))), ""),
        (equal(variance_of(own, other), ZERO), "for two different rows"),
    )


def _weighted_sums(write: EstimatorNotation) -> Iterator[Block]:
    p, form, estimators = write.p, write.form, write.estimators
    response = grouped(p.write(estimators.equation.response, p.i))
    yield from write.inverse()
    text = "Each estimate is a sum of the measured values, each times a factor that holds no error."
    if form.constants and form.slopes:
        text += " Deviations from a mean add up to zero, so the measured values need no mean taken from them."
    yield prose(text)
    for a in estimators.factors:
        summed = equal(hat(p.write(a)), Total(times(write.factor(a), response)))
        factor = equal(write.factor(a), write(estimators.factor_of(a)))
        yield either([equations(joined(",", (summed, factor)))], [equations(factor, summed)])
    if form.substituted:
        hats = {a: hat(p.write(a)) for a in p.coefficients}
        yield prose(f"The rest follows from {_constraints(p)}:")
        yield equations(*(equal(hats[a], write(formula, hats)) for a, formula in form.substituted.items()))


def _expectations(write: EstimatorNotation) -> Iterator[Block]:
    p, estimators = write.p, write.estimators
    terms, error = estimators.equation.terms, replace(_error(p), sub=(p.i,))

    def against_terms(a: sp.Symbol) -> Iterator[Math]:
        for other, term in terms.items():
            is_negative, summand = p.write.term(term, p.i, write.factor(a))
            yield equal(added([(is_negative, Total(summand))]), ONE if other == a else ZERO)

    if sums := write.sums_in(write.form.system[:, :-1]):
        yield prose("Deviations from a mean add up to zero, and summed with a term they give a sum about the means:")
        yield equations(write.identities(sums[0]))
    others = ", and with any other term they give zero" if len(terms) > 1 else ""
    yield prose(f"Summed with the term of their own coefficient, the factors give one{others}:")
    yield equations(*(joined(",", against_terms(a)) for a in estimators.factors))
    yield prose("So when the model is put in for the measured values, only that coefficient and the errors are left:")
    true = added([*(p.write.term(term, p.i, p.write(a)) for a, term in terms.items()), (False, error)])
    lines = []
    for a in estimators.factors:
        left_over = joined("+", (p.write(a), Total(times(write.factor(a), error))))
        lines.append(equal(hat(p.write(a)), Total(times(write.factor(a), true)), left_over))
    yield equations(*lines)
    yield prose("Each error has the mean zero, so every estimate is unbiased:")
    yield equations(joined(",", (equal(_expectation(hat(p.write(a))), p.write(a)) for a in p.coefficients)))


def _covariances(write: EstimatorNotation) -> Iterator[Block]:
    p, estimators = write.p, write.estimators

    def line(*pair: sp.Symbol) -> Math:
        first, second = pair[0], pair[-1]
        sides = [variance_of(*(hat(p.write(a)) for a in pair))]
        if first in estimators.factors and second in estimators.factors:
            product = raised(write.factor(first)) if first == second else times(*map(write.factor, pair))
            sides.append(times(raised(p.sigma), Total(_over_weight(p, product))))
        return equal(*sides, write.scaled(raised(p.sigma), estimators.covariance(first, second)))

    yield prose("The errors are uncorrelated, so their variances add up, each times the square of its factor:")
    yield equations(*map(line, p.coefficients))
    if len(p.coefficients) > 1:
        yield prose("In the same way, two estimates vary together by the products of their factors:")
        yield equations(*(line(*pair) for pair in combinations(p.coefficients, 2)))
        text = f"All of these are {{variance}} times the entries of {errors.inverse_in_words(p)}."
        yield prose(text, variance=raised(p.sigma), inverse=inverse(p.system_matrix))


def _assumptions_in_matrices(p: Problem, *, absolute: bool) -> Iterator[Block]:
    error = replace(_error(p), style="bold")
    yield _supposition(p)
    yield equations(equal(p.ys, joined("+", (times(p.Z, p.a), error))))
    yield from _not_the_residual(p, error, p.errors, hat(p.a), absolute=absolute)
    spread = p.bold("IJ") if p.weight == 1 else inverse(p.W)
    yield equations(equal(_expectation(error), ZERO), equal(variance_of(error), times(raised(p.sigma), spread)))
    if len(p.fits) > 1 and not absolute:
        yield prose(
            "The groups of equations are separate fits. All of this holds for each, with a variance of its own."
        )


def _weighted_sums_in_matrices(p: Problem) -> Iterator[Block]:
    error, estimate = replace(_error(p), style="bold"), hat(p.a)
    unit, matrix = p.bold("IJ"), p.normal_matrix
    from_errors = joined("+", (p.a, times(p.V, p.weighing(p.Z, error))))
    if p.multipliers:
        other = replace(p.stem("UGF"), style="bold")
        text = (
            "Call the whole system's matrix {K}, and take the rows of {inverse} that give the coefficients. Their "
            "first columns are {V}, and the rest are {U}. So:"
        )
        yield prose(text, K=p.K, inverse=inverse(p.K), V=p.V, U=other)
        yield annotated(
            (equal(estimate, joined("+", (times(p.V, p.right_side), times(other, p.d)))), "the solution"),
            (equal(joined("+", (times(p.V, matrix), times(other, p.C))), unit), "as they are rows of an inverse"),
            (equal(estimate, from_errors), "put in the model and the constraints"),
        )
        return
    text = "Let {V}. Each estimate is a sum of the measured values, whose factors are one row of {factors}:"
    yield prose(text, V=equal(p.V, inverse(matrix)), factors=times(p.V, p.weighing(p.Z, ONE)))
    yield annotated(
        (equal(estimate, times(p.V, p.right_side)), "the solution"),
        (equal(estimate, times(p.V, p.weighing(p.Z, joined("+", (times(p.Z, p.a), error))))), "put in the model"),
        (equal(estimate, from_errors), "the inverse cancels"),
    )


def _covariances_in_matrices(p: Problem) -> Iterator[Block]:
    estimate, variance = hat(p.a), raised(p.sigma)
    yield prose("The errors have the mean zero, so the estimates are unbiased:")
    yield equations(equal(_expectation(estimate), p.a))
    error = replace(_error(p), style="bold")
    factors = times(p.V, p.weighing(p.Z, ONE))
    carried = times(factors, variance_of(error), transposed(factors))
    yield prose("Their factors carry the errors' variance over to them, from both sides:")
    yield equations(
        equal(variance_of(estimate), carried, times(variance, p.V, p.normal_matrix, p.V), times(variance, p.V))
    )
    yield prose("The variances are on the diagonal of this matrix, and the covariances beside it.")


def _sums_of_squares(p: Problem) -> tuple[Math, Math]:
    """Of the errors, and of the errors less the residuals."""
    if p.has_row_sums:
        error, residual = (replace(each, sub=(p.i,)) for each in (_error(p), p.e))
        weight = p.write(p.weight, p.i)
        return Total(times(weight, raised(error))), Total(times(weight, raised(less(error, residual))))
    error = replace(_error(p), style="bold")
    gap = less(error, p.errors)
    return p.weighing(error, error), p.weighing(gap, gap)


def _variance(p: Problem, *, absolute: bool) -> Iterator[Block]:
    count = errors.free_count(p)
    variance = raised(p.sigma)
    of_errors, of_gaps = _sums_of_squares(p)
    text = (
        "The fit follows the errors a little, so the residuals are smaller than the errors. The difference is how far "
        "the fitted values lie from the true ones. By the normal equations it is orthogonal to the residuals, so:"
    )
    yield prose(text)
    yield equations(equal(of_errors, joined("+", (S_R, of_gaps))))
    text = (
        "On the left, each of the {n} errors brings {variance} on average. The last sum adds up the variances of the "
        "fitted values, and those come to {variance} for each free coefficient. So:"
    )
    yield prose(text, n=p.residual_count, variance=variance)
    freedom = less(p.residual_count, count)
    yield equations(
        equal(_expectation(of_gaps), times(count, variance)),
        equal(_expectation(S_R), times(freedom, variance)),
    )
    if absolute:
        yield prose(
            "Here {variance} is known. So {s} should be near {freedom}, which tests the error bars.",
            variance=equal(variance, ONE),
            s=S_R,
            freedom=freedom,
        )
        return
    name, formula = errors.deviation(p, count)
    text = (
        "That is why {s} is divided by {freedom}, and not by {n}. It makes {square} an unbiased estimate of {variance}:"
    )
    yield prose(text, s=S_R, freedom=freedom, n=p.residual_count, square=raised(name), variance=variance)
    yield equations(formula)
    yield prose(
        "A standard error is the root of an estimate's variance, with {s} in place of {sigma}.", s=name, sigma=p.sigma
    )
