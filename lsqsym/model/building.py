"""Text or a basis → the fields of a Model, checked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, cycle
from string import ascii_lowercase
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from lsqsym.errors import LsqError, offering
from lsqsym.model import doubts, limits, syntax
from lsqsym.model.borrowed import Mean
from lsqsym.model.brackets import refuse_stray_brackets
from lsqsym.model.columns import Headers, listed, require_columns
from lsqsym.model.declarations import (
    Constants,
    all_spellings,
    basis_coefficients,
    declared_names,
    given_constants,
    given_names,
    own_symbols,
    plain_expression,
    split_constants,
    written_divisors,
)
from lsqsym.model.expressions import EquationReader, parse_formula
from lsqsym.model.functions import NODES, checked
from lsqsym.model.isolation import arranged
from lsqsym.model.markers import (
    BSpline,
    Spline,
    check_terms,
    each_member,
    is_first_member,
    is_spanned,
    with_spline_coefficients,
)
from lsqsym.model.matrix_form import matrix_form
from lsqsym.model.roles import Role, roles_of
from lsqsym.model.shorthand import spelled_out
from lsqsym.model.shorthand.draft import Draft
from lsqsym.model.special import with_own_special
from lsqsym.model.sphere_form import sphere_in
from lsqsym.model.spheres import Sphere
from lsqsym.model.systems import nothing_to_fit, stacked
from lsqsym.model.text import to_text
from lsqsym.model.written import Sides, Written, names_of

Fields = dict[str, Any]
ByLevel = tuple[tuple[str, str], ...]  # Searched names, each with its category.


class Declared(NamedTuple):
    """What is given beside a model's text."""

    coefficients: Sequence[str] | None = None
    constants: Constants | None = None
    variables: Sequence[str] | None = None
    headers: Headers | None = None
    searched: Sequence[str] = ()
    named_beside: Sequence[str] = ()


class Cast(NamedTuple):
    """The names that have each role."""

    coefficients: Sequence[str]
    searched: Sequence[str]
    constants: Sequence[str]  # Those that stay symbols, apart from the searched ones.
    variables: Sequence[str]


def fields_from_text(text: str, declared: Declared) -> Fields:
    """Those of several equations have each one's own fields under "equations"."""
    _refuse_matrix_form(text, declared)
    refuse_stray_brackets(text, lambda mended: fields_from_text(mended, declared)["coefficients"])
    kept_whole = [*given_names(declared.coefficients or ()), *given_constants(declared.constants), *declared.searched]
    variables = all_spellings(given_names(declared.variables or ()))
    draft = spelled_out(text, declared.headers, all_spellings(kept_whole), variables)
    symbolic, values = split_constants(
        declared.constants, [*draft.names, *_names_in_means(draft), *declared.named_beside]
    )
    symbolic = [*(name for name in symbolic if name not in declared.searched), *draft.means]
    written = _written(draft, declared, symbolic, values)

    if (draft.means or draft.lags) and (sphere := sphere_in(written)):
        raise LsqError(f"A {sphere.noun} cannot have a mean or a lag. Write a number, or a name to be fitted.")
    fields, readings = fields_from_written(written, symbolic, [lag.name for lag in draft.lags])
    fixed = {
        "values": tuple(values.items()),
        "divisors": written_divisors(draft.text, declared.constants or {}, values),
    }
    is_undecided = (declared.coefficients, declared.variables, declared.headers) == (None, None, None)
    return {
        **fields,
        **fixed,
        "equations": tuple(each | fixed | {"undecided": None} for each in fields.get("equations", ())),
        "undecided": text if is_undecided else None,
        "written": _text_to_show(draft),
        "readings": (*draft.readings, *readings),
        "lags": tuple(lag for lag in draft.lags if lag.name in fields["variables"]),
        "means": _means(draft, values, fields["variables"]),
    }


def fields_from_written(
    written: Written, symbolic: Sequence[str], lags: Sequence[str] = ()
) -> tuple[Fields, list[str]]:
    """With how the equations were rearranged. `symbolic` are the constants that have no value."""
    if sphere := sphere_in(written):
        return _sphere_fields(written, sphere, symbolic), []
    written, cast, readings = _cast(written, symbolic, lags)
    fields = _equation_fields(written, cast) if len(written.equations) == 1 else _system_fields(written, cast)
    return fields, readings


def _text_to_show(draft: Draft) -> str | None:
    """That of a basis names no coefficients, so it would not explain a report's table."""
    first, *others = draft.equations
    return None if others or syntax.is_rule(first.right, "basis") else draft.text.strip()


def _refuse_matrix_form(text: str, declared: Declared) -> None:
    form = matrix_form(syntax.model_text(text))
    is_told = declared.variables or declared.coefficients or declared.constants or declared.searched
    if form and not is_told and not {form.matrix, form.unknowns} & {*(declared.headers or ())} - {"x"}:
        raise offering(
            f"Here {form.matrix} is a matrix, so this names no terms to fit. For its derivation, run "
            f'lsqsym derive "{" ".join(text.split())}", or call lsqsym.explain. To fit, list the terms.',
            "y = a + b*x" if declared.headers is None else _of_all_columns(declared.headers),
        )


def _of_all_columns(headers: Headers) -> str:
    *inputs, output = map(syntax.quoted, sorted(headers, key=lambda name: name in ("y", "Y", "b")))
    return f"{output} = [{', '.join(['1', *inputs])}]"


def _names_in_means(draft: Draft) -> set[str]:
    return names_of(*map(parse_formula, draft.means.values()))


def _means(draft: Draft, values: Mapping[str, sp.Expr], variables: Sequence[str]) -> tuple[Mean, ...]:
    means = tuple(Mean(name, parse_formula(text, values)) for name, text in draft.means.items())
    for mean in means:
        if others := sorted(names_of(mean.of) - {*variables}):
            raise LsqError(
                f"A mean is of variables that the model uses, and in {to_text(mean.call)}, {listed(others)} is not "
                "one. Write its value in its place."
            )
    return means


def _written(draft: Draft, declared: Declared, symbolic: Sequence[str], values: Mapping[str, sp.Expr]) -> Written:
    reader = EquationReader(draft.text, values)
    equations: list[Sides] = []
    names_of_each: list[list[str]] = []
    brought: list[str] = []
    # In several equations, a basis has a0, a1 and so on in the first, and b0 and b1 in the second.
    given = declared.coefficients if len(draft.equations) == 1 else None
    for equation, letter in zip(draft.equations, cycle(ascii_lowercase)):
        right, own = _right_side(reader, equation.right, given, [*draft.names, *brought], letter)
        equations.append(Sides(reader.expression(equation.left), right))
        brought += own
        tokens = syntax.name_tokens(equation.right) + syntax.name_tokens(equation.left)
        used = dict.fromkeys([*own, *(str(syntax.name_of(token)) for token in tokens)])
        names_of_each.append([name for name in used if name not in symbolic and name not in values])

    names = [*dict.fromkeys(chain(*names_of_each))]
    if all(syntax.is_rule(equation.right, "basis") for equation in draft.equations):
        coefficients = brought
    elif declared.coefficients is not None:
        coefficients = [*declared_names(declared.coefficients, names, "coefficient"), *brought]
    else:
        coefficients = None
    categories = _categories(draft, known=[*symbolic, *values, *(declared.variables or ())])
    if declared.headers is not None:
        require_columns(sorted({*categories.values()}), declared.headers)
    elsewhere = _not_leading(draft, [*symbolic, *values])
    lagged = [column for lag in draft.lags for column in (lag.column, *lag.within)]
    return Written(
        equations,
        names_of_each,
        leading=[name for name in names if name not in elsewhere],
        inputs=draft.arguments,
        of_rows={*draft.indexed, *(lag.name for lag in draft.lags)},
        headers=declared.headers,
        coefficients=coefficients,
        variables=declared_names(declared.variables or (), [*names, *lagged], "variable"),
        searched=declared_names(declared.searched, names, "searched name"),
        categories=categories,
    )


def _categories(draft: Draft, known: Sequence[str]) -> dict[str, str]:
    """That of each unknown that has one. It must have the same wherever it stands."""
    on_left = [use for each in draft.equations for use in syntax.indices_in(each.left)]
    on_right = [use for each in draft.equations for use in syntax.indices_in(each.right)]
    first: dict[str, str | None] = {}
    for token, category in (*on_left, *on_right):
        name = str(syntax.name_of(token))
        if category and (name in known or (token, category) in on_left):
            cause = "Only an unknown of the right side can have a category. To fit each level on its own, use --by."
            raise syntax.pointing(draft.text, syntax.position(token), cause)
        if first.setdefault(name, category) != category:
            cause = f"{syntax.quoted(name)} must have the same category wherever it stands, or none."
            raise syntax.pointing(draft.text, syntax.position(token), cause)
    categories = {name: category for name, category in first.items() if category}
    if first.keys() & categories.values():
        raise LsqError("A category is one column, which the model cannot also use as a number.")
    return categories


def _right_side(
    reader: EquationReader, node: syntax.Node, given: Sequence[str] | None, taken: Sequence[str], letter: str
) -> tuple[sp.Expr, list[str]]:
    """With the coefficients that a basis or a spline brings."""
    if not syntax.is_rule(node, "basis"):
        return with_spline_coefficients(reader.expression(node), taken)
    basis = [member for entry in reader.basis(node) for member in each_member(entry)]
    coefficients = basis_coefficients(given, len(basis), taken, letter)
    return sp.Add(*map(sp.Mul, map(sp.Symbol, coefficients), basis)), coefficients


def _not_leading(draft: Draft, constants: Sequence[str]) -> set[str]:
    """The names that stand anywhere but where a coefficient would. Behind a constant, either kind may stand."""
    inputs = [*(draft.arguments or ["x" if "x" in draft.names else "t"]), *draft.indexed]
    inputs += [lag.name for lag in draft.lags]

    def places(passed_over: Sequence[str]) -> set[int | None]:
        return {token.start_pos for each in draft.equations for token in syntax.leading_names(each.right, passed_over)}

    first = places(inputs)
    behind_constants = places([*inputs, *constants])
    either = first | behind_constants
    never_first = {*draft.names} - {use.name for use in draft.uses if use.token.start_pos in first}
    return never_first | {use.name for use in draft.uses if use.token.start_pos not in either}


def _cast(written: Written, symbolic: Sequence[str], lags: Sequence[str]) -> tuple[Written, Cast, list[str]]:
    """The equations with no unknown on the left, the roles of their names, and how they were rearranged."""
    roles = roles_of(written)
    unknowns = [name for name, role in roles.items() if role is Role.UNKNOWN]
    constants = [name for name, role in roles.items() if role is Role.CONSTANT]
    variables = [name for name, role in roles.items() if role is Role.VARIABLE]
    doubts.query_names(written, unknowns)

    measurable = [name for name in variables if name not in lags]
    equations = [arranged(sides, written, unknowns, measurable) for sides in written.equations]
    readings = [_rearrangement(old, new) for old, new in zip(written.equations, equations, strict=True) if old != new]
    if readings and not any(each.left for each in equations):
        raise LsqError(
            "No number stands by itself in these equations, so zeros would meet them all. Leave out any units, or "
            "name the unknowns with --coefficients."
        )
    written = replace(written, equations=equations)

    coefficients, parameters = written.split(unknowns)
    doubts.query_terms(written, coefficients, parameters)
    searched = [*dict.fromkeys([*(name for name in written.searched if name in parameters), *parameters])]
    return written, Cast(coefficients, searched, [*symbolic, *constants], variables), readings


def _rearrangement(old: Sides, new: Sides) -> str:
    if new.left == old.right:
        return f"{to_text(new.left)} is the side that is fitted"
    if not new.left.is_Symbol:
        return f"{to_text(old.left)} = {to_text(old.right)} is {to_text(new.right)} = {to_text(new.left)}"
    return f"the equation is solved for {to_text(new.left)}, as {to_text(new.left)} = {to_text(new.right)}"


def _equation_fields(written: Written, cast: Cast) -> Fields:
    left, right = written.equations[0]
    parts = written.parts(cast.coefficients)[0]
    coefficients = cast.coefficients
    terms = [parts.get(sp.Symbol(name), sp.S.Zero) for name in coefficients]
    offset = parts.get(sp.S.One, sp.S.Zero)
    if written.categories or right.has(BSpline) or left.has(Spline):
        check_terms(left, terms, offset)
        kept = [k for k, term in enumerate(terms) if not (is_first_member(term) and is_spanned(terms, k))]
        coefficients = [coefficients[k] for k in kept]
        terms = [terms[k] for k in kept]
    by_level = tuple((name, written.categories[name]) for name in cast.searched if name in written.categories)
    if by_level and (len({*written.categories.values()}) > 1 or right.has(BSpline)):
        name, category = map(syntax.quoted, by_level[0])
        raise LsqError(
            f"Beside {name}[{category}], which is searched, a model can have no other category and no spline."
        )
    return _checked_equation(left, terms, offset, cast._replace(coefficients=coefficients), by_level)


def _system_fields(written: Written, cast: Cast) -> Fields:
    if written.categories or sp.Tuple(*written.equations).has(BSpline, Spline):
        raise LsqError("A category or a spline needs a model of one equation. Fit each equation by itself.")
    equations = []
    all_parts = written.parts(cast.coefficients)
    for (left, right), names, parts in zip(written.equations, written.names_of_each, all_parts, strict=True):
        used = names_of(left, right)
        own = Cast(*([name for name in having_role if name in used] for having_role in cast))
        own = own._replace(coefficients=sorted(own.coefficients, key=names.index))
        if not (own.coefficients or own.searched):
            raise nothing_to_fit(f"{to_text(left)} = {to_text(right)}")
        terms = [parts[sp.Symbol(name)] for name in own.coefficients]
        equations.append(_fields(left, terms, parts.get(sp.S.One, sp.S.Zero), own))

    def of_each(key: sp.Expr) -> sp.Expr:
        return stacked([parts.get(key, sp.S.Zero) for parts in all_parts])

    terms = [of_each(sp.Symbol(name)) for name in cast.coefficients]
    fields = _fields(stacked([sides.left for sides in written.equations]), terms, of_each(sp.S.One), cast)
    _require_something_measured(equations)
    if written.headers is not None or names_of(written.rights) & {*cast.variables}:
        _refuse_constraints(written, cast.variables)
    return fields | {"equations": equations}


def _require_something_measured(equations: Sequence[Fields]) -> None:
    if any(each["variables"] for each in equations) and all(map(_fits_anything, equations)):
        raise _fitting_anything()


def _refuse_constraints(written: Written, variables: Sequence[str]) -> None:
    """Among equations that have rows, one with no variable would count once for every row."""
    numeric = [sides for sides in written.equations if not names_of(*sides) & {*variables}]
    if numeric and variables:
        text = f"{to_text(numeric[0].right)} = {to_text(numeric[0].left)}"
        raise LsqError(f'{text} has no variable. Take it out of the model, and give it as --subject-to "{text}".')


def _sphere_fields(written: Written, sphere: Sphere, symbolic: Sequence[str]) -> Fields:
    """0 = radius - distance from the centre."""
    radius = written.in_order(names_of(sphere.radius))
    centre = written.in_order(names_of(*sphere.centre))
    offset = -sphere.residual.xreplace(dict.fromkeys(map(sp.Symbol, radius), sp.S.Zero))
    cast = Cast(radius, centre, symbolic, sphere.coordinates)
    return _fields(sp.S.Zero, [sp.S.One] * len(radius), offset, cast) | {"sphere": sphere}


def fields_from_basis(
    basis: Iterable[sp.Expr | float],
    left: sp.Expr | str,
    coefficients: Sequence[str] | None,
    constants: Constants | None,
    offset: sp.Expr | float,
) -> Fields:
    if not isinstance(basis, Iterable):
        raise LsqError("A basis is a list of terms, such as [1, x, x**2].")
    given = [*basis, offset, *([] if isinstance(left, str) else [left])]
    parts = [*map(plain_expression, given), *([sp.Symbol(left)] if isinstance(left, str) else [])]
    names = [*dict.fromkeys(name for part in parts for name in sorted(names_of(part)))]
    symbolic, values = split_constants(constants, names)
    fixed = {sp.Symbol(name): value for name, value in values.items()}
    *terms, known, side = (checked(with_own_special(part.xreplace(fixed))) for part in parts)
    variables = [name for name in names if name not in symbolic]
    cast = Cast(basis_coefficients(coefficients, len(terms), names), (), symbolic, variables)
    fields = _checked_equation(side, terms, known, cast)
    return fields | {"values": tuple(values.items()), "undecided": None, "symbols": own_symbols(given)}


def _checked_equation(
    left: sp.Expr, terms: Sequence[sp.Expr], offset: sp.Expr, cast: Cast, by_level: ByLevel = ()
) -> Fields:
    fields = _fields(left, terms, offset, cast, by_level)
    if _fits_anything(fields):
        raise _fitting_anything()
    if (left - offset).as_coeff_Mul()[1] in (term.as_coeff_Mul()[1] for term in terms):
        raise LsqError(
            f"{to_text(left)} is also a term of the right side, so it would fit itself. Leave that term out."
        )
    if not fields["variables"]:
        raise LsqError("The model has no variable. Name them with --variables.")
    return fields


def _fits_anything(fields: Fields) -> bool:
    """Whether nothing was measured on the left, and zeros or a constant term would meet it exactly."""
    left, offset = fields["left"], fields["offset"]
    if names_of(left) & {*fields["variables"]} or offset.free_symbols:
        return False
    return bool(left == offset or not all(term.free_symbols for term in fields["terms"]))


def _fitting_anything() -> LsqError:
    return LsqError(
        "The left side has no variable, and this model fits any data perfectly with its other terms at zero. "
        "Put what was measured on the left, or write a model without a constant, as in 1 = a*x + b*y."
    )


def _fields(left: sp.Expr, terms: Sequence[sp.Expr], offset: sp.Expr, cast: Cast, by_level: ByLevel = ()) -> Fields:
    if len(terms) > limits.COEFFICIENTS or not (terms or cast.searched):
        raise LsqError(f"The model has {len(terms)} coefficients; it needs from 1 to {limits.COEFFICIENTS}.")
    for name, term in zip(cast.coefficients, terms, strict=True):
        if term == 0:
            raise LsqError(f"The term of {name} is zero, so no data can determine it.")
    for part in (left, offset, *terms):
        _require_in_language(part)
    on_right = names_of(*terms, offset) | {category for _, category in by_level}
    inputs = [name for name in cast.variables if name in on_right]
    measured = [name for name in cast.variables if name in names_of(left) - on_right]
    return {
        "left": left,
        "coefficients": tuple(cast.coefficients),
        "terms": tuple(terms),
        "offset": offset,
        "variables": (*inputs, *measured),
        "constants": (*cast.constants, *cast.searched),
        "searched": tuple(cast.searched),
        "by_level": by_level,
    }


def _require_in_language(part: sp.Expr) -> None:
    # SymPy multiplies numbers into sums and branches, which can take them out of range.
    for number in part.atoms(sp.Rational):
        checked(number)
    for node in sp.preorder_traversal(part):
        if not isinstance(node, (*NODES, AppliedUndef)):
            raise LsqError(f"{node} is outside the model language, which has only real functions such as sin.")
