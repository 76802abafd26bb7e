"""What an option costs beside the same fit without it, and bounds on many coefficients beside `nnls`."""

from functools import partial

import numpy as np
from scipy.optimize import nnls
from timing import against, best, once, shown, table

import lsqsym

RANDOM = np.random.default_rng()
CUBIC = "y = [poly(x, 3)]"


def beside(label, plain, variants):
    least = best(plain)
    for name, variant in variants.items():
        seconds = best(variant)
        yield [label, shown(least), name, f"{shown(seconds)} ({seconds / least:.1f}× as long)"]


def with_options(plain, **options):
    return {name: partial(plain, **each) for name, each in options.items()}


def levels(count, rows):
    g, x = np.arange(rows) % count, RANDOM.uniform(size=rows)
    data = {"g": g, "x": x, "y": RANDOM.normal(size=count)[g] - x + RANDOM.normal(size=rows)}
    plain = partial(lsqsym.fit, "y = a + c[g] + b*x", data)
    options = {"a bound": {"subject_to": "b >= 0"}, "an equality": {"subject_to": "b = 1"}, "a ridge": {"ridge": 1}}
    return beside(f"A slope and {count:,} levels on {rows:,} rows", plain, with_options(plain, **options))


def groups():
    x = RANDOM.uniform(size=20_000)
    data = {"g": np.arange(len(x)) // 10, "x": x, "y": 5 + x + RANDOM.normal(0, 0.1, len(x))}
    plain = partial(lsqsym.fit_groups, "y = a + b*x", data, "g")
    options = {"intervals": {"level": 0.9}, "a bound that never binds": {"subject_to": "a >= 0"}}
    return beside("2,000 groups of 10 rows", plain, with_options(plain, **options))


def cubic(rows):
    x = RANDOM.uniform(0, 10, rows)
    data = {"x": x, "y": 1 + x - x**3 / 50 + RANDOM.normal(size=rows)}
    plain = partial(lsqsym.fit, CUBIC, data)

    def accumulated():
        total = lsqsym.Accumulator(CUBIC)
        total.update(data)
        return total.result()

    variants = with_options(plain, **{"an equality": {"subject_to": "a0 + a1 = 2"}, "a ridge": {"ridge": 1}})
    variants["an `Accumulator`"] = accumulated
    variants["a spline of 10 in its place"] = partial(lsqsym.fit, "y = spline(x, 10)", data)
    return beside(f"A cubic on {rows:,} rows", plain, variants)


def many_bounds():
    design = RANDOM.uniform(size=(3000, 200))
    y = design @ RANDOM.normal(size=200).clip(0) + RANDOM.normal(size=3000)
    data = {f"x{k}": column.copy() for k, column in enumerate(design.T)} | {"y": y}
    model = "y = " + " + ".join(f"a{k}*x{k}" for k in range(200))
    fit = partial(lsqsym.fit, model, data, subject_to=[f"a{k} >= 0" for k in range(200)])
    first, peer = once(fit), best(partial(nnls, design, y))
    yield ["200 non-negative coefficients on 3,000 rows", shown(first), against(peer, best(fit)), shown(peer)]
    yield ["The same with Huber's loss", shown(once(partial(fit, loss="huber"))), "–", "–"]

    x = RANDOM.uniform(size=5000)
    data = {"x": x, "y": np.tanh(10 * x - 5) + RANDOM.normal(0, 0.2, len(x))}
    fit = partial(lsqsym.fit, "y = spline(x, 100)", data, subject_to=[f"s{k} <= s{k + 1}" for k in range(99)])
    yield ["A monotone spline of 100 coefficients on 5,000 rows", shown(once(fit)), shown(best(fit)), "–"]


def main():
    cases = levels(190, 20_000), levels(100_000, 300_000), groups(), cubic(2000), cubic(1_000_000)
    table("What an option costs", ["Fit", "Plain", "With", "Time"], (row for rows in cases for row in rows))
    table("Many bounds", ["Fit", "A new model", "Again", "`nnls`"], many_bounds())
