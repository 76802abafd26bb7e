"""Readings of a model that are more likely a slip than meant. Each is refused with its mend."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from string import ascii_lowercase

import sympy as sp

from lsqsym.errors import LsqError, offering
from lsqsym.model.columns import Headers, listed, missing_column, require_columns
from lsqsym.model.markers import BSpline
from lsqsym.model.notation import GREEK
from lsqsym.model.roles import COORDINATES, beside_inputs
from lsqsym.model.sphere_form import refuse_other_form_of_sphere
from lsqsym.model.syntax import quoted
from lsqsym.model.text import sum_text, to_text
from lsqsym.model.written import Written, names_of
from lsqsym.naming import find_name

_NEARLY_EQUAL = 0.85  # By difflib's ratio: about one wrong letter in six.
_MOST_JOINED_LETTERS = 3  # As in mgh. A longer name is a word.
_USUAL_UNKNOWNS = frozenset("abchk")
_USUAL_PARAMETER = re.compile(rf"[cdkmnpABCK]|[^\W\dxX]_?\d|[xX]_?0|[α-ω]|{GREEK}")


def query_names(written: Written, unknowns: Collection[str]) -> None:
    """Doubts about which names are data. --variables settles them all."""
    if written.variables:
        pass
    elif written.headers is None:
        _query_left_side(written, unknowns)
    else:
        require_columns(
            [name for name in written.in_order(written.on_left) if name not in (*unknowns, *written.of_rows)],
            written.headers,
        )
        _query_near_misses(written, unknowns, written.headers)
        _query_parameters(written, unknowns, written.headers)
    is_guess = written.headers is None and not written.variables and not written.declared_unknowns
    if not unknowns or (is_guess and {*unknowns} <= COORDINATES and len(written.equations) == 1):
        raise _without_coefficients(written)
    if is_guess:
        _query_usual_unknowns(written, unknowns)


def query_terms(written: Written, coefficients: Sequence[str], parameters: Sequence[str]) -> None:
    """Unknowns that no data could determine, which are likely something else."""
    _require_distinct(written, coefficients)
    is_open = written.coefficients is None and not written.variables and bool(written.on_left)
    if is_open:
        _query_products(written, [*coefficients, *parameters])
    scaling = written.only_scaling(coefficients, parameters)
    _refuse_scaled_spline(written, scaling)
    if parameters and written.headers is not None and not written.variables:
        surplus = {*scaling, *written.lumped(coefficients, parameters)} - written.declared_unknowns
        if surplus & {*parameters}:
            raise _missing_among(_likeliest_variables(written, surplus, coefficients), written.headers)
    if scaling:
        raise _only_scales(_likeliest_variables(written, scaling, coefficients)[-1])
    if is_open and written.headers is not None:
        _query_lone_column(written, coefficients, written.headers)


def _query_left_side(written: Written, unknowns: Collection[str]) -> None:
    """With no variable on the right, as in P*V^k = C, nothing shows which names on the left are data."""
    for left, right in written.equations:
        in_exponents = names_of(*(power.exp for power in left.atoms(sp.Pow)))
        names = written.in_order(names_of(left) - {*unknowns})
        is_crowded = len(names) > 2 and not {*names} <= COORDINATES  # As in a*x + b*y = c, but not x*y*z = c.
        if names_of(right) <= {*unknowns} and (is_crowded or (in_exponents and len(names) > 1)):
            joined = [name for name in names if len(name) == 2 and name.isalpha()]
            letters = f" If {joined[0]} is a product, name its letters." if joined else ""
            raise LsqError(
                f"In {to_text(left)}, it is unclear which of {listed(names)} are data. Name all the data with "
                f"--variables, in the order of a point's values. The rest are then fitted.{letters}"
            )


def _query_usual_unknowns(written: Written, unknowns: Collection[str]) -> None:
    """Beside x and y, the k of y - k = a*x^2 is seldom data. Nor is the a of log(y) = log(a) + b*x."""
    if not {"x", "y"} <= {*written.names}:
        return
    terms = (term for right in written.rights for term in sp.Add.make_args(right))
    without_unknown = names_of(*(term for term in terms if not names_of(term) & {*unknowns}))
    if doubtful := written.in_order((written.on_left | without_unknown) & _USUAL_UNKNOWNS - {*unknowns}):
        raise LsqError(f"Is {doubtful[0]} to be fitted? Name all the data, as in --variables x,y. The rest is fitted.")


def _query_near_misses(written: Written, unknowns: Collection[str], headers: Headers) -> None:
    used = {find_name(name, headers) for name in written.names}
    unused = {header.casefold(): header for header in headers if header not in used}
    for name in written.in_order({*unknowns} - written.declared_unknowns - written.columns):
        if len(name) > 2 and (near := get_close_matches(name.casefold(), unused, 1, _NEARLY_EQUAL)):
            raise LsqError(
                f"The data has no column {quoted(name)}. Did you mean {quoted(unused[near[0]])}? "
                f"If {quoted(name)} is to be fitted, say so with --coefficients or --variables."
            )


def _query_parameters(written: Written, unknowns: Collection[str], headers: Headers) -> None:
    """A name that stands where a parameter would, and matches a column only up to case or spaces."""
    loosely_matched = written.columns - {*headers, *unknowns}
    if written.coefficients is not None or loosely_matched & written.on_left or not loosely_matched:
        return
    if doubtful := beside_inputs(written) & loosely_matched:
        name = min(doubtful)
        column = quoted(str(find_name(name, headers)))
        raise LsqError(f"Is {name} a parameter, or the column {column}? Name the data with --variables.")


def _without_coefficients(written: Written) -> LsqError:
    refuse_other_form_of_sphere(written, written.equations[0])
    cause = "The model has no coefficient to fit. Name the data with --variables, or the unknowns with --coefficients"
    if written.headers is None and _USUAL_UNKNOWNS & {*written.names}:  # More coefficients would leave those as data.
        return LsqError(f"{cause}.")
    taken = (*written.names, *(written.headers or ()), *COORDINATES, "e")
    letters = (letter for letter in ascii_lowercase if letter not in taken)

    def first_name(term: sp.Expr) -> int:
        return min(map(written.names.index, written.in_order(names_of(term))), default=0)

    def mended(left: sp.Expr, right: sp.Expr) -> str:
        terms = sorted((term for term in sp.Add.make_args(right) if not term.is_number), key=first_name)
        constant = [] if left.is_number else [sp.S.One]  # It would fit a constant left side by itself.
        return f"{to_text(left or sp.S.One)} = {sum_text(zip(letters, [*constant, *terms], strict=False))}"

    return offering(f"{cause}, or give each term one.", "; ".join(mended(*sides) for sides in written.equations))


def _require_distinct(written: Written, coefficients: Sequence[str]) -> None:
    alike = written.alike(coefficients)
    terms = {*written.rights[0].args}
    if not alike or not all({sp.Symbol(name), -sp.Symbol(name)} & terms for name in alike):
        return
    if words := [name for name in alike if _may_be_product(written, name)]:
        mend = f"If {words[-1]} is a product, write {words[-1][0]}*{words[-1][1:]}."
    elif written.headers is not None:
        name = _likeliest_variables(written, alike, alike)[-1]
        (other,) = {*alike} - {name}
        raise missing_column(name, written.headers, f" As a coefficient it would only repeat {other}.")
    else:
        mend = "Leave one out."
    raise LsqError(f"{' and '.join(map(quoted, alike))} are both constants. {mend}")


def _may_be_product(written: Written, name: str) -> bool:
    """With data, splitting a name helps only if that lays bare a column."""
    if not name.isalpha() or len(name) == 1:
        return False
    pieces = [name[1:], *name] if len(name) <= _MOST_JOINED_LETTERS else [name[1:]]
    return written.headers is None or any(find_name(piece, written.headers) for piece in pieces)


def _may_hide_variable(written: Written, name: str, unknowns: Collection[str]) -> bool:
    """Whether it is a few letters, such as IR, in a lone equation whose right side has no variable."""
    is_short = name.isalpha() and 1 < len(name) <= _MOST_JOINED_LETTERS and name not in (*GREEK.split("|"), "avg")
    return is_short and len(written.equations) == 1 and names_of(written.rights) <= {*unknowns}


def _query_products(written: Written, unknowns: Sequence[str]) -> None:
    """A name such as IR or VmaxS, that the text gives no way to split."""
    inputs = written.in_order(names_of(written.rights) - {*unknowns})
    for name in unknowns:
        if not name.isalpha() or name in written.searched:
            continue
        if endings := [each for each in inputs if each[0].isupper() and name.endswith(each)]:
            product = f"{name.removesuffix(endings[0])}*{endings[0]}"
        elif _may_hide_variable(written, name, unknowns) and _may_be_product(written, name):
            product = "*".join(name)
        else:
            continue
        columns = f" The columns are {listed(written.headers)}." if written.headers else ""
        raise LsqError(f"Is {name} a product? Write {product}, or keep it whole with --coefficients.{columns}")


def _query_lone_column(written: Written, coefficients: Sequence[str], headers: Headers) -> None:
    for name in coefficients:
        if name not in written.declared_unknowns and _may_hide_variable(written, name, coefficients):
            raise missing_column(name, headers, " If it is to be fitted, say so with --coefficients.")


def _missing_among(names: Sequence[str], headers: Headers) -> LsqError:
    """A name that the data lacks is read as an unknown. That shows where there is one unknown too many."""
    *others, last = names
    if others:
        cause = (
            f"The data has no column {listed(others)} or {quoted(last)}. Its columns are {listed(headers)}. "
            "As unknowns, no data could determine them all."
        )
    else:
        cause = f"{missing_column(last, headers)} As an unknown, no data could determine it."
    return LsqError(f"{cause} For a known number, give --const {last}=VALUE.")


def _likeliest_variables(written: Written, names: Collection[str], coefficients: Collection[str]) -> list[str]:
    """Of the a, b and t in a*exp(-b*t), it is t. Several may be equally likely."""

    def signs(name: str) -> tuple[int, ...]:
        """The surest first."""
        return (
            name in COORDINATES,
            name not in ("a", "b"),
            name not in coefficients,
            not _USUAL_PARAMETER.fullmatch(name),
            written.rights.count(sp.Symbol(name)),
        )

    best = max(map(signs, names))
    return [name for name in written.in_order(names) if signs(name) == best]


def _refuse_scaled_spline(written: Written, scaling: Collection[str]) -> None:
    terms = [term for term in sp.Add.make_args(written.rights[0]) if term.has(BSpline)]
    if {*scaling} & names_of(*terms) - names_of(*written.rights.atoms(BSpline)):
        raise LsqError("A spline brings its own coefficients. Write it without one, as in y = spline(x, 10) + b*z.")


def _only_scales(name: str) -> LsqError:
    return LsqError(
        f"As an unknown, {quoted(name)} would only scale a coefficient, so no data could determine it. "
        f"Give --const {name}=VALUE, or make it a variable."
    )
