"""A fit on a fixed grid as code: one dot product for each coefficient."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from math import hypot
from textwrap import wrap

import mpmath
import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import ExactRows
from lsqsym.algebra.grid import Grid, GridWeights, grid_weights
from lsqsym.codegen.c.printing import REALS
from lsqsym.codegen.check import Agreement, CheckError
from lsqsym.codegen.comments import paragraph, printable, provenance
from lsqsym.codegen.generate import Generated
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.reference import precise_columns, reference_fit
from lsqsym.codegen.rendering import WIDTH, render
from lsqsym.codegen.targets import Array, GridWriter, Options, all_targets, target_named
from lsqsym.errors import LsqError
from lsqsym.model import Model, quoted, to_text
from lsqsym.model.expansion import ordinary

_LARGEST_WHOLE = 2**24  # Every whole number up to this is a float.
_MOST_PLAIN_GROWTH = 100  # A plain dot product may lose two digits.
_LEAST_DIGITS = {"double": 5, "float": 3}


def generate_grid(model: Model, grid: Grid, target: str, options: Options, checked: bool = True) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with an independent solve."""
    if not model.left.is_Symbol:
        left = to_text(model.left)
        raise LsqError(f"Code for a grid takes the left side's values. Write a name for {left}, and pass it {left}.")
    writer = _writer(target)
    code = writer.grid_printer(model.left.name, options)
    found = replace(grid_weights(ordinary(model), grid), model=model)
    plain, careful = _growth(found)
    if not plain <= _MOST_PLAIN_GROWTH:
        if not _digits(careful, options.precision) >= _LEAST_DIGITS[options.precision]:
            raise _too_few_digits(found, careful, options.precision)
        found = replace(grid_weights(ordinary(model), grid, orthogonal=True), model=model)
    weights, divisors = zip(*(_row(found, k, code) for k in range(len(model.terms))), strict=True)
    source = render(
        f"grid/{target}.jinja",
        model=model,
        code=code,
        measured=code.name(model.left),
        points=grid.size,
        comment=_comment(found, options.command),
        weights=[wrap(", ".join(row), WIDTH - 16) for row in weights],
        divisors=[*map(code.number, divisors)] if any(divisor != 1 for divisor in divisors) else [],
        constants=[*map(code.number, found.constants)] if any(found.constants) else [],
        totals=[*map(code.number, found.totals)] if found.carries else [],
        carries=[wrap(", ".join(map(code.number, row)), WIDTH - 16) for row in found.carries],
    )

    def run(values: Array) -> Array:
        return writer.grid_coefficients(source, options, values, len(model.terms))

    return Generated(model, source, _check(found, run, options.precision) if checked else [])


def _writer(name: str) -> GridWriter:
    if isinstance(target := target_named(name), GridWriter):
        return target
    writers = " or ".join(other for other, each in all_targets() if isinstance(each, GridWriter))
    raise LsqError(f"A grid's fit is one dot product. Choose the target {writers}, not {name}.")


def _row(found: GridWeights, k: int, code: Printer) -> tuple[list[str], sp.Integer]:
    """Whole numbers and their divisor where those are small, since they are exact."""
    numerators, denominator = found.over_denominator(k)
    if max(denominator, *map(abs, numerators)) <= _LARGEST_WHOLE:
        return [*map(str, numerators)], sp.Integer(denominator)
    return [*map(code.number, found.weights[k])], sp.S.One


def _comment(found: GridWeights, command: Sequence[str]) -> list[str]:
    model, axes = found.model, found.grid.axes
    lines = ["A least-squares fit on a fixed grid, where each coefficient is a dot product."]
    lines += [*provenance(command, printable), ""]
    lines += [*paragraph(str(model), "    "), "", *paragraph(model.roles), ""]
    order = f", with {quoted([*axes][-1])} changing fastest" if len(axes) > 1 else ""
    lines += paragraph(f"It takes {found.grid.size:,} values of {to_text(model.left)}{order}, at:")
    for name, values in axes.items():
        shown = [to_text(sp.Rational(value)) for value in values]
        if len(values) > 9 and len(set(np.diff(np.array(values)))) == 1:
            shown[2:-1] = ["…"]
        lines += paragraph(f"{quoted(name)} = {', '.join(shown)}", "    ")
    if found.carries:
        lines += [
            "",
            "Plain weights would cancel here. These are orthogonal, and take differences from the first value.",
        ]
    if model.constraints:
        lines += ["", "The weights and constants keep the model's constraints."]
    if found.rounded:
        lines += ["", *paragraph(f"The weights are rounded, as {to_text(found.rounded[0])} is not a fraction here.")]
    return lines


def _terms_on(found: GridWeights) -> tuple[Array, Array]:
    """Each term's values, and their differences from its first, which are taken before rounding."""
    rows = ExactRows(found.grid.columns)
    columns = [rows[term] for term in ordinary(found.model).terms]
    return _floats(columns), _floats([[each - column[0] for each in column] for column in columns])


def _floats(rows: Sequence[Sequence[Fraction | sp.Rational]]) -> Array:
    try:
        return np.array([[each.numerator / each.denominator for each in row] for row in rows])
    except OverflowError:
        raise LsqError("A term or a weight on this grid is outside the range of a double. Use other units.") from None


@np.errstate(all="ignore")
def _growth(found: GridWeights) -> tuple[float, float]:
    """How many roundings a coefficient can be out: by a plain dot product, and by one of differences.

    The values are each term's in turn, and an error counts by what it adds to the fitted values.
    """
    (terms, differences), weights = _terms_on(found), np.abs(_floats(found.weights))
    norms = np.hypot.reduce(np.abs(terms), axis=1)
    first = np.outer(_floats([found.totals]), terms[:, 0])
    reaches = weights @ np.abs(terms).T, weights @ np.abs(differences).T + np.abs(first)
    plain, careful = (np.max(each * norms[:, None] / norms, where=norms > 0, initial=1) for each in reaches)
    return float(plain), float(careful)


def _digits(growth: float, precision: str) -> float:
    return float(-np.log10(growth * np.finfo(REALS[precision]).eps))


def _too_few_digits(found: GridWeights, growth: float, precision: str) -> LsqError:
    """With each mend that is known to be enough."""
    least, mends = _LEAST_DIGITS[precision], []
    middles = {name: sorted(values)[len(values) // 2] for name, values in found.grid.axes.items()}
    centred = Grid({name: tuple(each - middles[name] for each in values) for name, values in found.grid.axes.items()})
    with suppress(LsqError):  # A term such as log(x) has no value there.
        if _digits(_growth(grid_weights(ordinary(found.model), centred))[1], precision) >= least:
            origins = " and ".join(f"{quoted(name)} from {to_text(sp.Rational(at))}" for name, at in middles.items())
            options = " ".join(f"--grid {shlex.quote(_axis_text(*axis))}" for axis in centred.axes.items())
            mends.append(f"count {origins}, with {options}")
    if _digits(growth, "double") >= _LEAST_DIGITS["double"]:
        mends.append("give --precision double")
    digits = _digits(growth, precision)
    left = f"only {int(digits)} of the {least} digits that they need" if digits >= 1 else "no correct digit"
    return LsqError(
        f"The terms are so alike on this grid that rounding in a {precision} could leave the coefficients {left}. "
        f"To mend it, {', or '.join(mends) or 'remove a term, or fit without a grid'}."
    )


def _axis_text(name: str, values: tuple[Fraction, ...]) -> str:
    steps = {high - low for low, high in pairwise(values)}
    if len(steps) != 1 or 0 in steps:
        return f"{name}={','.join(map(str, values))}"
    return f"{name}={values[0]}:{values[-1]}:{steps.pop()}".removesuffix(":1" if values[1] - values[0] == 1 else "")


def _check(found: GridWeights, run: Callable[[Array], Array], precision: str) -> list[Agreement]:
    """Each coefficient must be as near to a 150-digit solve as rounding allows.

    Large weights give noise large coefficients, which hide any cancellation. So two samples are smooth, and must keep
    their digits whatever the weights are.
    """
    model, count, real = found.model, found.grid.size, REALS[precision]
    terms = _terms_on(found)[0]
    samples = {
        "noisy": np.random.default_rng(0).normal(size=count),
        "constant": np.full(count, 5.1),
        "clean": sum(term / (np.abs(term).max() or 1) / (k + 3) for k, term in enumerate(terms)),
    }
    series = np.array([*samples.values()], real).astype(float)
    rows = {name: _precisely(column) for name, column in found.grid.columns.items() if name in model.inputs}
    agreements = []
    for name, values, coefficients in zip(samples, series, run(series), strict=True):
        truth = reference_fit(model, precise_columns(model, rows | {model.left.name: values}), None, 0)
        errors = coefficients - truth.coefficients
        allowed = (2 + count**0.5) * np.finfo(real).eps * _reach(found, values) + 1e-30 * truth.scale
        if name != "noisy":
            size = np.maximum(np.abs(truth.coefficients), max(truth.response, hypot(*values)) / truth.terms)
            allowed = np.minimum(allowed, 10.0 ** (1 - _LEAST_DIGITS[precision]) * size)
        digits = float(-np.log10((np.abs(errors) / truth.scale).max() + 2.0**-53))
        if not (np.abs(errors) <= allowed).all():
            raise CheckError(f"The generated code failed its check: only {digits:.1f} digits are right.")
        largest = float(np.abs(truth.design[:, :-1] @ errors).max())
        agreements.append(Agreement(f"{name} sample", count, digits, None, largest))
    return agreements


def _reach(found: GridWeights, values: Array) -> Array:
    """The sizes of all that the code adds up for each coefficient."""
    first = values[0] if found.carries else 0.0
    totals, constants = np.abs(_floats([found.totals, found.constants]))
    reach = np.abs(_floats(found.weights)) @ np.abs(values - first) + totals * abs(first)
    for k, row in reversed([*enumerate(np.abs(_floats(found.carries)))]):
        reach[k] += 2 * row @ reach
    return np.asarray(reach + constants)


def _precisely(column: tuple[Fraction, ...]) -> Array:
    return np.array([mpmath.fdiv(value.numerator, value.denominator, dps=160) for value in column], object)
