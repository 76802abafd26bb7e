"""The model's part of the JavaScript module, as statements and lists for its template."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce

import sympy as sp

from lsqsym.codegen import rounding
from lsqsym.codegen.js.printing import JsPrinter
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.prediction import horner

_LINE = 112


class Parts:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.code = plan, JsPrinter(plan.arguments)
        self.code.knots = plan.knots
        model, name, new = plan.model, self.code.name, self.code.names.new
        self.variables, self.inputs = [*map(name, model.variables)], [*map(name, model.inputs)]
        self.constants = [*map(name, model.constants)]
        self.factors = [name(factor.symbol) for factor in plan.factors]
        self.columns = [*map(name, plan.columns[: plan.size + 1])]
        self.arrays = [new(f"{each}s") for each in self.variables]
        self.starts = [new(factor.origin_name) for factor in plan.factors]
        self.multipliers = [new(f"m{k}") for k in range(plan.size)]
        places = [*(f"{each}[row]" for each in self.arrays), *(f"constants.{each}" for each in self.constants)]
        self.at_row = self.code.reading(dict(zip(plan.arguments, places, strict=True)))
        self.factors_are_variables = self.factor_values == places[: len(self.arrays)]
        self._sums = {k: new(each.name) for k, each in enumerate(plan.sums) if each.right <= plan.size}

    @property
    def factor_values(self) -> list[str]:
        return [self.at_row.plain(factor.expression) for factor in self.plan.factors]

    @property
    def exact_factor_values(self) -> list[str]:
        return [self.at_row.wide(factor.expression) for factor in self.plan.factors]

    @cached_property
    def origin(self) -> list[str]:
        """Empty for a factor that is not shifted."""
        return [start if factor.shifted else "" for start, factor in zip(self.starts, self.plan.factors, strict=True)]

    @property
    def products(self) -> list[tuple[str, ...]]:
        return [tuple(map(self.code.name, (each.result, each.left, each.right))) for each in self.plan.products]

    def row(self) -> list[tuple[str, str]]:
        """Assignments that give one row's columns. The last is the response, less a trial fit."""
        values = (" - ".join(filter(None, pair)) for pair in zip(self.factor_values, self.origin, strict=True))
        *factors, (response, value) = zip(self.factors, values, strict=True)
        trial = " + ".join(self._product([each], k) for k, each in enumerate(self.multipliers))
        products = [(result, f"{left} * {right}") for result, left, right in self.products]
        return [*factors, *products, (response, f"{value} - ({trial})")]

    def _product(self, first: list[str], *places: int) -> str:
        return " * ".join([*first, *(self.columns[k] for k in places if k != self.plan.one)])

    def sums(self) -> list[tuple[str, str]]:
        """Each distinct sum, and what a row adds to it."""
        sums = self.plan.sums
        return [(name, self._product(["weight"], sums[k].left, sums[k].right)) for k, name in self._sums.items()]

    def declarations(self) -> list[str]:
        lines: list[str] = []
        for name in self._sums.values():
            if lines and len(lines[-1]) + len(name) + 6 <= _LINE:
                lines[-1] += f", {name} = 0"
            else:
                lines.append(f"{name} = 0")
        return lines

    def gram(self) -> list[list[str]]:
        width = len(self.columns)
        return [[self._sums[place] for place in row[:width]] for row in self.plan.filled_layout[:width]]

    def exact_columns(self) -> list[str]:
        return ["ONE" if k == self.plan.one else name for k, name in enumerate(self.columns)]

    def expansion(self) -> list[list[str]]:
        """In terms of an origin that is wide already."""
        places = range(len(self.columns))
        return [[self._exact(self.plan.shift.get((j, k), sp.Integer(j == k))) for k in places] for j in places]

    def _exact(self, entry: sp.Expr) -> str:
        number, rest = entry.as_coeff_Mul()
        powers = rest.as_powers_dict()
        parts = [start for k, start in enumerate(self.starts) for _ in range(powers.get(self.plan.origin[k], 0))]
        if number != 1 or not parts:
            parts.insert(0, self.code.wide_number(number))
        return reduce(lambda rest, part: self.code.wide_operation("*", part, rest), reversed(parts))

    def table(self, rows: Iterable[Sequence[sp.Rational]]) -> list[list[str]]:
        return [[*map(self.code.wide_number, row)] for row in rows]

    def variable_rounding(self) -> list[str]:
        names = {f"origin[{k}]": start for k, start in enumerate(self.starts)}
        names |= {f"norms[{k}]": column for k, column in enumerate(self.columns)}
        bounds = [each.replace(sp.Abs, sp.Id) for each in self.plan.variable_rounding]
        symbols = {size: sp.Symbol(str(size)) for each in bounds for size in each.atoms(sp.Indexed)}
        return [self.code.reading(names).plain(each.xreplace(symbols)) for each in bounds]

    def factor_rounding(self) -> list[str]:
        """In one row, from the inputs and the calls of the factors that are more than variables."""
        return [self.at_row.plain(sp.Add(*causes)) for causes in zip(*self.plan.row_rounding, strict=True)]

    def arithmetic_rounding(self) -> list[str]:
        return [*map(self.at_row.plain, self.plan.rounding_from(rounding.from_arithmetic))]

    def prediction(self) -> list[str]:
        steps, total = horner(self.plan, self.code, self.origin, self.multipliers)
        given = {*self.inputs, *self.constants}
        return [*(f"{'' if name in given else 'const '}{name} = {value};" for name, value in steps), f"return {total};"]
