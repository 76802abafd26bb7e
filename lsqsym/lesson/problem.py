"""What the steps share: one model's normal equations, or a family's, and the letters to write them with."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Self

import sympy as sp
from sympy.core.function import AppliedUndef

from lsqsym.algebra import Derivation, derive, general
from lsqsym.algebra.means import SparseDerivation
from lsqsym.lesson import maths, numbers
from lsqsym.lesson.borrowed_notation import BorrowedNotation, clock_letter
from lsqsym.lesson.document import Block, prose
from lsqsym.lesson.maths import DOTS, ONE, Math, Name, Signed, added, word
from lsqsym.lesson.notation import NO_ROW, Notation, distinct_names, name_of
from lsqsym.model import Model
from lsqsym.model.expansion import Levels
from lsqsym.model.markers import Level, members_of

S_R, S_T = Name("S", (word("r"),)), Name("S", (word("t"),))


def derivation_of(model: Model, *, weighted: bool) -> Derivation:
    """It keeps the levels and B-splines of an expanded model, which a reader knows by name."""
    derivation = derive(model, weighted=weighted)  # It refuses dependent terms.
    has_zero_sums = model.open_means or model.has_categories_or_splines
    return SparseDerivation(model, weighted=weighted) if has_zero_sums else derivation


def response_order(left: sp.Expr, offset: sp.Expr) -> dict[sp.Expr, list[sp.Expr]]:
    """For a Notation: the left side comes first, and then what was moved over to it."""
    order = [*left.as_ordered_terms(), *(-part for part in offset.as_ordered_terms() if part != 0)]
    return {left - offset: order} if sp.Add(*order) == left - offset else {}


def _alphabetical(symbol: sp.Symbol) -> str:
    return str(symbol.name).casefold()


class Problem:
    """`matrix` and `rhs` hold summands. In a family, an ellipsis stands before the last coefficient.

    `extra` is what a penalty and constraints add to the system, whose right side is its last column.
    """

    coefficients: Sequence[sp.Expr]
    terms: Sequence[sp.Expr]
    matrix: Sequence[Sequence[sp.Expr]]
    rhs: Sequence[sp.Expr]
    extra: Sequence[Sequence[sp.Expr]]
    ridge_value: sp.Rational | None = None
    derivation: Derivation | None = None
    family: general.Family | None = None
    levels: Levels
    weight_formula: sp.Expr | None = None  # What the weights are, if that is more than a column of their own.
    weight_columns: Sequence[str] = ()  # The columns that only the weights use.
    misfit: Math = S_R
    label: Math = word("e")  # The subscript of the residuals' deviation.
    place = 0  # Of one equation among several.
    has_row_sums = True  # Whether S_r is one sum over the rows of one equation's terms.
    is_continuous = False  # Whether it is an integral instead.
    i: Math
    n: Math

    def __init__(
        self,
        names: dict[sp.Symbol, Name],
        variables: list[sp.Symbol],
        sides: list[sp.Expr],
        statistics: bool,
        *,
        ridge: sp.Expr = sp.S.Zero,
        multipliers: Sequence[sp.Symbol] = (),
        divisors: Sequence[sp.Rational] = (),
        labels: Mapping[sp.Expr, Name] | None = None,
        splines: Sequence[sp.Expr] = (),
        numbered: bool = False,
        calls: Sequence[sp.Expr] = (),
        borrowing: Model | None = None,
    ) -> None:
        self.ridge, self.multipliers, self.restricted = ridge, multipliers, ridge != 0 or bool(multipliers)
        self.weight, self.left, self.offset = sides
        self.statistics = statistics
        self.response = self.left - self.offset
        self._taken = {name.text for name in names.values() if not name.sub}
        self._stems = {name.text for name in names.values()}
        # After a, b, c and d, an e would read as one more coefficient.
        self.i, self.j, self.n, self.e = map(self.letter, ("ilk", "jqp", "nN", "ε" if "d" in self._taken else "eε"))
        self.a = self.bold("βθγ" if statistics else "θγβ")
        self.V = self.bold("VUQ")  # The inverse of the normal matrix.
        self.Z, self.W, self.z = self.bold("XZ" if statistics else "ZXH"), self.bold("WΩ"), self.bold("zφ")
        self.P, self.C, self.d, self.K = map(self.bold, ("PQ", "CGK", "dfv", "KM"))
        self.mu = replace(self.stem("μνη"), style="bold")
        self.objective = self.letter("LFJ") if self.restricted else S_R
        lone = names.get(self.response)
        self.y = lone if lone and lone.style == "letter" and not lone.sub else self.letter("yYu")
        self.ys = replace(self.y, style="bold")
        names = names | self._own_letters(numbered or len(multipliers) > 1)
        if self.weight != 1:
            names = {self.weight: self.letter("wωv")} | names
            variables = [self.weight, *variables]
        sums = response_order(self.left, self.offset)
        # Σxy, but Σst²: the response keeps to the alphabet.
        is_first = self.response.is_Symbol and self.response == min(variables, key=_alphabetical, default=None)
        leading = [self.weight, *calls, *([self.response] if is_first else [])]
        markers = dict(labels or {})
        for family in splines:
            stem = self.stem("BCDEFGH").text
            self._stems.add(stem)
            markers |= {each: Name(stem, (maths.Number(str(j)),)) for j, each in enumerate(members_of(family))}
        notation: Callable[..., Notation] = Notation
        if borrowing:
            self.i = self.letter(clock_letter(borrowing) + "ilk")
            notation = partial(BorrowedNotation, model=borrowing, index=self.i)
        self.write = notation(
            names, variables, leading=leading, sums=sums, row_first=statistics, divisors=divisors, markers=markers
        )

    def _own_letters(self, numbered: bool) -> dict[sp.Symbol, Name]:
        multipliers = enumerate(self.multipliers, 1)
        letters = {each: Name(self.mu.text, (maths.Number(str(k)),) if numbered else ()) for k, each in multipliers}
        return letters | dict.fromkeys(self.ridge.free_symbols, self.letter("λκ"))

    @classmethod
    def of_model(
        cls,
        derivation: Derivation,
        statistics: bool = False,
        ridge: Fraction | None = None,
        levels: Levels | None = None,
        weight_columns: Sequence[str] = (),
        reserved: Iterable[str] = (),
    ) -> Self:
        """`reserved` are names that have a meaning beside the model, as the n of a grid has."""
        model, levels = derivation.model, levels or {}
        columns = [*dict.fromkeys([*model.variables, *weight_columns])]
        names = distinct_names([*columns, *model.coefficients, *model.constants, *dict(model.values), *reserved])
        names = distinct_names(model.unknown_functions) | names
        for name in model.coefficients if levels else ():
            if indexed := re.fullmatch(r"(.+?)\[(.+)\]", name, re.DOTALL):
                stem = name_of(indexed[1])
                names[sp.Symbol(name)] = replace(stem, sub=(*stem.sub, word(indexed[2])))
        labels = {Level(sp.Symbol(g), k): word(label) for g in levels for k, label in enumerate(levels[g])}
        greek = {sp.Symbol(each): name_of(f"β{each[1:]}") for each in model.coefficients if re.fullmatch(r"a\d+", each)}
        if statistics and set(greek.values()).isdisjoint(names.values()):
            names |= greek
        sides = [derivation.weight, model.left, model.offset]
        self = cls(
            names,
            [*map(sp.Symbol, columns)],
            sides,
            statistics,
            ridge=derivation.ridge,
            multipliers=derivation.multipliers,
            divisors=model.divisors,
            labels=labels,
            splines=model.splines,
            numbered=bool(model.bounds),
            calls=[call for term in model.terms for call in sorted(term.atoms(AppliedUndef), key=str)],
            borrowing=model if model.lags or model.means else None,
        )
        numbered = [names[sp.Symbol(each)] for each in model.coefficients]
        if len({name.text for name in numbered}) == 1 and all(name.sub for name in numbered) and not levels:
            self.a = self.bold(numbered[0].text + self.a.text)  # The vector of a₀ and a₁ is a.
        if model.right.has(sp.exp):  # There, e is Euler's number.
            self.e = self.letter("εη")
        self.levels, self.weight_columns = levels, weight_columns
        self.ridge_value = None if ridge is None else sp.Rational(ridge)
        self._take(derivation)
        return self

    def _take(self, derivation: Derivation) -> None:
        self.derivation, self.terms = derivation, derivation.model.terms
        self.coefficients = [*map(sp.Symbol, derivation.model.coefficients)]
        self.matrix = [[*map(self._summand, row)] for row in derivation.matrix.tolist()]
        self.rhs = [*map(self._summand, derivation.rhs)]
        self.extra = derivation.extra.tolist()

    def _summand(self, entry: sp.Expr) -> sp.Expr:
        assert self.derivation is not None
        number, symbol = entry.as_coeff_Mul()
        return number and sp.Mul(number, *sp.Mul.make_args(self.derivation.summands[symbol]), evaluate=number == 1)

    @classmethod
    def of_family(cls, family: general.Family, statistics: bool = False) -> Self:
        variables = [family.variable, family.response]
        names = {each: Name(each.name) for each in variables} | {general.A.label: Name("β" if statistics else "a")}
        self = cls(names, variables, [family.weight, family.response, sp.S.Zero], statistics)
        self.family, self.a = family, Name(names[general.A.label].text, style="bold")
        indices = [*range(family.first, 3), general.LAST]
        self.coefficients, self.terms = [general.A[j] for j in indices], [*map(family.term, indices)]
        self.matrix = [[family.entry(k, j) for j in indices] for k in indices]
        self.rhs = [*map(family.known, indices)]
        self.extra = sp.zeros(len(indices), len(indices) + 1).tolist()
        return self

    def with_model(self, model: Model, *, weighted: bool | None = None) -> Self:
        """Another problem of the same lesson."""
        derivation = derivation_of(model, weighted=self.weight != 1 if weighted is None else weighted)
        ridge = None if self.ridge_value is None else Fraction(self.ridge_value)
        other = self.of_model(derivation, self.statistics, ridge, self.levels, self.weight_columns)
        other.weight_formula = self.weight_formula if weighted is None else None
        return other

    @property
    def model(self) -> Model:
        assert self.derivation is not None
        return self.derivation.model

    @property
    def parts(self) -> Sequence["Problem"]:
        """A problem for each equation, with its own sides, weight, terms and residual."""
        return [self]

    @property
    def fits(self) -> Sequence["Problem"]:
        """The problems that it falls into, each with standard errors of its own."""
        return [self]

    @property
    def residual_count(self) -> Math:
        return self.n

    @property
    def sigma(self) -> Name:
        """The errors' true standard deviation."""
        return self.stem("στς")

    @property
    def errors(self) -> Name:
        """The vector of the residuals."""
        return replace(self.e, style="bold")

    @property
    def normal_matrix(self) -> Math:
        """On an interval there are no rows, so it is Gram's matrix."""
        return self.bold("GM") if self.is_continuous else self.weighing(self.Z, self.Z)

    @property
    def right_side(self) -> Math:
        return self.bold("hr") if self.is_continuous else self.weighing(self.Z, self.ys)

    @property
    def system_matrix(self) -> Math:
        """With the rows and columns of any constraints."""
        return self.K if self.multipliers else self.normal_matrix

    @property
    def unknowns(self) -> list[sp.Expr]:
        return [*self.coefficients, *self.multipliers]

    @property
    def indices(self) -> list[sp.Expr]:
        """Of the terms in the general form. The constant's is 0, so a model without one starts at 1."""
        if self.family:
            return [each.indices[0] for each in self.coefficients]
        return [sp.Integer(k) for k, _ in enumerate(self.terms, 0 if 1 in self.terms else 1)]

    def letter(self, choices: str) -> Name:
        """The first of these letters that the model does not use."""
        return Name(next(each for each in choices + "ξψχρτ" + choices[0] if each not in self._taken))

    def stem(self, choices: str) -> Name:
        """The first of these letters that the model does not use, even with a subscript."""
        return self.letter("".join(each for each in choices + "ζψχ" if each not in self._stems) or choices)

    def bold(self, choices: str) -> Name:
        return replace(self.letter(choices), style="bold")

    def weighing(self, *factors: Math) -> Math:
        """uᵀv, with W between them if there are weights."""
        return maths.times(maths.transposed(factors[0]), self.W if self.weight != 1 else ONE, *factors[1:])

    def spaced(self, items: Iterable[Math], dots: Math = DOTS) -> list[Math]:
        *rest, last = items
        return [*rest, dots, last] if self.family else [*rest, last]

    def combined(self, terms: Sequence[Signed], negate: bool = False) -> list[Signed]:
        """One signed part for each coefficient, with a family's ellipsis."""
        parts = [*terms[:-1], (False, DOTS), terms[-1]] if self.family else terms
        return [(negative ^ negate, part) for negative, part in parts]

    def fitted(self, row: Math | None = None, negate: bool = False) -> list[Signed]:
        pairs = zip(self.coefficients, self.terms, strict=True)
        return self.combined([self.write.term(term, row, self.write(name)) for name, term in pairs], negate)

    def total(self, summand: sp.Expr, multiplier: Math = ONE) -> Signed:
        return self.write.total(summand, self.i, self.n, multiplier)

    def scaled(self, factor: sp.Expr, multiplier: Math = ONE) -> Signed:
        """A number of the user's stays a decimal where it is one."""
        negative, size = self.write.term(factor)
        if factor.is_Rational:
            size = numbers.exact(abs(Fraction(factor))) or size
        return negative, maths.times(size, multiplier)

    def extra_terms(self, factors: Sequence[sp.Expr]) -> list[Signed]:
        """Each unknown times its factor, without the zeros."""
        pairs = zip(factors, self.unknowns, strict=True)
        return [self.scaled(factor, self.write(name)) for factor, name in pairs if factor != 0]

    def square(self, rows: Iterable[Iterable[Math]]) -> maths.Grid:
        *cells, last = (self.spaced(row) for row in rows)
        gap = [self.spaced([maths.DOWN] * len(self.terms), maths.DIAGONAL)] if self.family else []
        return maths.grid([*cells, *gap, last])

    def vector(self, entries: Iterable[Math]) -> maths.Grid:
        return maths.column(self.spaced(entries, maths.DOWN))

    def over_interval(self) -> Self:
        """With no row index, an integral of 1 in place of the count, and e left free for Euler's number."""
        other = copy(self)
        other.i, other.n, other.e = NO_ROW, maths.Total(ONE), self.letter("ε")
        other.is_continuous = True
        return other

    def transformed(self, curved: "Problem | None" = None) -> Self:
        """With a residual and a sum whose names differ from those of the curved model."""
        other = copy(self)
        other.misfit = other.objective = Name("S", (word("lin"),))
        other.e = self.letter("ηυ" if curved and curved.e.text == "ε" else "εη")
        return other

    def shorthand(self) -> list[Block]:
        """For a step that writes y for a response that is more than one letter."""
        if self.response.is_Symbol and self.y == self.write.name(self.response):
            return []
        return [prose("In this step, write {y} for short.", y=maths.equal(self.y, self.write(self.response)))]

    def statement(self) -> Math:
        e = replace(self.e, sub=(self.i,)) if self.derivation and self.model.lags else self.e
        return maths.equal(self.write(self.left), added([*self.fitted(), *self.write.terms(self.offset), (False, e)]))

    def s_r(self) -> Math:
        square = maths.times(self.write(self.weight, self.i), maths.raised(self.residual()))
        return maths.Total(square, (maths.equal(self.i, ONE), self.n))

    def residual(self) -> Math:
        return added([*self.write.terms(self.response, self.i), *self.fitted(self.i, negate=True)])
