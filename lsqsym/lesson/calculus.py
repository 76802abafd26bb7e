"""The calculus route: from S_r to the normal equations and their closed form."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import sympy as sp

from lsqsym.algebra import LARGEST_CLOSED_FORM, general
from lsqsym.lesson.document import Block, Equations, Inline, Prose, annotated, either, equations, inline, prose
from lsqsym.lesson.maths import (
    ONE,
    TWO,
    ZERO,
    Call,
    Fenced,
    Grid,
    Math,
    Name,
    Number,
    Ratio,
    Total,
    added,
    derivative,
    equal,
    joined,
    less,
    negated,
    raised,
    times,
    word,
)
from lsqsym.lesson.problem import S_R, Problem


def model(p: Problem) -> Iterator[Block]:
    if p.derivation:
        fixed = [equal(p.write(sp.Symbol(name)), p.write(value)) for name, value in p.model.values]
        roles = {"Coefficients": p.model.coefficients, "Variables": p.model.variables, "Constants": p.model.constants}
        said: Inline = ()
        for role, names in roles.items():
            if listed := [*(p.write(sp.Symbol(name)) for name in names), *(fixed if role == "Constants" else [])]:
                said += inline(" " * bool(said) + role + ": {names}.", names=joined(",", listed))
        yield Prose(said)
    yield equations(p.statement())
    yield prose("The residual {e} is what the model leaves unexplained.", e=p.e)
    if p.offset != 0:
        yield prose("What has no coefficient moves to the left, so we fit {y}.", y=p.write(p.response))
    if p.y != p.write(p.response):
        yield prose("For short, write {y}.", y=equal(p.y, p.write(p.response)))
    how = "squared residuals" if p.weight == 1 else "squared residuals, each times its weight,"
    yield prose(f"The best coefficients make the sum of the {how} over all {{n}} points as small as it can be:", n=p.n)
    yield equations(equal(S_R, p.s_r()))


def _four_lines(p: Problem, name: sp.Expr, term: sp.Expr, row: Sequence[sp.Expr], known: sp.Expr) -> Equations:
    def split(summand: sp.Expr, multiplier: Math = ONE, negate: bool = False) -> tuple[bool, Math]:
        negative, size = p.write.term(summand, p.i, multiplier)
        return negative ^ negate, Total(size)

    pairs = [(entry, p.write(each)) for entry, each in zip(row, p.coefficients, strict=True)]
    chained = Total(times(p.write(p.weight, p.i), p.write(term, p.i), Fenced(p.residual())))
    apart = added([split(known, negate=True), *p.combined([split(*pair) for pair in pairs])])
    outside = added(p.combined([p.total(*pair) for pair in pairs]))
    return annotated(
        (equal(derivative(S_R, [p.write(name)]), ZERO), ""),
        (equal(negated(times(TWO, chained)), ZERO), "chain rule"),
        (equal(apart, ZERO), "divide by 2, split the sum"),
        (equal(outside, added([p.total(known)])), "take the coefficients out"),
    )


def derivatives(p: Problem) -> Iterator[Block]:
    text = "At the minimum, {s} has zero slope along every coefficient. Each sum runs over {i} from 1 to {n}. "
    text += "In each equation, the term without a coefficient is known, and ends on the right."
    yield prose(text, s=S_R, i=p.i, n=p.n)
    rows = list(zip(p.coefficients, p.terms, p.matrix, p.rhs, strict=True))
    if family := p.family:
        k, entries = general.K, [family.entry(general.K, each.indices[0]) for each in p.coefficients]
        rows = [*rows[: 1 - family.first], (general.A[k], family.term(k), entries, family.known(k))]
    for name, term, row, known in rows:
        yield prose("For {a}" + (", with k from 1 to m:" if name.has(general.K) else ":"), a=p.write(name))
        yield _four_lines(p, name, term, row, known)
        if term == 1 and p.weight == 1:
            summed = equal(Total(p.write(name)), times(p.n, p.write(name)))
            yield prose("Adding the same number {n} times gives {summed}.", n=p.n, summed=summed)


def as_equations(p: Problem, entry: Callable[[sp.Expr, Math], tuple[bool, Math]], sign: str = "=") -> Equations:
    names = [*map(p.write, p.coefficients)]
    sides = ((p.combined([*map(entry, row, names)]), [entry(b, ONE)]) for row, b in zip(p.matrix, p.rhs, strict=True))
    return equations(*(joined(sign, map(added, pair)) for pair in sides))


def as_matrices(p: Problem, entry: Callable[[sp.Expr, Math], tuple[bool, Math]], sign: str = "=") -> Equations:
    *rows, known = ([added([entry(each, ONE)]) for each in row] for row in (*p.matrix, p.rhs))
    return equations(joined(sign, (times(p.square(rows), p.vector(map(p.write, p.coefficients))), p.vector(known))))


def _named_sums(p: Problem) -> tuple[Callable[[sp.Expr, Math], tuple[bool, Math]], list[Block]]:
    names: dict[sp.Expr, Math] = {sp.S.One: p.n}
    for letter, rows in ((p.letter("sσ"), p.matrix), (p.letter("tτ"), [p.rhs])):
        summands = dict.fromkeys(each.as_coeff_Mul()[1] for row in rows for each in row)
        fresh = [summand for summand in summands if summand not in names]
        names |= {each: replace(letter, sub=(Number(str(place)),)) for place, each in enumerate(fresh, 1)}

    def entry(summand: sp.Expr, multiplier: Math) -> tuple[bool, Math]:
        number, rest = summand.as_coeff_Mul()
        return p.write.term(number, None, times(names[rest], multiplier))

    meanings = joined(",", (equal(name, p.total(each)[1]) for each, name in names.items() if each != 1))
    return entry, [prose("Here each distinct sum has a short name:"), equations(meanings)]


def system(p: Problem) -> Iterator[Block]:
    text = "These are the normal equations. They are linear in the coefficients, so they form one system, {system}:"
    yield prose(text, system=equal(times(p.A, p.a), p.b))
    entry, meanings = _named_sums(p)
    yield either([as_matrices(p, p.total)], [as_matrices(p, entry), *meanings], [as_equations(p, p.total)])
    text = (
        "{A} is symmetric. The matrix of second derivatives of {s}, its Hessian, is {hessian}. That is positive "
        "definite when no term of the model is a combination of the others on the data, so this is the one minimum."
    )
    yield prose(text, A=p.A, s=S_R, hessian=times(TWO, p.A))


def kind(p: Problem) -> Iterator[Block]:
    z, varying = p.letter("zφ"), [term for term in p.terms if term != 1]
    z_j, first = replace(z, sub=(p.j,)), int(1 not in p.terms)
    if p.family:
        z = Name("z")
    bases = {term.as_base_exp()[0] for term in varying}
    if len(bases) == 1 and (x := bases.pop()).is_Symbol and varying[:2] == [x, x**2]:
        powers = equal(p.write.subscripted(p.write.name(x), p.j), raised(p.write(x), p.j))
        yield prose("A polynomial is multiple regression with {powers}.", powers=powers)
    if first:
        yield prose("This model has no constant, so the first row and column of the usual system are absent.")
    else:
        yield prose("Without the constant, its row and column of the system would go, and the rest would stay.")
    form = equal(p.y, added([(False, Total(times(Name(p.a.text, (p.j,)), z_j))), (False, p.e)]))
    yield prose("Every model that is linear in its coefficients has the form {form}. Here:", form=form)
    places = [each.indices[0] if p.family else sp.Integer(k) for k, each in enumerate(p.coefficients, first)]
    pairs = [(replace(z, sub=(p.write(k),)), p.write(term)) for k, term in zip(places, p.terms, strict=True)]
    yield equations(joined(",", p.spaced(equal(*dict.fromkeys(pair)) for pair in pairs)))


def closed_form(p: Problem) -> Iterator[Block]:
    size, names = len(p.terms), [*map(p.write, p.coefficients)]
    rule = Ratio(Call(word("det"), replace(p.A, sub=(p.j,))), Call(word("det"), p.A))
    text = (
        "By Cramer's rule, coefficient {j} is {rule}, where the matrix on top is {A} with column {j} replaced by {b}."
    )
    yield prose(text, j=p.j, rule=rule, A=p.A, b=p.b)
    if p.derivation is None or size > LARGEST_CLOSED_FORM:
        yield prose("Written out, these determinants grow enormous. In practice, solve the system by elimination.")
        return
    sums, d = p.derivation.sums, p.letter("DΔ")

    def written(polynomial: sp.Expr) -> Math:
        terms = []
        for number, rest in (part.as_coeff_Mul() for part in sp.Add.make_args(polynomial)):
            powers = [(p.total(sums[each])[1], k) for each in sums if (k := rest.as_powers_dict().get(each))]
            held = ((Fenced(each) if isinstance(each, Total) and rest.is_Mul else each, k) for each, k in powers)
            terms.append(
                p.write.term(number, None, times(*(x if k == 1 else raised(x, p.write(sp.S(k))) for x, k in held)))
            )
        return added(sorted(terms, key=lambda term: term[0]))

    if size <= 3:
        bottom = sp.expand(p.derivation.matrix.det(method="laplace"))
        tops = [written(sp.expand(each * bottom)) for each in p.derivation.closed_form().values()]
        below = d if size == 3 else written(bottom)
        lines = (equal(name, Ratio(top, below)) for name, top in zip(names, tops, strict=True))
        yield equations(*([equal(d, written(bottom))] if size == 3 else []), *lines)
    else:
        entry, meanings = _named_sums(p)
        rows = [[added([entry(each, ONE)]) for each in (*row, b)] for row, b in zip(p.matrix, p.rhs, strict=True)]
        *replaced, whole = (
            Grid(tuple(tuple(row[-1 if k == j else k] for k in range(size)) for row in rows), "||")
            for j in range(size + 1)
        )
        yield from meanings
        yield equations(
            equal(d, whole), *(equal(a, times(Ratio(ONE, d), top)) for a, top in zip(names, replaced, strict=True))
        )
    if size == 2 and 1 in p.terms:
        yield from _line(p, p.terms.index(1))


def _line(p: Problem, constant: int) -> Iterator[Block]:
    other = 1 - constant
    x = p.write(p.terms[other])
    x_bar, y_bar = replace(x if isinstance(x, Name) else p.letter("zφ"), accent="bar"), replace(p.y, accent="bar")
    count, s_x, s_xx, s_y, s_xy = (
        added([p.total(each)])
        for each in (p.weight, p.matrix[0][1], p.matrix[other][other], p.rhs[constant], p.rhs[other])
    )
    intercept, slope = p.write(p.coefficients[constant]), p.write(p.coefficients[other])
    if not isinstance(x, Name):
        yield prose("This model is a straight line in {z}.", z=equal(replace(x_bar, accent=""), x))
    yield prose("For a straight line, the solution is shorter with the means:")
    yield equations(
        joined(",", (equal(x_bar, Ratio(s_x, count)), equal(y_bar, Ratio(s_y, count)))),
        equal(slope, Ratio(less(s_xy, times(y_bar, s_x)), less(s_xx, times(x_bar, s_x)))),
        equal(intercept, less(y_bar, times(slope, x_bar))),
    )
