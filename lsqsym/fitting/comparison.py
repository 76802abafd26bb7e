"""Several models on the same rows."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lsqsym.algebra.matrices import MOST_DENSE
from lsqsym.display import Typeset
from lsqsym.errors import LsqError
from lsqsym.fitting import needs
from lsqsym.fitting.fit import solve_rows
from lsqsym.fitting.fitted_weights import QuasiLikelihood
from lsqsym.fitting.inference.diagnostics import blocks, first_chunk
from lsqsym.fitting.inference.distributions import chi2_tail, f_tail
from lsqsym.fitting.inference.nesting import Nesting, contains, nesting, wald_squares
from lsqsym.fitting.inference.statistics import corrected_aic
from lsqsym.fitting.levels_and_knots import with_levels_and_knots
from lsqsym.fitting.passes import fitted_values
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result, plain
from lsqsym.fitting.rows import Rows
from lsqsym.model import Model, to_text
from lsqsym.runtime.robust import LOSSES

# With the sign that makes the best the lowest.
CRITERIA = {"aicc": 1, "aic": 1, "bic": 1, "adjusted_r2": -1, "loo_rmse": 1}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Typeset):
    """`fits` are in the order of the models as given, and a model's `number` counts from 1 in that order."""

    fits: tuple[Result, ...]
    written: tuple[Model, ...]  # As each was posed. A fit's own may have a term for each level.
    detailed: bool  # Whether options asked for more of each fit than its rank.
    deviances: dict[Result, float] = field(default_factory=dict)  # Where the weights follow each fit.

    @property
    def n(self) -> int:
        return self.fits[0].n

    @property
    def dropped(self) -> int:
        return self.fits[0].dropped

    @cached_property
    def models(self) -> list[dict[str, Any]]:
        """The best comes first: by AICc, or by the leave-one-out error where a ridge leaves none."""
        spread = self._left_variance()
        entries = [self._entry(number, fit, spread) for number, fit in enumerate(self.fits, 1)]
        return sorted(entries, key=lambda entry: self._rank(entry, "loo_rmse" if self.fits[0].ridge else "aicc"))

    @cached_property
    def best(self) -> dict[str, int | None]:
        """The number of the best model by each criterion."""
        leaders = {key: min(self.models, key=lambda entry: self._rank(entry, key)) for key in CRITERIA}
        best = {key: None if _score(entry, key) == np.inf else entry["number"] for key, entry in leaders.items()}
        # A searched model has no leave-one-out error, and must not lose by default.
        return best | ({"loo_rmse": None} if any(fit.searched for fit in self.fits) else {})

    @cached_property
    def tests(self) -> list[dict[str, Any]]:
        """Each model against the largest of the others that it contains."""
        tests = []
        inside: dict[int, set[int]] = {}  # The numbers of the models that each is known to contain.
        testable = [(number, fit) for number, fit in enumerate(self.fits, 1) if _is_testable(fit)]
        for number, larger in sorted(testable, key=lambda pair: pair[1].free):
            inside[number] = set()
            for other in reversed(inside):
                smaller = self.fits[other - 1]
                if smaller.free >= larger.free or other in inside[number]:
                    continue
                if (inner := self._nesting(number, other)) is not None:
                    inside[number] |= {other, *inside[other]}
                    tests.append({"smaller": other, "larger": number, **self._test(smaller, larger, inner)})
        return tests

    def _nesting(self, number: int, other: int) -> Nesting | None:
        larger, smaller = self.fits[number - 1], self.fits[other - 1]
        if not (larger.searched or smaller.searched):
            return nesting(larger, smaller)
        is_inside = contains(self.written[number - 1], self.written[other - 1])
        return Nesting(np.empty(0), np.empty(0)) if is_inside else None  # Their test needs only each one's S_r.

    def _rank(self, entry: dict[str, Any], key: str) -> tuple[float, int]:
        """A model pays for a searched part that may be noise, but gains nothing by it."""
        fit = self.fits[entry["number"] - 1]
        rise = sum(part.rise for part in fit.doubted_parts)
        score = _score(entry, key)
        if rise and key == "adjusted_r2":
            score += (1 + score) * rise
        elif rise:
            score += fit.s_r * rise if fit.absolute else fit.n * math.log1p(rise)
        return score, entry["parameters"]

    def _entry(self, number: int, fit: Result, spread: float) -> dict[str, Any]:
        entry = {"number": number, "model": str(self.written[number - 1]), "parameters": fit.free}
        entry |= {key: getattr(fit, key) for key in ("coefficients", "dof", "s_r", "aicc", "aic", "bic", "loo_rmse")}
        entry |= self._robust_criteria(fit) | self._quasi_criteria(fit)
        entry["may_be_noise"] = bool(fit.doubted_parts)
        entry["adjusted_r2"] = 1 - fit.s_r / fit.dof / spread if fit.dof and spread and _shares_s_r(fit) else None
        return entry | _details(fit) if self.detailed else entry

    def _quasi_criteria(self, fit: Result) -> dict[str, float | None]:
        """With no likelihood, the deviance takes its place, in units of the closest fit's variance."""
        if fit not in self.deviances or fit.ridge or fit.aic is not None:
            return {}
        closest = min(self.deviances, key=lambda each: self.deviances[each] if each.dof else math.inf)
        if not closest.deviation > 0:
            return {}
        return _criteria(fit, self.deviances[fit] / closest.deviation**2)

    def _robust_criteria(self, fit: Result) -> dict[str, float | None]:
        if fit not in self._robust_misfits or fit.ridge:
            return {}
        return _criteria(fit, self._robust_misfits[fit])

    @cached_property
    def _robust_misfits(self) -> dict[Result, float]:
        """Each fit's loss on the closest fit's scale, in units that make its fall a χ², as Ronchetti's AIC has it."""
        losses = {fit: fit.solved.loss for fit in self.fits if fit.solved.loss}
        if not losses:
            return {}
        closest = min(losses, key=lambda fit: losses[fit].scale)
        loss, scale = LOSSES[losses[closest].name], losses[closest].scale
        sizes = {fit: np.concatenate([part.weighted(part.residuals) for part in blocks(fit)]) / scale for fit in losses}
        u = sizes[closest]
        unit = np.mean(np.square(u * loss.weight(u))) / np.mean(loss.slope(u)) or 1
        return {fit: float(loss.loss(each).sum() / unit) for fit, each in sizes.items()}

    def _test(self, smaller: Result, larger: Result, inner: Nesting) -> dict[str, Any]:
        """With error bars the variance is known, so the fall in χ² is a test too."""
        added = larger.free - smaller.free
        bottom = larger.error_dof if larger.clusters else larger.dof
        fall, variance = self._fall(smaller, larger, inner)
        f = fall / added / variance if fall is not None and variance else None
        test = {"f": f, "dof": (added, bottom), "p": None if f is None else f_tail(f, added, bottom or 0)}
        if fall is not None and larger.absolute and not (larger.solved.loss or larger.clusters):
            test |= {"chi2": fall, "chi2_p": chi2_tail(fall, added)}
        return test

    def _fall(self, smaller: Result, larger: Result, inner: Nesting) -> tuple[float | None, float | None]:
        """How much better the larger model fits, and the variance in the same units."""
        if larger.solved.loss:
            return max(self._robust_misfits[smaller] - self._robust_misfits[larger], 0.0), 1.0
        # Where rows are correlated, the fall in S_r says little. Wald's test goes by the larger fit's own errors.
        if larger.clusters:
            return wald_squares(larger, inner), 1.0
        if larger.solved.autoregression:
            return wald_squares(larger, inner), larger.chi2_per_dof if larger.absolute else 1.0
        misfits = self.deviances or {smaller: smaller.s_r, larger: larger.s_r}
        return max(misfits[smaller] - misfits[larger], 0.0), larger.s_r / larger.dof if larger.dof else None

    def _left_variance(self) -> float:
        """One yardstick for all: a fit's own S_t leaves out its terms without a coefficient."""
        parts = list(blocks(self.fits[0]))
        left = np.concatenate([part.observed for part in parts])
        weights = np.concatenate([part.weighted(np.ones(len(part.observed))) ** 2 for part in parts])
        left = left - left[0]
        return float(weights @ (left - np.average(left, weights=weights)) ** 2 / max(self.n - 1, 1))

    def to_dict(self) -> dict[str, Any]:
        return dict(plain({key: getattr(self, key) for key in ("n", "dropped", "models", "best", "tests")}))

    def __repr__(self) -> str:
        return f"<lsqsym comparison of {len(self.fits)} models on {self.n} rows>"


def compare(*problems: Problem) -> Comparison:
    """The problems share a table. A row that any of the models cannot use is left out of all."""
    if any(problem.model.equations for problem in problems):
        needs.refuse_with_several_equations(needs.COMPARISON)
    if len(lefts := dict.fromkeys(problem.model.left for problem in problems)) > 1:
        raise LsqError(
            f"The left sides differ ({' and '.join(map(to_text, lefts))}), so the models' errors are in different "
            "units and cannot be ranked. Give every model the same left side."
        )
    columns = problems[0].table.read(
        dict.fromkeys(name for problem in problems for name in problem.names),
        categories={name: each for problem in problems for name, each in problem.categories.items()},
    )
    fits = []
    for problem in problems:
        try:
            rows = problem.rows_of(columns)
            fits.append(solve_rows(with_levels_and_knots(problem, rows), rows))
        except LsqError as error:
            raise LsqError(f"In {problem.model}: {error}") from None
    _require_same_steps(fits)
    written = tuple(problem.model for problem in problems)
    return Comparison(tuple(fits), written, any(map(_asks_for_details, problems)), _deviances(fits, rows))


def _require_same_steps(fits: list[Result]) -> None:
    """Each model finds a clock among its own inputs, and a better clock would count as a better model."""
    serials = (fit.solved.autoregression for fit in fits)
    clocks = {(each.gaps, each.typical_step): each.clock for each in serials if each}
    if len(clocks) > 1:
        raise LsqError(
            f"The models' AR(1) errors go by different steps ({' and '.join(clocks.values())}), so they cannot be "
            "ranked. Give all one clock, with --errors ar1:COLUMN, or ar1:rows for the order of the rows."
        )


def _deviances(fits: list[Result], rows: Rows) -> dict[Result, float]:
    """Only their differences have a meaning. They are counted from the last fit's S_r, and `rows` are its own."""
    last = fits[-1]
    if not (last.weighting and last.has_fitted_weights):
        return {}
    objective = QuasiLikelihood(last.model, rows, last.weighting)
    fitted = {fit: fitted_values(fit.curve, fit.model, first_chunk(fit).variables) for fit in fits}
    return {fit: last.s_r + objective.deviance_between(fitted[last], fitted[fit]) for fit in fits}


def _criteria(fit: Result, misfit: float) -> dict[str, float | None]:
    """From a misfit whose falls are χ², in units of a variance that was estimated."""
    aic = misfit + 2 * fit.free
    return {"aicc": corrected_aic(aic, fit.free + 1, fit.n), "aic": aic, "bic": misfit + math.log(fit.n) * fit.free}


def _shares_s_r(fit: Result) -> bool:
    """Whether S_r measures this fit as it does the others."""
    return fit.is_least_squares and not fit.has_fitted_weights


def _asks_for_details(problem: Problem) -> bool:
    spec = problem.spec
    return bool(spec.search or spec.exact or spec.loss or spec.errors != "classical" or spec.report or spec.level)


def _details(fit: Result) -> dict[str, Any]:
    found = fit.to_dict()
    keys = "standard_errors", "errors", "level", "confidence_intervals", "exact", "derived", "notes"
    return {key: found[key] for key in keys if key in found}


def _score(entry: dict[str, Any], key: str) -> float:
    if entry[key] is not None:
        return float(CRITERIA[key] * entry[key])
    # A perfect fit with rows to spare has an unbounded likelihood.
    return -np.inf if key in ("aicc", "aic", "bic") and entry["dof"] and not entry["s_r"] else np.inf


def _is_testable(fit: Result) -> bool:
    if fit.searched:  # S_r must be the measure, and what the two models share must be there.
        return _shares_s_r(fit) and not (fit.clusters or fit.binding or fit.doubted_parts)
    return not (fit.ridge or fit.binding or fit.free > MOST_DENSE)
