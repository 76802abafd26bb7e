"""Writes a grid's weights as source."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from textwrap import wrap

import sympy as sp

from lsqsym.algebra.grid import GridWeights
from lsqsym.codegen.comments import paragraph, printable, provenance
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.python.formatting import PYTHON_WIDTH
from lsqsym.codegen.targets import GridWriter
from lsqsym.model import Model, quoted, to_text

_LARGEST_WHOLE = 2**24  # Every whole number up to this is a float.
_MOST_LISTED = 9  # A longer axis with even steps is clear from its ends.
_WIDTH = PYTHON_WIDTH  # The narrowest of any target.
_ROW_WIDTH = _WIDTH - 12  # Leaves room for a table's indent and brackets.


def grid_source(model: Model, found: GridWeights, writer: GridWriter, code: Printer, command: Sequence[str]) -> str:
    """`model` is as the user wrote it. Each row of numbers goes to the template as lines, and an idle table as none."""

    def lines(numbers: Iterable[sp.Rational]) -> list[str]:
        return _wrapped(map(code.number, numbers))

    weights = []
    divisors = []
    for k, row in enumerate(found.weights):
        numerators, denominator = found.over_denominator(k)
        # Whole weights are exact, so they give whole values an exact sum.
        if max(denominator, *map(abs, numerators)) <= _LARGEST_WHOLE:
            weights.append(_wrapped(map(str, numerators)))
            divisors.append(denominator)
        else:
            weights.append(lines(row))
            divisors.append(1)
    return writer.grid_source(
        model=model,
        code=code,
        points=found.grid.size,
        comment=_comment(model, found, command),
        weights=weights,
        divisors=_wrapped(map(str, divisors)) if max(divisors) > 1 else [],
        carries=[*map(lines, found.carries)],
        gains=lines(found.gains),
        constants=lines(found.constants) if any(found.constants) else [],
    )


def _wrapped(numbers: Iterable[str]) -> list[str]:
    return wrap(", ".join(numbers), _ROW_WIDTH, break_on_hyphens=False)


def _comment(model: Model, found: GridWeights, command: Sequence[str]) -> list[str]:
    axes = found.grid.axes
    order = f", with {quoted([*axes][-1])} changing fastest" if len(axes) > 1 else ""
    lines = ["A least-squares fit on a fixed grid, where each coefficient is a dot product."]
    lines += provenance(command, printable, _WIDTH)
    lines += ["", *_paragraph(str(model), "    ")]
    lines += ["", *_paragraph(model.roles)]
    lines += ["", *_paragraph(f"It takes {found.grid.size:,} values of {to_text(model.left)}{order}, at:")]
    for name, values in axes.items():
        lines += _paragraph(f"{quoted(name)} = {_listed(values)}", "    ")
    if found.carries:
        lines += ["", "The usual weights would cancel here, so these rows are orthogonal."]
    if model.constraints:
        lines += ["", "The weights and constants keep the model's constraints."]
    if found.rounded:
        lines += ["", *_paragraph(f"The weights are rounded, as {to_text(found.rounded[0])} is not a fraction here.")]
    return lines


def _paragraph(text: str, indent: str = "") -> list[str]:
    return paragraph(text, indent, _WIDTH)


def _listed(values: Sequence[Fraction]) -> str:
    shown = [to_text(sp.Rational(value)) for value in values]
    steps = {high - low for low, high in pairwise(values)}
    if len(values) > _MOST_LISTED and len(steps) == 1:
        shown[2:-1] = ["…"]
    return ", ".join(shown)
