"""`fit_batch` in NumPy and Numba, and `fit_compiled`."""

import tracemalloc
from contextlib import suppress
from functools import cache, partial

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import assert_promise, assert_result, exact, reference
from stress import SHAPES, draw_problem, hold_to_promise, in_a_batch, in_compiled

import lsqsym
from lsqsym import LsqError
from lsqsym.runtime.batches import series

QUADRATIC = "y = [poly(x, 2)]"
RANDOM = np.random.default_rng(0)
load = cache(partial(lsqsym.load, extras="batch"))


@pytest.fixture(params=["numpy", "numba"])
def module(request):
    return load(QUADRATIC, request.param)


def assert_each_is_its_own_fit(batch, x, y, weights=1, axis=-1):
    x, y, weights = (np.moveaxis(each, axis, -1) for each in np.broadcast_arrays(x, y, weights))
    assert batch.coefficients.shape == batch.standard_errors.shape == (3, *y.shape[:-1])
    for place in np.ndindex(y.shape[:-1]):
        kept = ~np.isnan(x[place] + y[place] + weights[place])
        terms = [exact(x[place][kept]) ** k for k in range(3)]
        truth = reference(terms, exact(y[place][kept]), weights[place][kept])
        assert_result(batch._make(field[(..., *place)] for field in batch), truth, exact=False)


@settings(max_examples=150)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 2**32))
def test_drawn_problems(model, seed):
    hold_to_promise(partial(in_a_batch, model), draw_problem(model, seed), exact=False)


@pytest.mark.parametrize("model", ["y = [x, z]", "y = [1, log(x), log(x)^3]", "y = [poly(x, 6)]"])
@given(st.integers(0, 2**32))
def test_drawn_problems_in_compiled_code(model, seed):
    hold_to_promise(partial(in_compiled, model), draw_problem(model, seed), exact=False)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_each_fit_has_its_own_x_weights_and_gaps(module, axis):
    x, y, weights = RANDOM.uniform(0, 3, (3, 11, 12, 10))
    x += 1.7e9
    for table in x, y, weights:
        table[RANDOM.random(x.shape) < 0.03] = np.nan
    weights[RANDOM.random(x.shape) < 0.03] = 0
    assert_each_is_its_own_fit(module.fit_batch(x, y, weights, axis), x, y, weights, axis)


def test_the_arguments_broadcast(module):
    x, stack = np.arange(8), RANDOM.integers(0, 4096, (8, 3, 5)).astype(np.uint16)
    weights = RANDOM.uniform(1, 2, (8, 3, 1))
    assert_each_is_its_own_fit(module.fit_batch(x, stack, axis=0), x[:, None, None], stack, axis=0)
    assert_each_is_its_own_fit(module.fit_batch(x, stack, weights, 0), x[:, None, None], stack, weights, axis=0)
    assert_each_is_its_own_fit(module.fit_batch(stack.T, x.tolist()), stack.T, x)
    assert_each_is_its_own_fit(module.fit_batch(x, stack[:, 0, 0]), x, stack[:, 0, 0])
    assert module.fit_batch(x, np.empty((0, 4, 8))).coefficients.shape == (3, 0, 4)
    assert not module.fit_batch([], np.empty((2, 0))).ok.any()


def test_a_fit_that_fails_stops_no_other(module):
    x, y, weights = RANDOM.uniform(1, 2, (3, 9, 6))
    y[1] = np.nan
    y[2, 2:] = np.nan
    x[3] = 5
    y[4, 0] = np.inf
    weights[5, 0] = -1
    y[6, 3:] = np.nan  # Just enough rows.
    y[7], weights[7, 0], x[7, 0] = 4095, 0, np.inf  # Saturated, and a row that does not count.
    batch = module.fit_batch(x, y, weights=weights)
    assert batch.ok.tolist() == [True, False, False, False, False, False, True, True, True]
    assert batch.n.tolist() == [6, 0, 2, 6, 6, 6, 3, 5, 6]
    for field in batch.coefficients, batch.standard_errors, batch.s_r, batch.r2, batch.digits:
        assert np.isnan(field[..., ~batch.ok]).all()
    assert np.isnan(batch.standard_errors[:, 6]).all()
    assert_allclose(batch.coefficients[:, 7], [4095, 0, 0], atol=1e-9)
    assert np.isnan(batch.r2[7])
    assert_allclose(batch.coefficients[:, 8], np.polyfit(x[8], y[8], 2, w=weights[8] ** 0.5)[::-1])


def test_a_masked_value_is_a_gap(module):
    y = np.ma.array([[0, 1, 4, 99, 16]], mask=[[0, 0, 0, 1, 0]])
    for each in y, list(y):
        assert_allclose(module.fit_batch(range(5), each).coefficients.ravel(), [0, 0, 1], atol=1e-12)


@pytest.mark.parametrize(
    ("x", "axis", "message"),
    [
        (range(4), -1, r"do not broadcast.*x \(4,\), y \(2, 5\)"),
        (range(5), 2, "2 axes"),
        (range(5), None, "2 axes"),
        (list("abcde"), 1, "real"),
    ],
)
def test_a_wrong_call_is_refused(module, x, axis, message):
    with pytest.raises(LsqError, match=message):
        module.fit_batch(x, np.ones((2, 5)), axis=axis)


@pytest.mark.parametrize("shape", [(1_000_000, 12), (12, 1_000_000), (3000, 4000)])
def test_memory_beyond_the_input_and_output(module, shape):
    x, y = np.arange(shape[0], dtype=np.float32), RANDOM.random(shape, np.float32)
    y[3, ::2] = np.nan
    module.fit_batch(x[:5], y[:5, :2], axis=0)
    tracemalloc.start()
    batch = module.fit_batch(x, y, axis=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert batch.ok.all()
    assert peak - sum(field.nbytes for field in batch) < 50e6


def test_constants_categories_and_many_terms():
    t, y = RANDOM.uniform(0, 9, (2, 4, 60))
    g = RANDOM.choice(["A", "B"], t.shape)
    model = lsqsym.Model("y = a[g] + b*sin(w*t) + c*cos(w*t) + spline(t, [0, 4, 9])", constants={"w": None})
    code = lsqsym.load(model, levels="g=A,B")
    batch = code.fit_batch(g, t, y, w=2)
    for k in range(4):
        assert_allclose(batch.coefficients[:, k], code.fit(g[k], t[k], y[k], w=2).coefficients, rtol=1e-8)


@pytest.mark.parametrize("model", ["y = [poly(x, 2)]", "y = a + b*(x - 0.1) + c*(x - 0.1)^2"])
@pytest.mark.parametrize("dtype", [np.float32, float])
def test_clean_series_keep_twelve_digits_without_being_fitted_alone(monkeypatch, model, dtype):
    x = np.linspace(0, 10, 12)
    pixels = (np.vander(x, 3) @ RANDOM.normal(size=(3, 300))).astype(dtype)
    pixels[:, 1], pixels[:, 2] = 4095, 0
    alone, rows = [], series.Rows
    monkeypatch.setattr(series, "Rows", lambda *arguments: alone.append(1) or rows(*arguments))
    found = lsqsym.load(model).fit(x, pixels)
    assert len(alone) == 2  # The first series, for the checks and for the terms' root.
    terms = [(exact(x) - (exact([1]) / 10 if "0.1" in model else 0)) ** k for k in range(3)]
    for k in range(20):
        truth = reference(terms, exact(pixels[:, k]))
        assert_promise(found.coefficients[:, k], found.standard_errors[:, k], found.s_r[k], truth, found.digits[k])


@pytest.mark.parametrize(
    "model", ["y = [poly(x, 4)]", "y = a*x + b*x^2 + c*x^3", "y = [1, x - 0.1, (x - 0.1)^2]", "y = [1, x, 1/x]"]
)
@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([7, 64, 1000]), st.booleans())
def test_noisy_series_keep_twelve_digits_in_small_coefficients(model, seed, rows, is_weighted):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 10, rows) + random.choice([0, 30])
    weights = 10 ** random.uniform(-3, 3, rows) if is_weighted else None
    terms = {
        "y = [poly(x, 4)]": [exact(x) ** k for k in range(5)],
        "y = a*x + b*x^2 + c*x^3": [exact(x) ** k for k in (1, 2, 3)],
        "y = [1, x - 0.1, (x - 0.1)^2]": [(exact(x) - exact([1]) / 10) ** k for k in range(3)],
        "y = [1, x, 1/x]": [exact(x) ** 0, exact(x), exact(1 / x)],
    }[model]
    signal = np.outer(terms[-1].astype(float), 10 ** random.uniform(-9, 9, 3))
    y = signal * (1 + 10 ** random.uniform(-6, -1) * random.normal(size=signal.shape))
    found = lsqsym.load(model).fit(x, y, weights=weights)
    for k in range(3):
        truth = reference(terms, exact(y[:, k]), weights)
        assert_promise(found.coefficients[:, k], found.standard_errors[:, k], found.s_r[k], truth, found.digits[k])


def test_a_gap_in_a_series_is_named():
    y = np.ones((5, 4))
    y[3, 2] = np.nan
    with pytest.raises(LsqError, match=r"Series 2: y is not finite \(NaN\) at index 3"):
        lsqsym.load(QUADRATIC, extras="series").fit(range(5), y)


def test_fit_compiled_runs_in_a_users_loop():
    fit_compiled = load(QUADRATIC, "numba").fit_compiled

    @numba.njit
    def slopes(x, traces):
        found = np.empty(len(traces))
        for k in range(len(traces)):
            fit = fit_compiled(x, traces[k])
            found[k] = fit.coefficients[1] if fit.ok and fit.digits > 9 else -1
        return found

    x, traces = np.arange(7.0), RANDOM.normal(size=(3, 7))
    traces[1, 2] = np.nan
    assert_allclose(slopes(x, traces), [np.polyfit(x, traces[0], 2)[1], -1, np.polyfit(x, traces[2], 2)[1]])


@pytest.mark.parametrize(
    ("x", "y"),
    [([], []), ([1, 2], [1, 2]), ([1, 2, 3, 4], [1, 2, 3]), ([5, 5, 5, 5], [1, 2, 3, 4]), ([1, 2, 3], [1, np.inf, 3])],
)
def test_fit_compiled_never_raises(x, y):
    found = load(QUADRATIC, "numba").fit_compiled(np.array(x, float), np.array(y, float))
    assert not found.ok
    assert np.isnan([*found.coefficients, *found.standard_errors, found.s_r, found.digits]).all()


@pytest.mark.parametrize("model", ["y = a + b*x + c*log(x)", "y = a*x"])
@pytest.mark.parametrize("dtypes", [("f4", "f4", "f4"), ("u2", "f4", "i8")])
def test_fit_compiled_works_in_doubles(model, dtypes):
    narrow = [RANDOM.uniform(1, 900, 30).astype(dtype) for dtype in dtypes]
    x, y, weights = (each.astype(float) for each in narrow)
    expected = load(model).fit(x, y, weights=weights).coefficients
    assert_allclose(load(model, "numba").fit_compiled(*narrow).coefficients, expected, rtol=1e-11)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1e-165), (1e-30, 1e-200), (1e-30, 1e-300), (1, 1e-320)])
def test_a_response_whose_squares_underflow_is_not_taken_for_zero(module, x_unit, y_unit):
    x = np.arange(-3.0, 4) * x_unit
    y = np.array([-5.0, -2, -1, 0, 1, 2, 5]) * y_unit
    slope = 40 / 28 * y_unit / x_unit
    batch = module.fit_batch(x, [y, 0 * y])
    assert batch.ok[1] and not batch.coefficients[:, 1].any()
    found = [(batch.ok[0], batch.coefficients[1, 0], batch.digits[0])]
    with suppress(LsqError):
        alone = module.fit(x, y)
        found.append((True, alone.coefficients[1], alone.digits))
    for ok, coefficient, digits in found:
        assert not ok or coefficient == pytest.approx(slope, rel=10**-digits + 1e-15, abs=0)


def test_a_response_is_not_stretched_into_rows(module):
    with pytest.raises(LsqError, match=r"y has the shape \(5, 1\), with one row on axis -1"):
        module.fit_batch(range(5), np.ones((5, 1)))


def test_a_missing_label_is_a_gap():
    code = lsqsym.load("y = a[g]", levels="g=A,B")
    batch = code.fit_batch(["A", None, "B", "B"], [[1, 99, 2, 4]])
    assert_allclose(batch.coefficients.ravel(), [1, 3])


def test_a_short_numba_fit_has_every_field():
    x, y, weights = RANDOM.uniform(1, 2, (3, 20))
    ours, plain = (load(QUADRATIC, target).fit(x, y, weights=weights) for target in ("numba", "numpy"))
    for name in "coefficients", "standard_errors", "covariance", "s_r", "s_t", "r2", "n":
        assert_allclose(getattr(ours, name), getattr(plain, name), rtol=1e-9)
    assert ours.predict(1.5) == pytest.approx(plain.predict(1.5))


def test_fit_compiled_takes_many_rounded_parts_with_branches():
    terms = (f"where(x < {k}/17, sin({k}*x), log(x + {k}))*z^{k % 3}" for k in range(1, 17))
    module = load(f"y = [{', '.join(terms)}]", "numba")
    assert len(module.PART_ZEROS) > 30  # Python builds a longer tuple in another way.
    x, z, y = RANDOM.uniform(0, 1, (3, 200))
    assert_allclose(module.fit_compiled(x, z, y).coefficients, module.fit(x, z, y).coefficients, rtol=1e-7)
