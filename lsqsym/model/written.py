"""Equations as they were written, before their names have roles, and what can be seen from their algebra alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from lsqsym.model.columns import Headers, columns_among
from lsqsym.model.linear import NotLinearError, Parts, linear_parts
from lsqsym.model.markers import Level


class Sides(NamedTuple):
    left: sp.Expr
    right: sp.Expr


def names_of(*expressions: sp.Basic) -> set[str]:
    return {symbol.name for each in expressions for symbol in each.free_symbols}


def _lumps(expression: sp.Basic, variables: Collection[str]) -> Iterator[sp.Basic]:
    """Its largest parts that hold no variable, such as a + b and -k*m in a + b + exp(-k*m*x)."""
    if names_of(expression).isdisjoint(variables):
        yield expression
        return
    parts = expression.args
    if expression.is_Add or expression.is_Mul:
        free = [part for part in parts if names_of(part).isdisjoint(variables)]
        parts = [expression.func(*free), *(part for part in parts if part not in free)]
    for part in parts:
        yield from _lumps(part, variables)


@dataclass(frozen=True)
class Written:
    """With all that the text, the data and the user say of its names."""

    equations: Sequence[Sides]
    # Each equation's, in the order of its right side and then its left. Declared constants are not among them.
    names_of_each: Sequence[Sequence[str]]
    leading: Sequence[str]  # Those that stand only where a coefficient would.
    inputs: Sequence[str]  # The x of f(x) = ….
    of_rows: Collection[str]  # Lags, and names that had the row's index.
    headers: Headers | None
    coefficients: Sequence[str] | None
    variables: Sequence[str]
    searched: Sequence[str]
    # Of each name such as the a of a[g]. The equations hold those names alone.
    categories: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return [*dict.fromkeys(name for names in self.names_of_each for name in names)]

    @cached_property
    def columns(self) -> set[str]:
        return columns_among(self.names, self.headers or ())

    @cached_property
    def declared_unknowns(self) -> set[str]:
        return {*(self.coefficients or ()), *self.searched, *self.categories}

    @cached_property
    def on_left(self) -> set[str]:
        return names_of(*(each.left for each in self.equations))

    @cached_property
    def rights(self) -> sp.Tuple:
        return sp.Tuple(*(each.right for each in self.equations))

    def in_order(self, names: Collection[str]) -> list[str]:
        return [name for name in self.names if name in names]

    def parts(self, coefficients: Collection[str]) -> list[Parts]:
        """Each right side's terms."""
        symbols = frozenset(map(sp.Symbol, coefficients))
        levels = {sp.Symbol(name): Level(sp.Symbol(category)) for name, category in self.categories.items()}
        plain = (linear_parts(right, symbols) for right in self.rights)
        return [{key: levels.get(key, 1) * term for key, term in parts.items()} for parts in plain]

    def is_linear_in(self, names: Collection[str]) -> bool:
        try:
            self.parts(names)
        except NotLinearError:
            return False
        return True

    @cached_property
    def is_linear_on_both_sides(self) -> bool:
        """In all of its names at once, so that none multiplies another."""
        differences = [Sides(sp.S.Zero, each.left - each.right) for each in self.equations]
        return replace(self, equations=differences).is_linear_in(self.names)

    def split(self, unknowns: Collection[str]) -> tuple[list[str], list[str]]:
        """The coefficients, which are as many as the right sides are linear in, and the parameters."""
        if self.is_linear_in(unknowns):
            return self.in_order(unknowns), []
        preferred = self.coefficients or self.leading
        linear: list[str] = []
        for name in sorted(self.in_order(unknowns), key=lambda each: each not in preferred):
            if self.is_linear_in([*linear, name]):
                linear.append(name)
        return self.in_order(linear), self.in_order({*unknowns} - {*linear})

    def alike(self, coefficients: Sequence[str]) -> list[str]:
        """Two coefficients of the same term in one equation, if there are any."""
        parts, *other_equations = self.parts(coefficients)
        seen: dict[sp.Expr, str] = {}
        for name in () if other_equations else coefficients:
            term = parts.get(sp.Symbol(name), sp.Dummy()).as_coeff_Mul()[1]
            if seen.setdefault(term, name) != name:
                return [seen[term], name]
        return []

    def only_scaling(self, coefficients: Sequence[str], parameters: Sequence[str]) -> list[str]:
        """The parameters that change no term's shape, and only scale its coefficient."""
        if not parameters or len(self.equations) > 1:
            return []
        variables = [sp.Symbol(name) for name in self.names if name not in (*coefficients, *parameters)]
        terms = self.parts(coefficients)[0]
        offset = terms.pop(sp.S.One, sp.S.Zero)
        shapes = (term.as_independent(*variables, as_Add=False)[1] for term in terms.values())
        shaping = names_of(offset, *shapes)
        return [name for name in parameters if name not in shaping and name not in self.searched]

    def lumped(self, coefficients: Sequence[str], parameters: Sequence[str]) -> list[str]:
        """Unknowns, one of them a parameter, that make fewer lumps than their number. Data shows only the lumps."""
        unknowns = {*coefficients, *parameters}
        variables = {*self.names} - unknowns
        lumps = {lump for right in self.rights for lump in _lumps(right, variables)}
        counted = [names_of(lump) & unknowns - {*self.categories} for lump in lumps]
        groups: list[set[str]] = []
        for names in filter(None, counted):
            linked = [group for group in groups if group & names]
            groups = [*(group for group in groups if group not in linked), names.union(*linked)]
        for name in parameters:
            group = next((group for group in groups if name in group), set())
            if len(group) > sum(bool(group & names) for names in counted):
                return self.in_order(group)
        return []

    def can_fit(self, unknowns: Collection[str]) -> bool:
        coefficients, parameters = self.split(unknowns)
        return bool(unknowns) and not self.alike(coefficients) and not self.only_scaling(coefficients, parameters)
