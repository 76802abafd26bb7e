"""SymPy equations → a Model. A product has no first factor there, so the roles have a plainer rule than in text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.building import fields_from_written
from lsqsym.model.columns import listed
from lsqsym.model.declarations import Constants, declared_names, own_symbols, plain_expression, split_constants
from lsqsym.model.functions import checked
from lsqsym.model.model import Model
from lsqsym.model.special import with_own_special
from lsqsym.model.written import Sides, Written, names_of

_USUAL_DATA = re.compile(r"[xyzt]|[xX](?:_?[1-9]\d*)?")


def model_of_equations(
    given: Any, coefficients: Sequence[str] | None, constants: Constants | None, variables: Sequence[str] | None
) -> Model:
    """From an Eq, or several. The model is in plain symbols, and its `symbols` are the user's."""
    equations = [*given] if isinstance(given, list | tuple | sp.Tuple) else [given]
    if not equations or not all(isinstance(each, sp.Eq) for each in equations):
        raise LsqError(
            f'A model is text such as "y = a + b*x", an Eq such as sympy.Eq(y, a + b*x), or a list of Eqs, '
            f"not {given!r}."
        )
    labels = _labels(sp.Tuple(*equations))
    own = [side.xreplace(labels) for equation in equations for side in equation.args]
    symbols = own_symbols(own)
    symbolic, values = split_constants(constants, sorted(names_of(*own)))
    fixed = {sp.Symbol(name): value for name, value in values.items()}
    plain = [checked(with_own_special(plain_expression(side).xreplace(fixed))) for side in own]
    sides = [*map(Sides, plain[::2], plain[1::2])]

    names_of_each = [_names_in_order(each, symbolic) for each in sides]
    names = [name for each in names_of_each for name in each]
    written = Written(
        sides,
        names_of_each,
        leading=(),
        inputs=(),
        of_rows=names_of(*labels.values()),
        headers=None,
        coefficients=None if coefficients is None else declared_names(coefficients, names, "coefficient"),
        variables=declared_names(variables or (), names, "variable"),
        searched=(),
    )
    if coefficients is None and not variables:
        written = _with_usual_roles(written)
    fields, readings = fields_from_written(written, symbolic)
    common = {"values": tuple(values.items()), "undecided": None}
    parts = tuple(Model.from_fields(**each, **common) for each in fields.pop("equations", ()))
    return Model.from_fields(**fields, **common, equations=parts, readings=tuple(readings), symbols=symbols)


def _labels(equations: sp.Tuple) -> dict[sp.Indexed, sp.Symbol]:
    """The x of each x[i]."""
    indexed = equations.atoms(sp.Indexed)
    indices = {index for each in indexed for index in each.indices}
    is_row = all(isinstance(index, sp.Symbol | sp.Idx) for index in indices) and len(indices) <= 1
    labels = {each: each.base.label for each in indexed}
    if not is_row or any(each.rank > 1 for each in indexed):
        raise LsqError("In an Eq, the only index can be the row's, as in x[i]. Use a symbol for anything else.")
    return labels


def _names_in_order(sides: Sides, symbolic: Sequence[str]) -> list[str]:
    """Those of the right side first, and a2 before a10."""

    def natural(name: str) -> list[str | int]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]

    names = (*sorted(names_of(sides.right), key=natural), *sorted(names_of(sides.left), key=natural))
    return [name for name in dict.fromkeys(names) if name not in symbolic]


def _with_usual_roles(written: Written) -> Written:
    """The data is what has an index, or else x, y, z, t and the x1, x2 …, with the left side. The rest is unknown."""
    if len(written.equations) > 1 and all(left.is_number or right.is_number for left, right in written.equations):
        return replace(written, coefficients=written.names)  # Observations that are numbers.
    known = {*written.of_rows} or {name for name in written.names if _USUAL_DATA.fullmatch(name)}
    lefts = (names_of(each.left) for each in written.equations)
    data = known | {name for names in lefts if not names & known for name in names}
    unknowns = [name for name in written.names if name not in data]
    if unknowns and not written.of_rows and not written.can_fit(unknowns):
        raise LsqError(
            f"It is unclear which of {listed(unknowns)} are to be fitted. Name those with coefficients=, or the data "
            "with variables=."
        )
    return replace(written, variables=written.in_order(data))
