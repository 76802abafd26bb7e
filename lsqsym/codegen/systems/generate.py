"""Several equations → checked source, or an imported module."""

from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING

from lsqsym.codegen.generate import Generated
from lsqsym.codegen.systems.plan import SystemPlan, system_plan_of
from lsqsym.codegen.systems.protocol import SystemAdviser, SystemWriter
from lsqsym.codegen.targets import Loader, Options, all_targets, target_named
from lsqsym.errors import LsqError
from lsqsym.model import Model, quoted

if TYPE_CHECKING:
    from lsqsym.codegen.checking.samples import Rows

ONE_AT_A_TIME = "If they share no coefficient, generate each equation by itself."


def generate_system(
    model: Model, target_name: str, options: Options, data: "Rows | None" = None, *, checked: bool = True
) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with independent solves."""
    from lsqsym.codegen.checking.linear import Promise
    from lsqsym.codegen.checking.systems import check_system

    writer = _writer_named(target_name)
    plan = _plan_of(model)
    source = writer.system_source(plan, options)
    if not checked:
        return Generated(model, source, [])
    in_doubles = options.precision == "double"
    is_precise = in_doubles and not target_named(target_name).PROMISES_ONLY_DIGITS
    agreements = check_system(
        model,
        writer.system_runner(plan, source, options),
        data,
        promise=Promise.AS_QR if is_precise else Promise.ONLY_DIGITS,
        in_doubles=in_doubles,
        weighs_each=writer.WEIGHS_EACH_EQUATION,
    )
    notes = writer.system_notes(plan, source, options) if isinstance(writer, SystemAdviser) else []
    return Generated(model, source, agreements, notes)


def linked_system_source(model: Model, target_name: str) -> str:
    return _writer_named(target_name).system_source(_plan_of(model), Options(linked=True))


@lru_cache(maxsize=64)
def load_system(model: Model, target_name: str) -> ModuleType:
    """The code that `generate_system` gives, imported."""
    target = target_named(target_name)
    if not isinstance(target, Loader):
        raise LsqError(f"Code for the target {target_name} is not Python, so it cannot be loaded. Use generate.")
    return target.load(linked_system_source(model, target_name))


def _writer_named(name: str) -> SystemWriter:
    target = target_named(name)
    if not isinstance(target, SystemWriter):
        owners = " or ".join(name for name, each in all_targets() if isinstance(each, SystemWriter))
        raise LsqError(f"The target {name} cannot take several equations. Use --target {owners}. {ONE_AT_A_TIME}")
    return target


def _plan_of(model: Model) -> SystemPlan:
    refuse_unplanned(model)
    return system_plan_of(model)


def refuse_unplanned(model: Model) -> None:
    """The plan is for plain linear equations, and would ignore the rest in silence."""
    if not model.variables:
        raise LsqError(
            "Observation equations that hold their own numbers have no rows for generated code to read. "
            "Solve them with lsqsym fit."
        )
    if model.searched:
        name = quoted(model.searched[0])
        raise LsqError(
            f"The equations are not linear in {name}, and code for several cannot search. "
            f"To make it an argument of the code, give --const {name}."
        )
    if model.is_restricted:
        raise LsqError(f"Code for several equations cannot take a constraint or a ridge. {ONE_AT_A_TIME}")
    if any(equation.has_categories_or_splines for equation in model.equations):
        raise LsqError(f"Code for several equations cannot take a category or a spline. {ONE_AT_A_TIME}")
