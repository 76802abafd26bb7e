"""Every option at every entry point: it gives what `fit` gives on the same rows, or is refused with a reason."""

import json
from dataclasses import fields

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import LocalCluster
from typer.main import get_command
from typer.testing import CliRunner

import lsqsym
from lsqsym import LsqError
from lsqsym.cli import app
from lsqsym.fitting import FitOptions, FitSpec
from lsqsym.fitting.spec import READING

LINE, DECAY, ROWS = "y = a + b*x", "y = a + b*exp(-k*x)", 24
SEARCH = {"search": ["k=0.1:3"]}
CASES = {
    "coefficients": ("y = a + x*b", {"coefficients": "a,b"}),
    "variables": ("y = a + w*x", {"variables": "x"}),
    "constants": (DECAY, {"constants": {"k": 2}}),
    "weights": (LINE, {"weights": "w"}),
    "sigma": (LINE, {"sigma": "w"}),
    "formula": (LINE, {"sigma": "y=0.5 + w*x^2"}),
    "where": (LINE, {"where": "x > 1 or unused != 'text'"}),
    "bound": (LINE, {"subject_to": ["a >= 4", "b <= 0"]}),
    "loss": (LINE, {"loss": "huber"}),
    "ar1": (LINE, {"errors": "ar1"}),
    "levels": ("y = a + c[w] + b*x", {"levels": ["w=1,0.5,1.5"]}),
    "subject_to": (LINE, {"subject_to": ["a = 4"]}),
    "ridge": (LINE, {"ridge": 2.0}),
    "search": (DECAY, SEARCH),
    "exact": (LINE, {"exact": True}),
    "errors": (LINE, {"errors": "hac:2"}),
    "level": (LINE, {"level": 0.8}),
    "report": (LINE, {"report": ["q = a/b"]}),
    "reading": (LINE, {"missing": ["0.125"]}),
    "search and more": (
        DECAY,
        SEARCH | {"subject_to": ["a + b = 4"], "sigma": "w", "errors": "hc1", "level": 0.8, "report": ["q = 1/k"]},
    ),
    "exact and more": (LINE, {"exact": True, "weights": "w", "subject_to": ["a = 4"], "missing": ["0.125"]}),
}
NEED_ROWS = {"search", "exact", "errors", "loss"}


def sample(seed):
    random = np.random.default_rng(seed)
    x = np.append(random.uniform(0.2, 5, ROWS - 1).round(2), 0.125)
    y = (1 + 3 * np.exp(-0.7 * x) + random.normal(0, 0.05, ROWS)).round(3)
    return pd.DataFrame({"x": x, "y": y, "w": random.integers(1, 4, ROWS) / 2, "key": "ab"[seed], "unused": "text"})


FRAME = sample(1)
MIXED = pd.concat([sample(0), FRAME]).sort_index(kind="stable").reset_index(drop=True)  # The keys alternate.


def cells(fit):
    """A fit's JSON, under the names that a table of fits gives its numbers."""
    found = fit["coefficients"] | {"s_r": fit["s_r"]}
    found |= {f"{name}_se": value for name, value in fit.get("standard_errors", {}).items()}
    found |= {f"{name}_exact": value for name, value in fit.get("exact", {}).items()}
    for name, each in fit.get("derived", {}).items():
        found |= {name: each["value"], f"{name}_se": each["standard_error"]}
    if fit.get("level", 0.95) != 0.95:
        for name, (lower, upper) in fit["confidence_intervals"].items():
            found |= {f"{name}_lower": lower, f"{name}_upper": upper}
    return found


def near(cells):
    return {
        key: pytest.approx(each, rel=1e-9, abs=1e-12) if isinstance(each, float) else each
        for key, each in cells.items()
    }


def run(*words, **options):
    for name, value in options.items():
        flag = "--" + name.replace("constants", "const").replace("_", "-")
        values = [f"{key}={each}" for key, each in value.items()] if isinstance(value, dict) else value
        for each in values if isinstance(values, list) else [values]:
            words += (flag,) if each is True else (flag, each)
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).stdout


class Entries:
    """Each way to fit the rows of FRAME."""

    def __init__(self, folder, scheduler):
        self.halves, self.mixed, self.whole = [folder / "1.csv", folder / "2.csv"], folder / "m.csv", folder / "w.csv"
        for path, rows in zip(
            [*self.halves, self.mixed, self.whole], [FRAME[:9], FRAME[9:], MIXED, FRAME], strict=True
        ):
            rows.to_csv(path, index=False)
        self.scheduler = scheduler

    def stream(self, model, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
            return cells(lsqsym.fit(model, self.halves, **options).to_dict())

    def dask(self, model, **options):
        return cells(lsqsym.fit(model, dd.from_pandas(FRAME, npartitions=3), **options).to_dict())

    def cluster(self, model, **options):
        return cells(lsqsym.fit(model, self.halves, scheduler=self.scheduler, **options).to_dict())

    def accumulator(self, model, **options):
        total = lsqsym.Accumulator(model, **options)
        for chunk in FRAME[:9], FRAME[9:]:
            total.update(chunk)
        return cells(total.result().to_dict())

    def groups(self, model, **options):
        return lsqsym.fit_groups(model, MIXED, "key", **options).row(1, named=True)

    def groups_on_dask(self, model, **options):
        return lsqsym.fit_groups(model, dd.from_pandas(MIXED, npartitions=3), "key", **options).row(1, named=True)

    def windows(self, model, **options):
        return lsqsym.fit_rolling(model, pd.concat([MIXED[:2], FRAME]), ROWS, **options).row(-1, named=True)

    def windows_in_groups(self, model, **options):
        return lsqsym.fit_rolling(model, MIXED, ROWS, by="key", **options).row(-1, named=True)

    def compare(self, model, **options):
        return cells(lsqsym.compare(FRAME, "y = [1, x, x^2]", model, **options).fits[1].to_dict())

    def compare_on_dask(self, model, **options):
        frame = dd.from_pandas(FRAME, npartitions=3)
        return cells(lsqsym.compare(frame, "y = [1, x, x^2]", model, **options).fits[1].to_dict())

    def command(self, model, **options):
        return cells(json.loads(run("fit", model, self.whole, "--json", **options)))

    def command_of_many_on_a_cluster(self, model, **options):
        text = run("fit", model, self.mixed, "--json", by="key", rolling=ROWS, scheduler=self.scheduler, **options)
        return json.loads(text)[-1]

    def command_to_compare(self, model, **options):
        ranked = json.loads(run("compare", self.whole, "y = [1, x, x^2]", model, "--json", **options))["models"]
        found = cells(next(entry for entry in ranked if entry["number"] == 2))
        # A ranking lists errors only where an option asks about the single fits.
        return found if "a_se" in found else cells(lsqsym.fit(model, FRAME, **options).to_dict()) | found


ENTRIES = [name for name in vars(Entries) if not name.startswith("_")]


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        yield Entries(tmp_path_factory.mktemp("options"), cluster.scheduler_address)


def test_the_lists_of_options_agree():
    own = {field.name for field in fields(FitSpec)} - {"model", "reading", "error_column"}
    assert set(FitOptions.__annotations__) == own | set(READING)
    assert own - {"engine"} <= CASES.keys()
    for name in "fit", "compare":
        flags = {parameter.name for parameter in get_command(app).commands[name].params}
        assert (own - {"constants"}) | {"const", *READING} <= flags
    assert all(name in lsqsym.fit.__doc__ for name in FitOptions.__annotations__)


@pytest.mark.parametrize("case", [name for name, (model, _) in CASES.items() if model == LINE])
def test_each_option_changes_the_fit(case):
    model, options = CASES[case]
    assert cells(lsqsym.fit(model, FRAME, **options).to_dict()) != cells(lsqsym.fit(model, FRAME).to_dict())


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("entry", ENTRIES)
def test_no_option_is_ignored(entries, entry, case):
    model, options = CASES[case]
    if entry == "accumulator" and NEED_ROWS & options.keys():
        with pytest.raises(LsqError, match="must go back to the rows, and an Accumulator keeps only sums"):
            entries.accumulator(model, **options)
        return
    if "where" in options and entry.startswith(("windows", "command_of_many")):
        pytest.skip("a window counts picked rows, as test_weighting shows")
    expected, found = cells(lsqsym.fit(model, FRAME, **options).to_dict()), getattr(entries, entry)(model, **options)
    assert {key: found[key] for key in expected} == near(expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": "w", "sigma": "w"}, "not both"),
        (SEARCH | {"ridge": 1}, "making the terms large"),
        (SEARCH | {"exact": True}, "must have an answer in fractions"),
        ({"errors": "hc1", "ridge": 1}, "biases the fit"),
        ({"ridge": -1}, "zero or more"),
        ({"level": 95}, "between 0 and 1"),
        ({"engine": "abacus"}, "no engine abacus"),
    ],
)
@pytest.mark.parametrize("entry", ENTRIES)
def test_refusals_are_the_same_everywhere(entries, entry, options, cause):
    with pytest.raises(LsqError, match=cause):
        getattr(entries, entry)(DECAY, **options)


@pytest.mark.parametrize("entry", [name for name in ENTRIES if "command" not in name])
def test_an_unknown_keyword_gets_a_suggestion(entries, entry):
    with pytest.raises(LsqError, match=r"no option wieghts\. Did you mean weights\?"):
        getattr(entries, entry)(LINE, wieghts="w")


@pytest.mark.parametrize("entry", ["stream", "dask", "accumulator", "compare", "command", "groups", "windows"])
def test_the_engine_is_the_one_asked_for(entries, entry, monkeypatch):
    asked = set()
    monkeypatch.setattr("lsqsym.fitting.engines.choose_engine", lambda engine, *_: asked.add(engine) or "numpy")
    getattr(entries, entry)(LINE, engine="numba", report="q = 2*a")
    assert asked == {"numba"}


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"sigma": "s", "subject_to": "a = 1"}, {"ridge": 0.5}])
@pytest.mark.parametrize(("by", "window"), [("key", None), (None, 4), ("key", 4), (["key", "half"], 3)])
def test_the_loop_gives_the_table_of_the_kernels(by, window, options):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": random.integers(0, 3, 60), "y": random.normal(size=60), "w": random.integers(0, 3, 60)})
    keys = [*random.choice(["p", "q", "r", None], 59), "alone"]
    frame = frame.with_columns(key=pl.Series(keys), half=np.arange(60) // 30, s=pl.col("w") + 1)
    frame[[3, 17, 18], "y"] = None

    def table(**more):
        if window is None:
            return lsqsym.fit_groups(LINE, frame, by, **options, **more)
        return lsqsym.fit_rolling(LINE, frame, window, by=by, **options, **more)

    plain, looped = table(), table(report="q = 2*a")
    assert [name for name in looped.columns if name not in ("q", "q_se", "notes")] == plain.columns
    assert looped.select(plain.columns).schema == plain.schema
    for ours, theirs in zip(looped.select(plain.columns).to_dicts(), plain.to_dicts(), strict=True):
        assert ours | {"digits": 0} == near(theirs | {"digits": 0})


def test_windows_stay_inside_their_groups():
    table = lsqsym.fit_rolling(LINE, MIXED, 5, by="key")
    assert table["key"].to_list() == MIXED["key"].tolist()
    for key, rows in MIXED.groupby("key"):
        alone, ours = lsqsym.fit_rolling(LINE, rows, 5), table.filter(key=key)
        assert ours["n", "status"].equals(alone["n", "status"])
        np.testing.assert_allclose(ours["a", "b", "b_se", "s_r"], alone["a", "b", "b_se", "s_r"], rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"level": 0.9}])
def test_a_bad_row_of_a_group_is_named(options):
    data = {"x": [1, None, 2, 3, 0, 4], "y": [1, 2, 3, 4, 5, 6], "key": [2, 1, 2, 1, 1, 2]}
    with pytest.raises(LsqError, match=r"log\(x\) is not finite .* row 5"):
        lsqsym.fit_rolling("y = a*log(x)", data, 2, by="key", **options)


def test_no_rows_give_an_empty_table():
    data = {"y": np.empty(0), "key": np.empty(0, int)}
    assert lsqsym.fit_groups("y = a", data, "key", level=0.9).is_empty()
    assert lsqsym.fit_rolling("y = a", data, 2, by="key").is_empty()


def test_a_search_that_fails_has_a_status_and_does_not_stop_the_rest():
    frame = pd.concat([FRAME, FRAME.assign(key="flat", y=1.0), FRAME[:2].assign(key="short")])
    table = lsqsym.fit_groups(DECAY, frame, "key", search={"k": (0.1, 0.5)})
    assert table["status", "k"].rows() == [("ok", 0.5), ("failed", None), ("too few rows", None)]
    assert "edge of its range" in table["notes"][0]
    assert "did not converge" in table["notes"][1]


def test_a_search_says_which_engine_ran_it():
    found = lsqsym.fit(DECAY, FRAME, engine="numba", **SEARCH)
    assert found.coefficients == lsqsym.fit(DECAY, FRAME, engine="numpy", **SEARCH).coefficients
    assert "ran in NumPy" in found.notes[0]


def test_a_jump_keeps_its_error_beside_constraints_and_error_bars():
    step = FRAME.assign(y=FRAME.y / 9 + (FRAME.x > 2), s=50.0)
    given = {"search": {"c": (1, 4)}, "subject_to": "a = 0.1"}
    scaled, absolute = (lsqsym.fit("y = a + b*step(x - c)", step, **given, **more) for more in ({}, {"sigma": "s"}))
    assert absolute.standard_errors["c"] == pytest.approx(scaled.standard_errors["c"])


def test_a_jump_with_error_bars_has_the_deviation_of_its_residuals():
    step = FRAME.assign(x=1000 * FRAME.x, y=FRAME.y / 9 + (FRAME.x > 2), s=0.2)
    fit = lsqsym.fit("y = a + b*step(x - c)", step, search={"c": (1000, 4000)}, sigma="s")
    assert fit.residual_sd == pytest.approx(fit.chi2_per_dof**0.5)


def test_a_lesson_without_data_refuses_an_unknown_keyword():
    with pytest.raises(LsqError, match=r"no option rout\. Did you mean route\?"):
        lsqsym.explain(LINE, rout="matrix")


def test_a_constrained_search_is_the_search_of_the_substituted_model():
    bound = lsqsym.fit(DECAY, FRAME, subject_to="a + b = 4", **SEARCH)
    free = lsqsym.fit("y = 4 + b*(exp(-k*x) - 1)", FRAME, **SEARCH)
    assert (bound.dof, bound.s_r) == (free.dof, pytest.approx(free.s_r))
    for name in "bk":
        assert bound.coefficients[name] == pytest.approx(free.coefficients[name], rel=1e-8)
        assert bound.standard_errors[name] == pytest.approx(free.standard_errors[name], rel=1e-6)
    np.testing.assert_allclose(bound.interval([1, 6]), free.interval([1, 6]), rtol=1e-6)
    assert eval(bound.equation.split("=")[1], {"x": 0, "exp": np.exp}) == pytest.approx(4)


@pytest.mark.parametrize("options", [{}, {"exact": True}])
def test_an_array_of_error_bars_goes_with_any_data(entries, options):
    expected = lsqsym.fit(LINE, FRAME, sigma="w", **options)
    for data in entries.whole, pl.from_pandas(FRAME), dd.from_pandas(FRAME, npartitions=3):
        found = lsqsym.fit(LINE, data, sigma=FRAME["w"].to_numpy(), **options)
        assert (found.exact, found.standard_errors) == (expected.exact, pytest.approx(expected.standard_errors))


def test_a_dask_frame_names_a_missing_key():
    with pytest.raises(LsqError, match="Did you mean key"):
        lsqsym.fit_groups(LINE, dd.from_pandas(MIXED, npartitions=2), "keys")
