"""Several threads at once. Each test has models of its own, so that their code is loaded during the race."""

import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import lsqsym

X = np.linspace(1, 5, 400)
FRAME = pd.DataFrame({"x": X, "y": np.exp(-X) + np.cos(40 * X) / 100, "key": np.arange(400) % 2})


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def line_through(column):
    return pytest.approx(np.polyfit(column, FRAME.y, 1)[::-1].tolist(), rel=1e-9)


def at_once(work):
    start = Barrier(4)

    def when_all_are_ready(_):
        start.wait()
        return work()

    with ThreadPoolExecutor(4) as pool:
        return [*pool.map(when_all_are_ready, range(4))]


@pytest.mark.parametrize("shift", [11, 12, 13])
def test_four_threads_fit_a_new_model(shift):
    reports = at_once(lambda: lsqsym.fit(f"y = a + b*log(x + {shift})", FRAME).to_dict())
    assert [*reports[0]["coefficients"].values()] == line_through(np.log(X + shift))
    assert reports == reports[:1] * 4


def test_four_threads_search_a_new_model():
    found = at_once(lambda: lsqsym.fit("y = p + q*exp(-rate*x)", FRAME, search={"rate": 2}).coefficients)
    assert found[0]["rate"] == pytest.approx(1, abs=0.02)
    assert found == found[:1] * 4


def test_four_threads_fit_groups_of_a_new_model():
    tables = at_once(lambda: lsqsym.fit_groups("y = a + b*log(x + 14)", FRAME, "key"))
    assert tables[0]["status"].to_list() == ["ok", "ok"]
    assert all(table.equals(tables[0]) for table in tables)


@pytest.mark.parametrize("shift", [21, 22, 23])
def test_a_dask_frame_with_the_default_scheduler(shift):
    with dask.config.set(num_workers=4):
        fit = lsqsym.fit(f"y = a + b*log(x + {shift})", dd.from_pandas(FRAME, npartitions=8))
    assert [*fit.coefficients.values()] == line_through(np.log(X + shift))
    assert len(fit.residuals) == len(FRAME)


def test_workers_with_several_threads():
    cluster = LocalCluster(n_workers=2, threads_per_worker=4, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        for shift in 31, 32, 33:
            fit = lsqsym.fit(f"y = a + b*log(x + {shift})", dd.from_pandas(FRAME, npartitions=16))
            assert [*fit.coefficients.values()] == line_through(np.log(X + shift))


def test_threads_can_share_an_accumulator():
    x = np.arange(50.0)
    y = np.cos(x)
    library, generated = lsqsym.Accumulator("y = a + b*x"), lsqsym.load("y = a + b*x").Accumulator()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: (library.update({"x": x, "y": y}), generated.update(x, y)), range(60)))
    assert library.result().n == generated.result().n == 3000
