"""NIST's separable nonlinear problems, from the starts of the nonlinear parameters only."""

import numpy as np
import pytest

from benchmarks.search import NIST, read_nist
from lsqsym.fitting.search import solve_search


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", NIST)
def test_certified_values(shared, name, start):
    text, searched = NIST[name]
    data, table, s_r = read_nist(shared / "reference/nist-separable" / f"{name}.dat")
    result = solve_search(text, data, {each: table[each][start] for each in searched})
    found, errors = ([values[each] for each in table] for values in (result.coefficients, result.standard_errors))
    certified, deviations = np.array([row[2:] for row in table.values()]).T
    assert found == pytest.approx(certified, rel=1e-7, abs=0)
    assert errors == pytest.approx(deviations, rel=1e-6, abs=0)
    assert result.s_r == pytest.approx(s_r, rel=1e-8, abs=0)
    # The certified values have 11 digits.
    assert found == pytest.approx(certified, rel=max(10**-result.digits, 1e-10), abs=0)
    assert result.digits >= 7
