"""Holds an exported function to the fit's own `predict`, at every point of the data where that is defined.

A second function, which undoes the left side, is held to its formula at the values that the first one gave.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import evaluate
from lsqsym.codegen.checking.comparisons import compare_predictions, digits_of
from lsqsym.codegen.checking.harness import Agreement, Verdict, run_check
from lsqsym.codegen.checking.samples import Rows, Sample
from lsqsym.codegen.export.finished import FITTED, Finished
from lsqsym.codegen.targets import Array

# As a part of the largest prediction. Doubles keep more than any data has, and floats enough for a 10-bit reading.
_TOLERANCE = {"double": 1e-10, "float": 1e-3}
_MENDS = {"double": "Centre or rescale the variables.", "float": "Export it in doubles."}
_ROUNDING_OF_TERM = 2e-15  # About nine roundings on each side, for its powers, its product and its sum.


class Values(NamedTuple):
    """What the exported functions give."""

    fitted: Array
    undone: Array | None


def check_export(fit: Finished, run: Callable[[Rows], Values], precision: str) -> Agreement:
    (agreement,) = run_check(_Exported(fit, run, precision), data=dict(fit.points))
    return agreement


@dataclass(frozen=True)
class _Exported:
    fit: Finished
    runner: Callable[[Rows], Values]
    precision: str

    def run(self, sample: Sample) -> Values:
        return self.runner(sample.rows)

    def judge(self, sample: Sample, found: Values) -> Verdict:
        curve, undoing = self.fit.curve, self.fit.undoing
        error, size = _error_and_size(found.fitted, curve.at(sample.rows))
        faults = [*self._compare(error, size, _rounding(curve, sample.rows))]
        if not faults and undoing and found.undone is not None:
            wanted = evaluate(undoing.formula, {**sample.rows, FITTED.name: found.fitted})
            faults += self._compare(*_error_and_size(found.undone, wanted))
        agreement = Agreement(sample.name, sample.count, digits_of(np.divide(error, size)), error)
        return Verdict(faults, agreement, _MENDS[self.precision])

    def _compare(self, error: float, size: float, rounding: float = 0) -> Iterator[str]:
        return compare_predictions(error, _TOLERANCE[self.precision] * size + rounding)


def _error_and_size(found: Array, wanted: Array) -> tuple[float, float]:
    """The largest error and the largest value, where the wanted value is defined."""
    found, wanted = np.broadcast_arrays(np.atleast_1d(found), wanted)
    defined = np.isfinite(wanted)
    error = np.abs(found[defined] - wanted[defined]).max(initial=0)
    return float(error), float(np.abs(wanted[defined]).max(initial=0))


def _rounding(curve: Curve, points: Mapping[str, Array]) -> float:
    """How far two sound evaluations in doubles can differ, where large terms cancel."""
    terms = curve.terms
    shifted = terms.factors_at({**points, **curve.parameters})
    sizes = []
    for factor, values, origin in zip(terms.factors, shifted, terms.origin, strict=True):
        # A variable is shifted exactly. Any other factor is rounded before it loses its origin.
        sizes.append(np.abs(values) if factor.is_Symbol else np.abs(values) + abs(origin))
    parts = (
        abs(multiplier) * prod(map(pow, sizes, powers))
        for multiplier, powers in zip(curve.multipliers, terms.powers, strict=True)
    )
    return _ROUNDING_OF_TERM * float(np.nanmax(sum(parts)))
