"""A model → checked source, or an imported module."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING

from lsqsym.codegen.plan import plan_of
from lsqsym.codegen.targets import Adviser, Loader, Options, target_named
from lsqsym.errors import LsqError
from lsqsym.model import Model

if TYPE_CHECKING:
    from lsqsym.codegen.check import Agreement
    from lsqsym.codegen.samples import Rows

FOR_LIBRARY = Options(extras=("accumulator", "exact"), for_library=True)


@dataclass(frozen=True)
class Generated:
    model: Model
    source: str
    agreements: "list[Agreement]"
    notes: Sequence[str] = ()


def generate(
    model: Model, target_name: str, options: Options, data: "Rows | None" = None, *, checked: bool = True
) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with independent solves."""
    from lsqsym.codegen.check import check

    target, plan = target_named(target_name), plan_of(model)
    source = target.source(plan, options)
    if not checked:
        return Generated(model, source, [])
    run = target.runner(plan, source, options)
    in_doubles = options.precision == "double"
    promised = in_doubles and not target.PROMISES_ONLY_DIGITS
    agreements = check(model, run, data, promised=promised, in_doubles=in_doubles)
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
