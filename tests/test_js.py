"""The JavaScript target and export, run in Node, against exact fractions."""

import re
import shutil
import subprocess
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from nist import MODELS, certified
from oracle import assert_promise, assert_result, exact, reference
from stress import SHAPES, draw_problem, hold_to_promise
from test_docs import run_session

import lsqsym
from lsqsym.api.exports import export
from lsqsym.codegen.js.running import evaluate

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
CUBIC, LINE = "y = a0 + a1*x + a2*x^2 + a3*x^3", "y = a + b*x"
CAUGHT = """try {{ return {}; }} catch (error) {{
  return {{ ...error, name: error.name, message: error.message }};
}}"""
TSC = ROOT / "playground/node_modules/.bin/tsc"
either_promise = pytest.mark.parametrize("extras", [(), "exact"])


@cache
def source(model, **options):
    return lsqsym.generate(model, "js", check=False, **options)


def attempt(text, expression, given=None):
    return evaluate(text, CAUGHT.format(expression), given)


def fitter(text):
    def fit(*variables, **options):
        columns = [np.asarray(each, float).tolist() for each in variables]
        options = {name: np.asarray(value, float).tolist() for name, value in options.items() if value is not None}
        found = attempt(text, "module.fit(...given[0], given[1])", [columns, options])
        if "message" in found:
            assert found["name"] == "FitError", found
            raise ValueError(found["message"])
        names = {"sR": "s_r", "standardErrors": "standard_errors"}
        return SimpleNamespace(**{names.get(name, name): np.array(value, float)[()] for name, value in found.items()})

    return fit


def drawn(model, seed):
    """The promise rounds calls as the engine does, and Node's log and sin can differ from NumPy's in the last bit."""

    def in_node(function, values):
        return exact(evaluate("", f"return given.map(Math.{function.__name__});", values.astype(float).tolist()))

    shape = SHAPES[model]
    with patch.dict(SHAPES, {model: lambda x, z, _: shape(x, z, in_node)}):
        return draw_problem(model, seed)


def powers(x, degree):
    x = exact(x)
    return [x**k for k in range(degree + 1)]


def test_the_cubic_is_current_and_has_no_bigint():
    text = (ROOT / "generated/cubic.mjs").read_text("utf-8")
    assert text == source(CUBIC)
    assert "BigInt" not in text
    assert "import " not in text


@pytest.mark.parametrize("name", MODELS)
def test_nist(shared, name):
    problem = certified(shared, name)
    assert problem.digits(fitter(source(problem.model, extras="exact"))(*problem.variables).coefficients) >= 13
    *inputs, y = problem.variables
    terms = powers(inputs[0], len(problem.coefficients) - 1) if "poly" in problem.model else [*map(exact, inputs)]
    truth = reference([1, *terms] if name == "Longley" else terms, y.tolist())
    assert_result(fitter(source(problem.model))(*problem.variables), truth, exact=False)


@either_promise
@settings(max_examples=60)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 2**32))
def test_drawn_problems(extras, model, seed):
    hold_to_promise(fitter(source(model, extras=extras)), drawn(model, seed), exact=bool(extras))


@either_promise
@pytest.mark.parametrize("noise", [1, 1e-5, 0])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_long_data_keeps_the_promise_without_exact_sums(extras, noise, offset):
    random = np.random.default_rng(0)
    x = random.uniform(0, 1000, 6000) + offset
    y = np.polyval([2, -1, 3, 5], (x - offset) / 500) + noise * random.normal(size=len(x))
    weights = random.integers(0, 3, len(x)) if offset else None
    fit = fitter(source(CUBIC, extras=extras).replace("function exactSums", "function absent"))
    assert_result(fit(x, y, weights=weights), reference(powers(x, 3), y.tolist(), weights), exact=bool(extras))


@pytest.mark.parametrize("spike", [0, 1e6])
@pytest.mark.parametrize("model", [CUBIC, "y = a*x + b*x^2"])
def test_long_clean_data_starts_from_a_sample(model, spike):
    """The spike is in a row that the sample lacks."""
    x = np.random.default_rng(6).uniform(1, 9, 17_000)
    y = x * (2 - 0.3 * x)
    y[1] += spike
    terms = powers(x, 3) if model == CUBIC else powers(x, 2)[1:]
    assert_result(fitter(source(model))(x, y), reference(terms, y.tolist()), exact=False)


@either_promise
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-80, 1), (1e90, 1e140), (1, 1e-140), (1e-30, 1e30)])
def test_extreme_scales(extras, x_unit, y_unit):
    x, y = np.random.default_rng(1).uniform(1, 2, (2, 30)) * [[x_unit], [y_unit]]
    assert_result(fitter(source(CUBIC, extras=extras))(x, y), reference(powers(x, 3), y.tolist()), exact=bool(extras))


def test_an_exact_fit_is_exact_and_predicts_on_epoch_seconds():
    body = """const steps = Int32Array.from({ length: 12 }, (_, k) => k);
    const result = module.fit(steps.map((k) => 1700000000 + k), steps.map((k) => 3 + 2 * k));
    return [result.coefficients, result.sR, result.r2, result.predict(1700000020), result.predict([1700000001])];"""
    *found, one, many = evaluate(source("y = [poly(t, 4)]", extras="exact"), body)
    assert found == [[3 - 3_400_000_000, 2, 0, 0, 0], 0, 1]
    assert [one, *many] == pytest.approx([43, 5], rel=1e-14)


@either_promise
def test_the_covariance_and_what_the_data_leaves_undefined(extras):
    x, y = np.random.default_rng(2).normal(size=(2, 20))
    fit, truth = fitter(source(LINE, extras=extras)), reference(powers(x, 1), y.tolist())
    np.testing.assert_allclose(fit(x, y).covariance, np.array(truth.inverse, float) * float(truth.s_r) / 18, rtol=1e-9)
    assert np.isnan(fit([1, 2], [3, 5]).standard_errors).all()
    assert np.isnan(fit([1, 2, 4], [0.1, 0.1, 0.1]).r2)


@either_promise
@pytest.mark.parametrize("rows", [12, 3000])
def test_constraints_and_ridge(extras, rows):
    random = np.random.default_rng(3)
    x, y = random.uniform(2000, 2010, rows), random.normal(size=rows)
    model, (one, first, second) = "y = a + b*x + c*x^2", powers(x, 2)

    found = fitter(source(model, subject_to=("b + c = 1",), extras=extras))(x, y)
    truth = reference([one, second - first], exact(y) - first)
    assert_promise(found.coefficients[::2], found.standard_errors[::2], found.s_r, truth, exact=bool(extras))
    assert found.coefficients[1:].sum() == pytest.approx(1, rel=1e-14)

    # A ridge of 4 is one more row of height 2 for each penalised coefficient.
    found = fitter(source(model, ridge=True, extras=extras))(x, y, ridge=4)
    truth = reference([[*one, 0, 0], [*first, 2, 0], [*second, 0, 2]], [*y, 0, 0])
    assert truth.digits(found.coefficients) >= max(found.digits, 12 if extras and rows <= 1000 else 0)
    assert np.isnan(found.standard_errors).all()


@either_promise
@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_drawn_problems_under_a_constraint(extras, seed):
    """A quartic whose last coefficient is held at zero is a cubic."""
    fit = fitter(source("y = [poly(x, 4)]", subject_to=("a4 = 0",), extras=extras))

    def as_cubic(*variables, weights):
        found = fit(*variables, weights=weights)
        assert found.coefficients[4] == 0
        found.coefficients, found.standard_errors = found.coefficients[:4], found.standard_errors[:4]
        return found

    hold_to_promise(as_cubic, drawn("y = [poly(x, 3)]", seed), exact=bool(extras))


@pytest.mark.parametrize("ridge", [2.0**-10, 2.0**-30, 2.0**-50])
def test_s_r_has_its_digits_where_the_penalty_is_far_larger(ridge):
    x = np.random.default_rng(5).uniform(1, 2, 200)
    y, (one, first) = 3 + 7 * x, powers(x, 1)
    a, b = reference([[*one, 0], [*first, ridge**0.5]], [*y, 0]).coefficients
    found = fitter(source(LINE, ridge=True, extras="exact"))(x, y, ridge=ridge)
    assert found.s_r == pytest.approx(float(((exact(y) - a - b * first) ** 2).sum()), rel=1e-8, abs=0)


KINDS_OF_MODEL = [
    ("y = a + b*sin(w*t) + c*cos(w*t) + w*t", {"constants": {"w": None}}),
    ("1/T = A + B*log(R) + C*log(R)^3", {}),
    ("y = a*where(x > 1, -x^1.5, 0) + b*step(z - 1) + c*max(x, z)", {}),
    ("y = [chebyshev(x, 3)]", {"subject_to": ["a0 + a1/3 = 2"], "ridge": True}),
    ('`a */ b` = a + b*new + c*`x"); //` + d*row*weight', {"coefficients": ["a", "b", "c", "d"]}),
    ("y = a", {}),
    ("y = a*x + b*z", {"subject_to": ["a = 2"]}),
    ("y = [poly(x, z, 3)]", {}),
    ("y = [chebyshev(x, 8)]", {"ridge": True}),
    ("y = [spline(x, [0, 2, 5, 10])]", {}),
    ("type = a + b*options + c*norm*declare + d*(found - 3)^2", {"coefficients": ["a", "b", "c", "d"]}),
]


@either_promise
@pytest.mark.parametrize(("model", "options"), KINDS_OF_MODEL)
def test_generate_checks_it(extras, model, options):
    text = lsqsym.generate(model, "js", extras=extras, **options)
    assert max(map(len, text.splitlines())) <= 120
    for name in re.findall(r"^(?:const|function) (\w+)", text, re.MULTILINE):
        assert len(re.findall(rf"\b{name}\b", text)) > 1, f"{name} is not used"


@pytest.mark.skipif(not TSC.exists(), reason="needs TypeScript, which `make test` installs")
def test_typescript_passes_strict_and_types_its_callers(tmp_path):
    for k, (model, options) in enumerate(KINDS_OF_MODEL):
        for extras in "", "exact":
            lsqsym.generate(model, "js", output=tmp_path / f"fit{k}{extras}.ts", extras=extras, check=False, **options)
    lsqsym.generate(LINE, "js", output=tmp_path / "line.ts")
    (tmp_path / "caller.ts").write_text(
        """import { fit } from "./line.js";
        const result = fit([0, 1, 2], new Float64Array([1, 3, 5]), null);
        const one: number = result.predict(3);
        const many: number[] = result.predict([4]);
        console.log(result.n, one.toFixed(9), many[0].toFixed(9));
        // @ts-expect-error
        () => fit([new Date()], [1]);
        // @ts-expect-error
        () => fit([1], [1], { weight: [1] });"""
    )
    assert run_typescript(tmp_path) == "3 7.000000000 9.000000000\n"


def run_typescript(folder):
    """Compiles every file strictly, and gives what caller.ts prints."""
    (folder / "package.json").write_text('{"type": "module"}')
    command = [TSC, "--strict", "--target", "es2022", *folder.glob("*.ts")]
    compiled = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert not compiled.returncode, compiled.stdout
    return subprocess.check_output(["node", "caller.js"], cwd=folder, text=True)


@pytest.mark.skipif(not TSC.exists(), reason="needs TypeScript, which `make test` installs")
def test_an_export_passes_strict_and_types_its_callers(tmp_path):
    x = np.arange(1.0, 31)
    data = {"x": x, "y": 1 + 2 * x, "g": ["A", "B"] * 15, "k": [1, 2, 3] * 10}
    data["day"] = np.datetime64("2024-01-01") + np.arange(30)
    wide = {f"a_long_name_{k}": np.cos(k * x) for k in range(1, 9)}
    models = {
        "line": LINE,
        "mean": "y = a",
        "dated": "y = a + b*day",
        "levels": "y = c[g] + d[k] + b*x",
        "pieces": "y = spline(x, [1, 10, 30])",
        "undone": "1/y = a + b*log(x) + c*step(x - 9)",
        "wide": f"y = [1, {', '.join(wide)}]",
    }
    for name, model in models.items():
        (tmp_path / f"{name}.ts").write_text(export(lsqsym.fit(model, data | wide), f"{name}.ts"), "utf-8")
    (tmp_path / "caller.ts").write_text(
        """import { line } from "./line.js";
        import { dated } from "./dated.js";
        import { levels } from "./levels.js";
        const found: number[] = [line(3), dated(new Date("2024-01-04")), levels("B", 2, 5)];
        console.log(found.map((each) => each.toFixed(9)).join(" "));
        // @ts-expect-error
        () => line(new Date());"""
    )
    assert run_typescript(tmp_path) == "7.000000000 9.000000000 11.000000000\n"


@either_promise
@pytest.mark.parametrize(
    ("model", "call", "words", "row"),
    [
        (LINE, "fit([1, 2, 3], [1, NaN, 3])", "y is not finite at index 1", 1),
        (LINE, "fit([1, 2, null], [1, 2, 3])", "x is not finite", 2),
        (LINE, "fit(['1', 2, 3], [1, 2, 3])", "x is not finite", 0),
        (LINE, "fit([1, new Date(), 3], [1, 2, 3])", "x has a Date at index 1. Give date.getTime()", 1),
        (LINE, "fit([1, 2, 3], [1, 2, 4]).predict(new Date())", "x is a Date. Give date.getTime()", None),
        (LINE, "fit([1, 2, 3], [1, 2])", "y has 2 values, not 3", None),
        (LINE, "fit(5, [1, 2], { weights: [1, 1] })", "x must be an array", None),
        (LINE, "fit([1, 2, 3], [1, 2, 3], { weights: [1, -1, 1] })", "weight is negative", 1),
        (LINE, "fit([1, 2, 3], [1, 2, 3], { weights: [0, 0, 1] })", "Too few rows: 1", None),
        (LINE, "fit([], [])", "Too few rows: 0", None),
        (LINE, "fit([1.7e9, 1.7e9, 1.7e9], [1, 2, 3])", "x is dependent", None),
        (LINE, "fit([0, 0, 0], [1, 2, 3])", "x is dependent", None),
        (LINE, "fit([1, 2, 3], [1, 2, 4]).predict('2')", "x is not finite", 0),
        (CUBIC, "fit([1e200, 2e200, 3e200, 4e200], [1, 2, 3, 5])", "rescale", None),
        ("y = [1, c, f]", "fit([1, 2, 7, 9], [33.8, 35.6, 44.6, 48.2], [1, 2, 3, 5])", "f is dependent", None),
        ("y = [1, sin(pi*t)]", "fit([1, 2, 3, 4], [1, 2, 3, 5])", "sin(pi*t) is dependent", None),
        ("y = [1, log(x)]", "fit([1, 2, -3], [1, 2, 3])", "log(x) is not finite", 2),
    ],
)
def test_bad_data_is_refused(extras, model, call, words, row):
    found = attempt(source(model, extras=extras), f"module.{call}")
    assert (found["name"], found.get("row")) == ("FitError", row)
    assert words in found["message"]


@pytest.mark.parametrize("options", ["[1, 1, 9]", "{ weight: [1, 1, 9] }", "{ ridge: 5 }"])
def test_an_unknown_option_is_refused(options):
    text = lsqsym.generate("others = a + b*x", "js", check=False)
    assert "only options" in attempt(text, f"module.fit([1, 2, 3], [3, 4, 9], {options})")["message"]


@pytest.mark.parametrize("options", ["null", "undefined", "{ weights: null }"])
def test_null_is_no_options(options):
    found = attempt(source(LINE), f"module.fit([1, 2, 3], [3, 4, 9], {options})")
    assert found == attempt(source(LINE), "module.fit([1, 2, 3], [3, 4, 9])")
    assert found["coefficients"] == pytest.approx([-2 / 3, 3], rel=1e-14)


def test_the_advice_for_dates_works():
    body = """const dates = [1, 2, 3].map((day) => new Date(Date.UTC(2024, 0, day)));
    return module.fit(dates.map((date) => date.getTime()), [5, 7, 9]).predict(new Date("2024-01-05").getTime());"""
    assert evaluate(source(LINE), body) == pytest.approx(13, rel=1e-14)


def test_constants_and_the_ridge_are_required():
    text = lsqsym.generate("y = a + b*sin(w*t)", "js", constants={"w": None}, ridge=True, check=False)
    assert "constant w" in attempt(text, "module.fit([1, 2], [3, 4], { ridge: 1 })")["message"]
    assert "constant w" in attempt(text, "module.fit([1, 2], [3, 4], null)")["message"]
    assert "ridge must" in attempt(text, "module.fit([1, 2], [3, 4], { w: 1, ridge: -1 })")["message"]


@either_promise
def test_a_row_of_zero_weight_may_hold_anything(extras):
    call = "module.fit([null, 1, 2, 3], [NaN, 3, 5, 7], { weights: [0, 1, 2, 1] })"
    found = attempt(source(LINE, extras=extras), call)
    assert (found["coefficients"], found["n"]) == ([1, 2], 3)


def test_the_check_needs_node(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(lsqsym.LsqError, match=r"Node.*--no-check"):
        lsqsym.generate(LINE, "js")
    assert "export function fit" in lsqsym.generate(LINE, "js", check=False)


def test_an_export_takes_dates_only_where_the_fit_did():
    random = np.random.default_rng(4)
    days = np.datetime64("2020-03-01") + np.arange(0, 900, 30)
    result = lsqsym.fit(
        "y = a + b*t + c*log(x)", {"t": days, "x": random.uniform(1, 2, 30), "y": random.normal(size=30)}
    )
    text = export(result, "curve.js")
    wanted = result.predict({"t": days[7:8], "x": [1.5]})[0]
    assert attempt(text, f"module.curve(new Date('{days[7]}'), 1.5)") == pytest.approx(wanted, rel=1e-12)
    assert isinstance(attempt(text, "module.curve(2, 1.5)"), float)
    for arguments in "'2020-03-01', 1.5", "new Date(NaN), 1.5", "null, 1.5", "2, new Date()", "2":
        assert attempt(text, f"module.curve({arguments})")["name"] == "TypeError"


def test_the_manual(tmp_path):
    """The comment after each console.log is what it prints."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = (ROOT / "docs/javascript.md").read_text("utf-8")
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if language == "console":
            run_session(block, tmp_path)
        else:
            (tmp_path / "example.mjs").write_text(block, "utf-8")
            output = subprocess.check_output(["node", "example.mjs"], cwd=tmp_path, encoding="utf-8")
            assert output.splitlines() == re.findall(r"console\.log.* // (.*)", block)


@either_promise
def test_a_clean_line_in_epoch_time_has_a_quadratic(extras):
    fitted = "module.fit([1.7e12, 1.7e12 + 1000, 1.7e12 + 2000], [1, 2, 3]).predict(1.7e12 + 500)"
    assert attempt(source("y = [poly(x, 2)]", extras=extras), fitted) == pytest.approx(1.5, rel=1e-13)


@either_promise
@pytest.mark.parametrize(("x_unit", "y_unit", "weight"), [(1, 1e-200, 1e-300), (1e100, 1e-150, 1)])
def test_underflow_never_passes_for_zero(extras, x_unit, y_unit, weight):
    fit = fitter(source("y = [poly(x, 2)]", extras=extras))
    with pytest.raises(ValueError, match="no correct digit"):
        fit(x_unit * np.arange(4), y_unit * np.array([1, 3, 2, 5]), weights=np.full(4, weight))


def test_options_that_are_no_object_are_refused():
    assert "only options" in attempt(source(LINE), "module.fit([1, 2], [1, 2], 2)")["message"]


def test_exact_sums_do_not_count_the_rounding_of_a_polynomial():
    fit = fitter(source("y = [chebyshev(x, 3)]", extras="exact"))
    assert fit(200 + np.arange(1, 41) / 50, np.cos(np.arange(40) ** 2)).digits >= 12
