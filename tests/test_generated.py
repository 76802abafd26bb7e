"""Generated Python as its users meet it: the source, the check, and bad input."""

import ast
import runpy
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from conftest import ROOT
from linting import assert_passes_linters
from oracle import assert_result, exact, reference

import lsqsym
from lsqsym import LsqError
from lsqsym.codegen import Options, plan_of
from lsqsym.codegen.checking.linear import Promise, check
from lsqsym.codegen.targets import numpy as numpy_target

EXAMPLES = runpy.run_path(str(ROOT / "generated/refresh.py"))
LINE, QUADRATIC = "y = a + b*x", "y = a + b*x + c*x^2"
AWKWARD = [
    "y = a",
    "V = E - R*I",
    "lambda = a + b*np + c*weights + d*one + e*x2 + f*x^2",
    '`a """\\ \n import os #` = a + b*`__import__("os") */ 温度`',
    "x^2 + y^2 = a + b*x + c*y",
    "y = a + b*x + 9.81*x^2",
    "y = a + b*pi*(x + 1/3)*(z - 0.1)^2",
    "y = where(0 < x < 1, a, b*x) + c*step(x - 100) + d*max(x - 101, 0) + e*abs(x)",
    "log(y) = a + b*acos(x) + c*tan(x + pi/2) + d*2^x + e*log10(x) + f/x",
    "y = a + b*exp(x - 1000)",
    "y = [1, t, harmonics(2*pi*t/86400, 3)]",
    "y = [legendre(x, 5)]",
    "y = [1, " + ", ".join(f"x{k}" for k in range(14)) + "]",
    "y = [poly(x, 9)]",
    "y = [chebyshev(2*x - 1, 20)]",
    "y = a*pi + b*x/3",
    "y = b*(1/x^2 + sqrt(x)) + c*(x + 1)^2 + a",
]


@pytest.mark.parametrize("name", EXAMPLES["EXAMPLES"])
def test_the_examples_are_fresh(name):
    assert (ROOT / "generated" / name).read_text("utf-8") == EXAMPLES["source_of"](name), "run `make generated`"


@pytest.mark.parametrize("name", ["line", "quadratic", "plane_no_constant", "sinusoid", "quadratic_numba"])
def test_the_examples_run_alone(name):
    source = (ROOT / "generated" / f"{name}.py").read_text("utf-8")
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    packages = {getattr(node, "module", node.names[0].name).split(".")[0] for node in imports}
    assert packages - sys.stdlib_module_names == ({"numpy", "numba"} if "numba" in name else {"numpy"})
    module = {}
    exec(source, module)
    x, z, y = np.random.default_rng(0).normal(size=(3, 30))
    arguments, keywords, terms = {
        "line": ([x], {}, [1, exact(x)]),
        "plane_no_constant": ([x, z], {}, [exact(x), exact(z)]),
        "sinusoid": ([x], {"w": 2}, [1, exact(np.sin(2 * x)), exact(np.cos(2 * x))]),
    }.get(name, ([x], {}, [1, exact(x), exact(x) ** 2]))
    found, truth = module["fit"](*arguments, y, **keywords), reference(terms, y.tolist())
    assert_result(found, truth, exact=False)
    np.testing.assert_allclose(
        found.covariance, np.array(truth.inverse, float) * found.s_r / (30 - len(terms)), rtol=1e-9
    )


def test_awkward_models_pass_the_check_and_the_linters(tmp_path):
    restricted = lsqsym.Model("y = a + b*x + c*sin(w*x)", constants={"w": None}).restricted("a + b = 1", ridge=True)
    for k, model in enumerate([*AWKWARD, restricted]):
        (tmp_path / f"numpy_{k}.py").write_text(lsqsym.generate(model), "utf-8")
        (tmp_path / f"numba_{k}.py").write_text(lsqsym.generate(model, "numba", check=False), "utf-8")
    for target in "numpy", "numba":
        source = lsqsym.generate(
            "y = a + b*(x - 1/3)^2/2", target, check=False, extras="accumulator,batch,exact,series"
        )
        (tmp_path / f"{target}_all.py").write_text(source, "utf-8")
    assert_passes_linters(tmp_path)


@pytest.mark.parametrize("model", [AWKWARD[k] for k in (2, 7, 10, 12)])
def test_awkward_models_pass_the_check_with_numba(model):
    assert "numba" in lsqsym.generate(model, "numba")


def test_generation_does_not_depend_on_hashing(command):
    first, second = (command("generate", AWKWARD[7], env={"PYTHONHASHSEED": seed, "PYTHONUTF8": "1"}) for seed in "12")
    assert first.stdout == second.stdout != ""
    assert "digits agree" in first.stderr


@pytest.mark.parametrize(
    ("model", "right", "wrong"),
    [
        (QUADRATIC, "dot(x, x2),", "dot(x, x2) * 1.0001,"),
        (QUADRATIC, "2 * c * x0", "2.00000000001 * c * x0"),
        (QUADRATIC, "loses_digits | loses_s_r", "False"),
        (QUADRATIC, "np.sqrt(weights)", "weights"),
        (QUADRATIC, "x * c) + y0", "x * c)"),
        (QUADRATIC, "rows.n - len(solution.root)", "rows.n - 1"),
        (QUADRATIC, "-math.log10(relative)", "15.9"),
        ("y = a + b*log(x)", "np.log(x)", "np.log(x) * (1 + 1e-11)"),
    ],
)
def test_the_check_catches_a_fault(model, right, wrong):
    model, source = lsqsym.Model(model), lsqsym.generate(model)
    assert right in source
    # With no claim to any digits, a model with a call must still be held to the promise.
    source = source.replace("-math.log10(relative)", "1.0") if "np.log" in right else source
    with pytest.raises(LsqError, match="failed its check"):
        run = numpy_target.runner(plan_of(model), source.replace(right, wrong), Options())
        check(model, run, promise=Promise.AS_QR)


def test_the_check_holds_exact_code_to_more():
    model, source = lsqsym.Model(QUADRATIC), lsqsym.generate(QUADRATIC, extras="exact")
    assert "prec=120" in source
    with pytest.raises(LsqError, match="failed its check"):
        check(model, numpy_target.runner(plan_of(model), source.replace("prec=120", "prec=42"), Options()))


def test_nothing_is_written_when_the_check_cannot_pass(command, tmp_path):
    (tmp_path / "flat.csv").write_text("x,y\n1,2\n1,3\n1,4\n")
    done = command("generate", LINE, "--check-on", "flat.csv", "-o", "line.py")
    assert (done.returncode, (tmp_path / "line.py").exists()) == (2, False)
    assert "x = 1" in done.stderr


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize(
    ("x", "y", "weights", "message"),
    [
        ([1, np.nan, 3], [1, 2, 3], None, r"x is not finite \(NaN\) at index 1"),
        (np.arange(9000), [*range(8999), np.inf], None, r"y is not finite \(inf\) at index 8999"),
        ([1, None, 3], [1, 2, 3], None, "x is not finite"),
        ([1, 2, 3], np.ma.array([1, 2, 3], mask=[0, 0, 1]), None, "y has a masked value at index 2"),
        ([1, 2, 3], [1, 2], None, "x has 3 values and y has 2"),
        ([1], [1], None, "Too few rows: 1"),
        ([], [], None, "Too few rows: 0"),
        ([1, 2, 3], [1, 2, 3], [1, 0, 0], "Too few rows: 1"),
        ([1, 2, 3], [1, 2, 3], [1, -1, 1], "weight is negative at index 1"),
        ([1, 2, 3], [1, 2, 3], [1, np.nan, 1], "weight is not finite"),
        ([5, 5, 5], [1, 2, 3], None, "x = 5 in every row"),
        (["1", "2"], [1, 2], None, "x must hold real numbers"),
        ([1j, 2], [1, 2], None, "x must hold real numbers"),
        ([[1, 2], [3, 4]], [1, 2], None, "one column"),
    ],
)
def test_bad_input_is_refused_by_name(target, x, y, weights, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.load(LINE, target).fit(x, y, weights=weights)


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        ("y = a + b*step(x)", [[-1, np.nan, 1]], "x is not finite"),
        ("y = a + b*log(x)", [[1, 0, 2]], r"log\(x\) is not finite \(-inf\) at index 1"),
        ("y = a + b*C + c*F", [c := np.linspace(0.1, 37, 9), c * 9 / 5 + 32], r"C - 0.5555555556\*F = -17.77777778"),
        ("y = a + b*t + c*sin(pi*t)", [np.arange(5000)], r"sin\(pi\*t\) = 0 in every row"),
        ("y = [poly(x, 3)]", [[1e200, 1, 2, 3]], "outside the range"),
    ],
)
def test_bad_terms_are_refused_by_name(model, columns, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.load(model).fit(*columns, np.cos(np.arange(len(columns[0]))))


@pytest.mark.parametrize(
    "name",
    [
        "epoch_line",
        "cubic_in_years",
        "cramer_float32",
        "integer_power",
        "names_E_I",
        "caret_power",
        "implicit_product",
        "constant_basis",
        "c_fractions",
        "piecewise_guard",
        "step_on_a_sample",
        "column_vector",
        "unknown_frequency",
        "log_linearised",
    ],
)
def test_faults_of_other_tools(faults, name):
    case = faults[name]
    options, expected = case["options"], case["expected"]
    for text in case["model"], *options.get("same_as_models", ()):
        model = lsqsym.Model(text, constants=options.get("constants"))
        for dtype in None, *options.get("also_dtypes", ()):
            found = lsqsym.load(model).fit(*(np.array(case["data"][each], dtype) for each in model.variables))
            np.testing.assert_allclose(found.coefficients, [*expected["coefficients"].values()], rtol=1e-10)


def test_a_term_sampled_at_its_zeros_is_dependent(faults):
    case = faults["sampled_at_zeros"]
    with pytest.raises(LsqError, match="cannot determine a2"):
        lsqsym.fit(case["model"], case["data"], constants=case["options"]["constants"])


@pytest.mark.parametrize("noise", [1, 0])
def test_memory_does_not_grow_with_the_rows(noise):
    x = np.arange(1_500_000, dtype=np.int32)
    y, fit = np.cos(x) * noise + x / 3, lsqsym.load("y = [poly(x, 3)]").fit
    tracemalloc.start()
    fit(x, y, weights=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_numba_does_not_depend_on_the_number_of_threads(monkeypatch):
    x, y = np.random.default_rng(0).normal(size=(2, 3_000_001))
    module, found = lsqsym.load(LINE, "numba"), set()
    for threads in 1, 2, 3:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        found.add(module.fit(x, y).coefficients.tobytes())
    assert len(found) == 1


def test_numba_runs_concurrently_and_without_a_writable_home(command, tmp_path):
    (tmp_path / "data.csv").write_text("y\n1\n2\n6\n")

    def fit(home):
        return command("fit", "y = a", "data.csv", "--engine", "numba", "--json", env={"HOME": str(home)})

    with ThreadPoolExecutor() as pool:
        runs = [*pool.map(fit, [tmp_path, tmp_path, tmp_path / "data.csv"]), fit(tmp_path)]
    assert ['"a": 3.0' in done.stdout for done in runs] == [True] * 4, runs
    assert list(tmp_path.glob(".cache/lsqsym/__pycache__/*.nbi"))


def test_a_small_fit_does_not_load_numba():
    script = "import sys, lsqsym; lsqsym.fit('y = a', {'y': [1, 2]}); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd="/").returncode == 0
