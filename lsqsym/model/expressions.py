"""A syntax tree → SymPy expressions. No text is ever evaluated."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from fractions import Fraction
from itertools import pairwise

import sympy as sp
from lark import Token

from lsqsym.errors import LsqError
from lsqsym.model import limits, syntax
from lsqsym.model.functions import FAMILIES, FUNCTIONS, SIGNATURES, checked, power
from lsqsym.model.syntax import Node, is_rule, node_children

_RELATIONS = {"≤": "<=", "≥": ">=", "≠": "!="}
_SHORT = re.compile(r"\w(?:_?\d*|_\w)")  # b(x - 1) is a product, but sinn(x) is not meant as one.
_NOT_FOR_MODELS = {"atan2"}
_ONE_SLIP = 0.8  # By difflib's ratio, in a name of four letters or more.


class Reader:
    """Reads the nodes of one text, putting in the values of fixed constants."""

    def __init__(self, text: str, values: Mapping[str, sp.Expr]) -> None:
        self.text = text
        self.values = values

    def expression(self, node: Node) -> sp.Expr:
        if isinstance(node, Token):
            return self._token(node)
        if node.data == "comparison":
            return sp.Piecewise((1, self._condition(node)), (0, True))
        if node.data == "arguments":
            raise self._error(node, "Only a function takes a list in round brackets.")
        if node.data == "breaks":
            raise self._error(node, "Only a spline takes a list in square brackets, as in spline(x, [0, 2, 5]).")
        if node.data == "indexed":
            return self._indexed(node)
        readers = {"sum": self._sum, "product": self._product, "raised": self._raised, "call": self._call}
        value = readers[node.data](node)
        with self._blaming(node):
            return checked(value)

    def summands(self, total: Node) -> list[sp.Expr]:
        return [sign * self.expression(product) for sign, product in syntax.summands_of(total)]

    def basis(self, node: Node) -> list[sp.Expr]:
        terms: list[sp.Expr] = []
        for entry in node_children(node):
            factors = node_children(node_children(entry)[1])
            call = node_children(factors[0]) if is_rule(factors[0], "call") else [""]
            alone = len(node_children(entry)) == 2 and len(factors) == 1 and not node_children(node_children(entry)[0])
            if alone and call[0] in FAMILIES:
                arguments = self._arguments(factors[0])
                with self._blaming(entry):
                    members = [checked(member) for member in FAMILIES[str(call[0])](*arguments)]
                terms += [member for member in members if member != 1 or member not in terms]
            else:
                terms.append(self.expression(entry))
            if len(terms) > limits.COEFFICIENTS:
                raise self._error(entry, f"A model can have at most {limits.COEFFICIENTS} coefficients.")
        return terms

    def _token(self, token: Token) -> sp.Expr:
        if token.type == "NUMBER":
            digits, _, exponent = token.translate(syntax.DIGITS).lower().partition("e")
            if len(digits) > 1000 or len(exponent) > 4:
                raise self._error(token, "This number has too many digits.")
            with self._blaming(token):
                return checked(sp.Rational(Fraction(f"{digits}e{exponent or 0}")))
        name = syntax.name_of(token)
        if name is None:
            return sp.pi
        if not name:
            raise self._error(token, "There is no name between these backticks.")
        if token.type != "QUOTED" and self.text[token.end_pos :].startswith("(") and not _SHORT.fullmatch(name):
            raise self._error(token, f"{name} is not a function. {instead_of_call(name)}")
        return self.values.get(name, sp.Symbol(name))

    def _indexed(self, node: Node) -> sp.Expr:
        raise self._error(node, "Only a model's own unknowns can have a category in brackets.")

    def _sum(self, node: Node) -> sp.Expr:
        return sp.Add(*self.summands(node))

    def _product(self, node: Node) -> sp.Expr:
        factors = syntax.factors_of(node)
        for (before, _, earlier), (operator, _, factor) in pairwise(factors):
            if not operator:
                self._check_adjacent(before, earlier, factor)
        values = []
        for operator, sign, factor in factors:
            value = self.expression(factor)
            if operator == "DIVIDE" and value == 0:
                raise self._error(factor, "This divides by zero.")
            values += [sp.Integer(sign), 1 / value if operator == "DIVIDE" else value]
        return sp.Mul(*values)

    def _check_adjacent(self, operator: str, earlier: Node, factor: Node) -> None:
        base = node_children(earlier)[0] if is_rule(earlier, "raised") else earlier
        if isinstance(base, Token) and base in FUNCTIONS:
            raise self._error(base, f"Put the argument straight after the function: {base}(x), or {base}(x)^2.")
        spaced = self.text[syntax.position(factor) - 1].isspace()
        if operator == "DIVIDE" and not (isinstance(earlier, Token) and earlier.type == "NUMBER" and spaced):
            raise self._error(factor, "It is unclear whether this factor is under the division. Add brackets or a *.")

    def _raised(self, node: Node) -> sp.Expr:
        base, exponent = node_children(node)
        parts = node_children(exponent)
        if len(parts) == 1:
            value = sp.Integer(str(parts[0]).translate(syntax.DIGITS)[:9])
        else:
            value = syntax.sign_of(parts[1]) * self.expression(parts[2])
        raised = self.expression(base)
        with self._blaming(exponent):
            return power(raised, value)

    def _call(self, node: Node) -> sp.Expr:
        name = str(node_children(node)[0])
        if name not in FUNCTIONS and name not in FAMILIES:
            return self._other_call(node)
        if name in FAMILIES:
            raise self._error(
                node, f"{name} is a list of terms. Give it alone in a basis: y = [{SIGNATURES[name][2]}]."
            )
        arguments = self._arguments(node)
        with self._blaming(node):
            return FUNCTIONS[name](*arguments)

    def _other_call(self, node: Node) -> sp.Expr:
        name = str(node_children(node)[0])
        raise self._error(node, f"{name} cannot be used here. Put its values in a column, and use that.")

    def _arguments(self, call: Node) -> list[sp.Basic]:
        name, *nodes = node_children(call)
        if name == "spline" and is_rule(nodes[-1], "breaks"):
            nodes[-1:] = node_children(nodes[-1])
        fewest, most, example = SIGNATURES.get(str(name), (1, 1, f"{name}(x)"))
        if not fewest <= len(nodes) <= most or (name == "where" and not is_rule(nodes[0], "comparison")):
            raise self._error(call, f"Call {name} like this: {example}.")
        first = self._condition(nodes[0]) if name == "where" else self.expression(nodes[0])
        return [first, *map(self.expression, nodes[1:])]

    def _condition(self, node: Node) -> sp.Basic:
        children = node_children(node)
        sides = [self.expression(side) for side in children[::2]]
        if any(side.has(sp.Piecewise) for side in sides):
            raise self._error(node, "A condition cannot hold another where(). Nest it in a branch instead.")
        relations = [_RELATIONS.get(str(mark), str(mark)) for mark in children[1::2]]
        with self._blaming(node):
            return sp.And(*(sp.Rel(*pair, mark) for pair, mark in zip(pairwise(sides), relations, strict=True)))

    def _error(self, node: Node, message: str) -> LsqError:
        return syntax.pointing(self.text, syntax.position(node), message)

    @contextmanager
    def _blaming(self, node: Node) -> Iterator[None]:
        try:
            yield
        except LsqError as error:
            raise self._error(node, str(error)) from None
        except (TypeError, ValueError, ArithmeticError):  # SymPy's ways of meeting a complex or infinite value.
            raise self._error(node, "This is not a real, finite number.") from None
        except AttributeError:  # From SymPy's cache, where a comparison is undecided, as in acos(sin(1e200)).
            raise self._error(node, "This number cannot be worked out exactly. Write its value instead.") from None


class EquationReader(Reader):
    """A model's own equations may hold unknown functions, and may switch terms on by comparisons."""

    def _indexed(self, node: Node) -> sp.Expr:
        """The a of a[g]. `Written` keeps its category."""
        name, _ = node_children(node)
        return self.expression(name)

    def _other_call(self, node: Node) -> sp.Expr:
        name, *arguments = node_children(node)
        return sp.Function(str(name).removeprefix("@"))(*map(self.expression, arguments))

    def _sum(self, node: Node) -> sp.Expr:
        total = super()._sum(node)
        return _in_one_where(total) if total.is_Add and total.has(sp.Piecewise) else total


def _in_one_where(total: sp.Add) -> sp.Expr:
    """(x < k)*p + (x >= k)*q is where(x < k, p, q), which shows a search that it has one break point."""
    switched = {}
    for term in total.args:
        for factor in sp.Mul.make_args(term):
            is_switch = factor.is_Piecewise and [branch.expr for branch in factor.args] == [1, 0]
            if is_switch and factor.args[0].cond.is_Relational:
                switched[factor.args[0].cond.canonical] = term, term.xreplace({factor: sp.S.One})
    for condition, (term, value) in switched.items():
        if opposite := switched.get((~condition).canonical):
            return total - term - opposite[0] + sp.Piecewise((value, condition), (opposite[1], True))
    return total


def instead_of_call(name: str) -> str:
    """A near name is offered only if a slip of one letter could have made this one."""
    functions = sorted({*FUNCTIONS, *FAMILIES, *syntax.OF_OTHER_ROWS} - _NOT_FOR_MODELS)
    product = f"For a product, write {name}*(…)."
    if name[1:] in FUNCTIONS:
        return f"Did you mean {name[0]}*{name[1:]}(…)?"
    if near := get_close_matches(name.casefold(), functions, 1, _ONE_SLIP):
        return f"Did you mean {near[0]}? {product}"
    return f"{product} The functions are {', '.join(each for each in functions if not each.startswith('arc'))}."


def parse_formula(text: str, values: Mapping[str, sp.Expr] | None = None) -> sp.Expr:
    """One expression of the model language, such as "2*pi/12"."""
    return Reader(text, values or {}).expression(syntax.parse(text, "formula").children[0])
