"""The letters of a short form: x̄, S_xy and their like, what each stands for, and formulas that are written in them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import sympy as sp

from lsqsym.algebra.short_form import Deviation, Mean, PlainSum, ShortForm, SumAboutMeans
from lsqsym.algebra.substitution import MOST_WITH_SYMBOLS, count_with_symbols
from lsqsym.lesson import system
from lsqsym.lesson.document import Block, either, equations, prose
from lsqsym.lesson.formula_writer import FormulaWriter, Names
from lsqsym.lesson.maths import (
    ONE,
    ZERO,
    Call,
    Fenced,
    Math,
    Name,
    Number,
    Ratio,
    Total,
    added,
    equal,
    grouped,
    joined,
    less,
    raised,
    times,
    word,
)
from lsqsym.lesson.problem import Problem

MOST_SLOPES = 12  # More could not be printed, and their sums take long to form.
_MOST_WITH_TOTALS = 2  # Of the terms. With more, a second form of each sum only clutters the page.


def short_form_of(p: Problem) -> ShortForm | None:
    """None for a family, and for a model that is too large to have one."""
    if p.derivation is None or count_with_symbols(p.model) > MOST_WITH_SYMBOLS:
        return None
    form = ShortForm(p.model, [part.weight_formula or part.weight for part in p.parts], p.ridge)
    return form if len(form.slopes) <= MOST_SLOPES else None


def numbers_of(names: Sequence[Name], *, first: int) -> list[Math]:
    """The numbers that they bear, if those tell them apart, and otherwise their places."""
    own = [name.sub[0] for name in names if len(name.sub) == 1 and isinstance(name.sub[0], Number)]
    return [*own] if len({*own}) == len(names) else [Number(str(k)) for k, _ in enumerate(names, first)]


def _is_letter(name: Name) -> bool:
    return name.style == "letter" and not name.sub


def _numbered(stem: Name, quantities: Sequence[sp.Expr]) -> dict[sp.Expr, Name]:
    if len(quantities) == 1:
        return {quantities[0]: stem}
    return {each: replace(stem, sub=(Number(str(k)),)) for k, each in enumerate(quantities, 1)}


class ShortNotation:
    """A *quantity* is what a mean is of. One that is a formula gets a letter, such as z for log(x)."""

    def __init__(self, p: Problem, form: ShortForm) -> None:
        self.p = p
        self.form = form
        self.level = p.letter("kℓq")  # Stands for any level.
        self.extra: dict[sp.Symbol, Math] = {}  # For symbols that the form does not know.
        self._levels_with_means = {level for each in form.constants.values() for level in each.levels}
        self._inputs = [*dict.fromkeys(each.quantity for each in form.deviations_of_terms)]
        self._responses = [
            *dict.fromkeys(each.quantity for each in form.deviations if each.quantity not in self._inputs)
        ]
        self._letters = self._letters_for_inputs() | self._letters_for_responses()
        self._labels = self._labels_of_inputs() | self._labels_of_responses()

    def _is_formula(self, quantity: sp.Expr) -> bool:
        return not quantity.is_Symbol or any(lag.name == quantity.name for lag in self.p.model.lags)

    def _letters_for_inputs(self) -> dict[sp.Expr, Name]:
        """If one of them is a formula, they all get the same letter, so that the sums are numbered alike."""
        if not any(map(self._is_formula, self._inputs)):
            return {}
        are_columns = len(self._inputs) == 1 or [*self.p.terms] == [1, *self._inputs]  # Those of Z are z₀, z₁, z₂.
        return _numbered(self.p.stem("zφ" if are_columns else "vφ"), self._inputs)

    def _letters_for_responses(self) -> dict[sp.Expr, Name]:
        return _numbered(self.p.stem("yYuU"), [*filter(self._is_formula, self._responses)])

    def _labels_of_inputs(self) -> dict[sp.Expr, Math]:
        """For the subscripts of S: their letters, or the numbers of x₁ and x₂, or else their places."""
        names = [*map(self._name, self._inputs)]
        labels: Sequence[Math] = names if all(map(_is_letter, names)) else numbers_of(names, first=1)
        return dict(zip(self._inputs, labels, strict=True))

    def _labels_of_responses(self) -> dict[sp.Expr, Math]:
        names: dict[sp.Expr, Math] = {each: self._name(each) for each in self._responses}
        if all(_is_letter(self._name(each)) for each in self._responses):
            return names
        return {**_numbered(self.p.stem("yYuU"), self._responses)}

    def _name(self, quantity: sp.Expr) -> Name:
        return self._letters.get(quantity) or self.p.write.name(quantity)

    def _of_weighing(self, weight: sp.Expr) -> tuple[Math, ...]:
        """Where equations weigh their rows differently, each one's means and sums bear its label."""
        weights = [self.form.equations[k].weight for k in self.form.constants]
        if len({*weights}) == 1:
            return ()
        label = self.p.parts[[*self.form.constants][weights.index(weight)]].label
        return (word(f"eq{label.text}") if isinstance(label, Number) else label,)  # A bare number would read as x₁.

    def _of_level(self, level: sp.Expr) -> tuple[Math, ...]:
        return () if level == 1 else (self.p.write.markers[level],)

    def mean(self, quantity: sp.Expr, weight: sp.Expr, level: tuple[Math, ...] = ()) -> Name:
        name = self._name(quantity)
        return replace(name, sub=(*name.sub, *self._of_weighing(weight), *level), accent="bar")

    def in_row(self, quantity: sp.Expr) -> Name:
        return self.p.write.subscripted(self._name(quantity), self.p.i)

    def total(self, summand: sp.Expr) -> Math:
        return added([self.p.total(summand)])

    def symbol(self, symbol: sp.Symbol) -> Math:
        match self.form.meanings[symbol]:
            case PlainSum(summand) if summand != 1 and summand in self._levels_with_means:
                return Name(self.p.letter("nN").text, self._of_level(summand))
            case PlainSum(summand):
                return self.total(summand)
            case Mean(quantity, weight, level):
                return self.mean(quantity, weight, self._of_level(level))
            case Deviation() as deviation:
                return self._deviation(deviation)
            case SumAboutMeans(first, second, level):
                labels = self._labels[first.quantity], self._labels[second.quantity]
                name = Name(self.p.stem("SQ").text, (*labels, *self._of_weighing(first.weight)))
                return name if level == 1 else Call(name, *self._of_level(level))

    def _deviation(self, deviation: Deviation) -> Math:
        own_level = (self.p.write(deviation.category, self.p.i),) if deviation.category else ()
        return less(self.in_row(deviation.quantity), self.mean(deviation.quantity, deviation.weight, own_level))

    def letters(self) -> Iterator[Block]:
        """Says what the letters for formulas stand for."""
        if self._letters:
            meanings = (equal(name, self.p.write(quantity)) for quantity, name in self._letters.items())
            yield prose("For short, write {meanings}.", meanings=joined(",", meanings))

    def means(self) -> Iterator[Block]:
        """Defines them, apart from those that the model itself has."""
        p = self.p
        stated = {mean.of for mean in p.model.open_means} - self._letters.keys()
        lines: list[Math] = []
        for each in self.form.deviations:
            if each.category:
                indicator = Fenced(equal(p.write(each.category, p.i), self.level), "[]")
                count: Math = self._summed(each.weight, indicator)
                if each.weight == 1:
                    name = replace(p.letter("nN"), sub=(self.level,))
                    lines.append(equal(name, count))
                    count = name
                above = self._summed(each.weight, times(self.in_row(each.quantity), indicator))
                lines.append(equal(self.mean(each.quantity, each.weight, (self.level,)), Ratio(above, count)))
            elif each.quantity not in stated:
                quotient = Ratio(self.weighted_total(each), self.total(each.weight))
                lines.append(equal(self.mean(each.quantity, each.weight), quotient))
        if lines:
            yield equations(joined(",", dict.fromkeys(lines)))

    def weighted_total(self, *factors: Deviation, multiplier: Math = ONE) -> Math:
        """Of the quantities themselves, and not of their deviations."""
        return added([self.p.total(sp.Mul(factors[0].weight, *(each.quantity for each in factors)), multiplier)])

    def _summed(self, weight: sp.Expr, summand: Math) -> Total:
        p = self.p
        top, bottom = sp.fraction(weight)
        above = grouped(times(p.write(top, p.i), summand))
        return Total(above if bottom == 1 else Ratio(above, p.write(bottom, p.i)))

    def definition(self, symbol: sp.Symbol) -> Math:
        """Of a sum about the means. Over all the rows, it also has a form that needs only the totals."""
        meaning = self.form.meanings[symbol]
        assert isinstance(meaning, SumAboutMeans)
        first, second = meaning.first, meaning.second
        product = raised(self._deviation(first)) if first == second else times(*map(self._deviation, (first, second)))
        summed = self._summed(first.weight, times(product, self.p.write(meaning.level, self.p.i)))
        if first.category or len(self._inputs) > _MOST_WITH_TOTALS:
            return equal(self.symbol(symbol), summed)
        correction = self.weighted_total(first, multiplier=self.mean(second.quantity, second.weight))
        return equal(self.symbol(symbol), summed, less(self.weighted_total(first, second), correction))

    def identities(self, symbol: sp.Symbol) -> Math:
        """A deviation adds up to zero. So in a sum about the means, the other factor needs no mean."""
        meaning = self.form.meanings[symbol]
        assert isinstance(meaning, SumAboutMeans)
        deviation = times(self._deviation(meaning.first), self.p.write(meaning.level, self.p.i))
        alone = self._summed(meaning.first.weight, deviation)
        beside = self._summed(meaning.first.weight, times(deviation, self.in_row(meaning.second.quantity)))
        return joined(",", (equal(alone, ZERO), equal(beside, self.symbol(symbol))))

    def sums_in(self, *formulas: sp.Basic) -> list[sp.Symbol]:
        """The sums about the means that these hold."""
        held = sp.Tuple(*formulas).free_symbols
        meanings = self.form.meanings
        return [each for each in meanings if each in held and isinstance(meanings[each], SumAboutMeans)]

    def to_fit(self, formulas: sp.Matrix, shown: Callable[[Names], Iterable[Block]], *otherwise: Block) -> Block:
        """What is `shown` of the formulas. Where the page is too narrow for their plain sums, those get short names."""
        options = [[*shown({})]]
        if summands := self._summands_in(formulas):
            # Those of the slopes' system are numbered first, so that a name means the same in every step.
            short = system.short_names(self.p, (self._summands_in(self.form.system) | summands).values())
            names = {symbol: short[summand] for symbol, summand in summands.items()}
            meanings = system.meanings_of(self.p, {summand: short[summand] for summand in summands.values()})
            options.append([*shown(names), *meanings])
        if otherwise:
            options.append([*otherwise])
        return either(*options)

    def _summands_in(self, formulas: sp.Matrix) -> dict[sp.Symbol, sp.Expr]:
        """Of the plain sums, entry by entry. The count has a name already."""
        found: dict[sp.Symbol, sp.Expr] = {}
        for entry in formulas:
            meanings = ((symbol, self.form.meanings.get(symbol)) for symbol in entry.free_symbols)
            plain = {each.summand: symbol for symbol, each in meanings if isinstance(each, PlainSum)}
            found |= {plain[summand]: summand for summand in sp.ordered(plain) if summand != 1}
        return found

    def __call__(self, formula: sp.Expr, names: Names | None = None) -> Math:
        """`names` take the place of the usual ones."""
        return FormulaWriter(self.p, self._names_in(formula) | {**(names or {})}).sum(formula)

    def scaled(self, factor: Math, formula: sp.Expr) -> Math:
        return FormulaWriter(self.p, self._names_in(formula)).sum(formula, factor)

    def _names_in(self, formula: sp.Expr) -> dict[sp.Symbol, Math]:
        held = formula.free_symbols
        meanings = sorted(self.form.meanings.items(), key=lambda pair: _KINDS.index(type(pair[1])))
        return {symbol: self.symbol(symbol) for symbol, _ in meanings if symbol in held} | self.extra


_KINDS = PlainSum, Mean, SumAboutMeans, Deviation  # In the order in which they stand in a product.
