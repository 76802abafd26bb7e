"""Each coefficient as a formula, in the short form that a textbook gives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import sympy as sp

from lsqsym.algebra import LARGEST_CLOSED_FORM
from lsqsym.algebra.short_form import Deviation, PlainSum, ShortForm, SumAboutMeans
from lsqsym.lesson.document import Block, Equations, annotated, equations, prose
from lsqsym.lesson.formula_writer import Names
from lsqsym.lesson.maths import DOWN, ONE, ZERO, Grid, Math, Number, Ratio, added, equal, joined, less, times
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.short_notation import ShortNotation, short_form_of
from lsqsym.model.markers import at_level

LARGEST_EXPANDED = 2  # Of the slopes that are solved together. More are written as determinants.
_MOST_LEVELS_SHOWN = 6
_BY_ELIMINATION = "Written out, the solution is wider than the page. Solve the normal equations by elimination."


def solved(p: Problem) -> Iterator[Block]:
    if not (form := short_form_of(p)):
        yield prose(
            "By Cramer's rule, each coefficient is a ratio of two determinants. Written out they grow enormous, so in "
            "practice the normal equations are solved by elimination."
        )
        return
    write = ShortNotation(p, form)
    if p.weight_formula:
        weight = equal(p.write(p.weight, p.i), p.write(p.weight_formula, p.i))
        yield prose("Put {weight} into the sums.", weight=weight)
    if _only_share_heights(form):
        text = "The {constraints} only how each level's height is shared between coefficients, and not the fit. "
        constraints = "constraint settles" if len(form.substituted) == 1 else "constraints settle"
        yield prose(text + "So no multiplier is needed.", constraints=constraints)
    elif form.substituted:
        yield from _substitution(write)
    if form.constants:
        yield from eliminated_constants(write)
    if form.slopes:
        yield from _slopes(write)


def _only_share_heights(form: ShortForm) -> bool:
    """Whether the constraints just stand in for a reference level."""
    constants = form.constants.get(0)
    if not (form.substituted and constants and constants.category):
        return False
    pairs = zip(map(sp.Symbol, form.model.coefficients), form.model.terms, strict=True)
    steady = {a for a, term in pairs if term.free_symbols <= {constants.category}}
    formulas = sp.Tuple(*form.substituted.values())
    return steady >= form.substituted.keys() and not formulas.free_symbols & {*form.slopes}


def _substitution(write: ShortNotation) -> Iterator[Block]:
    p, form = write.p, write.form
    each = "the constraint" if len(form.substituted) == 1 else "each constraint"
    yield prose(f"The coefficients can be found without any multiplier. Solve {each} for one of them:")
    yield equations(*(equal(p.write(a), write(formula)) for a, formula in form.substituted.items()))
    inverses = (each for each in sp.Tuple(*form.substituted.values()).atoms(sp.Pow) if each.exp.is_negative)
    bases = (each.base for each in inverses if not each.is_number)
    divisors = {frozenset((each, -each)): each for each in sp.ordered(bases)}.values()  # One of each pair of signs.
    if conditions := [joined("≠", (p.write(each), ZERO)) for each in divisors]:
        yield prose("This needs {conditions}.", conditions=joined(",", conditions))
    if any(equation.terms for equation in form.equations):
        yield prose("With that put in, the model has no constraint left:")
        yield equations(*(reduced_model(write, k, part.e) for k, part in enumerate(p.parts)))


def reduced_model(write: ShortNotation, place: int, error: Math, row: Math | None = None) -> Math:
    """One equation, once the constraints have been put into it."""
    p, equation = write.p, write.form.equations[place]
    terms = [p.write.term(term, row, p.write(a)) for a, term in equation.terms.items() if term]
    return equal(p.write(equation.response, row), added([*terms, (False, error)]))


def eliminated_constants(write: ShortNotation) -> Iterator[Block]:
    p, form = write.p, write.form
    yield from write.letters()
    means = "means" if all(each.weight == 1 for each in form.equations) else "weighted means"
    names = joined(",", (p.write(a) for each in form.constants.values() for a in each.coefficients))
    if category := next((each.category for each in form.constants.values() if each.category), None):
        text = f"Each level of {{g}} has a height of its own. For each level {{k}}, take the {means} of its rows:"
        yield prose(text, g=p.write(category), k=write.level)
        yield from write.means()
        yield prose("The normal equations of the heights say that the fit passes through each level's means:")
        yield from _heights(write)
        return
    if len(form.constants) == 1:
        text = f"The normal equation of {{names}} says that the fit passes through the {means}:"
    else:
        text = f"The normal equations of {{names}} say that each equation passes through its {means}:"
    yield prose(text, names=names)
    yield from write.means()
    solved = (pair for place in form.constants for pair in form.solved_constants(place).items())
    yield equations(*(equal(p.write(a), write(formula)) for a, formula in solved))


def _heights(write: ShortNotation) -> Iterator[Block]:
    """In the model's own coefficients, of which a level may have one beside the constant."""
    p, form = write.p, write.form
    constants = form.constants[0]
    pairs = zip(p.coefficients, p.terms, strict=True)
    steady = {a: term for a, term in pairs if a not in form.slopes and term.free_symbols <= {constants.category}}
    heights = {}
    for level in constants.levels:
        own = sp.Add(*(a * at_level(term, level) for a, term in steady.items()))
        # What the constraints fix of it was moved over to the response, and now comes back.
        fixed = own.xreplace(form.substituted).xreplace(dict.fromkeys(constants.coefficients, sp.S.Zero))
        heights[own] = form.height(0, level) + fixed
    yield _abridged([equal(write(own), write(height)) for own, height in heights.items()])

    solution = {a: formula for a, formula in form.solved_constants(0).items() if a not in heights}
    shared = next((a for a in solution if steady.get(a) == 1), None)
    if shared is not None and all((own - shared).is_Symbol for own in heights):
        solution = {shared: solution[shared]} | {own - shared: height - shared for own, height in heights.items()}
    lead = "So:"
    if _only_share_heights(form):
        solution |= {a: formula for a, formula in form.substituted.items() if a not in solution}
        lead = "With the constraint, that gives:" if len(form.substituted) == 1 else "With the constraints, that gives:"
    if solution:
        yield prose(lead)
        yield _abridged([equal(p.write(a), write(formula)) for a, formula in solution.items()])


def _abridged(lines: Sequence[Math]) -> Equations:
    return equations(*lines if len(lines) <= _MOST_LEVELS_SHOWN else (*lines[:2], DOWN, lines[-1]))


def _slopes(write: ShortNotation) -> Iterator[Block]:
    form = write.form
    largest = max(map(len, form.blocks))
    if largest > LARGEST_CLOSED_FORM:
        yield prose(_BY_ELIMINATION)
        return
    if form.constants:
        yield from _sums_about_means(write)
    yield from _what_is_left(write)
    otherwise = [prose(_BY_ELIMINATION)] if largest > LARGEST_EXPANDED else []
    yield write.to_fit(form.system, partial(_solution, write), *otherwise)


def _what_is_left(write: ShortNotation) -> Iterator[Block]:
    """The slopes' normal equations, if they have changed. Lone ones about the means go without saying."""
    form = write.form
    is_changed = form.constants or form.substituted or write.p.weight_formula
    if is_changed and not (form.constants and len(form.blocks) == len(form.slopes)):
        yield prose("The normal equation is now:" if len(form.slopes) == 1 else "The normal equations are now:")
        yield equations(*(_normal_equation(write, k) for k in range(len(form.slopes))))


def is_one_slope(form: ShortForm) -> bool:
    """Whether it is a straight line in some quantity, or several parallel ones."""
    if form.substituted or form.model.ridge or len(form.equations) > 1:
        return False
    return len(form.slopes) == 1 and bool(form.constants) and all(entry.is_Symbol for entry in form.system)


def _is_plain_line(form: ShortForm) -> bool:
    """With one constant, and no mean in the model itself."""
    return is_one_slope(form) and not form.constants[0].category and not form.model.open_means


def _sums_about_means(write: ShortNotation) -> Iterator[Block]:
    p, form = write.p, write.form
    is_by_level = any(each.category for each in form.constants.values())
    others = "the other equation" if len(form.slopes) == 1 else "the other equations"
    if _is_plain_line(form):
        yield prose("Put that into the equation of {b}:", b=p.write(form.slopes[0]))
        yield _collected(write)
        yield prose("Both sides are sums about the means:")
    elif is_by_level:
        yield prose(
            f"Put that into {others}. Each row is then measured from the means of its own level, so each sum that is "
            "left adds up the levels' own sums about their means:"
        )
    else:
        yield prose(f"Put that into {others}. What is left are sums about the means:")
    yield equations(*map(write.definition, write.sums_in(form.system)))


def _collected(write: ShortNotation) -> Block:
    """For one slope, the substitution is short enough to show."""
    p, form = write.p, write.form
    b = p.write(form.slopes[0])
    x, y = _of_one_slope(form)
    sum_xx, sum_xy = (write.weighted_total(x, each) for each in (x, y))
    x_bar, y_bar = (write.mean(each.quantity, each.weight) for each in (x, y))
    of_constant = write.weighted_total(x, multiplier=less(y_bar, times(b, x_bar)))
    substituted = joined("+", (of_constant, write.weighted_total(x, x, multiplier=b)))
    along = less(sum_xx, write.weighted_total(x, multiplier=x_bar))
    across = less(sum_xy, write.weighted_total(x, multiplier=y_bar))
    return annotated(
        (equal(substituted, sum_xy), "substitute"),
        (equal(times(b, along), across), "collect the terms"),
    )


def _of_one_slope(form: ShortForm) -> tuple[Deviation, Deviation]:
    """Its x and its y."""
    across = form.meanings[form.system[0, -1]]
    assert isinstance(across, SumAboutMeans)
    return across.first, across.second


def _solution(write: ShortNotation, names: Names) -> Iterator[Block]:
    form = write.form
    if len(form.blocks) < len(form.slopes):
        yield prose("By Cramer's rule:")
    else:
        yield prose("Divide:" if len(form.slopes) == 1 else "Each equation now holds one coefficient, so divide:")
    wide = [block for block in form.blocks if len(block) > LARGEST_EXPANDED]
    lines: list[Math] = []
    for block in form.blocks:
        if block in wide:
            number = (Number(str(wide.index(block) + 1)),) if len(wide) > 1 else ()
            lines += _determinants(write, block, replace(write.p.stem("DΔ"), sub=number), names)
        else:
            lines += _quotients(write, block, names)
    yield equations(*lines)


def _normal_equation(write: ShortNotation, k: int) -> Math:
    *row, known = write.form.system[k, :]
    terms = (entry * a for entry, a in zip(row, write.form.slopes, strict=True))
    return equal(write(sp.Add(*terms)), write(known))


def _quotients(write: ShortNotation, block: Sequence[int], names: Names) -> Iterator[Math]:
    p, form = write.p, write.form
    for k, (top, bottom) in zip(block, form.quotients(block), strict=True):
        quotient = Ratio(write(top, names), write(bottom, names)) if top else write(top)
        yield equal(p.write(form.slopes[k]), quotient, *_in_totals(write))


def _in_totals(write: ShortNotation) -> list[Math]:
    """The other usual form of one slope, which needs no mean."""
    form = write.form
    if not _is_plain_line(form):
        return []
    x, y = _of_one_slope(form)
    count, f, g = x.weight, x.quantity, y.quantity
    n, sum_x, sum_y, sum_xx, sum_xy = (form.symbol(PlainSum(count * each)) for each in (1, f, g, f * f, f * g))
    return [Ratio(write(n * sum_xy - sum_x * sum_y), write(n * sum_xx - sum_x**2))]


def _determinants(write: ShortNotation, block: Sequence[int], name: Math, names: Names) -> Iterator[Math]:
    form = write.form

    def determinant(columns: Sequence[int]) -> Grid:
        return Grid(tuple(tuple(write(form.system[j, k], names) for k in columns) for j in block), "||")

    yield equal(name, determinant(block))
    for own in block:
        replaced = determinant([-1 if k == own else k for k in block])
        yield equal(write.p.write(form.slopes[own]), times(Ratio(ONE, name), replaced))
