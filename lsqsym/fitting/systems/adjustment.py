"""What a fit of observation equations found. Surveyors call that an adjustment."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.found import Seen
from lsqsym.fitting.inference.diagnostics import ALONE
from lsqsym.fitting.inference.estimates import defined
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.parts import FittedPart
from lsqsym.tables import SkippedLines


class Adjusted(NamedTuple):
    """One observation."""

    weight: float
    residual: float  # Observed less adjusted.
    unit_error: float  # Of the adjusted value, for a deviation of 1.


def refuse_to_predict() -> NoReturn:
    raise LsqError(
        "Observation equations have no variable to predict from. For a formula of the unknowns, with its error, "
        'use --report "NAME = FORMULA".'
    )


def no_data() -> Seen:
    return Seen(0, SkippedLines(), {}, np.empty((0, 0)), {})


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Adjustment(JointResult):
    """Each equation is a row, so `fitted`, `residuals` and their like are arrays in the order of the equations."""

    adjusted: tuple[Adjusted, ...]
    has_error_bars: bool

    @property
    def absolute(self) -> bool:
        return self.has_error_bars

    @property
    def terms(self) -> dict[str, str]:
        return {}

    @property
    def equation(self) -> str:
        return "; ".join(f"{name} = {value:.15g}" for name, value in self.coefficients.items())

    @property
    def equation_names(self) -> dict[str, str]:
        return {}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {}

    @cached_property
    def observed(self) -> Array:
        return np.array([float(equation.left) for equation in self.model.equations])

    @cached_property
    def residuals(self) -> Array:
        return np.array([each.residual for each in self.adjusted])

    @cached_property
    def fitted(self) -> Array:
        return self.observed - self.residuals

    @cached_property
    def leverage(self) -> Array:
        return np.array([each.weight * each.unit_error**2 for each in self.adjusted])

    @cached_property
    def _part_of(self) -> list[FittedPart]:
        parts = {place: fitted for fitted in self.parts for place in fitted.part.places}
        return [parts[place] for place in range(len(parts))]

    @cached_property
    def equations(self) -> list[dict[str, Any]]:
        """The redundancy is the share of a blunder that would show in its own residual."""
        entries = []
        for k, (weight, residual, unit_error) in enumerate(self.adjusted):
            deviation = self.deviation_of(self._part_of[k])
            redundancy = 1 - float(self.leverage[k]) if self.leverage[k] < ALONE else 0.0
            is_checked = weight and redundancy and deviation
            standardised = residual / deviation * math.sqrt(weight / redundancy) if is_checked else None
            entries.append(
                {
                    "equation": str(self.model.equations[k]),
                    "weight": weight,
                    "observed": float(self.observed[k]),
                    "adjusted": float(self.fitted[k]),
                    "standard_error": defined(deviation * unit_error),
                    "residual": residual,
                    "standardised_residual": defined(standardised),
                    "redundancy": redundancy if weight else None,
                }
            )
        return entries

    @property
    def studentised_residuals(self) -> NoReturn:
        raise LsqError("For observation equations, `equations` has each one's standardised residual and redundancy.")

    cooks_distance = robust_weights = studentised_residuals

    def predict(self, *_: Any, **__: Any) -> NoReturn:
        refuse_to_predict()

    interval = derivative = predict

    def __repr__(self) -> str:
        return f"<lsqsym fit of {self.n} observations: {self.equation}>"
