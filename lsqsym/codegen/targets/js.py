"""One ES module with no dependencies."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.codegen.comments import heading, paragraph, provenance
from lsqsym.codegen.js.parts import Parts
from lsqsym.codegen.js.printing import JsPrinter
from lsqsym.codegen.js.running import evaluate, node
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.rendering import literal, render
from lsqsym.codegen.targets import RIDGE, Array, Options, Outcome, Runner
from lsqsym.errors import LsqError
from lsqsym.model import to_text
from lsqsym.runtime.rows import FitError

LANGUAGE, SUFFIXES = "JavaScript", (".js", ".mjs")
OPTIONS: tuple[str, ...] = ()
TAKES_TEXT = True
FITS = ("splines",)
PROMISES_ONLY_DIGITS = False
# Each sum is a variable of its own, and this many coefficients can have 2,145.
MOST_COEFFICIENTS = 64

_FIT = """
try {
  const result = module.fit(...given.variables, given.options);
  return { ...result, fitted: result.predict(...given.inputs.map((k) => given.variables[k])) };
} catch (error) {
  if (!(error instanceof module.FitError)) throw error;
  return { message: error.message, row: error.row ?? null, status: error.status };
}"""


def source(plan: Plan, options: Options) -> str:
    if plan.size > MOST_COEFFICIENTS:
        raise LsqError(
            f"JavaScript takes at most {MOST_COEFFICIENTS} coefficients, not {plan.size}. Use --target numpy."
        )
    model, parts, width = plan.model, Parts(plan), plan.size + 1
    renamed = [f"{name} is {parts.code.name(name)}" for name in parts.code.respelled(plan.arguments)]
    text = render(
        "js/module.mjs.jinja",
        plan=plan,
        model=model,
        parts=parts,
        comment=[
            *heading(model),
            *(paragraph(f"In the code, {', '.join(renamed)}.") if renamed else ()),
            *provenance(options.command),
        ],
        terms=[literal(f"({to_text(term)})" if term.is_Add else to_text(term)) for term in model.terms],
        factor_names=[literal(to_text(factor.expression)) for factor in plan.factors],
        to_terms=parts.table(sp.SparseMatrix(width, width, plan.to_terms).tolist()) if plan.to_terms else None,
        free=parts.table(plan.free_terms.tolist()) if model.constraints else None,
        penalised=[k for k, is_penalised in enumerate(model.penalised) if is_penalised],
        # About zero, each degree can cancel the square of a double's precision.
        precision=300 + 110 * max(map(sum, plan.monomials)),
    )
    # A statement goes on to the next line without the backslash that Python needs.
    return re.sub(r"(?m)^(?!//)(.*) \\$", r"\1", text)


def runner(plan: Plan, source: str, options: Options) -> Runner:
    node()
    model, keyword = plan.model, JsPrinter(plan.arguments).name
    inputs = [*map(model.variables.index, model.inputs)]

    def run(given: Mapping[str, Any], weights: Array | None) -> Outcome:
        keywords: dict[str, Any] = {keyword(name): float(given[name]) for name in model.constants}
        if model.ridge:
            keywords["ridge"] = float(given[RIDGE])
        if weights is not None:
            keywords["weights"] = _numbers(weights)
        variables = [_numbers(given[name]) for name in model.variables]
        found = evaluate(source, _FIT, {"variables": variables, "inputs": inputs, "options": keywords})
        if "status" in found:
            raise FitError(found["message"].removesuffix(f" at index {found['row']}."), found["row"], found["status"])
        coefficients, errors, fitted = (np.array(found[k], float) for k in ("coefficients", "standardErrors", "fitted"))
        return Outcome(coefficients, errors, float(found["sR"]), float(found["digits"]), fitted)

    return run


def _numbers(column: Any) -> Any:
    return np.asarray(column, float).tolist()


def curve_printer(arguments: tuple[str, ...], name: str, precision: str) -> tuple[JsPrinter, str]:
    return JsPrinter(arguments), JsPrinter([name]).name(name)


def curve_values(source: str, function: str, points: Mapping[str, Array], precision: str) -> Array:
    rows = [*zip(*(column.tolist() for column in points.values()), strict=True)] or [()]
    return np.array(evaluate(source, f"return given.map((row) => module.{function}(...row));", rows), float)
