"""The quick way for plain linear equations: their generated module, which sums the rows once for them all."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.horner import Monomial
from lsqsym.codegen.systems.generate import linked_system_source, load_system
from lsqsym.codegen.systems.plan import system_plan_of
from lsqsym.fitting.engines import engine_for
from lsqsym.fitting.found import Solved
from lsqsym.fitting.systems.parts import FittedPart, PartWithCurves, parts_of
from lsqsym.fitting.systems.problem import RowsByEquation, SystemProblem
from lsqsym.model import Model
from lsqsym.runtime.exact import EXACT_DIGITS, EXACT_TOLERANCE, RESIDUAL_SHARE, SHORT
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.solution import VARIANCE_TOLERANCE, Solution, magnified, rounding_of_sums, size_of
from lsqsym.runtime.system_result import SystemResult, expanded_root


class _Shape(NamedTuple):
    """How one equation's curve is made from the solution of its part."""

    factors: tuple[sp.Expr, ...]
    origins: tuple[int | None, ...]  # The place of each factor's, and then of the response's, if it has one.
    powers: tuple[Monomial, ...]
    design: Array  # Each coefficient's term, over those products.


def run_module(problem: SystemProblem, rows: RowsByEquation) -> SystemResult | None:
    """None for what the module cannot take, or refuses. Only exact sums can show that a refusal is right."""
    model, spec = problem.model, problem.spec
    if spec.exact or spec.search or model.is_restricted:
        return None
    count = len(rows.variables[0])
    products = count * len(system_plan_of(model).used_sums)
    engine = engine_for(model, spec.engine, products, lambda: linked_system_source(model, "numba"))
    try:
        found: SystemResult = load_system(model, engine).fit(*rows.variables, weights=_weights(rows))
    except FitError:
        return None
    return found


def parts_found(model: Model, found: SystemResult) -> list[PartWithCurves]:
    fits = []
    shapes = _shapes(model)
    sets = zip(parts_of(model), found.model.sets, found.solutions, found.origins, found.freedoms, strict=True)
    for part, own, solution, origin, dof in sets:
        solved = Solved(
            coefficients=found.coefficients.take(own.places),
            root=np.array(expanded_root(found.model, own, solution, origin)).T,
            s_r=solution.residual * solution.residual,
            s_t=math.nan,
            r2=math.nan,
            deviation=solution.residual / math.sqrt(dof) if dof else math.nan,
            n=dof + len(own.places),
            digits=found.digits,
        )
        both = np.array([solution.multipliers, *solution.root])
        curves = [_curve(model.equations[place], shapes[place], both, origin) for place in part.places]
        fits.append((FittedPart(part, solved), curves))
    return fits


def _weights(rows: RowsByEquation) -> Any:
    """One array if the equations have the same, since then one set of sums serves them all."""
    first, *others = each = tuple(own.weights for own in rows.each)
    is_shared = all(weights is first or np.array_equal(np.asarray(weights), np.asarray(first)) for weights in others)
    return first if is_shared else each


def keeps_the_promise(found: SystemResult) -> bool:
    """The library promises more than the module does, which has no exact sums to turn to."""
    if not all(_has_precise_variances(solution, found.n) for solution in found.solutions):
        return False
    if found.n > SHORT:
        return found.digits >= 1
    return found.digits >= EXACT_DIGITS and all(map(_has_precise_residual, found.solutions))


def _has_precise_variances(solution: Solution, n: int) -> bool:
    """Sums lose the square of the condition number, and the module puts up with more of that than the library does.

    Where they lose more than even the module allows, it has used QR instead. On long data the library would do the
    same, but on short data it has exact sums.
    """
    loss_in_sums = rounding_of_sums(n) * magnified(solution.root, solution.norms) ** 2
    if loss_in_sums > VARIANCE_TOLERANCE:
        return n > SHORT
    return bool(loss_in_sums < EXACT_TOLERANCE)


def _has_precise_residual(solution: Solution) -> bool:
    return bool(2 * EPSILON * size_of(solution.multipliers, solution.norms) <= RESIDUAL_SHARE * solution.residual)


def _curve(equation: Model, shape: _Shape, solution: Array, origin: Sequence[float]) -> Curve:
    """`solution` has the multipliers, and then the columns of their root."""
    *starts, level = [0.0 if place is None else origin[place] for place in shape.origins]
    terms = Terms(shape.factors, shape.powers, tuple(starts))
    own = solution.dot(shape.design)
    return Curve(terms, own[0], level, equation.offset, {}, terms, own[1:])


@lru_cache(maxsize=64)
def _shapes(model: Model) -> dict[int, _Shape]:
    plan = system_plan_of(model)
    factors, monomials = plan.union.factors, plan.union.monomials
    shapes = {}
    for each in plan.sets:
        for place, design in zip(each.equations, each.designs, strict=True):
            terms = np.array(design[:-1, :].tolist(), float)
            columns = np.flatnonzero(terms.any(axis=0))
            read = [k for k in plan.factors_in(design) if k not in plan.response_factors]
            shapes[place] = _Shape(
                tuple(factors[k].expression for k in read),
                tuple(k if factors[k].shifted else None for k in (*read, plan.response_factors[place])),
                tuple(tuple(monomials[column][k] for k in read) for column in columns),
                terms[:, columns],
            )
    return shapes
