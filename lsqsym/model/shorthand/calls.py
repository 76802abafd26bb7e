"""Rules for what is called: a function with no brackets, a power of e, and a bracket after a name."""

import re

from lark import Token

from lsqsym.errors import LsqError
from lsqsym.model import syntax
from lsqsym.model.functions import FUNCTIONS, SIGNATURES
from lsqsym.model.notation import GREEK
from lsqsym.model.shorthand.draft import Draft, Use, base_of, lone_name
from lsqsym.model.syntax import Node, is_rule, node_children
from lsqsym.naming import USUAL_VARIABLES

# These take one argument, and no word in a model is likely to be spelled like them.
SIMPLE_CALLS = [name for name in FUNCTIONS if name not in SIGNATURES and name != "step"]
_POWER_OF_CALL = re.compile(r"\s*(\^\s*\(?[2-9]\)?|[²³⁴-⁹])?")  # Not -1, which may mean the inverse.
_ONE_LETTER = re.compile(rf"(?:[^\W\d_]|{GREEK})(?:_?\d+|_\w)?")
_ROW_NEAR = re.compile(r"\(\s*([a-z])\s*(?:[-−]\s*([1-9]\d*))?\s*\)")  # Such as (t) or (t - 1).


def query_inverse(draft: Draft) -> None:
    inverse = re.search(r"[-+=]\s*(a(sin|cos|tan))\(", draft.text)
    could_be_product = "*" not in draft.text and "[" not in draft.text
    if inverse and could_be_product and not any(name.startswith("a") for name in draft.names):
        question = f"Is {inverse[1]} a product, or the inverse function?"
        raise draft.unclear(question, inverse.span(1), f"a*{inverse[2]}", f"arc{inverse[2]}")


def bracket_arguments(draft: Draft) -> None:
    """sin ω t is sin(ω t), and sin²(x) is sin(x)². Anything less clear is left for the grammar to refuse."""
    for use in draft.uses:
        if use.token not in SIMPLE_CALLS or not (argument := _argument_after(use)):
            continue
        power = draft.at((use.span[1], syntax.span(use.exponent)[1])) if use.exponent else ""
        if not _POWER_OF_CALL.fullmatch(power):
            continue
        start, end = syntax.span(argument[0])[0], syntax.span(argument[-1])[1]
        inside = draft.at((start, end))
        opening, closing = ("", "") if syntax.is_bracket(argument[0]) else ("(", ")")
        reading = f"{draft.at((use.span[0], end))} is {use.token}{opening}{inside}{closing}{power.strip()}"
        draft.replace((use.span[0], start), f"{use.token}{opening}", reading)
        draft.replace((end, end), f"{closing}{power}")


def _argument_after(function: Use) -> list[Node]:
    """One bracket, or else a factor and the names that follow it with no sign. Before a / its end is unclear."""
    run: list[Node] = []
    for operator, _, factor in function.later:
        if run and syntax.is_bracket(run[0]):
            break
        if operator == "DIVIDE":
            return []
        if operator or (run and base_of(factor) in (None, *FUNCTIONS)):
            break
        run.append(factor)
    return run


def read_powers_of_e(draft: Draft) -> None:
    for use in filter(draft.is_open, draft.uses):
        if use.name != "e" or not use.exponent:
            continue
        power = node_children(use.exponent)[-1]
        if use.later and isinstance(power, Token) and _may_go_on(draft, power, use.later[0].operator):
            raise _unclear_power(draft, use, use.exponent)
        if syntax.name_tokens(power):
            _write_exp(draft, use, use.exponent)


def _write_exp(draft: Draft, e: Use, exponent: Node) -> None:
    """Only the ends are edited, since the power may hold another e."""
    mark, signs, power = node_children(exponent)
    has_brackets = is_rule(power, "sum") and not node_children(signs)
    draft.replace((e.span[0], syntax.span(mark)[1]), "exp" if has_brackets else "exp(", "e is Euler's number")
    if not has_brackets:
        end = syntax.span(power)[1]
        draft.replace((end, end), ")")


def _may_go_on(draft: Draft, power: Token, operator: str) -> bool:
    """Whether the next factor may be meant for the power too, as in e^2x, e^-k*t and e^-t/2."""
    if power.type == "NUMBER":
        return not operator
    return power.type == "NAME" and (operator == "DIVIDE" or not _is_variable(draft, power))


def _unclear_power(draft: Draft, e: Use, exponent: Node) -> LsqError:
    start, middle = syntax.span(exponent)
    end = syntax.span(e.later[0].node)[1]
    power, following = draft.at((start, middle)).lstrip("^* "), draft.at((middle, end))
    choices = f"exp({power}{following})", f"exp({power}){following}"
    return draft.unclear("It is unclear where this power of e ends.", (e.span[0], end), *choices)


def read_brackets(draft: Draft) -> None:
    for use in draft.uses:
        if use.exponent or not use.later or use.later[0].operator or use.token in FUNCTIONS:
            continue
        factor = use.later[0].node
        bracket = node_children(factor)[0] if is_rule(factor, "raised") else factor
        if syntax.is_bracket(bracket):
            _read_bracket(draft, use, bracket)


def _read_bracket(draft: Draft, use: Use, bracket: Node) -> None:
    start, end = syntax.span(bracket)
    whole, inside = (use.span[0], end), draft.at((start, end))
    product = f"{use.token}*{inside}"
    touches = start == use.span[1]
    # Nobody brackets a lone name in order to multiply by it.
    lists_names = is_rule(bracket, "arguments") or lone_name(bracket) is not None

    if touches and draft.is_on_left(use):
        raise draft.unclear(f"Is {use.name}{inside} a product? As a function, it takes only names.", whole, product)
    if _is_variable(draft, use.name):
        if (touches or lists_names) and (row := _ROW_NEAR.fullmatch(inside)) and row[1] != use.name:
            value = f"lag({use.token}, {row[2]})" if row[2] else str(use.token)
            question = f"Is {use.name}{inside} a value of {use.name}, or a product?"
            raise draft.unclear(question, whole, value, product)
    elif not draft.is_open(use) or not _ONE_LETTER.fullmatch(use.name):
        return
    elif use.leads and not _is_in_basis(draft, use):
        if lists_names and use.name[0] in "fgh":
            question = f"Is {use.name} a coefficient, or an unknown function that lacks one?"
            letter = next(each for each in "cabkmpq" if each not in draft.names)
            choices = [product] if not is_rule(bracket, "arguments") else []
            raise draft.unclear(question, whole, *choices, f"{letter}*{use.name}{inside}")
    elif (touches or lists_names) and draft.headers is not None:
        question = (
            f"{use.name} is an unknown function, which only a derivation can take. To fit data, write out its "
            "formula, or put its values in a column."
        )
        if lists_names:
            raise draft.error(use.span, question)
        raise draft.unclear(f"{question} Or is it a number that multiplies the bracket?", whole, product)
    elif touches or lists_names:
        draft.replace((use.span[0], start), f"@{use.name}", f"{use.name} is an unknown function")
        return
    if lists_names:
        draft.tell(f"{use.name}{inside} is a product")


def _is_in_basis(draft: Draft, use: Use) -> bool:
    """There, no name is a coefficient."""
    bases = (syntax.span(each.right) for each in draft.equations if is_rule(each.right, "basis"))
    return any(start <= use.span[0] < end for start, end in bases)


def _is_variable(draft: Draft, name: str) -> bool:
    """As far as that shows before the roles are settled."""
    if draft.declared_variables or draft.headers is not None:
        return name in draft.declared_variables or draft.is_column(name)
    outputs = (use.name for equation in draft.equations for use in equation.on_left)
    return name in (*USUAL_VARIABLES, *draft.arguments, *draft.indexed, *outputs)
