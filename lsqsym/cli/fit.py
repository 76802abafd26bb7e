"""lsqsym fit"""

import json
from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.options import Coefficients, Const, ModelText, Output, constants_of, reads_data
from lsqsym.cli.output import check_outputs, write


@reads_data
def fit(
    model: ModelText,
    data: Annotated[list[str], Argument(metavar="DATA...", help="CSV, text, Excel or Parquet files, or - for input.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    exact: Annotated[bool, Option("--exact", help="Also solve in fractions, from the decimals as written.")] = False,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="Weights, which multiply squared residuals.")] = None,
    sigma: Annotated[str | None, Option(metavar="COLUMN", help="Absolute error bars.")] = None,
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

    check_outputs([output], data)
    roles: dict[str, Any] = {"coefficients": coefficients, "constants": constants_of(const)}
    result = fits.fit(model, data, weights=weights, sigma=sigma, exact=exact, engine=engine, **roles, **reading)
    write(json.dumps(result.to_dict(), indent=2 if as_json else None) + "\n", output)
