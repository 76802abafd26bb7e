"""Writes and imports the reweighting module."""

from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING

import sympy as sp

from lsqsym.codegen.comments import heading
from lsqsym.codegen.generate import Generated
from lsqsym.codegen.plan import plan_of
from lsqsym.codegen.python.loading import imported
from lsqsym.codegen.python.module import context, plan_for, python_source
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.targets import Options
from lsqsym.model import Model, to_text
from lsqsym.naming import Names
from lsqsym.runtime.robust import LOSSES

if TYPE_CHECKING:
    from lsqsym.codegen.checking.samples import Rows

# The names that reweighting adds to the template's own.
_OWN = "partial least_squares fit_robustly RobustResult Huber Bisquare ordinary_limit resistant_limit"


def generate_robust(model: Model, options: Options, data: "Rows | None" = None, checked: bool = True) -> Generated:
    """Raises CheckError, and so gives no source, if the fit does not solve its estimating equations."""
    from lsqsym.codegen.checking.robust import check_robust

    source, code = _source(model, options)
    return Generated(model, source, check_robust(model, options, imported(source), code, data) if checked else [])


def load_robust(model: Model, options: Options) -> ModuleType:
    return imported(_source(model, replace(options, linked=True))[0])


def _source(model: Model, options: Options) -> tuple[str, PythonPrinter]:
    """The last step fits made-up values of the left side, so least squares takes that side as one variable."""
    is_plain = model.has_plain_left
    name = model.left.name if is_plain else Names([*model.variables, *model.constants]).new(to_text(model.left))
    inner = model.replace(left=sp.Symbol(name), variables=(*model.inputs, name), undecided=None)
    code = PythonPrinter(dict.fromkeys([*model.variables, *model.constants, name]), _OWN.split())
    in_left = [] if is_plain else [each for each in model.variables if model.left.has(sp.Symbol(each))]
    left = code.plain(model.left)
    values = context(plan_for(plan_of(inner), options), code, options) | {
        "heading": heading(model, "Python", options.loss),
        "fit_name": "least_squares",
        "loss": options.loss,
        "find_limit": "ordinary_limit" if LOSSES[str(options.loss)].is_convex else "resistant_limit",
        "category_places": [place for place, each in enumerate(model.inputs) if each in model.categories],
        "arguments": [*map(code.name, model.variables)],
        "in_left": [*map(code.name, in_left)],
        "left": left if is_plain or in_left else f"np.full(np.shape({code.name(model.inputs[0])}), {left})",
    }
    return python_source("robust/module.py.jinja", options, values), code
