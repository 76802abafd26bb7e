"""Every pair of options gives the answer of one dense Gauss–Newton iteration, or is refused."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline
from scipy.linalg import null_space
from scipy.optimize import minimize_scalar

import lsqsym
from lsqsym import LsqError

ROWS, RIDGE, MOST_B, SIGMA_X, LEVEL, LAGS = 120, 30.0, 1.5, 0.1, 0.8, 3
TERMS = {"category": "e[g]", "spline": "spline(v, [0, 0.5, 1])", "search": "d*exp(-k*u)"}
OPTIONS = {
    **{name: {} for name in (*TERMS, "by")},
    "weights": {"weights": "1/s^2"},
    "sigma": {"sigma": {"y": "s"}},
    "fitted": {"sigma": {"y": "sqrt(fitted)/4"}},
    "errors in x": {"sigma": {"x": SIGMA_X, "y": "s"}},
    "where": {"where": "z < 2.7"},
    "equality": {"subject_to": ["b + c = 3"]},
    "bound": {"subject_to": [f"b <= {MOST_B}", "c >= -100"]},
    "ridge": {"ridge": RIDGE},
    "exact": {"exact": True},
    "huber": {"loss": "huber"},
    "bisquare": {"loss": "bisquare"},
    "ar1": {"errors": "ar1:t"},
    "hc3": {"errors": "hc3"},
    "hac": {"errors": f"hac:{LAGS}"},
    "cluster": {"errors": "cluster:firm"},
    "level": {"level": LEVEL},
    "report": {"report": ["q = b/c"]},
}
LOSSES, SANDWICHES = {"huber", "bisquare"}, {"hc3", "hac", "cluster"}
LOOPS = {*LOSSES, "ar1", "fitted", "errors in x"}
BARS = {"sigma", "fitted", "errors in x"}
CLASHES = [
    ({"weights"}, BARS),
    (LOOPS, LOOPS),
    ({"exact"}, {*LOOPS, "search"}),
    (LOSSES, SANDWICHES),
    ({"ridge"}, {*SANDWICHES, "ar1", "search"}),
]


def data_for(pair):
    """Each term is in the data only if it is in the model."""
    random = np.random.default_rng(sorted(map([*OPTIONS].index, pair)))
    x, z, u = random.uniform(0, 3, (3, ROWS))
    v, s, t = random.uniform(0, 1, ROWS), random.uniform(0.5, 1, ROWS), np.arange(ROWS)
    noise = random.normal(size=ROWS)
    y = 5 + 2 * x + z + s * (noise + 0.6 * np.roll(noise, 1)) + 4 * (t % 40 == 7)
    parts = {"category": t % 3, "spline": np.sin(5 * v), "search": 20 * np.exp(-1.5 * u)}
    y += sum(part for name, part in parts.items() if name in pair)
    return pd.DataFrame({"x": x, "z": z, "u": u, "v": v, "s": s, "t": t, "y": y, "g": t % 3, "firm": t // 8, "key": 1})


def answer_of(pair, data):
    """Values, errors and upper limits by name, as a table of fits has them."""
    model = " + ".join(["y = a + b*x + c*z", *(term for name, term in TERMS.items() if name in pair)])
    first, second = (OPTIONS[name] for name in pair)
    options = first | second
    if "subject_to" in first and "subject_to" in second:
        options["subject_to"] = first["subject_to"] + second["subject_to"]
    if "by" in pair:
        other = data.assign(key=0, y=data.y + data.x)
        return lsqsym.fit_groups(model, pd.concat([other, data]), by="key", **options).row(1, named=True)
    fit = lsqsym.fit(model, data, **options).to_dict()
    found = fit["coefficients"] | {name: each["value"] for name, each in fit.get("derived", {}).items()}
    found |= {f"{name}_se": error for name, error in fit.get("standard_errors", {}).items()}
    return found | {f"{name}_upper": ends[1] for name, ends in fit.get("confidence_intervals", {}).items() if ends}


class Oracle:
    """The parameters are a, b, c, those of the levels and the spline, and then d and k."""

    def __init__(self, pair, data):
        self.pair = pair
        self.data = data = data[data.z < 2.7] if "where" in pair else data
        self.y = data.y.to_numpy()
        columns = [np.ones(len(data)), data.x, data.z]
        if "category" in pair:
            columns += [data.g == 1, data.g == 2]
        if "spline" in pair:
            columns += [*BSpline.design_matrix(data.v, [0, 0, 0, 0, 0.5, 1, 1, 1, 1], 3).toarray().T[1:]]
        self.design = np.column_stack(columns)
        self.bars = data.s.to_numpy() if {"weights", *BARS} & pair else np.ones(len(data))

        equalities = [([0, 1, 1], 3)] if "equality" in pair else []
        self.solve(equalities)
        if "bound" in pair and self.parameters[1] > MOST_B:
            self.solve([*equalities, ([0, 1, 0], MOST_B)])

    def solve(self, equalities):
        self.parameters = np.append(np.zeros(self.design.shape[1]), [20, 1.5] if "search" in self.pair else [])
        size = len(self.parameters)
        rows = np.reshape([np.pad(row, (0, size - 3)) for row, _ in equalities], (-1, size))
        self.parameters += np.linalg.pinv(rows) @ [value for _, value in equalities]
        self.free = null_space(rows) if equalities else np.eye(size)
        penalty = np.diag(np.arange(size) > 0) * (RIDGE if "ridge" in self.pair else 0)
        self.whitener = np.diag(1 / self.bars)
        for step in range(500):
            self.linearise()
            if step > 5:  # From the ordinary fit.
                self.reweight()
            self.terms = self.whitener @ self.jacobian @ self.free
            self.misfits = self.whitener @ self.residuals
            self.inverse = np.linalg.inv(self.terms.T @ self.terms + self.free.T @ penalty @ self.free)
            change = self.inverse @ (self.terms.T @ self.misfits - self.free.T @ penalty @ self.parameters)
            self.parameters += self.free @ change
            if step > 6 and abs(change).max() < 1e-8:
                return
        raise AssertionError("The oracle did not converge.")

    def linearise(self):
        self.jacobian = self.design.copy()
        self.fitted = self.design @ self.parameters[: self.design.shape[1]]
        if "search" in self.pair:
            d, k = self.parameters[-2:]
            decay = np.exp(-k * self.data.u.to_numpy())
            self.jacobian = np.column_stack([self.design, decay, -d * self.data.u * decay])
            self.fitted += d * decay
        self.residuals = self.y - self.fitted

    def reweight(self):
        if "fitted" in self.pair:
            self.whitener = np.diag(4 / np.sqrt(self.fitted))
        if "errors in x" in self.pair:
            variances = self.bars**2 + (self.parameters[1] * SIGMA_X) ** 2
            self.jacobian[:, 1] += self.parameters[1] * SIGMA_X**2 * self.residuals / variances
            self.whitener = np.diag(variances**-0.5)
        if LOSSES & self.pair:
            sizes = abs(self.residuals / self.bars)
            u = sizes * stats.norm.ppf(0.75) / np.median(sizes)
            shares = np.minimum(1, 1.345 / u) if "huber" in self.pair else (1 - (u / 4.685) ** 2).clip(0) ** 2
            self.whitener = np.diag(np.sqrt(shares) / self.bars)
        if "ar1" in self.pair:
            best = minimize_scalar(self.restricted_deviance, bounds=(-0.5, 0.9), options={"xatol": 1e-8})
            self.whitener = self.decorrelator(round(best.x, 7))  # Its last digits are noise, and would never settle.

    def decorrelator(self, rho):
        t = self.data.t.to_numpy()
        carried = rho ** np.diff(t)
        differences = np.eye(len(t)) - np.diag(carried, -1)
        return differences / np.append(1, np.sqrt(1 - carried**2))[:, None] / self.bars

    def restricted_deviance(self, rho):
        whitener = self.decorrelator(rho)
        *of_terms, residual = np.linalg.qr(whitener @ np.c_[self.jacobian @ self.free, self.residuals], "r").diagonal()
        return self.dof * np.log(abs(residual)) + np.log(np.abs(of_terms)).sum() - np.log(whitener.diagonal()).sum()

    @property
    def dof(self):
        return len(self.y) - self.free.shape[1]

    def errors_and_dof(self):
        n, dof = len(self.y), self.dof
        scores = self.terms * self.misfits[:, None]
        if "hc3" in self.pair:
            scores /= 1 - (self.terms @ self.inverse * self.terms).sum(axis=1, keepdims=True)
            middle = scores.T @ scores
        elif "hac" in self.pair:
            lags = abs(np.subtract.outer(range(n), range(n)))
            middle = scores.T @ (1 - lags / (LAGS + 1)).clip(0) @ scores
        elif "cluster" in self.pair:
            sums = pd.DataFrame(scores).groupby(self.data.firm.to_numpy()).sum().to_numpy()
            middle = sums.T @ sums * len(sums) / (len(sums) - 1) * (n - 1) / dof
            dof = len(sums) - 1
        else:
            middle = self.terms.T @ self.terms * (1 if BARS & self.pair else self.misfits @ self.misfits / dof)
        root = self.free @ self.inverse
        return np.sqrt((root @ middle @ root.T).diagonal().clip(0)), dof


def is_one_keyword(pair):
    first, second = (OPTIONS[name].keys() for name in pair)
    return bool(first & second - {"subject_to"})


def is_refused(pair):
    return any(first in one and second in other for one, other in CLASHES for first, second in (pair, pair[::-1]))


PAIRS = [pair for pair in combinations(OPTIONS, 2) if not is_one_keyword(pair)]


@pytest.mark.parametrize("pair", [*filter(is_refused, PAIRS)], ids=", ".join)
def test_a_clash_is_refused(pair):
    with pytest.raises(LsqError, match=r"do not go together|not both"):
        answer_of(pair, data_for(pair))


@pytest.mark.parametrize("pair", [pair for pair in PAIRS if not is_refused(pair)], ids=", ".join)
def test_any_other_pair_is_right(pair):
    data = data_for(pair)
    found = answer_of(pair, data)
    oracle = Oracle({*pair}, data)
    a, b, c = oracle.parameters[:3]
    assert_allclose([found[name] for name in "abc"], [a, b, c], rtol=1e-6)
    if "report" in pair:
        assert found["q"] == pytest.approx(b / c)
    if {"ridge", "ar1", *LOSSES} & {*pair}:  # A ridge has no errors, and the others' are tested by simulation.
        return
    errors, dof = oracle.errors_and_dof()
    assert_allclose([found[f"{name}_se"] for name in "abc"], errors[:3], rtol=1e-5, atol=1e-8)
    if "level" in pair:
        reach = (stats.norm if BARS & {*pair} else stats.t(dof)).ppf((1 + LEVEL) / 2)
        if "search" in pair:  # The interval ends where the profile of S_r has risen so far.
            lowest = oracle.misfits @ oracle.misfits
            oracle.solve([([0, 0, 1], found["c_upper"])])
            assert (oracle.misfits @ oracle.misfits / lowest - 1) * dof == pytest.approx(reach**2, rel=1e-4)
        else:
            assert found["c_upper"] == pytest.approx(c + reach * errors[2])
