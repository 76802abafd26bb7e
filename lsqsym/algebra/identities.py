"""Relations among terms that hold whatever the data. Only a confirmed identity counts."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.evaluate import numeric
from lsqsym.algebra.polynomials import atoms_of, expand
from lsqsym.errors import DependentTermsError
from lsqsym.model import Model, quoted, sum_text, to_text
from lsqsym.model.markers import split
from lsqsym.model.systems import terms_in
from lsqsym.runtime.rows import FitError
from lsqsym.wording import abridged

_LARGEST_TO_SIMPLIFY = 60


def relation_text(terms: Sequence[sp.Expr], multipliers: Sequence[sp.Rational]) -> str:
    """Σ multiplier·term = 0 as people write it, such as x1 + x2 = 5."""
    used = [(number, term) for number, term in zip(multipliers, terms, strict=True) if number]
    varying = [(number, term) for number, term in used if not term.is_number] or used
    constant = -sp.Add(*(number * term for number, term in used if (number, term) not in varying))
    scale = varying[0][0]
    spelled = [(to_text(number / scale), term) for number, term in varying]
    left = sum_text((number.removesuffix("1") if number in ("1", "-1") else number, term) for number, term in spelled)
    return f"{left} = {to_text(constant / scale)}"


def refuse_identities(model: Model) -> None:
    if model.equations:
        _refuse_unsettled(model)
        return
    multipliers = _polynomial_identity(model.terms) or _function_identity(model.terms)
    if multipliers:
        names = ", ".join(name for name, number in zip(model.coefficients, multipliers, strict=True) if number)
        raise DependentTermsError(
            f"The terms are dependent: {relation_text(model.terms, multipliers)} always holds, "
            f"so no data can determine {names}. Remove one of those terms, or name the roles with --coefficients."
        )


def _refuse_unsettled(model: Model) -> None:
    """Of several equations, a relation counts only if it holds in every one, and no constraint forbids the change."""
    rows = [terms_in(each, model.coefficients) for each in model.equations]
    rows += [[*constraint[:-1]] for constraint in model.constraints]
    if all(term.is_Rational for row in rows for term in row):
        relations = DomainMatrix.from_Matrix(sp.Matrix(rows)).to_field().nullspace().to_Matrix().tolist()
    else:
        # With a symbol to mark each equation, one relation among these sums is a relation in all the equations.
        marks = [sp.Symbol(f"(equation {k})") for k in range(len(rows))]
        terms = [*(sp.Matrix([marks]) * sp.Matrix(rows))]
        relation = _polynomial_identity(terms) or _function_identity(terms)
        relations = [relation] if relation else []
    if relations:
        raise undetermined(model, changed_by(model, relations))


def changed_by(model: Model, changes: Sequence[Sequence[sp.Rational]]) -> list[str]:
    """The coefficients that any of these changes would move."""
    return [name for name, *moves in zip(model.coefficients, *changes, strict=True) if any(moves)]


def undetermined(model: Model, names: Sequence[str]) -> FitError:
    """The refusal of several equations that leave these unknowns open, whatever is measured."""
    if model.is_observations:
        mend = f'Add an observation, or hold one fixed, as in --subject-to "{quoted(names[0])} = 0".'
    else:
        mend = "Remove one of their terms, or name the roles with --coefficients."
    cause = (
        f"The equations cannot determine {abridged([*map(quoted, names)], 12)}: other values would fit just as well."
    )
    return FitError(f"{cause} {mend}", status="dependent terms")


@lru_cache(maxsize=64)
def constant_combination(terms: tuple[sp.Expr, ...]) -> list[sp.Rational]:
    """Multipliers that add the terms up to a constant, as for those of A + (B - A)*g. Empty if there are none."""
    parts = [*map(split, terms)]
    if families := [each.family for each in parts if each.rest.is_number]:
        chosen = 1 if 1 in families else families[0]
        return [sp.Integer(int(each.family == chosen and each.rest.is_number)) for each in parts]
    below = sp.Mul(*{sp.denom(term) for term in terms})
    for scale in dict.fromkeys([sp.S.One, below]):
        if relation := _polynomial_identity([*(term * scale for term in terms), scale]):
            return relation[:-1] if relation[-1] else []
    return []


def _polynomial_identity(terms: Sequence[sp.Expr]) -> list[sp.Rational]:
    if len(constants := [k for k, term in enumerate(terms) if term.is_number]) > 1:
        first, second = constants[:2]
        return [{first: terms[second], second: -terms[first]}.get(k, sp.S.Zero) for k in range(len(terms))]
    expansion = expand(terms)
    return [] if expansion is None else _first_relation(expansion[1].transpose())


def _first_relation(columns: DomainMatrix) -> list[sp.Rational]:
    relations = columns.nullspace()
    return list(relations[0, :].to_Matrix()) if relations.shape[0] else []


def _function_identity(terms: Sequence[sp.Expr]) -> list[sp.Rational]:
    """Sampling proposes a relation such as sin² + cos² = 1, and SymPy must prove it."""
    unknown = sp.Tuple(*terms).atoms(AppliedUndef)
    # An unknown function may take any value, so it is sampled as a variable is.
    terms = [term.xreplace({call: sp.Symbol(f"({call})") for call in unknown}) for term in terms]
    calls = {atom for term in terms for atom in atoms_of(term) if not atom.is_Symbol}
    if len(calls) < 2 or any(call.has(sp.Piecewise, sp.Max, sp.Min, sp.Heaviside, sp.Abs) for call in calls):
        return []
    symbols = sorted(sp.Tuple(*terms).free_symbols, key=str)
    points = np.random.default_rng(0).uniform(0.1, 3, (len(symbols), 2 * len(terms) + 8))
    design = np.column_stack([np.broadcast_to(numeric(term, symbols)(*points), points.shape[1]) for term in terms])
    norms = np.abs(design).max(axis=0)
    if not (np.isfinite(design).all() and norms.all()):
        return []
    leftovers = np.abs(np.linalg.qr(design / norms).R.diagonal())
    last = int(np.argmax(leftovers < 1e-12))
    if not last:
        return []
    found = np.linalg.lstsq(design[:, :last], -design[:, last])[0]
    multipliers = [sp.Rational(Fraction(number).limit_denominator(1000)) for number in found]
    multipliers += [sp.S.One] + [sp.S.Zero] * (len(terms) - last - 1)
    relation = sp.Add(*(number * term for number, term in zip(multipliers, terms, strict=True)))
    if sp.count_ops(relation) > _LARGEST_TO_SIMPLIFY:
        return []
    return multipliers if sp.expand(relation.rewrite(sp.exp), force=True) == 0 else []
