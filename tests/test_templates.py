"""A user's own template, and the three examples, each run in its language against the reference answers."""

import json
import runpy
import shutil
import subprocess

import jax
import numpy as np
import pytest
from conftest import ROOT
from numpy.testing import assert_allclose

import lsqsym
from lsqsym import LsqError
from lsqsym.codegen.templating.languages import PRINTERS

jax.config.update("jax_enable_x64", True)
EXAMPLES, LINE = ROOT / "examples/templates", "y = a + b*x"
MODELS = [
    LINE,
    "y = a",
    "y = b*x",
    "y = a*x + b*z",
    "y = [poly(x, 7)]",
    "log(y) = b*x/3 + a + c*(x - 1/7)^2*z + 9.81*z",
    "y = a + b*sin(w*t) + c*cos(2*pi*w*t) + d*log10(t + 2) + e1*2^t + f/sqrt(t + 3)",
    "y = where(0 < x < 0.5, a, b*x) + c*step(x + 0.5) + d*max(x - 0.7, 0) + e1*abs(x)",
    "end = a + b*`n` + c*`ω (rad/s)` + d*`fn` + s_r*`weights`",
    "y = [chebyshev(2*x - 1, 4)]",
    "y = [spline(x, [0, 2, 5, 10])]",
    "y = a + b*max(x, z, 0) + c*where(x > 0.5, log(x - 0.5), 0)",
    "y = [poly(t/86400, 4)]",
    "y = a + b*nargin + c*`sum` + d*`Some` + f*`arguments`",
]


def listed(values):
    return ", ".join(map(repr, values))


def in_octave(folder, case, inputs):
    arguments = [*(f"[{listed(each)}]'" for each in case["variables"]), *map(repr, case["constants"])]
    script = f"""
        found = least_squares({", ".join(arguments)}, [{listed(case["weights"])}]);
        fitted = found.predict({", ".join(arguments[k] for k in inputs)});
        printf("%.17g\\n", found.coefficients, found.standard_errors, found.s_r, fitted(1));"""
    done = subprocess.run(["octave-cli", "--norc", "--eval", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return np.array(done.stdout.split(), float)


def in_rust(folder, case, inputs):
    arguments = [*(f"&[{listed(each)}]" for each in case["variables"]), *map(repr, case["constants"])]
    (folder / "main.rs").write_text(f"""
        mod least_squares;
        fn main() {{
            let found = least_squares::fit({", ".join(arguments)}, &[{listed(case["weights"])}]);
            let fitted = found.predict({listed(case["variables"][k][0] for k in inputs)});
            for value in [&found.coefficients[..], &found.standard_errors, &[found.s_r, fitted]].concat() {{
                println!("{{:e}}", value);
            }}
        }}""")
    words = ["rustc", "--edition=2021", "-Dwarnings", "main.rs"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return np.array(subprocess.check_output([folder / "main"]).split(), float)


def in_jax(folder, case, inputs):
    module, variables = runpy.run_path(str(folder / "least_squares.py")), np.array(case["variables"])
    found = jax.jit(module["fit"])(*variables, *case["constants"], np.array(case["weights"]))
    fitted = module["predict"](found, *variables[inputs, 0])
    return np.hstack([found.coefficients, found.standard_errors, found.s_r, fitted])


LANGUAGES = {"octave.m": (in_octave, "octave-cli"), "rust.rs": (in_rust, "rustc"), "jax.py": (in_jax, None)}


@pytest.fixture(params=LANGUAGES)
def assert_agrees(request, tmp_path):
    run, tool = LANGUAGES[request.param]
    if tool and not shutil.which(tool):
        pytest.skip(f"there is no {tool}")

    def compare(model, has_gap=False, tolerance=1e-8, **options):
        output = tmp_path / f"least_squares.{request.param.partition('.')[2]}"
        lsqsym.generate(model, template=EXAMPLES / f"{request.param}.jinja", extras="tests", output=output, **options)
        case = json.loads((tmp_path / "test_least_squares.json").read_text("utf-8"))["cases"][-1]
        if has_gap:
            case["variables"] = [[*each, -1.0] for each in case["variables"]]
            case["weights"].append(0.0)
        wanted = [*case["coefficients"], *case["standard_errors"], case["s_r"], case["fitted"][0]]
        inputs = [model.variables.index(name) for name in model.inputs]
        assert_allclose(run(tmp_path, case, inputs), wanted, rtol=tolerance)

    return compare


@pytest.mark.parametrize("model", MODELS)
def test_the_examples_give_the_reference_answers(assert_agrees, model):
    assert_agrees(lsqsym.Model(model, constants={"w": None} if "w*t" in model else None))


def test_the_examples_fit_epoch_seconds(assert_agrees):
    t = 1.7e9 + np.arange(30.0)
    assert_agrees(lsqsym.Model("y = a + b*t"), check_on={"t": t, "y": 0.5 * (t - t[0]) + np.cos(t)})


def test_a_spline_in_epoch_seconds_keeps_its_digits(assert_agrees):
    t = 1.7e9 + np.linspace(0, 10, 30)
    model = lsqsym.Model("y = [spline(t, [1700000000, 1700000003, 1700000010])]")
    assert_agrees(model, check_on={"t": t, "y": np.cos(t)}, tolerance=1e-10)


def test_a_splines_missing_column_is_named(render):
    with pytest.raises(LsqError, match="no column x"):
        render("", "y = [spline(x, [0, 2, 5])]", check_on={"t": [1, 2], "y": [1, 2]})


def test_the_examples_pass_over_a_row_of_zero_weight(assert_agrees):
    assert_agrees(lsqsym.Model("y = a + b*log(x)"), has_gap=True)


def test_jax_takes_integers_whose_squares_overflow(tmp_path):
    lsqsym.generate("y = a*x + b*x^2", template=EXAMPLES / "jax.py.jinja", output=tmp_path / "fit.py")
    x = np.arange(1, 6, dtype=np.int32) * 100_000
    found = runpy.run_path(str(tmp_path / "fit.py"))["fit"](x, 2.0 * x + 1e-5 * x * x)
    assert_allclose(found.coefficients, [2, 1e-5])


def test_jax_under_vmap_and_grad(tmp_path):
    lsqsym.generate("y = [poly(x, 2)]", template=EXAMPLES / "jax.py.jinja", output=tmp_path / "fit.py")
    fit = runpy.run_path(str(tmp_path / "fit.py"))["fit"]
    x, ys = np.arange(3.0, 12), np.random.default_rng(0).normal(size=(4, 9))
    assert_allclose(jax.jit(jax.vmap(fit, (None, 0)))(x, ys).coefficients.T, np.polyfit(x, ys.T, 2)[::-1])
    # A coefficient is linear in y, so its gradient is a row of the pseudo-inverse.
    assert_allclose(jax.grad(lambda y: fit(x, y).coefficients[0])(ys[0]), np.linalg.pinv(np.vander(x, 3))[2])
    step = 1e-6 * np.eye(9)[2]
    difference = (np.polyfit(x + step, ys[0], 2) - np.polyfit(x - step, ys[0], 2))[1] / 2e-6
    assert jax.grad(lambda x: fit(x, ys[0]).coefficients[1])(x)[2] == pytest.approx(difference, rel=1e-5)


@pytest.fixture
def render(tmp_path):
    def rendered(text, model=LINE, encoding="utf-8", **options):
        (tmp_path / "own.jinja").write_bytes(text.encode(encoding))
        return lsqsym.generate(model, template=tmp_path / "own.jinja", **options)

    return rendered


@pytest.mark.parametrize("language", PRINTERS)
def test_each_language_prints_each_statement_on_one_line(render, language):
    text = "{% for step in factors + solve + prediction %}{{ step.target }} = {{ step.value | code(L) }}\n{% endfor %}"
    for model in MODELS[6].replace("w*", ""), MODELS[7]:
        lines = render(text.replace("L", repr(language)), model).splitlines()
        assert all(line.partition(" = ")[0].isidentifier() for line in lines)
        assert lines[-1].startswith("fitted = ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "\n\n{{ coeficients }}",
            r"own.jinja, line 3: 'coeficients' is undefined. The names are model, .*coefficients",
        ),
        ("\n{{ sums[0].name }}", "line 2: .* no attribute 'name'.* A statement has target and value"),
        ("\n{% for step in sums %}", "line 2: Unexpected end of template"),
        ("{{ sums[0].value | kode }}", "line 1: No filter named 'kode'"),
        ("{{ sums[0].value | code('rusty') }}", "line 1: code has no language rusty. Did you mean rust"),
        ("{{ sums[0].value }}", "line 1: An expression needs a language"),
        ("{{ sums[0].target | code('c') }}", "line 1: code takes a statement's value"),
        ("\n{{ 1 / 0 }}", "line 2: division by zero"),
        ("{{ sums[0].value._value }}", "line 1: .*unsafe"),
        ("{{ model.__class__.__mro__ }}", "line 1: .*unsafe"),
        ("{% include 'other' %}", "line 1: A template cannot include"),
        ("{{ sums }}", "line 1: An expression needs a language"),
        ("{{ sums[0].value | code }}", "line 1: code needs a language"),
        ("{{ sums[0].value | code('matlab') }}", "Did you mean octave"),
    ],
)
def test_a_mistake_gets_its_line(render, text, message):
    with pytest.raises(LsqError, match=message):
        render(text)


def test_a_template_as_windows_saves_it(render):
    assert render("{{ model }}\r\n{{ inputs[0] }}\r\n", encoding="utf-8-sig") == f"{LINE}\nx\n"
    with pytest.raises(LsqError, match="Save it as UTF-8"):
        render("{{ model }}", encoding="utf-16")


def test_users_text_stays_text(render):
    found = render("{{ model }} {{ equations | join }} {{ variables }}", 'y = a + b*`{{ 7*7 }} */ """`')
    assert "{{ 7*7 }}" in found
    assert not any(text in found for text in ("49", "*/", '"'))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LINE, {"subject_to": ["a = 1"]}, "--subject-to does not go with --template"),
        (LINE, {"loss": "huber"}, "--loss does not go"),
        (LINE, {"extras": "batch"}, "only tests"),
        (LINE, {"extras": "tests"}, "-o FILE"),
        (LINE, {"check_on": {"x": [1, 2, 3], "y": [1, 2, 4]}}, "cannot be checked"),
        ("y = a*exp(k*x)", {}, "--const k"),
        ("y = a[g]", {}, "category"),
        ("y = [poly(x, 20)]", {}, "up to 20"),
    ],
)
def test_what_a_template_cannot_do_is_refused(render, model, options, message):
    with pytest.raises(LsqError, match=message):
        render("", model, **options)


def test_the_command_says_that_nothing_was_checked(command, tmp_path):
    (tmp_path / "own.jinja").write_text("{{ model }}")
    done = command("generate", LINE, "--template", "own.jinja", "-o", "line.f90")
    assert (tmp_path / "line.f90").read_text() == LINE
    assert "The code was not checked." in done.stderr
    for more in ["-o", "own.jinja"], ["--target", "c"], ["--with", "tests"]:
        assert command("generate", LINE, "--template", "own.jinja", *more).returncode == 2
    assert "Cannot read" in command("generate", LINE, "--template", "absent.jinja").stderr
