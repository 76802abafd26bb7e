"""Text or a basis → the fields of a Model, checked."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model import limits, syntax
from lsqsym.model.declarations import (
    Constants,
    all_spellings,
    basis_coefficients,
    declared_names,
    given_constants,
    given_names,
    plain_expression,
    split_constants,
    written_divisors,
)
from lsqsym.model.expressions import Reader
from lsqsym.model.functions import NODES, checked
from lsqsym.model.linear import linear_parts
from lsqsym.model.markers import (
    BSpline,
    Level,
    Spline,
    check_terms,
    each_member,
    is_first_member,
    is_spanned,
    with_spline_coefficients,
)
from lsqsym.model.roles import Equation, Headers, require_columns
from lsqsym.model.shorthand import spelled_out

Fields = dict[str, Any]


def fields_from_text(
    text: str,
    coefficients: Sequence[str] | None,
    constants: Constants | None,
    variables: Sequence[str] | None,
    headers: Headers | None,
    searched: Sequence[str],
) -> Fields:
    declared = [*given_names(coefficients or ()), *given_constants(constants), *searched]
    spelling = spelled_out(text, headers, all_spellings(declared), all_spellings(given_names(variables or ())))
    left_node, right_node = syntax.parse(spelling.text, "equation").children
    uses = syntax.name_tokens(right_node) + syntax.name_tokens(left_node)
    written = list(dict.fromkeys(str(syntax.name_of(use)) for use in uses))
    symbolic, values = split_constants(constants, written)
    symbolic = [name for name in symbolic if name not in searched]
    names = [name for name in written if name not in symbolic and name not in values]
    undecided = text if (coefficients, variables, headers) == (None, None, None) else None
    reader = Reader(spelling.text, values)
    left = reader.expression(left_node)
    if syntax.is_rule(right_node, "basis"):
        basis = [member for entry in reader.basis(right_node) for member in each_member(entry)]
        leading = coefficients = basis_coefficients(coefficients, len(basis), written)
        right, names = sp.Add(*map(sp.Mul, map(sp.Symbol, leading), basis)), [*leading, *names]
    else:
        right, inputs = reader.expression(right_node), spelling.arguments or ["x" if "x" in written else "t"]
        first = {use.start_pos for use in syntax.leading_names(right_node, inputs)}
        elsewhere = {syntax.name_of(use) for use in uses if use.start_pos not in first}
        right, fresh = with_spline_coefficients(right, written)
        leading, names = [*(name for name in names if name not in elsewhere), *fresh], [*fresh, *names]
        coefficients = coefficients and [*given_names(coefficients), *fresh]
    if headers is not None:
        require_columns(sorted(str(level.args[0]) for level in right.atoms(Level)), headers)
    chosen, parameters = Equation(
        left,
        right,
        names,
        leading,
        headers,
        coefficients=None if coefficients is None else declared_names(coefficients, names, "coefficient"),
        variables=declared_names(variables or (), names, "variable"),
        arguments=spelling.arguments,
        searched=declared_names(searched, names, "searched name"),
    ).roles()
    parameters = list(dict.fromkeys([*(name for name in searched if name in parameters), *parameters]))
    parts = linear_parts(right, frozenset(map(sp.Symbol, chosen)))
    terms, offset = [parts.get(sp.Symbol(name), sp.S.Zero) for name in chosen], parts.get(sp.S.One, sp.S.Zero)
    names = [name for name in names if name not in parameters]
    if right.has(Level, BSpline) or left.has(Level, Spline):
        check_terms(left, chosen, terms, offset)
        kept = [k for k, term in enumerate(terms) if not (is_first_member(term) and is_spanned(terms, k))]
        chosen, terms = [chosen[k] for k in kept], [terms[k] for k in kept]
    symbolic += parameters
    return _checked_fields(left, chosen, terms, offset, names, symbolic, values, parameters) | {
        "undecided": undecided,
        "readings": spelling.readings,
        "divisors": written_divisors(spelling.text, constants or {}, values),
    }


def fields_from_basis(
    basis: Iterable[sp.Expr | float],
    left: sp.Expr | str,
    coefficients: Sequence[str] | None,
    constants: Constants | None,
    offset: sp.Expr | float,
) -> Fields:
    if not isinstance(basis, Iterable):
        raise LsqError("A basis is a list of terms, such as [1, x, x**2].")
    parts = [plain_expression(each) for each in (*basis, offset, sp.Symbol(left) if isinstance(left, str) else left)]
    written = list(dict.fromkeys(name for part in parts for name in sorted(map(str, part.free_symbols))))
    symbolic, values = split_constants(constants, written)
    fixed = {sp.Symbol(name): value for name, value in values.items()}
    *terms, known, side = (checked(part.xreplace(fixed)) for part in parts)
    chosen = basis_coefficients(coefficients, len(terms), written)
    names = [name for name in written if name not in symbolic]
    return _checked_fields(side, chosen, terms, known, names, symbolic, values) | {"undecided": None}


def _checked_fields(
    left: sp.Expr,
    coefficients: Sequence[str],
    terms: Sequence[sp.Expr],
    offset: sp.Expr,
    names: Sequence[str],
    constants: Sequence[str],
    values: Mapping[str, sp.Expr],
    searched: Sequence[str] = (),
) -> Fields:
    if len(terms) > limits.COEFFICIENTS or not (terms or searched):
        raise LsqError(f"The model has {len(terms)} coefficients; it needs from 1 to {limits.COEFFICIENTS}.")
    for name, term in zip(coefficients, terms, strict=True):
        if term == 0:
            raise LsqError(f"The term of {name} is zero, so no data can determine it.")
    for part in (left, offset, *terms):
        # SymPy multiplies numbers into sums and branches, which can take them out of range.
        for number in part.atoms(sp.Rational):
            checked(number)
        if unknown := next((node for node in sp.preorder_traversal(part) if not isinstance(node, NODES)), None):
            raise LsqError(f"{unknown} is outside the model language, which has only real functions such as sin.")
    right = {symbol.name for part in (*terms, offset) for symbol in part.free_symbols}
    on_left = {symbol.name for symbol in left.free_symbols} - set(constants)
    if not on_left and not offset.free_symbols and (left == offset or not all(t.free_symbols for t in terms)):
        raise LsqError(
            "The left side has no variable, and this model fits any data perfectly with its other terms at zero. "
            "Put what was measured on the left, or write a model without a constant, as in 1 = a*x + b*y."
        )
    variables = [name for name in names if name in right] + [name for name in names if name in on_left - right]
    if not variables:
        raise LsqError("The model has no variable. Name them with --variables.")
    return {
        "left": left,
        "coefficients": tuple(coefficients),
        "terms": tuple(terms),
        "offset": offset,
        "variables": tuple(variables),
        "constants": tuple(constants),
        "values": tuple(values.items()),
        "searched": tuple(searched),
    }
