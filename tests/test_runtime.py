"""The runtime's parts on their own, against fractions."""

from decimal import Context
from fractions import Fraction
from unittest.mock import patch

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_result, exact, reference, root

import lsqsym
from lsqsym.codegen.python.bundle import bundled
from lsqsym.runtime import chunks, sums
from lsqsym.runtime import exact as exact_fit
from lsqsym.runtime import passes as policy
from lsqsym.runtime.calls import norm
from lsqsym.runtime.rows import Rows
from lsqsym.runtime.spread import spread_of
from lsqsym.runtime.waves import sin_cos

QUADRATIC = "y = a + b*x + c*x^2"
numbers = st.floats(-1e9, 1e9).filter(lambda value: value == 0 or abs(value) > 1e-9)


def rows_of(model, *variables, weights=None):
    return Rows(lsqsym.load(model).Model(), list(variables), weights)


@pytest.fixture
def passes(monkeypatch):
    """Each pass over all of the rows, in order."""
    made = []

    def count(owner, name, kind):
        function = getattr(owner, name)

        def counted(rows, *trial):
            made.append(f"{kind} of residuals" if any(trial) else kind)
            return function(rows, *trial)

        monkeypatch.setattr(owner, name, counted)

    count(Rows, "sums", "sums")
    count(policy, "triangle_of_rows", "QR")
    count(exact_fit, "exact_sums", "exact")
    count(chunks, "exact_sums", "exact")
    return made


@pytest.mark.parametrize(
    ("model", "extras", "rows", "noise", "expected"),
    [
        (QUADRATIC, "", 20, 1, ["sums"]),
        (QUADRATIC, "", 20, 0, ["sums", "sums of residuals"]),
        (QUADRATIC, "exact", 20, 1e-4, ["sums", "sums of residuals"]),
        (QUADRATIC, "exact", 20, 0, ["sums", "sums of residuals", "exact"]),
        (QUADRATIC, "exact", 2000, 0, ["sums", "sums of residuals"]),
        (QUADRATIC, "exact", 100_000, 1, ["sums"]),
        (QUADRATIC, "", 100_000, 1e-4, ["sums of residuals"]),
        (QUADRATIC, "exact", 100_000, 0, ["sums of residuals"]),
        (lsqsym.Model(QUADRATIC).restricted("a = 3"), "exact", 100_000, 0, ["sums of residuals"]),
        ("y = [poly(x, 10)]", "exact", 100_000, 0, ["sums of residuals"]),
        ("y = [poly(x, 20)]", "", 100_000, 1, ["sums", "QR"]),
        ("y = [poly(x, 20)]", "", 100_000, 0, ["sums", "QR", "QR of residuals"]),
    ],
)
def test_the_policy_makes_no_more_passes_than_it_needs(passes, model, extras, rows, noise, expected):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, rows)
    lsqsym.load(model, extras=extras).fit(x, 3 + 2 * x + 5 * x * x + noise * random.normal(size=rows))
    assert passes == expected


@pytest.mark.parametrize("flat", ["x", "y"])
@pytest.mark.parametrize("value", [0, 0.1])
def test_a_long_chunk_with_a_constant_column_is_not_summed_exactly(passes, flat, value):
    random, state = np.random.default_rng(0), lsqsym.load(QUADRATIC).Accumulator()
    first, second = ({name: random.normal(size=3000) for name in "xy"} for _ in range(2))
    first[flat] = np.full(3000, value)
    state.update(**first)
    state.update(**second)
    x, y = (np.append(first[name], second[name]) for name in "xy")
    assert_result(state.result(), reference([1, exact(x), exact(x) ** 2], y.tolist()))
    assert "exact" not in passes


@given(st.lists(st.tuples(numbers, numbers, st.floats(1e-9, 1e9)), min_size=1, max_size=9), st.booleans())
def test_exact_sums_are_exact(table, weighted):
    x, y, weights = np.array(table).T
    rows = rows_of(QUADRATIC, x, y, weights=weights if weighted else None)
    x, y = exact(x) - Fraction(rows.origin[0]), exact(y) - Fraction(rows.origin[1])
    columns = np.array([x**0, x, x * x, y])
    with patch.object(sums, "DECIMALS", Context(prec=5000)):
        found = sums.exact_sums(rows).gram
    assert [*map(Fraction, found.flat)] == [*(columns * exact(weights if weighted else weights**0) @ columns.T).flat]


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_the_spread_of_many_blocks(scale):
    random = np.random.default_rng(0)
    x, weights = random.normal(size=20_000), random.integers(0, 3, 20_000) * (np.arange(20_000) > 9000)
    y = (1e9 + np.sort(x)) * scale
    with np.errstate(all="ignore"):
        found = spread_of(rows_of("y = b*x", x, y, weights=weights))
    assert found.norm == pytest.approx(root(reference([exact(x)], y.tolist(), weights).s_t), rel=1e-12)


def test_a_norm_survives_any_scale():
    with np.errstate(all="ignore"):
        found = [norm(np.array([3, 4, np.inf]) * scale) for scale in (1e-200, 1, 1e200)]
    assert found == pytest.approx([5e-200, 5, 5e200], rel=1e-15, abs=0)


def test_the_table_of_sines_is_good_to_a_few_roundings():
    angles = np.random.default_rng(0).uniform(-1, 1, 3000) * np.repeat([1, 100, 1e6], 1000)
    with mpmath.workdps(40):
        for found, wave in zip(sin_cos(angles), (mpmath.sin, mpmath.cos), strict=True):
            errors = [abs(value - wave(angle)) for value, angle in zip(found.tolist(), angles.tolist(), strict=True)]
            assert (np.array(errors, float) <= 2.0**-53 * (3 + np.abs(angles) / 1000)).all()


def test_a_bundle_holds_only_what_is_used():
    source = (
        '"""One."""\n\nfrom lsqsym.runtime.calls import measure_parts, norm\n\n\ndef length(v):\n    return norm(v)\n'
    )
    module = {}
    exec(bundled(source), module)
    assert module["length"](np.array([3.0, 4.0])) == 5
    assert {"measure_parts", "Rows", "lsqsym"}.isdisjoint(module)
