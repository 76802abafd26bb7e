"""Everything that a user can say about a fit, apart from the data."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from numbers import Real
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.codegen.search import Search
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting.distributions import checked_level
from lsqsym.fitting.weighting import holds_arrays
from lsqsym.fitting.where import read_condition
from lsqsym.model import Constants, Model
from lsqsym.model.declarations import given_constants, given_names
from lsqsym.tables import ReadOptions
from lsqsym.tables.options import Lines

ENGINES = ("numpy", "numba")
READING = tuple(each.name for each in fields(ReadOptions) if each.name not in ("sought", "selection"))
_DEFAULT_READING = ReadOptions()

Sigma = str | ArrayLike | Mapping[str, str | ArrayLike]


class FitOptions(TypedDict, total=False):
    """The keywords of every function that fits. `lsqsym.fit` says what they mean."""

    coefficients: Sequence[str] | None
    constants: Constants | None
    variables: Sequence[str] | str | None
    weights: str | ArrayLike | None
    sigma: Sigma | None
    where: str | None
    subject_to: Sequence[str] | str | None
    ridge: float | None
    search: Mapping[str, Any] | Sequence[str] | str | None
    exact: bool
    engine: str | None
    errors: str
    level: float | None
    report: Sequence[str] | str | None

    sheet: str | int | None
    columns: str | Sequence[str] | None
    missing: str | float | Sequence[str | float] | None
    decimal: str | None
    date_order: str | None
    time_unit: str | None
    time_origin: str | date | np.datetime64 | None
    separator: str | None
    header_line: int | None
    encoding: str | None
    skip: Lines
    keep: Lines
    clock: str | None


@dataclass(frozen=True, eq=False)
class FitSpec:
    """Whatever is wrong in itself is refused here, before any data is read."""

    model: Model | str
    coefficients: tuple[str, ...] | None = None
    constants: Constants | None = None
    variables: tuple[str, ...] | None = None
    weights: str | ArrayLike | None = None
    sigma: Sigma | None = None
    where: str | None = None
    subject_to: tuple[str, ...] = ()
    ridge: float | None = None
    search: Search | None = None
    exact: bool = False
    engine: str | None = None
    errors: str = "classical"
    level: float | None = None  # None is 0.95, and asks for no intervals in a table of fits.
    report: tuple[str, ...] = ()
    reading: ReadOptions = _DEFAULT_READING

    @classmethod
    def of(cls, model: Model | str, options: Mapping[str, Any]) -> Self:
        """From the keywords of FitOptions, in any of the forms that they allow. None stands for the default."""
        refuse_unknown(options, FitOptions.__annotations__)
        given = {name: value for name, value in options.items() if value is not None}
        reading = {name: given.pop(name) for name in options if name in READING and name in given}
        if "where" in given:
            reading["selection"] = read_condition(given["where"])
        if reading:
            given["reading"] = ReadOptions(**reading)
        for name in given.keys() & _READERS.keys():
            given[name] = _READERS[name](given[name])
        return cls(model, **given)

    def __post_init__(self) -> None:
        if self.engine not in (None, *ENGINES):
            raise LsqError(f"There is no engine {self.engine}. Choose from {', '.join(ENGINES)}.")
        if self.level is not None:
            checked_level(self.level)
        if self.weights is not None and self.sigma is not None:
            raise LsqError("Give weights or sigma, not both: a weight is 1/sigma².")
        if self.robust and self.ridge:
            raise biased("Robust errors")
        if self.search and self.ridge:
            raise LsqError(
                f"A search for {self._sought} cannot go with a ridge penalty, which would favour values that make the "
                "terms large."
            )
        if self.search and self.exact:
            raise LsqError(f"A search for {self._sought} has no exact answer in fractions. Fix it with --const.")

    @property
    def _sought(self) -> str:
        return ", ".join(self.searched)

    @property
    def searched(self) -> tuple[str, ...]:
        return self.search.names if self.search else ()

    @property
    def robust(self) -> bool:
        return self.errors != "classical"

    @property
    def can_stream(self) -> bool:
        """Whether the sums of one chunk after another are enough. An array of weights needs all the rows at once."""
        return not (self.search or self.exact or holds_arrays(self.weights, self.sigma))

    @property
    def is_plain(self) -> bool:
        """Whether the linear fit and its classical errors are all that is asked for."""
        return not (self.search or self.exact or self.robust or self.report or self.level)


def refuse_unknown(keywords: Iterable[str], known: Collection[str]) -> None:
    for name in keywords:
        if name not in known:
            raise LsqError(f"There is no option {name}.{suggestion(name, known)} The options are {', '.join(known)}.")


def biased(wanted: str) -> LsqError:
    return LsqError(f"{wanted} do not hold under a ridge penalty, which biases the fit. Leave out the ridge.")


def read_errors(errors: str) -> str:
    """The kind of standard errors, by its one name."""
    if not re.fullmatch(r"classical|robust|hc[0-3]|hac(:\d{1,9})?", kind := str(errors).lower()):
        raise LsqError(f"--errors is classical, robust (which is hc3), hc0 to hc3, hac or hac:LAGS, not {errors}.")
    return "hc3" if kind == "robust" else kind


def _ridge(given: Any) -> float:
    if not isinstance(given, Real) or not 0 <= float(given) < math.inf:
        raise LsqError(f"ridge must be a finite number, zero or more, such as 0.5, not {given!r}.")
    return float(given)


def _equations(given: Any) -> tuple[str, ...]:
    texts = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if given == "":
        return ()
    if not all(isinstance(text, str) for text in texts):
        raise LsqError(f'subject_to and report each take a list of equations, such as ["c = 2*b"], not {given!r}.')
    return texts


# Each brings a keyword's value to the one form that the spec holds.
_READERS: dict[str, Any] = {
    "coefficients": given_names,
    "variables": given_names,
    "constants": lambda given: dict(given_constants(given)),
    "subject_to": _equations,
    "ridge": _ridge,
    "search": lambda given: Search.of(given) if given else None,
    "errors": read_errors,
    "report": _equations,
}
