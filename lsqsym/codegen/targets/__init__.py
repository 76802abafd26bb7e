"""A target is a module of this package that fits the Target protocol. Adding the module adds the target."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from lsqsym.codegen.plan import Plan
from lsqsym.codegen.printing import Printer
from lsqsym.errors import LsqError
from lsqsym.writing import check_extension

if TYPE_CHECKING:
    from lsqsym.codegen.spheres import SphereCode

Array = NDArray[np.float64]
Labels = tuple[tuple[str, tuple[str, ...]], ...]  # Each category, with its levels in order.


@dataclass(frozen=True)
class Options:
    name: str | None = None
    precision: str = "double"
    extras: tuple[str, ...] = ()
    command: tuple[str, ...] = ()  # The words of the command that generates this source.
    file_name: str = ""  # Where it is to be written, if that is known. Its suffix tells TypeScript from JavaScript.
    linked: bool = False  # Whether Python source imports lsqsym's runtime, in place of a copy.
    for_library: bool = False  # Whether lsqsym.fit runs it, and so reads its results by the plan's own columns.
    # For code that reads a table itself: its name, the columns that make a group, and the column of weights.
    table: str | None = None
    by: tuple[str, ...] = ()
    weights: str | None = None
    dbt: bool = False  # Whether the query is a dbt model, and its table a `ref`.
    levels: Labels = ()
    loss: str | None = None
    sphere: "SphereCode | None" = None  # If the plan is a circle's or a sphere's linear form.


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
    LANGUAGE: str
    SUFFIXES: tuple[str, ...]  # Of its files, the usual one first.
    OPTIONS: tuple[str, ...]  # The fields of Options that a user may set for it.
    FITS: tuple[str, ...]  # Which of bounds, categories, loss and splines its code can take.
    PROMISES_ONLY_DIGITS: bool  # Whether it keeps `digits` honest, but lacks the precision for the accuracy promise.

    def source(self, plan: Plan, options: Options) -> str: ...

    def runner(self, plan: Plan, source: str, options: Options) -> Runner: ...


@runtime_checkable
class Loader(Protocol):
    """A target whose code Python can import."""

    def load(self, source: str) -> ModuleType: ...


@runtime_checkable
class WithFewExtras(Protocol):
    """A target that has only some of what `--with` can add to Python."""

    EXTRAS: tuple[str, ...]


@runtime_checkable
class Adviser(Protocol):
    """A target that has something to tell the user about code that passed its check."""

    def notes(self, plan: Plan, source: str, options: Options) -> list[str]: ...


@runtime_checkable
class GridWriter(Protocol):
    """A target that also writes a fixed grid's dot product, by a template in grid/."""

    def grid_printer(self, measured: str, options: Options) -> Printer: ...

    def grid_source(self, **context: Any) -> str: ...

    def grid_coefficients(self, source: str, options: Options, values: Array, count: int) -> Array:
        """Runs the code on each row of measured values, and gives a row of coefficients."""


@runtime_checkable
class Exporter(Protocol):
    """A target that also writes a finished fit, by the template export/curve + its usual suffix."""

    LANGUAGE: str
    SUFFIXES: tuple[str, ...]
    OPTIONS: tuple[str, ...]
    TAKES_TEXT: bool  # Whether a category's level can be given as its label.

    def curve_printer(self, arguments: tuple[str, ...], name: str, precision: str) -> tuple[Printer, str]:
        """With the identifier that the function gets for this name."""

    def curve_values(self, source: str, function: str, points: Mapping[str, Array], precision: str) -> Array:
        """Runs the function. The inputs come by their names in the model, in the order of its arguments."""


NAMES = sorted((module.name for module in iter_modules(__path__)), key=lambda name: name != "numpy")
_FLAGS = {
    "name": "--name",
    "precision": "--precision",
    "table": "--table",
    "by": "--by",
    "weights": "--weights",
    "dbt": "--dbt",
}


def all_targets() -> Iterator[tuple[str, Target]]:
    return ((name, target_named(name)) for name in NAMES)


def refuse_foreign(target: Target | Exporter, options: Options) -> None:
    for extra in options.extras:
        if not _has_extra(target, extra):
            owners = " or ".join(name for name, each in all_targets() if _has_extra(each, extra))
            raise LsqError(f"--with {extra} does not go with {target.LANGUAGE}. It is for the target {owners}.")
    for field, flag in _FLAGS.items():
        if field not in target.OPTIONS and getattr(options, field) != getattr(Options, field):
            owners = " or ".join(name for name, each in all_targets() if field in each.OPTIONS)
            raise LsqError(f"{flag} does not go with {target.LANGUAGE}. It is for the target {owners}.")


def _has_extra(target: Target | Exporter, extra: str) -> bool:
    return extra in target.EXTRAS if isinstance(target, WithFewExtras) else "extras" in target.OPTIONS


def target_named(name: str) -> Target:
    if name not in NAMES:
        raise LsqError(f"There is no target {name}. Choose from {', '.join(NAMES)}.")
    return cast(Target, import_module(f"{__name__}.{name}"))


def target_for(file: Path | None, name: str | None) -> str:
    """The one that is named, or else the one that the file's suffix shows, or else numpy. The file must suit it."""
    suffix = file.suffix.lower() if file else ".py"
    name = name or next((each for each, target in all_targets() if suffix in target.SUFFIXES), "numpy")
    target = target_named(name)
    check_extension(file, target.LANGUAGE, *target.SUFFIXES)
    return name
