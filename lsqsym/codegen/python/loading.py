"""Imports generated Python source, and calls it."""

import copyreg
import linecache
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import RLock
from types import ModuleType
from typing import Any

import numpy as np

from lsqsym.codegen.cache import cache_folder
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.targets import RIDGE, Array, Options, Outcome, Runner
from lsqsym.model import Model
from lsqsym.runtime.rows import FitError

# Numba finds a module in sys.modules while it runs, so no other thread may look there until it has.
_importing = RLock()


def module_name(source: str) -> str:
    return f"lsqsym_fit_{sha256(source.encode()).hexdigest()[:20]}"


def cache_file(source: str) -> Path:
    return cache_folder() / f"{module_name(source)}.py"


def imported(source: str, on_disk: bool = False) -> ModuleType:
    """Instances of the module's classes can be pickled: they take the source along."""
    name = module_name(source)
    with _importing:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = filename = _written(source) if on_disk else f"<{name}>"
            linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
            try:
                exec(compile(source, filename, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
            for own in vars(module).values():
                if isinstance(own, type) and own.__module__ == name and own.__base__ is object:
                    copyreg.pickle(own, lambda each: (_instance, (source, on_disk, type(each).__name__), vars(each)))
        return sys.modules[name]


def _instance(source: str, on_disk: bool, class_name: str) -> object:
    return object.__new__(getattr(imported(source, on_disk), class_name))


def _written(source: str) -> str:
    """Numba keeps compiled code beside a source file. Where none can be written, each process compiles anew."""
    path = cache_file(source)
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=path.parent) as draft:
                draft.write(source.encode())
                draft.flush()
                # Of two racing processes only the first links, so the file's date, which Numba checks, never changes.
                os.link(draft.name, path)
    return str(path)


def with_labels(given: Mapping[str, Any], options: Options) -> dict[str, Any]:
    """A check holds a category as its levels' numbers, and the code takes labels."""
    return {**given, **{name: np.array(labels, object)[given[name].astype(int)] for name, labels in options.levels}}


def called(
    module: ModuleType, model: Model, given: Mapping[str, Any], keywords: Mapping[str, Any], weights: Any
) -> Any:
    try:
        return module.fit(*(given[name] for name in model.variables), **keywords, weights=weights)
    except module.FitError as error:  # A file that stands alone has a class of its own.
        raise FitError(error.cause, error.row, error.status) from None


def module_runner(plan: Plan, module: ModuleType, options: Options) -> Runner:
    model, keyword = plan.model, PythonPrinter(plan.arguments).name

    def run(given: Mapping[str, Any], weights: Array | None) -> Outcome:
        constants = {keyword(name): given[name] for name in model.constants}
        constants |= {"ridge": given[RIDGE]} if model.ridge else {}
        given = with_labels(given, options)
        result = called(module, model, given, constants, weights)
        fitted = result.predict(*(given[name] for name in model.inputs))
        return Outcome(result.coefficients, result.standard_errors, result.s_r, result.digits, fitted)

    return run


def other_runners(plan: Plan, module: ModuleType, options: Options) -> dict[str, Runner]:
    """For `fit_batch` and `fit_compiled`, where the module has them. They make no predictions, so `fit` does."""
    model, keyword = plan.model, PythonPrinter(plan.arguments).name
    plain = module_runner(plan, module, options)

    def run(function: str, given: Mapping[str, Any], weights: Array | None) -> Outcome:
        labelled = with_labels(given, options)
        constants = {keyword(name): float(given[name]) for name in model.constants}
        weights = np.ones(len(given[model.variables[0]])) if weights is None else weights  # One variant to compile.
        columns = (np.array(labelled[name]) for name in model.variables)
        found = getattr(module, function)(*columns, **constants, weights=weights)
        fitted = plain(given, weights).fitted
        return Outcome(found.coefficients, found.standard_errors, float(found.s_r), float(found.digits), fitted)

    return {name: partial(run, name) for name in ("fit_batch", "fit_compiled") if hasattr(module, name)}
