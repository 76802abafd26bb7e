"""The playground's Python side, under the ordinary Python."""

import json
import math
import re
import subprocess
import sys
from base64 import b64encode

import bridge
import pytest
from conftest import ROOT

LINE = "y = a + b*x"
EXAMPLES = json.loads((ROOT / "playground/src/examples.json").read_text("utf-8"))


def cells(text):
    names, *rows = (row.split(",") for row in text.split(";"))
    return {"names": names, "rows": rows}


def ask(job, **request):
    return json.loads(bridge.answer(job, json.dumps(request)))


def read(text, encoding="utf-8"):
    return ask("read", base64=b64encode(text.encode(encoding)).decode(), names=["t", "v"])


def test_a_fit_keeps_each_row_in_its_place():
    found = ask("fit", model=LINE, table=cells("Y,x;2,1;,5;3,2;7,3"))
    assert found["numbers"]["coefficients"] == pytest.approx([-1, 2.5]) and found["numbers"]["n"] == 3
    assert found["scene"]["y"] == [2, None, 3, 7] and found["scene"]["fitted"][2] == pytest.approx(4)
    assert (found["scene"]["across"], found["scene"]["up"]) == (
        {"variable": 0, "column": 1},
        {"variable": 1, "column": 0},
    )


def test_dates_stay_put_and_a_left_side_is_undone():
    scene = ask("fit", model="log(y) = a + b*t", table=cells("t,y;2024-01-01,1;2024-01-03,3;2024-01-04,4"))["scene"]
    assert scene["x"] == [0, 2, 3] and scene["across"] is None and "days" in scene["xLabel"]
    assert scene["y"][1] == pytest.approx(math.log(3)) and "Math.exp(height)" in scene["undo"]


@pytest.mark.parametrize("model", ["y = a", "1 = a*x^2 + b*y^2", "y = a*log(x)", "y = [spline(x, 4)]", "x*y = a + b*x"])
def test_any_model_has_a_scene(model):
    scene = ask("fit", model=model, table=cells("x,y;0.1,2;2,3;3,7;4,6;5,9"))["scene"]
    assert None not in scene["x"] + scene["y"] + scene["fitted"]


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


@pytest.mark.parametrize("model", [LINE, "y = a*exp(b*x)"])
def test_answers_are_marked_by_the_key(model):
    answers = bridge.lsqsym.exercise(model, 3).answers
    a, b = float(answers["a"]), float(answers["b"])

    def marks(*answers):
        return ask("mark", model=model, names=[], seed=3, answers=answers)["verdicts"]

    assert marks(f"{a:.3g}", f"({2 * b})/2") == ["right", "right"]
    assert marks(str(a + abs(a) / 50 + 0.01), " ") == ["not right", "unanswered"]
    assert marks("__import__('os')", "b") == ["not a number"] * 2


def test_code_takes_its_levels_from_the_table():
    found = ask("code", model="y = a[site]", table=cells("site,y;north,1;south,2;north,3"), target="numpy")
    assert "south" in found["source"] and found["checks"]


def test_files_are_read_in_their_dialect():
    found = read("# A note\nGröße;y;site\n1,500;2;a,b\n2,25;;c\n3;4;c\n", "cp1252")
    rows = [["1.5", "2", "a,b"], ["2.25", "", "c"], ["3", "4", "c"]]
    assert found == {"names": ["Größe", "y", "site"], "rows": rows, "hasHeader": True}
    assert "mistake" in read("") and "20,000 rows" in read("x,y\n" + "1,2\n" * 20_001)["mistake"]


@pytest.mark.parametrize("text", ["1 2\n2 3.50\n3 5\n", "t\t1\t2\t3\nv\t2\t3.50\t5\n", "(1, 2), (2, 3.50)\n(3, 5)\n"])
def test_tables_as_students_write_them(text):
    assert read(text).items() >= cells("t,v;1,2;2,3.50;3,5").items()


def test_a_slip_in_the_model_is_marked_as_such():
    assert ask("fit", model="y = a + * x", table=cells("x,y"))["isInModel"]


def test_a_row_of_totals_is_not_data():
    assert read("day,x,y\nMon,1,2\nTue,2,3\nWed,3,7\nTotal,6,12\n")["rows"] == cells(";Mon,1,2;Tue,2,3;Wed,3,7")["rows"]


def test_a_summary_above_other_rows_leaves_them_whole():
    text = "s,x,y\nTotal,12,26\na,1,2\nb,2,5\nSubtotal,3,7\nc,4,8\nd,5,11\nSubtotal,9,19\n"
    assert read(text)["rows"] == cells(";a,1,2;b,2,5;c,4,8;d,5,11")["rows"]
    assert re.match(r"Line 8 .* labelled Subtotal.*\nOn this page", read(text.replace("19", "25"))["mistake"])


def test_a_number_that_the_command_finds_ambiguous_is_not_guessed():
    assert "'2.000' is ambiguous" in read("x;y\n1,5;2.000\n2,5;3.000\n")["mistake"]


def test_a_fit_has_the_notes_of_the_command_and_names_a_row_left_out():
    left_out, exact = ask("fit", model=LINE, table=cells("x,y;1,2;2,;3,7;,"))["notes"]
    assert left_out.endswith("row 2.") and "no more rows than coefficients" in exact


def test_a_message_that_names_an_option_gives_a_mend_on_the_page():
    table = cells("x,y;1,2;2,3;3,7;4,9")
    assert "On this page, write a number" in ask("fit", model="y = a + c*z*x", table=table)["mistake"]
    assert "On this page, choose NumPy" in ask("code", model="y = a*exp(b*x)", table=table, target="c")["mistake"]


def test_the_system_of_a_transformed_fit_is_not_shown_beside_the_direct_estimates():
    system = ask("lesson", model="y = a*exp(b*x)", table=cells("x,y;1,2;2,3;3,7"), route="")["system"]
    assert "<math" not in system and "transformed" in system


def test_no_job_needs_a_heavy_library():
    """An import of one fails here, as it does in the browser."""
    requests = [("read", {"base64": b64encode(b"x,y\n" + b"1.23456789,2.3456789\n" * 10_000).decode(), "names": []})]
    for example in EXAMPLES:
        given = {"model": example["model"], "table": cells(example["table"])}
        requests += [("fit", given), ("lesson", given | {"route": ""})]
    given = {"model": LINE, "names": ["x", "y"]}
    requests += [("lesson", {"model": LINE, "table": cells(EXAMPLES[0]["table"]), "route": "all"})]
    requests += [("exercise", given | {"seed": 1}), ("mark", given | {"seed": 1, "answers": ["1", "2"]})]
    requests += [
        ("code", {"model": LINE, "table": cells("x,y"), "target": target})
        for target in ("numpy", "numba", "c", "js", "sql")
    ]
    requests += [("read", {"base64": b64encode(b"PAR1 and so on").decode(), "names": []})]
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
    assert "needs PyArrow" in last and "lsqsym fit" in last


def test_a_curve_for_each_level_is_drawn():
    rows = (ROOT / "examples/enzymes.csv").read_text("utf-8").split()
    answer = ask("fit", model="rate = V[enzyme]*S/(K[enzyme] + S)", table=cells(";".join(rows)))
    assert answer["names"] == ["V[mutant]", "V[native]", "K[mutant]", "K[native]"]
    assert [curve["label"] for curve in answer["scene"]["curves"]] == ["mutant", "native"]
