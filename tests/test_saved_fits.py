"""A fit in a file, and a fit as it is shown."""

import json
import re
import warnings
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from conftest import ROOT
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import lsqsym
from lsqsym import LsqError
from lsqsym.fitting.saved.migration import migrate
from lsqsym.fitting.saved.saving import checksum
from lsqsym.render.report_files import report

X = np.repeat(np.linspace(1, 10, 10), 2)
NOISE = np.random.default_rng(3).normal(size=20)
DATA = {
    "x": X,
    "y": (2 + 3 * X - 0.1 * X**2 + 0.05 * NOISE).round(3),
    "s": 0.1 + X / 100,
    "z": np.cos(3 * np.arange(20)),
}
DATA["day"] = np.datetime64("2024-01-01") + np.arange(20)
DATA["site"] = ["north", "south", "west", "south"] * 5
NEW = {"site": "west", "x": [2.5, 11], "z": 0.5, "s": 0.2, "day": "2024-01-09", "y": [8.1, 19]}
CASES = {
    "plain": ("y = a + b*x + c*x^2", {"report": ["top = -b/(2*c)"], "level": 0.9}),
    "weighted": ("y = a + b*x + c*z", {"weights": "1/x^2", "where": "x > 1", "errors": "hc3"}),
    "propagated": ("1/y = a + b/x", {"sigma": {"y": "s"}, "subject_to": ["a + b = 0.2"]}),
    "searched": ("y = A + (B - A)/(1 + (x/C)^D)", {"report": ["span = A - B"]}),
    "dated": ("y = a + b*day + c*sin(w*day)", {"constants": {"w": "2*pi/365.25"}}),
    "exact": ("y = a + bx + c*abs(3 - x)", {"exact": True, "report": ["q = a/b"]}),
    "branches": ("y = a + b*where(2 < x < 5, x, 2*x) + c*step(x - 3) + d*max(x, 4) + log10(x)", {}),
    "levels": ("y = a + c[site] + b[site]*x", {"report": ["d = c[south] - c[west]"]}),
    "spline": ("y = [spline(x, 5), z]", {"loss": "huber"}),
    "bounded": ("y = a[site] + b*x + c*x^2", {"subject_to": ["b <= 2.99"], "errors": "ar1"}),
    "york": ("y = a + b*x + c*x^2", {"sigma": {"x": 0.1, "y": "s"}}),
    "ridge": ("y = [chebyshev(x, 3)]", {"ridge": 0.5}),
}
KEPT = ROOT / "tests/cases/saved"


def answers(fit):
    inputs, found = {name: NEW[name] for name in (*fit.model.inputs, "s")}, {}
    found["predict"], found["slope"] = fit.predict(inputs), fit.derivative(inputs, "day" if "day" in inputs else "x")
    with warnings.catch_warnings(action="ignore"):
        for unknown in (name for name in fit.model.variables if name not in fit.levels):
            solution = fit.solve({name: NEW[name] for name in (*fit.model.variables, "s") if name != unknown})
            found[unknown] = np.array(solution).astype(float)
    if not fit.ridge:
        found |= {kind: np.array(fit.interval(inputs, kind)) for kind in ("prediction", "confidence")}
        found["table"] = fit.table().select("value", "standard_error", "lower", "upper").to_numpy()
    return found


@pytest.mark.parametrize("case", CASES)
def test_it_is_the_same_to_the_last_digit(case, tmp_path):
    fit = lsqsym.fit(CASES[case][0], DATA, **CASES[case][1])
    fit.save(path := tmp_path / "fit.json")
    again = lsqsym.read_fit(path)
    assert again.to_dict() == fit.to_dict()
    for key, values in answers(again).items():
        assert_array_equal(values, answers(fit)[key])
    assert (again.summary(), report(again, "latex")) == (fit.summary(), report(fit, "latex"))
    assert lsqsym.export(again, "f.py") == lsqsym.export(fit, "f.py")
    again.save(copy := tmp_path / "copy.json")
    assert copy.read_text() == path.read_text()
    assert path.stat().st_size < 12_000
    written, kept = (json.loads(each.read_text())["fit"] for each in (path, KEPT / f"{case}-1.json"))
    migrate(kept, 1)
    assert kept.pop("search") is None
    assert bool(written.pop("search")) == bool(fit.searched)
    assert {name: {*section} for name, section in written.items()} == {name: {*each} for name, each in kept.items()}
    with pytest.raises(LsqError, match="a saved fit keeps no rows"):
        _ = again.residuals


@pytest.mark.parametrize("constant", ["a", "a[site]"])
def test_bounds_may_leave_nothing_free(constant, tmp_path):
    fit = lsqsym.fit(f"y = {constant} + b*x", DATA, subject_to=[f"{constant} <= 0", "b <= 0"])
    fit.save(path := tmp_path / "fit.json")
    assert fit.dof == len(X)
    assert lsqsym.read_fit(path).to_dict() == fit.to_dict()


@pytest.mark.parametrize("case", CASES)
def test_files_of_version_1_still_open(case):
    """Never write these files again: they stand for what users have stored."""
    expected = json.loads((KEPT / "answers-1.json").read_text())[case]
    for key, values in answers(lsqsym.read_fit(KEPT / f"{case}-1.json")).items():
        assert_allclose(values, np.array(expected[key], float), rtol=1e-9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:900], "damaged: it is cut short"),
        (lambda text: text.replace('"n": 20', '"n": 21'), "damaged: its contents do not match"),
        (lambda text: text.replace('"checksum"', '"sum"'), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3 of the format, which is newer"),
        (lambda _: "x,y\n1,2\n", "not a saved fit"),
        (lambda _: "", "not a saved fit"),
    ],
)
def test_a_bad_file_is_refused_by_name(change, cause, tmp_path):
    (path := tmp_path / "bad.json").write_text(change((KEPT / "plain-1.json").read_text()))
    with pytest.raises(LsqError, match=f"bad.json is.* {cause}"):
        lsqsym.read_fit(path)


@pytest.mark.parametrize(
    ("case", "place", "value", "cause"),
    [
        ("plain", ["curve", "terms", "powers", 2, 0, 1], 10**9, "fit.curve.terms.powers"),
        ("plain", ["curve", "terms", "factors", 0], ["pi"], "fit.curve.terms"),
        ("plain", ["model", "terms", 2, 2], ["number", "1000000000"], "exponent can be at most"),
        ("plain", ["model", "terms", 2], ["exp", ["exp", ["number", "1000"]]], "range of floating point"),
        ("plain", ["model", "terms", 2], reduce(lambda tree, _: ["sin", tree], range(201), "x"), "nested too deeply"),
        ("plain", ["model", "terms", 2], ["<", "x", ["pi"]], "A value is missing"),
        ("plain", ["model", "terms", 2], ["sin", "x", "x"], "do not fit together"),
        ("plain", ["model", "terms", 2], "w", "the name 'w'"),
        ("plain", ["estimates", "n"], "20", "fit.estimates.n"),
        ("plain", ["estimates", "coefficients"], [1, 2], "the number of coefficients"),
        ("plain", ["estimates", "root", 1, 1], None, "a standard error"),
        ("plain", ["rows"], {}, "fit.rows.dropped is missing"),
        ("levels", ["variables", "site", "sample", 0], 3, "a level"),
        ("spline", ["model", "terms", 0, 1], ["number", "9"], "B-spline"),
    ],
)
def test_an_edit_with_a_right_checksum_is_refused(case, place, value, cause, tmp_path):
    saved = json.loads((KEPT / f"{case}-1.json").read_text())
    reduce(getitem, place[:-1], saved["fit"])[place[-1]] = value
    (path := tmp_path / "bad.json").write_text(json.dumps(saved | {"checksum": checksum(saved["fit"])}))
    with pytest.raises(LsqError, match=f"bad.json is damaged: .*{cause}"):
        lsqsym.read_fit(path)


def test_exponents_that_add_up_past_the_limit_are_read(tmp_path):
    lsqsym.fit("y = (a + b*x^60)*x^60", DATA | {"x": 1 + X / 1000}).save(tmp_path / "f.json")
    assert "x^120" in str(lsqsym.read_fit(tmp_path / "f.json").model)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editor_may_lay_it_out_anew(encoding, tmp_path):
    text = json.dumps(json.loads((KEPT / "plain-1.json").read_text()), indent=4, sort_keys=True)
    (tmp_path / "f.json").write_text(re.sub(r"(\d)\.0\b", r"\1", text), encoding, newline="\r\n")
    assert lsqsym.read_fit(tmp_path / "f.json").to_dict() == lsqsym.read_fit(KEPT / "plain-1.json").to_dict()


def test_the_commands_agree(command, tmp_path):
    data = ROOT / "examples/quadratic.csv"
    (tmp_path / "new.csv").write_text("name,y\nfirst,20\n")
    for form in [], ["--json"]:
        direct = command("fit", "y = a + b*x + c*x^2", data, "--save", "f.json", "--predict", "new.csv", *form)
        assert "first" in direct.stdout
        assert command("predict", "f.json", "new.csv", *form).stdout == direct.stdout
    assert command("predict", "f.json", "-o", "f.json").returncode == 2
    assert command("predict", "f.json", "-o", "table.csv").returncode == 0
    assert (tmp_path / "table.csv").read_text().splitlines()[3].startswith("c,x^2,1.86071")


def test_streamed_fits_know_their_range(tmp_path):
    total = lsqsym.Accumulator("y = a + b*x", weights="w")
    total.update({"x": [1, 2, 99], "y": [1, 2.1, 0], "w": [1, 1, 0]})
    total.update({"x": [-3, 4], "y": [-3, 4], "w": [1, 1]})
    total.result().save(tmp_path / "f.json")
    assert lsqsym.read_fit(tmp_path / "f.json").ranges == {"x": (-3, 4), "y": (-3, 4)}


@pytest.mark.parametrize("model", ["y = A + (B - A)/(1 + (x/C)^D)", "y = a*exp(-((x - m)/w)^2)", "y = a*x^p/(k + x)"])
def test_a_searched_equation_is_python_at_any_width(model, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    fit = lsqsym.fit(model, DATA)
    printed = report(fit, "text", console=True).split("\n\n")[3]
    assert not re.search(r"\d{19}", printed)
    exec(printed, names := {"x": X, "exp": np.exp})
    assert_allclose(names["y"], fit.fitted, rtol=1e-10)


@pytest.mark.parametrize("model", ["y = A + (B - A)/(1 + x/9)", "y = (A*x + 9*B)/(9 + x)"])
def test_a_constant_in_disguise_counts_for_f(model):
    fit, plain = lsqsym.fit(model, DATA), lsqsym.fit("y = a + b/(9 + x)", DATA)
    assert (fit.f, fit.f_dof, fit.f_p) == (pytest.approx(plain.f), plain.f_dof, pytest.approx(plain.f_p))
    assert lsqsym.fit("y = A + (B - A)/(1 + (x/C)^D)", DATA).f_dof == (3, 16)


def test_the_typeset_equation_has_the_digits_of_its_errors():
    fit = lsqsym.fit("y = a + b*x + c*x^2", ROOT / "examples/quadratic.csv")
    assert "y=2.5+2.36x+1.86x^{2}" in re.sub(r"\s|\\,", "", report(fit, "markdown"))
    assert fit.equation in fit._repr_html_()
    assert "<mn>2.36</mn>" in fit.summary()._repr_html_()


def test_plots():
    def drawn(model, data, **options):
        axes = Figure().add_subplot()
        assert lsqsym.fit(model, data).plot(axes, **options) is axes
        return axes

    undone = drawn("1/y = a + b/x", DATA)
    assert (undone.get_ylabel(), len(undone.collections)) == ("y", 2)
    assert_array_equal(undone.lines[0].get_ydata(), DATA["y"])
    doses = {"x": np.geomspace(0.01, 100, 20), "y": 10 + NOISE}
    assert [drawn("y = a + b*x", doses, log=log).get_xscale() for log in (None, "none")] == ["log", "linear"]
    assert drawn("y = a + b*x", doses | {"x": np.append(0, doses["x"][1:])}).get_xscale() == "symlog"
    assert drawn("y = a + b*x + c*z", DATA).get_ylabel() == "z"
    with pytest.raises(LsqError, match="cannot show -"):
        drawn("y = a + b*z", DATA, log="x")
    assert len(lsqsym.read_fit(KEPT / "searched-1.json").plot(Figure().add_subplot()).lines) == 1
