"""Names whose values come from other rows of the data: lags and means."""

import re
from typing import NamedTuple

import sympy as sp

from lsqsym.model.text import Verbatim, to_text

ALL_ROWS = "all"  # In lag(y, 1, all). A column of that name is written in backticks there.


class Lag(NamedTuple):
    """A variable of the model that is a column's value some rows before."""

    name: str  # Such as y_lag1.
    column: str
    steps: int
    within: tuple[str, ...] = ()  # Columns whose groups it stays within, as i is in y_{i,t-1}.
    clock: str | None = None  # The index that it was written with, as t is in y_{t-1}.
    interval: float | None = None  # One step of the clock, once a fit has found it. Dates count in seconds.
    across: bool = False  # Whether the model says that no label parts the rows, as lag(y, 1, all) does.

    @property
    def names_its_series(self) -> bool:
        return self.across or bool(self.within)

    @property
    def call(self) -> sp.Expr:
        """As the model language writes it."""
        labels = [Verbatim(f"`{name}`") if name == ALL_ROWS else sp.Symbol(name) for name in self.within]
        series = [Verbatim(ALL_ROWS)] if self.across else labels
        return sp.Function("lag")(sp.Symbol(self.column), self.steps, *series)

    @property
    def distance(self) -> str:
        """How far back it goes, in words."""
        rows = "one row before" if self.steps == 1 else f"{self.steps:,} rows before"
        return f"{rows}, among the rows with the same {' and '.join(self.within)}" if self.within else rows


class Mean(NamedTuple):
    """A constant of the model that is the weighted mean of a formula over the fitted rows."""

    name: str  # Such as x_mean.
    of: sp.Expr

    @property
    def call(self) -> sp.Expr:
        """As the model language writes it."""
        return sp.Function("mean")(self.of)


def name_of_mean(of: sp.Expr) -> str:
    return "_".join([*re.findall(r"[^\W_]+", to_text(of)), "mean"])


def no_lag(rows: int) -> str:
    """What a report or a lesson says of such rows."""
    where = "at the start of a series, or after a gap"
    if rows == 1:
        return f"1 row has no lag, and is left out: it lies {where}."
    return f"{rows:,} rows have no lag, and are left out: they lie {where}."
