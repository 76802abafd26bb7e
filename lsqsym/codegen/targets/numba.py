"""The NumPy module, with its passes over the rows compiled. It imports only NumPy, Numba and the standard library."""

from functools import cache
from importlib import import_module
from types import ModuleType

import sympy as sp

from lsqsym.codegen.cache import runtime_stamp
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.python.loading import cache_file, imported, module_runner
from lsqsym.codegen.python.methods import Methods
from lsqsym.codegen.python.module import context, python_source
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.targets import Options, Runner
from lsqsym.errors import LsqError

_LOCALS = "constants changes gram row start scale sums total j k add_product row_columns series_sin_cos"
_CALL = 100  # As much work as so many products.
LANGUAGE, SUFFIXES, OPTIONS = "Python", (".py",), ("extras",)
FITS = ("bounds", "splines")
PROMISES_ONLY_DIGITS = False


class _ScalarPrinter(PythonPrinter):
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


def _row(methods: Methods) -> list[str]:
    """Statements that give one row's columns."""
    plan, code = methods.plan, methods.code
    lines = [f"{name} = variables[{k}][row]" for k, name in enumerate(methods.variables)]
    lines += [f"{code.name(name)} = constants[{k}]" for k, name in enumerate(plan.model.constants)]
    for harmonic in plan.harmonics:
        lines += [f"{target} = {value}" for target, value in code.harmonic_steps(harmonic, "series_sin_cos")]
    if plan.has_constant:
        lines.append(f"{code.name(sp.S.One)} = 1.0")
    waves = [factor for harmonic in plan.harmonics for factor in harmonic.factors.values()]
    values = [code.name(f.symbol) if f in waves else code.plain(f.expression) for f in plan.factors]
    values = [f"{value} - origin[{k}]" if plan.factors[k].shifted else value for k, value in enumerate(values)]
    values[-1] = " + ".join([values[-1], *(f"0 * {name}" for name in methods.hidden)])
    lines.append(f"({', '.join(code.name(factor.symbol) for factor in plan.factors)}) = ({', '.join(values)})")
    return lines + [f"{code.name(s.result)} = {code.name(s.left)} * {code.name(s.right)}" for s in plan.products]


def source(plan: Plan, options: Options) -> str:
    values = context(plan, PythonPrinter(plan.arguments), options)
    scalar = Methods(plan, _ScalarPrinter(plan.arguments, _LOCALS.split()))
    products = len(plan.sums) + _CALL * plan.has_calls
    values |= {"rows": "CompiledRows", "scalar": scalar, "row": _row(scalar), "products": products}
    return python_source("numba/module.py.jinja", options, values) + (runtime_stamp() if options.linked else "")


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
