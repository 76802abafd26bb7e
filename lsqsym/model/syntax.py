"""Model text → a syntax tree, with errors that point at their place."""

import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from lark import Lark, Token, Tree, UnexpectedEOF, UnexpectedInput, UnexpectedToken

from lsqsym.errors import LsqError, ModelTextError
from lsqsym.model import limits
from lsqsym.model.functions import FAMILIES, FUNCTIONS

Node = Tree[Token] | Token

OF_OTHER_ROWS = ("lag", "mean")
DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉⁰¹²³⁴⁵⁶⁷⁸⁹⁻−–", "01234567890123456789---")
_CONTEXT = 40
_DATE_OR_QUOTED = re.compile(r"`[^`]*`|(?<![\w.])((?:19|20)\d\d([-/])\d\d\2\d\d|\d\d?/\d\d?/(?:19|20)\d\d)(?![\d.])")


@cache
def _parser(for_conditions: bool) -> Lark:
    names = ["grammar", "conditions"] if for_conditions else ["grammar"]
    grammar = "".join(files("lsqsym.model").joinpath(f"{name}.lark").read_text("utf-8") for name in names)
    grammar += f"FUNCTION.2: /({'|'.join([*FUNCTIONS, *FAMILIES, *OF_OTHER_ROWS])})(?=\\s*\\()/"
    if for_conditions:  # A bracket may open a sum or a condition, which one token cannot tell.
        return Lark(grammar, parser="earley", lexer="basic", start="condition", propagate_positions=True)
    return Lark(grammar, parser="lalr", start=["equations", "formula"], propagate_positions=True)


def model_text(text: object) -> str:
    if not isinstance(text, str):
        raise LsqError(f'A model is text, such as "y = a + b*x", not {type(text).__name__}.')
    if len(text) > limits.CHARACTERS:
        raise LsqError(f"The model has {len(text):,} characters; the limit is {limits.CHARACTERS:,}.")
    return text


def parse(text: str, start: str) -> Tree[Token]:
    """Parse "equations", a lone "formula" or a "condition"."""
    dates = (found for found in _DATE_OR_QUOTED.finditer(model_text(text)) if found[1])
    if date := next((found for found in dates if start != "condition" or found[2] != "-"), None):
        mend = "Give the number of days since the first date, or since --time-origin. For arithmetic, add spaces."
        mend = "Write it as in 2024-03-04." if start == "condition" else mend
        raise pointing(text, date.start(), f"A formula cannot hold a date such as {date[1]}. {mend}")
    try:
        tree = _parser(start == "condition").parse(text, start=start)
    except UnexpectedInput as error:
        ended = isinstance(error, UnexpectedToken | UnexpectedEOF) and error.token.type in ("$END", "<EOF>")
        place = len(text.rstrip()) if ended else error.pos_in_stream or 0
        raise pointing(text, place, _complaint(text, place, start)) from None
    _check_nesting(text, tree)
    return tree


def sides_of(text: str) -> list[Node]:
    """The left and the right of a lone equation that is no basis."""
    first, *others = parse(text, "equations").children
    left, right = node_children(first)
    if others or is_rule(right, "basis"):
        raise LsqError("This is not one equation between two formulas.")
    return [left, right]


def _complaint(text: str, place: int, start: str) -> str:
    found = text[place : place + 1].strip()
    if start == "equations" and "=" not in text:
        return "A model is an equation, such as y = a + b*x."
    if start == "condition" and not re.search("[<>=≤≥≠]", text):
        return "A condition is a comparison, such as flag == 0."
    if found == "`":
        return "A name in backticks needs its closing backtick."
    if found == "\\":
        return "This LaTeX command has no meaning in a model."
    if found:
        return f"Unexpected {found!r}."
    for opening, closing in ("()", "[]"):
        if text.count(opening) > text.count(closing):
            return f"A closing {closing!r} is missing."
    return "The text ends too soon."


def _check_nesting(text: str, tree: Tree[Token]) -> None:
    pending = [(tree, -1)]
    while pending:
        node, depth = pending.pop()
        if depth > limits.NESTING:
            raise pointing(text, position(node), f"A model can be nested at most {limits.NESTING} levels deep.")
        pending += [
            (child, depth + (child.data in ("sum", "exponent", "any_of", "none_of")))
            for child in node.children
            if isinstance(child, Tree)
        ]


def position(node: Node) -> int:
    return (node.start_pos if isinstance(node, Token) else node.meta.start_pos) or 0


def span(node: Node) -> tuple[int, int]:
    """With any brackets around it."""
    if isinstance(node, Token):
        return node.start_pos or 0, node.end_pos or 0
    return vars(node.meta)["container_start_pos"], vars(node.meta)["container_end_pos"]


def pointing(text: str, place: int, message: str) -> ModelTextError:
    """An error that shows the text around `place`, with a caret under it."""
    first = max(0, place - _CONTEXT)
    excerpt = "".join(each if each.isprintable() else " " for each in text[first : place + _CONTEXT])
    return ModelTextError(f"{message} See character {place + 1}:\n    {excerpt}\n    {' ' * (place - first)}^")


def name_of(node: Node) -> str | None:
    """The name that a node spells, if it is one."""
    if isinstance(node, Tree):
        return None
    if node.type == "QUOTED":
        return node[1:-1].strip()
    return node.translate(DIGITS) if node.type == "NAME" and node != "pi" else None


def name_tokens(node: Node) -> list[Token]:
    """Every use of a name, in the order of the text."""
    if isinstance(node, Token):
        return [node] if name_of(node) is not None else []
    return [token for child in node.children for token in name_tokens(child)]


def leading_names(node: Node, inputs: Collection[str]) -> list[Token]:
    """The first plain factor of each term of a sum, but for the `inputs`. By the text, these are the coefficients."""
    found: list[Token] = []
    for product in (each for each in node_children(node) if is_rule(each, "product")):
        factors = [_without_index(factor.node) for factor in factors_of(product) if factor.operator != "DIVIDE"]
        names = [factor for factor in factors if isinstance(factor, Token) and name_of(factor) not in (None, *inputs)]
        brackets = [factor for factor in factors if is_rule(factor, "sum")]
        branches = [
            each for call in factors if node_children(call)[:1] == ["where"] for each in node_children(call)[2:]
        ]
        found += names[:1] or [name for inner in brackets[:1] or branches for name in leading_names(inner, inputs)]
    return found


def _without_index(node: Node) -> Node:
    return node_children(node)[0] if is_rule(node, "indexed") else node


def indices_in(node: Node) -> list[tuple[Token, str | None]]:
    """Every use of a name, with the category in brackets after it, if there is one."""
    if is_rule(node, "indexed"):
        name, category = name_tokens(node)
        return [(name, name_of(category))]
    if isinstance(node, Token):
        return [(token, None) for token in name_tokens(node)]
    return [use for child in node.children for use in indices_in(child)]


class Factor(NamedTuple):
    operator: str  # The one before it: TIMES, DIVIDE, or "" for none.
    sign: int
    node: Node


def factors_of(product: Node) -> list[Factor]:
    factors: list[Factor] = []
    operator, sign = "TIMES", 1
    for child in node_children(product):
        if isinstance(child, Token) and child.type in ("TIMES", "DIVIDE"):
            operator = child.type
        elif is_rule(child, "signs"):
            sign = sign_of(child)
        else:
            factors.append(Factor(operator, sign, child))
            operator, sign = "", 1
    return factors


def summands_of(total: Node) -> list[tuple[int, Node]]:
    """The products of a sum, each with its sign."""
    summands, sign = [], 1
    for child in node_children(total):
        if is_rule(child, "product"):
            summands.append((sign, child))
            sign = 1
        else:
            sign *= sign_of(child)
    return summands


def sign_of(node: Node) -> int:
    marks = [node] if isinstance(node, Token) else node.children
    return -1 if sum(mark != "+" for mark in marks) % 2 else 1


def is_rule(node: Node, rule: str) -> bool:
    return isinstance(node, Tree) and node.data == rule


def is_bracket(factor: Node) -> bool:
    return is_rule(factor, "sum") or is_rule(factor, "arguments")


def node_children(node: Node) -> list[Node]:
    return node.children if isinstance(node, Tree) else []


def quoted(name: str) -> str:
    """A name as the model language spells it."""
    plain = name != "pi" and name.isidentifier() and not re.search("[π₀-₉·]", name)
    return name if plain else f"`{name}`"
