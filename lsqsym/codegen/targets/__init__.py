"""A target is a module of this package that fits the Target protocol. Adding the module adds the target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from lsqsym.codegen.plan import Plan
from lsqsym.errors import LsqError

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Options:
    name: str | None = None
    precision: str = "double"
    extras: tuple[str, ...] = ()
    command: tuple[str, ...] = ()  # The words of the command that generates this source.
    linked: bool = False  # Whether Python source imports lsqsym's runtime, in place of a copy.


@dataclass(frozen=True)
class Outcome:
    """What generated code found on some rows."""

    coefficients: Array
    standard_errors: Array
    s_r: float
    digits: float
    fitted: Array


RIDGE = "`ridge`"  # No variable can have this name.

# Takes the plan's arguments by name, and λ as RIDGE, then the weights. Raises LsqError if the code refuses the rows.
Runner = Callable[[Mapping[str, Any], Array | None], Outcome]


class Target(Protocol):
    def source(self, plan: Plan, options: Options) -> str: ...

    def runner(self, plan: Plan, source: str, options: Options) -> Runner: ...


def target_named(name: str) -> Target:
    known = [module.name for module in iter_modules(__path__)]
    if name not in known:
        raise LsqError(f"There is no target {name}. Choose from {', '.join(known)}.")
    return cast(Target, import_module(f"{__name__}.{name}"))
