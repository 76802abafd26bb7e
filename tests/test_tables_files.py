import gzip
import io
from datetime import date, datetime
from fractions import Fraction

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsqsym.errors import LsqError
from lsqsym.tables import ReadOptions, open_table

CLEAN = {"x": [0.5, 1.5, 2], "y": [1234.25, -4, 7]}
ROWS = "0.5,1234.25\n1.5,-4\n2,7\n"


@pytest.fixture(params=["lines", "polars", "tiny blocks", "tiny Polars blocks"])
def table(request, tmp_path, monkeypatch):
    """Opens text as a file. Each way of reading must give the same values and the same errors."""
    if "polars" in request.param.lower():
        monkeypatch.setattr("lsqsym.tables.text.POLARS_BYTES", 0)
        monkeypatch.setattr("lsqsym.tables.text.CLOSING_LINES", 2)
    if "tiny" in request.param:
        monkeypatch.setattr("lsqsym.tables.text.BLOCK_BYTES", 9)

    def opened(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(path, ReadOptions(**options))

    return opened


def listed(columns):
    return {name: values.tolist() for name, values in columns.values.items()}


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n" + ROWS,
        "x,y\r" + ROWS.replace("\n", "\r"),
        " X , Y \r\n0.5 , 1234.25\r\n\r\n1.5,-4\r\n,\r\n2,7",
        "x,y\n" + ROWS.replace("\n", ",\n"),
        "x,y,\n" + ROWS.replace("\n", ",\n"),
        "Run 7, second try\nOperator,Ann\nRate,100\n\nx,y\n" + ROWS,
        "x,y\nm,kg\n" + ROWS,
        '# one,"two\n# x,y\n0.5,1234.25\n# 9,9\n1.5,-4\n#9,9\n2,7\n',
        "x,y\n0.5,1234.25\nx,y\n1.5,-4\n2,7\n",
        "x;y\n0,5;1.234,25\n1,5;-4\n2;7\n",
        "x,y\n0.5,1234.25\n1.5,−4\n2,7\n",
        "t\tx\ty\tz\n" + "".join(f"2024-01-01 10:00\t{x}\t{y}\t\n" for x, y in zip(*CLEAN.values(), strict=True)),
        "x,y\n" + ROWS + "\nSource: the 2024 survey\n",
        "sep=;\nx;y\n0.5;1234.25\n1.5;-4\n2;7\n",
        "x\ty\n0,5\t1\u202f234,25\n1,5\t−4\n2\t7\n",
        'x,y\n"0.5","1,234.25"\n1.5,-4\n2,7\n',
        'x,y\n"0,5","1234,25"\n"1,5",-4\n2,7\n',
        "Title\n\n  x      y\n-----  -----\n 0.5  1.23425D3 \n 1.5     -4\n  2.      7\n",
        "# x y\n0.5 1234.25\n1.5 -4\n2 7\n",
        "x y\n0,5 1234,25\n1,5 -4\n2 7\n",
        "site name   x    y\nNew York    0.5  1234.25\nRome        1.5  -4\nSan Jose    2    7\n",
        "| x | y |\n|---|---|\n| 0.5 | 1234.25 |\n| 1.5 | -4 |\n| 2 | 7 |\n",
        ',x,y,n,n\n0,0.5,1234.25,"a,\nb",inf\n1,1.5,-4,5" pipe,\n2,2,7,6" pipe,1;2\n',
        "id,x,y\n#1,0.5,1234.25\n#2,1.5,-4\n#3,2,7\n",
        "id,x,y\na,0.5,1234.25\nb,1.5,-4\nc,2,7\nTotal,4,1237.25\n",
        ("x,y\n" + ROWS).encode("utf-16"),
        ("x,y\n" + ROWS).encode("utf-8-sig"),
        gzip.compress(("x,y\n" + ROWS).encode(), mtime=0),
    ],
    ids=lambda content: ascii(content[:24]),
)
def test_files_as_people_save_them(table, content):
    opened = table(content)
    columns = opened.read("xy")
    assert (listed(columns), columns.dropped) == (CLEAN, 0)
    assert opened.read_exact("xy") == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Temp-in [°C]", "µ", "Größe (m²)", "€"])
def test_headers_in_any_encoding(table, encoding, name):
    assert table(f"{name},y\n{ROWS}".encode(encoding)).names == [name, "y"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n\n3,oops\n5,6\n", "line 4 of .*column y: 'oops' is not a number"),
        ("x,y\n1,oops\n3,4\n5,6\n", "line 2 of .*'oops'"),
        ("x,y\n1,2\n3,1_0\n", "line 3 of .*'1_0'"),
        ("x,y\n1,2\n3,inf\n", "line 3 of .*infinite"),
        ("x,y\n1,2\n3,1,234\n5,6\n7,8\n", "3 cells in line 3"),
        ("x,y,z\n1,2,3\n1,2\n3,1,234,5\n5,6,7\n7,8,9\n", "4 cells in line 4"),
        ("x,y,z,w\n1,2,3,4\n1,2\n3,1,234,5,6,7\n5,6,7,8\n7,8,9,0\n", "6 cells in line 4"),
        ('x,y,z,w\n1,2,"a,b",4\n3,1,234,c,6\n5,6,d,8\n7,8,e,0\n', "5 cells in line 3"),
        ("x,y\n1,2\n3,4\n\nx,y,z\n1,2,3\n4,5,6\n7,8,9\n", "line 2 .*above the header"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n7 8 9\n", "2 cells in line 3"),
        ('x,y,z\n1,2,a\n3,4,"b\n5,6,c\n', "line 3 .*never closed"),
        ('x,y\n1,"1,234"\n2,"2,345"\n', r"line 2 .*--decimal point for 1234, or --decimal comma for 1.234"),
        ("x;y\n1;987\n2;1.234\n", "line 3 .*--decimal"),
        ("x;y\n1;0,5\n2;2.5\n", "line 3 .*Use one mark throughout"),
        ("x,y\n03/04/2024,1\n05/04/2024,2\n", r"--date-order dmy for 2024-04-03, or .* for 2024-03-04"),
        ("x,y\n13/04/2024,1\n04/14/2024,2\n", "line 3 .*order dmy"),
        ("x,y\n2024-02-28,1\n2024-02-30,2\n", "line 3 .*not a real date"),
        ("x,y\n2024-02-28,1\n2024-02-29,2\n45000,3\n", "line 4 .*not a date"),
        ("x,x,y\n1,2,3\n", "ambiguous"),
        ("x,why\n1,2\n", "no column y"),
        ("1,2\n3,4\n", "Give --columns"),
        ("", "no data"),
        (b"\x89PNG\0\0\0\x81\x8d", "not text"),
        (b"PK\x03\x04 broken", "workbook"),
        (b"PAR1 broken", "Parquet"),
        (gzip.compress(b"x,y\n1,2\n", mtime=0)[:-9], "Cannot read"),
    ],
)
def test_refusals_name_the_cause(table, content, message):
    with pytest.raises(LsqError, match=message):
        table(content).read("xy")
    with pytest.raises(LsqError, match=message):
        list(table(content).chunks("xy"))


def test_options_settle_what_is_ambiguous(table):
    assert listed(table("x;y\n1;1,234\n", decimal="comma").read("y")) == {"y": [1.234]}
    assert listed(table("x;y\n1;1,234\n", decimal="point").read("y")) == {"y": [1234]}
    assert listed(table("x;y\n1;1.234\n", decimal=",").read("y")) == {"y": [1234]}
    assert listed(table("x\n03/04/2024\n04/04/2024\n", date_order="mdy").read("x")) == {"x": [0, 31]}
    assert listed(table("1,2020\n3,4\n", header_line=1).read(["2020"])) == {"2020": [4]}
    assert listed(table(ROWS, columns="x,y").read("xy")) == CLEAN
    assert listed(table("a,b\n" + ROWS, columns="x,y").read("xy")) == CLEAN
    assert listed(table("1,5\n2,5\n", columns="x").read("x")) == {"x": [1.5, 2.5]}
    with pytest.raises(LsqError, match=r"line 1 .*'oops'"):
        table("1,oops\n" + ROWS, columns="x,y").read("xy")
    with pytest.raises(LsqError, match="3 names"):
        table(ROWS, columns="x,y,z")


def test_later_rows_settle_earlier_ones(table):
    assert listed(table("x;y\n1;1,250\n2;2,500\n3;0,5\n").read("y")) == {"y": [1.25, 2.5, 0.5]}
    assert listed(table("x\n11/01/2024\n12/01/2024\n13/01/2024\n").read("x")) == {"x": [0, 1, 2]}
    assert table("x\ty\n" + "1\t2\n" * 400 + "3\t4,5\n").read("y").values["y"][-1] == 4.5


def test_a_late_decimal_comma_never_leaves_a_misread_point(table):
    opened = table("x\ty\n" + "1\t2.500\n" * 400 + "3\t4,5\n")
    try:
        assert opened.read("y").values["y"][0] == 2500
    except LsqError as error:
        assert "--decimal" in str(error)


def test_missing_values_and_lines(table):
    columns = table("# note\nx,y\n1,NA\n\n2,-9.990\n#N/A,3\n4,?\n5\n6,7\n", missing=["-9.99", "?"]).read("xy")
    assert (listed(columns), columns.dropped) == ({"x": [6], "y": [7]}, 5)
    assert columns.locate(0).startswith("line 9 of ")


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%d-%b-%y", '"%B %d, %Y"', "%Y-%m-%dT%H:%M:%SZ",
     "%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M:%S.%f+02:00"],
)  # fmt: skip
def test_date_spellings(table, spelling):
    rows = [f"{datetime(2024, month, day):{spelling}},1\n" for month, day in [(2, 28), (3, 1), (2, 27)]]
    opened = table("t,y\n" + "".join(rows))
    assert listed(opened.read("t")) == {"t": [1, 3, 0]}
    assert np.concatenate([chunk.values["t"] for chunk in opened.chunks("t")]).tolist() == [1, 3, 0]


def test_keys_keep_their_spelling(table):
    columns = table("a,b,y\n007,1,\n7,2,3\n,10,4\n").read("by", keys="ab")
    assert [key.to_list() for key in columns.keys.values()] == [["007", "7", None], [1, 2, 10]]


@given(
    rows=st.lists(st.tuples(*[st.none() | st.floats(allow_nan=False, allow_infinity=False)] * 2), max_size=12),
    separator=st.sampled_from(",;\t| "),
    comma=st.booleans(),
)
def test_any_numbers_come_back(table, rows, separator, comma):
    rows, mark = [(0.5, 0.25), *rows], "," if comma and separator != "," else "."
    lines = [separator.join("NA" if cell is None else repr(cell).replace(".", mark) for cell in row) for row in rows]
    opened = table("\n".join([f"x{separator}y", *lines]))
    complete = [row for row in rows if None not in row]
    assert list(zip(*listed(opened.read("xy")).values(), strict=True)) == complete
    assert opened.read_exact("xy")["y"] == [Fraction(repr(y)) for _, y in complete]


def test_several_files_and_standard_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lsqsym.tables.files.PARQUET_ROWS", 1)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Y;T\n1,5;2024-01-05\n")))
    pl.DataFrame({"t": [date(2024, 1, 1), None, date(2024, 1, 2)], "y": [2, 3, 4]}).write_parquet("b[1].parquet")
    opened = open_table(["-", "b[1].parquet"])
    columns, chunks = opened.read("ty"), list(opened.chunks("ty"))
    assert listed(columns) == {"t": [4, 0, 1], "y": [1.5, 2, 4]}
    assert [columns.locate(0), columns.locate(2)] == ["line 2 of standard input", "row 3 of b[1].parquet"]
    assert np.concatenate([chunk.values["t"] for chunk in chunks]).tolist() == [4, 0, 1]
    assert chunks[0].progress < chunks[-1].progress == 1
    with pytest.raises(LsqError, match=r"no file b1.parquet. Did you mean b\[1\].parquet"):
        open_table("b1.parquet")


def test_workbooks(tmp_path, faults):
    book = openpyxl.Workbook()
    for row in faults["xlsx_uncached_formula"]["data"]["xlsx_rows"]:
        book.active.append(row)
    book.create_sheet("Read me", 0).append(["Notes on the runs"])
    sheet = book.create_sheet("Run 2")
    for row in [["Title"], [], ["t", "y"], [date(2024, 1, 1), 1 / 3], [datetime(2024, 1, 2, 12), "2.5"], ["Total", 3]]:
        sheet.append([None, *row])
    book.save(path := tmp_path / "a.xlsx")
    columns = open_table(path).read("xy")
    assert (listed(columns), columns.dropped) == ({"x": [1, 3, 4], "y": [3, 7, 9]}, 1)
    columns = open_table(path, ReadOptions(sheet="run 2")).read("ty")
    assert listed(columns) == {"t": [0, 1.5], "y": [1 / 3, 2.5]}
    assert columns.locate(1).startswith("row 5 of sheet Run 2")
    with pytest.raises(LsqError, match="Did you mean Run 2"):
        open_table(path, ReadOptions(sheet="Run2"))


def test_the_semicolon_fault(table, faults):
    columns = table(faults["semicolon_csv"]["data"]["csv_text"]).read("xy")
    assert (listed(columns), columns.dropped) == ({"x": [0.5, 1.5, 2.5, 3.5], "y": [2.25, 4.75, 7.25, 9.75]}, 0)


@pytest.mark.parametrize(
    ("name", "columns", "skipped", "delimiter"),
    [
        ("co2_mm_mlo.txt", "year,month,t,co2,trend,days,sd,unc", 0, None),
        ("8418150_meantrend.csv", None, 1, ","),
        ("LOADCELL.DAT", None, 25, None),
        ("ntc_10k.csv", "T,high,R,low", 0, ","),
    ],
)
def test_published_files(table, shared, name, columns, skipped, delimiter):
    path = shared / "reference/real" / name
    opened = table(path.read_bytes(), columns=columns)
    names = opened.names[:3]
    expected = np.loadtxt(path, skiprows=skipped, delimiter=delimiter, usecols=range(len(names)), unpack=True)
    assert list(listed(opened.read(names)).values()) == expected.tolist()


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"skip": []}, 5),
        ({"skip": np.int64(3)}, 4),
        ({"skip": np.array([3, 4])}, 3),
        ({"missing": np.int64(7)}, 4),
        ({"missing": np.array([7, 2])}, 3),
        ({"columns": np.array(["x", "y"])}, 5),
    ],
)
def test_options_take_numpy_values_and_empty_lists(tmp_path, options, rows):
    (path := tmp_path / "data.csv").write_text("x,y\n1,1\n3,2\n4,7\n5,4\n6,9\n")
    assert len(open_table(path, ReadOptions(**options)).read(["x", "y"]).values["y"]) == rows


@pytest.mark.parametrize("option", ["skip", "keep"])
def test_lines_that_run_backwards_are_refused(option):
    with pytest.raises(LsqError, match="take lines"):
        ReadOptions(**{option: "12-8"})
