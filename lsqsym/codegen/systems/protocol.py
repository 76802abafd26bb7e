"""What a target offers if it writes code for several equations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from lsqsym.codegen.systems.plan import SystemPlan
from lsqsym.codegen.targets import Array, Options

SystemWeights = Array | tuple[Array, ...] | None  # One array for all the equations, or one for each.


@dataclass(frozen=True)
class SystemOutcome:
    """What generated code found on some rows."""

    coefficients: Array
    standard_errors: Array
    s_r: float
    s_r_each: Array  # Each equation's own.
    digits: float
    fitted: Array  # A row for each equation.


# Takes the plan's arguments by name, then the weights. Raises LsqError if the code refuses the rows.
SystemRunner = Callable[[Mapping[str, Any], SystemWeights], SystemOutcome]


@runtime_checkable
class SystemWriter(Protocol):
    WEIGHS_EACH_EQUATION: bool  # Whether its runner takes a tuple of weights.

    def system_source(self, plan: SystemPlan, options: Options) -> str: ...

    def system_runner(self, plan: SystemPlan, source: str, options: Options) -> SystemRunner: ...


@runtime_checkable
class SystemAdviser(Protocol):
    """A target that has something to tell the user about code that passed its check."""

    def system_notes(self, plan: SystemPlan, source: str, options: Options) -> list[str]: ...
