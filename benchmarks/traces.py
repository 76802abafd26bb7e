"""`fit_batch` and many series, beside what users write in NumPy today."""

from functools import partial

import numpy as np
from timing import against, best, extra_megabytes, shown, table

import lsqsym

RANDOM = np.random.default_rng()


def by_hand(x, y):
    """Batched normal equations about zero, with coefficients only."""
    terms = np.stack([np.ones_like(x), x, x * x], axis=1) * ~np.isnan(y)[:, None]
    return np.linalg.solve(terms @ terms.swapaxes(1, 2), terms @ np.nan_to_num(y)[..., None])


def row(job, degree, peer, x, y, axis):
    fits = [lsqsym.load(f"y = [poly(x, {degree})]", target, extras="batch").fit_batch for target in ("numpy", "numba")]
    runs = [partial(fit, x, y, axis=axis) for fit in fits]
    time = best(peer)
    cells = [job, shown(time), *(against(time, best(run)) for run in runs)]
    if x.ndim > 1:
        return [*cells, "–", extra_megabytes(runs[0])]
    exact = partial(lsqsym.load(f"y = [poly(x, {degree})]").fit, x, y.reshape(len(x), -1))
    return [*cells, against(time, best(exact)), extra_megabytes(runs[0])]


def rows():
    x = RANDOM.uniform(0, 10, (100_000, 20))
    y = 1 + 2 * x - 0.1 * x**2 + RANDOM.normal(size=x.shape)
    y[RANDOM.random(x.shape) < 0.1] = np.nan
    yield row("100,000 quadratics of 20 points, with their own x and gaps", 2, partial(by_hand, x, y), x, y, -1)

    t = np.linspace(0, 10, 12)
    clean = 100 + t[:, None, None] * RANDOM.uniform(0, 500, (256, 256))
    noisy = clean + RANDOM.normal(size=clean.shape)
    stacks = {
        "noisy doubles": noisy,
        "clean doubles": clean,
        "clean floats": clean.astype(np.float32),
        "saturated 16-bit counts": (40 * noisy).clip(0, 4095).astype(np.uint16),
    }
    for kind, stack in stacks.items():
        peer = partial(np.polyfit, t, stack.reshape(12, -1), 1)
        yield row(f"A line for each pixel of 12 × 256 × 256 {kind}", 1, peer, t, stack, 0)

    x = RANDOM.uniform(0, 10, 1000)
    y = np.vander(x, 4) @ RANDOM.normal(size=(4, 10_000)) + RANDOM.normal(size=(1000, 10_000))
    yield row("10,000 cubics on the same 1,000 x", 3, partial(np.polyfit, x, y, 3), x, y, 0)


def main():
    table("Batches", ["Job", "Peer", "NumPy", "Numba", "`series` with `exact`", "MB with the output"], rows())
