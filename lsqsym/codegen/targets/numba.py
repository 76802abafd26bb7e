"""The NumPy module, with its passes over the rows compiled. It imports only NumPy, Numba and the standard library."""

from collections.abc import Collection, Iterable
from functools import cache
from importlib import import_module
from types import ModuleType

import sympy as sp

from lsqsym.codegen.cache import runtime_stamp
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.python.loading import cache_file, imported, module_runner
from lsqsym.codegen.python.methods import RowMethods, SolveMethods, listed, unpacked
from lsqsym.codegen.python.module import context, plan_for, python_source
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.python.system_methods import SYSTEM_NAMES, SystemRowMethods, SystemSolveMethods
from lsqsym.codegen.python.systems import system_context, system_module_runner
from lsqsym.codegen.statements import symbols_in
from lsqsym.codegen.systems.plan import SystemPlan
from lsqsym.codegen.systems.protocol import SystemRunner
from lsqsym.codegen.targets import Options, Runner
from lsqsym.errors import LsqError

# The names that the compiled functions use beside the user's own.
_LOCALS = """row start stop scale trial add_product row_factors row_columns columns_from series_sin_cos COLUMN_ZEROS"""
_CALL = 100  # As much work as so many products.
LANGUAGE, SUFFIXES, OPTIONS = "Python", (".py",), ("extras",)
FITS = ("bounds", "splines")
PROMISES_ONLY_DIGITS = False
WEIGHS_EACH_EQUATION = True


class _ArrayPrinter(PythonPrinter):
    target = "numba"
    language = "Numba"

    def special(self, call: sp.Expr) -> str:
        return f"compiled_{type(call).__name__}({self.plain(call.args[0])})"

    def special_imports(self, functions: Collection[str]) -> list[str]:
        return ["from lsqsym.runtime.compiled.error_functions import compiled_erf, compiled_erfc"] if functions else []


class _ScalarPrinter(_ArrayPrinter):
    sin_cos = "series_sin_cos"

    def number(self, value: sp.Expr) -> str:
        return super().number(sp.Float(value) if value.is_Integer else value)

    def call(self, function: str, *arguments: str) -> str:
        if function == "heaviside":
            return f"(1.0 if {arguments[0]} > 0 else 0.0 if {arguments[0]} < 0 else {arguments[1]} + ({arguments[0]}))"
        return super().call(function, *arguments)

    def bspline(self, member: sp.Expr) -> str:
        return Printer.bspline(self, member)

    def choose(self, condition: str, then: str, otherwise: str) -> str:
        return f"({then} if {condition} else {otherwise})"


class _OneRow(RowMethods):
    """The row program as functions of one row."""

    def _arguments(self, values: Iterable[sp.Expr]) -> list[str]:
        """In Numba, `float` would leave a float32 as it is."""
        model, name = self.plan.model, self.code.name
        used = {symbol.name for symbol in symbols_in(values) if symbol.is_Symbol}
        variables = (f"{name(each)} = np.float64(variables[{k}][row])" for k, each in enumerate(model.variables))
        constants = (f"{name(each)} = np.float64(constants[{k}])" for k, each in enumerate(model.constants))
        return [line for each, line in zip(self.plan.arguments, [*variables, *constants], strict=True) if each in used]

    def row_factors(self) -> list[str]:
        read = [*(factor.expression for factor in self.plan.factors), *map(sp.Symbol, self.program.hidden)]
        statements = [*self.program.calls(), *self.program.polynomials]
        return [*self._arguments(read), *map(self.code.statement, statements), *self.returned(self.factor_names)]

    def row_parts(self) -> list[str]:
        """Each part has a statement, since Numba cannot read a long tuple with branches in it."""
        parts = self.program.errors.rounded_parts.values()
        origin = unpacked(self.code, self.program.origin, "origin", parts)
        names = [self.code.identifier(f"part_{k}") for k in range(len(parts))]
        lines = [f"{name} = {self.code.plain(part)}" for name, part in zip(names, parts, strict=True)]
        return [*self._arguments(parts), *origin, *lines, f"return {listed([*names, '0.0'])}"]


class _OneSystemRow(SystemRowMethods, _OneRow):
    """The same for several equations."""


def source(plan: Plan, options: Options) -> str:
    plan = plan_for(plan, options)
    values = context(plan, _ArrayPrinter(plan.arguments), options) | {
        "rows_class": "CompiledRows",
        "scalar": _OneRow(plan, _ScalarPrinter(plan.arguments, _LOCALS.split())),
        "scalar_sums": SolveMethods(plan, _LOCALS.split()),
        "products": len(plan.sums) + _CALL * plan.has_calls,
        "is_whole": not (options.for_library or plan.model.is_restricted or options.sphere),
    }
    return python_source("numba/module.py.jinja", options, values) + (runtime_stamp() if options.linked else "")


def system_source(plan: SystemPlan, options: Options) -> str:
    reserved = [*_LOCALS.split(), "residuals_of"]
    values = system_context(plan, _ArrayPrinter(plan.arguments, SYSTEM_NAMES), options) | {
        "rows_class": "CompiledSystemRows",
        "scalar": _OneSystemRow(plan, _ScalarPrinter(plan.arguments, [*SYSTEM_NAMES, *reserved])),
        "scalar_sums": SystemSolveMethods(plan, reserved),
        "products": len(plan.used_sums) + _CALL * plan.union.has_calls,
    }
    return python_source("systems/numba.py.jinja", options, values) + (runtime_stamp() if options.linked else "")


def system_runner(plan: SystemPlan, source: str, options: Options) -> SystemRunner:
    return system_module_runner(plan, load(source))


@cache
def import_failure() -> str | None:
    """Why Numba cannot be used, if it cannot."""
    try:
        import_module("numba")
    except Exception as error:  # One built for another NumPy or LLVM raises more than ImportError.
        return str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return None


def is_cached(source: str) -> bool:
    path = cache_file(source)
    return any((path.parent / "__pycache__").glob(f"{path.stem}.*.nbi"))


def load(source: str) -> ModuleType:
    if cause := import_failure():
        raise LsqError(f'Numba cannot be imported ({cause}). In the lsqsym folder, run: pip install ".[fast]"')
    return imported(source, on_disk=True)


def runner(plan: Plan, source: str, options: Options) -> Runner:
    return module_runner(plan, load(source), options)
