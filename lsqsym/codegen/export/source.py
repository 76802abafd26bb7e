"""Writes a finished fit as source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.names import ascii_name, label
from lsqsym.codegen.comments import paragraph
from lsqsym.codegen.export.finished import FITTED, Finished
from lsqsym.codegen.plan import Factor
from lsqsym.codegen.prediction import nested_text
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.rendering import LONGEST_LABEL, WIDTH, render
from lsqsym.codegen.special import NEEDS_SCIPY, special_in
from lsqsym.codegen.sql.curves import CurvePrinter
from lsqsym.codegen.targets import Array, Exporter
from lsqsym.errors import LsqError
from lsqsym.model import quoted, to_text
from lsqsym.model.piecewise import Pieces
from lsqsym.runtime.levels import NUMERAL
from lsqsym.version import VERSION

_WIDEST_TOTAL = WIDTH - 12  # Leaves room for an indent and `return`.


class ExportWriter:
    """The functions of one export. They are named after the file."""

    def __init__(self, fit: Finished, target: Exporter, file: PurePath, precision: str) -> None:
        model = fit.model
        self._fit = fit
        self._target = target
        self._suffix = file.suffix.lower()
        code, self.function = target.curve_printer((*model.inputs, *model.searched), file.stem, precision)
        self._code = code

        splines = {code.names.new("PIECES"): each for each in fit.splines}
        curve = replace(fit.curve, offset=model.offset) if splines else fit.curve
        self._has_branches = curve.formula.has(sp.Piecewise)
        self._inputs = [*map(code.name, model.inputs)]
        steps = _steps(curve, splines, code)
        self._tables = {name: _table(each, code) for name, each in splines.items()}
        self._levels = {name: _levels(name, labels, target) for name, labels in fit.levels.items()}
        self._steps = {self.function: steps}
        self._returned = {self.function: to_text(model.left)}

        self.undoing_function: str | None = None
        if fit.undoing:
            name = f"{file.stem}_{ascii_name(fit.undoing.variable)}"
            _, self.undoing_function = target.curve_printer(model.inputs, name, precision)
            self._steps[self.undoing_function] = _undoing_steps(steps, fit.undoing.formula, code)
            self._returned[self.undoing_function] = quoted(fit.undoing.variable)

    def source(self, *remarks: str) -> str:
        fit, code = self._fit, self._code
        comment = _comment(fit, code, self._returned)
        needs_scipy = code.target == "numpy" and bool(special_in(fit.model))
        for text in (*fit.notes, *self._level_keys(), *remarks):
            comment += paragraph(text)
        if needs_scipy:
            comment.append(NEEDS_SCIPY)
        return render(
            f"export/curve{self._target.SUFFIXES[0]}.jinja",
            code=code,
            model=fit.model,
            suffix=self._suffix,
            comment=comment,
            needs_scipy=needs_scipy,
            functions=self._steps,
            inputs=self._inputs,
            clocks={code.name(name): clock for name, clock in fit.clocks.items() if name in fit.model.inputs},
            has_branches=self._has_branches,
            tables=self._tables,
            levels={code.name(name): each for name, each in self._levels.items()},
            labels=fit.levels,
        )

    def arguments(self, points: Mapping[str, Array]) -> dict[str, Array]:
        """What the functions take at these points, which hold a category as its levels' numbers."""
        return {**points, **{name: np.array(each)[points[name].astype(int)] for name, each in self._levels.items()}}

    def _level_keys(self) -> list[str]:
        """In a language without text, a sentence for each category that says which number is which level."""
        if self._target.TAKES_TEXT:
            return []
        return [
            f"{name} is {', '.join(f'{k} for {each}' for k, each in enumerate(labels))}."
            for name, labels in self._fit.levels.items()
            if not _are_numbers(labels)
        ]


def _levels(name: str, labels: Sequence[str], target: Exporter) -> list[Any]:
    """What the function takes for each level: its label, or in a language without text, its number."""
    if _are_numbers(labels):
        return [*map(float, labels)]
    if any(len(label) > LONGEST_LABEL or not label.isprintable() for label in labels):
        raise LsqError(f"To be exported, each level of {name} must be one line of up to {LONGEST_LABEL} characters.")
    return [*labels] if target.TAKES_TEXT else [*map(float, range(len(labels)))]


def _are_numbers(labels: Sequence[str]) -> bool:
    """Unlike 007, and a code that is too long for a float."""
    return all(NUMERAL.fullmatch(each) and f"{float(each):.7g}" == each for each in labels)


def _comment(fit: Finished, code: Printer, returned: Mapping[str, str]) -> list[str]:
    """The coefficients are listed only where they are the numbers in the code."""
    model, terms = fit.model, fit.curve.terms
    renamed = [f"{code.name(name)} is {quoted(name)}." for name in code.respelled((*model.inputs, *model.searched))]
    lines = [f"A least-squares fit to {fit.rows:,} rows, exported by lsqsym {VERSION}.", ""]
    lines += [*paragraph(str(model), "    "), ""]
    if any(terms.origin) or model.terms != tuple(sp.Mul(*map(sp.Pow, terms.factors, each)) for each in terms.powers):
        how = "It works in rearranged terms, which keep digits that the model's own coefficients can lose."
        pieces = "A spline is written as the polynomial of each piece. Beyond the ends, the outer pieces go on."
        lines += paragraph(pieces if model.splines else how)
    elif model.terms:
        for name, value in zip(model.coefficients, fit.curve.multipliers_with_level, strict=True):
            lines += paragraph(f"{quoted(name)} = {_number(code, value)}", "    ")
        lines.append("")
    returns = ", and ".join(
        f"{name if len(returned) > 1 else 'The function'} returns {what}" for name, what in returned.items()
    )
    return lines + paragraph(" ".join([f"{returns}.", *renamed]))


def _number(code: Printer, value: float) -> str:
    return code.number(code.flushed(sp.Rational(value)))


def _table(spline: Pieces, code: Printer) -> list[str]:
    """For each piece, its first break point and then its polynomial."""
    rows = np.column_stack([spline.breaks[:-1], spline.numbers]).tolist()
    return [", ".join(_number(code, each) for each in row) for row in rows]


def _steps(curve: Curve, splines: Mapping[str, Pieces], code: Printer) -> list[tuple[str, str]]:
    """Assignments. The last one's value is the answer."""
    number, terms = partial(_number, code), curve.terms
    parameters = [(code.name(name), number(value)) for name, value in curve.parameters.items()]
    factors = [Factor(each if each.is_Symbol else sp.Dummy(label(each)), each, True) for each in terms.factors]
    origin = [*(number(start) if start else "" for start in terms.origin), ""]
    multipliers = [*map(number, curve.multipliers_with_level)]
    steps, total = nested_text(factors, terms.powers, curve.offset, code, origin, multipliers)
    if isinstance(code, CurvePrinter) and terms.powers:
        known = [steps[0][0]] if curve.offset != 0 else []  # The offset is the first step.
        total = " + ".join([*code.horner(factors, terms.powers, multipliers), *known])
    parts = [total] if terms.powers or curve.offset != 0 or not splines else []
    for table, each in splines.items():
        value = sp.Dummy(f"spline_{label(each.argument)}")
        steps.append((code.name(value), code.cubics(each.argument, table, each.breaks, each.numbers.tolist())))
        parts.append(code.plain(each.rest * value))
    total = " + ".join(parts)
    # A long sum is broken into lines, which needs brackets.
    steps = [*parameters, *steps, ("total", f"({total})" if len(total) > _WIDEST_TOTAL else total)]
    return [(target, value.replace("+ -", "- ").replace("- -", "+ ")) for target, value in steps]


def _undoing_steps(steps: list[tuple[str, str]], formula: sp.Expr, code: Printer) -> list[tuple[str, str]]:
    """The curve's steps shift an input in place, so the formula reads a copy."""
    copies = {each: sp.Dummy(f"given_{each.name}") for each in sorted(formula.free_symbols - {FITTED}, key=str)}
    first = [(code.name(copy), code.name(each)) for each, copy in copies.items()]
    return [*first, *steps[:-1], (code.name(FITTED), steps[-1][1]), ("total", code.plain(formula.xreplace(copies)))]
