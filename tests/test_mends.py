"""Every mend that a refusal of some data gives is tried, and leads to the right fit or to another true refusal."""

import csv
import io
import json
import pickle
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

import lsqsym
from lsqsym import LsqError
from lsqsym.tables import DataError, Mend, Spot
from lsqsym.tables.names import NoHeaderError

LINE, CASES = "y = a + b*x", ROOT / "tests/cases"
LONGEST_CHAIN = 4


def loaded(name, folder):
    cases = json.loads((CASES / name).read_text("utf-8"))
    return [case | {"path": CASES / folder / case["file"]} for case in cases if "=" in case["model"][:8]]


def options_of(case):
    words = case.get("options")
    return {words[0][2:].replace("-", "_"): words[1]} if words else {}


def assert_true(error, path, has_header):
    """As far as the file's own text can show it."""
    text = path.read_bytes().decode("utf-8", "replace")
    assert "Too few rows" not in str(error)
    assert not (has_header and isinstance(error, NoHeaderError))
    if absent := re.search(r"no column (\w+)", str(error)):
        assert not has_header or absent[1] not in re.split(r"[\t\n,;]", text)
    if isinstance(error, DataError):
        assert not re.search(r"(^|[ (])--[a-z]", error.cause)
        if cell := re.search(r"column \w+: '(.*)' ", error.cause):
            assert cell[1] in text.splitlines()[error.spot.line - 1]


def fits_reached(model, path, options, *, untrue=(), has_header=True, seen=()):
    """Follow every mend. One in `untrue` has a condition that this file does not meet, so its fit is left out.

    Each of those is the start of "option=value$".
    """
    try:
        return [lsqsym.fit(model, path, **options)]
    except LsqError as error:
        assert str(error) not in seen and len(seen) < LONGEST_CHAIN, (options, *seen)
        assert_true(error, path, has_header)
        fits = []
        for mend in getattr(error, "mends", ()):
            further = {"untrue": untrue, "has_header": has_header, "seen": (*seen, str(error))}
            found = fits_reached(model, path, mend.added_to(options), **further)
            words = [f"{name}={value}$" for name, value in mend.options.items()]
            fits += [] if any(word.startswith(untrue) for word in words) else found
        return fits


UNTRUE = ("keep", "missing=none", "clock=daily", "time_origin=206", "date_order=dmy", "skip=5")
WITHOUT_HEADER = ("calorimeter_flags.txt", "settings_in_two_columns.csv", "spaces_and_tabs.dat")
# The data must be edited, or the model is wrong. Each with what its refusal must say.
NO_MEND = {
    "logger_long_names.csv": r"no column RH\. Its columns are `#`, Stamp, .*`Halted \(unit 7\)`",
    "empty_time_column.lvm": "Column X_Value is empty in all 4 rows",
    "columns_in_xml.cmbl": "is XML .* Export it as CSV",
    "separator_changes.csv": "line 5 .* another separator",
    "ditto_marks.csv": "line 4 .* holds whole rows",
}
SLOPES = {"two_digit_years.csv": 1 / 365.25, "year_or_day_first.csv": 2, "calorimeter_flags.txt": 1.998252}


@pytest.mark.parametrize(
    "case", loaded("tables.json", "wrong") + loaded("files.json", "files"), ids=lambda case: case["file"]
)
def test_the_cases(case):
    name, model, options = case["file"], case["model"], options_of(case)
    if "refused" in case or name in NO_MEND:
        with pytest.raises(LsqError, match=NO_MEND.get(name)):
            lsqsym.fit(model, case["path"], **options)
    fits = fits_reached(model, case["path"], options, untrue=UNTRUE, has_header=name not in WITHOUT_HEADER)
    assert bool(fits) != (name in NO_MEND)
    for fit in fits:
        slope = SLOPES.get(name) or case.get("values", case)["b"]
        assert fit.coefficients["b"] == pytest.approx(slope, rel=1e-3 if name == "two_digit_years.csv" else 2e-6)
        assert fit.n == case.get("n", fit.n)


def test_the_faults_in_files_and_the_refused_ones(faults, tmp_path):
    """None of those refusals is mended by an option for reading, so none may offer one."""
    (path := tmp_path / "a.csv").write_text(faults["semicolon_csv"]["data"]["csv_text"], "utf-8", newline="")
    assert [fit.coefficients for fit in fits_reached(LINE, path, {})] == [pytest.approx({"a": 1, "b": 2.5})]
    refused = [case for case in faults.values() if "error" in case["expected"] and "xlsx_rows" not in case["data"]]
    for case in refused:
        options = case["options"]
        data = {name: pd.Series(each, options.get("index", {}).get(name)) for name, each in case["data"].items()}
        with pytest.raises(LsqError) as caught:
            lsqsym.fit(case["model"], data, constants=options.get("constants"))
        assert not getattr(caught.value, "mends", ())
    assert len(refused) == 3


def written(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def with_row(rows, place, cells):
    return written([*rows[:place], cells, *rows[place:]])


SETTINGS = [["Operator", "Ann"], ["Gain", "4"], ["Mode", "fast"], ["Rate", "100"]]
LONG_TABLE = [["u", "v", "w"], *([k, k / 8, k * k] for k in range(400))]
OTHER_TABLE = [["p", "q"], [7, 70], [8, 85], [9, 99]]
# From a sample's rows, header first: the text, and the mends whose condition it does not meet.
VARIANTS = {
    "no header": (lambda rows: written(rows[1:]), ()),
    "settings and no header": (lambda rows: written(SETTINGS + rows[1:]), ()),
    "settings and a header": (lambda rows: written(SETTINGS + rows), ()),
    "400 settings": (lambda rows: written([[f"Key{k}", "on"] for k in range(400)] + rows), ()),
    "a marker first": (lambda rows: with_row(rows, 1, [rows[1][0], "ND"]), ()),
    "a marker within": (lambda rows: with_row(rows, 3, ["OVER", "OVER"]), ()),
    "a marker last": (lambda rows: written([*rows, [rows[1][0], "<0.1"]]), ()),
    "infinity": (lambda rows: with_row(rows, 3, [rows[1][0], "-inf"]), ()),
    "a far marker": (lambda rows: with_row(rows, 3, [rows[1][0], "-9999"]), ("missing=none",)),
    "a remark within": (lambda rows: with_row(rows, 4, ["Lamp changed"]), ("skip=5-",)),
    "a cell too many": (lambda rows: with_row(rows, 4, ["1", "234", "5"]), ("skip=5-",)),
    "a table above": (lambda rows: written([*OTHER_TABLE, [], *rows]), ()),
    "a long table above": (lambda rows: written([*LONG_TABLE, [], *rows]), ()),
    "a long table above, with tabs": (lambda rows: written(LONG_TABLE, "\t") + written(rows), ()),
    "a table below": (lambda rows: written([*rows, [], *OTHER_TABLE]), ("skip={after}",)),
    "a long, wider table below": (lambda rows: written([*rows, [], *LONG_TABLE]), ()),
    "results below": (lambda rows: written([*rows, ["Slope", "2.5"], ["Offset", "0.1"]]), ()),
    "its names again, turned": (lambda rows: written(rows + [row[::-1] for row in rows[:5]]), ("header_line",)),
    "row numbers": (
        lambda rows: written([rows[0], *([k, *row] for k, row in enumerate(rows[1:]))]),
        ("columns={x},{y}",),
    ),
    "a name twice": (
        lambda rows: written([[*rows[0], rows[0][1]], *([*row, 5] for row in rows[1:])]),
        ("columns={x},o",),
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("sample", ["quadratic.csv", "standards.csv"])
def test_variants_of_the_examples(tmp_path, sample, variant):
    rows = [row[-2:] for row in csv.reader((ROOT / "examples" / sample).read_text("utf-8").splitlines())]
    (x, y), (change, untrue) = rows[0], VARIANTS[variant]
    (path := tmp_path / "data.csv").write_text(change(rows), "utf-8")
    untrue = tuple(each.format(x=x, y=y, after=f"{len(rows) + 2}$") for each in untrue)
    fits = fits_reached(f"{y} = a + b*{x}", path, {}, untrue=untrue, has_header="no header" not in variant)
    slope, intercept = np.polyfit(*np.array(rows[1:], float).T, 1)
    assert fits
    for fit in fits:
        assert (fit.n, fit.coefficients) == (len(rows) - 1, pytest.approx({"a": intercept, "b": slope}))


STRAY_LINES = ["ND,1", "2,ND", "OVER,OVER", "Paused", "1,2,3", "Gain,4", "Rate,100", "", "7,"]


@given(st.lists(st.sampled_from(STRAY_LINES), max_size=2), st.integers(0, 6))
def test_some_mend_always_reaches_the_whole_table(tmp_path, strays, place):
    rows = [f"{k},{1 + 2 * k}" for k in (1, 4, 5, 9, 17, 21)]
    (path := tmp_path / "data.csv").write_text("\n".join(["x,y", *rows[:place], *strays, *rows[place:], ""]))
    fits = fits_reached(LINE, path, {})
    assert max(fit.n for fit in fits) == len(rows)
    assert all(fit.coefficients == pytest.approx({"a": 1, "b": 2}) for fit in fits)


def refusal(model, data, **options):
    with pytest.raises(DataError) as caught:
        lsqsym.fit(model, data, **options)
    return caught.value


def test_a_settings_line_is_never_the_header(tmp_path):
    error = refusal("minutes = a + b*T", CASES / "wrong/calorimeter_flags.txt")
    assert isinstance(error, NoHeaderError) and not re.search("Source|Ch1", str(error))
    assert isinstance(refusal("v = a + b*year", CASES / "wrong/settings_in_two_columns.csv"), NoHeaderError)
    (path := tmp_path / "data.txt").write_text("Operator Ann\n1 2 3\n2 4 5\n3 7 8\n")
    assert "Ann" not in str(refusal(LINE, path))


def test_a_column_in_another_table_or_sheet(tmp_path):
    path = CASES / "wrong/two_tables.dta"
    with pytest.raises(DataError, match="--header-line 347"):
        lsqsym.explain("Zi = a + b*Zr", path)
    error = refusal("Zi = a + b*Sec", path)
    assert ("has no column Sec" in error.cause, error.spot.line, error.mends) == (True, 347, ())
    book = openpyxl.Workbook()
    second = book.create_sheet("Run 2")
    for sheet, rows in (book.active, OTHER_TABLE), (second, [["Title"], ["x", "y"], [1, 3], [2, 5], [4, 9]]):
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    (mend,) = refusal(LINE, path).mends
    assert lsqsym.fit(LINE, path, **mend.options).coefficients == pytest.approx({"a": 1, "b": 2})


@pytest.mark.parametrize(
    "model", [LINE, "y = a[x]", "y = a + b*lag(x, 1)", "y = a + b*u; x = c + b*u", "y = a*exp(b*x)"]
)
def test_an_empty_column_is_named(tmp_path, model):
    (path := tmp_path / "a.csv").write_text("u,x,y\n1,,2\n2,,3\n3,,5\n4,,9\n")
    assert str(refusal(model, path)) == "Column x is empty in all 4 rows."


def test_a_clock_that_cannot_be_read(tmp_path):
    model = "y_t = a + b*y_{t-1}"
    (path := tmp_path / "a.csv").write_text("t,y\n1,1\n2,2\n3,4\n4,8\nlate,5\n")
    error = refusal(model, path)
    assert (error.spot, "lag(y, 1)" in error.cause) == (Spot(str(path), 6, "t"), True)
    assert lsqsym.fit(model, path, **error.mends[-1].options).coefficients["b"] == pytest.approx(2)
    assert "c[t]" not in str(refusal(model, {"t": [*"abcd"], "y": [1, 2, 4, 8]}))


def test_a_refusal_has_its_place_and_survives_a_pickle(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,3\n\n2,oops\n4,9\n")
    error = pickle.loads(pickle.dumps(refusal(LINE, path)))
    assert error.spot == Spot(str(path), 4, "y")
    assert [mend.options for mend in error.mends] == [{"missing": "oops"}, {"skip": "4"}]
    assert [mend.options for mend in refusal(LINE, [path, path]).mends] == [{"missing": "oops"}]
    assert refusal("y = a*log(x)", {"x": [1, 0, 2], "y": [1, 2, 3]}).spot == Spot(line=2)


def test_a_mend_adds_to_the_options_that_repeat():
    mend = Mend({"skip": "8-", "decimal": "comma"})
    assert mend.added_to({"skip": 3, "decimal": "point"}) == {"skip": [3, "8-"], "decimal": "comma"}


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (["28-Feb-24", "01-Mar-24", "27-Feb-24"], 3),
        (["01-Nov-20", "01-Dec-20", "01-Jan-21"], 61),
        (["23-Jun-45", "23-Jun-46", "23-Jun-47"], None),
        (["23-Dec-30", "23-Dec-31", "24-Jan-01"], None),
    ],
)
def test_a_day_that_may_be_a_year(dates, days):
    data = {"x": dates, "y": [1, 2, 4]}
    if days is None:
        for mend in refusal(LINE, data).mends:
            assert lsqsym.fit(LINE, data, **mend.options).n == 3
    else:
        assert lsqsym.fit(LINE, data).ranges["x"] == pytest.approx((0, days))


@pytest.mark.parametrize(
    "pair", [("Oslo", "Ｏｓｌｏ"), ("A", "Ａ"), ("Rome", "Rome."), ("St Ives", "St. Ives"), ("1", "1.")]
)
def test_two_spellings_of_a_level(pair):
    data = {"g": [*pair, "a, b"] * 2, "y": [1, 2, 3, 2, 4, 5]}
    (mend,) = refusal("y = a[g]", data).mends
    assert len(lsqsym.fit("y = a[g]", data, **mend.added_to({})).coefficients) == 3


@pytest.mark.parametrize("name", ["Zürich", "Città", "Århus", "Besançon"])
@pytest.mark.parametrize("encodings", [("cp1252", "utf-8"), ("utf-8", "cp1252")])
@pytest.mark.parametrize("rows", [3, 8000])
def test_a_file_in_two_encodings(tmp_path, name, encodings, rows):
    parts = [f"{name},1\nBern,2\n".encode(each) * rows for each in encodings]
    (path := tmp_path / "a.csv").write_bytes(b"".join([b"g,y\n", *parts]))
    assert not fits_reached("y = a[g]", path, {})
    with pytest.raises(DataError, match=r"encoding|Windows-1252"):
        lsqsym.fit_groups("y = a", path, "g")


@pytest.fixture
def calibration(tmp_path):
    (tmp_path / "fit.csv").write_text("conc,signal\n0,1\n1,1002\n2,1999\n4,4003\n")
    return lsqsym.fit("signal = a + b*conc", tmp_path / "fit.csv")


@pytest.mark.parametrize(
    ("text", "marker"),
    [
        ("sample,conc\nblank,ND\nriver,1\nwell,3\n", "ND"),
        ("sample,conc\nriver,1\nwell,3\nblank,not run\n", "not run"),
        ("conc\nND\n1\n3\n", "ND"),
        ("sample,conc\nriver,1\nwell,3\nlost in the post,\n", None),
        ("sample,conc\nriver,1\nwell,3\nTotal,4\n", None),
        ("Run 12,\n,\nsample,conc\na,1\nb,2\nc,3\n", None),
    ],
)
def test_every_new_point_has_a_row(calibration, tmp_path, text, marker):
    (path := tmp_path / "new.csv").write_text(text)
    if marker is None:
        assert len(calibration.predict(path)) == 3
    else:
        with pytest.raises(DataError) as caught:
            calibration.predict(path)
        assert caught.value.mends[0].options == {"missing": marker}


def test_both_commands_read_the_same_new_points(calibration, tmp_path, command):
    calibration.save(tmp_path / "fit.json")
    fit = ["fit", "signal = a + b*conc", "fit.csv", "--json", "--predict"]
    for name, more, rows in ("new_title.csv", [], 1), ("new_nd.csv", ["--missing", "ND"], 3):
        path = CASES / "wrong" / name
        for words in [*fit, path], ["predict", "fit.json", path, "--json"]:
            assert len(json.loads(command(*words, *more).stdout)["predictions"]["status"]) == rows
    assert re.search("'ND' .* Give --missing ND .* lsqsym predict also takes --skip 2", command(*fit, path).stderr)
    (tmp_path / "bare.csv").write_text("blank,ND\nriver,812.5\nwell,3500\n")
    bare = ["predict", "fit.json", "bare.csv", "--json", "--columns", "sample,signal"]
    assert "--keep 1 if it is a point" in command(*bare).stderr
    assert len(json.loads(command(*bare, "--keep", 1, "--missing", "ND").stdout)["predictions"]["status"]) == 3
