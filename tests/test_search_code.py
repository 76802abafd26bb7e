"""The module that `generate --search` writes."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares

from lsqsym import fit
from lsqsym.codegen import Options
from lsqsym.codegen.checking.harness import CheckError
from lsqsym.codegen.checking.reference import precise_columns, reference_fit
from lsqsym.codegen.checking.search import check_search
from lsqsym.codegen.python.loading import imported
from lsqsym.codegen.search import Search, generate_search, load_search, model_and_search, run_search

WAVE = "y = a + b*sin(w*t) + c*cos(w*t)", ["w=0.2:12"]
DECAY = "y = a + b*exp(-k*t)", ["k=1"]
PEAK = "y = a + b*x + c*exp(-((x - m)/s)^2)", ["m=0:10", "s=1"]
CASES = [
    WAVE,
    DECAY,
    PEAK,
    ("y = a*exp(b*x)", []),
    ("y = a*x/(b + x)", []),
    ("y = 1/(1 + exp(-b*(x - a)))", []),
    ("y = c + a*sin(2*pi*x/T + p)", []),
    ("1/y = a + b*x^p", ["p=0.1:10"]),
    ("y = a - b*x - atan(h/(x - c))/pi", ["h=1200", "c=-150"]),
    ("y = a + b*step(x - c)*exp(-k*(x - c))", ["c=1:9", "k=0.1:5"]),
    ("`y 1` = a + b*abs(sin(lambda*`Time (s)`)) + d*min(data, ω)", ["lambda=1", "ω=1:4"]),
    ("y = a + b*abs(sin(w*t))", ["w=1"]),
    ("y = a + b*exp(-grid*problem) + c*x/(size + x)", ["grid=1", "size=2"]),
    ("y = a + b*t + c*exp(-k*t) + d*sin(t)", ["k=0.1:3"], ["a + c = 1", "d = 2"]),
]


def posed(text, request, subject_to=None, **options):
    model, search = model_and_search(text, Search.of(request), **options)
    return model.restricted(subject_to), search


def source_of(*case):
    return generate_search(*posed(*case), Options(), checked=False).source


def test_modules_agree_with_a_precise_solve_and_pass_ruff_and_mypy(tmp_path):
    for k, case in enumerate(CASES):
        generated = generate_search(*posed(*case), Options())
        assert generated.agreements[0].precise >= 9
        (tmp_path / f"fit_{k}.py").write_text(generated.source, "utf-8")
    config = Path(__file__).parent.parent / "pyproject.toml"
    for tool in ["ruff", "check", "--config", config], ["mypy", "--strict"]:
        run = subprocess.run([sys.executable, "-m", *tool, "."], capture_output=True, cwd=tmp_path)
        assert run.returncode == 0, run.stdout.decode()


@pytest.mark.parametrize("case", [WAVE, DECAY, PEAK])
def test_a_module_has_only_what_its_model_needs(case):
    source = source_of(*case)
    assert max(map(len, source.splitlines())) <= 120
    assert not any(word in source for word in ("gap", "jump", "scipy", "vecdot", ".mT", "leverage", "from lsqsym"))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("movement > goal", "movement > 1e9"),
        ("*coefficient_rows, *best.root[size:]", "*coefficient_rows, *(1.01 * best.root[size:])"),
        ("cos_tw * t, -sin_tw * t", "cos_tw * t, -1.1 * sin_tw * t"),
        ("digits=float(digits)", "digits=16.0"),
    ],
)
def test_the_check_sees_a_fault(right, wrong):
    source = source_of(*WAVE)
    assert right in source
    with pytest.raises(CheckError):
        check_search(*posed(*WAVE), imported(source.replace(right, wrong)), None)


def test_a_caller_can_override_the_search_and_give_constants():
    model, search = posed("y = a + b*exp(-k*(x - x0))", ["k=0.1:0.5"], constants={"x0": None})
    module, x = load_search(model, search), np.linspace(100, 105, 30)
    y = 1 + 2 * np.exp(-0.8 * (x - 100))
    assert module.fit(x, y, x0=100).coefficients[-1] == 0.5
    for wanted in (0.1, 5), 3:
        assert module.fit(x, y, x0=100, k=wanted).coefficients == pytest.approx([1, 2, 0.8], rel=1e-12)
    assert module.fit_at(x, y, x0=100, k=0.8).coefficients == pytest.approx([1, 2], rel=1e-12)
    with pytest.raises(module.FitError, match="low < high"):
        module.fit(x, y, x0=100, k=(2, 1))
    with pytest.raises(module.FitError, match=r"y is not finite .* index 3"):
        module.fit(x, np.where(x == x[3], np.nan, y), x0=100)
    rows = {"x": x, "y": y + 0.01 * np.sin(9 * x), "x0": np.array(100.0)}
    assert generate_search(model, search, Options(), rows).agreements[0].sample == "your data"


@pytest.mark.parametrize("rows", [80, 20_000])
def test_constraints_against_a_fit_with_them_solved_by_hand(rows):
    def curve(t, a, b, k, w):
        return a + (3 - a) * np.exp(-k * t) + b * np.sin(w * t) + 2 * b * np.cos(w * t)

    random = np.random.default_rng(2)
    t = random.uniform(0, 10, rows)
    y = curve(t, 1, 0.5, 0.7, 2.5) + random.normal(0, 0.1, rows)
    text, search = "y = a + b*sin(w*t) + c*cos(w*t) + d*exp(-k*t)", {"k": 1, "w": (1, 5)}
    result = fit(text, {"t": t, "y": y}, search=search, subject_to=["a + d = 3", "c = 2*b"])

    peer = least_squares(lambda p: curve(t, *p) - y, [1, 0.5, 0.7, 2.5], "cs", xtol=1e-15, ftol=1e-15, gtol=1e-15)
    spread = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 2, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    inverse = np.linalg.inv(peer.jac.T @ peer.jac)
    assert [*result.coefficients.values()] == pytest.approx(spread @ peer.x + [0, 0, 0, 3, 0, 0], rel=1e-7)
    assert (result.dof, result.s_r) == (rows - 4, pytest.approx(2 * peer.cost, rel=1e-10))
    assert result.covariance == pytest.approx(spread @ inverse @ spread.T * result.s_r / result.dof, rel=1e-5, abs=0)
    assert result.leverage == pytest.approx(np.sum(peer.jac @ inverse * peer.jac, axis=1), rel=1e-5)


@pytest.mark.parametrize(("w", "span"), [(2.5, 10), (1e-3, 10), (1, 1e6)])
def test_sines_from_the_sine_and_cosine_keep_digits_honest(w, span):
    model, search = posed(*WAVE)
    t = np.random.default_rng(3).uniform(0, span, 1200)
    y = 1 + 2 * np.sin(w * t) - np.cos(w * t)
    found = load_search(model, search).fit_at(t, y, w=w)
    truth = reference_fit(model, precise_columns(model, {"t": t, "y": y, "w": np.array(float(w))}), None, 0.0)
    assert (np.abs(found.coefficients - truth.coefficients) <= 10**-found.digits * truth.scale).all()


def test_a_result_loads_in_another_process():
    t = np.linspace(0, 10, 50)
    found = run_search(*posed(*DECAY), [t, 1 + np.exp(-t) + 0.01 * np.sin(9 * t)], None)
    script = "import pickle, sys; r = pickle.load(sys.stdin.buffer); print(r.predict(2), r.notes)"
    run = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(found), capture_output=True, check=True)
    assert run.stdout.decode().split() == [*map(str, [found.predict(2), []])]
