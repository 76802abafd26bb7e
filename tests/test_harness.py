"""The driver that every check shares, and the criterion for exports. Each other criterion is tested with its code."""

import numpy as np
import pytest

import lsqsym
from lsqsym.codegen.checking.harness import Agreement, CheckError, Verdict, run_check
from lsqsym.codegen.checking.samples import Sample
from lsqsym.codegen.targets import numpy as numpy_target


class Positive:
    """Code that refuses a negative x, and is wrong where x is 0."""

    def __init__(self):
        self.counts = []

    def run(self, sample):
        self.counts.append(sample.count)
        if sample.rows["x"].min() < 0:
            raise lsqsym.LsqError("x is negative.")
        return sample.rows["x"].min()

    def judge(self, sample, found):
        return Verdict([] if found else ["one", "two"], Agreement(sample.name, sample.count, 15, found))


def rows(*values):
    return {"x": np.array(values, float), "constant": np.array(1.0)}


@pytest.mark.parametrize(("most", "name", "counts"), [(3, "your data", [3]), (2, "a sample of your data", [3, 2])])
def test_data_is_run_whole_and_then_thinned(most, name, counts):
    code = Positive()
    (agreement,) = run_check(code, [Sample("unused", rows(0))], rows(1, 2, 3), most)
    assert (agreement.sample, agreement.rows, code.counts) == (name, most, counts)


def test_bad_data_is_refused_in_the_codes_own_words():
    with pytest.raises(lsqsym.LsqError, match=r"^x is negative\.$"):
        run_check(Positive(), data=rows(-1, *range(1, 1000)), most_rows=2)


def test_spares_stand_in_for_refused_rows():
    (agreement,) = run_check(Positive(), [Sample("made up", rows(-1), spares=[rows(-2), rows(5), rows(0)])])
    assert agreement.largest_error == 5
    with pytest.raises(CheckError, match=r"made-up rows: x is negative\. If that is chance, use --check-on"):
        run_check(Positive(), [Sample("made up", rows(-1), spares=[rows(-2)])])


def test_a_failure_names_the_sample_and_every_fault():
    with pytest.raises(CheckError, match=r"\(second, 2,000 rows\): one; two\.$"):
        run_check(Positive(), [Sample("first", rows(1)), Sample("second", rows(0, 1), repeats=1000)])


@pytest.mark.parametrize("broken", ["curve", "curve_y"])
@pytest.mark.parametrize("factor", [1 + 1e-9, np.nan])
def test_the_check_catches_a_wrong_export(monkeypatch, broken, factor):
    fit = lsqsym.fit("1/y = a + b*x", {"x": [1, 2, 3, 4], "y": [9, 5, 3, 2]})
    run = numpy_target.curve_values

    def wrongly(source, function, *rest):
        return run(source, function, *rest) * (factor if function == broken else 1)

    monkeypatch.setattr(numpy_target, "curve_values", wrongly)
    with pytest.raises(CheckError, match="a prediction is off by"):
        lsqsym.export(fit, "curve.py")
