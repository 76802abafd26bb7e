"""What searched fits claim: how often noise gets a small `f_p`, and how often an interval holds the truth."""

from contextlib import suppress

import numpy as np
from timing import table

from lsqsym import LsqError, Model, fit
from lsqsym.algebra.evaluate import evaluate
from lsqsym.model import parse_formula

ON_NOISE = {
    "A wave": "y = a + b*sin(w*x) + c*cos(w*x)",
    "A peak": "y = a + h*exp(-((x - m)/s)^2)",
    "A corner": "y = a + b*x + d*max(x - c, 0)",
    "A jump": "y = a + d*step(x - c)",
}
# Each model, with its true values, its rows, the deviation of its noise, and a derived quantity.
SMALL_SAMPLES = [
    ("y = A*(1 - exp(-k*x))", {"A": 20, "k": 0.4}, np.array([1, 2, 3, 4, 5, 7.0]), 1.5, "A*k"),
    ("y = V*x/(K + x)", {"V": 10, "K": 2}, np.geomspace(0.25, 8, 7), 0.5, "V/K"),
    ("y = c + a*exp(-x/T)", {"c": 1, "a": 5, "T": 2}, np.linspace(0, 6, 9), 0.3, "T*log(2)"),
    ("y = c + h*exp(-((x - m)/s)^2)", {"c": 1, "h": 4, "m": 5, "s": 1.5}, np.linspace(0, 10, 14), 0.3, "h*s"),
    ("y = a + b*x + d*max(x - c, 0)", {"a": 0, "b": 1, "d": -2, "c": 5.2}, np.linspace(0, 10, 16), 0.4, "b + d"),
]


def chances(text, x_of, series):
    random = np.random.default_rng(0)
    found = []
    for _ in range(series):
        x = x_of(random)
        with suppress(LsqError):
            found.append(fit(text, {"x": x, "y": random.normal(size=len(x))}).f_p)
    return np.array(found)


def false_alarms(series):
    designs = [lambda _: np.arange(60.0), lambda random: random.uniform(0, 1, 60), lambda _: np.arange(500.0)]
    for name, text in ON_NOISE.items():
        each = (chances(text, design, series) for design in designs)
        yield [name, *(f"{np.mean(found < 0.05):.1%} of {len(found):,}" for found in each)]


def covered(text, truth, x, noise, derived, samples):
    """For each sample that could be fitted, whether each interval holds the true value."""
    random = np.random.default_rng(0)
    curve = evaluate(Model(text, variables=["x", "y"]).right, {"x": x, **truth})
    wanted = truth | {"derived": evaluate(parse_formula(derived), truth)}
    for _ in range(samples):
        with suppress(LsqError):
            found = fit(text, {"x": x, "y": random.normal(curve, noise)}, report=f"derived = {derived}")
            yield [found.bounds(name)[0] <= value <= found.bounds(name)[1] for name, value in wanted.items()]


def coverage(samples):
    for case in SMALL_SAMPLES:
        held = np.array([*covered(*case, samples)])
        shares = held.mean(axis=0)
        yield [f"`{case[0]}`", len(case[2]), f"{len(held):,}", f"{shares.min():.1%} to {shares.max():.1%}"]


def main():
    table("Noise with f_p below 0.05", ["Search", "60 even rows", "60 uneven rows", "500 even rows"], false_alarms(400))
    table("95% intervals", ["Model", "Rows", "Samples fitted", "Coverage"], coverage(1000))
