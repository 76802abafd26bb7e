"""The closed form of several equations: eliminate each one's own constant, and write the rest about the means."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.blocks import blocks_of, cramer
from lsqsym.lesson import closed_form, system
from lsqsym.lesson.document import Block, Equations, either, equations, prose
from lsqsym.lesson.maths import ONE, Math, Name, Number, Ratio, added, equal, joined, less, word
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.systems.problem import SystemProblem, residual_of
from lsqsym.model import Model


class _Centred(NamedTuple):
    """A quantity that varies from row to row, the weight of its mean, and the symbols that stand for both halves."""

    quantity: sp.Expr
    weight: sp.Expr
    label: Math
    mean: sp.Symbol
    deviation: sp.Symbol


class _Centring:
    """`constants` has the own constant of each equation that has one, by the equation's place."""

    def __init__(self, p: SystemProblem) -> None:
        self.p = p
        self._variables = [*map(sp.Symbol, p.model.variables)]
        self.constants = self._own_constants()
        self.centred: dict[tuple[sp.Expr, sp.Expr], _Centred] = {}
        self.equations = {k: self._about_the_means(k, each) for k, each in enumerate(p.model.equations)}
        compound = dict.fromkeys(each.quantity for each in self.centred.values() if not each.quantity.is_Symbol)
        self.short_names = {each: replace(p.stem("zφ"), sub=(Number(str(k)),)) for k, each in enumerate(compound, 1)}
        self.write = p.write.including(self._names(), [each.deviation for each in self.ordered()])

    def _own_constants(self) -> dict[int, sp.Expr]:
        p = self.p
        uses = Counter(a for part in p.parts for a in part.coefficients)
        uses.update(a for row in p.model.constraints for a, k in zip(p.coefficients, row, strict=False) if k)
        own = {}
        for place, part in enumerate(p.parts):
            pairs = zip(part.coefficients, part.terms, strict=True)
            constants = [a for a, term in pairs if not term.has(*self._variables)]
            # A second constant would drop out of the centred equation too, with nothing left to settle it.
            if len(constants) == 1 and uses[constants[0]] == 1:
                own[place] = constants[0]
        return own

    def halves(self, place: int, expression: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Its mean and its deviation from that, with the weights of one equation."""
        part, mean, deviation = self.p.parts[place], sp.S.Zero, sp.S.Zero
        weight = part.weight.as_coeff_Mul()[1]  # A number cancels out of a mean.
        for term in sp.Add.make_args(expression):
            if not term.has(*self._variables):
                mean += term
                continue
            factor, quantity = term.as_independent(*self._variables, as_Add=False)
            fresh = _Centred(quantity, weight, part.label, sp.Dummy(), sp.Dummy())
            known = self.centred.setdefault((quantity, weight), fresh)
            mean += factor * known.mean
            deviation += factor * known.deviation
        return mean, deviation

    def _about_the_means(self, place: int, equation: Model) -> Model:
        if place not in self.constants:
            return equation
        pairs = zip(equation.coefficients, equation.terms, strict=True)
        deviations = {name: self.halves(place, term)[1] for name, term in pairs}
        kept = {name: term for name, term in deviations.items() if term != 0}
        left, offset = (self.halves(place, side)[1] for side in (equation.left, equation.offset))
        return equation.replace(left=left, offset=offset, coefficients=tuple(kept), terms=tuple(kept.values()))

    def ordered(self) -> list[_Centred]:
        """As the model orders its variables."""

        def place(each: _Centred) -> int:
            return max(k for k, variable in enumerate(self._variables) if each.quantity.has(variable))

        return sorted(self.centred.values(), key=place)

    def plain_name(self, quantity: sp.Expr) -> Name:
        return self.short_names.get(quantity) or self.p.write.name(quantity)

    def _names(self) -> dict[sp.Symbol, Name]:
        weighings = Counter(each.quantity for each in self.centred.values())
        names = {}
        for each in self.centred.values():
            name = self.plain_name(each.quantity)
            if weighings[each.quantity] > 1:  # A bare number would read as part of the name, as in x₁.
                label = word(f"eq{each.label.text}") if isinstance(each.label, Number) else each.label
                name = replace(name, sub=(*name.sub, label))
            names[each.mean] = replace(name, accent="bar")
            names[each.deviation] = replace(name, accent="tilde")
        return names

    def constant(self, place: int) -> Math:
        """From its own normal equation."""
        part, own = self.p.parts[place], self.constants[place]
        means = {a: self.halves(place, term)[0] for a, term in zip(part.coefficients, part.terms, strict=True)}
        divisor = means.pop(own)
        sides = (self.halves(place, side)[0] for side in (part.left, -part.offset))
        known = [term for side in sides for term in self.write.terms(side)]
        rest = added([*known, *(self.write.term(-mean, None, self.write(a)) for a, mean in means.items())])
        return equal(added([self.write.term(divisor, None, self.write(own))]), rest)

    def remainder(self) -> SystemProblem | None:
        """The problem of the other coefficients, if there are any."""
        is_solved = len(self.constants) == len(self.p.coefficients)
        return None if is_solved else self.p.recast(self.equations, self.write)


def solved(p: SystemProblem) -> Iterator[Block]:
    centring = _Centring(p)
    if not centring.constants:
        yield from _by_blocks(p)
        return
    yield from _constants(centring)
    if not (rest := centring.remainder()):
        return
    example = centring.ordered()[0]
    plain = p.write.subscripted(centring.plain_name(example.quantity), p.i)
    tilde = equal(rest.write(example.deviation, p.i), less(plain, rest.write(example.mean)))
    text = "Write a tilde for the distance from a mean, as in {tilde}. With the constants put in, the residuals are:"
    yield prose(text, tilde=tilde)
    yield equations(*(equal(residual_of(part), part.residual()) for part in rest.parts))
    yield prose("The same steps as before give the normal equations of what is left:")
    yield system.as_equations(rest, rest.total)
    yield from _by_blocks(rest)


def _constants(centring: _Centring) -> Iterator[Block]:
    p = centring.p
    yield prose(
        "A constant that stands in only one equation can be eliminated first. That takes the {kind}:",
        kind="means" if p.weight == 1 else "weighted means",
    )
    means = []
    for each in centring.ordered():
        summed, weights = (added([p.total(summand)]) for summand in (each.weight * each.quantity, each.weight))
        means.append(equal(centring.write(each.mean), Ratio(summed, weights)))
    yield equations(joined(",", means))
    if centring.short_names:
        meanings = (equal(name, p.write(quantity)) for quantity, name in centring.short_names.items())
        yield prose("Here {meanings}.", meanings=joined(",", meanings))
    yield prose("The normal equation of such a constant says that its equation's residuals have the mean zero. So:")
    yield equations(*map(centring.constant, centring.constants))


def _by_blocks(p: Problem) -> Iterator[Block]:
    sums: dict[sp.Expr, sp.Symbol] = {}

    def named(summand: sp.Expr) -> sp.Expr:
        number, rest = summand.as_coeff_Mul()
        return number * sums.setdefault(rest, sp.Dummy())

    whole = sp.Matrix(p.extra)
    for j, (row, known) in enumerate(zip(p.matrix, p.rhs, strict=True)):
        for k, summand in (*enumerate(row), (-1, known)):
            whole[j, k] += named(summand)
    blocks = blocks_of(whole)
    if max(map(len, blocks)) > closed_form.LARGEST_EXPANDED:
        yield prose("Written out, the solution is wider than the page. Solve the normal equations by elimination.")
        return
    if max(map(len, blocks)) == 1:
        yield prose("No equation holds more than one coefficient, so a division gives the solution:")
    elif len(blocks) > 1:
        yield prose("These equations fall into groups with no unknown in common. Cramer's rule solves each group:")
    else:
        yield prose("By Cramer's rule:")
    in_names, meanings = system.named_sums(p)
    in_full, in_short = (_quotients(p, whole, blocks, sums, entry) for entry in (p.total, in_names))
    yield either([in_full], [*meanings, in_short])


def _quotients(
    p: Problem, whole: sp.Matrix, blocks: Sequence[list[int]], sums: dict[sp.Expr, sp.Symbol], entry: system.Entry
) -> Equations:
    factors = {symbol: entry(summand, ONE)[1] for summand, symbol in sums.items()}
    denominators: dict[Math, Name] = {}
    lines = []
    for places in blocks:
        tops, bottom, entries = cramer(whole[places, [*places, -1]])
        below = closed_form.polynomial(p, factors, bottom.xreplace(entries))
        if len(places) == closed_form.LARGEST_EXPANDED and bottom.is_Add:
            if below not in denominators:
                sub = (Number(str(len(denominators) + 1)),) if denominators else ()
                denominators[below] = replace(p.stem("DΔ"), sub=sub)
                lines.append(equal(denominators[below], below))
            below = denominators[below]
        for place, top in zip(places, tops, strict=True):
            if place < len(p.terms):
                above = closed_form.polynomial(p, factors, top.xreplace(entries))
                lines.append(equal(p.write(p.coefficients[place]), above if below == ONE else Ratio(above, below)))
    return equations(*lines)
