"""The module for several equations: what its templates are given, and how it is called."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from lsqsym.codegen.comments import heading, provenance
from lsqsym.codegen.python.formatting import PYTHON_WIDTH
from lsqsym.codegen.python.loading import called
from lsqsym.codegen.python.methods import listed
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.python.system_methods import (
    SetMethods,
    SystemRowMethods,
    SystemSolveMethods,
    system_printer,
    tuple_of,
)
from lsqsym.codegen.rendering import literal
from lsqsym.codegen.special import NEEDS_SCIPY, special_in
from lsqsym.codegen.systems.comments import system_equations
from lsqsym.codegen.systems.plan import SystemPlan
from lsqsym.codegen.systems.protocol import SystemOutcome, SystemRunner, SystemWeights
from lsqsym.codegen.targets import Options
from lsqsym.model import to_text


def system_context(plan: SystemPlan, code: PythonPrinter, options: Options) -> dict[str, Any]:
    model = plan.model
    solving = SystemSolveMethods(plan)
    rows = SystemRowMethods(plan, code)
    special_imports = code.special_imports(special_in(model))
    needs = ["", NEEDS_SCIPY] if "import scipy" in special_imports else []
    return {
        "plan": plan,
        "model": model,
        "rows": rows,
        "solving": solving,
        "sets": [SetMethods(solving, rows.program, each) for each in plan.sets],
        "listed": listed,
        "tuple_of": tuple_of,
        "heading": [*heading(model, "Python", width=PYTHON_WIDTH), *needs, "", *system_equations(model, PYTHON_WIDTH)],
        "special_imports": special_imports,
        "provenance": provenance(options.command, width=PYTHON_WIDTH),
        "rows_class": "SystemRows",
        "inputs": [*map(code.name, model.inputs)],
        "constants": [*map(code.name, model.constants)],
        "lefts": [literal(to_text(each.left, model.divisors)) for each in model.equations],
        "factor_names": [literal(to_text(factor.expression, model.divisors)) for factor in plan.union.factors],
    }


def system_module_runner(plan: SystemPlan, module: ModuleType) -> SystemRunner:
    model, keyword = plan.model, system_printer(plan).name

    def run(given: Mapping[str, Any], weights: SystemWeights) -> SystemOutcome:
        result = called(module, model, given, {keyword(name): given[name] for name in model.constants}, weights)
        predicted = result.predict(*(given[name] for name in model.inputs))
        # With no input, each prediction is one number.
        fitted = np.array([np.broadcast_to(each, len(given[model.variables[0]])) for each in predicted])
        errors = result.standard_errors
        return SystemOutcome(result.coefficients, errors, result.s_r, result.s_r_each, result.digits, fitted)

    return run
