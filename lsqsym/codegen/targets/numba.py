"""The NumPy module with a compiled path in front of it. It imports only NumPy, Numba and the standard library."""

import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from math import prod
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import ModuleType
from typing import Any

import sympy as sp

from lsqsym.codegen import python
from lsqsym.codegen.cache import cache_folder
from lsqsym.codegen.layout import render
from lsqsym.codegen.loading import imported, module_name, module_runner
from lsqsym.codegen.lowering import Kind, lower_solver
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.targets import Options, Runner
from lsqsym.errors import LsqError

_TYPES = {Kind.TRUTH: "np.bool_", Kind.PLAIN: "np.float64", Kind.WIDE: "np.complex128"}
_MOST_ON_STACK = 1024
_WIDE = {"+": "_add", "-": "_subtract", "*": "_multiply", "/": "_divide"}
_OWN = ("heaviside", "hypot", "narrow", "root", "wide_power", "add_product")
_RESULT = (
    "approximate",
    "coefficients",
    "standard_errors",
    "covariance",
    "s_r",
    "s_t",
    "r2",
    "digits",
    "multipliers",
    "root",
    "whitener",
)
_LOCALS = ("data", "row", "start", "stop", "weighted", "scale", "given")


class NumbaPrinter(python.PythonPrinter):
    """Scalars only. A pair of doubles is held as a complex number: the high part, then the low."""

    def number(self, value: sp.Expr) -> str:
        return super().number(sp.Float(value) if value.is_Integer else value)

    def call(self, function: str, *arguments: str) -> str:
        name = "_pair_root" if function == "root" else "_high" if function == "narrow" else f"_{function}"
        return f"{name}({', '.join(arguments)})" if function in _OWN else super().call(function, *arguments)

    def choose(self, condition: str, then: str, otherwise: str) -> str:
        return f"_choose({condition}, {then}, {otherwise})"

    def wide_number(self, number: sp.Rational) -> str:
        return super().wide_number(number).replace("_Wide", "complex")

    def widen(self, plain: str) -> str:
        return f"complex({plain})"

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        return f"{_WIDE[operator]}({left}, {right})"

    def declaration(self, name: str, kind: Kind, shape: Sequence[int]) -> str | None:
        if not shape:
            return None
        if prod(shape) > _MOST_ON_STACK:
            return f"{name} = np.empty({tuple(shape)}, {_TYPES[kind]})"
        return f"{name} = carray(_stack({prod(shape)}, {_TYPES[kind]}), {tuple(shape)})"

    def assignment(self, target: str, value: str, new: Kind | None = None) -> str:
        return f"{target} = {value}"

    def element(self, array: str, indices: Sequence[str]) -> str:
        return f"{array}[{', '.join(indices)}]"

    def loop(self, index: str, count: str) -> tuple[str, str | None]:
        return f"for {index} in range({count}):", None

    def invocation(self, function: str, arguments: Sequence[str]) -> str:
        return f"_pair_{function}({', '.join(arguments)})"

    def comment(self, text: str) -> str:
        return f"# {text}"

    def word(self, python: str) -> str:
        return "not " if python == "not" else python


def context(
    plan: Plan, options: Options, fields: Sequence[str], printer: type[NumbaPrinter] = NumbaPrinter
) -> dict[str, Any]:
    scalar = printer(plan.arguments, _LOCALS)
    lowered = lower_solver(
        plan, scalar, {name: f"solution.{name}" for name in (*fields, "precise", "settled", "pilot")}
    )
    return python.context(plan, python.PythonPrinter(plan.arguments), options) | {
        "compiled": True,
        "scalar": scalar,
        "scalar_sums": [] if plan.is_wide else [scalar.names.new(each.name) for each in plan.sums],
        "scalar_horner": python.horner_steps(plan, scalar),
        "solver": lowered,
        "wide_kind": Kind.WIDE,
        "plain_kind": Kind.PLAIN,
        # The rounding of min and max is written with steps too.
        "has_steps": sp.Tuple(plan.model.left, plan.model.right).has(sp.Heaviside, sp.Min, sp.Max),
        # Numba's records cannot hold an array of booleans.
        "fields": [
            (name, "np.uint8" if shape and kind is Kind.TRUTH else _TYPES[kind], shape)
            for name, (kind, shape) in lowered.outputs.items()
        ],
    }


def source(plan: Plan, options: Options) -> str:
    return render("numba/module.py.jinja", **context(plan, options, _RESULT))


def is_installed() -> bool:
    return find_spec("numba") is not None


def cache_file(source: str) -> Path:
    return cache_folder() / f"{module_name(source)}.py"


def is_cached(source: str) -> bool:
    path = cache_file(source)
    return any((path.parent / "__pycache__").glob(f"{path.stem}.*.nbi"))


def load(source: str) -> ModuleType:
    """Numba keeps compiled code beside a source file. Where none can be written, each process compiles anew."""
    if not is_installed():
        raise LsqError('Numba is not installed. In the lsqsym folder, run: pip install ".[fast]"')
    path = cache_file(source)
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=path.parent) as draft:
                draft.write(source.encode())
                draft.flush()
                # Of two racing processes only the first links, so the file's date, which Numba checks, never changes.
                os.link(draft.name, path)
    return imported(source, str(path))


def runner(plan: Plan, source: str, options: Options) -> Runner:
    return module_runner(plan, load(source))
