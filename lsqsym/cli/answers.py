"""What `fit` and `predict` both write of one fit."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsqsym.cli.output import format_of, note
from lsqsym.errors import LsqError
from lsqsym.writing import Content

if TYPE_CHECKING:
    from lsqsym.fitting import Result
    from lsqsym.fitting.systems.joint import JointResult
    from lsqsym.tables import Table


@dataclass(frozen=True)
class Answers:
    """Options that make no sense together are refused before any work."""

    points: str | None
    solve: str | None
    replicates: int | None
    plot: Path | None
    log: str | None
    export: Path | None
    precision: str
    no_check: bool
    output: Path | None

    def __post_init__(self) -> None:
        if not self.points and (self.solve or self.replicates is not None):
            raise LsqError("--solve and --replicates are for a file of new points. Name one, or leave them out.")
        is_page = self.output and self.output.suffix.lower() in (".html", ".htm")
        if self.log is not None and not (self.plot or is_page):
            raise LsqError("--log is for --plot, or for the plot in an HTML report. Leave it out.")
        if self.precision != "double" and not self.export:
            raise LsqError("--precision is for the function that --export writes. The fit itself is always precise.")
        if self.plot:
            format_of(self.plot, "A plot")
        if self.points:
            _require_file(self.points)

    def files(self, fit: "Result", new: "Table | None", kind: str) -> dict[Path | None, Content]:
        from lsqsym.api import export
        from lsqsym.fitting.systems.joint import JointResult
        from lsqsym.render.predictions import predictions_of
        from lsqsym.render.report_files import report_file

        if isinstance(fit, JointResult):
            return self._of_system(fit, new, kind)
        files: dict[Path | None, Content] = {}
        predictions = predictions_of(fit, new, self.replicates, self.solve) if new else None
        if self.plot:
            from lsqsym.render import figures, fit_plots

            files[self.plot] = figures.saved(lambda: fit_plots.figure(fit, self.log), format_of(self.plot, "A plot"))
        if self.export:
            files[self.export] = export(fit, self.export.name, precision=self.precision, check=not self.no_check)
        if predictions and kind in ("csv", "json"):  # These have no place for notes.
            for line in predictions.notes:
                note(line)
        return files | {self.output: report_file(fit, kind, predictions, console=self.output is None, log=self.log)}

    def _of_system(self, fit: "JointResult", new: "Table | None", kind: str) -> dict[Path | None, Content]:
        from lsqsym.fitting import needs
        from lsqsym.render.system_files import system_predictions, system_report

        if self.export:
            needs.refuse_with_several_equations(needs.EXPORT)
        files: dict[Path | None, Content] = {}
        predictions = system_predictions(fit, new, self.replicates, self.solve) if new else None
        if self.plot or self.log:
            from lsqsym.render import figures, system_plots

            system_plots.refuse_log(fit, self.log)
            if self.plot:
                files[self.plot] = figures.saved(
                    lambda: system_plots.figure(fit, self.log), format_of(self.plot, "A plot")
                )
        if predictions and kind in ("csv", "json"):
            for line in predictions.notes:
                note(line)
        return files | {self.output: system_report(fit, kind, predictions, console=self.output is None, log=self.log)}


def new_points(path: str | None, fit: "Result", reading: dict[str, Any]) -> "Table | None":
    from lsqsym.tables import ReadOptions, open_table

    return open_table(path, ReadOptions(**reading, sought=fit.model.variables, new_points=True)) if path else None


def _require_file(path: str) -> None:
    """New points are read after the fit, which may take long."""
    from lsqsym.tables.streams import open_stream

    if path == "-" or Path(path).expanduser().exists():
        return
    if "=" in path:
        raise LsqError(f"New points come in a file, with a column for each variable. There is no file {path}.")
    open_stream(path)  # It words the refusal.
