"""The report and the plot of a searched fit, and of a model with a category."""

import json
import pickle
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import fdtrc

import lsqsym
from lsqsym.fitting.curves.f_tail import f_tail
from lsqsym.fitting.saved.saving import checksum
from lsqsym.lesson.maths import Number
from lsqsym.render import fit_plots, tex_maths
from lsqsym.render.report_files import report
from lsqsym.render.text_maths import Characters
from lsqsym.render.written_model import as_written

EXAMPLES = Path(__file__).parent.parent / "examples"
SIGMOID = "y = c + (d - c)/(1 + (x/e)^b)"
KINETICS = "y = V[g]*x/(K[g] + x)"
WAVE = "y = a + b*sin(w*x) + c*cos(w*x)"
PEAKS = "y = a + b*x + h1/(1 + ((x - c1)/w)^2) + h2/(1 + ((x - c2)/w)^2)"
X = np.linspace(0, 100, 150)
DOSES = np.geomspace(0.05, 20, 12)


def noisy(heights, size, seed=0):
    return heights + np.random.default_rng(seed).normal(0, size, len(heights))


def lorentzian(x, height, centre, width):
    return height / (1 + ((x - centre) / width) ** 2)


@cache
def sigmoid():
    return lsqsym.fit(SIGMOID, {"x": DOSES, "y": noisy(5 + 80 / (1 + (DOSES / 1.5) ** 1.3), 1)})


@cache
def peaks():
    y = noisy(5 - 0.03 * X + lorentzian(X, 30, 35, 4) + lorentzian(X, 20, 50, 4), 0.5)
    return lsqsym.fit(PEAKS, {"x": X, "y": y})


def kinetics(levels):
    k = np.repeat(np.arange(levels), len(DOSES))
    x = np.tile(DOSES, levels)
    y = noisy((60 + k % 7 * 5) * x / (0.5 + k % 5 * 0.4 + x), 1)
    return lsqsym.fit(KINETICS, {"g": [f"w{each:02}" for each in k], "x": x, "y": y})


def white_noise():
    return lsqsym.fit(WAVE, {"x": X[:60], "y": noisy(np.zeros(60), 1)})


def paragraphs(fit):
    return [" ".join(each.split()) for each in fit.summary().split("\n\n")]


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        (SIGMOID, r"y = c + \frac{d - c}{1 + (x/e)^{b}}"),
        ("y = V_max[g]*x/(K[g] + x)", r"y = \frac{V_{\text{max},g} x}{K_{g} + x}"),
        ("y = a*exp(-((x - m)/s)^2/2)", r"y = a\,\text{exp}\left(-\frac{((x - m)/s)^{2}}{2}\right)"),
        ("y = a/b/x*sqrt(x + 1e-7)", r"y = \frac{a}{b x} \sqrt{x + (1 \times 10^{-7})}"),
        ("y = a - (b*x - c*x^-2)", r"y = a - (b x - c x^{-2})"),
        ("y = a*x^(1/(2*k))", r"y = a x^{1/(2 k)}"),
        ("y = a/(1 + k/x*(x - 1) + 2/(x/m))", r"y = \frac{a}{1 + (k/x) (x - 1) + 2/(x/m)}"),
        ("y = Ae^(-kt)", r"y = A\,\text{exp}(-k t)"),
        ("y = a*e^-e^(k*x) + b*e^x^2", r"y = a\,\text{exp}(-\text{exp}(k x)) + b\,\text{exp}(x^{2})"),
        ("y = where(x <= k, a, b) + c*(x > 2)*abs(x)", r"y = \text{where}(x \le k, a, b) + c (x > 2) \vert x\vert"),
        ("P*V^k = C", r"P V^{k} = C"),
    ],
)
def test_a_model_is_typeset_as_it_was_written(text, tex):
    variables = ["P", "V"] if "P" in text else None
    constants = {"b": None} if "a/b" in text else None
    written = tex_maths.PRINT(as_written(lsqsym.Model(text, variables=variables, constants=constants)))
    assert re.sub(r"\\;| ", "", written) == tex.replace(" ", "")


def test_a_negative_value_gives_its_sign_to_its_sum():
    values = {name: (True, Number(size)) for name, size in zip("abc", "234", strict=True)}
    written = as_written(lsqsym.Model("y = a*exp(-b*x) - (x - c)^2 + c^2"), values)
    assert Characters(unicode=False).line(written) == "y = -2 exp(3 x) - (x + 4)^2 + (-4)^2"


def test_each_spelling_of_one_model_keeps_its_own_report():
    data = {"x": DOSES, "y": noisy(3 * np.exp(-DOSES / 4), 0.05)}
    texts = "y = a*exp(-k*x)", "y = a * exp(-x*k)"
    first, second = (lsqsym.fit(text, data) for text in texts)
    assert first.model == second.model
    assert hash(first.model) == hash(second.model)
    assert (paragraphs(first)[0], paragraphs(second)[0]) == texts
    assert pickle.loads(pickle.dumps(second.model)).written == texts[1]


def test_the_python_of_a_searched_fit_is_not_multiplied_out():
    fit = sigmoid()
    assert fit.equation.count("**") == 1
    names = {"x": DOSES}
    exec(fit.equation, names)
    assert_allclose(names["y"], fit.fitted, rtol=1e-9)


def test_a_searched_basis_is_shown_with_its_coefficients():
    fit = lsqsym.fit("y = [1, exp(-k*x)]", {"x": DOSES, "y": noisy(1 + 3 * np.exp(-DOSES / 4), 0.05)})
    assert paragraphs(fit)[0] == "y = a0 + a1*exp(-k*x)"


def test_a_saved_fit_keeps_its_text(tmp_path):
    path = tmp_path / "fit.json"
    sigmoid().save(path)
    for format in ("text", "latex"):
        assert report(lsqsym.read_fit(path), format) == report(sigmoid(), format)
    saved = json.loads(path.read_text("utf-8"))
    saved["fit"]["model"]["written"] = "y = c +"
    path.write_text(json.dumps(saved | {"checksum": checksum(saved["fit"])}), "utf-8")
    with pytest.raises(lsqsym.LsqError, match="is damaged"):
        lsqsym.read_fit(path)


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_a_category_shows_no_python(format):
    linear = lsqsym.fit("harvest = a[soil] + b[soil]*nitrogen", EXAMPLES / "crops.csv")
    for fit in (kinetics(2), linear):
        page = re.sub("<style>.*?</style>|<svg.*?</svg>", "", report(fit, format), flags=re.DOTALL)
        assert "==" not in page
        assert {"text": fit.model.written, "html": "<msub>"}.get(format, "_{") in page


def test_terms_and_their_tests_show_the_category():
    fit = kinetics(2)
    assert fit.terms["V[w00]"] == "x/(x + K[g])"
    assert [test["term"] for test in fit.term_tests] == ["V[g]*x/(x + K[g])"]


@pytest.mark.parametrize("fit", [sigmoid, peaks, lambda: kinetics(3), white_noise])
def test_a_searched_report_has_one_table_of_estimates_and_nothing_undefined(fit):
    text = fit().summary()
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"value +std error +95% from +to +t +p\n", text)
    assert "undefined" not in text
    assert text.count("r²") == text.count("profile of S_r") == text.count("AICc") == 1
    assert not re.search("F against|p of F", text)
    assert re.search(rf"allowing for the search +(<1e-300|{fit().f_p:.3g})", text)


def test_a_centre_has_no_t_and_a_column_of_none_goes():
    (row,) = (line for line in peaks().summary().splitlines() if line.split()[:1] == ["c1"])
    assert len(row.split()) == 5
    alone = lsqsym.fit("y = 30/(1 + ((x - c)/w)^2)", {"x": X, "y": noisy(lorentzian(X, 30, 35, 4), 0.5)})
    assert re.search(r"95% from +to\n", alone.summary())


def test_the_doubt_comes_first_and_once():
    model, doubt, *rest = paragraphs(white_noise())
    assert model == WAVE
    assert "may be noise" in doubt
    assert "may be noise" not in " ".join(rest)


@pytest.mark.parametrize("bottom", [1, 2, 7, 56, 1000, 10**6])
@pytest.mark.parametrize("top", [1, 2, 3, 10, 193, 5000])
def test_the_tail_of_f_that_the_playground_uses(top, bottom):
    values = [0, *np.geomspace(1e-9, 1e9, 73), *np.linspace(0.9, 1.1, 21), np.inf]
    assert_allclose([f_tail(f, top, bottom) for f in values], fdtrc(top, bottom, values), rtol=1e-7, atol=1e-250)


def test_a_part_that_may_be_noise_has_no_term_test():
    x, g = np.tile(X[:30], 2), np.repeat(["p", "q"], 30)
    fit = lsqsym.fit("y = a[g] + b*sin(w*x) + c*cos(w*x)", {"x": x, "g": g, "y": noisy(5.0 * (g == "p"), 1)})
    assert fit.doubted_parts
    assert [test["term"] for test in fit.term_tests] == ["a[g]"]


def test_a_poor_curve_is_not_vouched_for():
    poor = lsqsym.fit("y = a + h/(1 + ((x - c)/w)^2)", {"x": X, "y": peaks().fitted})
    assert poor.pattern
    assert "correct digits" not in poor.summary()
    assert "correct digits" in peaks().summary()


def test_an_infinite_end_reads_as_unbounded():
    x = np.arange(1.0, 9)
    fit = lsqsym.fit("y = V*x/(K + x)", {"x": x, "y": noisy(100 * x / (40 + x), 0.8)})
    assert fit.confidence_intervals["K"][1] == np.inf
    assert re.search(r"\n +K .* unbounded\n", fit.summary())


def test_profiled_intervals_are_not_said_to_pass_a_bound():
    data = {"x": DOSES, "y": noisy(3 * np.exp(-DOSES / 4), 0.05)}
    assert "reach past" not in " ".join(paragraphs(lsqsym.fit("y = a*exp(-x/tau)", data, subject_to="tau >= 0")))
    assert "reach past" in " ".join(paragraphs(lsqsym.fit("y = a + b*x", data, subject_to="a >= 0")))


def wide_fit():
    labels = np.repeat([f"the plot by the old northern gate, number {k}" for k in range(40)], 3)
    x = np.tile([1.0, 2, 4], 40)
    return lsqsym.fit("y = a[g] + b[g]*log(x + 1)", {"g": labels, "x": x, "y": noisy(x * 1e-5, 1e-6)})


def test_a_wide_table_stays_whole():
    fit = wide_fit()
    for page in (fit._repr_html_(), report(fit, "html")):
        assert page.count("<th>std error</th><th>95% from</th><th>to</th><th>t</th><th>p</th>") == 1
    assert r"std error & 95\% from & to & t & p" in report(fit, "latex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
@pytest.mark.parametrize("fit", [peaks, wide_fit])
def test_latex_stays_on_its_pages(fit, tmp_path):
    (tmp_path / "report.tex").write_text(report(fit(), "latex"), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


def test_many_levels_are_abridged_and_only_those_shown_are_profiled():
    fit = kinetics(96)
    assert "There are 172 more" in fit.summary()
    assert len(fit.profiled) == 20


@pytest.mark.parametrize("levels", [2, 96])
def test_the_plot_overlays_each_level_with_its_points(levels):
    fit = kinetics(levels)
    for axes in (fit_plots.figure(fit).axes[0], fit.plot(Figure().add_subplot())):
        curves, points = axes.lines[::2], axes.lines[1::2]
        assert [line.get_label() for line in curves] == [*fit.levels["g"]]
        assert len({line.get_color() for line in curves}) == levels
        assert (axes.get_legend() is None) == (levels == 96)
        observed = (fit.fitted + fit.residuals).reshape(levels, -1)
        for label, curve, own, heights in zip(fit.levels["g"], curves, points, observed, strict=True):
            x, y = curve.get_data()
            assert_allclose(y, fit.coefficients[f"V[{label}]"] * x / (fit.coefficients[f"K[{label}]"] + x))
            assert_allclose(own.get_ydata(), heights)
            assert own.get_color() == curve.get_color()


def test_each_peak_is_drawn_on_the_baseline():
    fit = peaks()
    a, b, h1, h2, c1, c2, w = map(fit.coefficients.get, ("a", "b", "h1", "h2", "c1", "c2", "w"))
    _, _, first, second = fit.plot(Figure().add_subplot()).lines
    x = first.get_xdata()
    assert_allclose(first.get_ydata(), a + b * x + lorentzian(x, h1, c1, w))
    assert_allclose(second.get_ydata(), a + b * x + lorentzian(x, h2, c2, w))


@pytest.mark.parametrize(
    ("model", "heights"),
    [
        ("y = a*exp(-k*x) + b*exp(-m*x)", 9 * np.exp(-X / 3) + 4 * np.exp(-X / 40)),
        ("y = a*sin(u*x) + b*sin(w*x)", 3 * np.sin(0.2 * X) + 2 * np.sin(0.7 * X)),
        ("y = a*exp(-k*x) + h/(1 + ((x - c)/w)^2)", 9 * np.exp(-X / 20) + lorentzian(X, 5, 60, 4)),
    ],
)
def test_no_parts_are_drawn_of_decays_waves_or_a_lone_peak(model, heights):
    fit = lsqsym.fit(model, {"x": X, "y": noisy(heights, 0.05)})
    assert [line.get_label() for line in fit.plot(Figure().add_subplot()).lines] == ["data", "fit"]


def doses():
    g, x = np.repeat(["p", "q"], 12), np.tile(np.geomspace(0.01, 100, 12), 2)
    return {"g": g, "x": x, "y": noisy(5 + 95 / (1 + x / np.where(g == "p", 1, 3)), 1)}


def test_only_a_term_with_levels_is_tested_beside_a_search():
    assert "degrees of freedom  " not in lsqsym.fit("y = c + (d - c)/(1 + x/e[g])", doses()).summary().split("r²")[0]
    summary = lsqsym.fit("y = c[g] + (d - c[g])/(1 + x/e)", doses()).summary()
    assert re.findall(r"^ +(\S.*x/e.*?)   ", summary, re.MULTILINE) == ["c[g]*(1 - 1/(1 + x/e))"]


def test_a_comparison_shows_searched_models_as_written_and_nothing_undefined():
    models = ["y = c + (d - c)/(1 + x/e)", "y = c + (d - c)/(1 + x/e[g])"]
    summary = report(lsqsym.compare(doses(), *models), "text")
    assert all(f"{model}." in summary for model in models)
    assert "undefined" not in summary


def test_levels_that_were_saved_without_the_model_s_text_are_not_shown_as_a_sum():
    fit = lsqsym.read_fit(Path(__file__).parent / "cases" / "searched-levels-1.json")
    assert paragraphs(fit)[0].startswith("Coefficients: c[a], c[b], a.")
