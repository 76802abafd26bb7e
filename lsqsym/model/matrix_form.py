"""Least squares written with a matrix and vectors, as in Ax = b and y = Xβ + e. It names no terms."""

import re
from typing import NamedTuple

from lsqsym.model.notation import GREEK, plain

_VECTOR = rf"(?:{GREEK}|[a-zα-ω])\u0302?"
_PRODUCT = rf"(?P<matrix>[A-Z])[*@·]?(?P<unknowns>{_VECTOR})"
_ERRORS = r"(?:\+(?:[eεϵur]|eps|epsilon))?"
_FORMS = (
    rf"{_PRODUCT}=(?P<observed>[by])",
    rf"(?P<observed>b)=(?=A[*@·]?x){_PRODUCT}{_ERRORS}",
    # With any other capital, as in y = Ax, that letter is more likely a coefficient.
    rf"(?P<observed>[yY])\u0302?=(?=X(?![*@·]?[xyzt]\b)){_PRODUCT}{_ERRORS}",
)


class MatrixForm(NamedTuple):
    """observed ≈ matrix · unknowns, in the writer's letters."""

    matrix: str
    unknowns: str
    observed: str


def matrix_form(text: str) -> MatrixForm | None:
    """None for any other model."""
    tight = "".join(plain(text).replace("ŷ", "y").split())
    for form in _FORMS:
        if found := re.fullmatch(form, tight):
            return MatrixForm(found["matrix"], found["unknowns"].removesuffix("\u0302"), found["observed"])
    return None
