"""Holds a search to the conditions for a minimum, worked out in 150 digits.

One precise Gauss-Newton step from its answer must leave alone the digits that it claims, and S_r must be no lower on
either side. S_r, the predictions and the standard errors must be those at that answer. The slopes here are differences
of the model's own terms, so nothing is shared with the generated derivatives.
"""

import decimal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.codegen.checking.comparisons import (
    LEAST_PREDICTION_LEEWAY,
    ROUNDING,
    SPECK,
    claimed_error,
    compare_digits,
    compare_predictions,
    compare_s_r,
    compare_standard_errors,
    digits_of,
)
from lsqsym.codegen.checking.harness import Agreement, Example, Verdict, run_check
from lsqsym.codegen.checking.reference import (
    DIGITS,
    NEGLIGIBLE_SHARE,
    Reference,
    Solver,
    precise_columns,
    reference_fit,
)
from lsqsym.codegen.checking.samples import Rows, Sample
from lsqsym.codegen.checking.search_samples import search_samples
from lsqsym.codegen.python.loading import called
from lsqsym.codegen.search.corners import corners_of
from lsqsym.codegen.search.request import Search
from lsqsym.codegen.search.source import printer_of
from lsqsym.codegen.search.widths import widths_of
from lsqsym.codegen.special import most_roundings
from lsqsym.codegen.targets import Array
from lsqsym.model import Model

_MOST_ROWS = 2_000  # The terms are worked out in 150 digits three more times for each parameter.

# The code's terms are rounded at the parameters that it found, so it keeps less than a linear fit does.
_PART_OF_RESIDUAL = 1e-6
_PART_OF_RESPONSE = 1e-12  # For a close fit, whose residuals are mostly that rounding.
_PART_OF_ERRORS = 1e-4  # They come from slopes, which may be a step behind the answer.
_PREDICTION_SPARE_DIGITS = 2  # A parameter's error is magnified by the term that it is in.
_SHARE_OF_ERROR = 1e-3  # On another machine, a descent may stop this share of a standard error away.

_LEAST_STEP = 1e-100  # For a slope at zero. It leaves the difference 50 digits.
_NEIGHBOUR = 0.01  # In standard errors: past where a descent stops, and short of any other minimum.
_LEAST_MOVE = 1e-13  # As a part of the parameter. A nearer neighbour is lower or not by rounding alone.
_CLEARLY_LOWER = 1 - 1e-9  # Of the root of S_r, so that a flat stretch between two rows is no fault.


def check_search(model: Model, search: Search, module: ModuleType, data: Rows | None) -> list[Agreement]:
    return run_check(_Searching(model, search, module), search_samples(model, search), data, _MOST_ROWS)


@dataclass(frozen=True)
class _Searching:
    model: Model
    search: Search
    module: ModuleType

    def run(self, sample: Sample) -> Any:
        keyword = printer_of(self.model).name
        fixed = {keyword(name): sample.rows[name] for name in self.model.constants if name not in self.search.names}
        return called(self.module, self.model, sample.rows, fixed, sample.weights)

    def judge(self, sample: Sample, found: Any) -> Verdict:
        model, names = self.model, self.search.names
        coefficients, values = np.split(found.coefficients, [len(model.terms)])
        rows = sample.rows | dict(zip(names, map(np.asarray, values), strict=True))
        columns = precise_columns(model, rows)
        truth = reference_fit(model, columns, None, ridge=0)
        free = self._free_names(rows)
        tangent = _tangent_fit(model, rows, columns, coefficients, free)
        digits = _settled_digits(tangent, coefficients, [rows[name] for name in free])

        # No code can find a fall in S_r that is within the rounding of its special functions.
        lowest_seen = truth.residual - most_roundings(model) * ROUNDING * truth.response
        faults = [*self._lower_neighbours(rows, found, lowest_seen), *compare_digits(digits, found.digits)]
        in_residual = _PART_OF_RESIDUAL * truth.residual + _PART_OF_RESPONSE * truth.response
        faults += compare_s_r(found.s_r, truth.residual, in_residual)
        if len(free) == len(names):
            in_errors = _PART_OF_ERRORS * tangent.unit_errors + SPECK * tangent.unit_errors.max()
            faults += compare_standard_errors(np.linalg.norm(found.root, axis=1), tangent.unit_errors, in_errors)
        fitted = found.predict(*(rows[name] for name in model.inputs))
        largest = float(np.abs(fitted - truth.fitted).max())
        part_of_fitted = max(claimed_error(found.digits, _PREDICTION_SPARE_DIGITS), LEAST_PREDICTION_LEEWAY)
        faults += compare_predictions(largest, part_of_fitted * np.abs(truth.fitted).max())

        # The solve has the coefficients at the values that were found, which have just been shown to be a minimum.
        leeway = claimed_error(found.digits) * np.append(truth.scale, np.abs(values))
        leeway += _SHARE_OF_ERROR * np.nan_to_num(found.standard_errors)
        example = Example(sample.name, rows, None, {"coefficients": (np.append(truth.coefficients, values), leeway)})
        return Verdict(faults, Agreement(sample.name, sample.count, digits, largest, example=example))

    def _free_names(self, rows: Rows) -> list[str]:
        """The parameters in which S_r must be level: it is smooth in them, and none is at an end of its range."""
        corners = corners_of(self.model, self.search.names)
        if corners.kinked:
            return []
        widths = widths_of(self.model, self.search.names).places
        free = []
        for k, (name, wanted) in enumerate(zip(self.search.names, self.search.wanted, strict=True)):
            is_at_end = isinstance(wanted, tuple) and float(rows[name]) in wanted
            is_zero_width = k in widths and rows[name] == 0
            if k not in corners.breaks and not is_at_end and not is_zero_width:
                free.append(name)
        return free

    def _lower_neighbours(self, rows: Rows, found: Any, residual: float) -> Iterator[str]:
        """A step of Gauss-Newton is zero at a maximum too, and says nothing at a corner."""
        errors = np.nan_to_num(found.standard_errors[len(self.model.terms) :])
        for name, wanted, error in zip(self.search.names, self.search.wanted, errors, strict=True):
            low, high = wanted if isinstance(wanted, tuple) else (-np.inf, np.inf)
            for step in -_NEIGHBOUR * error, _NEIGHBOUR * error:
                side = np.asarray(np.clip(rows[name] + step, low, high))
                has_moved = abs(side - rows[name]) > _LEAST_MOVE * abs(side)
                if has_moved and Solver(self.model).fit(rows | {name: side}).residual < residual * _CLEARLY_LOWER:
                    yield f"S_r is lower at {name} = {side:.12g}"


def _tangent_fit(
    model: Model, rows: Rows, columns: NDArray[Any], coefficients: Array, free: Sequence[str]
) -> Reference:
    """A Gauss-Newton step: the fit of the terms, and of the curve's slope in each free parameter."""
    size = len(model.terms)
    slopes = []
    with decimal.localcontext(decimal.Context(DIGITS)):
        # The columns are the terms, the response and the offset, which the response has lost already.
        to_misfit = np.array([*map(decimal.Decimal, coefficients), -1, 0], object)
        for name in free:
            moved = np.asarray(rows[name] + np.maximum(np.spacing(np.abs(rows[name])), _LEAST_STEP))
            step = decimal.Decimal(float(moved - rows[name]))
            slopes.append((precise_columns(model, rows | {name: moved}) - columns).dot(to_misfit) / step)
    wider = np.column_stack([columns[:, :size], *slopes, columns[:, size:]])
    zeros = [sp.S.Zero] * len(free)
    constraints = tuple((*row[:-1], *zeros, row[-1]) for row in model.constraints)
    tangent_model = Model.from_basis(sp.symbols(f"z:{size + len(free)}")).replace(constraints=constraints)
    return reference_fit(tangent_model, wider, None, ridge=0)


def _settled_digits(tangent: Reference, coefficients: Array, parameters: Sequence[Any]) -> float:
    """The digits that the step leaves alone. It gives the coefficients whole, and only the parameters' changes."""
    changes = tangent.coefficients - np.append(coefficients, np.zeros(len(parameters)))
    sizes = np.fmax(np.abs(np.append(coefficients, parameters)), NEGLIGIBLE_SHARE * tangent.response / tangent.terms)
    # The step's own coefficients are rounded.
    return digits_of(np.abs(changes) / sizes + ROUNDING)
