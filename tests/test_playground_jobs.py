"""The playground's Python side, under the ordinary Python."""

import json
import math
import re
import shlex
import subprocess
import sys
from base64 import b64encode

import bridge
import numpy as np
import pytest
from conftest import ROOT
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from page_words import note

import lsqsym

LINE = "y = a + b*x"
CIRCLE = "(x - h)^2 + (y - k)^2 = r^2"
EXAMPLES = json.loads((ROOT / "playground/src/examples.json").read_text("utf-8"))
BARS = "x,y,s;1,2.9,0.2;2,5.2,0.3;3,6.8,0.3;4,9.6,0.6;5,9.9,1.2;6,14.4,1.5"
AN_OPTION = re.compile(r"(?<!\w)--[a-z]")


def cells(text, **more):
    names, *rows = (row.split(",") for row in text.split(";"))
    return {"names": names, "rows": rows, **more}


def weighted(kind="sigma"):
    return cells(BARS, weighting={"kind": kind, "column": 2})


def columns(table):
    return {name: [row[k] for row in table["rows"]] for k, name in enumerate(table["names"])}


def ask(job, **request):
    return json.loads(bridge.answer(job, json.dumps(request)))


def read(text, encoding="utf-8", model=LINE, **more):
    found = ask(
        "read", base64=b64encode(text.encode(encoding)).decode(), model=model, **({"table": cells("x,y")} | more)
    )
    return found.get("table", found)


def paste(text, row, column, **more):
    return ask("paste", text=text, cell=[row, column], model=LINE, table=cells("x,y;1,2;2,3;3,7;4,6"), **more)


def as_text(table):
    return ";".join(map(",".join, [table["names"], *table["rows"]]))


def opened(text, **more):
    found = read(text, **more)
    return {"names": found["names"], "rows": found["rows"]}


def choice(mistake, label):
    (found,) = (each["change"] for each in mistake["choices"] if each["label"] == label)
    return found


def test_each_point_knows_its_row():
    found = ask("fit", model=LINE, table=cells("Y,x;2,1;,5;,;3,2;7,3"))
    assert found["numbers"]["coefficients"] == pytest.approx([-1, 2.5]) and found["numbers"]["n"] == 3
    x, y = found["scene"]["x"], found["scene"]["y"]
    assert found["scene"]["rows"] == [0, 3, 4] and y["at"] == [2, 3, 7] and y["fitted"] == pytest.approx([1.5, 4, 6.5])
    assert (x["moves"], y["moves"]) == ({"variable": 0, "column": 1}, {"variable": 1, "column": 0})


def test_dates_stay_put_and_a_left_side_is_undone():
    scene = ask("fit", model="log(y) = a + b*t", table=cells("t,y;2024-01-01,1;2024-01-03,3;2024-01-04,4"))["scene"]
    assert scene["x"]["at"] == [0, 2, 3] and scene["x"]["moves"] is None and "days" in scene["x"]["label"]
    assert scene["y"]["at"][1] == pytest.approx(math.log(3)) and "Math.exp(height)" in scene["invert"]


@pytest.mark.parametrize(
    "model",
    [
        "y = a",
        "1 = a*x^2 + b*y^2",
        "y = a*log(x)",
        "y = [spline(x, 4)]",
        "x*y = a + b*x",
        "y = a + b*(x - mean(x))",
        CIRCLE,
    ],
)
def test_any_model_has_a_scene(model):
    scene = ask("fit", model=model, table=cells("x,y;0.1,2;2,3;3,7;4,6;5,9"))["scene"]
    assert np.isfinite([scene["x"]["at"], scene["y"]["at"], scene["y"]["fitted"]]).all()


def test_a_circles_residuals_end_on_it():
    found = ask("fit", model=CIRCLE, table=cells("x,y;5,0.2;0,4.6;-5.3,0;0.1,-5;3,4.4"))
    (h, k, r), x, y = found["numbers"]["coefficients"], found["scene"]["x"], found["scene"]["y"]
    assert np.hypot(np.array(x["fitted"]) - h, np.array(y["fitted"]) - k) == pytest.approx([r] * 5)
    lengths = np.hypot(np.subtract(x["at"], x["fitted"]), np.subtract(y["at"], y["fitted"]))
    assert lengths @ lengths == pytest.approx(found["numbers"]["sR"])


def test_each_of_several_equations_can_be_drawn():
    table = cells("t,u,v;0,1,5;1,2,7;2,4,8;3,4,11")
    found = ask("fit", model="u = a + c*t; v = b + 2*c*t", table=table, equation=1)
    assert found["equations"] == ["u", "v"] and found["scene"]["y"]["at"] == [5, 7, 8, 11]
    assert found["scene"]["y"]["moves"]["column"] == 2 and found["scene"]["curves"]


def test_observation_equations_leave_the_table_alone():
    found = ask("fit", model="w1 = 4; w2 = 6; w2 - w1 = 1; w1 + w2 = 11", table=cells("x,y;1,oops"))
    assert found["numbers"]["coefficients"] == pytest.approx([14 / 3, 6]) and found["scene"]["rows"] is None


@pytest.mark.parametrize("table", ["x,y", "x,y;1,2"])
@pytest.mark.parametrize("model", [LINE, "log(y) = a + b*x", "y = a*exp(b*x)", CIRCLE])
def test_too_few_rows_still_give_a_plot_that_takes_more(model, table):
    found = ask("fit", model=model, table=cells(table))
    assert found["mistake"] and len(found["scene"]["x"]["at"]) == table.count(";")
    assert found["scene"]["x"]["moves"] and found["scene"]["y"]["moves"]


@pytest.mark.parametrize("kind", ["sigma", "weights"])
def test_a_weighted_fit_is_that_of_numpy(kind):
    x, y, s = np.array(weighted()["rows"], float).T
    roots, scaling = (1 / s, "unscaled") if kind == "sigma" else (np.sqrt(s), True)
    wanted, covariance = np.polyfit(x, y, 1, w=roots, cov=scaling)
    found = ask("fit", model=LINE, table=weighted(kind))
    assert found["numbers"]["coefficients"] == pytest.approx(wanted[::-1])
    assert found["numbers"]["standardErrors"] == pytest.approx(np.sqrt(covariance.diagonal())[::-1])
    assert found["scene"]["weights"] == pytest.approx(roots**2) and found["spare"] == ["s"]


@pytest.mark.parametrize("model", [LINE, "log(y) = a + b*x", "y = a*exp(b*x)", CIRCLE, "y = a + b*x; x = c + b*y"])
def test_error_bars_reach_the_lesson_and_the_code(model):
    plain, with_bars = (
        ask("lesson", model=model, table=table, route="")["html"] for table in (cells(BARS), weighted())
    )
    assert "weight" in with_bars and with_bars != plain
    formula = "y^2/s^2" if model.startswith("log") else "1/s^2"
    assert f"weights=w), where w is {formula}." in ask("code", model=model, table=weighted(), target="numpy")["usage"]


def test_a_query_is_told_its_weights():
    found = ask("code", model=LINE, table=weighted("weights"), target="sql")
    assert found["source"] == lsqsym.generate(lsqsym.Model(LINE), "sql", table="data", weights="s", check=False)
    assert "column weight, which holds 1/s^2" in ask("code", model=LINE, table=weighted(), target="sql")["usage"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 999), st.integers(-6, 6), st.sampled_from([0, 100, 2000]), st.integers(3, 30))
def test_an_intercept_of_zero_is_within_the_rounding_and_a_small_one_is_not(slope, power, start, count):
    def intercept_and_floor(offset):
        rows = [[str(x), f"{slope * x + offset}e{power}"] for x in range(start + 1, start + 2 * count, 2)]
        found = ask("fit", model=LINE, table={"names": ["x", "y"], "rows": rows, "reading": [["missing", "none"]]})
        return abs(found["numbers"]["coefficients"][0]), found["errors"]["noise"] * found["errors"]["unit"][0]

    value, floor = intercept_and_floor(0)
    assert value <= floor
    value, floor = intercept_and_floor(0.001)
    assert value > floor


def test_a_mistake_names_its_cell():
    found = ask("fit", model=LINE, table=cells("x,y;1,2;2,oops;3,7"))
    assert (found["row"], found["column"]) == (1, "y") and "'oops' is not a number" in found["mistake"]
    assert ask("fit", model="y = a + * x", table=cells("x,y;1,2"))["mistake"].endswith("^")
    assert "Two columns" in ask("fit", model=LINE, table=cells("x,x;1,2"))["mistake"]


@pytest.mark.parametrize("table", ["x,y;1,2;2,3;3,7", "x,y"])
def test_the_general_matrix_lesson_ignores_the_table(table):
    found = ask("lesson", model="Ax = b", table=cells(table), route="projection")
    assert "<math" in found["html"]
    assert "projection" in found["routes"]


def test_a_lesson_gives_its_system_and_suits_its_route_to_the_model():
    found = ask("lesson", model=LINE, table=cells("x,y;1,2;2,3;3,7"), route="gauss-newton")
    assert "calculus" in found["routes"] and "<mn>14</mn>" in found["system"] and "<style" not in found["html"]
    assert ask("lesson", model=LINE, table=cells("u,v"), route="matrix")["system"] == ""


def marks(model, answers):
    return ask("mark", model=model, names=[], seed=3, answers=answers)["verdicts"]


@pytest.mark.parametrize("model", [LINE, "y = a*exp(b*x)"])
def test_answers_are_marked_by_the_key(model):
    answers = lsqsym.exercise(model, 3).answers
    a, b = float(answers["a"]), float(answers["b"])

    def of_estimates(*written):
        found = marks(model, dict(zip("ab", written, strict=True)))
        return [found["a"], found["b"]]

    assert of_estimates(f"{a:#.3g}".replace(".", ","), f"({2 * b})/2") == ["right", "right"]
    assert of_estimates(str(a + abs(a) / 50 + 0.01), " ") == ["not right", "unanswered"]
    assert of_estimates("__import__('os')", "b") == ["not a number"] * 2


def test_each_part_of_an_exercise_has_its_fields():
    x, y = (np.array(column, float) for column in lsqsym.exercise(LINE, 3).data.values())
    (b, a), (s_r,), *_ = np.polyfit(x, y, 1, full=True)
    wanted = {"sum sum_x": x.sum(), "sum sum_x2": x @ x, "sum sum_y": y.sum(), "sum sum_xy": x @ y, "a": a, "b": b}
    wanted |= {"s_r": s_r, "r2": np.corrcoef(x, y)[0, 1] ** 2}
    assert marks(LINE, {name: f"{value:.8g}" for name, value in wanted.items()}) == dict.fromkeys(wanted, "right")
    assert {*marks(LINE, {"sum sum_x": f"{x.sum():.3f}".replace(".", ",")}).values()} == {"right", "unanswered"}
    assert marks(LINE, {"r2": f"{wanted['r2'] + 0.003}"})["r2"] == "not right"
    parts = ask("exercise", model=LINE, names=[], seed=3)["parts"]
    assert [(part["letter"], len(part["fields"]), bool(part["written"])) for part in parts] == [
        ("a", 0, True),
        ("b", 6, False),
        ("c", 2, False),
    ]


def test_code_takes_its_levels_from_the_table():
    found = ask("code", model="y = a[site]", table=cells("site,y;north,1;south,2;north,3"), target="numpy")
    assert "south" in found["source"] and found["checks"]


def test_files_are_read_in_their_dialect():
    found = read("# A note\nGröße;y;site\n1,500;2;a,b\n2,25;;c\n3;4;c\n", "cp1252")
    rows = [["1.500", "2", "a,b"], ["2.25", "", "c"], ["3", "4", "c"]]
    assert (found["names"], found["rows"], found["notes"]) == (["Größe", "y", "site"], rows, [])
    assert "mistake" in read("") and "20,000 rows" in read("x,y\n" + "1,2\n" * 20_001)["mistake"]


@pytest.mark.parametrize("text", ["1 2\n2 3.50\n3 5\n", "x\t1\t2\t3\ny\t2\t3.50\t5\n", "(1, 2), (2, 3.50)\n(3, 5)\n"])
def test_tables_as_students_write_them(text):
    assert opened(text) == cells("x,y;1,2;2,3.50;3,5")


def test_a_line_that_is_skipped_is_named():
    found = read("x;y\n1;2\n#NV;5\n2;3\n3;7\n")
    assert len(found["rows"]) == 3 and found["notes"] == ["Lines skipped: 1 as a comment (line 3 of your text)."]


def test_columns_with_no_names_get_some():
    assert read("x,y,\n1,2,0.1\n2,4,0.2\n")["names"] == read("1,2,0.1\n2,4,0.2\n")["names"] == ["x", "y", "column3"]
    assert read("1,2\n2,4\n", table=cells("y,x"))["notes"] == [
        "Your text has no header, so its columns were named y, x."
    ]


def test_a_new_table_keeps_the_choice_of_weights():
    assert read("s,x,y\n1,1,2\n2,2,4\n", table=weighted())["weighting"] == {"kind": "sigma", "column": 0}
    assert read("x,y,z\n1,1,2\n2,2,4\n", table=weighted())["weighting"] is None


@pytest.mark.parametrize(
    ("text", "row", "column", "wanted"),
    [
        ("t\r\n1,5\r\n\r\n2,5\r\n", -1, 1, "x,t;1,1.5;2,;3,2.5;4,"),
        ("y\n850,5\n1.200\n1.350,5", 0, 1, "x,y;1,850.5;2,1200;3,1350.5;4,"),
        ("\n8\n9", 0, 1, "x,y;1,;2,8;3,9;4,"),
        ("#DIV/0!\n4\n6", 0, 1, "x,y;1,#DIV/0!;2,4;3,6;4,"),
        ("ND\n9\n10", 2, 1, "x,y;1,2;2,3;3,ND;4,9;,10"),
        ("y\ts\n2\t0.1\n\t\n#NV\t0.1\n8\t0.2", -1, 1, "x,y,s;1,2,0.1;2,,;3,#NV,0.1;4,8,0.2"),
        ("x\ty\n8\t9", 3, 0, "x,y;1,2;2,3;3,7;x,y;8,9"),
        ("time\tdist", -1, 0, "time,dist;1,2;2,3;3,7;4,6"),
        ("8\t9\t1", 0, 0, "x,y,column3;8,9,1;2,3,;3,7,;4,6,"),
        ("New York\nRun 2", 0, 0, "x,y;New York,2;Run 2,3;,7;,6"),
        ("1\t2,5\n2\t3,5", 0, 0, "x,y;1,2.5;2,3.5"),
        ("5 2\n6 4", 2, 0, "x,y;1,2;2,3;5,2;6,4"),
        ("x,v\n1,2.5\n2,4", 0, 0, "x,v;1,2.5;2,4"),
        ("x\ty\n1\t2\n\t\n#NV\t6\n", 0, 0, "x,y;1,2;,;#NV,6"),
        ("My run\t\nx\ty\n1\t2\n3\t6\n", 0, 0, "x,y;1,2;3,6"),
        ("x\t1\t2\t3\ny\t2\t4\t7", 0, 0, "x,y;1,2;2,4;3,7"),
        ("[S]\n10\n20\n", -1, 0, "[S],y;10,2;20,3;,7;,6"),
        ('"y\n(m)"\n', -1, 1, "x,y (m);1,2;2,3;3,7;4,6"),
        ("70\r\n\r\n", 1, 1, "x,y;1,2;2,70;3,;4,6"),
    ],
)
def test_each_pasted_value_stays_in_its_row(text, row, column, wanted):
    assert as_text(paste(text, row, column)["table"]) == wanted


@pytest.mark.parametrize(
    ("text", "row", "answers"),
    [
        (
            "1,5\n2,5",
            2,
            {"One column": "x,y;1,2;2,3;3,1.5;4,2.5", "Several columns": "x,y,column3;1,2,;2,3,;3,1,5;4,2,5"},
        ),
        (
            "850\n1.200",
            2,
            {"Decimal points": "x,y;1,2;2,3;3,850;4,1.200", "Decimal commas": "x,y;1,2;2,3;3,850;4,1200"},
        ),
        ("ND\n4\n6", 0, {"Take the names from line 1": "x,ND;1,4;2,6;3,;4,", "Keep line 1": "x,y;1,ND;2,4;3,6;4,"}),
    ],
)
def test_a_block_that_can_be_read_in_two_ways_is_asked_about(text, row, answers):
    asked = paste(text, row, 1)
    assert {
        each["label"]: as_text(paste(text, row, 1, **each["change"])["table"]) for each in asked["choices"]
    } == answers


@pytest.mark.parametrize("text", ["12,5%\n13,5%", "Plot A, 1\nPlot B, 2", "Mass, g\n1,5", "x\ty\n1\t900\n2\t1.500"])
@pytest.mark.parametrize("column", [0, 1])
def test_a_comma_or_a_point_in_a_block_is_not_guessed(text, column):
    assert len(paste(text, 0, column)["choices"]) == 2


def test_answers_and_weights_do_not_pass_to_other_data():
    table = weighted() | {"reading": [["missing", "none"]]}

    def after(column):
        found = ask("paste", text="temp\n1\n2", cell=[-1, column], model=LINE, table=table)["table"]
        return found["reading"], found["weighting"]

    assert after(2) == ([], None) and after(3) == (table["reading"], table["weighting"])


CELLS = st.sampled_from(["", "1", "2.5", "3,5", "1.200", "x", "ND", "#NV", "a b", '"', "2024-01-05"])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from("\t;, "),
    st.integers(-1, 3),
    st.integers(0, 1),
)
def test_any_paste_gives_a_question_or_a_table_with_the_rows_above_it_whole(block, separator, row, column):
    text = "\n".join(map(separator.join, block))
    assume(text)
    answers = [paste(text, row, column)]
    answers += [paste(text, row, column, **each["change"]) for each in answers[0].get("choices", ())]
    for table in (each["table"] for each in answers if "mistake" not in each):
        assert {*map(len, table["rows"])} <= {len(table["names"])}
        assert [cells[:2] for cells in table["rows"][: max(row, 0)]] == [["1", "2"], ["2", "3"], ["3", "7"]][
            : max(row, 0)
        ]


def test_a_slip_in_the_model_is_marked_as_such():
    assert ask("fit", model="y = a + * x", table=cells("x,y"))["about"] == "model"


def test_totals_stay_in_the_table_and_out_of_the_fit():
    table = opened("s,x,y\nTotal,12,26\na,1,2\nb,2,5\nSubtotal,3,7\nc,4,8\nd,5,11\nSubtotal,9,19\n")
    found = ask("fit", model=LINE, table=table)
    assert len(table["rows"]) == 7 and found["scene"]["rows"] == [1, 2, 4, 5]
    assert found["notes"] == ["Lines skipped: 3 as a summary of other rows (from row 1 of the table)."]


@pytest.mark.parametrize(
    ("label", "first"), [("Decimal commas", ["32.679", "273.150"]), ("Decimal points", ["32679", "273150"])]
)
def test_one_answer_settles_the_decimal_mark_of_a_whole_file(label, first):
    text = "R;T\n32,679;273,150\n19,949;283,150\n12,557;293,150\n"
    rows = opened(text, **choice(read(text), label))["rows"]
    assert rows[0] == first and "," not in "".join(map("".join, rows))


def test_a_comma_is_never_taken_for_thousands_because_another_cell_has_a_point():
    table = {"names": ["x", "y"], "rows": [["32.679", "273.150"], ["19,949", "283,150"], ["12,557", "293,150"]]}
    asked = ask("fit", model=LINE, table=table)
    assert (asked["row"], asked["column"]) == (1, "x")
    assert columns(choice(asked, "Decimal commas")["table"])["y"] == ["273.150", "283.150", "293.150"]


def test_a_number_that_the_command_finds_ambiguous_is_not_guessed():
    assert "'2.000' is ambiguous" in read("x;y\n1,5;2.000\n2,5;3.000\n")["mistake"]


QUESTIONS = [
    (LINE, "x,y;1,2;2,4;3,7;x,z;1,20;2,40", {"Delete rows 4 to the end": 3, "Delete row 4": 5}),
    (LINE, "x,y;1,2;2,3;3,-999;4,6;5,9;6,9", {"Treat -999 as missing": 5, "Keep as written": 6}),
    (LINE, "x,y;1,2;2,oops;3,7;4,6", {"Treat oops as missing": 3, "Delete row 2": 3}),
    (LINE, "s,x,y;a,1,2;b,2,3;c,3,7;Total,9,4", {"Delete row 4": 3, "Keep row 4": 4}),
    (LINE, "x,y;01/02/2024,2;02/03/2024,3;04/03/2024,7", {"Day, month, year": 3, "Month, day, year": 3}),
    (LINE, "x,y;20240301,2;20240314,3;20240327,7", {"Year, month, day": 3, "Numbers": 3}),
    (LINE, "x,y;22:00:00,2;23:00:00,3;00:30:00,7", {"Elapsed time": 3, "Times of day": 3}),
    ("y = a[g]", "g,y;NA,1;NA,2;EU,3;EU,5", {"Treat NA as missing": 2, "Keep as written": 4}),
    ("y = a[g]", "g,y;north,1;North,2;south,3;south,5", {"Keep both": 4}),
]


@pytest.mark.parametrize(("model", "text", "counts"), QUESTIONS)
def test_each_answer_to_a_question_gives_the_fit_of_the_command_that_the_page_shows(model, text, counts, tmp_path):
    asked = ask("fit", model=model, table=cells(text))
    assert [each["label"] for each in asked["choices"]] == [*counts]
    for label, count in counts.items():
        table = choice(asked, label)["table"]
        found = ask("fit", model=model, table=table)
        assert found["numbers"]["n"] == count and "html" in ask("lesson", model=model, table=table, route="")
        (tmp_path / "table.csv").write_text("".join(f"{','.join(row)}\n" for row in (table["names"], *table["rows"])))
        command = [sys.executable, "-m", *shlex.split(found["command"]), "--json"]
        wanted = json.loads(subprocess.check_output(command, cwd=tmp_path))["coefficients"]
        assert found["numbers"]["coefficients"] == pytest.approx([*wanted.values()])


def test_no_shared_file_is_fitted_otherwise_than_by_the_command(shared):
    cases = [(each, "files") for each in json.loads((shared / "cases/files.json").read_text("utf-8"))]
    cases += [(each, "wrong") for each in json.loads((shared / "cases/wrong.json").read_text("utf-8"))["tables"]]
    for case, folder in cases:
        path, model = shared / "cases" / folder / case["file"], case["model"]
        found = table = read(path.read_bytes().decode("latin-1"), "latin-1", model, table=cells("other"))
        is_unnamed = "no header" in "".join(table.get("notes", ()))  # Only the page names columns unasked.
        if "mistake" not in table:
            found = ask("fit", model=model, table=table)
        if "mistake" in found:
            assert not AN_OPTION.search(found["mistake"])
            with pytest.raises(lsqsym.LsqError):
                lsqsym.fit(model, path)
        else:
            wanted = lsqsym.fit(model, path, columns=table["names"] if is_unnamed else None).coefficients
            assert found["numbers"]["coefficients"] == pytest.approx([*wanted.values()]), case["file"]


def test_a_fit_has_the_notes_of_the_command_and_names_a_row_left_out():
    left_out, exact = ask("fit", model=LINE, table=cells("x,y;1,2;2,;3,7;,"))["notes"]
    assert left_out.endswith("row 2 of the table.") and "no more rows than coefficients" in exact


@pytest.mark.parametrize("model", ["y = a + b*t", "y = a*exp(-b*t)", "y = a*sin(w*t) + c", "t = a + b*x", "y = a[t]"])
def test_a_missing_column_is_called_that(model):
    assert ask("fit", model=model, table=cells(BARS))["mistake"].startswith("The data has no column t.")


@pytest.mark.parametrize(
    "model",
    [
        *("y = a + c*z*x", "y = a*exp(-b*x) + c*exp(-d*x)", "y = a + b*x; a + b = 1", "y = a*sin(w*x)", "y = IR"),
        *("y = x", "y = a[s]*exp(b[s]*x)", "y = a*x + b*x", "y = a + b*x; x = c*exp(d*y)", "Ax = b", CIRCLE),
        *(
            "y = a + b*step(x - c)",
            "y = a[g]",
            "y = a*erf(x)",
            "P*V^k = C",
            "y = a + b*lag(y, 1)",
            "p = 1; q = 2; p + q = 4",
        ),
    ],
)
def test_no_message_names_an_option(model):
    answers = [ask("exercise", model=model, names=["x", "y"], seed=1)]
    for table in weighted(), cells("x,y"):
        answers += [ask("fit", model=model, table=table)]
        answers += [ask("lesson", model=model, table=table, route="linearise", properties=on) for on in (False, True)]
        answers += [ask("code", model=model, table=table, target=target) for target in ("c", "sql")]
    said = [
        text for each in answers for text in (each.get("mistake"), each.get("html"), *each.get("notes", ())) if text
    ]
    assert said and not [text for text in said if AN_OPTION.search(text) or "needs the installed" in text]


def test_a_message_keeps_its_cause_and_gets_the_pages_mend():
    assert note("The errors are too small: try --errors hac. Look at the plot.") == (
        "The errors are too small. Look at the plot."
    )
    assert "Use the target NumPy" in ask("code", model="y = a[s]", table=cells(BARS), target="sql")["mistake"]
    assert "y = a --bx)" in ask("fit", model="y = a --bx)", table=cells(BARS))["mistake"]


@pytest.mark.parametrize("model", ["y = a*exp(b*x)", CIRCLE])
def test_the_system_of_a_transformed_fit_is_not_shown_beside_the_direct_estimates(model):
    system = ask("lesson", model=model, table=cells("x,y;1,2;2,3;3,7"), route="")["system"]
    assert "<math" not in system and "transformed" in system


def test_no_job_needs_a_heavy_library():
    """An import of one fails here, as it does in the browser."""
    present = {"model": LINE, "table": cells("x,y")}
    requests = [("read", {"base64": b64encode(b"x,y\n" + b"1.23456789,2.3456789\n" * 10_000).decode(), **present})]
    tables = [(example["model"], cells(example.get("table", "x,y"))) for example in EXAMPLES]
    tables += [(model, weighted()) for model in (LINE, "y = a*exp(b*x)", CIRCLE)]
    for model, table in tables:
        requests += [("fit", {"model": model, "table": table})]
        if "K[enzyme]" not in model:  # A parameter for each level has no lesson.
            requests += [("lesson", {"model": model, "table": table, "route": ""})]
    whole = {"model": LINE, "table": cells(BARS), "route": "all", "properties": True}
    requests += [("lesson", whole), ("lesson_file", whole | {"font": "AAAA"})]
    sheet = {"model": LINE, "names": ["x", "y"], "seed": 1}
    requests += [
        ("exercise", sheet),
        ("mark", sheet | {"answers": {"a": "1"}}),
        ("sheet_file", sheet | {"font": "AAAA"}),
    ]
    requests += [
        ("code", {"model": LINE, "table": cells("x,y"), "target": target})
        for target in ("numpy", "numba", "c", "js", "sql")
    ]
    requests += [("read", {"base64": b64encode(b"PAR1 and so on").decode(), **present})]
    code = """
import json, sys
sys.modules.update(dict.fromkeys("scipy matplotlib polars pyarrow numba narwhals fontTools".split()))
import bridge
answers = [json.loads(bridge.answer(job, json.dumps(each))) for job, each in json.load(sys.stdin)]
print(json.dumps([each.get("mistake") for each in answers]))
"""
    options = {"input": json.dumps(requests), "cwd": ROOT / "playground/python", "text": True}
    *mistakes, last = json.loads(subprocess.check_output([sys.executable, "-c", code], **options))
    assert not [*filter(None, mistakes)]
    assert "needs PyArrow" in last


def test_a_curve_for_each_level_is_drawn():
    rows = (ROOT / "examples/enzymes.csv").read_text("utf-8").split()
    answer = ask("fit", model="rate = V[enzyme]*S/(K[enzyme] + S)", table=cells(";".join(rows)))
    assert answer["names"] == ["V[mutant]", "V[native]", "K[mutant]", "K[native]"]
    assert [curve["label"] for curve in answer["scene"]["curves"]] == ["mutant", "native"]
