"""Draws hard problems: offsets, extreme scales, near dependence, outliers and lopsided weights.

`python tests/stress.py SECONDS [NAME ...]` runs them for as long as you like. A name is a target or a kind of model
from `TRIALS`, and `TRIALS[name](seed)` repeats a draw.
"""

import ctypes
import json
import sqlite3
import subprocess
import sys
import time
import traceback
import warnings
from collections import Counter
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import NamedTuple

import mpmath
import numpy as np
from oracle import assert_result, exact, reference, root
from scipy.special import stdtrit

import lsqsym
from lsqsym import codegen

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


def either(random, *choices):
    return choices[random.integers(len(choices))]


def draw_inputs(random, rows):
    pick = partial(either, random)
    x = pick(
        random.uniform(0, 1, rows), np.arange(1.0, rows + 1), random.exponential(size=rows), random.integers(1, 9, rows)
    )
    x = (x + pick(0, 0, 3, 2000, 1.7e9)) * pick(1, 1, 1, 0.1, 1e-12, 1e12)
    z = pick(
        random.normal(size=rows), random.normal(1e6, 1, rows), x * (1 + pick(1e-3, 1e-9) * random.normal(size=rows))
    )
    if not random.integers(8):
        x[random.integers(rows)] *= 1e4
    return x, z


def draw_response(random, terms, rows, noises=(1, 1, 1e-4, 1e-9, 0), units=(1, 1, 1e-60, 1e60)):
    """With its weights."""
    pick = partial(either, random)
    design = np.array([np.broadcast_to(np.asarray(term, float), rows) for term in terms])
    design = pick(design, design - design.mean(axis=1, keepdims=True))
    y = (
        random.normal(size=len(terms)) * (random.random(len(terms)) < 0.8) / (np.abs(design).max(axis=1) + 1e-300)
    ) @ design
    y = (y + pick(*noises) * random.normal(size=rows) + pick(0, 0, 1e7)) * pick(*units)
    if not random.integers(8):
        y[random.integers(rows)] *= 1e12
    return y, pick(
        None, None, random.uniform(0, 1, rows), random.integers(0, 5, rows), 10 ** random.uniform(-6, 6, rows)
    )


def rounded_call(function, values):
    return exact(function(values.astype(float)))


def as_floats(values):
    return None if values is None else np.asarray(values, np.float32).astype(float)


def draw_problem(model, seed, long=4500, floats=False):
    random = np.random.default_rng(seed)
    rows = either(random, 8, 9, 20, 60, 60, 300, 1200, long)
    x, z = map(as_floats if floats else np.asarray, draw_inputs(random, rows))
    terms = SHAPES[model](exact(x), exact(z), rounded_call)
    if floats:
        y, weights = map(as_floats, draw_response(random, terms, rows, units=(1, 1, 1e-9, 1e6)))
    else:
        y, weights = draw_response(random, terms, rows)
    given = {"x": x, "z": z, "y": y}
    # The rounding of a call is amplified twice over, and that of sin grows with its argument.
    hardest = 1e6 / max(1, np.abs(x).max()) ** 0.5 if "sin" in model else 1e6 if "log" in model else 1e11
    variables = [given[name] for name in lsqsym.Model(model).variables]
    return Problem(variables, weights, reference(terms, y.tolist(), weights), hardest)


def hold_to_promise(fit, problem, exact=True):
    """Returns what happened. A refusal is right only for terms that doubles cannot tell apart."""
    truth = problem.truth
    try:
        found = fit(*problem.variables, weights=problem.weights)
    except ValueError as error:
        assert truth is None or truth.condition > problem.hardest, error
        return "refused"
    assert truth is not None
    assert found.digits <= truth.digits(found.coefficients)
    assert_result(found, truth, exact)
    return "kept"


def hold_to_digits(digits, coefficients, truth):
    assert truth is not None, "Dependent terms were fitted."
    assert digits <= truth.digits(coefficients), (
        f"digits is {digits:.2f}, and {truth.digits(coefficients):.2f} are right"
    )
    return "kept"


# The targets. Each takes a model and its columns, and raises ValueError for a refusal.

C_CALLER = """
int run(int n, const {real} *v, double *found) {{
    fit_state state;
    fit_result result;
    fit_init(&state);
    for (int i = 0; i < n; i++) if (fit_add_weighted(&state, {arguments})) return 1;
    if (fit_solve(&state, &result)) return 1;
    found[0] = result.digits;
    for (int j = 0; j < {size}; j++) found[j + 1] = result.coefficients[j];
    return 0;
}}"""
JS_CALLER = """
const [columns, weights] = {};
try {{
  const found = fit(...columns, weights ? {{ weights }} : {{}});
  console.log(JSON.stringify({{ ...found, s_r: found.sR, standard_errors: found.standardErrors }}));
}} catch (error) {{
  if (!(error instanceof FitError)) throw error;
  console.log("null");
}}"""
source = cache(partial(lsqsym.generate, check=False))


@cache
def compiled(model, real):
    read = lsqsym.Model(model)
    arguments = ", ".join(f"v[{k} * n + i]" for k in range(len(read.variables) + 1))
    text = source(model, "c", precision=real) + C_CALLER.format(
        real=real, arguments=arguments, size=len(read.coefficients)
    )
    with TemporaryDirectory() as folder:
        library = str(Path(folder, "fit.so"))
        subprocess.run(
            ["cc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", library, "-lm"], input=text.encode(), check=True
        )
        return ctypes.CDLL(library).run, len(read.coefficients)


def with_weights(variables, weights):
    return np.array([*variables, np.ones(len(variables[0])) if weights is None else weights], float)


def in_c(model, *variables, weights, real="double"):
    run, size = compiled(model, real)
    given, found = with_weights(variables, weights).astype(real[0]), np.empty(size + 1)
    if run(given.shape[1], given.ctypes, found.ctypes):
        raise ValueError("refused")
    return SimpleNamespace(digits=found[0], coefficients=found[1:])


def in_node(model, *variables, weights, extras=()):
    given = json.dumps([variables, weights], default=np.ndarray.tolist)
    text = source(model, "js", extras=extras) + JS_CALLER.format(given)
    done = subprocess.run(["node", "--input-type=module"], input=text.encode(), stdout=subprocess.PIPE, check=True)
    if not (found := json.loads(done.stdout)):
        raise ValueError("refused")
    return SimpleNamespace(**{name: np.array(value, float)[()] for name, value in found.items()})


def in_sqlite(model, *variables, weights):
    read = lsqsym.Model(model)
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        database.execute(f"CREATE TABLE data ({', '.join(read.variables)}, w)")
        database.executemany(f"INSERT INTO data VALUES ({'?, ' * len(variables)}?)", with_weights(variables, weights).T)
        (row,) = database.execute(source(model, "sql", table="data", weights="w"))
    if row["status"] != "ok":
        raise ValueError(row["status"])
    return SimpleNamespace(digits=row["digits"], coefficients=[row[name] for name in read.coefficients])


def in_python(model, *variables, weights, target="numpy", extras=()):
    return lsqsym.load(model, target, extras=extras).fit(*variables, weights=weights)


def in_library(model, *variables, weights):
    return codegen.load(lsqsym.Model(model), "numpy").fit(*variables, weights=weights)


def in_a_batch(model, *variables, weights, target="numpy"):
    """As the second of three fits, with a gap after each row."""
    random = np.random.default_rng(0)
    tables = random.uniform(1, 2, (len(variables) + 1, 3, 2 * len(variables[0])))
    tables[:, 1, ::2] = with_weights(variables, weights)
    tables[-2, 1, 1::2] = np.nan
    module = lsqsym.load(model, target, extras="batch")
    batch = module.fit_batch(*tables[:-1], weights=None if weights is None else tables[-1])
    return accepted(batch._make(field[..., 1] for field in batch))


def in_compiled(model, *variables, weights):
    *columns, weights = with_weights(variables, weights)
    return accepted(lsqsym.load(model, "numba", extras=()).fit_compiled(*columns, weights))


def accepted(found):
    if not found.ok:
        raise ValueError("refused")
    return found


def try_target(fit, seed, *, promise, floats=False, exact=True):
    """`promise` is whether the target keeps the whole promise, or only its digits."""
    model = list(SHAPES)[seed % len(SHAPES)]
    problem = draw_problem(model, seed, long=17_000, floats=floats)
    # Another language's log and sin can differ from NumPy's in the last bit, which only `digits` allows for.
    is_foreign = getattr(fit, "func", fit) is in_node
    if promise and not (is_foreign and ("log" in model or "sin" in model)):
        return hold_to_promise(partial(fit, model), problem, exact)
    try:
        found = fit(model, *problem.variables, weights=problem.weights)
    except ValueError:
        return "refused"
    return hold_to_digits(found.digits, found.coefficients, problem.truth)


# The kinds of model, through lsqsym.fit. Each raises LsqError for a refusal.

LEVELS = {
    "y = a[g]": lambda g, x, z: g,
    "y = a[g] + b*x": lambda g, x, z: [*g, x],
    "y = a[g] + b[g]*x": lambda g, x, z: [*g, *(each * x for each in g)],
    "y = a + c[g] + b*x + d*z": lambda g, x, z: [1, *g[1:], x, z],
    "y = a[g] + b*x + c*x^2 + d*x^3": lambda g, x, z: [*g, x, x**2, x**3],
    "y = a + b[g]*x + c*z": lambda g, x, z: [1, *(each * x for each in g), z],
}
PLAIN = ["y = [1, x]", "y = [x, z]", "y = [1, x, z]", "y = [poly(x, 3)]"]


def values_of(fit):
    return list(fit.coefficients.values())


def draw_plain(random, sizes, models=PLAIN, **options):
    model, rows = either(random, *models), either(random, *sizes)
    x, z = draw_inputs(random, rows)
    terms = SHAPES[model](exact(x), exact(z), rounded_call)
    y, weights = draw_response(random, terms, rows, **options)
    design = np.array([term * exact(np.ones(rows)) for term in terms])
    return model, {"x": x, "z": z, "y": y}, weights, design


def draw_levels(random, models=LEVELS):
    model, count = either(random, *models), either(random, 2, 3, 6)
    rows = count * either(random, 4, 10, 50, 400)
    (x, z), g = draw_inputs(random, rows), random.permutation(rows) % count
    x = x + g * either(random, 0, 0, 1e4 * np.ptp(x))
    terms = LEVELS[model]([exact((g == k) * 1) for k in range(count)], exact(x), exact(z))
    y, weights = draw_response(random, terms, rows)
    design = np.array([term * exact(np.ones(rows)) for term in terms])
    return model, {"g": g, "x": x, "z": z, "y": y}, weights, design


def try_categories(seed):
    model, data, weights, design = draw_levels(np.random.default_rng(seed))
    fit = lsqsym.fit(model, data, weights=weights)
    return hold_to_digits(fit.digits, values_of(fit), reference(design, exact(data["y"]), weights))


def try_ridge_on_levels(seed):
    """A ridge is one more row for each coefficient but the first, which is the constant."""
    random = np.random.default_rng(seed)
    model, data, weights, design = draw_levels(random, [each for each in LEVELS if each.startswith("y = a + ")])
    ridge, size, rows = 10.0 ** random.integers(-6, 7), len(design), len(data["y"])
    fit = lsqsym.fit(model, data, weights=weights, ridge=ridge)
    longer = np.hstack([design, exact(np.eye(size)[:, 1:].ravel()).reshape(size, -1)])
    every_weight = np.append(np.ones(rows) if weights is None else weights, np.full(size - 1, ridge))
    penalised = reference(longer, exact(np.append(data["y"], np.zeros(size - 1))), every_weight)
    if not (free := reference(design, exact(data["y"]), weights)):
        return "refused"
    return hold_to_digits(fit.digits, values_of(fit), with_solution(free, penalised.coefficients))


def b_splines(x, breaks):
    """By Cox and de Boor's recursion."""
    t = [breaks[0]] * 3 + list(breaks) + [breaks[-1]] * 3
    piece = 3 + np.searchsorted(np.array(breaks[1:-1], object), x, "right")
    terms = [exact((piece == j) * 1) for j in range(len(t) - 1)]
    for k in (1, 2, 3):
        ramps = [(x - t[j]) / (t[j + k] - t[j]) if t[j + k] > t[j] else 0 for j in range(len(terms))]
        terms = [ramps[j] * terms[j] + (1 - ramps[j + 1]) * terms[j + 1] for j in range(len(terms) - 1)]
    return terms


def try_splines(seed):
    random = np.random.default_rng(seed)
    rows, size, beside = either(random, 12, 20, 60, 300), either(random, 4, 5, 8), either(random, "", ", z")
    x, z = draw_inputs(random, rows)
    y, weights = draw_response(random, [1, x, (x - x.mean()) ** 2, z], rows)
    fit = lsqsym.fit(f"y = [spline(x, {size}){beside}]", {"x": x, "z": z, "y": y}, weights=weights)
    # A break point may stand for its double or for its decimal, and the nearer reference counts.
    readings = exact(fit.knots["x"]), [Fraction(str(each)) for each in fit.knots["x"]]
    truths = (reference(b_splines(exact(x), each) + [exact(z)] * bool(beside), exact(y), weights) for each in readings)
    truth = max(filter(None, truths), key=lambda each: each.digits(values_of(fit)), default=None)
    return hold_to_digits(fit.digits, values_of(fit), truth)


def with_solution(truth, coefficients):
    """The reference for another estimate from the same rows, on the promise's scale."""
    scales = np.maximum(np.abs(np.array(coefficients, float)), 1e-3 * root(truth.squares) / truth.norms + 1e-300)
    return replace(truth, coefficients=list(coefficients), scales=scales)


def try_bounds(seed):
    random = np.random.default_rng(seed)
    model, data, weights, design = draw_plain(random, (8, 20, 60, 1200))
    return hold_to_bounds(random, model, data, weights, design, [f"a{j}" for j in range(len(design))])


def try_bounds_on_levels(seed):
    random = np.random.default_rng(seed)
    model, data, weights, design = draw_levels(random)
    return hold_to_bounds(random, model, data, weights, design, lsqsym.fit(model, data, weights=weights).names)


def hold_to_bounds(random, model, data, weights, design, names):
    """The answer is the best of the fits that hold some bounds as equalities and break none."""
    y, size = exact(data["y"]), len(design)
    if not (free := reference(design, y, weights)):
        return "refused"
    signs = {j: either(random, 1, -1) for j in random.permutation(size)[: random.integers(1, min(size, 4) + 1)]}
    limits = {j: f"{float(free.coefficients[j]) * either(random, 0, 0.5, 2, 1, 1 + 1e-9):.15g}" for j in signs}
    bounds = [f"{names[j]} {'>=' if signs[j] > 0 else '<='} {limits[j]}" for j in signs]
    fit, feasible = lsqsym.fit(model, data, weights=weights, subject_to=bounds), []
    inverse, start = np.array(free.inverse), np.array(free.coefficients)
    for held in (list(each) for count in range(len(signs) + 1) for each in combinations(signs, count)):
        moves = [Fraction(limits[j]) - start[j] for j in held]
        pulls = np.array(reference(inverse[np.ix_(held, held)], moves).coefficients if held else [], object)
        found = start + inverse[:, held] @ pulls
        if all(signs[j] * (found[j] - Fraction(limits[j])) >= 0 for j in signs):
            feasible.append((pulls @ moves, found))
    return hold_to_digits(fit.digits, values_of(fit), with_solution(free, min(feasible, key=lambda each: each[0])[1]))


def hold_to_fixed_point(fit, step, plain, start=None):
    """`step` takes coefficients to better ones, by an exact solve. It is repeated from the fit's until they rest."""
    found = exact(values_of(fit)) if start is None else shortened(start.coefficients)
    for _ in range(300 if plain else 0):
        if not (solved := step(found)):
            break
        truth = with_solution(plain, solved.coefficients)
        if truth.digits(found) >= min(fit.digits + 3, 16):
            return hold_to_digits(fit.digits, values_of(fit), truth)
        found = shortened(truth.coefficients)
    return "undecided"


def shortened(fractions):
    """To three doubles each, so that a loop's fractions do not grow."""
    total = 0
    for _ in range(3):
        total = total + exact((np.array(fractions) - total).astype(float))
    return total


def try_loss(seed):
    random = np.random.default_rng(seed)
    model, data, weights, design = draw_plain(random, (20, 41), noises=(1, 1e-4, 1e-7))
    data["y"][:2] += either(random, 0, 10, 1e6) * data["y"].std()
    loss, y = either(random, "huber", "bisquare"), exact(data["y"])
    fit, own = lsqsym.fit(model, data, weights=weights, loss=loss), np.ones(len(y)) if weights is None else weights
    if not (plain := reference(design, y, weights)):
        return "undecided"
    terms = np.array(design, object)
    is_lone = own * (terms * (np.array(plain.inverse) @ terms)).sum(axis=0).astype(float) > 1 - 1e-10
    shared = len(design) - np.count_nonzero(is_lone)

    def step(coefficients):
        sizes = np.abs((y - coefficients @ design).astype(float)) * np.sqrt(own)
        telling = np.sort(sizes[(own > 0) & ~is_lone])
        if len(telling) < 4 * shared:
            telling = telling[shared:]
        if not (scale := np.median(telling) / 0.6744897501960817):
            return None
        u = sizes / scale
        shares = 1.345 / np.maximum(u, 1.345) if loss == "huber" else (1 - np.minimum(u / 4.685, 1) ** 2) ** 2
        return reference(design, y, exact(own) * exact(shares))

    # The bisquare has several fixed points, and the rounded coefficients may lie nearer to another.
    start = reference(design, y, exact(own) * exact(np.nan_to_num(fit.robust_weights)))
    return hold_to_fixed_point(fit, step, plain, start)


def try_ar1(seed):
    random = np.random.default_rng(seed)
    model, data, _, design = draw_plain(random, (12, 40, 150), noises=(1, 1e-4, 1e-9))
    rows = len(data["y"])
    data["y"] += either(random, 0, 1e-6, 0.3) * data["y"].std() * random.normal(size=rows).cumsum()
    gaps = either(random, np.ones(rows), random.geometric(0.7, rows), 10 ** random.uniform(-3, 1, rows))
    data["time"] = gaps.cumsum() * 1.0
    fit = lsqsym.fit(model, data, errors="ar1:time")
    if not (plain := reference(design, exact(data["y"]))):
        return "undecided"
    serial = fit.solved.autoregression
    columns = np.array([*design, exact(data["y"])])
    best = restricted_fit(columns, np.diff(exact(data["time"])), serial.typical_step, serial.memory)
    return hold_to_digits(fit.digits, values_of(fit), with_solution(plain, best))


@mpmath.workdps(120)
def restricted_fit(columns, gaps, typical_step, memory):
    """The coefficients at the maximum of the restricted likelihood near `memory`, or there if it is at a limit."""
    columns, gaps = (np.vectorize(lambda x: mpmath.mpf(x.numerator) / x.denominator)(each) for each in (columns, gaps))
    size, rows = len(columns) - 1, len(gaps) + 1

    def fitted(memory):
        if typical_step:
            links = np.array([mpmath.exp(-gap / typical_step * mpmath.exp(-memory)) for gap in gaps])
        else:
            links = np.array([mpmath.tanh(memory / 2) ** int(mpmath.nint(gap / min(gaps))) for gap in gaps])
        new = np.hstack([columns[:, :1], columns[:, 1:] - links * columns[:, :-1]])
        sums = mpmath.matrix(((new / np.append(1, 1 - links**2)) @ new.T).tolist())
        factor = mpmath.cholesky(sums, tol=0)
        pivots = mpmath.fprod(factor[k, k] for k in range(size)) * factor[size, size] ** (rows - size)
        coefficients = mpmath.inverse(factor[:size, :size]).T * factor[size, :size].T
        return -mpmath.log(mpmath.fprod(1 - links**2)) / 2 - mpmath.log(pivots), coefficients

    memory, nudge = mpmath.mpf(memory), mpmath.mpf(10) ** -15
    for _ in range(2):
        below, here, above = (fitted(memory + k * nudge)[0] for k in (-1, 0, 1))
        step = nudge * (above - below) / (2 * (2 * here - above - below))
        if abs(step) < 0.01:  # At a limit, Newton's step is of the order of 1.
            memory += step
    return [Fraction(mpmath.nstr(each, 60)) for each in fitted(memory)[1]]


def try_errors_in_x(seed):
    """Gauss and Newton's method on the orthogonal distance, for a line or a parabola."""
    random = np.random.default_rng(seed)
    rows, degree = either(random, 8, 20), either(random, 1, 1, 2)
    (x, _), noise = draw_inputs(random, rows), either(random, 0.1, 1e-3, 1e-8)
    y = np.polyval(random.normal(size=degree + 1), (x - x.mean()) / np.ptp(x)) + noise * random.normal(size=rows)
    y, sx = y + either(random, 0, 0, 1e7), noise * np.ptp(x) * either(random, 1e-3, 0.3) * random.uniform(0.2, 1, rows)
    data = {"x": x + sx * random.normal(size=rows), "y": y, "sx": sx, "sy": noise * random.uniform(0.2, 1, rows)}
    fit = lsqsym.fit(f"y = [poly(x, {degree})]", data, sigma={"x": "sx", "y": "sy"})
    x, y, sx, sy = map(exact, data.values())
    nearest = x.copy()

    def step(a):
        for _ in range(4):
            slope = np.polyval(np.polyder(a[::-1]), nearest)
            weights = shortened(1 / (sy**2 + (slope * sx) ** 2))
            residuals = y - slope * (x - nearest) - np.polyval(a[::-1], nearest)
            nearest[:] = shortened(x + slope * sx**2 * weights * residuals)
        return reference([nearest**k for k in range(degree + 1)], y - slope * (x - nearest), weights)

    return hold_to_fixed_point(fit, step, reference([x**k for k in range(degree + 1)], y))


def try_solve(seed):
    """The exact curve must cross the reading at the answer, and its band must do so at the interval's ends."""
    random = np.random.default_rng(seed)
    models = ["y = [1, x]", "y = [x]", "y = [1, x^2]", "y = [poly(x, 3)]", "y = [chebyshev(x, 3)]", "y = [poly(x, 6)]"]
    model, data, _, design = draw_plain(random, (12, 40), models, noises=(1, 1e-2, 1e-6))
    fit, truth = lsqsym.fit(model, data), reference(design, exact(data["y"]))
    low, high, dof = data["x"].min(), data["x"].max(), truth.n - len(design)

    def terms_at(x):
        return np.array(SHAPES[model](Fraction(x), None, None), object)

    def gap(x):
        return terms_at(x) @ truth.coefficients - Fraction(reading)

    def excess(x):
        variance = (1 + terms_at(x) @ truth.inverse @ terms_at(x)) * truth.s_r / dof
        return gap(x) ** 2 - Fraction(stdtrit(dof, 0.975)) ** 2 * variance

    def crosses(function, x):
        reach = 1e-5 * max(high - low, abs(x - low)) + 4 * np.spacing(abs(x))
        return len({function(x + share * reach) > 0 for share in np.outer([-1, 1], 0.2 ** np.arange(18)).flat}) == 2

    reading = float(terms_at(random.uniform(low, high)) @ truth.coefficients)
    grid = np.linspace(low, high, 60)
    gaps = np.array([gap(x) for x in grid])
    if np.ptp(gaps) < 1e-9 * abs(reading):  # The curve is flat to within rounding.
        return "undecided"
    with warnings.catch_warnings(action="ignore"):
        found = fit.solve({"y": [reading]})
    (x,), (lower,), (upper,) = found
    crossings = np.count_nonzero(np.diff(gaps > 0))
    if np.isnan(x):
        assert found.status == ["more than one solution"], found.status
        return "refused"
    assert crossings <= 1, f"There are {crossings} solutions, and one was given."
    assert crosses(gap, x), "The answer is no solution."
    assert all(crosses(excess, end) for end in (lower, upper) if np.isfinite(end)), "The interval ends off the band."
    assert not any(excess(each) > 0 for each in grid if lower < each < upper), "The interval holds values off the band."
    return "kept"


TRIALS = {
    "numpy": partial(try_target, in_python, promise=True, exact=False),
    "numba": partial(try_target, partial(in_python, target="numba"), promise=True, exact=False),
    "exact": partial(try_target, partial(in_python, extras="exact"), promise=True),
    "library": partial(try_target, in_library, promise=True),
    "batch": partial(try_target, in_a_batch, promise=True, exact=False),
    "numba-batch": partial(try_target, partial(in_a_batch, target="numba"), promise=True, exact=False),
    "compiled": partial(try_target, in_compiled, promise=True, exact=False),
    "c": partial(try_target, in_c, promise=False),
    "c-float": partial(try_target, partial(in_c, real="float"), promise=False, floats=True),
    "js": partial(try_target, in_node, promise=True, exact=False),
    "js-exact": partial(try_target, partial(in_node, extras="exact"), promise=True),
    "sql": partial(try_target, in_sqlite, promise=False),
    "categories": try_categories,
    "splines": try_splines,
    "bounds": try_bounds,
    "bounds-on-levels": try_bounds_on_levels,
    "ridge-on-levels": try_ridge_on_levels,
    "loss": try_loss,
    "ar1": try_ar1,
    "errors-in-x": try_errors_in_x,
    "solve": try_solve,
}


def outcome_of(name, seed):
    try:
        return TRIALS[name](seed)
    except lsqsym.LsqError:
        return "refused"


if __name__ == "__main__":
    for name in sys.argv[2:] or TRIALS:
        seed, end, outcomes = int(time.time()) * 1000, time.monotonic() + float(sys.argv[1]), Counter()
        while time.monotonic() < end:
            try:
                outcomes[outcome_of(name, seed := seed + 1)] += 1
            except Exception as error:
                outcomes["FAILED"] += 1
                place = traceback.extract_tb(error.__traceback__)[-1]
                print(name, seed, repr(error)[:200], f"{Path(place.filename).name}:{place.lineno}")
        print(name, dict(outcomes), flush=True)
