"""lsqsym compare"""

from typing import Annotated, Any

from typer import Argument

from lsqsym.cli.options import AsJson, Output, fits_data
from lsqsym.cli.output import check_outputs, format_of, write


@fits_data
def compare(
    data: Annotated[str, Argument(metavar="DATA", help="A CSV, text, Excel or Parquet file, or - for input.")],
    models: Annotated[list[str], Argument(metavar="MODEL MODEL...", help="Models with the same left side.")],
    as_json: AsJson = False,
    output: Output = None,
    **options: Any,
) -> None:
    """Rank models on the same rows, with F tests for nested ones.

    \b
    Example:
      lsqsym compare examples/quadratic.csv "y = a + b*x" "y = [poly(x, 2)]"
    """
    from lsqsym.api import fits
    from lsqsym.render.report_files import report

    check_outputs([output], [data])
    kind = format_of(output, "A comparison", as_json=as_json)
    comparison = fits.compare(data, models, **options)
    write({output: report(comparison, kind, console=output is None)})
