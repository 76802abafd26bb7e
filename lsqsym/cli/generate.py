"""lsqsym generate"""

from typing import Annotated, Any

from typer import Option

from lsqsym.cli.options import (
    Coefficients,
    Const,
    Levels,
    Loss,
    ModelText,
    NoCheck,
    Output,
    Precision,
    Search,
    SubjectTo,
    Variables,
    constants_of,
    reads_data,
)
from lsqsym.cli.output import check_outputs, note, write


@reads_data
def generate(
    model: ModelText,
    target: Annotated[
        str | None, Option(metavar="numpy|numba|c|js|sql", help="By default the file's, or numpy.")
    ] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The prefix of every name in C.")] = None,
    precision: Precision = "double",
    check_on: Annotated[str | None, Option(metavar="DATA", help="Check on this data, not on made-up rows.")] = None,
    no_check: NoCheck = False,
    subject_to: SubjectTo = None,
    ridge: Annotated[bool, Option("--ridge", help="Make a ridge penalty an argument of the code.")] = False,
    levels: Levels = None,
    loss: Loss = None,
    search: Search = None,
    grid: Annotated[list[str] | None, Option(metavar="x=-3:3", help="Fixed inputs: write a dot product.")] = None,
    extras: Annotated[
        list[str] | None,
        Option("--with", metavar="EXTRA,…", help="exact, or for Python batch, series, accumulator, tests."),
    ] = None,
    template: Annotated[str | None, Option(metavar="FILE", help="Your own Jinja template, for any language.")] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="For SQL: the table to fit.")] = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="For SQL: one fit for each group.")] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="For SQL: the column of weights.")] = None,
    dbt: Annotated[bool, Option("--dbt", help="For SQL: write a dbt model, whose table is a ref.")] = False,
    variables: Variables = None,
    coefficients: Coefficients = None,
    const: Const = None,
    output: Output = None,
    **reading: Any,
) -> None:
    """Write a fitting function for one model, checked against independent solves.

    \b
    Examples:
      lsqsym generate "y = a + b*x + c*x^2" -o quadratic.py
      lsqsym generate "1/T = A + B*log(R) + C*log(R)^3" --precision float --name ntc -o ntc.h
    """
    from lsqsym.api.code import generated

    check_outputs([output], [check_on, template])
    made = generated(
        model,
        target,
        name=name,
        precision=precision,
        check_on=check_on,
        check=not no_check,
        coefficients=coefficients,
        constants=constants_of(const),
        subject_to=subject_to,
        ridge=ridge,
        levels=levels,
        loss=loss,
        search=search,
        grid=grid,
        extras=",".join(extras or ()),
        variables=variables,
        table=table,
        by=by,
        weights=weights,
        template=template,
        dbt=dbt,
        output=output,
        **reading,
    )
    note(made.model.roles)
    note("The check passed:" if made.agreements else "The code was not checked.")
    for agreement in made.agreements:
        note(f"  {agreement}")
    if check_on and made.agreements:
        note(f"The largest error in a fitted value is {made.agreements[0].largest_error:.2g}.")
    for line in made.notes:
        note(line)
    check_outputs(made.files, [check_on, template])
    write({path: text.encode() for path, text in [(output, made.source), *made.files.items()]})
