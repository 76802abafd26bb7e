"""Square brackets that stand inside a formula, where the language has none, and what to write in their place."""

import re
from collections.abc import Callable, Collection, Iterator

import sympy as sp

from lsqsym.errors import LsqError, offering
from lsqsym.model import syntax
from lsqsym.model.declarations import basis_coefficients
from lsqsym.model.expressions import EquationReader
from lsqsym.model.functions import FAMILIES
from lsqsym.model.markers import Spline
from lsqsym.model.notation import plain_equations
from lsqsym.model.text import sum_text

# After an operator, they hold neither a category nor a spline's break points.
_AFTER_OPERATOR = re.compile(r"`[^`]*`|(?P<operator>[-+−–*·×⋅/÷^(=])\s*(?P<brackets>\[(?:[^][]|\[[^][]*\])*\])")
_FAMILY = re.compile(rf"\s*(?:{'|'.join(FAMILIES)})\s*\(")


def refuse_stray_brackets(text: str, coefficients_of: Callable[[str], Collection[str]]) -> None:
    """A model is offered in its place only if that can be read, which `coefficients_of` does."""
    plain = plain_equations(text)
    if not any(_stray_brackets(plain)):
        return
    cause = "Square brackets hold a basis, which must be the whole right side."
    for with_constants in True, False:  # The rest of the model may have a constant already.
        try:
            mended, brought = _without_stray_brackets(plain, with_constants=with_constants)
            coefficients = coefficients_of(mended)
        except LsqError:
            continue
        if {*brought} <= {*coefficients}:
            raise offering(cause, mended)
    raise LsqError(f"{cause} Put every term inside them, as in y = [poly(x, 2), z], or use round ones to group.")


def _stray_brackets(text: str) -> Iterator[re.Match[str]]:
    """All but those of a basis, which is a whole right side."""
    for found in _AFTER_OPERATOR.finditer(text):
        is_basis = found["operator"] == "=" and _next_sign(found) in ("", ";")
        if found["brackets"] and not is_basis:
            yield found


def _without_stray_brackets(text: str, *, with_constants: bool) -> tuple[str, list[str]]:
    """A list of terms becomes their sum, and a lone formula gets round brackets. With the sums' coefficients."""
    brought: list[str] = []
    while found := next(_stray_brackets(text), None):
        inside, coefficients = _as_formula(found["brackets"], re.findall(r"\w+", text), with_constants)
        brought += coefficients
        is_summand = found["operator"] in "+=" and _next_sign(found) in ("", ";", "+", "-")
        if not (is_summand or inside.isidentifier()):
            inside = f"({inside})"
        text = text[: found.start("brackets")] + inside + text[found.end() :]
    return text, brought


def _next_sign(found: re.Match[str]) -> str:
    return found.string[found.end() :].lstrip()[:1]


def _as_formula(brackets: str, taken: list[str], with_constants: bool) -> tuple[str, list[str]]:
    inside = brackets[1:-1].strip()
    if not (_FAMILY.match(inside) or _has_commas(inside)):
        return inside, []
    text = f"y = {brackets}"
    _, basis = syntax.node_children(syntax.parse(text, "equations").children[0])
    terms: list[sp.Expr] = [term for term in EquationReader(text, {}).basis(basis) if with_constants or term != 1]
    splines = [term for term in terms if term.has(Spline)]  # These bring their own coefficients.
    plain = [term for term in terms if term not in splines]
    coefficients = basis_coefficients(None, len(plain), taken)
    return sum_text([*zip(coefficients, plain, strict=True), *(("", term) for term in splines)]), coefficients


def _has_commas(text: str) -> bool:
    """Outside any call."""
    return any(
        text.count("(", 0, comma.start()) == text.count(")", 0, comma.start()) for comma in re.finditer(",", text)
    )
