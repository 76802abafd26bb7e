"""A model → checked source, or an imported module."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from lsqsym.codegen.plan import plan_of
from lsqsym.codegen.python.loading import other_runners
from lsqsym.codegen.targets import Adviser, Loader, Options, target_named
from lsqsym.errors import LsqError
from lsqsym.model import Model

if TYPE_CHECKING:
    from lsqsym.codegen.checking.harness import Agreement
    from lsqsym.codegen.checking.samples import Rows

FOR_LIBRARY = Options(extras=("accumulator", "exact"), for_library=True)


@dataclass(frozen=True)
class Generated:
    model: Model
    source: str
    agreements: "list[Agreement]"
    notes: Sequence[str] = ()
    files: Mapping[Path, str] = field(default_factory=dict)  # What belongs beside the source.


def generate(
    model: Model, target_name: str, options: Options, data: "Rows | None" = None, *, checked: bool = True
) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with independent solves."""
    from lsqsym.codegen.checking.linear import Promise, check

    target, plan = target_named(target_name), plan_of(model)
    source = target.source(plan, options)
    if not checked:
        return Generated(model, source, [])
    run = target.runner(plan, source, options)
    in_doubles = options.precision == "double"
    promise = Promise.EXACT
    if target.PROMISES_ONLY_DIGITS or not in_doubles:
        promise = Promise.ONLY_DIGITS
    elif "extras" in target.OPTIONS and "exact" not in options.extras:
        promise = Promise.AS_QR
    others = other_runners(plan, target.load(source), options) if isinstance(target, Loader) else {}
    agreements = check(model, run, data, promise=promise, in_doubles=in_doubles, others=others)
    notes = target.notes(plan, source, options) if isinstance(target, Adviser) else []
    return Generated(model, source, agreements, notes)


def linked_source(model: Model, target_name: str, options: Options = FOR_LIBRARY) -> str:
    return target_named(target_name).source(plan_of(model), replace(options, linked=True))


@lru_cache(maxsize=64)
def load(model: Model, target_name: str, options: Options = FOR_LIBRARY) -> ModuleType:
    """The code that `generate` gives, imported."""
    target = target_named(target_name)
    if not isinstance(target, Loader):
        raise LsqError(f"Code for the target {target_name} is not Python, so it cannot be loaded. Use generate.")
    return target.load(linked_source(model, target_name, options))
