"""Writes lags and means as a book does."""

from dataclasses import replace
from typing import Any

import sympy as sp

from lsqsym.lesson.maths import Call, Math, Number, less, negated, word
from lsqsym.lesson.notation import Notation
from lsqsym.model import Model


class BorrowedNotation(Notation):
    """Beside a lag, every variable needs its row. `index` stands for that where none is given."""

    def __init__(self, *arguments: Any, model: Model, index: Math, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._lags = {sp.Symbol(lag.name): lag for lag in model.lags}
        self._means = {sp.Symbol(mean.name): mean for mean in model.means}
        self._index = index if model.lags else None

    def _factor(self, node: sp.Basic, row: Math | None) -> Math:
        if lag := self._lags.get(node):
            return self.subscripted(self.name(sp.Symbol(lag.column)), _earlier(row or self._index, lag.steps))
        if mean := self._means.get(node):
            return self._mean_of(mean.of)
        return super()._factor(node, row or self._index)

    def _mean_of(self, formula: sp.Expr) -> Math:
        """A bar fits over one letter."""
        lag = self._lags.get(formula)
        name = self.name(sp.Symbol(lag.column) if lag else formula) if formula.is_Symbol else None
        if name is None or name.style != "letter":
            return Call(word("mean"), self(formula))
        return self.subscripted(replace(name, accent="bar"), _earlier(None, lag.steps) if lag else None)


def _earlier(row: Math | None, steps: int) -> Math:
    if row is None:
        return negated(Number(str(steps)))
    if not isinstance(row, Number):
        return less(row, Number(str(steps)))
    place = int(row.text) - steps
    return Number(str(place)) if place >= 0 else negated(Number(str(-place)))


def clock_letter(model: Model) -> str:
    """The letter that the lags were written with, which then counts the rows. Empty if there is none."""
    clocks = {lag.clock for lag in model.lags if lag.clock and len(lag.clock) == 1}
    return "".join(sorted(clocks - {"j", "n"})[:1])  # Those two number the terms and count the rows.
