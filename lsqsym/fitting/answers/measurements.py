"""The noise of a new measurement."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lsqsym.algebra.evaluate import Array, Values
from lsqsym.errors import LsqError
from lsqsym.fitting.answers.predictions import Points, new_table
from lsqsym.fitting.inference.statistics import Statistics
from lsqsym.fitting.weighting import FITTED, Weighting, is_bare, read_weighting
from lsqsym.model import quoted, to_text
from lsqsym.naming import find_name

_REPLICATES = "`replicates"
_AS_GOOD_AS_ZERO = 1e-3  # In standard errors. So small a change moves no interval that is shown.


class UnknownNoiseError(LsqError):
    """The fit was weighted by something that the new points lack."""

    def __init__(self, cause: str, in_python: str = "") -> None:
        super().__init__(f"{cause} {in_python}".strip())
        self.cause = cause


@dataclass(frozen=True)
class Measurement:
    """Its standard deviation is `scale` times that of `weighting`, over the root of the number of replicates."""

    scale: float
    weighting: Weighting | None
    columns: dict[str, Array]  # What it needs besides the points' own values.
    fit: Statistics

    @classmethod
    def of(cls, points: Points, kind: str, weights: Any = None, sigma: Any = None, replicates: Any = 1) -> Self:
        """A "confidence" interval is that of a measurement with no noise."""
        fit, table = points.fit, points.table
        if kind not in ("prediction", "confidence"):
            raise LsqError(f'The kind of interval is "prediction" or "confidence", not {kind!r}.')
        if weights is not None and (sigma is not None or fit.absolute):
            raise LsqError("Give sigma alone here: it is the error bar of each new point.")
        columns = {_REPLICATES: _positive("replicates", replicates, points.count)}
        if kind == "confidence":
            return cls(0.0, None, columns, fit)
        if fit.weighting and fit.absolute and len(fit.weighting.formulas) == 1 and is_bare(sigma):
            sigma = {to_text(fit.weighting.formulas[0][0]): sigma}  # They belong to what the fit's own did.
        own, arrays = read_weighting(fit.model, weights, sigma, table.names)
        columns |= {name: _positive(name[1:-1], array, points.count) for name, array in arrays.items()}
        weighting = own or fit.weighting
        if weighting:
            columns |= _columns_for(weighting, points, columns)
        if weighting and weighting.absolute:
            return cls(1.0, weighting, columns, fit)
        deviation = fit.solved.loss.noise if fit.solved.loss else fit.residual_sd
        return cls(np.nan if deviation is None else deviation, weighting, columns, fit)

    def noise(self, values: Values) -> Any:
        noise = self.scale / np.sqrt(values[_REPLICATES])
        if self.weighting is None:
            return noise
        if self.weighting.follows_fit:
            values = {**values, FITTED.name: self._fitted(values)}
        return noise * self.weighting.deviation(values)

    def _fitted(self, values: Values) -> Array:
        """A fit of counts that is held at zero lies a little below it, where it would have no error bar."""
        fitted = self.fit.curve.at(values)
        if not (fitted < 0).any():
            return fitted
        errors = self.fit.standard_error_at(values, fitted.size)
        return np.where(np.abs(fitted) < _AS_GOOD_AS_ZERO * errors, 0.0, fitted)

    def lacks(self, known: Values) -> list[str]:
        """Variables of the left side, on which the noise depends."""
        names = self.weighting.names if self.weighting else []
        return [name for name in names if name not in known and name not in self.columns]


def _columns_for(weighting: Weighting, points: Points, given: Values) -> dict[str, Array]:
    """Those that its formulas take from the table of new points. A variable may be left out, to be solved for."""
    fit, table = points.fit, points.table
    columns = {}
    for name in weighting.names:
        if name in points.values or name in given:
            continue
        is_variable = name in fit.model.variables
        if find_name(name, table.names):
            column = table.read_with_gaps([name], fit.time_axes)[name]
            if not (is_variable and np.isnan(column).all()):
                columns[name] = column
        elif not is_variable:
            raise _lacking(name, absolute=weighting.absolute)
    if not weighting.follows_fit and set(weighting.names).isdisjoint(fit.model.variables):
        for values in weighting.given({**given, **columns}):
            _positive(str(weighting), values, points.count)
    return columns


def _positive(name: str, given: Any, count: int) -> Array:
    values = new_table({name: given}).read_with_gaps([name], {})[name]
    if len(values) not in (1, count) or (values <= 0).any():
        raise LsqError(f"{name} must hold one positive number, or one for each new point.")
    return np.broadcast_to(values, count)


def _lacking(name: str, *, absolute: bool) -> UnknownNoiseError:
    what, keyword = ("error bar", "sigma=") if absolute else ("weight", "weights=")
    column = "" if name.startswith("(") else f" Give the new points a column {quoted(name)}."
    cause = f"A prediction interval needs each new point's own {what}.{column}"
    return UnknownNoiseError(cause, f'You can also give {keyword}, or use kind="confidence".')
