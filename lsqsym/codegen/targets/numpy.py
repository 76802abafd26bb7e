"""A Python module that imports only NumPy and the standard library."""

from lsqsym.codegen import python
from lsqsym.codegen.layout import render
from lsqsym.codegen.loading import imported, module_runner
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.targets import Options, Runner

load = imported


def source(plan: Plan, options: Options) -> str:
    return render("python/module.py.jinja", **python.context(plan, python.PythonPrinter(plan.arguments), options))


def runner(plan: Plan, source: str, options: Options) -> Runner:
    return module_runner(plan, load(source))
