"""The printed equation, the report, its files and its plots."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import lsqsym
from lsqsym.cli import app
from lsqsym.render import fit_plots, terminal
from lsqsym.render.reports import document_of

EXAMPLES = Path(__file__).parent.parent / "examples"
LINE = ["y = a + b*x", EXAMPLES / "quadratic.csv"]
LAKE = ["temp = [1, date, harmonics(2*pi*date/365.25, 1)]", EXAMPLES / "lake.csv", "--sigma", "error"]


def run(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)], catch_exceptions=False).stdout


def pasted(source, library, given):
    names = {}
    exec(f"from {library} import *", names)
    names |= given
    exec(source, names)
    return names[source.split(" = ")[0]]


@pytest.mark.parametrize("start", [0, 1_700_000_000])
@pytest.mark.parametrize(
    "model",
    [
        "y = [poly(x, 4)]",
        "y = [x, x^2]",
        "y = [1, step(u - 2), u*step(u), step(u + 1) - step(u - 3), x] ",
        "y = a + b*x + c*x^2 + d*max(u, 0) + e*min(u, 1, u^2/4) - step(u - 4)",
        "y = [1, where(u > 2, sqrt(u - 2), 0), where(u != 0, 1/u, -1), where(0 < u <= 3, log(u), -u), x]",
        "y = [1, where(u > 0, where(log(u) > 1, log(log(u)), 2), 0), where(abs(u) < 1, atanh(u) + asin(u), 0)]",
        "y = [abs(u), 1/(u^2 + 1), exp(-u), log10(u + 9), (u + 9)^(1/3), 2^u, tan(u + 0.3 + pi/2)]",
        "log(y) = a + b*`Flow (L/min)` + c*lambda + d*`sin`*sin(u) + e*`pi`*pi + f*`2nd`",
        "u^2 + y^2 = a + b*u + c*y - 9.81*u^3",
        "1/`Flow (L/min)` = a + b*x",
    ],
)
def test_the_printed_equation_reproduces_the_fit(model, start):
    random, u = np.random.default_rng(5), np.arange(-4, 6, 0.25)
    data = {name: random.uniform(1, 2, 40) for name in ("y", "Flow (L/min)", "lambda", "sin", "pi", "2nd")}
    data |= {"u": u, "x": start + 10 * u + u**3}
    fit = lsqsym.fit(model, data)
    spelled = {meaning.strip("`"): name for name, meaning in fit.equation_names.items()}
    given = {spelled.get(name, name): data[name] for name in fit.model.inputs}
    wrapped = terminal.render(document_of(fit), width=80).split("\n\n")[2]
    for source in (fit.equation, wrapped):
        singly = [pasted(source, "math", {k: float(v[row]) for k, v in given.items()}) for row in range(40)]
        assert_allclose([singly, pasted(source, "numpy", given)], [fit.predict(data)] * 2, rtol=1e-8)


def test_a_scaled_left_side_is_not_named_like_its_column():
    fit = lsqsym.fit("1000*y = a + b*x", {"x": [0, 1], "y": [1, 2]})
    assert (fit.equation, fit.equation_names) == ("scaled_y = 1000 + 1000*x", {"scaled_y": "1000*y"})


def test_the_report_states_roles_gaps_and_time():
    text = " ".join(run(*LAKE, "--report", "amplitude = sqrt(a2^2 + a3^2)").split())
    assert text.startswith("Coefficients: a0, a1, a2, a3. Variables: date, temp.")
    for part in ("1 more had a missing value", "days since 2023-01-02", "χ² per degree of freedom 0.9561", "6.45073"):
        assert part in text


def test_json_matches_the_attributes():
    found, fit = json.loads(run(*LINE, "--json", "--exact")), lsqsym.fit(*LINE, exact=True)
    assert found == fit.to_dict()
    assert all(hasattr(fit, key) for key in found)
    assert "derived" not in found


def test_files(tmp_path):
    run(*LAKE, "--predict", EXAMPLES / "lake_dates.csv", "-o", tmp_path / "new.csv", "--residuals", tmp_path / "r.csv")
    fit = lsqsym.fit(*LAKE[:2], sigma="error")
    table = np.genfromtxt(tmp_path / "new.csv", delimiter=",", names=True)
    assert_allclose([table["prediction_lower"], table["prediction_upper"]], fit.interval(EXAMPLES / "lake_dates.csv"))
    assert_allclose(np.genfromtxt(tmp_path / "r.csv", delimiter=",", names=True)["residual"], fit.residuals)


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plot_formats(tmp_path, kind, start):
    run(*LAKE, "--plot", tmp_path / f"fit.{kind}")
    assert (tmp_path / f"fit.{kind}").read_bytes().startswith(start)


def test_a_thinned_plot_keeps_its_outlier():
    x, y = np.random.default_rng(2).normal(size=(2, 600_000))
    y[123] = 50
    points = fit_plots.figure(lsqsym.fit("y = a + b*x", {"x": x, "y": y})).axes[0].lines[0].get_ydata()
    assert len(points) < 60_000
    assert points.max() == 50


def test_names_stay_text_in_the_page(tmp_path):
    name = r"<b>$\bad{$ & co"
    (tmp_path / "data.csv").write_text(f"{name},y\n1,2\n2,3\n4,4\n")
    run(f"y = a + b*`{name}`", tmp_path / "data.csv", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<svg" in page
    assert "<table>" in page
    assert "<b>" not in page
    assert "<table>" in lsqsym.fit(*LINE)._repr_html_()


@pytest.mark.parametrize("option", ["-o", "--plot", "--residuals"])
@pytest.mark.parametrize("target", ["data.csv", "new.csv"])
def test_no_output_overwrites_an_input(tmp_path, option, target):
    for name in ("data.csv", "new.csv"):
        (tmp_path / name).write_bytes(LINE[1].read_bytes())
    with pytest.raises(lsqsym.LsqError, match="is an input"):
        run(LINE[0], tmp_path / "data.csv", "--predict", tmp_path / "new.csv", option, tmp_path / target)
    assert (tmp_path / target).read_bytes() == LINE[1].read_bytes()


def test_ctrl_c_leaves_no_file(tmp_path, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("lsqsym.render.report_files.report", interrupted)
    arguments = ["fit", *LINE, "--residuals", tmp_path / "r.csv", "-o", tmp_path / "report.txt"]
    assert CliRunner().invoke(app, [*map(str, arguments)]).exit_code == 130
    assert not list(tmp_path.iterdir())


def test_a_small_fit_loads_no_heavy_library():
    script = "import sys; from lsqsym.cli import app; app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, "fit", *map(str, LINE)], text=True).split()
    assert not {"matplotlib", "polars", "pandas", "numba", "rich.console"} & set(loaded)
    # Of SciPy, the p-values need only the special functions.
    assert not {"scipy.stats", "scipy.optimize", "scipy.linalg", "scipy.sparse"} & set(loaded)
