"""Spells out what a writer left to the reader.

Each rule rewrites the text and says so, or refuses it with the text to paste. No rule touches a column, a name in
backticks, or a name that the user has declared.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from lsqsym.model import syntax
from lsqsym.model.notation import plain_equations
from lsqsym.model.shorthand import calls, indices, marks, other_rows, products, residuals, sides
from lsqsym.model.shorthand.draft import Draft


class Rule(NamedTuple):
    """The manual prints all but `apply`."""

    name: str
    written: str
    read: str
    meaning: str
    apply: Callable[[Draft], None]


# In the order in which they are applied.
RULES = (
    Rule(
        "Sides",
        "a*x + b*y = 1",
        "1 = a*x + b*y",
        "A number, or a lone column or y, goes to the left",
        sides.put_measurement_left,
    ),
    Rule(
        "Arguments",
        "v(S) = V*S/(K + S)",
        "v = V*S/(K + S)",
        "Names in brackets on the left are variables, if the right side has them",
        sides.take_arguments,
    ),
    Rule(
        "Inverse or product",
        "y = b*asin(x)",
        "y = b*asin(x)",
        "`asin` is the inverse sine. With no coefficient, in a model with no `*`, it is queried",
        calls.query_inverse,
    ),
    Rule(
        "Hat",
        "ŷ = a + b̂*x",
        "y = a + b*x",
        "A hat marks an estimate, and is dropped",
        marks.drop_hats,
    ),
    Rule(
        "Error term",
        "y = b*x + ε",
        "y = b*x",
        "A last, lone `ε`, `eps`, `epsilon`, `error` or `noise` is the residual. So is `e` or `u` with an index",
        residuals.drop_error_term,
    ),
    Rule(
        "Index",
        "y_it = a_i + b*x_it + c*y_{i,t-1}",
        "y = a[i] + b*x + c*lag(y, 1, i)",
        "The left side's last index numbers the rows, an earlier one is a category, and `t-1` is a lag. "
        "An index is i, j, k, n or t. Where the left side has none, only the i of x, and a column's i or t, is one. "
        "A coefficient, as in `mu_k*N`, keeps its subscript",
        indices.read_indices,
    ),
    Rule(
        "Bar",
        "y = a + b*(x - x̄)",
        "y = a + b*(x - mean(x))",
        "`x̄` is the mean of x. So is `xbar` or `x_bar`, beside an x",
        marks.read_bars,
    ),
    Rule(
        "Call without brackets",
        "y = a sin 2x + b ln³(x)",
        "y = a*sin(2*x) + b*log(x)^3",
        "The argument ends at the next sign or function",
        calls.bracket_arguments,
    ),
    Rule(
        "Joined names",
        "y = mx + b1x^2 + c cosx",
        "y = m*x + b1*x^2 + c*cos(x)",
        "One letter, perhaps numbered, in a coefficient's place, and then variables or a call. `ab^x` is `a*b^x`. "
        "`slope` and `vx*t` stay whole, and so does `mu` beside `b*u`",
        products.split_joined_names,
    ),
    Rule(
        "Euler's number",
        "y = Ae^-kt",
        "y = A*exp(-k*t)",
        "`e` is Euler's number where its power holds a name",
        calls.read_powers_of_e,
    ),
    Rule(
        "Last e",
        "y = a*x + e",
        "y = a*x",
        "A last, lone `e` or `u` is the residual. With no other constant, `u` is one, and so is `e` beside a `d`",
        residuals.drop_last_letter,
    ),
    Rule(
        "Column",
        "σ = a + b*x_1",
        "sigma = a + b*x1",
        "A Greek letter is the column that spells it, and `x_1` is the column x1",
        sides.use_columns,
    ),
    Rule(
        "Bracket after a name",
        "y = a(x - 1) + b*f(x)",
        "y = a*(x - 1) + b*f(x)",
        "A coefficient or a variable multiplies the bracket. Any other letter is an unknown function",
        calls.read_brackets,
    ),
    Rule(
        "Output",
        "f(x) = a*x + b",
        "y = a*x + b",
        "With data, `f` is the only other column",
        sides.name_the_output,
    ),
    Rule(
        "Lag",
        "y = a + b*lag(y)",
        "y = a + b*lag(y, 1)",
        "`lag(y, 2)` is y two rows before, and `lag(y, 2, g)` counts within each group of g. Reports call it `y_lag2`",
        other_rows.name_lags,
    ),
    Rule(
        "Mean",
        "y = a + b*(log(x) - mean(log(x)))",
        "y = a + b*(log(x) - mean(log(x)))",
        "The weighted mean over the fitted rows. Reports call it `log_x_mean`",
        other_rows.name_means,
    ),
)


def spelled_out(
    text: str, headers: Sequence[str] | None = None, declared: Collection[str] = (), variables: Sequence[str] = ()
) -> Draft:
    draft = Draft(plain_equations(syntax.model_text(text)), headers, declared, variables)
    for rule in RULES:
        rule.apply(draft)
        draft.make_edits()
    return draft


def names_in(text: str, headers: Sequence[str], declared: Collection[str]) -> list[str]:
    """The names that a model uses, whatever their roles."""
    draft = spelled_out(text, headers or None, declared)
    return [*draft.names, *(lag.column for lag in draft.lags)]
