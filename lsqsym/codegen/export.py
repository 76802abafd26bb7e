"""A finished fit as one small function, in the language of any target that exports."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.codegen.check import CheckError
from lsqsym.codegen.layout import WIDTH, paragraph, render
from lsqsym.codegen.plan import Plan, plan_of
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.spelling import horner
from lsqsym.codegen.targets import Array, Exporter, Options, all_targets, refuse_foreign
from lsqsym.errors import LsqError
from lsqsym.model import Model, quoted, to_text
from lsqsym.version import VERSION

# How far the function may be from `predict`, as a part of the largest prediction.
_TOLERANCE = {"double": 1e-10, "float": 1e-3}


class Clock(NamedTuple):
    """How an input's dates became numbers. Durations have no origin."""

    origin: np.datetime64 | None
    seconds: float  # In one unit.


def export(
    model: Model,
    solved: Any,
    points: Array,
    suffix: str,
    name: str,
    notes: Sequence[str] = (),
    clocks: Mapping[str, Clock] | None = None,
    *,
    precision: str = "double",
    check: bool = True,
) -> str:
    """The source of a function that gives `solved.predict`. It is run at `points`, which has a row for each input."""
    target, plan = _exporter(suffix), plan_of(model)
    refuse_foreign(target, Options(precision=precision))
    code, function = target.curve_printer((*model.inputs, *model.constants), name, precision)
    inputs, steps = [*map(code.name, model.inputs)], _steps(plan, solved, code)
    dated = {code.name(name): clock for name, clock in (clocks or {}).items() if name in model.inputs}

    def source(*remarks: str) -> str:
        comment = [*_comment(plan, solved, code), *(line for text in (*notes, *remarks) for line in paragraph(text))]
        context = {"code": code, "function": function, "inputs": inputs, "steps": steps, "comment": comment}
        return render(
            f"export/curve{target.SUFFIXES[0]}.jinja",
            **context,
            model=model,
            clocks=dated,
            has_branches=model.right.has(sp.Piecewise),
        )

    if not check and precision == "float":
        raise LsqError("Only the check can tell whether floats are good enough for this fit. Export it in doubles.")
    if not check:
        return source("It was not checked.")
    wanted = np.atleast_1d(solved.predict(*points))
    found = target.curve_values(source(), function, dict(zip(model.inputs, points, strict=True)), precision)
    error = np.abs(found - wanted).max()
    if not error <= _TOLERANCE[precision] * np.abs(wanted).max() + _rounding(plan, solved, points):
        mend = "Export it in doubles." if precision == "float" else "Centre or rescale the variables."
        raise CheckError(f"The exported function is off by {error:.3g} on the data, so it was not written. {mend}")
    if precision == "float":
        return source(f"In floats it is within {error:.2g} of the fit, at {len(wanted):,} points of the data.")
    return source()


def _exporter(suffix: str) -> Exporter:
    usual = []
    for _, target in all_targets():
        if isinstance(target, Exporter):
            if suffix in target.SUFFIXES:
                return target
            usual.append(target.SUFFIXES[0])
    raise LsqError(f"The name of an exported fit's file gives its language, so it must end in {' or '.join(usual)}.")


def _comment(plan: Plan, solved: Any, code: Printer) -> list[str]:
    """The coefficients are listed only where they are the numbers in the code."""
    model = plan.model
    renamed = [f"{code.name(name)} is {quoted(name)}." for name in code.respelled(model.inputs)]
    lines = [f"A least-squares fit to {solved.n:,} rows, exported by lsqsym {VERSION}.", ""]
    lines += [*paragraph(str(model), "    "), ""]
    if solved.origin[:-1].any() or plan.to_terms:
        how = "It works in rearranged terms, which keep digits that the model's own coefficients can lose."
        lines += paragraph(how)
    else:
        for name, value in zip(model.coefficients, _multipliers(plan, solved), strict=False):
            lines += paragraph(f"{quoted(name)} = {_number(code, value)}", "    ")
        lines.append("")
    return lines + paragraph(" ".join([f"The function returns {to_text(model.left)}.", *renamed]))


def _multipliers(plan: Plan, solved: Any) -> list[float]:
    """With the response's origin in the constant."""
    return [each + float(solved.origin[-1]) * (k == plan.one) for k, each in enumerate(solved.multipliers.tolist())]


def _number(code: Printer, value: float) -> str:
    return code.number(code.flushed(sp.Rational(value)))


def _steps(plan: Plan, solved: Any, code: Printer) -> list[tuple[str, str]]:
    """Assignments. The last one's value is the answer."""
    number = partial(_number, code)
    constants = [(code.name(name), number(solved.constants[k])) for k, name in enumerate(plan.model.constants)]
    origin = [number(start) if start else "" for start in solved.origin[:-1].tolist()]
    steps, total = horner(plan, code, [*origin, ""], [*map(number, _multipliers(plan, solved))])
    # A long sum is broken into lines, which needs brackets.
    steps = [*constants, *steps, ("total", f"({total})" if len(total) > WIDTH - 12 else total)]
    return [(target, value.replace("+ -", "- ").replace("- -", "+ ")) for target, value in steps]


def _rounding(plan: Plan, solved: Any, points: Array) -> float:
    """How far two sound evaluations in doubles can differ, where large terms cancel."""
    symbols = [*map(sp.Symbol, (*plan.model.inputs, *plan.model.constants))]
    given = [*points, *(solved.constants if plan.model.constants else ())]
    sizes = [
        np.abs(numeric(factor.expression, symbols)(*given) - origin) + abs(origin) * (not factor.expression.is_Symbol)
        for factor, origin in zip(plan.factors[:-1], solved.origin, strict=False)
    ]
    terms = (prod(map(pow, sizes, monomial)) for monomial in plan.monomials)
    return 2e-15 * float(np.max(sum(abs(each) * term for each, term in zip(solved.multipliers, terms, strict=False))))
