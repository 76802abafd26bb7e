"""Prepares a model and an engine for `runtime.groups`, which solves many small fits at once."""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import sympy as sp

from lsqsym.codegen import rounding
from lsqsym.codegen.cache import runtime_stamp
from lsqsym.codegen.plan import plan_of
from lsqsym.codegen.python.loading import imported
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.row_program import RowProgram
from lsqsym.codegen.special import special_in
from lsqsym.codegen.targets import numba
from lsqsym.model import Model
from lsqsym.runtime.groups.job import Constraints, Design, Loops
from lsqsym.runtime.groups.loops import Array
from lsqsym.runtime.groups.running import Recipe
from lsqsym.runtime.pairs import Pair

_FORMULAS = """\
import numpy as np

from lsqsym.runtime import pairs
{special_imports}


def factors({variables}):
    return [{factors}]


def call_rounding(origin, {variables}):
    return [{call_rounding}]


def variable_rounding(origin, norms):
    origin = np.abs(origin)
    return [{variable_rounding}]
"""


class _PairPrinter(PythonPrinter):
    def wide_number(self, number: sp.Rational) -> str:
        return repr(_pair(number))

    def widen(self, plain: str) -> str:
        return f"({plain}, 0.0)"

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        return f"pairs.{'add' if operator == '+' else 'multiply'}({left}, {right})"


@cache
def loops_of(engine: str) -> Loops:
    if engine == "numpy":
        return Loops()
    stand_in = numba.load(runtime_stamp())
    from lsqsym.runtime.groups.compiled import compiled_loops

    return compiled_loops(str(stand_in.__file__))


@lru_cache(maxsize=32)
def design_of(model: Model) -> Design:
    plan = plan_of(model)
    width = plan.size + 1
    program = RowProgram(plan)
    call_errors = {k: error for k, error in enumerate(program.errors.from_computed(_in_pairs)) if error != 0}
    formulas = imported(_formulas(program, call_errors.values()))
    recipe, layout = _recipe(program)
    return Design(
        size=plan.size,
        degrees=np.array([sum(monomial) for monomial in plan.monomials]),
        shifted=np.array([factor.shifted for factor in plan.factors]),
        recipe=recipe,
        layout=layout,
        shift=[(row, column, *_binomial_and_factors(entry)) for (row, column), entry in plan.shift.items()],
        to_terms=_pairs(sp.SparseMatrix(width, width, plan.to_terms)) if plan.to_terms else None,
        from_terms=_pairs(sp.SparseMatrix(width, width, plan.from_terms)) if plan.from_terms else None,
        constraints=Constraints(_pairs(plan.free_columns), _pairs(plan.free_terms)) if model.constraints else None,
        penalised=np.array([*model.penalised, False]),
        has_calls=plan.has_calls,
        compound=list(call_errors),
        factors=formulas.factors,
        call_rounding=formulas.call_rounding,
        variable_rounding=formulas.variable_rounding,
    )


def _in_pairs(factor: sp.Expr) -> sp.Expr:
    """A factor's error. Its sums and products add none, since they are in pairs."""
    return rounding.from_inputs(factor) + rounding.from_evaluation(factor)


def _formulas(program: RowProgram, call_rounding: Iterable[sp.Expr]) -> str:
    plan = program.plan
    code = _PairPrinter(plan.arguments, ("pairs", "origin", "norms"))
    for array, symbols in ("origin", program.origin), ("norms", program.errors.norms):
        for k, symbol in enumerate(symbols):
            code.alias(symbol, f"{array}[{k}]")
    expressions = [factor.expression for factor in plan.factors]
    factors = [code.wide(expression) for expression in expressions]
    for name in plan.arguments:
        if sp.Symbol(name) not in expressions:
            # where(x > 0, 1, 0) would hide an infinite x. This passes it on as a NaN.
            factors[-1] = code.wide_operation("+", factors[-1], code.widen(f"0 * {code.name(name)}"))
    return _FORMULAS.format(
        special_imports="\n".join(code.special_imports(special_in(plan.model))),
        variables=", ".join(map(code.name, plan.arguments)),
        factors=", ".join(factors),
        call_rounding=", ".join(map(code.plain, call_rounding)),
        variable_rounding=", ".join(map(code.plain, program.errors.from_variables)),
    )


def _recipe(program: RowProgram) -> tuple[Recipe, Array]:
    """The recipe, and the layout of its sums."""
    plan = program.plan
    columns, symbols = plan.columns, [factor.symbol for factor in plan.factors]
    held = dict.fromkeys([*program.columns, program.one, *symbols, *(step.target for step in program.products)])
    slot = {symbol: k for k, symbol in enumerate(held)}
    products = [[slot[each] for each in (target, *product.args)] for target, product in program.products]

    # A column's own sum needs no multiplication.
    sums = {column: (k, plan.one) for k, column in enumerate(columns)}
    for each in plan.sums:
        sums.setdefault(columns[each.left] * columns[each.right], (each.left, each.right))
    place = {summand: k for k, summand in enumerate(sums)}
    layout = np.array([[place[left * right] for right in columns] for left in columns])
    left, right = np.array(list(sums.values()), np.intp).T.copy()
    factors = np.array([slot[symbol] for symbol in symbols], np.intp)
    steps = np.array(products, np.intp).reshape(-1, 3)
    return Recipe(len(slot), len(columns), plan.one, factors, steps, left, right), layout


def _binomial_and_factors(entry: sp.Expr) -> tuple[Pair, tuple[int, ...]]:
    """3·origin[0]²·origin[1] gives 3 and (0, 0, 1)."""
    binomial, rest = entry.as_coeff_Mul()
    factors = [int(start.indices[0]) for start, times in rest.as_powers_dict().items() for _ in range(times)]
    return _pair(binomial), tuple(sorted(factors))


def _pair(number: sp.Rational) -> Pair:
    high = float(number)
    return high, float(number - sp.Rational(high))


def _pairs(matrix: sp.Matrix) -> Array:
    pairs = np.zeros((2, *matrix.shape))
    for (row, column), number in matrix.todok().items():
        pairs[:, row, column] = _pair(number)
    return pairs
