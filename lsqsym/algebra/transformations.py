"""Operations on both sides that make a curved model linear in new coefficients, and the ways back."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from lsqsym.model import Model

_MOST_STEPS = 3


class Step(NamedTuple):
    left: sp.Expr
    right: sp.Expr
    note: str


class Transformation(NamedTuple):
    """A linear model whose coefficients stand for the curved one's unknowns."""

    steps: list[Step]
    model: Model
    meanings: dict[sp.Symbol, sp.Expr]  # Of the new coefficients.
    ways_back: list[dict[sp.Symbol, sp.Expr]]  # The unknowns from those. An even power leaves more than one way.


def transformation(model: Model) -> Transformation | None:
    """The fewest operations on both sides that leave as many terms as unknowns, with no unknown inside a term."""
    unknowns = [*map(sp.Symbol, (*model.coefficients, *model.searched))]
    variables = [*map(sp.Symbol, model.variables)]
    routes = deque([[Step(model.left, model.right, "")]])
    while routes:
        steps = routes.popleft()
        groups = _by_term(steps[-1].right, variables)
        terms = {term: factor for term, factor in groups.items() if factor.has(*unknowns)}
        if len(terms) == len(unknowns) and not any(term.has(*unknowns) for term in groups):
            offset = sp.Add(*(term * factor for term, factor in groups.items() if term not in terms))
            if found := _named(model, steps, terms, offset):
                return found
        if len(steps) <= _MOST_STEPS:
            onward = _operations(steps[-1], unknowns, variables)
            routes += ([*steps, step] for step in onward if not step.right.has(sp.I))
    return None


def _operations(last: Step, unknowns: list[sp.Symbol], variables: list[sp.Symbol]) -> Iterator[Step]:
    left, right = last.left, sp.factor_terms(last.right)
    known, rest = last.right.as_independent(*unknowns, as_Add=True)
    if known != 0:
        yield Step(left - known, rest, "move the known part to the left")
    if (opened := sp.expand_log(last.right, force=True)) != last.right:
        yield Step(left, opened, "split the logarithm")
    if (opened := last.right.xreplace(_added_angles(last.right, unknowns, variables))) != last.right:
        yield Step(left, sp.expand(opened), "use the addition formula")
    if right.is_Add:
        return
    if right.could_extract_minus_sign():
        left, right = -left, -right
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(right)):
        if base.is_Add and power.is_number and abs(power) != 1:
            rooted = sp.Mul(*(b ** (e / power) for b, e in (each.as_base_exp() for each in sp.Mul.make_args(right))))
            yield Step(left ** (1 / power), rooted, "undo the power")
    if (logs := sp.expand_log(sp.log(right), force=True)) != sp.log(right):
        yield Step(sp.log(left), logs, "take logarithms")
    above, below = sp.fraction(sp.together(right))
    if below.is_Add or any(factor.is_Add for factor in below.args):
        yield Step(1 / left, sp.expand(below / above), "take reciprocals")
        if (known := below.as_independent(*unknowns, as_Add=True)[0]) != 0 and not left.has(*unknowns):
            yield Step(known * left, sp.expand(above - (below - known) * left), "clear the denominator")


def _added_angles(right: sp.Expr, unknowns: list[sp.Symbol], variables: list[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    """Each sine or cosine whose only unknown is a phase, opened up."""
    u, v, opened = sp.Dummy(), sp.Dummy(), {}
    for wave in right.atoms(sp.sin, sp.cos):
        phase, angle = wave.args[0].as_independent(*variables, as_Add=True)
        if phase.has(*unknowns) and not angle.has(*unknowns):
            opened[wave] = sp.expand_trig(wave.func(u + v)).xreplace({u: angle, v: phase})
    return opened


def _polar(meanings: dict[sp.Symbol, sp.Expr]) -> list[dict[sp.Symbol, sp.Expr]]:
    """Each amplitude and phase, from ±r·cos φ and ±r·sin φ. SymPy would give them in half angles."""
    sides: dict[tuple[sp.Expr, sp.Expr], dict[type, sp.Expr]] = {}
    for name, factor in meanings.items():
        sign, rest = factor.as_coeff_Mul()
        size, wave = rest.as_independent(sp.sin, sp.cos)
        if not (size.is_Symbol and isinstance(wave, sp.sin | sp.cos) and wave.args[0].is_Symbol):
            return []
        sides.setdefault((size, wave.args[0]), {})[wave.func] = name / sign
    pairs = [(*key, each[sp.cos], each[sp.sin]) for key, each in sides.items() if len(each) == 2]
    return [{r: sp.sqrt(x**2 + y**2) for r, _, x, y in pairs} | {phase: sp.atan2(y, x) for _, phase, x, y in pairs}]


def _by_term(right: sp.Expr, variables: list[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    """What multiplies each function of the variables, with the constant first."""
    groups: dict[sp.Expr, sp.Expr] = {}
    for part in sp.Add.make_args(sp.expand(right, power_exp=False, power_base=False, log=False)):
        factor, term = part.as_independent(*variables, as_Add=False)
        groups[term] = groups.get(term, sp.S.Zero) + factor
    return dict(sorted(groups.items(), key=lambda pair: (sp.count_ops(pair[0]), pair[0] != 1, str(pair[0]))))


def _named(model: Model, steps: list[Step], terms: dict[sp.Expr, sp.Expr], offset: sp.Expr) -> Transformation | None:
    taken = {*model.coefficients, *model.constants, *model.variables, *dict(model.values)}
    stem = next(each for each in "cAdgpq_" if not any(name.rstrip("0123456789") == each for name in taken))
    new = [factor if factor.is_Symbol else sp.Symbol(f"{stem}{k}") for k, factor in enumerate(terms.values())]
    meanings = {name: factor for name, factor in zip(new, terms.values(), strict=True) if name != factor}
    hidden = [each for each in map(sp.Symbol, (*model.coefficients, *model.searched)) if each not in new]
    try:
        gaps = [name - factor for name, factor in meanings.items()]
        ways = _polar(meanings) or sp.solve(gaps, hidden, dict=True, check=False)
    except NotImplementedError:
        return None
    ways = [way for way in ways if len(way) == len(hidden) and not any(each.has(sp.I) for each in way.values())]
    if not ways:
        return None
    fixed = [name for name in model.constants if name not in model.searched]
    used = {name: None for name in fixed if any(part.has(sp.Symbol(name)) for part in (steps[-1].left, offset, *terms))}
    linear = Model.from_basis(terms, steps[-1].left, coefficients=[*map(str, new)], constants=used, offset=offset)
    linear = linear.replace(lags=model.lags, means=model.means)
    return Transformation(steps, linear, meanings, sorted(ways, key=lambda way: str(way).count("-")))


def inverses(left: sp.Expr, measured: sp.Symbol, side: sp.Symbol) -> list[sp.Expr]:
    """The real formulas for the measured variable that make the left side equal to `side`."""
    positive = sp.Dummy(positive=True)
    try:
        branches = sp.solve(left.rewrite(sp.log).xreplace({measured: positive}) - side, positive, check=False)
    except NotImplementedError:
        return []
    return [branch for branch in branches if not branch.has(sp.I, sp.LambertW)]
