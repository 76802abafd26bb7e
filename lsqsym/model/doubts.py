"""Readings of a model that are more likely a slip than meant. Each is refused with its mend."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from string import ascii_lowercase

import sympy as sp

from lsqsym.errors import LsqError, NeedsValueError, offering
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
_USUAL_UNKNOWNS = frozenset("abchk")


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
    if written.coefficients is None and not written.variables and written.on_left:
        _query_products(written, [*coefficients, *parameters])
    if scaling := written.only_scaling(coefficients, parameters):
        raise _only_scales(written, _likeliest_variable(written, scaling))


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
    if words := [name for name in alike if name.isalpha() and len(name) > 1]:
        mend = f"If {words[-1]} is a product, write {words[-1][0]}*{words[-1][1:]}."
    elif written.headers is not None:
        raise missing_column(alike[1], written.headers, f" As a coefficient it would only repeat {alike[0]}.")
    else:
        mend = "Leave one out."
    raise LsqError(f"{' and '.join(map(quoted, alike))} are both constants. {mend}")


def _query_products(written: Written, unknowns: Sequence[str]) -> None:
    """A name such as IR or VmaxS, that the text gives no way to split."""
    inputs = written.in_order(names_of(written.rights) - {*unknowns})
    for name in unknowns:
        if not name.isalpha() or name in written.searched:
            continue
        if endings := [each for each in inputs if each[0].isupper() and name.endswith(each)]:
            product = f"{name.removesuffix(endings[0])}*{endings[0]}"
        elif (
            not inputs and 1 < len(name) < 4 and name not in (*GREEK.split("|"), "avg") and len(written.equations) == 1
        ):
            product = "*".join(name)
        else:
            continue
        columns = f" The columns are {listed(written.headers)}." if written.headers else ""
        raise LsqError(f"Is {name} a product? Write {product}, or keep it whole with --coefficients.{columns}")


def _likeliest_variable(written: Written, names: Sequence[str]) -> str:
    """Of the b and t in exp(-b*t), the missing column is t: a variable is such a letter, or else is written last."""
    return written.in_order({*names} & COORDINATES or {*names})[-1]


def _only_scales(written: Written, name: str) -> LsqError:
    headers, splines = written.headers, written.rights.atoms(BSpline)
    if headers is not None and name in names_of(*splines):
        return missing_column(name, headers)
    if splines:
        return LsqError("A spline brings its own coefficients. Write it without one, as in y = spline(x, 10) + b*z.")
    cause = "would only scale a coefficient, so no data could determine it"
    if headers is None or written.variables or name in written.declared_unknowns:
        return NeedsValueError(
            f"As an unknown, {quoted(name)} {cause}. Give --const {name}=VALUE, or make it a variable."
        )
    return NeedsValueError(
        f"{missing_column(name, headers)} As a parameter it {cause}. To fix it, give --const {name}=VALUE."
    )
