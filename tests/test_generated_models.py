"""Generated code for splines, categories, bounds and robust losses, against other libraries."""

import runpy
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from conftest import ROOT
from linting import assert_passes_linters
from numpy.testing import assert_allclose
from scipy.interpolate import make_lsq_spline
from scipy.optimize import nnls
from sql_databases import database  # noqa: F401
from typer.testing import CliRunner

import lsqsym
from lsqsym import LsqError
from lsqsym.api.code import generated
from lsqsym.cli import app
from lsqsym.codegen import Options, plan_of
from lsqsym.codegen.checking.harness import CheckError
from lsqsym.codegen.checking.linear import check
from lsqsym.codegen.checking.robust import check_robust
from lsqsym.codegen.checking.samples import sample_rows
from lsqsym.codegen.python.loading import imported
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.targets import target_named

RANDOM = np.random.default_rng(17)
X, Z, W = RANDOM.uniform(-0.5, 10.5, 300), RANDOM.normal(size=300), RANDOM.uniform(0.5, 2, 300)
G = RANDOM.choice(["A", "B", "C"], 300)
Y = np.sin(X) + (G == "B") + RANDOM.normal(0, 0.1, 300)
WILD = Y + 20 * (RANDOM.random(300) < 0.05)
SPLINE, LEVELS = "y = [spline(x, [0, 2, 5, 10])]", {"g": ["A", "B", "C"]}
FRAME = pd.DataFrame({"g": G, "x": X, "y": Y})
TOOLS = {"c": "gcc", "js": "node"}


def module(model, **options):
    return imported(lsqsym.generate(model, **options))


def scipy_spline(x, y, breaks, weights):
    """SciPy wants the rows inside the ends. Moving the end knots out changes the basis but not the curve."""
    order, low, high = np.argsort(x), min(x.min(), breaks[0]), max(x.max(), breaks[-1])
    return make_lsq_spline(x[order], y[order], [*[low] * 4, *breaks[1:-1], *[high] * 4], w=np.sqrt(weights[order]))


@pytest.mark.parametrize("target", ["numpy", "numba", "c", "js", "sql"])
@pytest.mark.parametrize(("start", "unit"), [(0, 1), (1_700_000_000, 86_400)])
def test_a_spline_agrees_with_scipy(target, start, unit):
    if target in TOOLS and not shutil.which(TOOLS[target]):
        pytest.skip(f"needs {TOOLS[target]}")
    breaks, x = [start + unit * k for k in (0, 2, 5, 10)], start + unit * X
    table = "data" if target == "sql" else None
    made = generated(f"y = [spline(x, {breaks})]", target, table=table)
    run = target_named(target).runner(plan_of(made.model), made.source, Options(table=table))
    assert_allclose(run({"x": x, "y": Y}, W).fitted, scipy_spline(x, Y, breaks, W)(x), atol=1e-10)
    # Some rows are now on the end knots.
    found = run({"x": (x := x.clip(breaks[0], breaks[-1])), "y": Y}, W)
    assert_allclose(found.coefficients, scipy_spline(x, Y, breaks, W).c, atol=1e-10)
    assert found.digits > 6


def test_a_spline_runs_in_every_database(database):  # noqa: F811
    x = X.clip(0, 10)
    data = {"x": [*x.tolist(), None], "y": [*Y.tolist(), 1.0]}
    (row,) = database.run(lsqsym.generate(SPLINE, "sql", table="data"), data)
    theirs = scipy_spline(x, Y, [0, 2, 5, 10], np.ones(300))
    assert_allclose([row[f"a{k}"] for k in range(6)], theirs.c, atol=1e-10)
    rows = database.run(lsqsym.export(lsqsym.fit(SPLINE, {"x": x, "y": Y}), "curve.sql"), data)
    known = [row for row in rows if row["curve"] is not None]
    assert len(known) == 300
    assert_allclose([row["curve"] for row in known], theirs([row["x"] for row in known]), atol=1e-10)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("y = a + b*z + spline(log(x), [-1, 0.1, 2])", {}),
        ("y = z*spline(x/1000, [0, 1]) + spline(x, [0, 400, 1000])", {"variables": "x,z,y"}),
        ("log(y) = [spline(x, [-3, 5, 5.000001, 10])]", {}),
        ("y = [spline(t, [1700000000, 1700086400.1, 1700600000])]", {}),
        ("y = [spline(k*x, [0, 2, 5])]", {"constants": {"k": None}}),
        (SPLINE, {"grid": "x=0:10"}),
    ],
)
def test_awkward_splines_pass_their_check(model, options):
    assert generated(model, **options).agreements


def test_made_up_rows_cover_every_piece_and_level():
    breaks = [0, 1e-3, 1, 1.001, 50, 1e4]
    model = generated(f"y = c[g] + spline(x, {breaks})", levels={"g": range(9)}, check=False).model
    rows = sample_rows(model, 2 * len(model.terms) + 21)
    assert np.histogram(rows["x"], breaks)[0].min() >= 4
    assert np.bincount(rows["g"].astype(int), minlength=9).min() >= 4


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_spline_refuses_bad_rows(target):
    code = lsqsym.load(SPLINE, target)
    for bad in np.nan, np.inf, -np.inf:
        with pytest.raises(LsqError, match=r"x is not finite .* index 3"):
            code.fit(np.where(np.arange(300) == 3, bad, X), Y)
    with pytest.raises(LsqError, match=r"B5\(x\) = 0"):
        code.fit(X[X < 5], Y[X < 5])


@pytest.mark.parametrize("suffix", [".py", ".h", ".js"])
def test_an_exported_spline_is_a_table_of_pieces(suffix):
    fit = lsqsym.fit("y = b*z + spline(x, 40)", {"x": X, "y": Y, "z": Z})
    source = lsqsym.export(fit, f"curve{suffix}", check=suffix == ".py")
    assert len(source.splitlines()) < 37 + 50
    if suffix == ".py":
        at = np.array([[-3.0, 4], [5, 12]])
        expected = fit.predict({"x": at.ravel(), "z": np.ones(4)})
        assert_allclose(imported(source).curve(z=1, x=at).ravel(), expected, rtol=1e-9)


@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no C compiler")
@pytest.mark.parametrize("precision", ["double", "float"])
def test_splines_in_c_compile_without_a_warning(tmp_path, precision):
    model = "y = spline(x, [0, 2, 5, 10]) + spline(z, [-3, 3])"
    (tmp_path / "fit.h").write_text(lsqsym.generate(model, "c", precision=precision), "utf-8")
    fit = lsqsym.fit(model, {"x": X.clip(0, 10), "y": Y, "z": Z.clip(-3, 3)})
    (tmp_path / "curve.h").write_text(lsqsym.export(fit, "curve.h", precision=precision), "utf-8")
    (tmp_path / "both.c").write_text('#include "fit.h"\n#include "curve.h"\n')
    strict = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Wconversion", "-Wshadow", "-Werror"]
    subprocess.run(["gcc", "-std=c99", *strict, "-c", "both.c"], cwd=tmp_path, check=True)


def test_categories_agree_with_statsmodels():
    code = module("y = a + c[g] + b[g]*x", levels=LEVELS, extras="accumulator,series")
    theirs = smf.wls("y ~ C(g) + C(g):x", FRAME, weights=W).fit()
    ours = code.fit(G, X, Y, weights=W)
    assert code.Model.coefficients == ("a", "c[B]", "c[C]", "b[A]", "b[B]", "b[C]")
    assert_allclose([ours.coefficients, ours.standard_errors], [theirs.params, theirs.bse], rtol=1e-9)
    assert_allclose(ours.predict(pd.Series(G, dtype="category"), X), theirs.fittedvalues, atol=1e-10)
    assert ours.predict(G[0], X[0]) == pytest.approx(theirs.fittedvalues[0])
    assert_allclose(code.fit(G, X, np.column_stack([Y, Z]), weights=W).coefficients[:, 0], theirs.params)
    state = code.Accumulator()
    for rows in np.array_split(G.argsort(), 3):
        state.update(G[rows].tolist(), X[rows], Y[rows], weights=W[rows])
    assert_allclose(state.result().coefficients, theirs.params)


def test_a_constraint_names_levels():
    ours = module("y = a[g] + b[g]*x", levels="g=A,B,C", subject_to=["b[A] = b[B] = b[C]"]).fit(G, X, Y)
    theirs = smf.ols("y ~ 0 + C(g) + x", FRAME).fit()
    assert_allclose([ours.coefficients[:4], ours.standard_errors[:4]], [theirs.params, theirs.bse])


def test_whole_numbers_are_labels_however_they_are_stored():
    code = lsqsym.load("y = a[g]", levels={"g": [10, 2]})
    for labels in [2, 10, 2], np.array([2.0, 10, 2]), ["2", "10", "2"], np.array([2, 10, 2], np.uint8):
        assert_allclose(code.fit(labels, [1, 5, 3]).coefficients, [5, 2])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["A", "D", "B"], "unknown level D at index 1"),
        ([0, 1, 2], "unknown level 0 at index 0"),
        (["A", "B", None], "missing value at index 2"),
        (pd.array(["A", None, "B"], "string"), "missing value at index 1"),
        (np.ma.array(["A", "B", "C"], mask=[0, 1, 0]), "missing value at index 1"),
    ],
)
def test_an_unseen_level_is_refused_by_name(labels, message):
    code = module("y = a[g]", levels=LEVELS, extras="accumulator")
    for call in code.fit, code.Accumulator().update, lambda labels, _: code.fit(G, Y).predict(labels):
        with pytest.raises(code.FitError, match=message):
            call(labels, [1, 2, 3])


def test_labels_stay_text():
    labels = [
        'say "hi"',
        "back\\slash",
        "a, b",
        '"""',
        "{x}  # y.",
        "é 😀",
        "two\nlines",
        "x" * 60 + " y" * 40,
        "x" * 60,
    ]
    code = module("y = a[g]", levels={"g": labels})
    assert code.LEVELS["g"] == labels
    assert_allclose(code.fit(labels, range(9)).coefficients, range(9))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((SPLINE, None), ("y = [spline(x, [0, 3, 5, 10])]", None)),
        (("y = a + c[g]", "g=A,B"), ("y = a + c[g]", "g=C,B")),
    ],
)
def test_accumulators_of_other_knots_or_levels_do_not_merge(first, second):
    one, other = (lsqsym.load(model, levels=levels).Accumulator() for model, levels in (first, second))
    with pytest.raises(LsqError, match="same model"):
        one.merge(other)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_bounds_agree_with_nnls(target):
    bounds = [f"a{k} >= 0" for k in range(3)]
    code = module("y = a0 + a1*x + a2*z", target=target, subject_to=bounds, extras="accumulator")
    for y in Y, -Y, X - Z, 3 + X + Z + Y:
        expected = nnls(np.column_stack([np.ones(300), X, Z]), y)[0]
        assert_allclose(code.fit(X, Z, y).coefficients, expected, atol=1e-12)
        (state := code.Accumulator()).update(X, Z, y)
        assert_allclose(state.result().coefficients, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "bound"),
    [
        ("y = a + b*x", "b >= 0"),
        ("y = a + b*x", "a >= -1000"),
        ("log(y) = a + b*x", "b >= 0"),
        ("log(y) = a + b*x", "b <= 0"),
        (SPLINE, "a0 <= a1 <= a2 <= a3 <= a4 <= a5"),
    ],
)
def test_the_check_catches_code_that_ignores_a_bound(model, bound):
    made = generated(model, subject_to=[bound])
    assert any(each.binding for each in made.agreements)
    with pytest.raises(CheckError):
        check(made.model, target_named("numpy").runner(plan_of(made.model), lsqsym.generate(model), Options()))


@pytest.mark.parametrize(("loss", "norm"), [("huber", "HuberT"), ("bisquare", "TukeyBiweight")])
def test_a_loss_agrees_with_statsmodels(loss, norm):
    terms = np.column_stack([np.ones(300), X, G == "B", G == "C"])
    theirs = sm.RLM(WILD, terms, getattr(sm.robust.norms, norm)()).fit(conv="coefs", tol=1e-13, maxiter=500)
    options = {"levels": LEVELS, "loss": loss}
    plain = module("y = a + b*x + c[g]", **options).fit(X, G, WILD)
    for ours in plain, lsqsym.load("log(y) = a + b*x + c[g]", **options).fit(X, G, np.exp(WILD)):
        assert_allclose([ours.coefficients, ours.standard_errors], [theirs.params, theirs.bse], rtol=1e-6)
        assert_allclose(ours.robust_weights, theirs.weights, atol=1e-6)
        assert_allclose(ours.predict(X, G), theirs.fittedvalues, atol=1e-6)
        assert ours.scale == pytest.approx(theirs.scale)


def test_a_loss_does_not_look_at_rows_of_zero_weight():
    code, counted = module("y = a + b*x", loss="huber"), Z > -1
    ours = code.fit(X, np.where(counted, WILD, np.nan), weights=W * counted)
    library = lsqsym.fit("y = a + b*x", {"x": X[counted], "y": WILD[counted]}, weights=W[counted], loss="huber")
    assert_allclose(ours.coefficients, [*library.coefficients.values()], rtol=1e-7)
    assert (ours.robust_weights > 0).tolist() == counted.tolist()


@pytest.mark.parametrize(
    ("right", "wrong"), [("1.345", "1.35"), ("Huber())", "Bisquare())"), ("1 + n_free", "1 - n_free")]
)
def test_the_check_catches_a_wrong_loss(right, wrong):
    made = generated("y = a + b*x", loss="huber")
    assert right in made.source
    code = imported(made.source.replace(right, wrong) + "from lsqsym.runtime.robust import Bisquare\n")
    with pytest.raises(CheckError):
        check_robust(made.model, Options(loss="huber"), code, PythonPrinter("xy"), None)


@pytest.mark.parametrize("loss", [None, "bisquare"])
def test_all_at_once_on_the_users_data(loss):
    options = {"levels": LEVELS, "subject_to": ["c[B] <= 0.5"], "loss": loss, "check_on": {"g": G, "x": X, "y": WILD}}
    (agreement,) = generated("y = c[g] + spline(x, [0, 2, 5, 10])", **options).agreements
    assert agreement.rows == 300


@pytest.mark.parametrize(
    "where", [{"target": "c"}, {"target": "js"}, {"target": "sql", "table": "t"}, {"grid": "x=0:9"}, "search"]
)
@pytest.mark.parametrize(
    ("term", "options", "named"),
    [
        ("a", {"subject_to": ["a >= 0"]}, "an inequality"),
        ("a", {"loss": "huber"}, "--loss"),
        ("a[g]", {}, "the category g"),
    ],
)
def test_code_that_would_ignore_something_is_refused(where, term, options, named):
    model, where = (f"y = {term} + b*exp(k*x)", {}) if where == "search" else (f"y = {term} + b*x", where)
    with pytest.raises(LsqError, match=f"cannot take {named}"):
        lsqsym.generate(model, **where, **options, check=False)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("y = a[g]", {}, "--levels g=A,B,C"),
        ("y = a[g]", {"levels": LEVELS, "target": "numba"}, "category g"),
        ("y = a + b*x", {"levels": LEVELS}, "no coefficient such as"),
        ("y = a + c[g]", {"levels": "g=A"}, "is the reference"),
        ("y = [spline(x, 8)]", {}, "break points beforehand"),
        ("y = a*exp(k*x) + spline(t, [0, 1])", {}, "cannot take a spline"),
        ("y = a + b*x", {"loss": "cauchy"}, "huber or bisquare"),
        (lsqsym.Model("y = a + b*exp(k*x)").restricted("a >= 0"), {}, "inequality"),
    ],
)
def test_generate_and_load_name_what_is_wrong(model, options, message):
    for call in lsqsym.generate, lsqsym.load:
        with pytest.raises(LsqError, match=message):
            call(model, **options)


@pytest.mark.parametrize("options", [{"ridge": True}, {"extras": "accumulator"}])
def test_a_loss_needs_all_the_rows_and_no_penalty(options):
    with pytest.raises(LsqError, match="--loss"):
        lsqsym.generate("y = a + b*x", loss="huber", **options)


EXAMPLES = [
    (SPLINE, {"target": "numba"}),
    ("y = x*k + spline(t, [0, 0.1, 5])", {"coefficients": "k", "extras": "accumulator"}),
    (
        "y = a[`the site`] + b*x",
        {"levels": {"`the site`": ["Isle, North", "it's", 3]}, "subject_to": ["a[it's] >= a[3]"]},
    ),
    ("1/y = a + c[g] + b*x", {"levels": LEVELS, "loss": "bisquare", "subject_to": ["c[B] = c[C]", "0 <= b <= 1/3"]}),
]


@pytest.mark.parametrize(("model", "options"), EXAMPLES)
def test_the_headings_command_writes_the_file_again(model, options):
    source = lsqsym.generate(model, **options, check=False)
    comment = source[source.index("# Generated") : source.index("\n\nfrom __future__")].replace("\n# ", "\n")
    words = shlex.split(comment.partition(":")[2].replace("\\\n", ""))
    assert CliRunner().invoke(app, [*words[1:], "--no-check"]).stdout == source


def test_the_modules_stand_alone_and_are_typed(tmp_path):
    for k, (model, options) in enumerate(EXAMPLES):
        source = lsqsym.generate(model, **options, check=False)
        assert "from lsqsym" not in source
        (tmp_path / f"fit{k}.py").write_text(source, "utf-8")
    assert_passes_linters(tmp_path)


def test_plain_models_are_written_as_before():
    examples = runpy.run_path(str(ROOT / "generated/refresh.py"))["EXAMPLES"]
    for name, (model, options) in examples.items():
        assert lsqsym.generate(model, **options, check=False) == (ROOT / "generated" / name).read_text("utf-8")
