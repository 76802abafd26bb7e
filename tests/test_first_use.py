"""What a new user types, rightly or wrongly."""

import json
import math
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import lsqsym
from lsqsym import LsqError, Model
from lsqsym.cli import app
from lsqsym.cli.output import write
from lsqsym.render import terminal
from lsqsym.render.reports import document_of

LINE, DATA = "y = a + b*x", {"x": [0.0, 1, 2, 3], "y": [1.0, 3, 5, 7]}
FILES = {
    "line.csv": "x,y\n0,1\n1,3\n2,5\n3,7\nTotal,16\n",
    "dated.csv": "day,y\n2024-01-01,1\n2024-01-02,3\n2024-01-04,7\n",
    "years.csv": "day\n2025\n",
    "bare.csv": "1.5\n2.5\n",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit line.csv y=a+b*x", "order of the arguments"),
        ("fit y = a + b*x line.csv", "in quotes"),
        ("fit y=a+b*e^2x line.csv", r"y=a\+b\*exp\(2x\)"),
        ("fit y=a+b*step(day-2024-01-02) dated.csv", "cannot hold a date such as 2024-01-02"),
        ("fit y=a+b*step(day-c) dated.csv --const c=2/1/2024", "cannot hold a date"),
        ("fit y=a+b*day dated.csv --predict years.csv", "held dates"),
        ("fit y=a+b*x line.csv --predict bare.csv", "bare.csv needs a header"),
        ("fit y=a+b*x line.csv --predict x=3", "come in a file"),
        ("fit y=a+b*sin(w*x) line.csv --const w=1 --const w=2", "w is given twice"),
        ("fit y=a+b*x line.csv -o fit.xlsx", "A report is written as"),
        ("fit y=a+b*x line.csv --plot fit.jpg", ".png, .svg, .pdf, not as .jpg"),
        ("fit y=a+b*x line.csv --rolling 3 -o fits", "not as a name without an extension"),
        ("derive y=a+b*x -o lesson.pdf", "run pdflatex"),
        ("fit y=a+b*x line.csv --residuals r.xlsx", "Name it r.csv"),
        ("fit y=a+b*x line.csv --json -o r.html", "Name it r.json"),
        ("fit y=a+b*x line.csv --rolling 3 --precision float", "--export"),
        ("compare line.csv y=a y=a+b*x --json -o r.html", "Name it r.json"),
        ("exercise y=a+b*x --data d.xlsx", "Name it d.csv"),
        ("generate y=a+b*x --target c -o f.py", "Name it f.h"),
        ("generate y=a+b*x --target numba -o f.h", "Name it f.py"),
    ],
)
def test_a_slip_is_named_and_nothing_is_written(run, line, message):
    with pytest.raises(LsqError, match=message):
        run(line)
    assert {path.name for path in Path().iterdir()} == FILES.keys()


@pytest.mark.parametrize(
    "call",
    [
        lambda: lsqsym.fit(LINE, DATA, ridge="1"),
        lambda: lsqsym.fit(LINE, DATA, level="95%"),
        lambda: lsqsym.fit(LINE, DATA, subject_to=[1]),
        lambda: lsqsym.fit(LINE, DATA, constants=["w"]),
        lambda: lsqsym.fit(LINE, DATA, constants={"x": [2]}),
        lambda: lsqsym.fit(LINE, DATA, coefficients=2),
        lambda: lsqsym.fit(LINE, DATA, header_line="1"),
        lambda: lsqsym.fit([LINE], DATA),
        lambda: lsqsym.fit_groups(LINE, DATA, by=[0, 0, 1, 1]),
        lambda: lsqsym.fit_groups(LINE, DATA, by=None),
        lambda: lsqsym.fit_rolling(LINE, DATA, 3, search={"w": 1}),
        lambda: lsqsym.explain(LINE, DATA, at=3),
        lambda: lsqsym.compare(DATA, LINE, 3),
        lambda: Model(LINE, constants=["w"]),
        lambda: Model.from_basis(1),
    ],
)
def test_an_argument_of_the_wrong_kind_is_an_lsq_error(call):
    with pytest.raises(LsqError):
        call()


def test_no_output_is_written_unless_all_can_be(tmp_path):
    with pytest.raises(LsqError, match="Cannot write"):
        write({tmp_path / "first.txt": "1", tmp_path / "absent" / "second.txt": "2"})
    assert not list(tmp_path.iterdir())


def test_a_header_file_holds_c(run):
    run("generate y=a+b*x --no-check -o line.h")
    assert "fit_solve" in Path("line.h").read_text("utf-8")


@pytest.mark.parametrize("line", ["fit {} {}", "fit {} {} --rolling 3", "derive {} {}", "compare {1} {0} y=a"])
@pytest.mark.parametrize("name", ["line.csv", "line.xlsx"])
def test_a_skipped_total_is_named(run, line, name):
    pd.DataFrame({"x": [*DATA["x"], "Total"], "y": [*DATA["y"], 16]}).to_excel("line.xlsx", index=False)
    assert "1 as a summary of other rows" in " ".join(run(line.format("y=a+b*x", name)).output.split())


def test_a_table_of_fits_states_its_time_axis(run):
    assert "day is in days since 2024-01-01." in run("fit y=a+b*day dated.csv --rolling 2").stderr


def test_a_lesson_is_evaluated_at_a_date(run):
    assert "y = 21\n" in run("derive y=a+b*day dated.csv --at day=2024-01-11").stdout


@pytest.mark.parametrize("date", ["14 Jan 2024", "2024-01-14 00:00"])
def test_one_column_of_dates_may_hold_spaces(run, date):
    Path("new.csv").write_text(f"day\n{date}\n")
    found = json.loads(run("fit y=a+b*day dated.csv --predict new.csv --json").stdout)
    assert_allclose(found["predictions"]["fitted"], [27])


def test_keys_that_differ_only_in_how_an_accent_is_stored_are_one_group(tmp_path):
    (path := tmp_path / "keys.csv").write_text("k,x,y\nSu\u0308d,0,1\nS\u00fcd,1,3\n", "utf-8")
    assert lsqsym.fit_groups(LINE, path, by="k")["n"].to_list() == [2]


@pytest.mark.parametrize("weights", [None, [1, 2, 3, 4]])
def test_a_named_pandas_index_is_a_column(weights):
    frame = pd.DataFrame({"y": DATA["y"]}, index=pd.date_range("2024-01-01", periods=4, name="x", tz="UTC"))
    assert lsqsym.fit(LINE, frame, weights=weights).coefficients == pytest.approx({"a": 1, "b": 2})


@pytest.mark.parametrize("new", [5, [5], np.array([5.0]), pd.Series([5]), range(5, 6)])
def test_the_only_input_needs_no_name(new):
    assert_allclose(lsqsym.fit(LINE, DATA).predict(new), [11])


@pytest.mark.parametrize("new", ["2024-01-06", ["2024-01-06"], pd.DatetimeIndex(["2024-01-06"]), "2024-01-06.csv"])
def test_the_only_input_may_be_bare_dates(run, new):
    Path("2024-01-06.csv").write_text("day\n2024-01-06\n")
    assert_allclose(lsqsym.fit("y = a + b*day", "dated.csv").predict(new), [11])


@pytest.mark.parametrize(
    "right",
    ["a*sin(2*pi*x/365.25) + b*cos(4*pi*x/365.25)", "a*x/9.81 + b*(x + 1)^2/9.81", "a*exp(-x/7.5) + b*sin(x/3)"],
)
def test_a_decimal_divisor_is_printed_as_written(right):
    model = Model(f"y = {right}")
    assert str(model) == f"y = {right}"
    fit = lsqsym.fit(model, DATA)
    assert right.split("/")[1][:3] in fit.equation
    assert eval(fit.equation.split(" = ")[1], vars(math) | {"x": 2}) == pytest.approx(fit.predict(2)[0])


def test_a_lesson_keeps_the_period():
    wave = Model("y = a + b*sin(w*t)", constants={"w": "2*pi/365.25"})
    lesson = str(lsqsym.explain(wave))
    assert "w = 2*pi/365.25" in wave.roles
    assert "/365.25" in lesson
    assert "1461" not in lesson


def test_a_searched_name_is_no_constant(run):
    made = run("generate y=a*exp(k*x) --search k=0:1 --no-check")
    assert "Searched: k." in made.stderr
    assert "Constants: k" not in made.output


def test_an_ascii_report_has_no_escapes():
    fit = lsqsym.fit(LINE, DATA | {"s": [1, 1, 2, 2]}, sigma="s")
    text = terminal.render(document_of(fit), unicode=False)
    assert "r^2" in text
    assert "chi^2" in text
    assert "\\" not in text
