"""The means of a fit's rows.

While the rows are fitted, a mean is one more variable, so one generated module serves every value. In the result it
is a number in the model and in its curve, like a constant that was given a value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra import ExactRows
from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array, Values, evaluate
from lsqsym.algebra.means import exact_means
from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.neighbours import Indices
from lsqsym.fitting.found import Found
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import BadRowError, Rows
from lsqsym.fitting.weighting import Locate, weighting_of
from lsqsym.model import Model, quoted, to_text
from lsqsym.model.borrowed import Mean
from lsqsym.model.means import as_variables, with_values

Means = Mapping[str, sp.Rational]


def means_of(model: Model, rows: Rows) -> Means:
    """Fractions for an exact fit, and otherwise the shortest decimals that give the doubles."""
    if not model.open_means:
        return {}
    # An exact fit takes this way too, since it names a row where a formula is not finite.
    columns = means_by_group(model, rows, np.zeros(len(rows.variables[0]), np.int64))
    if rows.fractions is None:
        return {name: sp.Rational(repr(float(each[0]) if len(each) else 1)) for name, each in columns.items()}
    return _in_fractions(model, rows.fractions)


def _in_fractions(model: Model, fractions: NDArray[np.object_]) -> Means:
    is_weighted = len(fractions) > len(model.variables)
    weights = fractions[-1] if is_weighted else np.full(fractions.shape[1], Fraction(1))
    if not (counted := weights > 0).any():
        return {mean.name: sp.S.One for mean in model.open_means}
    written = ExactRows(dict(zip(model.variables, fractions[:, counted].tolist(), strict=False)))
    means = exact_means(model.open_means, written, weights[counted].tolist())
    if written.rounded:
        raise LsqError(f"{to_text(written.rounded[0])} is not a fraction on this data, so leave out --exact.")
    return means


def means_by_group(model: Model, rows: Rows, groups: Indices) -> dict[str, Array]:
    columns = dict(zip(model.variables, rows.variables, strict=True))
    return mean_columns(model.open_means, columns, rows.weights, groups, rows.columns.locate)


def mean_columns(
    means: Sequence[Mean], columns: Values, weights: Array | None, groups: Indices, locate: Locate
) -> dict[str, Array]:
    """For each row, the means of its group. Where no row counts they are 1, and the fit says that there are none."""
    weights = np.ones(len(groups)) if weights is None else weights
    counted = weights > 0
    shares = np.where(counted, weights, 0)
    totals = np.bincount(groups, shares)[groups]
    np.divide(shares, totals, out=shares, where=counted)
    found = {}
    for mean in means:
        each = np.where(counted, evaluate(mean.of, columns), 0)
        if not np.isfinite(each).all():
            place = locate(int(np.isfinite(each).argmin()))
            raise BadRowError(f"{to_text(mean.of)} is not finite at {place}, so it has no mean.")
        # The second sum takes back the rounding of the first.
        rough = np.bincount(groups, shares * each)[groups]
        closer = rough + np.bincount(groups, shares * (each - rough))[groups]
        found[mean.name] = np.where(totals > 0, closer, 1)
    return found


def with_mean_columns(problem: Problem, rows: Rows, columns: Mapping[str, Array]) -> tuple[Problem, Rows]:
    """The problem and its rows, with the means among their variables."""
    if not columns:
        return problem, rows
    model = as_variables(problem.model)
    named = {**dict(zip(problem.model.variables, rows.variables, strict=True)), **columns}
    variables = [named[name] for name in model.variables]
    return replace(problem, model=model), replace(rows, variables=variables, fractions=None)


def with_means(problem: Problem, rows: Rows, means: Means) -> tuple[Problem, Rows]:
    columns = {name: np.full(len(rows.variables[0]), float(value)) for name, value in means.items()}
    return with_mean_columns(problem, rows, columns)


def with_means_put_in(problem: Problem, found: Found, means: Means) -> tuple[Problem, Found]:
    """What was found `with_means`, and the problem as it was before, with numbers for them."""
    numbers = {sp.Symbol(name): value for name, value in means.items()}
    model = with_values(problem.model, means)
    weighting = problem.weighting
    if weighting and model.left != problem.model.left:
        formulas = {of.xreplace(numbers): each for of, each in (*weighting.formulas, *weighting.of_inputs)}
        weighting = weighting_of(model, formulas, absolute=weighting.absolute)
    derived = {name: formula.xreplace(numbers) for name, formula in problem.formulas.items()}
    nearest = found.nearest and found.nearest._replace(inputs=found.nearest.inputs[: len(model.inputs)])
    solved = found.solved._replace(remarks=(*found.solved.remarks, _remark(problem)))
    settled = replace(problem, model=model, weighting=weighting, formulas=derived)
    return settled, found._replace(solved=solved, curve=_with_numbers(found.curve, numbers), nearest=nearest)


def _with_numbers(curve: Curve, numbers: Mapping[sp.Symbol, sp.Rational]) -> Curve:
    def put_in(parts: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
        return tuple(part.xreplace(numbers) for part in parts)

    def terms(old: Terms) -> Terms:
        return replace(old, factors=put_in(old.factors))

    cells = curve.cells
    if cells:
        cells = replace(cells, selector=cells.selector.xreplace(numbers), terms=put_in(cells.terms))
    offset = curve.offset.xreplace(numbers)
    return replace(curve, terms=terms(curve.terms), band_terms=terms(curve.band_terms), offset=offset, cells=cells)


def _remark(problem: Problem) -> str:
    """Which rows and weights the means have."""
    named = ", and ".join(f"{quoted(mean.name)} is the mean of {to_text(mean.of)}" for mean in problem.model.open_means)
    weighting = problem.weighting
    has_weights = weighting is not None and bool(weighting.formulas) and not weighting.follows_fit
    how = "with their weights as given" if has_weights else "all alike"
    if problem.reweights:
        how += ", and not as the fit weighs them"
    rows = f"the fitted rows, {how}" if has_weights or problem.reweights else "the fitted rows"
    return f"{named} over {rows}. The errors take a mean for a fixed number, and predictions keep it."
