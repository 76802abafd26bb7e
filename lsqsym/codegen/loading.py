"""Imports generated Python source, and calls it."""

import linecache
import sys
from collections.abc import Mapping
from hashlib import sha256
from types import ModuleType
from typing import Any

from lsqsym.codegen.plan import Plan
from lsqsym.codegen.python import PythonPrinter
from lsqsym.codegen.targets import RIDGE, Array, Outcome, Runner
from lsqsym.errors import LsqError


def module_name(source: str) -> str:
    return f"lsqsym_fit_{sha256(source.encode()).hexdigest()[:20]}"


def imported(source: str, filename: str | None = None) -> ModuleType:
    name = module_name(source)
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = filename = filename or f"<{name}>"
        linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
        try:
            exec(compile(source, filename, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        # The source cannot import lsqsym, but here its refusals can be LsqErrors too.
        if hasattr(module, "FitError"):
            vars(module)["FitError"] = type("FitError", (module.FitError, LsqError), {"__module__": name})
    return sys.modules[name]


def module_runner(plan: Plan, module: ModuleType) -> Runner:
    model, keyword = plan.model, PythonPrinter(plan.arguments).name

    def run(given: Mapping[str, Any], weights: Array | None) -> Outcome:
        constants = {keyword(name): given[name] for name in model.constants}
        constants |= {"ridge": given[RIDGE]} if model.ridge else {}
        result = module.fit(*(given[name] for name in model.variables), **constants, weights=weights)
        fitted = result.predict(*(given[name] for name in model.inputs))
        return Outcome(result.coefficients, result.standard_errors, result.s_r, result.digits, fitted)

    return run
