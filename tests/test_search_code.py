"""The module that `generate --search` writes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lsqsym.codegen import Options
from lsqsym.codegen.check import CheckError
from lsqsym.codegen.loading import imported
from lsqsym.codegen.search import Search, generate_search, load_search
from lsqsym.codegen.search.check import check_search

CASES = [
    ("y = a + b*sin(w*t) + c*cos(w*t)", ["w=0.2:12"]),
    ("1/y = a + b*x^p", ["p=0.1:10"]),
    ("y = a - b*x - atan(h/(x - c))/pi", ["h=1200", "c=-150"]),
    ("y = a + b*step(x - c)*exp(-k*(x - c))", ["c=1:9", "k=0.1:5"]),
    ("`y 1` = a + b*abs(sin(lambda*`Time (s)`)) + d*min(data, ω)", ["lambda=1", "ω=1:4"]),
]


def posed(text, request, **options):
    search = Search.of(request)
    return search.model(text, **options), search


def test_modules_agree_with_a_precise_solve_and_pass_ruff(tmp_path):
    for k, case in enumerate(CASES):
        generated = generate_search(*posed(*case), Options())
        assert generated.agreements[0].precise >= 9
        (tmp_path / f"fit_{k}.py").write_text(generated.source, "utf-8")
    config = Path(__file__).parent.parent / "pyproject.toml"
    linted = subprocess.run([sys.executable, "-m", "ruff", "check", "--config", config, tmp_path], capture_output=True)
    assert linted.returncode == 0, linted.stdout.decode()


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("goal * point.deviation + point.noise", "np.inf"),
        ("[below, inverse]", "[below, 1.01 * inverse]"),
        ("np.append(multipliers, -1)[_SLOPE_OF]", "np.append(multipliers, -1)[_SLOPE_OF] * [1, 1.1]"),
    ],
)
def test_the_check_sees_a_fault(right, wrong):
    model, search = posed(*CASES[0])
    source = generate_search(model, search, Options(), checked=False).source
    assert right in source
    with pytest.raises(CheckError):
        check_search(model, search, imported(source.replace(right, wrong)), None)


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
