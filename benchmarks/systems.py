"""A fit of two equations beside two fits of one, and observation equations of a levelling network."""

import time
from functools import partial

import numpy as np
from timing import against, shown, table

import lsqsym

RANDOM = np.random.default_rng(0)
ONE = "u = a + b*x + c*y", "v = d + f*x + g*y"
SYSTEMS = {"Helmert": "u = a + p*x + q*y; v = b - q*x + p*y", "Touch screen": "; ".join(ONE)}


def processor_time(function, calls=1):
    start = time.process_time()
    for _ in range(calls):
        function()
    return (time.process_time() - start) / calls


def beside(ours, rivals, rows):
    """The best of several turns, taken in alternation so that a busy machine slows both alike."""

    def both():
        for rival in rivals:
            rival()

    calls = 1 if rows > 100_000 else 50
    turns = [(processor_time(both, calls), processor_time(ours, calls)) for _ in range(12)]
    two, system = np.min(turns, axis=0)
    return shown(two), against(two, system)


def points(rows, origin, noise):
    x, y = origin + RANDOM.uniform(0, 1000, (2, rows))
    u = 100 + 0.8 * x + 0.6 * y + RANDOM.normal(0, noise, rows)
    v = -50 - 0.6 * x + 0.8 * y + RANDOM.normal(0, noise, rows)
    su, sv = noise * RANDOM.uniform(0.5, 2, (2, rows))
    return {"x": x, "y": y, "u": u, "v": v, "su": su, "sv": sv}


def two_equations():
    cases = ("near 0, ±1", 0, 1, False), ("near 5e6, ±0.001", 5e6, 0.001, False), ("near 0, own weights", 0, 1, True)
    for name, model in SYSTEMS.items():
        for label, origin, noise, is_weighted in cases:
            for rows in 20, 2000, 1_000_000:
                data = points(rows, origin, noise)
                yield [name, label, rows, *through_fit(model, data, is_weighted), *generated(model, data, is_weighted)]


def through_fit(model, data, is_weighted):
    bars = {"u": "su", "v": "sv"} if is_weighted else {}
    fits = [partial(lsqsym.fit, each, data, sigma=bars.get(left)) for each, left in zip(ONE, "uv", strict=True)]
    return beside(partial(lsqsym.fit, model, data, sigma=bars or None), fits, len(data["x"]))


def generated(model, data, is_weighted):
    x, y, u, v, su, sv = data.values()
    weights = (su**-2, sv**-2) if is_weighted else None
    one = lsqsym.load(ONE[0], extras=[]).fit
    fits = [partial(one, x, y, left, weights=own) for left, own in zip((u, v), weights or (None, None), strict=True)]
    return beside(partial(lsqsym.load(model).fit, x, y, u, v, weights=weights), fits, len(x))


def networks():
    for marks, count in (20, 60), (100, 300), (200, 500):
        heights = RANDOM.uniform(0, 50, marks)
        pairs = [(k, k + 1) for k in range(marks - 1)]
        pairs += [RANDOM.choice(marks, 2, replace=False) for _ in range(count - marks)]
        lines = (f"h{j}-h{k}={heights[j] - heights[k] + RANDOM.normal(0, 0.001):.3f}" for j, k in pairs)
        fit = partial(lsqsym.fit, ";".join(["h0=1", *lines]))
        weighted = partial(fit, sigma=RANDOM.integers(10, 30, count) / 10_000)
        yield [marks, count, *(shown(processor_time(each)) for each in (fit, fit, weighted))]


def main():
    header = ["Model", "Data", "Rows", "Two fits", "`lsqsym.fit`", "Two modules", "Its module"]
    table("Two equations", header, two_equations())
    table("Observation equations", ["Unknowns", "Equations", "A new model", "Again", "With error bars"], networks())
