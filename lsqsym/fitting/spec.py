"""Everything that a user can say about a fit, apart from the data."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from functools import cached_property
from numbers import Real
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.codegen.search import Search
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting import needs
from lsqsym.fitting.inference.distributions import checked_level
from lsqsym.fitting.weighting import sigma_entries
from lsqsym.fitting.where import read_condition
from lsqsym.model import Constants, Model
from lsqsym.model.declarations import given_constants, given_names, name_as_written, words_in
from lsqsym.model.expansion import Levels
from lsqsym.runtime.robust import LOSSES
from lsqsym.tables import ReadOptions
from lsqsym.tables.levels import label_of
from lsqsym.tables.options import Lines

ENGINES = ("numpy", "numba")
READING = tuple(each.name for each in fields(ReadOptions) if each.name not in ("sought", "selection", "new_points"))
_DEFAULT_READING = ReadOptions()

Sigma = str | ArrayLike | Mapping[str, str | ArrayLike]


class FitOptions(TypedDict, total=False):
    """The keywords of every function that fits. `lsqsym.fit` says what they mean."""

    coefficients: Sequence[str] | None
    constants: Constants | None
    variables: Sequence[str] | str | None
    weights: Sigma | None
    sigma: Sigma | None
    where: str | None
    subject_to: Sequence[str] | str | None
    ridge: float | None
    search: Mapping[str, Any] | Sequence[str] | str | None
    loss: str | None
    levels: Mapping[str, Sequence[Any]] | Sequence[str] | str | None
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
    loss: str | None = None
    levels: Levels = field(default_factory=dict)
    exact: bool = False
    engine: str | None = None
    errors: str = "classical"
    error_column: str | None = None  # The COLUMN of ar1:COLUMN or cluster:COLUMN.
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
        if "errors" in given:
            given["errors"], given["error_column"] = read_errors(given["errors"])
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
        needs.refuse_clashes(self.methods)

    @property
    def searched(self) -> tuple[str, ...]:
        return self.search.names if self.search else ()

    @property
    def names_in_formulas(self) -> tuple[str, ...]:
        """Those in the constraints, the weights and the error bars. A constant may stand in these alone."""
        if not self.constants:
            return ()
        bars = (given for _, given in sigma_entries(self.sigma, ()))
        return words_in(text for text in (*self.subject_to, self.weights, *bars) if isinstance(text, str))

    @property
    def cluster(self) -> str | None:
        """The column of clustered errors."""
        return self.error_column if self.errors == "cluster" else None

    @property
    def robust(self) -> bool:
        """Whether the errors are a sandwich, which leaves the coefficients alone."""
        return self.errors not in ("classical", "ar1")

    @cached_property
    def methods(self) -> list[needs.Method]:
        """What is asked for beyond one least-squares fit, as far as that shows without the data."""
        methods = []
        if self.exact:
            methods.append(needs.EXACT)
        if self.errors != "classical":
            methods.append(needs.sandwich(self.errors) if self.robust else needs.AR1)
        if self.loss:
            methods.append(needs.loss(self.loss))
        if self.ridge:
            methods.append(needs.RIDGE)
        if self.search:
            methods.append(needs.search(self.searched))
        return methods


def refuse_unknown(keywords: Iterable[str], known: Collection[str]) -> None:
    for name in keywords:
        if name not in known:
            raise LsqError(f"There is no option {name}.{suggestion(name, known)} The options are {', '.join(known)}.")


def read_errors(errors: str) -> tuple[str, str | None]:
    """The kind of standard errors, by its one name, and any column that they go by."""
    if by_column := re.fullmatch("(ar1|cluster):(.+)", str(errors), re.IGNORECASE):
        return by_column[1].lower(), name_as_written(by_column[2])
    kind = str(errors).lower()
    if not re.fullmatch(r"classical|ar1|robust|hc[0-3]|hac(:\d{1,9})?", kind):
        raise LsqError(
            "--errors is classical, robust (which is hc3), hc0 to hc3, hac, hac:LAGS, cluster:COLUMN, ar1 or "
            f"ar1:COLUMN, not {errors}."
        )
    return "hc3" if kind == "robust" else kind, None


def read_loss(given: Any) -> str:
    if (name := str(given).lower()) not in LOSSES:
        raise LsqError(f"--loss is {' or '.join(LOSSES)}, not {given}.")
    return name


def read_levels(given: Any) -> Levels:
    """From {"g": ["a", "b"]}, or from texts such as "g=a,b"."""
    pairs = given.items() if isinstance(given, Mapping) else (text.partition("=")[::2] for text in _equations(given))
    levels = {}
    for name, listed in pairs:
        cells = next(csv.reader([listed], skipinitialspace=True), []) if isinstance(listed, str) else listed
        labels = tuple(map(label_of, cells)) if isinstance(cells, Iterable) else ()
        if not labels or not all(labels) or len(set(labels)) < len(labels) or name_as_written(name) in levels:
            raise LsqError(f"List each level of {name} once, as in --levels {name}=A,B,C.")
        levels[name_as_written(name)] = labels
    return levels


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
    "loss": read_loss,
    "levels": read_levels,
    "report": _equations,
}
