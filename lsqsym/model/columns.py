"""Which of a model's names are columns of a table."""

from collections.abc import Sequence

from lsqsym.errors import LsqError, suggestion
from lsqsym.model.syntax import quoted
from lsqsym.naming import find_name
from lsqsym.wording import abridged

Headers = Sequence[str]


def listed(names: Sequence[str], most: int = 12) -> str:
    return abridged([*map(quoted, names)], most)


def columns_among(names: Sequence[str], headers: Headers) -> set[str]:
    """The names that are columns. In `T = a + b*t`, the column T cannot stand for t as well."""
    found = {name: find_name(name, headers) for name in names}
    return {name for name, header in found.items() if header is not None and (header == name or header not in found)}


def missing_column(name: str, headers: Headers, more: str = "") -> LsqError:
    hint = suggestion(name, headers)
    if name[-1] in "23456789" and name[:-1] in headers:
        hint = f" For a power, write {quoted(name[:-1])}^{name[-1]}."
    if name[0] == "Δ" and name[1:] in headers:
        hint = f" For a difference, write ({quoted(name[1:])} - lag({quoted(name[1:])}, 1))."
    return LsqError(f"The data has no column {quoted(name)}.{hint} Its columns are {listed(headers)}.{more}")


def require_columns(names: Sequence[str], headers: Headers) -> None:
    columns = columns_among(names, headers)
    for name in names:
        if name not in columns:
            raise missing_column(name, headers)
