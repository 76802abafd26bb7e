"""Which names of a model are data, unknowns or constants. The first rule that gives a name decides its role."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from enum import Enum
from typing import NamedTuple

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.columns import listed
from lsqsym.model.markers import Level
from lsqsym.model.written import Written, names_of

COORDINATES = frozenset("xyzt")  # With no data, these are never parameters.
_ONE_LETTER = re.compile(r"[^xyzt]_?\d*")  # A column that is named so may be a coefficient's namesake by chance.


class Role(Enum):
    VARIABLE = "variable"
    UNKNOWN = "unknown"
    CONSTANT = "constant"


class Rule(NamedTuple):
    """The manual prints all but `names`."""

    name: str
    role: Role
    meaning: str
    names: Callable[[Written], Collection[str]]


def _declared_unknowns(written: Written) -> set[str]:
    return written.declared_unknowns


def _declared_variables(written: Written) -> set[str]:
    return {*written.variables, *written.of_rows}


def _left_with_no_data(written: Written) -> set[str]:
    """Something was measured, so a left side that has no known variable is one. A missing column is then reported."""
    known = {*written.variables} or written.columns
    sides = (names_of(each.left) for each in written.equations)
    return {name for names in sides if not names & known for name in names}


def _every_name(written: Written) -> Collection[str]:
    return written.names


def _columns(written: Written) -> set[str]:
    return written.columns


def _columns_as_coefficients(written: Written) -> set[str]:
    """The text may put a column's name where a coefficient stands. Take the reading that can be fitted."""
    headers = {*(written.headers or ())}
    doubtful = ({*written.leading} & written.columns) - (COORDINATES & headers)
    has_unknowns_on_left = not written.on_left <= written.columns | {*written.of_rows}
    if not doubtful or written.coefficients is not None or has_unknowns_on_left:
        return set()

    # The unknowns in each reading. A column B alone does not make a variable of b.
    no_columns = {*written.names} - written.columns - written.on_left - {*written.of_rows}
    by_text = no_columns | doubtful
    by_data = no_columns | (doubtful - headers)
    # In x*b the coefficient is not in its place, so the places tell nothing.
    keeps_places = {*written.split(no_columns)[0]} <= {*written.leading}
    if keeps_places and written.can_fit(by_text):
        if by_text != by_data and written.can_fit(by_data):
            raise _coefficient_or_column(written, by_text, by_data)
        if all(_ONE_LETTER.fullmatch(name) for name in doubtful & headers):
            return doubtful
    return doubtful - headers if written.can_fit(by_data) else set()


def _coefficient_or_column(written: Written, *readings: set[str]) -> LsqError:
    def option(unknowns: set[str]) -> str:
        if coefficients := written.split(unknowns)[0]:
            return f"--coefficients {','.join(coefficients)}"
        return f"--variables {','.join(name for name in written.names if name not in unknowns)}"

    doubtful = written.in_order(readings[0] - readings[1])
    return LsqError(
        f"{listed(doubtful)} could be a coefficient or the column of that name. "
        f"Choose with {' or '.join(map(option, readings))}."
    )


def _observed_unknowns(written: Written) -> set[str]:
    """With numbers alone on the left, or with no letters on the right but x, y, z and t, nothing there is data."""
    on_right = names_of(written.rights)
    is_observations = not written.on_left or on_right <= COORDINATES - written.on_left
    return on_right if len(written.equations) > 1 and is_observations else set()


def _shared_by_sums(written: Written) -> set[str]:
    """What is measured stands in one equation only, so a left side that has no such name holds unknowns."""
    if len(written.equations) == 1 or written.declared_unknowns:
        return set()
    uses = Counter(name for names in written.names_of_each for name in names)
    own = {name for name, count in uses.items() if count == 1}
    if all(names_of(each.left) & own for each in written.equations) or not written.is_linear_on_both_sides:
        return set()
    are_rights_measured = all(each.right.is_Symbol and each.right.name in own for each in written.equations)
    return written.on_left if are_rights_measured else {*written.names}


def _leading(written: Written) -> set[str]:
    if written.coefficients is not None:
        return set()
    if _shared_by_sums(written):
        return set()
    is_system = len(written.equations) > 1
    return {*written.leading} - (COORDINATES | written.on_left if is_system else set())


def beside_inputs(written: Written) -> set[str]:
    """The names that share a call, a power or a denominator with x or t, or with a z beside them."""
    names = {*written.names}
    numbered = {name for name in names if re.fullmatch(r"X|[xX]_?[1-9]\d*", name)}
    inputs = {*written.inputs} or {"x", "t"} & names or numbered or {*written.of_rows} - written.on_left
    beside = set[str]()
    for node in written.rights.atoms(sp.Function, sp.Pow, sp.Min, sp.Max, sp.Rel):
        held = names_of(node)
        if inputs and held & {*inputs, "z"} and not isinstance(node, sp.Piecewise | Level):
            beside |= held
    # In a + b*u + c*sin(u*x), u is a variable.
    terms = (term.as_coeff_Mul()[1] for right in written.rights for term in sp.Add.make_args(right) if term.is_Mul)
    plain = names_of(*(term for term in terms if term.args and all(each.is_Symbol for each in term.args)))
    return (beside & names) - inputs - COORDINATES - plain - written.on_left


def _reference_values(written: Written) -> set[str]:
    """The x0 of x - x0."""
    sums = sp.Tuple(*written.equations).atoms(sp.Add)
    pairs = ((first, second) for total in sums for first in total.args for second in total.args if first.is_Symbol)
    return {(-second).name for first, second in pairs if re.fullmatch(rf"-{re.escape(first.name)}_?\d", str(second))}


DECLARED = (
    Rule("Declared unknown", Role.UNKNOWN, "A name given to `--coefficients` or `--search`", _declared_unknowns),
    Rule(
        "Declared variable",
        Role.VARIABLE,
        "One given to `--variables`, a lag, or a name with the row's index",
        _declared_variables,
    ),
)
_MEASURED = Rule("Measured", Role.VARIABLE, "The names of a left side that has no other variable", _left_with_no_data)
WITH_VARIABLES = (
    _MEASURED,
    Rule("Not declared", Role.UNKNOWN, "Every other name", _every_name),
)
WITH_DATA = (
    Rule(
        "Coefficient's place",
        Role.UNKNOWN,
        "A column's name that starts a term, if the model can be fitted only so. If both readings can, lsqsym asks",
        _columns_as_coefficients,
    ),
    Rule("Column", Role.VARIABLE, "A column's name, up to letter case and spaces", _columns),
    _MEASURED,
    Rule("No column", Role.UNKNOWN, "Every other name", _every_name),
)
WITHOUT_DATA = (
    Rule(
        "Observed",
        Role.UNKNOWN,
        "In several equations, every name opposite numbers alone. So too where the right sides have only x, y, z and t",
        _observed_unknowns,
    ),
    Rule(
        "Shared",
        Role.UNKNOWN,
        "In several plain sums whose left sides share their names, every name but a lone one opposite each sum",
        _shared_by_sums,
    ),
    Rule(
        "First factor",
        Role.UNKNOWN,
        "Each term's first plain factor other than x. In several equations, it is not y, z or t either",
        _leading,
    ),
    Rule(
        "Beside x",
        Role.UNKNOWN,
        "A name, other than y or z, that shares a call, a power or a denominator with x or t",
        beside_inputs,
    ),
    Rule("Reference value", Role.CONSTANT, "The `x0` of `x - x0`", _reference_values),
    Rule("The rest", Role.VARIABLE, "Every other name, such as R in `log(R)`", _every_name),
)


def roles_of(written: Written) -> dict[str, Role]:
    if written.variables:
        rules: tuple[Rule, ...] = WITH_VARIABLES
    else:
        rules = WITHOUT_DATA if written.headers is None else WITH_DATA
    found: dict[str, Role] = {}
    for rule in (*DECLARED, *rules):
        found = dict.fromkeys(rule.names(written), rule.role) | found
    return {name: found[name] for name in written.names}
