"""A Python module that imports only NumPy and the standard library."""

from lsqsym.codegen.loading import imported, module_runner
from lsqsym.codegen.module import context, python_source
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.python import PythonPrinter
from lsqsym.codegen.targets import Options, Runner

load = imported


def source(plan: Plan, options: Options) -> str:
    return python_source("numpy/module.py.jinja", options, context(plan, PythonPrinter(plan.arguments), options))


def runner(plan: Plan, source: str, options: Options) -> Runner:
    return module_runner(plan, load(source))
