"""One fit in memory: generated code and the library, beside NumPy, SciPy, statsmodels and polars-ds."""

from functools import partial

import numba
import numpy as np
import polars as pl
import polars_ds as pds
import scipy.linalg
import statsmodels.api as sm
from numpy.polynomial import Polynomial
from timing import against, best, extra_megabytes, shown, table

import lsqsym

RANDOM = np.random.default_rng()  # Fresh data in every run, so that nothing can be tuned to it.


class Shape:
    """A model, with its terms as functions of NumPy arrays or of Polars columns."""

    def __init__(self, label, model, terms, degree=None):
        self.label, self.model, self.terms, self.degree = label, lsqsym.Model(model), terms, degree

    def data(self, rows, noise):
        inputs = [RANDOM.uniform(0, 10, rows) for _ in self.model.inputs]
        y = 1 + noise * RANDOM.normal(size=rows)
        for term in self.terms(*inputs):
            y += RANDOM.normal() / np.abs(term).max() * 5 * term
        return [*inputs, y]

    def design(self, *inputs):
        if self.degree:
            return np.polynomial.polynomial.polyvander(inputs[0], self.degree)
        return np.array([np.ones(len(inputs[0])), *self.terms(*inputs)]).T

    def numpy_peer(self, *columns):
        *inputs, y = columns
        peers = [lambda: scipy.linalg.lstsq(self.design(*inputs), y, lapack_driver="gelsy", check_finite=False)]
        if self.degree and len(y) <= 1_000_000:
            peers += [lambda: np.polyfit(*columns, self.degree), lambda: Polynomial.fit(*columns, self.degree)]
        return min(best(peer, 0.1) for peer in peers)

    def compiled_peer(self, *columns):
        frame = pl.DataFrame(dict(zip(self.model.variables, columns, strict=True)))
        terms = [term.alias(f"term{k}") for k, term in enumerate(self.terms(*map(pl.col, self.model.inputs)))]
        return best(lambda: frame.select(pds.lin_reg(*terms, target="y", add_bias=True)))


def polynomial(degree):
    return Shape(f"degree {degree}", f"y = [poly(x, {degree})]", lambda x: (x**k for k in range(1, degree + 1)), degree)


def predictors(count):
    return Shape(
        f"{count} predictors", f"y = [1, {', '.join(f'x{k}' for k in range(count))}]", lambda *columns: columns
    )


def seasonal(count):
    def terms(t):
        return [t, *(wave(2 * np.pi * k * t) for k in range(1, count + 1) for wave in (np.sin, np.cos))]

    return Shape(f"trend, {count} harmonics", f"y = [1, t, harmonics(2*pi*t, {count})]", terms)


SHAPES = [*map(polynomial, (1, 3, 5, 10)), predictors(5), predictors(30), seasonal(1), seasonal(3)]


def cases(sizes):
    """Thirty columns of ten million rows would leave the peers no memory."""
    return [(shape, rows) for shape in SHAPES for rows in sizes if rows * len(shape.model.terms) <= 110_000_000]


def row_of_numpy(shape, rows):
    fit, noisy = lsqsym.load(shape.model, extras=()).fit, shape.data(rows, 1)
    peer, named = shape.numpy_peer(*noisy), dict(zip(shape.model.variables, noisy, strict=True))
    times = [
        best(lambda columns=columns: fit(*columns), 0.1)
        for columns in (noisy, shape.data(rows, 1e-6), shape.data(rows, 0))
    ]
    times.append(best(lambda: lsqsym.fit(shape.model, named), 0.1))
    return [
        shape.label,
        rows,
        shown(peer),
        *(against(peer, each) for each in times),
        extra_megabytes(lambda: fit(*noisy)),
    ]


def numpy_target():
    header = ["Model", "Rows", "Fastest peer", "Noise 1", "Noise 1e-6", "No noise", "`lsqsym.fit`", "Extra MB"]
    table("Generated NumPy", header, (row_of_numpy(*case) for case in cases([2_000, 100_000, 1_000_000, 10_000_000])))


def row_of_numba(shape, rows):
    fit, noisy = lsqsym.load(shape.model, "numba", extras=()).fit, shape.data(rows, 1)
    peer, reading = shape.compiled_peer(*noisy), best(lambda: [column.dot(column) for column in noisy], 0.1)
    times = [
        best(lambda columns=columns: fit(*columns)) for columns in (noisy, shape.data(rows, 1e-6), shape.data(rows, 0))
    ]
    return [shape.label, rows, shown(peer), *(against(peer, each) for each in times), f"{times[0] / reading:.1f}"]


def numba_target():
    header = ["Model", "Rows", "polars-ds", "Noise 1", "Noise 1e-6", "No noise", "Times a bare read"]
    table("Generated Numba", header, (row_of_numba(*case) for case in cases([100_000, 1_000_000, 10_000_000])))


def row_of_sizes(degree, rows):
    shape = polynomial(degree)
    noisy, quiet, clean = (shape.data(rows, noise) for noise in (1, 0.01, 0))
    plain, compiled = (lsqsym.load(shape.model, target, extras=()) for target in ("numpy", "numba"))
    runs = [(plain.fit, noisy), (plain.fit, quiet), (plain.fit, clean), (compiled.fit, noisy)]
    calls = 1 + 2_000 // rows  # One short call is too quick for the clock.

    def time_of(function, *columns):
        return best(lambda: [function(*columns) for _ in range(calls)]) / calls

    @numba.njit
    def loop(fit, x, y):
        return sum([fit(x, y).s_r for _ in range(calls)])

    peer = time_of(partial(np.polyfit, deg=degree, cov=True), *noisy)
    times = [time_of(fit, *columns) for fit, columns in [*runs, (compiled.fit_compiled, noisy)]]
    times.append(best(partial(loop, compiled.fit_compiled, *noisy)) / calls)
    return [shape.label, rows, shown(peer), *(against(peer, each) for each in times)]


def against_polyfit():
    header = ["Model", "Rows", "`polyfit`", "Noise 1", "Noise 0.01", "No noise", "Numba's `fit`", "`fit_compiled`"]
    rows = (row_of_sizes(degree, rows) for degree in (1, 3) for rows in (20, 2_000, 2_000_000))
    table("The default module at every size", [*header, "The same under `@njit`"], rows)


def row_of_statistics(shape):
    *inputs, y = columns = shape.data(1_000_000, 1)
    named, design = dict(zip(shape.model.variables, columns, strict=True)), shape.design(*inputs)
    peer = best(lambda: sm.OLS(y, design).fit().bse)
    return [shape.label, shown(peer), against(peer, best(lambda: lsqsym.fit(shape.model, named).to_dict()))]


def statistics():
    header = ["Model", "statsmodels `OLS().fit().bse`", "`lsqsym.fit().to_dict()`"]
    table(
        "Full statistics, 1,000,000 rows", header, map(row_of_statistics, [polynomial(1), polynomial(3), predictors(5)])
    )
