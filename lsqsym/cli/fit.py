"""lsqsym fit"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.options import Coefficients, Const, ModelText, Output, constants_of, reads_data
from lsqsym.cli.output import check_outputs, write

AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="Weights, which multiply squared residuals.")]
Sigma = Annotated[str | None, Option(metavar="COLUMN", help="Absolute error bars.")]

# How values are written holds for a file of new points too. The layout of the data's file does not.
_SPELLING = ("missing", "decimal", "encoding", "date_order")


@reads_data
def fit(
    model: ModelText,
    data: Annotated[list[str], Argument(metavar="DATA...", help="CSV, text, Excel or Parquet files, or - for input.")],
    as_json: AsJson = False,
    exact: Annotated[bool, Option("--exact", help="Also solve in fractions, from the decimals as written.")] = False,
    weights: Weights = None,
    sigma: Sigma = None,
    errors: Annotated[
        str, Option(metavar="KIND", help="classical, robust, hc0 to hc3, or for autocorrelation hac or hac:LAGS.")
    ] = "classical",
    level: Annotated[float, Option(metavar="P", help="The level of the intervals.")] = 0.95,
    subject_to: Annotated[list[str] | None, Option(metavar='"a + b = 1"', help="A linear constraint.")] = None,
    ridge: Annotated[float | None, Option(metavar="VALUE", help="Penalise the squares of the coefficients.")] = None,
    report: Annotated[list[str] | None, Option(metavar='"A = a/b"', help="A derived quantity, with its error.")] = None,
    predict: Annotated[str | None, Option(metavar="FILE", help="New points. With -o FILE.csv, a table alone.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the fit: .png, .svg or .pdf.")] = None,
    residuals: Annotated[Path | None, Option(metavar="FILE", help="Write each row's residual and leverage.")] = None,
    engine: Annotated[str | None, Option(metavar="numpy|numba", help="By default, the quicker one.")] = None,
    coefficients: Coefficients = None,
    const: Const = None,
    output: Output = None,
    **reading: Any,
) -> None:
    """Fit a model to data, with the code that generate writes.

    \b
    Example:
      lsqsym fit "y = a + b*x + c*x^2" examples/quadratic.csv
    """
    from lsqsym.api import fits
    from lsqsym.render import report_files
    from lsqsym.render.progress import progress_bar
    from lsqsym.tables import ReadOptions, open_table

    check_outputs([output, plot, residuals], [*data, predict])
    kind = report_files.report_format(output, as_json, predicting=predict is not None)
    picture = plot and report_files.plot_format(plot)
    new = predict and open_table(predict, ReadOptions(**{key: reading[key] for key in _SPELLING if key in reading}))
    with progress_bar("Fitting") as progress:
        result = fits.fit(
            model,
            data,
            weights=weights,
            sigma=sigma,
            exact=exact,
            engine=engine,
            errors=errors,
            level=level,
            report=report,
            progress=progress,
            subject_to=subject_to,
            ridge=ridge,
            coefficients=coefficients,
            constants=constants_of(const),
            **reading,
        )
    # Everything is made before anything is written, so that an error or Ctrl-C leaves no file.
    files: dict[Path | None, str | bytes] = {}
    predictions = report_files.predictions_of(result, new) if new else None
    if picture:
        from lsqsym.render import fit_plots

        files[plot] = fit_plots.plot(result, picture)
    if residuals:
        files[residuals] = report_files.residuals_csv(result)
    files[output] = report_files.report(result, kind, predictions, console=output is None)
    for path, content in files.items():
        write(content, path)
