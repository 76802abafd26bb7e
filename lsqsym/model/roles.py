"""Decides which names of a model are its coefficients."""

from collections.abc import Callable, Sequence

from lsqsym.errors import LsqError, suggestion
from lsqsym.model.syntax import quoted
from lsqsym.naming import find_name

Headers = Sequence[str]


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(map(quoted, names[:most])) + (", …" if len(names) > most else "")


def columns_among(names: Sequence[str], headers: Headers) -> set[str]:
    """The names that are columns. In `T = a + b*t`, the column T cannot stand for t as well."""
    found = {name: find_name(name, headers) for name in names}
    return {name for name, header in found.items() if header is not None and (header == name or header not in found)}


def missing_column(name: str, headers: Headers, more: str = "") -> LsqError:
    hint = suggestion(name, headers)
    return LsqError(f"The data has no column {quoted(name)}.{hint} Its columns are {listed(headers)}.{more}")


def choose_coefficients(
    names: Sequence[str], by_text: Sequence[str], headers: Headers, can_fit: Callable[[Sequence[str]], bool]
) -> Sequence[str]:
    """Take the reading that can be fitted: by the text, or by the data's columns."""
    columns = columns_among(names, headers)
    # A column B does not make the coefficient b a variable, unless nothing else can be fitted.
    by_data = [name for name in names if name not in columns or (name in by_text and name not in headers)]
    loosely = [name for name in names if name not in columns]

    def fits(reading: Sequence[str]) -> bool:
        return bool(reading) and set(names) <= columns | set(reading) and can_fit(reading)

    if fits(by_text) and fits(by_data) and set(by_text) != set(by_data):
        both = [name for name in by_text if name not in by_data]
        raise LsqError(
            f"{listed(both)} could be a coefficient or the column of that name. "
            f"Choose with --coefficients {','.join(by_text)} or --coefficients {','.join(by_data)}."
        )
    if reading := next(filter(fits, (by_text, by_data, loosely)), None):
        return reading
    if name := next((name for name in loosely if name not in by_text), None):
        if name == "e":
            raise missing_column(name, headers, " For e to the power u, write exp(u).")
        raise missing_column(
            name,
            headers,
            f" If {quoted(name)} is a parameter, the model is not linear in it: "
            f"give --const {name}=VALUE or --search {name}=LOW:HIGH.",
        )
    return by_text
