"""Generated Python for several equations, against exact fractions on their stacked rows."""

import pickle
import runpy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from linting import assert_passes_linters
from oracle import assert_promise, exact, reference, residuals_moved, root

import lsqsym
from lsqsym import LsqError
from lsqsym.api.code import generated
from lsqsym.codegen.checking.harness import CheckError
from lsqsym.codegen.checking.systems import check_system
from lsqsym.codegen.python.systems import system_module_runner
from lsqsym.codegen.systems.plan import system_plan_of

HELMERT = "u = a + p*x + q*y; v = b - q*x + p*y"
TOUCH = "u = a + b*x + c*y; v = d + f*x + g*y"
CUBIC_TERMS = ["1", "x", "y", "x^2", "x*y", "y^2", "x^3", "x^2*y", "x*y^2"]
SURFACES = "; ".join(
    f"{left} = " + " + ".join(f"{left}{k}*{term}" for k, term in enumerate(CUBIC_TERMS)) for left in "uv"
)
# For u and for v, what each coefficient multiplies.
SYSTEMS = {
    HELMERT: lambda x, y: ({"a": 1, "p": x, "q": y}, {"b": 1, "q": -x, "p": y}),
    TOUCH: lambda x, y: ({"a": 1, "b": x, "c": y}, {"d": 1, "f": x, "g": y}),
    "u = a + b*x + c*y; v = d*x": lambda x, y: ({"a": 1, "b": x, "c": y}, {"d": x}),
    "u = a + b*x; v = a + c*y": lambda x, y: ({"a": 1, "b": x}, {"a": 1, "c": y}),
    "u = a + b*x + c*x^2 + d*y; v = b + 2*c*x": lambda x, y: (
        {"a": 1, "b": x, "c": x * x, "d": y},
        {"b": 1, "c": 2 * x},
    ),
    "u = a + b + c*x; v = a - b + c*y/3": lambda x, y: ({"a": 1, "b": 1, "c": x}, {"a": 1, "b": -1, "c": y / 3}),
}


def made_up(text, count, offset=0.0, noises=(1, 1), seed=0):
    random = np.random.default_rng(seed)
    x, y = offset * np.array([[1], [0.1]]) + random.uniform(0, 100, (2, count))
    values = {name: random.normal() for name in "abcdfgpq"}
    fitted = (sum(values[name] * term for name, term in terms.items()) for terms in SYSTEMS[text](x, y))
    return x, y, *(each + noise * random.normal(size=count) for each, noise in zip(fitted, noises, strict=True))


def assert_exact(text, result, x, y, u, v, weights=None):
    """Each connected set keeps the promise of one equation, with an honest `digits`."""
    count = len(x)
    equations = SYSTEMS[text](exact(x), exact(y))
    own_weights = weights if isinstance(weights, tuple) else [1.0 if weights is None else weights] * 2
    own_weights = [np.broadcast_to(each, count) for each in own_weights]
    for members in [[0, 1]] if equations[0].keys() & equations[1].keys() else [[0], [1]]:
        names = [name for name in result.model.coefficients if any(name in equations[e] for e in members)]
        places = [*map(result.model.coefficients.index, names)]
        terms = [
            np.concatenate([np.broadcast_to(np.asarray(equations[e].get(name, 0), object), count) for e in members])
            for name in names
        ]
        response = np.concatenate([exact([u, v][e]) for e in members])
        stacked_weights = np.concatenate([own_weights[e] for e in members])
        truth = reference(terms, response, stacked_weights)
        s_r = result.s_r_each[members].sum()
        errors = result.standard_errors[places]
        assert_promise(result.coefficients[places], errors, s_r, truth, result.digits, exact=False)

        if count < 100:
            residuals = response - np.dot(truth.coefficients, terms)
            shares = (exact(stacked_weights) * residuals**2).reshape(-1, count).sum(axis=1)
            leeway = 1e-8 * root(truth.s_r) + residuals_moved(truth, exact=False)
            assert abs(result.s_r_each[members] - shares.astype(float)).max() <= leeway * (2 * root(truth.s_r) + leeway)


@settings(max_examples=150)
@given(
    st.sampled_from(list(SYSTEMS)),
    st.sampled_from([5, 12, 40]),
    st.sampled_from([0, 1e3, 5e6]),
    st.tuples(*[st.sampled_from([1e3, 1, 1e-3, 1e-6, 1e-9, 0])] * 2),
    st.sampled_from([None, "shared", 1.0, 1e-8, 1e8]),
    st.integers(0, 1000),
)
def test_the_promise_holds(text, count, offset, noises, weighting, seed):
    data = made_up(text, count, offset / 1e3 if "^2" in text else offset, noises, seed)
    weights = np.random.default_rng(seed).uniform(0.1, 10, count)
    weights = {None: None, "shared": weights}.get(weighting, (weights, weighting))
    assert_exact(text, lsqsym.load(text).fit(*data, weights=weights), *data, weights)


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("text", [HELMERT, TOUCH])
def test_map_coordinates_keep_their_digits_at_every_noise(text, target):
    module = lsqsym.load(text, target)
    for count, noise in [*((30, noise) for noise in (10, 1e-2, 1e-5, 1e-8, 0)), (17_000, 1), (17_000, 1e-7)]:
        x, y, u, v = data = made_up(text, count, 5e6, (noise, noise))
        result = module.fit(*data)
        assert_exact(text, result, *data)
        assert result.digits > 7
        assert abs(np.array(result.predict(x, y)) - [u, v]).max() < 6 * noise + 1e-8


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_two_points_fix_a_helmert_transformation(target):
    x, y = np.array([[5e6, 5e6 + 64], [4e5, 4e5 + 32]])
    result = lsqsym.load(HELMERT, target).fit(x, y, 7 + 0.75 * x + 0.5 * y, -3 - 0.5 * x + 0.75 * y)
    found = dict(zip(result.model.coefficients, result.coefficients, strict=True))
    assert found == pytest.approx({"a": 7, "b": -3, "p": 0.75, "q": 0.5}, abs=1e-8)
    assert np.isnan([*result.standard_errors, *result.deviations]).all()
    assert result.predict(5e6, y=0) == pytest.approx((3_750_007, -2_500_003), abs=1e-8)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_unrelated_equations_are_separate_fits(target):
    x, y, u, v = made_up(TOUCH, 25, noises=(1e4, 1e-6))
    result = lsqsym.load(TOUCH, target).fit(x, y, u, v)
    alone = [lsqsym.load("u = a + b*x + c*y").fit(x, y, each) for each in (u, v)]
    np.testing.assert_allclose(result.deviations, [each.deviation for each in alone], rtol=1e-7)
    np.testing.assert_allclose(result.covariance[:3, :3], alone[0].covariance, rtol=1e-7)
    np.testing.assert_allclose(result.covariance[3:, 3:], alone[1].covariance, rtol=1e-7)
    assert not result.covariance[:3, 3:].any()
    assert (result.n, result.s_r) == (25, sum(result.s_r_each))


def test_shared_coefficients_pool_their_variance():
    x, y, u, v = made_up(HELMERT, 9)
    result = lsqsym.load(HELMERT).fit(x, y, u, v)
    equations = SYSTEMS[HELMERT](x, y)
    design = np.vstack(
        [np.transpose([each.get(name, 0) + 0 * x for name in result.model.coefficients]) for each in equations]
    )
    np.testing.assert_allclose(result.covariance, np.linalg.inv(design.T @ design) * result.s_r / 14, atol=1e-12)
    np.testing.assert_allclose(result.deviations, np.sqrt(result.s_r_each / 7))
    assert pickle.loads(pickle.dumps(result)).predict(1, 2) == result.predict(1, 2)


def test_shared_terms_are_summed_and_factored_once():
    source = lsqsym.generate(TOUCH, check=False)
    source = source.partition("class Model:")[2]  # The classes before it solve for weights of their own.
    assert source.count("dot(x, y)") == source.count("= sum_y2 -") == source.count("1 / abs(n)") == 1
    assert "dot(u, v)" not in source


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("text", [HELMERT, TOUCH])
def test_a_left_side_may_be_missing_where_its_weight_is_zero(text, target):
    x, y, u, v = made_up(text, 20, 5e6, (1e-3, 1e-3))
    weights = np.arange(20) % 3 * 1.0, np.arange(20) % 2 * 1.0
    gappy = [np.where(weight, each, np.nan) for each, weight in zip((u, v), weights, strict=True)]
    module = lsqsym.load(text, target)
    result = module.fit(x, y, *gappy, weights=weights)
    assert_exact(text, result, x, y, u, v, weights)
    assert result.n == 16
    gappy[1][7] = np.inf
    with pytest.raises(LsqError, match=r"v is not finite \(inf\) at index 7"):
        module.fit(x, y, *gappy, weights=weights)


def test_unrelated_equations_may_lie_far_apart():
    x, y, u, v = np.hstack([made_up(TOUCH, 10, 0, (1e-6, 1e-6)), made_up(TOUCH, 10, 1e12)])
    weights = np.repeat([1.0, 0.0], 10), np.repeat([0.0, 1.0], 10)
    result = lsqsym.load(TOUCH).fit(x, y, u, v, weights=weights)
    assert_exact(TOUCH, result, x, y, u, v, weights)
    assert abs(result.predict(x, y)[0] - u)[:10].max() < 1e-5


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_qr_takes_over_where_sums_fail(scale):
    x, y, u, v = made_up(TOUCH, 12)
    data = x, x + 1e-7 * y, u, v
    assert_exact(TOUCH, lsqsym.load(TOUCH).fit(*data), *data)
    data = x * scale, y * scale, u, v
    assert_exact(HELMERT, lsqsym.load(HELMERT).fit(*data), *data)


ROWS = np.array([[0.0, 1, 2, 4], [1, 0, 5, 2], [1, 2, 4, 3], [2, 1, 0, 5]])


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize(
    ("text", "columns", "weights", "message"),
    [
        (HELMERT, ROWS[:, :1], None, "Too few rows: 1, and the model needs 2"),
        (TOUCH, ROWS[:, :0], None, "Too few rows: 0"),
        (TOUCH, ROWS, (1, 0), "Too few rows: 0"),
        (HELMERT, [*ROWS[:3], ROWS[3, :2]], None, "Unequal lengths"),
        (HELMERT, [*ROWS[:3], np.array([1, 2, np.nan, 4])], None, "v is not finite .* at index 2"),
        (HELMERT, ROWS, [1, -1, 1, 1], "negative at index 1"),
        (HELMERT, ROWS, (1, [1, 1, 1, -1]), "negative at index 3"),
        (HELMERT, ROWS, (1, 0), "cannot determine b"),
        (HELMERT, ROWS, (1, np.nan), "weight is not finite"),
        (HELMERT, ROWS, (1, 1, 1, 1), "a tuple of 4.* each of the 2 equations"),
        (HELMERT, ROWS, {"u": 1, "v": 4}, "or a tuple with an array or a number for each"),
        (HELMERT, ROWS, np.ones((2, 4)), "or a tuple with an array or a number for each"),
        (HELMERT, ROWS, [np.ones(4), 4], "or a tuple with an array or a number for each"),
        (HELMERT, [ROWS[:2], *ROWS[1:]], None, "not one column. Fit one set of rows at a time"),
        (HELMERT, ROWS, (1, [1, 1]), "Unequal lengths"),
        (HELMERT, [np.full(4, 3.0), np.full(4, 2.0), *ROWS[2:]], None, r"dependent on this data: .*\(x, y\)"),
        (TOUCH, [ROWS[0], 5 - ROWS[0], *ROWS[2:]], None, r"x \+ y = 5 in every row"),
    ],
)
def test_bad_data_is_refused(text, columns, weights, message, target):
    with pytest.raises(LsqError, match=message):
        lsqsym.load(text, target).fit(*columns, weights=weights)


@pytest.mark.parametrize(("offset", "noise"), [(0, 1), (1e3, 1e-4), (50, 0)])
def test_many_shared_terms(offset, noise):
    random = np.random.default_rng(2)
    x, y = offset + random.uniform(0, 10, (2, 40))
    u, v = x * y + noise * random.normal(size=(2, 40))
    result = lsqsym.load(SURFACES).fit(x, y, u, v)
    s, t = exact(x), exact(y)
    terms = [1, s, t, s * s, s * t, t * t, s * s * s, s * s * t, s * t * t]
    for k, own in enumerate([slice(0, 9), slice(9, 18)]):
        found = result.coefficients[own], result.standard_errors[own], result.s_r_each[k]
        assert_promise(*found, reference(terms, exact([u, v][k])), result.digits, exact=False)


def test_the_command_in_a_file_parts_its_equations():
    source = lsqsym.generate("u = a + b*x\nv = c + b*y", check=False)
    assert "lsqsym generate 'u = a + b*x; v = " in source


def test_a_hidden_gap_is_refused():
    module = lsqsym.load("u = a + b*where(x > 1, 1, 0); v = c + d*y")
    with pytest.raises(LsqError, match="x is not finite"):
        module.fit([0, np.nan, 2, 3], *ROWS[1:], weights=(1, 2))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("u = a + b*log(x); log(v) = b*x + c*log(x)", {}),
        ("u = a*sin(w*t) + b*cos(w*t); v = c - b*sin(w*t) + a*cos(w*t) + 2*t", {"constants": {"w": None}}),
        ("u = a + b*sin(t) + c*cos(t); v = d*sin(t) + f*cos(t)", {}),
        ("u = a + b*x; v = c + d*u + x", {}),
        ("u - x = a; v - y = b", {}),
        ("u = a; v = b", {"variables": "u,v"}),
        ("Y1 = θ; Y2 = 2*θ + ξ; Y3 = θ - 2*ξ", {}),
        ("u = a*x + b*y; v = c + d*x^2", {}),
        ("u = a + b*x; v = c; w = a + d*(x - y)", {}),
        ("zero = n + trial*parts; math = sets + trial*one", {"variables": "math,parts,one"}),
        (SURFACES, {}),
        (f"u = a + {' + '.join(f'b{k}*x^{k % 3 + 1}*y^{k // 3}' for k in range(12))}; v = a + c*sin(x)", {}),
        ("u = a + b*besselj(0, x); v = c + b*voigt(x, 1, 0.5)", {}),
        ("u = a + b*(x - mean(x)); v = c + b*lag(x, 1)", {"check_on": dict(zip("xuv", ROWS[1:], strict=True))}),
        ("u = a + b*erf(x); v = c*x; w = d + b*erf(x)", {"target": "numba"}),
    ],
)
def test_other_systems_pass_their_check(text, options):
    assert generated(text, **options).agreements[0].precise > 11


def test_modules_pass_the_linters(tmp_path):
    waves = "u = a*sin(w*t) + b*cos(w*t); v = c + d*t"
    lsqsym.generate(waves, "numba", constants={"w": None}, check=False, output=tmp_path / "waves.py")
    lsqsym.generate(SURFACES, check=False, output=tmp_path / "surfaces.py")
    assert_passes_linters(tmp_path)


@pytest.mark.parametrize(
    ("field", "spoil", "message"),
    [
        ("coefficients", lambda values: values * (1 + 1e-5), "digits are right"),
        ("standard_errors", lambda values: values * 1.01, "standard errors are wrong"),
        ("s_r", lambda value: 2 * value, "not the sum"),
        ("s_r_each", lambda values: values[::-1], "S_r of equation 1"),
        ("fitted", lambda values: values[::-1], "prediction is off"),
        ("digits", lambda value: 17, "it claims 17"),
    ],
)
def test_the_check_finds_wrong_code(field, spoil, message):
    model = lsqsym.Model(HELMERT)
    right = system_module_runner(system_plan_of(model), lsqsym.load(model))

    def wrong(rows, weights):
        found = right(rows, weights)
        return replace(found, **{field: spoil(getattr(found, field))})

    with pytest.raises(CheckError, match=message):
        check_system(model, wrong)


def test_the_command_writes_a_file_that_stands_alone(command, tmp_path):
    data = made_up(HELMERT, 8, 5e6, (0.01, 0.01))
    np.savetxt(tmp_path / "points.csv", np.transpose(data), delimiter=",", header="x,y,u,v", comments="")
    done = command("generate", HELMERT, "--check-on", "points.csv", "-o", "helmert.py")
    assert "your data, 8 rows" in done.stderr
    source = (tmp_path / "helmert.py").read_text("utf-8")
    assert "import lsqsym" not in source
    assert "from lsqsym" not in source
    assert "p (Σx² + Σy²)" in source
    assert_exact(HELMERT, runpy.run_path(str(tmp_path / "helmert.py"))["fit"](*data), *data)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HELMERT, {"target": "sql"}, "target sql cannot take several equations"),
        (HELMERT, {"template": "fit.jinja"}, "--template does not go"),
        (HELMERT, {"grid": "x=-3:3"}, "--grid does not go"),
        (HELMERT, {"extras": "batch"}, "--with does not go"),
        (HELMERT, {"loss": "huber"}, "--loss does not go"),
        (HELMERT, {"ridge": True}, "--ridge does not go"),
        (HELMERT, {"subject_to": ["p = 1"]}, "--subject-to does not go"),
        (HELMERT, {"name": "helmert"}, "--name does not go"),
        ("u = a*exp(-k*t); v = b*exp(-k*t)", {}, "give --const k"),
        ("u = a*f(x); v = a*g(x)", {}, "f is an unknown function"),
        ("w1 = 4; w2 = 6; w1 + w2 = 11", {}, "Observation equations"),
        ("u = a + b + c*x; v = 2*a + 2*b", {}, "cannot determine a, b: .* Remove one"),
        (HELMERT, {"search": "p=1"}, "--search does not go"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.generate(text, **options)


@pytest.mark.parametrize("options", [{"extras": "exact"}, {"loss": "huber"}, {"subject_to": "p = 1"}, {"target": "c"}])
def test_load_refuses_the_same(options):
    with pytest.raises(LsqError, match=r"several equations|cannot be loaded"):
        lsqsym.load(HELMERT, **options)
