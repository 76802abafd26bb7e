"""A fit at new points: values, intervals and derivatives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting.derived import slope_of
from lsqsym.fitting.diagnostics import with_gaps
from lsqsym.fitting.equation import working_terms
from lsqsym.fitting.estimates import Estimates, lengths
from lsqsym.fitting.passes import BLOCK
from lsqsym.fitting.problem import Array
from lsqsym.naming import matching
from lsqsym.tables import Table, open_table
from lsqsym.tables.memory import is_column

_MOST_DERIVATIVES = 10


def new_table(new: Any) -> Table:
    """Any table. In a mapping, a single value stands for every row."""
    if isinstance(new, Mapping):
        single = {name for name, value in new.items() if _is_single(value)}
        count = max((len(new[name]) for name in new.keys() - single if hasattr(new[name], "__len__")), default=1)
        new = {name: _repeated(value, count) if name in single else value for name, value in new.items()}
    return open_table(new)


def _is_single(value: Any) -> bool:
    return isinstance(value, str) or getattr(value, "ndim", int(hasattr(value, "__iter__"))) == 0


def _repeated(value: Any, count: int) -> Any:
    return np.full(count, value) if isinstance(value, np.generic | np.ndarray) else [value] * count


class Points:
    """The rows of a table of new points. Each answer has NaN for a row with a missing input."""

    def __init__(self, fit: Estimates, new: Any) -> None:
        if len(fit.model.inputs) == 1 and is_column(new):
            new = {fit.model.inputs[0]: new}
        self.fit, self.table = fit, new_table(new)
        names = fit.model.inputs or self.table.names[:1]
        if not names:
            raise LsqError("The table of new points has no columns.")
        columns = self.table.read(names, time_axes=fit.time_axes)
        self.inputs = [columns.values[name] for name in fit.model.inputs]
        self.count, self._kept = len(columns.values[names[0]]), columns.kept

    def spaced(self, values: ArrayLike) -> Array:
        return with_gaps(np.full(self.count, values, float), self._kept)

    def fitted(self) -> Array:
        return self.spaced(self.fit.solved.predict(*self.inputs))

    def standard_error(self) -> Array:
        """Of the fitted value."""
        self.fit.refuse_ridge("Standard errors and intervals")
        errors = np.empty(self.count)
        for start in range(0, self.count, BLOCK):
            terms = self.fit.orthonormal_terms(*(column[start : start + BLOCK] for column in self.inputs))
            with np.errstate(all="ignore"):
                errors[start : start + BLOCK] = lengths(terms @ self.fit.spread)
        return self.spaced(errors)

    def noise(self, weights: str | ArrayLike | None = None, sigma: str | ArrayLike | None = None) -> Array | None:
        """The standard deviation of each new measurement. None if the fit had error bars and these rows have none."""
        fit = self.fit
        if weights is not None and (sigma is not None or fit.absolute):
            raise LsqError("Give sigma alone here: it is the error bar of each new point.")
        if weights is None and sigma is None and fit.weighting and matching(fit.weighting, self.table.names):
            weights, sigma = (None, fit.weighting) if fit.absolute else (fit.weighting, None)
        if sigma is not None:
            return self._positive(sigma, "sigma")
        if fit.absolute:
            return None
        deviation = np.nan if fit.residual_sd is None else fit.residual_sd
        return deviation / np.sqrt(self._positive(1.0 if weights is None else weights, "weights"))

    def _positive(self, given: str | ArrayLike, label: str) -> Array:
        table, name = (self.table, given) if isinstance(given, str) else (new_table({label: given}), label)
        column = table.read([name])
        values = with_gaps(column.values[name], column.kept)
        if len(values) not in (1, self.count if self._kept is None else len(self._kept)) or (values <= 0).any():
            raise LsqError(f"{name} must hold one positive number, or one for each new point.")
        return values

    def interval(self, noise: Array | float, level: float | None) -> tuple[Array, Array]:
        fitted, half = self.fitted(), self.fit.reach(level) * np.hypot(self.standard_error(), noise)
        with np.errstate(invalid="ignore"):
            return fitted - half, fitted + half

    def derivative(self, by: str | None, order: int) -> Array:
        model, solved = self.fit.model, self.fit.solved
        if by is None and len(model.inputs) == 1:
            by = model.inputs[0]
        if by is None or by not in model.inputs:
            hint = suggestion(by or "", model.inputs)
            raise LsqError(f"Differentiate by one of the model's inputs: by= {', '.join(model.inputs)}.{hint}")
        if order not in range(1, _MOST_DERIVATIVES + 1):
            raise LsqError(f"The order of a derivative is a whole number from 1 to {_MOST_DERIVATIVES}, not {order}.")
        # The origins stay symbols, or SymPy would multiply them out and lose the digits that they save.
        origins = [sp.Dummy() for _ in solved.origin[:-1]]
        terms = working_terms(model, lambda place, factor: factor - origins[place])
        numbers = [sp.Dummy() for _ in terms]
        curve = sp.Add(*map(sp.Mul, numbers, terms), model.offset)
        symbols = (*map(sp.Symbol, model.inputs), *origins, *numbers)
        slope = slope_of(curve, symbols, sp.Symbol(by), int(order))
        return self.spaced(slope(*self.inputs, *solved.origin[:-1], *solved.multipliers[: len(terms)]))
