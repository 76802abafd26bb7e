"""lsqsym generate"""

from typing import Annotated, Any

from typer import Option

from lsqsym.cli.options import Coefficients, Const, ModelText, Output, constants_of, reads_data
from lsqsym.cli.output import check_outputs, note, write


@reads_data
def generate(
    model: ModelText,
    target: Annotated[str, Option(metavar="numpy|numba|c", help="The kind of code.")] = "numpy",
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The prefix of every name in C.")] = None,
    precision: Annotated[str, Option(metavar="double|float", help="For C: float uses no doubles.")] = "double",
    check_on: Annotated[str | None, Option(metavar="DATA", help="Check on this data, not on made-up rows.")] = None,
    no_check: Annotated[bool, Option("--no-check", help="Skip the check, as when there is no C compiler.")] = False,
    coefficients: Coefficients = None,
    const: Const = None,
    output: Output = None,
    **reading: Any,
) -> None:
    """Write a fitting function for one model, checked against independent solves.

    \b
    Example:
      lsqsym generate "y = a + b*x + c*x^2" -o quadratic.py
    """
    from lsqsym.api.code import generate_checked
    from lsqsym.codegen import Options

    check_outputs([output], [check_on])
    roles: dict[str, Any] = {"coefficients": coefficients, "constants": constants_of(const)}
    generated = generate_checked(model, target, Options(name, precision), check_on, not no_check, **roles, **reading)
    note(generated.model.roles)
    note("The check passed:" if generated.agreements else "The code was not checked.")
    for agreement in generated.agreements:
        note(f"  {agreement}")
    write(generated.source.encode(), output)
