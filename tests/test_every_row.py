"""Below the header, each line is fitted, counted as missing or skipped for a reason."""

import datetime as dt
import gzip
import json
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from distributed import LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqsym
from lsqsym import LsqError
from lsqsym.tables import open_table

LINE, FOLDER = "y = a + b*x", ROOT / "tests/cases/files"
CASES = json.loads(FOLDER.with_suffix(".json").read_text("utf-8"))
# Each refusal's words, and the option that it suggests.
REFUSALS = {
    "total_unlabelled.txt": ("Line 8 .* summary .* --skip 8", {"skip": 8}),
    "separator_changes.csv": ("line 5 .* another separator", None),
    "ditto_marks.csv": ("line 4 .* holds whole rows", None),
    "cut_last_line.csv": ("cut short.* --skip 8", {"skip": 8}),
    "sentinel.txt": ("--missing -99.99", {"missing": -99.99}),
    "past_midnight.csv": ("wrap past midnight.* --clock elapsed", {"clock": "elapsed"}),
    "two_digit_years.csv": ("century is unknown.* 1960-01-01", {"time_origin": "1960-01-01"}),
}
ROWS = "a,1,2.1\nb,2.5,5.2\nc,4,7.9\nd,5.5,11.3\ne,7,13.8\nf,9.5,19.4\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_the_cases(case):
    words, path = case.get("options"), FOLDER / case["file"]
    options = {words[0][2:].replace("-", "_"): words[1]} if words else {}
    if "refused" in case or ("or_refused" in case and case["file"] in REFUSALS):
        message, options = REFUSALS[case["file"]]
        with pytest.raises(LsqError, match=message):
            lsqsym.fit(case["model"], path)
    if options is not None:
        found = lsqsym.fit(case["model"], path, **options)
        assert found.coefficients["b"] == pytest.approx(case.get("b", 1 / 365.25), rel=1e-9 if "b" in case else 1e-3)
        assert found.n == case.get("n", found.n)


@pytest.mark.parametrize(
    ("closing", "skipped"),
    [
        ("Summe,29.5,59.7\n", {"summary": 1}),
        ("合計,29.5,59.7\nmoyenne,4.92,9.95\n\nSource: the survey of 2024\n", {"summary": 2, "blank": 1, "note": 1}),
        ("Average,4.9,10.0\n" + ",,\n" * 500, {"summary": 1, "blank": 500}),
        ("# g,11,22\n", None),
        ("Total,30,70\n", None),
        ("Min,1,2.1\nMax,9.5,19.4\n", {"summary": 2}),
        ("United States,32,59.7\n", None),
        ("QC,4.92,9.95\n", None),
        ("1 Provisional figure\nSource: NOAA\n", {"note": 2}),
    ],
)
def test_a_summary_is_known_by_its_arithmetic(saved, closing, skipped):
    path = saved("id,x,y\n" + ROWS + closing)
    if skipped is None:
        with pytest.raises(LsqError, match="--skip 8 to leave it out, or --keep 8"):
            lsqsym.fit(LINE, path)
        assert (lsqsym.fit(LINE, path, skip=8).n, lsqsym.fit(LINE, path, keep="8-").n) == (6, 7)
    else:
        assert (lsqsym.fit(LINE, path).n, lsqsym.fit(LINE, path).skipped) == (6, skipped)


@pytest.mark.parametrize("rows", ["0,0\n1,2\n2,4\n3,6\n", "1,2\n3,6\n2,4\n", "-1,1\n1,5\n-1,2\n1,4\n0,3\n"])
def test_small_tables_are_not_taken_for_their_own_sums(saved, rows):
    assert lsqsym.fit(LINE, saved("x,y\n" + rows)).n == rows.count("\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x,y\n" + ROWS + "Moyenne,4.92,9.95\nCV,62.8,62.7\n", "--skip 8,9 to leave them out"),
        ("id,x,y\n" + ROWS + "Moyenne,4.92,9.95\nÉcart-type,3.09,6.23\n", "--skip 9 to leave it out"),
        ("id,x,y\n" + ROWS + "Keskiarvo,4.92,9.95\nHajonta,3.09,6.23\nSuurin,9.5,19.4\n", "--skip 8,9,10 to"),
        ("id,x,y\n" + ROWS + "Jumla,29.5,59.7\nWastani,4.92,9.95\n", "--skip 8,9 to"),
        ("id,x,y\n" + ROWS + "g,OVER,OVER\n", "'OVER' is not a number"),
        ("id,x,y\ng,<0.1,<0.2\n" + ROWS, "'<0.1' is not a number"),
        ("id,x,y\n" + ROWS + "id,y,x\n" + ROWS, "lines 1 and 8 both hold"),
    ],
)
def test_what_may_be_data_is_never_skipped(saved, text, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.fit(LINE, saved(text))


@pytest.mark.parametrize(
    "text",
    [
        '"s","x","y","z"\n"a",1,3,1,\n"b",2,5,7,\n"c",4,9,2,\n',
        "id,x,y\n#1.1,1,3\n#1.2,2,5\n#A-1,4,9\n",
        "x,y,,\n1,3,,\n2,5,,slope\n4,9,,\n",
        "% x y\n1 3\n2 5\n4 9\n",
    ],
)
def test_more_files_as_they_are_saved(saved, text):
    found = lsqsym.fit(LINE, saved(text))
    assert (found.n, found.coefficients) == (3, pytest.approx({"a": 1, "b": 2}))


def test_the_model_finds_the_header(saved):
    text = "A plot of y against x\nu v w\n1 2 3\n4 5 6\n\nx note y\nm - kg\n1 a 3\n2 b 5\n4 c 9\n"
    assert lsqsym.fit(LINE, saved(text)).coefficients == pytest.approx({"a": 1, "b": 2})
    assert lsqsym.fit("y = bx + a", saved(text), header_line=6).skipped == {"units": 1}
    with pytest.raises(LsqError, match=r"--columns other1,x,y.* --columns x,y,other1"):
        lsqsym.fit(LINE, saved("x y\n1 1 3\n2 2 5\n3 4 9\n"))


LINES = {
    "row": "r{k},{k}.5,{y}",
    "missing": "r{k},NA,{y}",
    "empty": "r{k},,",
    "short": "r{k},{k}.5",
    "hash": "#{k},{k}.5,{y}",
    "quoted": '"# {k}",{k}.5,{y}',
    "two lines": '"r\n{k}",{k}.5,{y}',
    "blank": "",
    "commas": ",,",
    "rule": "---,---,---",
    "comment": "# checked",
    "indented": "  # 5,5,9000",
    "header": "id,x,y",
}


@settings(max_examples=150)
@given(st.lists(st.sampled_from(list(LINES)), max_size=14), st.sampled_from(["\n", "\r\n"]))
def test_the_counts_add_up_however_the_file_is_read(tmp_path, kinds, end):
    kinds, path = ["row"] * 30 + kinds + ["row"] * 3, tmp_path / "data.csv"
    path.write_bytes(
        end.join(["id,x,y", *(LINES[kind].format(k=k, y=k * k) for k, kind in enumerate(kinds)), ""]).encode()
    )
    found = []
    for polars_from, block in (1 << 30, 1 << 23), (0, 1 << 23), (0, 40), (1 << 30, 9):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in ("POLARS_BYTES", polars_from), ("BLOCK_BYTES", block), ("CLOSING_LINES", 2):
                patch.setattr(f"lsqsym.tables.text.{name}", value)
            fit = lsqsym.fit(LINE, path)
        found.append((fit.n, fit.dropped, fit.account, fit.coefficients))
    assert found == found[:1] * 4
    assert fit.n == sum(kind in ("row", "hash", "quoted", "two lines") for kind in kinds)
    assert fit.n + fit.dropped + sum(fit.skipped.values()) == len(kinds)


def test_the_account_reaches_every_interface_once(saved, command):
    path, said = saved("id,x,y\n" + ROWS + "Total,29.5,59.7\n"), "1 as a summary of other rows (line 8 of"
    accumulator = lsqsym.Accumulator(LINE)
    accumulator.update(path)
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        spread = lsqsym.fit(LINE, [path, path], scheduler=cluster.scheduler_address)
    assert (spread.skipped, len(spread.account.notes)) == ({"summary": 2}, 1)
    for text in (
        " ".join(accumulator.result().notes),
        lsqsym.explain(LINE, path).render(),
        command("fit", LINE, path, "--rolling", 3).stderr,
        command("compare", path, LINE, "y = b*x").stdout,
    ):
        assert " ".join(text.split()).count(said) == 1
    with pytest.warns(UserWarning, match="1 as a summary"):
        assert len(lsqsym.fit_groups("y = a", path, "id")) == 6


def test_a_marker_can_be_a_reading(saved):
    path = saved("x,y\n1,1\n2,2\n3,4\n4,999\n5,3\n")
    with pytest.raises(LsqError, match="--missing none"):
        lsqsym.fit(LINE, path)
    assert lsqsym.fit(LINE, path, missing="none").n == 5
    assert lsqsym.fit(LINE, saved("x,y\n1,100\n2,500\n3,800\n4,999\n5,300\n")).n == 5


def test_no_option_is_ignored(saved, command):
    path = saved("id,x,y\n" + ROWS)
    for data, option in (path, {"sheet": "a"}), (path, {"time_unit": "h"}), ({"x": [1, 2], "y": [3, 4]}, {"skip": 1}):
        with pytest.raises(LsqError, match="Leave it out"):
            lsqsym.fit(LINE, data, **option)
    assert "--level is given twice" in command("fit", LINE, path, "--level", 0.9, "--level", 0.8).stderr
    assert command("fit", LINE, path, "--skip", 2, "--skip", 3).returncode == 0


Y, INDIA = [1.0, 3, 5], dt.timezone(dt.timedelta(hours=5, minutes=30))
DAYS = [dt.datetime(2024, 1, day, tzinfo=INDIA) for day in (1, 2, 3)]


@pytest.mark.parametrize(
    "frame",
    [
        pa.table({"x": DAYS, "y": Y}),
        pa.table({"x": [0, 1, 2], "y": Y, "unused": DAYS}),
        pa.table({"x": pa.array(map(Decimal, range(3)), pa.decimal256(50, 2)), "y": Y}),
        pl.DataFrame({"x": pl.Series(range(3), dtype=pl.Int128), "y": Y}),
        pd.DataFrame({"x": pd.array([False, True, None], "bool[pyarrow]"), "y": Y}),
        pd.DataFrame({"x": pd.arrays.SparseArray([0, 1, np.nan]), "y": Y}),
        pd.DataFrame({"x": pd.period_range("2024-01-01", periods=3), "y": Y}),
    ],
)
def test_column_types(tmp_path, frame):
    assert lsqsym.fit(LINE, frame).coefficients == pytest.approx({"a": 1, "b": 2})
    if not isinstance(frame, pd.DataFrame):
        path = tmp_path / "data.parquet"
        frame.write_parquet(path) if isinstance(frame, pl.DataFrame) else pq.write_table(frame, path)
        assert lsqsym.fit(LINE, path).coefficients == pytest.approx({"a": 1, "b": 2})


def test_old_int96_dates(tmp_path):
    table = pa.table({"x": [dt.datetime(1500, 1, day) for day in (1, 2, 3)], "y": Y})
    pq.write_table(table, path := tmp_path / "old.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert lsqsym.fit(LINE, path).time_axes["x"].describe() == "days since 1500-01-01"


def test_a_dask_frame_is_read_as_its_pandas_frame_is():
    days = pd.date_range("2020-01-01", periods=40, name="x")
    indexed = pd.DataFrame({"y": np.sqrt(np.arange(40))}, index=days)
    written = indexed.reset_index().assign(x=days.strftime("%d/%m/%Y"))
    for frame in indexed, written:
        whole, parted = frame[frame.y > 2.3], dd.from_pandas(frame, npartitions=8)
        found, wanted = lsqsym.fit(LINE, parted[parted.y > 2.3]), lsqsym.fit(LINE, whole)
        assert (found.coefficients, found.time_axes) == (pytest.approx(wanted.coefficients), wanted.time_axes)


def test_a_workbook_keeps_microseconds_and_names_hidden_rows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["x", "y"])
    for k in range(4):
        book.active.append([dt.datetime(2024, 1, 1, 10, 0, 0, 250 * k), 2 * k])
    book.active.row_dimensions[3].hidden = True
    book.save(path := tmp_path / "a.xlsx")
    found = lsqsym.fit(LINE, path, time_unit="us")
    assert found.coefficients["b"] == pytest.approx(2 / 250, rel=0.01)
    assert "1 hidden in the workbook (row 3 of" in found.notes[0]


def test_size_is_that_of_the_data(tmp_path):
    pl.DataFrame({"x": np.zeros(10**6), "y": np.ones(10**6)}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"0,1\n" * 10**6))
    assert (open_table(tmp_path / "a.parquet").size, open_table(tmp_path / "a.csv.gz").size) == (
        16 * 10**6,
        4 * 10**6 + 4,
    )


@pytest.mark.parametrize("whole", range(1, 6))
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("opening", "cut", "options"),
    [("x,y,z\n", "9,8", {}), ("x,y,z\n", "9", {}), ("Gain,5\nx,y,z\n", "9,8", {}), ("", "9,8", {"columns": "x,y,z"})],
)
def test_a_cut_last_line_is_queried_below_any_number_of_rows(saved, whole, separator, opening, cut, options):
    text = opening + "".join(f"{k},{20.5 * k},1\n" for k in range(1, whole + 1)) + cut
    path = saved(text.replace(",", separator))
    last = text.count("\n") + 1
    with pytest.raises(LsqError, match=f"cut short.* --skip {last}"):
        lsqsym.fit("y = b*x", path, **options)
    assert lsqsym.fit("y = b*x", path, skip=last, **options).coefficients["b"] == pytest.approx(20.5)


RECORDS = [{"t": 0, "x": k, "y": 2 * k, "z": 1} for k in range(200)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps({"columns": [*RECORDS[0]], "data": [[*each.values()] for each in RECORDS]}),
        json.dumps([[1, 2], [2, 4]], indent=1),
    ],
    ids=["records", "indented", "lines", "split", "points"],
)
def test_json_is_refused_by_name(saved, text):
    with pytest.raises(LsqError, match="is JSON, not a table"):
        lsqsym.fit(LINE, saved(text))


def test_settings_in_json_may_stand_above_a_table(saved):
    path = saved('{"gain": 5}\nx,y\n1,2\n2,4\n4,8\n')
    assert lsqsym.fit(LINE, path).coefficients["b"] == pytest.approx(2)


def test_a_total_that_holds_a_marker_does_not_hide_it(tmp_path):
    path = tmp_path / "marked.csv"
    path.write_text("s,x,y\na,1,2\nb,2,-999\nc,3,6\nd,4,8\ne,5,11\nTotal,15,-972\n")
    with pytest.raises(LsqError, match="-999 stands apart"):
        lsqsym.fit("y = a + b*x", path)
