"""A fit on a fixed grid as code: one dot product for each coefficient."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from textwrap import wrap

import mpmath
import numpy as np
import sympy as sp

from lsqsym.algebra.grid import Grid, GridWeights, grid_weights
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


def generate_grid(model: Model, grid: Grid, target: str, options: Options, checked: bool = True) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with an independent solve."""
    if not model.left.is_Symbol:
        left = to_text(model.left)
        raise LsqError(f"Code for a grid takes the left side's values. Write a name for {left}, and pass it {left}.")
    writer = _writer(target)
    code = writer.grid_printer(model.left.name, options)
    found = replace(grid_weights(ordinary(model), grid), model=model)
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
    )

    def run(values: Array) -> Array:
        return writer.grid_coefficients(source, options, values, len(model.terms))

    return Generated(model, source, [_check(found, run, options.precision)] if checked else [])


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
    if model.constraints:
        lines += ["", "The weights and constants keep the model's constraints."]
    if found.rounded:
        lines += ["", *paragraph(f"The weights are rounded, as {to_text(found.rounded[0])} is not a fraction here.")]
    return lines


def _check(found: GridWeights, run: Callable[[Array], Array], precision: str) -> Agreement:
    """Each coefficient must be as near to a 150-digit solve as the rounding of its dot product allows."""
    model, count = found.model, found.grid.size
    values = np.random.default_rng(0).normal(size=count).astype(np.float32).astype(float)
    rows = {name: _precisely(column) for name, column in found.grid.columns.items() if name in model.inputs}
    truth = reference_fit(model, precise_columns(model, rows | {model.left.name: values}), None, 0)
    errors = run(values) - truth.coefficients
    reach = np.abs(np.array(found.weights, float)) @ np.abs(values) + np.abs(np.array(found.constants, float))
    epsilon = np.finfo(np.float32 if precision == "float" else np.float64).eps
    allowed = (2 + count**0.5) * epsilon * reach + 1e-30 * truth.scale
    digits = float(-np.log10((np.abs(errors) / truth.scale).max() + 2.0**-53))
    if not (np.abs(errors) <= allowed).all():
        raise CheckError(f"The generated code failed its check: only {digits:.1f} digits are right.")
    return Agreement("noisy sample", count, digits, None, float(np.abs(truth.design[:, :-1] @ errors).max()))


def _precisely(column: tuple[Fraction, ...]) -> Array:
    return np.array([mpmath.fdiv(value.numerator, value.denominator, dps=160) for value in column], object)
