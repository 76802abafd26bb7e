"""A Python module that imports only NumPy and the standard library."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lsqsym.codegen.plan import Plan
from lsqsym.codegen.python.formatting import formatted
from lsqsym.codegen.python.loading import imported, module_runner
from lsqsym.codegen.python.module import context, plan_for, python_source
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.python.system_methods import system_printer
from lsqsym.codegen.python.systems import system_context, system_module_runner
from lsqsym.codegen.rendering import render
from lsqsym.codegen.systems.plan import SystemPlan
from lsqsym.codegen.systems.protocol import SystemRunner
from lsqsym.codegen.targets import Array, Options, Runner

LANGUAGE, SUFFIXES, OPTIONS = "Python", (".py",), ("extras",)
TAKES_TEXT = True
FITS = ("bounds", "categories", "loss", "splines")
PROMISES_ONLY_DIGITS = False
WEIGHS_EACH_EQUATION = True
_OWN_NAMES = ("elapsed", "datetime", "TypeError", "ValueError", "level_number")  # Of an exported fit.
_GRID_NAMES = ("POINTS", "COEFFICIENTS", "WEIGHTS", "DIVISORS", "CARRIES", "GAINS", "CONSTANTS", "checked")
load = imported


def source(plan: Plan, options: Options) -> str:
    plan = plan_for(plan, options)
    return python_source("numpy/module.py.jinja", options, context(plan, PythonPrinter(plan.arguments), options))


def runner(plan: Plan, source: str, options: Options) -> Runner:
    return module_runner(plan, load(source), options)


def system_source(plan: SystemPlan, options: Options) -> str:
    return python_source("systems/numpy.py.jinja", options, system_context(plan, system_printer(plan), options))


def system_runner(plan: SystemPlan, source: str, options: Options) -> SystemRunner:
    return system_module_runner(plan, load(source))


def curve_printer(arguments: tuple[str, ...], name: str, precision: str) -> tuple[PythonPrinter, str]:
    return PythonPrinter(arguments, _OWN_NAMES), PythonPrinter([name], _OWN_NAMES).name(name)


def curve_values(source: str, function: str, points: Mapping[str, Array], precision: str) -> Array:
    return np.asarray(getattr(imported(source), function)(*points.values()))


def grid_printer(measured: str, options: Options) -> PythonPrinter:
    return PythonPrinter([measured], _GRID_NAMES)


def grid_source(**context: Any) -> str:
    return formatted(render("grid/numpy.jinja", **context))


def grid_coefficients(source: str, options: Options, values: Array, count: int) -> Array:
    return np.asarray(imported(source).fit(values.T).coefficients.T)
