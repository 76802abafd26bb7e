"""What a sample of the rows, a shared pass or a template's own names could hide."""

import ast
import runpy

import mpmath
import numpy as np
import pytest
from oracle import assert_result, exact, reference

import lsqsym
from lsqsym import LsqError

targets = pytest.mark.parametrize("target", ["numpy", "numba"])
HINGES = "y = a + b*max(C - 100, 0) + c*max(F - 212, 0)"


def four_hot_rows(rows):
    celsius, y = np.random.default_rng(0).uniform(0, 1, (2, rows))
    celsius[[5, 6, 7, 8]] = 100.1, 100.2, 100.7, 100.3
    return {"C": celsius, "F": celsius * 1.8 + 32, "y": y}


@targets
def test_hinges_that_only_rare_rows_reach(target):
    data, fit = four_hot_rows(5000), lsqsym.load(HINGES, target).fit
    with pytest.raises(LsqError, match="dependent"):
        fit(*data.values())
    data["F"][5] += 1
    terms = [1, exact(np.maximum(data["C"] - 100, 0)), exact(np.maximum(data["F"] - 212, 0))]
    assert_result(fit(*data.values()), reference(terms, data["y"].tolist()))


@targets
def test_rare_rows_in_a_group(target):
    table = lsqsym.fit_groups(HINGES, four_hot_rows(4000) | {"key": np.zeros(4000, int)}, "key", engine=target)
    assert table["status"].to_list() == ["dependent terms"]


def true_sines(t):
    with mpmath.workdps(40):
        return exact([float(mpmath.sinpi(value)) for value in t.tolist()])


def test_digits_count_the_rounding_of_rare_rows():
    t, y = np.zeros(5000), np.cos(np.arange(5000))
    t[5:8] = 1e10 + 0.3, 2e10 + 0.6, 7e10 + 0.2
    found = lsqsym.load("y = a + b*sin(pi*t)").fit(t, y)
    assert found.digits <= reference([1, true_sines(t)], y.tolist()).digits(found.coefficients)


@targets
@pytest.mark.parametrize("rows", [50, 50_000])
def test_digits_count_a_few_huge_angles(target, rows):
    t, y = np.random.default_rng(0).uniform(0, 2, (2, rows))
    t[[7, 11, 13, 17, 19]] += 1e11
    found = lsqsym.load("y = a + b*sin(pi*t)", target).fit(t, y)
    assert found.digits <= reference([1, true_sines(t)], y.tolist()).digits(found.coefficients) < 9


@pytest.mark.parametrize("rows", [40, 30_000])
@pytest.mark.parametrize("start", [1_700_000_000_000_000_001, -(2**60) - 1])
def test_digits_count_the_rounding_of_long_integers(rows, start):
    random = np.random.default_rng(0)
    t, y = start + np.cumsum(random.integers(1, 20_000, rows)), random.normal(size=rows)
    truth, line, data = (
        reference([1, exact(t)], y.tolist()),
        "y = a + b*t",
        {"t": t, "y": y, "key": np.zeros(rows, int)},
    )
    state = lsqsym.Accumulator(line)
    state.update(data)
    fits = [lsqsym.load(line, target).fit(t, y) for target in ("numpy", "numba")]
    claims = [(fit.digits, fit.coefficients) for fit in fits]
    claims += [(fit.digits, [*fit.coefficients.values()]) for fit in (lsqsym.fit(line, data), state.result())]
    for table in lsqsym.fit_groups(line, data, "key"), lsqsym.fit_rolling(line, data, rows):
        claims.append((table["digits"][-1], table["a", "b"].row(-1)))
    many = lsqsym.load(line).fit(t, np.column_stack([y, y]))
    for digits, coefficients in [*claims, (many.digits[1], many.coefficients[:, 1])]:
        assert 1 <= digits <= truth.digits(coefficients) < 12


def test_each_series_has_digits_of_its_own():
    t = 1e8 + np.arange(40) / 7
    series = np.column_stack([np.zeros(40), np.cos(np.arange(40))])
    found = lsqsym.load("y = a + b*sin(pi*t)").fit(t, series)
    assert found.digits[1] <= reference([1, true_sines(t)], series[:, 1].tolist()).digits(found.coefficients[:, 1])


@pytest.mark.parametrize("constant", [[], [1]])
def test_r2_of_series_far_from_zero(constant):
    x, *noise = np.random.default_rng(0).normal(size=(3, 48))
    series = np.column_stack([*(each + 1e5 for each in noise), np.full(48, 0.1)])
    found = lsqsym.load(f"y = [{'1, ' * len(constant)}x]").fit(x, series)
    for k in 0, 1:
        truth = reference([*constant, exact(x)], series[:, k].tolist())
        assert found.s_t[k] == pytest.approx(float(truth.s_t), rel=1e-9)
        assert found.r2[k] == pytest.approx(float(1 - truth.s_r / truth.s_t), rel=1e-8, abs=1e-8)
    assert np.isnan(found.r2[2])


def test_a_bad_series_is_named_with_its_row():
    fit, series = lsqsym.load("y = a + b*x").fit, np.arange(12.0).reshape(4, 3) ** 2
    with pytest.raises(LsqError, match="masked value at index 2"):
        fit(range(4), np.ma.masked_equal(series, 49))
    with pytest.raises(LsqError, match=r"Series 1: y is not finite \(NaN\) at index 2"):
        fit(range(4), np.where(series == 49, np.nan, series))


def test_accumulators_of_different_models_do_not_merge(tmp_path):
    (tmp_path / "line.py").write_text(lsqsym.generate("y = a + b*x", check=False, extras=["accumulator"]), "utf-8")
    line, same = lsqsym.load("y = a + b*x").Accumulator(), runpy.run_path(str(tmp_path / "line.py"))["Accumulator"]()
    same.update([1, 2], [3, 5])
    line.merge(same)
    assert line.result().coefficients == pytest.approx([1, 2])
    with pytest.raises(LsqError, match="same model"):
        line.merge(lsqsym.load("y = a + b*x^2").Accumulator())


@pytest.mark.parametrize("model", ["y = a + b*`{}` + c*sin(w*x) + d*cos(w*x)", "`{}` = a*(x - 3)^2/2 + b*w*x^3"])
def test_variables_may_have_the_names_that_the_code_uses(model):
    def model_part(name):
        options = {"check": False, "constants": {"w": None}, "extras": "accumulator,series"}
        return ast.parse(lsqsym.generate(model.format(name), "numba", **options).partition("# What follows")[0])

    def shape(tree):
        """In each function, which uses of a name are of the same name."""
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        uses = ([node.id for node in ast.walk(each) if isinstance(node, ast.Name)] for each in functions)
        return [sorted(used.count(name) for name in set(used)) for used in uses]

    plain = model_part("quantity")
    names = {node.id for node in ast.walk(plain) if isinstance(node, ast.Name)} - {*"_abcdwxy"}
    names -= {
        "Any",
        "ArrayLike",
        "Dot",
        "Numbers",
        "inlined",
        "numba",
    }  # Annotations and decorators are read outside the function.
    assert {"origin", "trial", "TERM_ZEROS"} <= names
    assert [name for name in sorted(names) if shape(model_part(name)) != shape(plain)] == []


@pytest.mark.parametrize(
    "term",
    [
        "where(x < log(z), 1, x)",
        "where(0 < 1 + sqrt(x), x, 0)",
        "log10(where(x < 2, 0, x))",
        "x*tan(pi/log10(99))",
        "log10(1/3)^2*x - log10(1/3)^-3*z",
    ],
)
def test_valid_terms_pass_the_check(term):
    assert "def fit(" in lsqsym.generate(f"y = a + b*({term})")


def test_fifty_nested_calls_are_generated():
    term = "x"
    for k in range(47):
        term = f"max({term}*0.9, x/{k + 2} + {k}/50)"
    assert "def fit(" in lsqsym.generate(f"y = a + b*{term}")


@pytest.mark.parametrize("noise", [0, 1e-3, 2e-3])
def test_long_runs_of_equal_rows(noise):
    random, fit, copies = np.random.default_rng(0), lsqsym.load("y = b*x").fit, 9984
    for _ in range(400):
        x = random.uniform(0.5, 1, 1 + (noise > 0))
        y = x * random.uniform(1, 2) + noise * random.uniform(1, 3) * np.array([1, -1])[: len(x)]
        found, truth = fit(np.repeat(x, copies), np.repeat(y, copies)), reference([exact(x)], y.tolist())
        assert found.s_r >= 0
        assert found.s_r == pytest.approx(float(truth.s_r * copies), rel=1e-8, abs=1e-35)
        assert found.digits <= truth.digits(found.coefficients)


@pytest.mark.parametrize("constraint", ["a = 1e200", "a >= 1e200"])
def test_a_constraint_far_beyond_the_data(constraint):
    data = {"x": [0.1, 0.3, 0.4, 0.6], "y": [2, 7, 1, 8]}
    assert lsqsym.fit("y = a + b*x", data, subject_to=constraint).to_dict()["coefficients"]["a"] == 1e200
