"""The fitted equation as Python that reproduces the fit, on numbers with `math` and on arrays with NumPy."""

import keyword
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import sympy as sp
from sympy.codegen.cfunctions import log2, log10

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Values, evaluate
from lsqsym.algebra.names import label
from lsqsym.fitting.inference.estimates import Estimates
from lsqsym.fitting.written import Pieces, level_values, plain_terms, splines_of, written_curve
from lsqsym.model import Model, limits, quoted, sum_text, syntax, to_text
from lsqsym.model.expressions import EquationReader
from lsqsym.model.functions import FUNCTIONS
from lsqsym.model.markers import Level, split

_PARTIAL = (sp.log, log2, log10, sp.exp, sp.sinh, sp.cosh, sp.asin, sp.acos, sp.acosh, sp.cot)


def equation_of(model: Model, curve: Curve, coefficients: Sequence[float], points: Values) -> str:
    """In the user's own terms with the fewest digits that reproduce `curve` at `points`, or else about its origin."""
    wanted = np.atleast_1d(curve.at(points))
    usable = np.isfinite(wanted)  # A row of zero weight may lie outside the model's domain.
    tolerance = 1e-11 * np.abs(wanted[usable]).max(initial=0)
    for digits in range(11, 18):
        numbers = [f"{value:.{digits}g}" for value in coefficients[: len(model.terms)]]
        parameters = {name: f"{value:.{digits}g}" for name, value in curve.parameters.items()}
        point = {**points, **{name: float(text) for name, text in parameters.items()}}
        with np.errstate(all="ignore"):
            parts = [float(number) * evaluate(term, point) for number, term in zip(numbers, model.terms, strict=True)]
            errors = np.abs(sum(parts, evaluate(model.offset, point)) - wanted) + 2e-16 * sum(map(np.abs, parts))
        if errors[usable].max(initial=0) > tolerance:
            continue
        if summands := _searched_summands(model):
            python = _python_for(model, (*zip(model.coefficients, numbers, strict=True), *parameters.items()))
            return python.of_summands([("", python.rewritten(each)) for each in summands])
        python = _python_for(model, tuple(parameters.items()))
        return python.equation(numbers, [*map(python.term, model.terms)])

    python = _python_for(model, tuple((name, repr(value)) for name, value in curve.parameters.items()))
    factors = [
        sp.Symbol(f"({_text(written)} + {-origin!r})") if origin else written
        for written, origin in zip(map(python.rewritten, curve.terms.factors), curve.terms.origin, strict=True)
    ]
    terms = [sp.Mul(*map(sp.Pow, factors, monomial)) for monomial in curve.terms.powers]
    return python.equation([*map(repr, curve.multipliers_with_level)], terms)


def _searched_summands(model: Model) -> list[sp.Expr]:
    """As they were written, since a sum by coefficients would take c + (d - c)/(…) apart. Empty if rearranged."""
    if not (model.searched and model.written):
        return []
    left, right = syntax.sides_of(model.written)
    reader = EquationReader(model.written, dict(model.values))
    return reader.summands(right) if reader.expression(left) == model.left else []


def piecewise_equation(fit: Estimates) -> str:
    """A level is a comparison with its label, and a spline is a sum over its pieces."""
    model = fit.model
    if model.categories and len(fit.names) > limits.COEFFICIENTS:
        return str(model)
    curve, points = written_curve(fit), fit.points
    parts = map(np.multiply, curve.multipliers, curve.terms.at({**points, **curve.parameters}))
    sizes = sum(map(np.abs, parts))
    with np.errstate(all="ignore"):  # Terms that cancel need more digits.
        digits = 12 + int(np.nan_to_num(np.log10(np.nanmax(sizes) / np.nanmax(np.abs(curve.at(points))))).clip(0, 5))
    labels: list[str] = []

    def is_level(category: sp.Symbol, level: int) -> str:
        """A label goes in last, so that nothing in it is taken for a sign."""
        labels.append(repr(fit.levels[category.name][level]))
        return f"({_python_for(model, ()).names[category]} == \0{len(labels) - 1}\0)"

    parameters = {name: repr(value) for name, value in curve.parameters.items()}
    for name, category, values in level_values(fit):
        choices = (f"{value!r}*{is_level(category, level)}" for level, value in enumerate(values))
        parameters[name] = f"({' + '.join(choices)})"
    python = _python_for(model, tuple(parameters.items()))
    numbers, terms = [], []
    for each in splines_of(fit):
        numbers.append("")
        terms.append(
            sp.Symbol(_spline_text(_text(python.rewritten(each.argument)), each)) * python.rewritten(each.rest)
        )
    for value, term in plain_terms(fit):
        marker, rest = split(term)
        if isinstance(marker, Level):
            marker = sp.Symbol(is_level(*marker.args))
        numbers.append(f"{value:.{digits}g}")
        terms.append(marker * python.rewritten(rest))
    return re.sub(r"\x00(\d+)\x00", lambda found: _unquoted(labels[int(found[1])]), python.equation(numbers, terms))


def _unquoted(label: str) -> str:
    """A level that is a number is compared as one."""
    return re.sub(r"^'(-?(?:[1-9]\d*|0)(?:\.\d+)?)'$", r"\1", label)


def _spline_text(argument: str, spline: Pieces) -> str:
    parts = []
    for k, (start, numbers) in enumerate(zip(spline.breaks, spline.numbers.tolist(), strict=False)):
        tests = []
        if k > 0:
            tests.append(f"({argument} >= {start!r})")
        if k + 2 < len(spline.breaks):
            tests.append(f"({argument} < {spline.breaks[k + 1]!r})")
        distance = f"({argument} + {-start!r})" if start else f"({argument})"
        value = f"{numbers[-1]:.13g}"
        for number in numbers[-2::-1]:
            value = f"({number:.13g} + {distance}*{value})"
        parts.append("*".join([*tests, value]))
    return f"({' + '.join(parts)})"


def renamed(model: Model) -> dict[str, str]:
    """Each name of the equation that is not in the model, with what it stands for."""
    names = _python_for(model, ()).names.items()
    return {name: to_text(meaning) for meaning, name in names if quoted(name) != to_text(meaning)}


def _text(expression: sp.Expr) -> str:
    return to_text(expression).replace("`", "")


def _signed(number: str) -> sp.Expr:
    """As a symbol, so that SymPy does no arithmetic with it."""
    return -sp.Symbol(number[1:]) if number.startswith("-") else sp.Symbol(number)


class _Python:
    """Rewrites a model for Python. What has no one spelling for both `math` and NumPy becomes arithmetic on
    comparisons, held as a symbol whose name is that text."""

    def __init__(self, model: Model, parameters: tuple[tuple[str, str], ...]) -> None:
        self._numbers = {sp.Symbol(name): _signed(text) for name, text in parameters}
        self.left, self.names = model.left, dict[sp.Expr, str]()
        meanings = dict.fromkeys([*map(sp.Symbol, model.inputs), model.left])
        used = {*re.findall(r"\w+(?=\()", str(model))} & FUNCTIONS.keys() | {"pi"}
        for meaning in sorted(meanings, key=lambda each: not str(each).isidentifier()):
            plain = meaning.is_Symbol and meaning.name.isidentifier()
            name = unicodedata.normalize("NFKC", meaning.name) if plain else label(meaning)
            if not meaning.is_Symbol and meaning.as_independent(*meaning.free_symbols)[1].is_Symbol:
                name = f"scaled_{label(*meaning.free_symbols)}"
            while keyword.iskeyword(name) or name in used or name in self.names.values():
                name += "_"
            self.names[meaning] = name
        self._divisors = model.divisors
        self._known = [("", self.rewritten(part)) for part in model.offset.as_ordered_terms() if part != 0]

    def equation(self, numbers: Sequence[str], terms: Sequence[sp.Expr]) -> str:
        return self.of_summands([*zip(numbers, terms, strict=True), *self._known])

    def of_summands(self, summands: Sequence[tuple[str, sp.Expr]]) -> str:
        right = sum_text(summands, self._divisors)
        return f"{self.names[self.left]} = {right}".replace("`", "").replace("^", "**").replace("+ -", "- ")

    def term(self, term: sp.Expr) -> sp.Expr:
        """After a coefficient, a comparison needs no help to count as a number."""
        factors = sp.Mul.make_args(term)
        return sp.Mul(*(sp.Symbol(self._step(f, "")) if f.func == sp.Heaviside else self.rewritten(f) for f in factors))

    def rewritten(self, node: sp.Expr, guard: str = "") -> sp.Expr:
        """`guard` is the condition of the branch that the node is in. Where it fails, no call may leave its domain."""
        if node.is_Atom:
            return (
                sp.Symbol(self.names[node]) if node.is_Symbol and node in self.names else self._numbers.get(node, node)
            )
        if isinstance(node, sp.Heaviside):
            return sp.Symbol(f"(1*{self._step(node, guard)})")
        if isinstance(node, sp.Piecewise):
            earlier = [~branch.cond for branch in node.args]
            return self._choice([(value, [*earlier[:k], test]) for k, (value, test) in enumerate(node.args)], guard)
        if isinstance(node, sp.Max | sp.Min):
            beats, matches = (sp.Gt, sp.Ge) if isinstance(node, sp.Max) else (sp.Lt, sp.Le)
            parts = list(enumerate(node.args))
            tests = [[(beats if j < k else matches)(own, rival) for j, rival in parts if j != k] for k, own in parts]
            return self._choice(list(zip(node.args, tests, strict=True)), guard)
        if isinstance(node, sp.besselj):  # One of a fractional order has no value below zero.
            argument = self.rewritten(node.argument, guard)
            return node.func(node.order, sp.Symbol(f"(({_text(argument)})**({guard}))") if guard else argument)
        first, *rest = (self.rewritten(part, guard) for part in node.args)
        if guard and first.free_symbols:
            if isinstance(node, _PARTIAL) or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
                first = sp.Symbol(f"(({_text(first)})**({guard}))")  # Anything to the power 0 is 1.
            elif isinstance(node, sp.atanh):
                first = sp.Symbol(f"({_text(first)})*{guard}")
        return node.func(first, *rest, evaluate=not node.is_Function)

    def _step(self, node: sp.Expr, guard: str) -> str:
        return f"({_text(self.rewritten(node.args[0], guard))} >= 0)"

    def _choice(self, branches: Sequence[tuple[sp.Expr, Sequence[sp.Basic]]], guard: str) -> sp.Expr:
        parts = []
        for value, tests in branches:
            if value != 0:
                test = "*".join(self._test(each, guard) for each in tests if each is not sp.true) or "1"
                text = _text(self.rewritten(value, f"{guard}*{test}" if guard else test))
                parts.append(f"{test}*({text})" if value.is_Add or text.startswith("-") else f"{test}*{text}")
        return sp.Symbol(f"({' + '.join(parts) or 0})")

    def _test(self, condition: sp.Basic, guard: str) -> str:
        if condition.is_Relational:
            left, right = (_text(self.rewritten(side, guard)) for side in condition.args)
            return f"({left} {condition.rel_op} {right})"
        if isinstance(condition, sp.Not):
            return f"({self._test(condition.args[0], guard)} == 0)"
        mark = " & " if isinstance(condition, sp.And) else " | "
        return f"({mark.join(self._test(part, guard) for part in condition.args) or bool(condition)})"


_python_for = lru_cache(maxsize=64)(_Python)
