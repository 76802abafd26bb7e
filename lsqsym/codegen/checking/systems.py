"""Holds a fit of several equations, in any target, to the 150-digit solve of their stacked rows.

Each connected set of equations is one linear fit, and is held to all that such a fit is.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from lsqsym.codegen.checking.harness import Agreement, Verdict, run_check
from lsqsym.codegen.checking.linear import Case, Promise
from lsqsym.codegen.checking.linear_samples import CLEAN_NOISE, LONG
from lsqsym.codegen.checking.reference import Solver, most_rows
from lsqsym.codegen.checking.samples import Rows, Sample, as_held, sample_rows, sample_weights, short_count
from lsqsym.codegen.systems.protocol import SystemOutcome, SystemRunner
from lsqsym.codegen.targets import Array, Outcome
from lsqsym.model import Model
from lsqsym.model.systems import coefficients_in, connected_sets, terms_by_coefficient

_PART_OF_TOTAL = 1e-6  # Even in floats, a total is this near to the sum of its parts.


def check_system(
    model: Model,
    run: SystemRunner,
    data: Rows | None = None,
    *,
    promise: Promise = Promise.AS_QR,
    in_doubles: bool = True,
    weighs_each: bool = True,
) -> list[Agreement]:
    """Raises CheckError unless `digits` is honest and the promise is kept.

    A sample's weights have a row for each equation, or else are one array for all.
    """
    stacks = [_Stack(model, equations) for equations in connected_sets(model)]
    real = np.float64 if in_doubles else np.float32
    samples = _samples(model, stacks, real, weighs_each=weighs_each)
    return run_check(_System(stacks, run, promise, real), samples, data, most_rows(model) // len(model.equations))


class _Stack:
    """A connected set as one equation, for which each row of the data gives a row of each of its own."""

    def __init__(self, system: Model, equations: tuple[int, ...]) -> None:
        self.equations = list(equations)
        names = coefficients_in(system, equations)
        self.places = [*map(system.coefficients.index, names)]
        self._marks = [f"`equation {e}`" for e in equations]  # No variable can have such a name.
        marks = sp.Matrix([*map(sp.Symbol, self._marks)])
        members = [system.equations[e] for e in equations]
        model = system.replace(
            left=marks.dot([each.left for each in members]),
            offset=marks.dot([each.offset for each in members]),
            terms=tuple(map(marks.dot, terms_by_coefficient(members, names))),
            coefficients=names,
            variables=(*system.variables, *self._marks),
            equations=(),
        )
        self.solver = Solver(model)

    def sample(self, given: Sample) -> Sample:
        count, height = given.count // given.repeats, len(self.equations)
        rows = {name: column.repeat(height) if column.ndim else column for name, column in given.rows.items()}
        rows |= dict(zip(self._marks, np.tile(np.eye(height), count), strict=True))
        weights = given.weights
        if weights is not None:
            weights = weights.repeat(height) if weights.ndim == 1 else weights[self.equations].T.ravel()
        return replace(given, rows=rows, weights=weights)

    def outcome(self, found: SystemOutcome) -> Outcome:
        s_r = float(found.s_r_each[self.equations].sum())
        fitted = found.fitted[self.equations].T.ravel()
        return Outcome(found.coefficients[self.places], found.standard_errors[self.places], s_r, found.digits, fitted)

    def fitted(self, given: Sample) -> Array:
        """The true fitted values, in a row for each equation."""
        sample = self.sample(given)
        fitted = self.solver.fit(sample.rows, sample.weights).fitted
        return np.tile(fitted.reshape(-1, len(self.equations)).T, given.repeats)

    def residuals(self, case: Case) -> Array:
        """The root of each equation's true S_r, for one copy of the rows."""
        residuals = self.solver.residuals(case.sample.rows, case.truth)
        if case.sample.weights is not None:
            residuals = residuals * np.sqrt(case.sample.weights)
        return np.asarray(np.hypot.reduce(residuals.reshape(-1, len(self.equations))))


@dataclass(frozen=True)
class _System:
    stacks: list[_Stack]
    runner: SystemRunner
    promise: Promise
    real: type[np.floating]

    def run(self, sample: Sample) -> SystemOutcome:
        rows = {name: np.tile(each, sample.repeats) if each.ndim else each for name, each in sample.rows.items()}
        if sample.weights is None:
            return self.runner(rows, None)
        weights = np.tile(sample.weights, sample.repeats)
        return self.runner(rows, weights if weights.ndim == 1 else tuple(weights))

    def judge(self, sample: Sample, found: SystemOutcome) -> Verdict:
        held = replace(sample, rows=as_held(sample.rows, self.real))
        faults: list[str] = []
        digits = []
        errors = []
        second_opinions = []
        for stack in self.stacks:
            stacked = stack.sample(held)
            case = Case(stack.solver.model, stacked, stack.solver.fit(stacked.rows, stacked.weights), self.promise)
            outcome = stack.outcome(found)
            faults += case.faults(outcome)
            faults += _compare_shares(stack, case, found)
            digits.append(case.digits(outcome))
            second_opinions.append(case.lstsq_digits(outcome))
            # The user's error includes what rounding the data to floats has done.
            errors.append(np.abs(found.fitted[stack.equations] - stack.fitted(sample)).max())

        if not np.isclose(found.s_r, found.s_r_each.sum(), _PART_OF_TOTAL, 0, equal_nan=True):
            faults.append("S_r is not the sum of the equations' own")
        lstsq = min((each for each in second_opinions if each is not None), default=None)
        return Verdict(faults, Agreement(sample.name, sample.count, min(digits), float(max(errors)), lstsq))


def _compare_shares(stack: _Stack, case: Case, found: SystemOutcome) -> Iterator[str]:
    """An equation's own S_r is not least at the fit, so it may move by as much as that of its whole set."""
    shares = found.s_r_each[stack.equations] / case.sample.repeats
    if case.promise is Promise.ONLY_DIGITS and np.isnan(shares).any():
        return  # The code says that rounding hides S_r, and the set's own comparison has judged that.
    leeway = case.leeway(found.digits).residual
    allowed = (2 * case.truth.residual + leeway) * leeway
    for equation, share, residual in zip(stack.equations, shares, stack.residuals(case), strict=True):
        if not abs(share - residual**2) <= allowed:
            yield f"S_r of equation {equation + 1} is {share:.9g}, not {residual**2:.9g}"


def _samples(model: Model, stacks: list[_Stack], real: type[np.floating], *, weighs_each: bool) -> Iterator[Sample]:
    """As for one equation: short, long, weighted, and almost free of noise."""
    count = short_count(model)
    repeats = LONG // count + 1
    rows = as_held(sample_rows(_side_by_side(model), count), real)
    noisy = Sample("noisy sample", rows)
    yield noisy
    yield replace(noisy, repeats=repeats)

    random = np.random.default_rng(1)
    weights = np.array([sample_weights(random, count) for _ in model.equations])
    weights = weights.astype(np.float32).astype(float)  # Every precision holds them exactly.
    yield Sample("weighted sample", rows, weights[0], repeats)
    if weighs_each:
        yield Sample("sample with weights for each equation", rows, weights, repeats)

    lefts = [each.left.name for each in model.equations if each.left.is_Symbol and each.left.name not in model.inputs]
    if len({*lefts}) == len(model.equations):
        clean = dict(rows)
        for stack in stacks:
            for equation, fitted in zip(stack.equations, stack.fitted(noisy), strict=True):
                clean[lefts[equation]] = fitted * random.normal(1, CLEAN_NOISE, count)
        yield Sample("clean sample", as_held(clean, real))
        yield Sample("clean sample", as_held(clean, real), repeats=repeats)


def _side_by_side(model: Model) -> Model:
    """One equation with every term and response, whose domain is that of them all."""
    *parts, last = dict.fromkeys(part for each in model.equations for part in (*each.terms, each.response))
    names = tuple(f"c{k}" for k in range(len(parts)))
    return model.replace(left=last, terms=tuple(parts), coefficients=names, offset=sp.S.Zero, equations=())
