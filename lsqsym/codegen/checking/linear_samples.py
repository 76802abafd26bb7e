"""The made-up samples for a linear fit: short, long, weighted, against a bound, and almost free of noise."""

from collections.abc import Iterator

import numpy as np

from lsqsym.codegen.checking.reference import Reference, Solver
from lsqsym.codegen.checking.samples import Rows, Sample, as_held, sample_rows, sample_weights, short_count
from lsqsym.model import Model

LONG = 17_000  # Rows enough for several blocks, and for a first fit to a sample.
CLEAN_NOISE = 1e-12  # As a part of each value. S_r is then lost in the rounding of plain sums, but is not zero.
_PUSHES = (-2, 10, -10)  # In steps to a bound. The first crosses it, unless constraints or a ridge hold the fit back.
_REDRAWS = range(1, 20)  # Seeds. A bound that none of these reaches is left unchecked.


def linear_samples(solver: Solver, real: type[np.floating]) -> Iterator[Sample]:
    """The code sees the first before anything is solved, so that it is the code which refuses dependent terms."""
    model = solver.model
    count = short_count(model)
    repeats = LONG // count + 1
    rows = as_held(sample_rows(model, count), real)
    yield Sample("noisy sample", rows)
    yield Sample("noisy sample", rows, repeats=repeats)

    random = np.random.default_rng(1)
    weights = sample_weights(random, count).astype(np.float32).astype(float)  # Every precision holds them exactly.
    yield Sample("weighted sample", rows, weights, repeats)

    noisy = solver.fit(rows)
    if model.bounds and not noisy.binding:
        for trial in _towards_bounds(model, rows, noisy):
            if solver.fit(trial).binding:
                yield Sample("sample against a bound", trial)
                break
    if model.has_plain_left:
        clean = as_held(rows | {model.left.name: noisy.fitted * random.normal(1, CLEAN_NOISE, count)}, real)
        yield Sample("clean sample", clean)
        yield Sample("clean sample", clean, repeats=repeats)


def _towards_bounds(model: Model, rows: Rows, free: Reference) -> Iterator[Rows]:
    """Rows on which a bound may bind. A plain left side is pushed across one, and any other is drawn again."""
    if not model.has_plain_left:
        for seed in _REDRAWS:
            yield sample_rows(model, len(free.fitted), seed)
        return
    left = model.left.name
    point = np.append(free.coefficients, -1)
    for bound in np.array(model.bounds, float):
        normal = bound[:-1]
        if not normal.any():
            continue
        step = normal * (bound @ point) / (normal @ normal)
        for times in _PUSHES:
            yield rows | {left: rows[left] + times * free.design[:, :-1] @ step}
