"""A finished fit as one small function, in the language of any target that exports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import evaluate
from lsqsym.algebra.names import ascii_name, label
from lsqsym.codegen.check import CheckError
from lsqsym.codegen.comments import paragraph
from lsqsym.codegen.plan import Factor
from lsqsym.codegen.prediction import nested_text
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.rendering import LONGEST_LABEL, WIDTH, render
from lsqsym.codegen.sql.curves import CurvePrinter
from lsqsym.codegen.targets import Array, Exporter, Options, all_targets, refuse_foreign
from lsqsym.errors import LsqError
from lsqsym.model import Model, quoted, to_text
from lsqsym.model.piecewise import Pieces
from lsqsym.runtime.levels import NUMERAL
from lsqsym.version import VERSION

# How far the function may be from `predict`, as a part of the largest prediction.
_TOLERANCE = {"double": 1e-10, "float": 1e-3}


FITTED = sp.Symbol("`fitted")


class Clock(NamedTuple):
    """How an input's dates became numbers. Durations have no origin."""

    origin: np.datetime64 | None
    seconds: float  # In one unit.


class Undoing(NamedTuple):
    """A variable of the left side, from the inputs and the left side's value, which is FITTED."""

    variable: str
    formula: sp.Expr


class Finished(NamedTuple):
    model: Model
    curve: Curve
    rows: int
    points: Mapping[str, Array]  # Where the function is run, to check it.
    notes: Sequence[str]
    clocks: Mapping[str, Clock]
    undoing: Undoing | None
    levels: Mapping[str, Sequence[str]]
    splines: Sequence[Pieces] = ()  # The curve's offset has them too.


def export(fit: Finished, suffix: str, name: str, *, precision: str = "double", check: bool = True) -> str:
    """The source of a function that gives the curve, and of one more that undoes a left side such as 1/T."""
    target, model = _exporter(suffix), fit.model
    refuse_foreign(target, Options(precision=precision))
    code, function = target.curve_printer((*model.inputs, *model.searched), name, precision)
    splines = {code.names.new("PIECES"): each for each in fit.splines}
    curve = replace(fit.curve, offset=model.offset) if splines else fit.curve
    inputs, steps = [*map(code.name, model.inputs)], _steps(curve, splines, code)
    tables = {name: _table(each, code) for name, each in splines.items()}
    dated = {code.name(name): clock for name, clock in fit.clocks.items() if name in model.inputs}
    levels = {name: _levels(name, labels, target) for name, labels in fit.levels.items()}
    given = {**fit.points, **{name: np.array(each)[fit.points[name].astype(int)] for name, each in levels.items()}}
    functions, returned = {function: steps}, {function: to_text(model.left)}
    if fit.undoing:
        second = target.curve_printer(model.inputs, f"{name}_{ascii_name(fit.undoing.variable)}", precision)[1]
        functions[second] = _undoing_steps(steps, fit.undoing.formula, code)
        returned[second] = quoted(fit.undoing.variable)

    def source(*remarks: str) -> str:
        numbered = [name for name in levels if not target.TAKES_TEXT and not _are_numbers(fit.levels[name])]
        keys = (
            f"{name} is {', '.join(f'{k} for {each}' for k, each in enumerate(fit.levels[name]))}." for name in numbered
        )
        notes = (line for text in (*fit.notes, *keys, *remarks) for line in paragraph(text))
        context = {"code": code, "functions": functions, "inputs": inputs, "model": model, "clocks": dated}
        comment, branches = [*_comment(fit, code, returned), *notes], curve.formula.has(sp.Piecewise)
        context |= {
            "comment": comment,
            "has_branches": branches,
            "tables": tables,
            "levels": {code.name(name): each for name, each in levels.items()},
            "labels": fit.levels,
        }
        return render(f"export/curve{target.SUFFIXES[0]}.jinja", **context)

    if not check and precision == "float":
        raise LsqError("Only the check can tell whether floats are good enough for this fit. Export it in doubles.")
    if not check:
        return source("It was not checked.")
    wanted = np.atleast_1d(fit.curve.at(fit.points))
    found = target.curve_values(source(), function, given, precision)
    error = _error(found, wanted, precision, _rounding(fit.curve, fit.points))
    if fit.undoing:
        expected = evaluate(fit.undoing.formula, {**fit.points, FITTED.name: found})
        _error(target.curve_values(source(), second, given, precision), expected, precision, 0)
    if precision == "float":
        return source(f"In floats it is within {error:.2g} of the fit, at {len(wanted):,} points of the data.")
    return source()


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


def _error(found: Array, wanted: Array, precision: str, rounding: float) -> float:
    found, wanted = np.broadcast_arrays(np.atleast_1d(found), wanted)
    defined = np.isfinite(wanted)
    error = float(np.abs(found[defined] - wanted[defined]).max(initial=0))
    if not error <= _TOLERANCE[precision] * np.abs(wanted[defined]).max(initial=0) + rounding:
        mend = "Export it in doubles." if precision == "float" else "Centre or rescale the variables."
        raise CheckError(f"The exported function is off by {error:.3g} on the data, so it was not written. {mend}")
    return error


def _exporter(suffix: str) -> Exporter:
    usual = []
    for _, target in all_targets():
        if isinstance(target, Exporter):
            # An export has its types in JSDoc, which TypeScript ignores in its own files.
            if suffix in target.SUFFIXES and suffix != ".ts":
                return target
            usual.append(target.SUFFIXES[0])
    raise LsqError(f"The name of an exported fit's file gives its language, so it must end in {' or '.join(usual)}.")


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
    steps = [*parameters, *steps, ("total", f"({total})" if len(total) > WIDTH - 12 else total)]
    return [(target, value.replace("+ -", "- ").replace("- -", "+ ")) for target, value in steps]


def _undoing_steps(steps: list[tuple[str, str]], formula: sp.Expr, code: Printer) -> list[tuple[str, str]]:
    """The curve's steps shift an input in place, so the formula reads a copy."""
    copies = {each: sp.Dummy(f"given_{each.name}") for each in sorted(formula.free_symbols - {FITTED}, key=str)}
    first = [(code.name(copy), code.name(each)) for each, copy in copies.items()]
    return [*first, *steps[:-1], (code.name(FITTED), steps[-1][1]), ("total", code.plain(formula.xreplace(copies)))]


def _rounding(curve: Curve, points: Mapping[str, Array]) -> float:
    """How far two sound evaluations in doubles can differ, where large terms cancel."""
    terms = curve.terms
    factors = zip(terms.factors, terms.factors_at({**points, **curve.parameters}), terms.origin, strict=True)
    sizes = [np.abs(values) + abs(origin) * (not factor.is_Symbol) for factor, values, origin in factors]
    parts = (
        abs(each) * prod(map(pow, sizes, powers)) for each, powers in zip(curve.multipliers, terms.powers, strict=True)
    )
    return 2e-15 * float(np.nanmax(sum(parts)))
