"""Exporting a finished fit."""

from pathlib import PurePath

from lsqsym.fitting import Result, needs
from lsqsym.fitting.spheres.result import SphereResult


def export(result: Result, file_name: str, *, precision: str = "double", check: bool = True) -> str:
    """A finished fit as a small function in the language of the file's name, checked against `predict`."""
    from lsqsym.codegen.borrowed import meaning_of
    from lsqsym.codegen.export import FITTED, Clock, Finished, Undoing, export
    from lsqsym.fitting.answers.inversion import undoing
    from lsqsym.fitting.written import splines_of, written_curve

    if result.model.equations:
        needs.refuse_with_several_equations(needs.EXPORT)
    if isinstance(result, SphereResult):
        result.refuse("an exported function")
    axes = result.time_axes
    notes = [f"{name} is in {axis.describe()}." for name, axis in axes.items()]
    notes += map(meaning_of, result.model.lags)
    clocks = {name: Clock(axis.origin, axis.seconds) for name, axis in axes.items()}
    variable = result.model.left_variable
    formula = variable and undoing(result, variable, result.points, FITTED)
    back = Undoing(variable, formula) if variable and formula is not None else None
    splines = [*splines_of(result)] if result.model.splines else []
    finished = Finished(
        result.model, written_curve(result), result.n, result.points, notes, clocks, back, result.levels, splines
    )
    return export(finished, PurePath(file_name), precision=precision, check=check)
