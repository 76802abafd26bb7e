"""A row is skipped only where its label and its arithmetic both call it a summary."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

import lsqsym
from lsqsym.tables import DataError, ReadOptions, labels
from lsqsym.tables.faults import listed
from lsqsym.tables.files import file_source
from lsqsym.tables.regular import lines_that_may_hold_labels

LINE, TRUE = "y = a + b*x", pytest.approx({"a": 10, "b": 2})
WRONG = ROOT / "tests/cases/wrong"


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
    monkeypatch.setattr("lsqsym.tables.text.BLOCK_BYTES", 150_000)
    monkeypatch.setattr("lsqsym.tables.files.PARQUET_ROWS", 7000)


def blocks(sizes, label, how="sum", above=False):
    random, parts = np.random.default_rng(1), []
    for number, size in enumerate(sizes):
        x = random.uniform(1, 30, size).round(2)
        rows = pd.DataFrame({"x": x, "y": 10 + 2 * x})
        summary = rows.agg([how]).round(4).assign(site=label.format(number))
        parts += [rows.assign(site=f"r{number}"), summary][:: -1 if above else 1]
    return pd.concat(parts, ignore_index=True)[["site", "x", "y"]]


def queried(path, **options):
    with pytest.raises(DataError) as caught:
        lsqsym.fit(LINE, path, **options)
    return [mend.options for mend in caught.value.mends]


SHAPES = [([12] * 3, {}), ([5, 3, 8, 4, 6], {}), ([12] * 3, {"above": True}), ([30] * 40, {})]


@pytest.mark.parametrize("label", ["Subtotal", "小計", "r{} Total", "Zwischensumme"])
@pytest.mark.parametrize(("sizes", "options"), [*SHAPES, ([7, 1, 2], {"how": "mean"})])
def test_label_and_arithmetic_together_skip_a_row(saved, label, sizes, options):
    found = lsqsym.fit(LINE, saved(blocks(sizes, label, **options)))
    assert (found.n, found.dropped, found.skipped, found.coefficients) == (sum(sizes), 0, {"summary": len(sizes)}, TRUE)


@pytest.mark.parametrize("label", ["Jumla", ""])
@pytest.mark.parametrize(("sizes", "options"), SHAPES)
def test_arithmetic_alone_stops_the_reading(saved, label, sizes, options):
    path = saved(blocks(sizes, label, **options))
    leaving_out, keeping = queried(path)
    found = lsqsym.fit(LINE, path, **leaving_out)
    assert (found.n, found.skipped, found.coefficients) == (sum(sizes), {"skip": len(sizes)}, TRUE)
    assert lsqsym.fit(LINE, path, **keeping).n == sum(sizes) + len(sizes)
    assert lsqsym.fit(LINE, path, where=f"site != '{label}'").coefficients == TRUE


@pytest.mark.parametrize("label", ["Subtotal", "Jumla"])
@pytest.mark.parametrize(("sizes", "stale"), [([9] * 4, 29), ([4] * 300, 1004)])
def test_the_mend_for_one_stale_row_covers_them_all(saved, label, sizes, stale):
    frame = blocks(sizes, label)
    frame.loc[stale, "y"] += 7
    leaving_out, keeping = queried(path := saved(frame))
    found = lsqsym.fit(LINE, path, **leaving_out)
    assert (found.n, found.coefficients) == (sum(sizes), TRUE)
    assert lsqsym.fit(LINE, path, **keeping).n == len(frame)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("sizes", [[50_000] * 3, [300] * 400])
def test_a_label_counts_anywhere_in_a_stream(tmp_path, streamed, kind, sizes):
    frame, path = blocks(sizes, "Subtotal"), tmp_path / "data"
    getattr(frame, f"to_{kind}")(path, index=False)
    found = lsqsym.fit(LINE, path)
    assert (found.n, found.skipped, found.coefficients) == (sum(sizes), {"summary": len(sizes)}, TRUE)
    frame.loc[frame.index[frame.site == "Subtotal"][-2], "x"] += 500
    getattr(frame, f"to_{kind}")(path, index=False)
    assert lsqsym.fit(LINE, path, **queried(path)[0]).n == sum(sizes)


def test_a_label_may_stand_in_the_place_of_a_number(tmp_path, streamed):
    frame = blocks([20_000] * 2, "Total").astype({"x": object})
    frame.loc[frame.site == "Total", "x"] = "Total"
    frame[["x", "y"]].to_csv(tmp_path / "data.csv", index=False)
    found = lsqsym.fit(LINE, tmp_path / "data.csv")
    assert (found.n, found.skipped, found.coefficients) == (40_000, {"summary": 2}, TRUE)


def test_subtotals_and_a_grand_total(saved):
    frame = blocks([12] * 3, "Subtotal")
    grand = frame[frame.site != "Subtotal"][["x", "y"]].agg(["sum"]).assign(site="Grand total")
    for parts in (frame, grand), (grand, frame):
        found = lsqsym.fit("y = a[site] + b*x", saved(pd.concat(parts)[[*frame]]))
        assert (found.skipped, [*found.levels["site"]]) == ({"summary": 4}, ["r0", "r1", "r2"])


def test_a_subtotal_beside_its_key(saved):
    frame = blocks([9, 7, 8], "").assign(x=np.repeat([2021, 2022, 2023], [10, 8, 9]))
    assert lsqsym.fit(LINE, saved(frame), **queried(saved(frame))[0]).n == 24


def test_every_pass_leaves_out_the_same_rows(tmp_path, command):
    blocks([4, 5], "Subtotal").to_csv(path := tmp_path / "data.csv", index=False)
    assert lsqsym.fit(LINE, path, exact=True).n == 9
    with pytest.warns(UserWarning, match="2 as a summary"):
        assert lsqsym.fit_groups(LINE, path, "site")["n"].to_list() == [4, 5]
    assert command("fit", LINE, path, "--residuals", "rows.csv").returncode == 0
    assert pd.read_csv(tmp_path / "rows.csv").residual.abs().max() < 1e-9


def test_the_cases():
    found = lsqsym.fit(LINE, WRONG / "total_first.csv")
    assert (found.n, found.coefficients["b"]) == (5, pytest.approx(1.998755))
    found = lsqsym.fit(LINE, WRONG / "subtotal_stale.csv", **queried(WRONG / "subtotal_stale.csv")[0])
    assert (found.n, found.coefficients["b"]) == (39, pytest.approx(2.081235))
    found = lsqsym.fit(LINE, WRONG / "subtotal_where.csv", where="k != 'Subtotal'")
    assert (found.n, found.coefficients["b"]) == (40, pytest.approx(2.087125))
    assert lsqsym.fit(LINE, WRONG / "standard_dropped.csv").n == 5


@given(
    st.floats(0.001, 50),
    st.sampled_from([["S1", "S2", "S3", "S4", "S5"], [*"abcde"], [1, 2, 3, 4, 5], ["std"] * 5]),
    st.booleans(),
)
def test_a_label_like_its_neighbours_is_data(tmp_path_factory, slope, names, descending):
    x = np.array([10, 20, 30, 40, 100][:: -1 if descending else 1])
    path = tmp_path_factory.mktemp("standards") / "data.csv"
    pd.DataFrame({"id": names, "x": x, "y": (slope * x).round(2)}).to_csv(path, index=False)
    assert lsqsym.fit(LINE, path).n == 5


@pytest.mark.parametrize(
    "sites",
    [
        ["Total"] * 4 + ["North"] * 4,
        ["Good", "Average", "Average", "Average", "Poor", "Average", "Good", "Average"],
        ["ND", "SD", "NE", "KS", "OK", "TX", "NM", "AZ"],
        ["Ann", "Bob", "Eve", "Max", "Sam", "Tom", "Uma", "Zoe"],
        [*"YNNYNYNN"],
        ["Blank", "Std", "Std", "QC", "Std", "Std", "Blank", "QC"],
        ["SW", "N", "SE", "E", "SE", "N", "NW", "W"],
        ["Summer", "Totalitarian", "Sumner", "Meander", "Median Lake", "Summit", "Somalia", "Mediaeval"],
    ],
)
def test_words_that_are_data(saved, sites):
    x = np.array([3.1, 4.7, 1.2, 9.9, 5.3, 8.8, 2.4, 7.6])
    assert lsqsym.fit(LINE, saved(pd.DataFrame({"site": sites, "x": x, "y": 10 + 2 * x}))).n == 8


def test_a_row_that_is_picked_by_its_label_is_data(saved):
    frame = blocks([3] * 5, "Total")
    assert lsqsym.fit(LINE, saved(frame), where="site == 'Total'").n == 5


@pytest.mark.parametrize(
    "x",
    [
        [1, 2, 3] * 20,
        [0, 1, 2, 3, 4, 5] * 5,
        [10, 20, 30, 60] * 6,
        [1, 2, 3, 4, 10] * 3,
        [30, 20, 10] * 3,
        [1, 1, 2, 3, 5, 8, 13, 21, 34],
        2.0 ** np.arange(20),
        100 / 2.0 ** np.arange(12),
        [-1, 1, -1, 1, 0] * 8,
        np.sin(np.arange(90) * np.pi / 6).round(6),
        np.random.default_rng(1).poisson(2, 3000),
        np.random.default_rng(1).normal(size=3000).round(1),
    ],
)
def test_ordinary_data_is_no_subtotal(tmp_path, x):
    x = np.array(x, float)
    noisy = (2 * x + np.random.default_rng(2).normal(0, 0.1, len(x))).round(1)
    for y in 10 + 2 * x, np.pi * x, (0.0123 * x).round(3), noisy:
        pd.DataFrame({"x": x, "y": y}).to_parquet(path := tmp_path / "data.parquet")
        assert lsqsym.fit(LINE, path).n == len(x)


@pytest.mark.parametrize(("mean", "deviation", "places"), [(15, 3, 1), (0, 0.5, 2), (0, 0.01, 4), (200, 30, 0)])
def test_one_noisy_column_is_no_subtotal(tmp_path, mean, deviation, places):
    random, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=1000)
    for _ in range(20):
        pd.DataFrame({"x": days, "y": random.normal(mean, deviation, 1000).round(places)}).to_csv(tmp_path / "days.csv")
        assert lsqsym.fit(LINE, tmp_path / "days.csv").n == 1000


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_quick_searches_miss_no_label(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("lsqsym.tables.text.POLARS_BYTES", 0)
    words = f"{labels._TOTALS}|{labels._STATISTICS}|{labels._EVERYDAY}".replace("\\", "").split("|")
    cases = [str.lower, str.title, str.upper]
    texts = [cases[k % 3](word) for k, word in enumerate(words)] + ["Smith, Ann Average", "Sub-total:", "Total, all"]
    texts += ["Insgesamt Nord", "Grand total of all", "« Median »", "Sum\uff1a", "Media" + " ." * 99, "Mean (n=5)"]
    for text in texts:
        sites = ["a", "b", text, *"c" * 120]
        getattr(pd.DataFrame({"site": sites, "x": 1.5}), f"to_{kind}")(path := tmp_path / "data", index=False)
        found = file_source(str(path), ReadOptions()).blocks({1: lambda: "."})
        assert [label for block in found for label in block.labels] == [(2, 0, text)]


LABEL_PARTS = ["Total", "sub", "Mean", "Average", "media", "ИТОГО", "SD", "North", "Ōme", "7", " ", ":", "-", ","]


@given(st.lists(st.lists(st.sampled_from(LABEL_PARTS), max_size=3).map("".join), min_size=1, max_size=3))
def test_the_search_of_a_line_finds_any_label(cells):
    line = listed(cells)
    rows = enumerate([[cell.strip() for cell in cells], ["Total"]])  # A short word needs a neighbour.
    if next(labels.labels_in(rows)).row == 0:
        assert lines_that_may_hold_labels(f"{line}\n".encode(), ",")[1] == [line]


@given(st.lists(st.integers(1, 6), min_size=2, max_size=6), st.booleans(), st.integers(1, 9), st.booleans())
def test_a_block_may_lie_in_several_batches(tmp_path, monkeypatch, sizes, above, batch, is_stale):
    monkeypatch.setattr("lsqsym.tables.files.PARQUET_ROWS", batch)
    frame = blocks(sizes, "r{} Total", above=above)
    lines = frame.index[frame.site.str.endswith("Total")] + 1
    frame.loc[lines[1] - 1, "y"] += 7 * is_stale
    frame.to_parquet(path := tmp_path / "data.parquet")
    if is_stale:
        assert queried(path)[0] == {"skip": ",".join(map(str, lines))}
    else:
        assert lsqsym.fit(LINE, path).skipped == {"summary": len(sizes)}


def test_more_summaries_than_an_option_can_cover(tmp_path, monkeypatch):
    monkeypatch.setattr("lsqsym.tables.queries.MOST_LISTED", 6)
    frame = blocks([3] * 8, "r{} Total")
    frame.loc[31, "y"] += 7
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    with pytest.raises(DataError, match=r"Line 33 .* 7 more lines .* take them out of the file. Give --keep 5- "):
        lsqsym.fit(LINE, path)


def test_a_short_word_in_the_place_of_a_number_is_refused(tmp_path):
    (path := tmp_path / "data.csv").write_text("x,y\n1,12\n2,14\nmax,15\n4,18\n5,20\n")
    assert queried(path)[0] == {"missing": "max"}


@pytest.mark.parametrize("label", ["Total P", "Sum"])
def test_a_mixture_of_statistics_does_not_add_up(tmp_path, label):
    """The 2 is the count of the rows below it, and the 5 is near their least."""
    (path := tmp_path / "data.csv").write_text(f"s,x,y\nLead,1,2\n{label},2,5\nIron,3.5,5.2\nZinc,4,9\n")
    assert queried(path) == [{"skip": "3"}, {"keep": "3"}]


@pytest.mark.parametrize("label", ["S{} mean", "Total 202{}"])
def test_a_series_of_labels_is_data(saved, label):
    x = np.arange(4.0)
    frame = pd.DataFrame({"site": [*map(label.format, range(4))], "x": x, "y": 10 + 2 * x})
    assert lsqsym.fit(LINE, saved(frame)).n == 4


@pytest.mark.parametrize("label", ["Total {}", "{} mean"])
def test_the_summaries_of_groups_at_the_foot_are_no_series(saved, label):
    x = np.array([1.5, 2, 3, 4.5, 5, 7])
    rows = pd.DataFrame({"site": [*"AABBCC"], "x": x, "y": 10 + 2 * x})
    foot = rows.groupby("site").agg("sum" if "Total" in label else "mean").rename(label.format).reset_index()
    path = saved(pd.concat([rows, foot]))
    found = lsqsym.fit(LINE, path, **queried(path)[0])
    assert (found.n, found.coefficients) == (6, TRUE)


@pytest.mark.parametrize("others", [["Range"], ["%CV"], ["Skewness", "Q1"], ["Median", "Range", "Std error"]])
def test_a_statistic_that_cannot_be_checked_is_queried(saved, others):
    foot = pd.DataFrame({"site": others, "x": 77.7, "y": 0.123})
    path = saved(pd.concat([blocks([6], "Mean", how="mean"), foot]))
    found = lsqsym.fit(LINE, path, **queried(path)[0])
    assert (found.n, found.coefficients) == (6, TRUE)


def test_names_below_their_own_total_are_data(saved):
    frame = blocks([5, 3], "Total", above=True)
    frame.loc[7:, "site"] = ["Ann", "Bob", "Eve"]
    assert lsqsym.fit(LINE, saved(frame)).n == 8


def test_no_mend_leaves_out_every_row(tmp_path):
    (path := tmp_path / "data.csv").write_text("s,x,y\nNorth mean,1,12\nSouth mean,2,14\nEast mean,4,18\n")
    (keeping,) = queried(path)
    assert lsqsym.fit(LINE, path, **keeping).coefficients == TRUE


def test_a_sign_is_no_letter_of_a_series(tmp_path):
    (path := tmp_path / "data.csv").write_text("s,x,y\na,1,12\nb,2,14\nc,4,18\nd,6,22\nΣ,13,66\n", "utf-8")
    assert queried(path)[0] == {"skip": "6"}


def test_a_grand_total_below_unlabelled_subtotals(saved):
    frame = blocks([12] * 3, "")
    path = saved(pd.concat([frame, frame[frame.site != ""][["x", "y"]].agg(["sum"])]))
    subtotals = queried(path)[0]["skip"]
    grand_total = queried(path, skip=subtotals)[0]["skip"]
    assert lsqsym.fit(LINE, path, skip=[subtotals, grand_total]).n == 36


@pytest.mark.parametrize("kind", [pa.string_view(), pa.dictionary(pa.int8(), pa.string())])
def test_other_columns_of_text_in_parquet(tmp_path, kind):
    """A repeated name cannot be read, and must not be tried."""
    sites = pa.array([*"abcd", "Total"]).cast(kind)
    columns = [sites, sites, sites, pa.array([1, 2, 4, 6, 13]), pa.array([12, 14, 18, 22, 66])]
    pq.write_table(pa.table(columns, names=["z", "z", "site", "x", "y"]), path := tmp_path / "data.parquet")
    assert lsqsym.fit(LINE, path).skipped == {"summary": 1}
    pq.write_table(pa.table(columns[1:], names=["z", "z", "x", "y"]), path)
    assert queried(path)[0] == {"skip": "5"}


@pytest.mark.parametrize("label", ["Mean (n=6)", "Average of run {}", "Mean North", "Avg. {}"])
def test_more_words_may_follow_a_mean(saved, label):
    found = lsqsym.fit(LINE, saved(blocks([6, 6, 6], label, how="mean")))
    assert (found.skipped, found.coefficients) == ({"summary": 3}, TRUE)


@pytest.mark.parametrize("size", [6, 6000])
def test_a_mean_is_a_label_beside_the_name_of_its_group(tmp_path, size):
    frame = blocks([size] * 3, "Mean", how="mean")
    frame.insert(0, "group", np.repeat([*"ABC"], size + 1))
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    found = lsqsym.fit(LINE, path)
    assert (found.skipped, found.coefficients) == ({"summary": 3}, TRUE)


def test_more_labelled_rows_than_are_held_in_memory(saved, monkeypatch):
    monkeypatch.setattr("lsqsym.tables.summaries._MOST_ROWS", 20)
    path = saved(blocks([3] * 30, "Subtotal"))
    found = lsqsym.fit(LINE, path, **queried(path)[0])
    assert (found.n, found.coefficients) == (90, TRUE)


@pytest.mark.parametrize("above", [False, True])
def test_an_unlabelled_total_of_a_long_file(saved, streamed, above):
    path = saved(blocks([70_000], "", above=above))
    found = lsqsym.fit(LINE, path, **queried(path)[0])
    assert (found.n, found.coefficients) == (70_000, TRUE)


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ("1.5,-7.1 2.5,5.3 4,-2.2 6,6.4 14,2.4", "6"),
        ("9.1,24.6 -3.7,-19.8 5.8,13.7 -6.4,-13.4 4.8,5.1", "6"),
        ("1.5,-7 2.5,5 4,4 8,2 3.5,9 5,-8 7,-4 15.5,-3", "5,9"),
    ],
)
def test_unlabelled_totals_of_gains_and_losses(tmp_path, rows, lines):
    (path := tmp_path / "data.csv").write_text("\n".join(["x,y", *rows.split(), ""]))
    assert queried(path)[0] == {"skip": lines}


def test_unlabelled_subtotals_of_the_same_months(saved):
    frame = blocks([12] * 3, "")[["x", "y"]].assign(x=[*range(1, 13), 78] * 3)
    assert lsqsym.fit(LINE, saved(frame), **queried(saved(frame))[0]).n == 36


@pytest.mark.parametrize(("label", "how"), [("Total", "sum"), ("Mean", "mean")])
def test_one_label_beside_each_group_at_the_foot_is_no_category(saved, label, how):
    x = np.array([1.5, 2, 3, 4.5, 5, 7])
    rows = pd.DataFrame({"group": [*"AABBCC"], "run": [*"ababab"], "x": x, "y": 10 + 2 * x})
    foot = rows.groupby("group")[["x", "y"]].agg(how).reset_index()
    frame = pd.concat([rows, foot.assign(run=label)])
    path = saved(frame.assign(group=frame.group.map(ord)))  # Parquet's labels are in its first column of text.
    found = lsqsym.fit(LINE, path, **queried(path)[0])
    assert (found.n, found.coefficients) == (6, TRUE)
