"""A finished fit as one small function, in Python or C."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.c.printing import CPrinter, function_name
from lsqsym.codegen.c.running import run_on_rows
from lsqsym.codegen.check import CheckError
from lsqsym.codegen.layout import WIDTH, paragraph, render
from lsqsym.codegen.loading import imported
from lsqsym.codegen.plan import Plan, plan_of
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.python import PythonPrinter
from lsqsym.codegen.spelling import horner
from lsqsym.codegen.targets import Array
from lsqsym.errors import LsqError
from lsqsym.model import Model, quoted, to_text
from lsqsym.version import VERSION

SUFFIXES = (".py", ".h")
# How far the function may be from `predict`, as a part of the largest prediction.
_TOLERANCE = {"double": 1e-10, "float": 1e-3}


def export(
    model: Model,
    solved: Any,
    points: Array,
    suffix: str,
    name: str,
    notes: Sequence[str] = (),
    *,
    precision: str = "double",
    check: bool = True,
) -> str:
    """The source of a function that gives `solved.predict`. It is run at `points`, which has a row for each input."""
    if suffix not in SUFFIXES:
        raise LsqError(f"A fit is exported as Python or C, so the file's name must end in {' or '.join(SUFFIXES)}.")
    plan, code = plan_of(model), _printer(model, suffix, name, precision)
    function = code.prefix if isinstance(code, CPrinter) else PythonPrinter([name]).name(name)
    inputs, steps = [*map(code.name, model.inputs)], _steps(plan, solved, code)

    def source(*remarks: str) -> str:
        comment = [*_comment(model, solved, code), *(line for text in (*notes, *remarks) for line in paragraph(text))]
        context = {"code": code, "function": function, "inputs": inputs, "steps": steps, "comment": comment}
        return render(f"export/curve{suffix}.jinja", **context, has_branches=model.right.has(sp.Piecewise))

    if not check and precision == "float":
        raise LsqError("Only the check can tell whether floats are good enough for this fit. Export it in doubles.")
    if not check:
        return source("It was not checked.")
    wanted = np.atleast_1d(solved.predict(*points))
    if suffix == ".py":
        found = getattr(imported(source()), function)(*points)
    else:
        statement = f"out[0] = {function}({', '.join(f'in[{k}]' for k in range(len(inputs)))});"
        found = run_on_rows(source(), precision, statement, np.column_stack([*points, wanted]), 1)[:, 0]
    error = np.abs(found - wanted).max()
    if not error <= _TOLERANCE[precision] * np.abs(wanted).max() + _rounding(plan, solved, points):
        mend = "Export it in doubles." if precision == "float" else "Centre or rescale the variables."
        raise CheckError(f"The exported function is off by {error:.3g} on the data, so it was not written. {mend}")
    if precision == "float":
        return source(f"In floats it is within {error:.2g} of the fit, at {len(wanted):,} points of the data.")
    return source()


def _printer(model: Model, suffix: str, name: str, precision: str) -> Printer:
    arguments = (*model.inputs, *model.constants)
    if suffix == ".h":
        return CPrinter(arguments, function_name(ascii_name(name)), precision)
    if precision != "double":
        raise LsqError(f"Python code works in doubles, not {precision}. Export a .h file for that.")
    return PythonPrinter(arguments)


def _comment(model: Model, solved: Any, code: Printer) -> list[str]:
    values = zip(model.coefficients, solved.coefficients.tolist(), strict=False)
    renamed = [f"{code.name(name)} is {quoted(name)}." for name in model.inputs if code.name(name) != name]
    return [
        f"A least-squares fit to {solved.n:,} rows, exported by lsqsym {VERSION}.",
        "",
        *paragraph(str(model), "    "),
        "",
        *(line for name, value in values for line in paragraph(f"{quoted(name)} = {value!r}", "    ")),
        "",
        *paragraph(" ".join([f"The function returns {to_text(model.left)}.", *renamed])),
        *["It works about the middle of the data, which keeps digits that those coefficients can lose."]
        * bool(solved.origin[:-1].any()),
    ]


def _steps(plan: Plan, solved: Any, code: Printer) -> list[tuple[str, str]]:
    """Assignments. The last one's value is the answer."""

    def number(value: float) -> str:
        exact = sp.Rational(value)
        return code.number(code.flushed(exact) if isinstance(code, CPrinter) else exact)

    constants = [(code.name(name), number(solved.constants[k])) for k, name in enumerate(plan.model.constants)]
    origin = [number(start) if start else "" for start in solved.origin.tolist()]
    steps, total = horner(plan, code, origin, [*map(number, solved.multipliers.tolist())])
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
