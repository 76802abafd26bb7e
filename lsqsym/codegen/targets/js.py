"""One ES module with no dependencies."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lsqsym.codegen.comments import heading, normal_equations, paragraph, provenance
from lsqsym.codegen.js.bundle import bundled, bundled_system, without_types
from lsqsym.codegen.js.equations import SetFunctions, SystemPrinter, SystemRowFunctions, SystemSolveFunctions
from lsqsym.codegen.js.functions import RowFunctions, SolveFunctions
from lsqsym.codegen.js.printing import JsPrinter
from lsqsym.codegen.js.running import evaluate, node
from lsqsym.codegen.plan import Plan, as_written
from lsqsym.codegen.rendering import literal, render
from lsqsym.codegen.systems.comments import system_equations
from lsqsym.codegen.systems.plan import SystemPlan
from lsqsym.codegen.systems.protocol import SystemOutcome, SystemRunner, SystemWeights
from lsqsym.codegen.systems.solve_program import SystemSolveProgram
from lsqsym.codegen.targets import RIDGE, Array, Options, Outcome, Runner
from lsqsym.errors import LsqError
from lsqsym.model import Model, to_text
from lsqsym.runtime.rows import FitError

LANGUAGE, SUFFIXES = "JavaScript", (".js", ".mjs", ".ts")
OPTIONS = ("extras",)
EXTRAS = ("exact",)
TAKES_TEXT = True
FITS = ("splines",)
PROMISES_ONLY_DIGITS = False
WEIGHS_EACH_EQUATION = True
# Each sum is a variable of its own, and this many coefficients can have 2,145.
MOST_COEFFICIENTS = 64
# A wide quotient has the 120 digits of Python's Decimals. About zero, each degree can cancel the square of a double's.
_QUOTIENT_BITS = 400
_BITS_PER_DEGREE = 110

_FIT = """
try {
  const result = module.fit(...given.variables, given.options);
  return { ...result, fitted: result.predict(...given.inputs.map((k) => given.variables[k])) };
} catch (error) {
  if (!(error instanceof module.FitError)) throw error;
  return { message: error.message, row: error.row ?? null, status: error.status };
}"""


def source(plan: Plan, options: Options) -> str:
    _require_room(plan.size, "coefficients")
    is_exact = "exact" in options.extras
    typed = bundled(_own_part(as_written(plan), options, is_exact), is_exact=is_exact)
    return typed if _is_typed(options) else without_types(typed)


def system_source(plan: SystemPlan, options: Options) -> str:
    model = plan.model
    _require_room(len(model.coefficients), "coefficients")
    _require_room(plan.width - len(model.equations), "distinct terms")
    program = SystemSolveProgram(plan)
    rows = SystemRowFunctions(program)
    own = _rendered(
        "js/equations.ts.jinja",
        plan=plan,
        model=model,
        rows=rows,
        solving=SystemSolveFunctions(program),
        sets=[SetFunctions(each, rows, program) for each in plan.sets],
        comment=_comment(model, rows.code, system_equations(model), options),
        factor_names=_factor_names(plan.union),
    )
    typed = bundled_system(own)
    return typed if _is_typed(options) else without_types(typed)


def _require_room(count: int, things: str) -> None:
    if count > MOST_COEFFICIENTS:
        raise LsqError(f"JavaScript takes at most {MOST_COEFFICIENTS} {things}, not {count}. Use --target numpy.")


def _is_typed(options: Options) -> bool:
    return options.file_name.lower().endswith(".ts")


def _own_part(plan: Plan, options: Options, is_exact: bool) -> str:
    model = plan.model
    rows = RowFunctions(plan, JsPrinter(plan.arguments), model, is_exact=is_exact)
    equations = normal_equations(plan.derivation, lambda summand: to_text(summand, model.divisors))
    return _rendered(
        "js/module.ts.jinja",
        plan=plan,
        model=model,
        rows=rows,
        solving=SolveFunctions(plan, is_exact=is_exact),
        exact=is_exact,
        sphere=options.sphere,
        comment=[
            *(options.sphere.comment() if options.sphere else ()),
            *_comment(model, rows.code, equations, options),
        ],
        terms=[literal(f"({to_text(term)})" if term.is_Add else to_text(term)) for term in model.terms],
        factor_names=_factor_names(plan),
        penalised=[k for k, is_penalised in enumerate(model.penalised) if is_penalised],
        quotient_bits=_QUOTIENT_BITS + _BITS_PER_DEGREE * max(map(sum, plan.monomials)),
    )


def _comment(model: Model, code: JsPrinter, equations: list[str], options: Options) -> list[str]:
    renamed = [f"{name} is {code.name(name)}" for name in code.respelled([*model.variables, *model.constants])]
    command = options.command
    if command and _is_typed(options):
        command = (*command[:2], "-o", options.file_name, *command[2:])
    respelling = paragraph(f"In the code, {', '.join(renamed)}.") if renamed else []
    return [*heading(model, LANGUAGE), *respelling, "", *equations, "", *provenance(command)]


def _factor_names(plan: Plan) -> list[str]:
    return [literal(to_text(factor.expression)) for factor in plan.factors]


def _rendered(template: str, **context: Any) -> str:
    # A statement goes on to the next line without the backslash that Python needs.
    return re.sub(r"(?m)^(?!//)(.*) \\$", r"\1", render(template, **context))


def runner(plan: Plan, source: str, options: Options) -> Runner:
    fit = _fitter(plan.model, JsPrinter(plan.arguments), source, options)

    def run(given: Mapping[str, Any], weights: Array | None) -> Outcome:
        found = fit(given, weights)
        coefficients, errors, fitted = (np.array(found[k], float) for k in ("coefficients", "standardErrors", "fitted"))
        return Outcome(coefficients, errors, float(found["sR"]), float(found["digits"]), fitted)

    return run


def system_runner(plan: SystemPlan, source: str, options: Options) -> SystemRunner:
    fit = _fitter(plan.model, SystemPrinter(plan.arguments), source, options)

    def run(given: Mapping[str, Any], weights: SystemWeights) -> SystemOutcome:
        found = fit(given, weights)
        fields = "coefficients", "standardErrors", "sREach", "fitted"
        coefficients, errors, s_r_each, fitted = (np.array(found[name], float) for name in fields)
        return SystemOutcome(coefficients, errors, float(found["sR"]), s_r_each, float(found["digits"]), fitted)

    return run


def _fitter(
    model: Model, code: JsPrinter, source: str, options: Options
) -> Callable[[Mapping[str, Any], SystemWeights], Any]:
    """A function that runs the module in Node, and gives its result with the fitted values."""
    node()
    script = without_types(source) if _is_typed(options) else source
    inputs = [*map(model.variables.index, model.inputs)]

    def fit(given: Mapping[str, Any], weights: SystemWeights) -> Any:
        keywords: dict[str, Any] = {code.name(name): float(given[name]) for name in model.constants}
        if model.ridge:
            keywords["ridge"] = float(given[RIDGE])
        if weights is not None:
            keywords["weightsEach" if isinstance(weights, tuple) else "weights"] = _numbers(weights)
        variables = [_numbers(given[name]) for name in model.variables]
        found = evaluate(script, _FIT, {"variables": variables, "inputs": inputs, "options": keywords})
        if "status" in found:
            raise FitError(found["message"].removesuffix(f" at index {found['row']}."), found["row"], found["status"])
        return found

    return fit


def _numbers(column: Any) -> Any:
    return np.asarray(column, float).tolist()


def curve_printer(arguments: tuple[str, ...], name: str, precision: str) -> tuple[JsPrinter, str]:
    return JsPrinter(arguments), JsPrinter([name]).name(name)


def curve_values(source: str, function: str, points: Mapping[str, Array], precision: str) -> Array:
    rows = [*zip(*(column.tolist() for column in points.values()), strict=True)] or [()]
    body = f"return given.map((row) => module.{function}(...row));"
    return np.array(evaluate(without_types(source), body, rows), float)
