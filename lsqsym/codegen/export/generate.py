"""Takes a finished fit through its source and its check."""

from pathlib import PurePath

from lsqsym.codegen.checking.samples import Rows
from lsqsym.codegen.export.finished import Finished
from lsqsym.codegen.export.source import ExportWriter
from lsqsym.codegen.targets import Exporter, Options, all_targets, refuse_foreign
from lsqsym.errors import LsqError


def export(fit: Finished, file: PurePath, *, precision: str = "double", check: bool = True) -> str:
    """The source of a function that gives the curve, and of one more that undoes a left side such as 1/T.

    Raises CheckError, and so gives no source, if it disagrees with the fit.
    """
    from lsqsym.codegen.checking.export import Values, check_export

    target = _exporter(file.suffix.lower())
    refuse_foreign(target, Options(precision=precision))
    writer = ExportWriter(fit, target, file, precision)
    if not check and precision == "float":
        raise LsqError("Only the check can tell whether floats are good enough for this fit. Export it in doubles.")
    if not check:
        return writer.source("It was not checked.")
    source = writer.source()

    def run(points: Rows) -> Values:
        given = writer.arguments(points)
        fitted = target.curve_values(source, writer.function, given, precision)
        if writer.undoing_function is None:
            return Values(fitted, None)
        return Values(fitted, target.curve_values(source, writer.undoing_function, given, precision))

    found = check_export(fit, run, precision)
    if precision == "float":
        return writer.source(
            f"In floats it is within {found.largest_error:.2g} of the fit, at {found.rows:,} points of the data."
        )
    return source


def _exporter(suffix: str) -> Exporter:
    exporters = [target for _, target in all_targets() if isinstance(target, Exporter)]
    for target in exporters:
        if suffix in target.SUFFIXES:
            return target
    usual = " or ".join(target.SUFFIXES[0] for target in exporters)
    raise LsqError(f"The name of an exported fit's file gives its language, so it must end in {usual}.")
