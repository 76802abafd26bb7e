"""A searched parameter for each level, and constraints on searched parameters."""

import numpy as np
import pytest
from conftest import ROOT
from curve_oracle import CASES, minimum, profile_interval
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqsym

SEPARATE = "y = V[kind]*x/(K[kind] + x)"
DOSES = "y = d[g]/(1 + (x/e[g])^b)"
ABSORPTION = "y = ka[g]/(V[g]*(ka[g] - ke[g]))*(exp(-ke[g]*x) - exp(-ka[g]*x))"


def plate(levels, seed=0, noise=2.0):
    """Shuffled rows, with more for some levels than for others, and the true values in the order of a result's."""
    random = np.random.default_rng(seed)
    sizes = random.choice([8, 12, 40], levels)
    g = np.arange(levels).repeat(sizes)
    x = np.concatenate([np.geomspace(0.01, 100, size) for size in sizes])
    truth = np.array([*random.uniform(60, 120, levels), *random.lognormal(0, 1, levels), 1.3])
    order = random.permutation(len(g))
    data = {"g": g[order], "x": x[order], "y": np.zeros(len(g))}
    data["y"] = random.normal(residuals_of(data)(truth), noise)
    return data, truth


def residuals_of(data, root_weights=1):
    def residuals(values):
        d, e = values[:-1].reshape(2, -1)[:, data["g"]]
        return (d / (1 + (data["x"] / np.abs(e)) ** values[-1]) - data["y"]) * root_weights

    return residuals


def test_two_enzymes():
    result = lsqsym.fit(SEPARATE, CASES / "two_enzymes.csv", report="ratio = K[mutant]/K[native]")
    wanted = {"V[native]": 87.99684, "V[mutant]": 71.86892, "K[native]": 0.2776201, "K[mutant]": 0.6091788}
    assert result.coefficients == pytest.approx(wanted, rel=1e-6)
    assert result.derived["ratio"]["value"] == pytest.approx(0.6091788 / 0.2776201, rel=1e-6)
    assert str(result.model) == "y = V[kind]*x/(x + K[kind])"


def test_a_shared_parameter_is_tested_against_separate_ones():
    shared = "y = V[kind]*x/(K + x)"
    found = lsqsym.compare(CASES / "two_enzymes.csv", SEPARATE, shared, "y = V*(1 - exp(-x/K))")
    (test,) = found.tests
    assert (test["larger"], test["smaller"], test["dof"]) == (1, 2, (1, 10))
    assert test["f"] == pytest.approx(37.61605, rel=1e-6)


def test_the_f_test_has_its_size():
    random = np.random.default_rng(0)
    x, kind = np.tile(np.geomspace(0.1, 10, 7), 2), np.repeat([0, 1], 7)
    samples = ({"x": x, "kind": kind, "y": random.normal((9 + kind) * x / (1 + x), 0.3)} for _ in range(200))
    p = np.array([lsqsym.compare(data, SEPARATE, "y = V[kind]*x/(K + x)").tests[0]["p"] for data in samples])
    assert 0.02 <= np.mean(p < 0.05) <= 0.08


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(1, 7), st.integers(0, 10**6), st.booleans())
def test_values_and_errors_agree_with_scipy(levels, seed, is_weighted):
    data, truth = plate(levels, seed)
    weights = 1 / (1 + data["x"]) ** 0.2 if is_weighted else None
    result = lsqsym.fit(DOSES, data, weights=weights)
    values, s_r, errors = minimum(residuals_of(data, weights**0.5 if is_weighted else 1), truth)
    assert [*result.coefficients.values()] == pytest.approx(values, rel=1e-6)
    assert [*result.standard_errors.values()] == pytest.approx(errors, rel=1e-4)
    assert result.s_r == pytest.approx(s_r, rel=1e-10)
    assert result.residuals == pytest.approx(-residuals_of(data)(values), abs=1e-4)
    assert result.leverage.sum() == pytest.approx(len(truth))


@pytest.mark.parametrize("levels", [5, 600])
def test_exact_curves_have_the_digits_that_are_claimed(levels):
    data, truth = plate(levels, noise=0)
    result = lsqsym.fit(DOSES, data)
    assert result.digits > 10
    assert [*result.coefficients.values()] == pytest.approx(truth, rel=10**-result.digits)


@pytest.mark.parametrize(("levels", "tolerance"), [(3, 1e-4), (14, 2e-3)])
def test_intervals_follow_the_profile(levels, tolerance):
    data, truth = plate(levels)
    result = lsqsym.fit(DOSES, data)
    for name in "e[1]", "b":
        wanted = profile_interval(residuals_of(data), truth, result.names.index(name))
        assert result.bounds(name) == pytest.approx(wanted, rel=tolerance)


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        ("y = c + (d[g] - c)/(1 + (x/e[g])^b[g])", lambda x, k: 1 + (8 + k % 5) / (1 + (x / (1 + k % 3)) ** 2)),
        ("y = c + h[g]*exp(-((x - m[g])/s)^2)", lambda x, k: 1 + 4 * np.exp(-(((x - 1 - k * 0.37 % 8) / 0.7) ** 2))),
        ("y = a[g]*exp(-k[g]*x) + b[g]*exp(-m*x)", lambda x, k: 9 * np.exp(-(2 + k % 3) * x) + 5 * np.exp(-0.2 * x)),
        ("y = A[g]*sin(w*x + p[g])", lambda x, k: 2 * np.sin(2.2 * x + k)),
        ("y = a[g]*sin(w[g]*x)", lambda x, k: 2 * np.sin((1 + k * 0.37 % 5) * x)),
        ("y = a + c[g] + d*max(x - m[g], 0)", lambda x, k: k + 2 * np.maximum(x - 3 - k * 0.37 % 4, 0)),
        ("y = c[g] + a[g]*exp(-x/T)", lambda x, k: k + 5 * np.exp(-x / 2)),
    ],
)
@pytest.mark.parametrize("levels", [2, 24])
def test_the_minimum_is_found_with_no_start(model, truth, levels):
    g, x = np.arange(levels).repeat(40), np.tile(np.linspace(0.05, 10, 40), levels)
    noise = np.random.default_rng(levels).normal(0, 0.03, len(x))
    result = lsqsym.fit(model, {"g": g, "x": x, "y": truth(x, g) + noise})
    assert result.s_r < noise @ noise
    between = {"g": np.arange(levels), "x": np.full(levels, 4.9)}
    assert result.predict(between) == pytest.approx(truth(between["x"], between["g"]), abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_shared_one_of_two_like_terms_is_found(seed):
    g, x = np.repeat([0, 1], 50), np.tile(np.linspace(0, 10, 50), 2)
    y = 8 * np.exp(-(((x - 6.8 - g / 2) / 0.7) ** 2)) + (3 + 5 * g) * np.exp(-(((x - 3) / 0.5) ** 2))
    data = {"g": g, "x": x, "y": np.random.default_rng(seed).normal(y, 0.1)}
    result = lsqsym.fit("y = a[g]*exp(-((x - m[g])/s)^2) + b[g]*exp(-((x - n)/v)^2)", data)
    assert result.coefficients["n"] == pytest.approx(3, abs=0.05)


def absorbed(levels):
    g, x = np.arange(levels).repeat(11), np.tile(np.geomspace(0.25, 24, 11), levels)
    ka, ke = 1 + g / 4, 0.1
    y = np.random.default_rng(0).normal(2 * ka / (ka - ke) * (np.exp(-ke * x) - np.exp(-ka * x)), 0.03)
    return {"g": g, "x": x, "y": y}


@pytest.mark.parametrize("levels", [2, 9])
def test_every_level_takes_one_branch_and_a_constraint_chooses_it(levels):
    def is_quick_absorption(result):
        return {result.coefficients[f"ka[{k}]"] > result.coefficients[f"ke[{k}]"] for k in range(levels)}

    free = lsqsym.fit(ABSORPTION, absorbed(levels))
    assert len(is_quick_absorption(free)) == 1
    assert "ka[g] and ke[g] exchanged" in " ".join(free.notes)
    for constraint, wanted in ("ka[g] > ke[g]", True), ("ka[g] < ke[g]", False):
        chosen = lsqsym.fit(ABSORPTION, absorbed(levels), subject_to=constraint)
        assert is_quick_absorption(chosen) == {wanted}
        assert chosen.s_r == pytest.approx(free.s_r)
        assert not chosen.notes


def test_one_curve_takes_constraints_on_what_is_searched():
    model = "conc = Dose*ka/(V*(ka-ke))*(exp(-ke*t) - exp(-ka*t))"
    result = lsqsym.fit(model, CASES / "absorption.csv", subject_to="ka > ke")
    assert result.coefficients == pytest.approx({"ka": 1.505525, "ke": 0.07730926, "V": 0.4318651}, rel=1e-6)
    result = lsqsym.fit("y = a*exp(-t/tau) + b", CASES / "decay.csv", subject_to="tau >= 0")
    assert result.coefficients == pytest.approx({"a": 7.129814, "b": 1.979382, "tau": 1.980078}, rel=1e-6)


@pytest.mark.parametrize(
    ("constraint", "written"),
    [
        ("tau <= 1.5", "y = a*exp(-t/1.5) + b"),
        ("tau = 1.5", "y = a*exp(-t/1.5) + b"),
        ("tau >= 2*b", "y = a*exp(-t/tau) + tau/2"),
        ("a + tau = 8", "y = (8 - tau)*exp(-t/tau) + b"),
    ],
)
def test_a_constraint_that_binds_is_as_if_written_in(constraint, written):
    held = lsqsym.fit("y = a*exp(-t/tau) + b", CASES / "decay.csv", subject_to=constraint)
    wanted = lsqsym.fit(written, CASES / "decay.csv")
    assert (held.s_r, held.dof) == (pytest.approx(wanted.s_r), wanted.dof)
    assert len(held.binding) == ("<" in constraint or ">" in constraint)
    for name, value in wanted.coefficients.items():
        assert held.estimate(name) == pytest.approx((value, wanted.standard_errors[name]))


def test_an_equality_between_levels_shares_their_parameter():
    tied = lsqsym.fit(SEPARATE, CASES / "two_enzymes.csv", subject_to="K[native] = K[mutant]")
    shared = lsqsym.fit("y = V[kind]*x/(K + x)", CASES / "two_enzymes.csv")
    assert tied.estimate("K[native]") == pytest.approx(shared.estimate("K"))
    assert tied.bounds("K[mutant]") == pytest.approx(shared.bounds("K"), rel=1e-4)


def test_a_constraint_on_two_coefficients_goes_level_by_level():
    g, x = np.repeat([0, 1], 4), np.tile(np.arange(4.0), 2)
    data = {"g": g, "x": x, "y": np.where(g, 20 + 10 * x, 2 + x)}
    assert not lsqsym.fit("y = a[g] + b[g]*x", data, subject_to="a[g] >= b[g]").binding


def test_a_level_that_runs_away_is_named_and_the_mends_work():
    g, x = np.arange(3).repeat(6), np.tile(np.arange(1.0, 7), 3)
    y = np.where(g == 2, x + x * x / 50, 9 * x / (2 + x)) + np.random.default_rng(0).normal(0, 0.01, len(x))
    model, data = "y = V[g]*x/(K[g]^2 + x)", {"g": g, "x": x, "y": y}
    with pytest.raises(lsqsym.LsqError, match=r"one value of K\[2\]\."):
        lsqsym.fit(model, data)
    assert lsqsym.fit(model, data, subject_to="0 <= K[g] <= 10").binding == ["K[2] <= 10"]
    assert lsqsym.fit(model, data, where="g != 2").n == 12


@pytest.mark.parametrize(
    "options",
    [{"loss": "bisquare"}, {"errors": "hc3"}, {"errors": "ar1:rows"}, {"sigma": {"x": "0.01*x", "y": "2"}}],
)
def test_other_kinds_of_fit_go_with_levels(options):
    data, truth = plate(3)
    result = lsqsym.fit(DOSES, data, **options)
    errors = np.array([*result.standard_errors.values()])
    assert (np.abs([*result.coefficients.values()] - truth) < 4 * errors).all()


def test_the_equation_an_export_and_a_saved_fit_give_the_same_curves(tmp_path):
    data, _ = plate(3)
    result = lsqsym.fit(DOSES, data)
    names = dict(data)
    exec(result.equation, names)
    assert names["y"] == pytest.approx(result.fitted, rel=1e-9)
    result.save(tmp_path / "fit.json")
    saved = lsqsym.read_fit(tmp_path / "fit.json")
    new = {"g": [2, 0], "x": [1, 3]}
    assert np.array_equal(saved.interval(new), result.interval(new))
    assert saved.to_dict() == result.to_dict()
    assert saved.solve({"g": [2, 0], "y": result.predict(new)}).value == pytest.approx(new["x"])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("y = d[g]/(e[g] + e*x)", "the same category wherever"),
        ("y = d[h]/(e[g] + x)", "no other category"),
        ("y = a + d*step(x - e[g])", "--by"),
        ("y[g] = d/(e + x)", "Only an unknown of the right side"),
    ],
)
def test_what_cannot_be_fitted_is_refused(model, cause):
    data, _ = plate(2)
    with pytest.raises(lsqsym.LsqError, match=cause):
        lsqsym.fit(model, data | {"h": data["g"]})


@pytest.mark.parametrize("make", [lsqsym.generate, lsqsym.derive, lsqsym.explain])
def test_only_a_fit_takes_them(make):
    with pytest.raises(lsqsym.LsqError, match=r"e\[g\]"):
        make(DOSES, levels={"g": ["a", "b"]})


@pytest.mark.parametrize("phase", [-1.0, 2.0])
def test_levels_choose_between_phases_as_one_curve_does(phase):
    g, x = np.repeat([0, 1], 40), np.tile(np.linspace(0, 12, 40), 2)
    y = np.random.default_rng(0).normal(2 * np.exp(0.8 * np.sin(x + phase + g / 5)), 0.02)
    together = lsqsym.fit("y = a*exp(b[g]*sin(x + p[g]))", {"g": g, "x": x, "y": y}).coefficients
    alone = lsqsym.fit("y = a*exp(b*sin(x + p))", {"x": x[:40], "y": y[:40]}).coefficients
    assert (together["b[0]"], together["p[0]"]) == pytest.approx((alone["b"], alone["p"]), abs=0.02)
    assert together["b[0]"] * together["b[1]"] > 0


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"errors": "ar1"}, {"weights": "1/fitted"}])
@pytest.mark.parametrize(("constraint", "is_named"), [("b > 0", 0), ("b < 0", 0), ("d > c", 0), ("e > 0", 1)])
def test_an_equal_solution_is_named_only_if_it_meets_the_bounds(constraint, is_named, options):
    x = np.geomspace(0.01, 100, 20)
    data = {"x": x, "y": np.random.default_rng(0).normal(20 + 80 / (1 + x**1.2), 1)}
    result = lsqsym.fit("y = c + (d - c)/(1 + (x/e)^b)", data, subject_to=constraint, **options)
    assert " ".join(result.notes).count("An equal solution") == is_named


def test_a_level_with_too_few_rows_is_named_and_the_mends_work():
    x = np.array([1.0, 2, 4, 8, 16, 3])
    data = {"g": [*"aaaaab"], "x": x, "y": np.random.default_rng(0).normal(9 * x / (2 + x), 0.05)}
    with pytest.raises(lsqsym.LsqError, match="too few rows where g is b"):
        lsqsym.fit("y = V[g]*x/(K[g] + x)", data)
    assert lsqsym.fit("y = V*x/(K[g] + x)", data).dof == 3
    assert lsqsym.fit("y = V[g]*x/(K[g] + x)", data, subject_to="V[a] = V[b]").dof == 3
    assert lsqsym.fit("y = V[g]*x/(K[g] + x)", data, where="g != 'b'").dof == 3


def test_what_two_bounds_fix_between_them_has_no_error():
    model = "y = ka/(V*(ka - ke))*(exp(-ke*x) - exp(-ka*x))"
    result = lsqsym.fit(model, absorbed(1), subject_to=["ka <= 2*ke", "ke <= 0.2", "ka >= ke"])
    assert result.estimate("ka") == (pytest.approx(0.4), 0)
    assert result.t["ka"] is None


@pytest.mark.parametrize("option", ["search", "constants"])
def test_one_level_takes_a_constraint_and_no_start(option):
    with pytest.raises(lsqsym.LsqError, match=r'--subject-to "K\[native\] = 1"'):
        lsqsym.fit(SEPARATE, CASES / "two_enzymes.csv", **{option: {"K[native]": 1}})


@pytest.mark.parametrize("constraint", ["p >= 2", "p = 2", "p > q + 1", "p = q + 1", "p + q <= 1", ["p > a", "a > 2"]])
def test_a_range_that_contradicts_a_constraint_is_refused(constraint):
    x = np.linspace(0, 10, 30)
    data = {"x": x, "y": np.random.default_rng(0).normal(3 * np.exp(-0.2 * x) + 4 * np.exp(-2 * x), 0.02)}
    model, ranges = "y = a*exp(-p*x) + b*exp(-q*x)", {"p": (0, 1), "q": (1.5, 4)}
    with pytest.raises(lsqsym.LsqError, match="No values inside the ranges"):
        lsqsym.fit(model, data, subject_to=constraint, search=ranges)
    touching = lsqsym.fit(model, data, subject_to="p + q = 2", search=ranges).coefficients
    assert touching["p"] + touching["q"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("model", "formula", "level", "value"),
    [
        ("rate = V[enzyme]*S/(K[enzyme] + S)", "V[enzyme]/K[enzyme]", "mutant", 97.4856 / 2.64569),
        ("rate = V[enzyme]*S/(K[enzyme] + S)", "V/K", "mutant", 97.4856 / 2.64569),
        ("rate = a + c[enzyme]", "a + c[ enzyme ]", "native", 552.5 / 7),
    ],
)
def test_a_quantity_of_all_levels_is_refused_with_one_to_write(model, formula, level, value):
    data = ROOT / "examples/enzymes.csv"
    with pytest.raises(lsqsym.LsqError, match="for each level of enzyme") as refusal:
        lsqsym.fit(model, data, report=f"r = {formula}")
    offered = str(refusal.value).split('"')[1]
    assert lsqsym.fit(model, data, report=offered).derived[f"r_{level}"]["value"] == pytest.approx(value, rel=1e-5)
