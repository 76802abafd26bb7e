"""Rules for what stands on the left, and for the columns that names stand for."""

from collections.abc import Sequence

from lsqsym.model import syntax
from lsqsym.model.expressions import instead_of_call
from lsqsym.model.shorthand.draft import Draft, Equation, Use, lone_name, terms_of
from lsqsym.model.syntax import is_rule, node_children
from lsqsym.naming import find_name


def put_measurement_left(draft: Draft) -> None:
    for equation in draft.equations:
        if is_rule(equation.right, "basis") or not equation.on_left:
            continue
        alone = syntax.name_of(token) if (token := lone_name(equation.right)) else None
        is_measured = alone is not None and (draft.is_column(alone) or (draft.headers is None and alone == "y"))
        if not equation.on_right:
            _swap(draft, equation)
        elif is_measured and not lone_name(equation.left):
            _swap(draft, equation)
            draft.tell(f"{alone} is the side that is fitted")


def _swap(draft: Draft, equation: Equation) -> None:
    left, right = syntax.span(equation.left), syntax.span(equation.right)
    draft.replace(left, draft.at(right))
    draft.replace(right, draft.at(left))


def take_arguments(draft: Draft) -> None:
    for equation in draft.equations:
        if len(terms_of(equation.left)) != 1 or not equation.on_left:
            continue
        function = equation.on_left[0]
        if function.earlier or function.exponent or function.is_inner or len(function.later) != 1:
            continue
        operator, _, bracket = function.later[0]
        listed = [*map(lone_name, node_children(bracket) if is_rule(bracket, "arguments") else [bracket])]
        if not operator and syntax.is_bracket(bracket) and all(listed):
            arguments = [str(syntax.name_of(token)) for token in filter(None, listed)]
            _require_inputs(draft, equation, function, arguments)
            draft.arguments += arguments
            draft.replace(syntax.span(bracket), "")


def _require_inputs(draft: Draft, equation: Equation, output: Use, arguments: Sequence[str]) -> None:
    """The p of logit(p) = a + b*x is no input. It is what was measured, inside a function that the language lacks."""
    # An input may be part of a joined name, as in mx.
    unused = {name for name in arguments if not any(name in use.name for use in equation.on_right)}
    if not unused or draft.is_known(output.name) or (len(output.name) == 1 and unused <= {"x", "t"}):
        return
    message = f"{output.name} is not a function, and the right side does not depend on {min(unused)}."
    raise draft.error(output.span, f"{message} Write out its formula. {instead_of_call(output.name)}")


def use_columns(draft: Draft) -> None:
    for use in filter(draft.is_open, draft.uses):
        if column := draft.known_spelling(use.name):
            draft.replace(use.span, column, f"{use.name} is {column}")
    draft.arguments = [draft.known_spelling(name) or name for name in draft.arguments]


def name_the_output(draft: Draft) -> None:
    if not (draft.arguments and draft.headers and len(draft.equations) == 1):
        return
    output, *inputs = draft.uses
    others = {*draft.headers} - {find_name(use.name, draft.headers) for use in inputs}
    if len(others) == 1 and not draft.is_known(output.name):
        column = syntax.quoted(others.pop())
        draft.replace(output.span, column, f"{output.name} is the column {column}")
