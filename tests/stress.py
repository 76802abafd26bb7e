"""Draws hard problems: offsets, extreme scales, near dependence, outliers and lopsided weights.

`python tests/stress.py SECONDS [TARGET]` runs them for as long as you like.
"""

import sys
import time
from typing import NamedTuple

import numpy as np
from oracle import assert_result, exact, reference

import lsqsym

# Each model's terms, from exact x and z and from a way to round a call to doubles.
SHAPES = {
    "y = [1]": lambda x, z, call: [1],
    "y = [x]": lambda x, z, call: [x],
    "y = [1, x]": lambda x, z, call: [1, x],
    "y = [x, z]": lambda x, z, call: [x, z],
    "y = [1, x, z]": lambda x, z, call: [1, x, z],
    "y = [1, x^2]": lambda x, z, call: [1, x * x],
    "y = [poly(x, 3)]": lambda x, z, call: [x**k for k in range(4)],
    "y = [poly(x, 6)]": lambda x, z, call: [x**k for k in range(7)],
    "y = [poly(x, z, 2)]": lambda x, z, call: [1, x, z, x * x, x * z, z * z],
    "y = [chebyshev(x, 3)]": lambda x, z, call: [1, x, 2 * x * x - 1, 4 * x**3 - 3 * x],
    "y = [1, (x - 3)^2, x*z/3]": lambda x, z, call: [1, (x - 3) ** 2, x * z / 3],
    "y = [1, -x, x^2/3]": lambda x, z, call: [1, -x, x * x / 3],
    "y = [1, log(x), log(x)^3]": lambda x, z, call: [1, call(np.log, x), call(np.log, x) ** 3],
    "y = [1, x, sin(x), abs(z)]": lambda x, z, call: [1, x, call(np.sin, x), abs(z)],
}


class Problem(NamedTuple):
    variables: list
    weights: np.ndarray | None
    truth: object
    hardest: float  # Up to this condition number, a fit must not be refused.


def draw_problem(model, seed, long=4500):
    random = np.random.default_rng(seed)

    def either(*choices):
        return choices[random.integers(len(choices))]

    rows = either(8, 9, 20, 60, 60, 300, 1200, long)
    x = either(
        random.uniform(0, 1, rows), np.arange(1.0, rows + 1), random.exponential(size=rows), random.integers(1, 9, rows)
    )
    x = (x + either(0, 0, 3, 2000, 1.7e9)) * either(1, 1, 1, 0.1, 1e-12, 1e12)
    z = either(
        random.normal(size=rows), random.normal(1e6, 1, rows), x * (1 + either(1e-3, 1e-9) * random.normal(size=rows))
    )
    if not random.integers(8):
        x[random.integers(rows)] *= 1e4
    terms = SHAPES[model](exact(x), exact(z), lambda function, values: exact(function(values.astype(float))))
    design = np.array([np.broadcast_to(np.asarray(term, float), rows) for term in terms])
    design = either(design, design - design.mean(axis=1, keepdims=True))
    y = (
        random.normal(size=len(terms)) * (random.random(len(terms)) < 0.8) / (np.abs(design).max(axis=1) + 1e-300)
    ) @ design
    y = (y + either(1, 1, 1e-4, 1e-9, 0) * random.normal(size=rows) + either(0, 0, 1e7)) * either(1, 1, 1e-60, 1e60)
    if not random.integers(8):
        y[random.integers(rows)] *= 1e12
    weights = either(
        None, None, random.uniform(0, 1, rows), random.integers(0, 5, rows), 10 ** random.uniform(-6, 6, rows)
    )
    given = {"x": x, "z": z, "y": y}
    # The rounding of a call is amplified twice over, and that of sin grows with its argument.
    hardest = 1e6 / max(1, np.abs(x).max()) ** 0.5 if "sin" in model else 1e6 if "log" in model else 1e11
    variables = [given[name] for name in lsqsym.Model(model).variables]
    return Problem(variables, weights, reference(terms, y.tolist(), weights), hardest)


def hold_to_promise(fit, problem):
    """Returns what happened. A refusal is right only for terms that doubles cannot tell apart."""
    truth = problem.truth
    try:
        found = fit(*problem.variables, weights=problem.weights)
    except ValueError as error:
        assert truth is None or truth.condition > problem.hardest, error
        return "refused"
    assert truth is not None
    assert found.digits <= truth.digits(found.coefficients)
    assert_result(found, truth)
    return "kept"


if __name__ == "__main__":
    seconds, target, outcomes = float(sys.argv[1]), [*sys.argv, "numpy"][2], {}
    seed, end = int(time.time()) * 1000, time.monotonic() + seconds
    while time.monotonic() < end:
        seed += 1
        model = list(SHAPES)[seed % len(SHAPES)]
        try:
            outcome = hold_to_promise(lsqsym.load(model, target).fit, draw_problem(model, seed, long=17_000))
        except AssertionError as error:
            outcome = "FAILED"
            print(model, seed, str(error)[:200], sys.exc_info()[2].tb_next.tb_lineno)
        outcomes[outcome] = outcomes.get(outcome, 0) + 1
    print(outcomes)
