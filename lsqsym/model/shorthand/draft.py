"""A model's text on its way through the rules, with each name's place in it."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lark import Token

from lsqsym.errors import LsqError, offering
from lsqsym.model import syntax
from lsqsym.model.borrowed import Lag
from lsqsym.model.syntax import Node, is_rule, node_children
from lsqsym.naming import folded

Span = tuple[int, int]

# The subscripts that can count rows or levels. Their order is fixed, so that the subscript of T_in is a word.
INDEX = "(?:(?=[ijkt])i?j?k?t?|n)"


class Use(NamedTuple):
    """A name in its product. A lone exponent is in none."""

    token: Token
    exponent: Node | None = None
    operator: str = "TIMES"
    earlier: Sequence[Node] = ()
    later: Sequence[syntax.Factor] = ()
    is_exponent: bool = False
    is_inner: bool = False  # Whether it is inside a call or a power.

    @property
    def name(self) -> str:
        return str(syntax.name_of(self.token))

    @property
    def span(self) -> Span:
        return syntax.span(self.token)

    @property
    def leads(self) -> bool:
        """Whether it stands where a coefficient would."""
        return self.operator != "DIVIDE" and not any(map(syntax.name_tokens, self.earlier))

    @property
    def multiplies_a_name(self) -> bool:
        return any(syntax.name_tokens(factor.node) for factor in self.later)


class Equation(NamedTuple):
    left: Node
    right: Node
    on_left: list[Use]
    on_right: list[Use]

    @property
    def uses(self) -> list[Use]:
        return [*self.on_left, *self.on_right]


class Draft:
    """Rules read `equations`, and ask for edits, which are made when the rule has finished."""

    def __init__(
        self, text: str, headers: Sequence[str] | None, declared: Collection[str], variables: Sequence[str]
    ) -> None:
        self.headers = headers
        self.declared_variables = variables
        self.declared = {*declared, *variables}
        self._columns = {*map(folded, headers or ())}
        self._edits: list[tuple[Span, str]] = []
        self._read(text)

        # What the rules have found.
        self.readings: list[str] = []  # Such as "mx is m*x".
        self.arguments: list[str] = []  # The x of f(x) = ….
        self.indexed: list[str] = []  # The names that had the row's index.
        self.residuals: list[str] = []  # The error terms that were dropped.
        self.clock: str | None = None  # The t of y_{t-1}.
        self.lags: list[Lag] = []
        self.means: dict[str, str] = {}  # Each one's name, and the text of what it is the mean of.

    def _read(self, text: str) -> None:
        self.text = text
        self.tree = syntax.parse(text, "equations")
        pairs = map(node_children, self.tree.children)
        self.equations = [Equation(left, right, [*uses_in(left)], [*uses_in(right)]) for left, right in pairs]
        self.uses = [use for equation in self.equations for use in equation.uses]
        self.names = [*dict.fromkeys(use.name for use in self.uses)]

    def is_column(self, name: str) -> bool:
        return folded(name) in self._columns

    def is_known(self, name: str) -> bool:
        return name in self.declared or self.is_column(name)

    def is_open(self, use: Use) -> bool:
        """Whether a rule may read it as something else."""
        return use.token.type != "QUOTED" and not self.is_known(use.name)

    def is_on_left(self, use: Use) -> bool:
        return any(use.token is other.token for equation in self.equations for other in equation.on_left)

    def known_spelling(self, name: str) -> str | None:
        """The column or declared name that it stands for: itself, x1 for x_1, or sigma for σ."""
        in_latin = unicodedata.name(name[0], "").removeprefix("GREEK SMALL LETTER ").lower() + name[1:]
        return next(filter(self.is_known, [name, re.sub(r"_(?=\d+$)", "", name), in_latin]), None)

    def at(self, span: Span) -> str:
        return self.text[slice(*span)]

    def replace(self, span: Span, new: str, reading: str = "") -> None:
        self._edits.append((span, new))
        self.tell(reading)

    def tell(self, reading: str) -> None:
        if reading and reading not in self.readings:
            self.readings.append(reading)

    def make_edits(self) -> None:
        if self._edits:
            self._read(_edited(self.text, self._edits))
            self._edits = []

    def unclear(self, question: str, span: Span, *choices: str) -> LsqError:
        """An error that offers the whole model with each of the choices in this place."""
        texts = (_edited(self.text, [(span, choice)]) for choice in choices)
        return offering(question, *map(_as_typed, texts))

    def renamed(self, name: str, new: str) -> str:
        """The model as it would be typed, with another name for this one."""
        return _as_typed(_edited(self.text, [(use.span, new) for use in self.uses if use.name == name]))

    def error(self, span: Span, message: str) -> LsqError:
        return syntax.pointing(self.text, span[0], message)


def _edited(text: str, edits: Sequence[tuple[Span, str]]) -> str:
    for (start, end), new in sorted(edits, reverse=True):
        would_join = new[-1:].isalnum() and text[end : end + 1].isalpha()
        text = text[:start] + new + " " * would_join + text[end:]
    return text


def _as_typed(text: str) -> str:
    """Without the grammar's own spellings of a[g] and of an unknown function."""
    with_categories = re.sub(r"\*level_of\((.*?)\)", r"[\1]", text)
    return re.sub(r"(`[^`]*`)|@|\s(?=\s)", r"\1", with_categories).strip()


def terms_of(total: Node) -> list[Node]:
    return [each for each in node_children(total) if is_rule(each, "product")]


def base_of(factor: Node) -> Token | None:
    """The name that a factor is, perhaps raised to a power."""
    base = node_children(factor)[0] if is_rule(factor, "raised") else factor
    return base if isinstance(base, Token) and syntax.name_of(base) is not None else None


def lone_name(node: Node) -> Token | None:
    """The name that a sum or a product is, if it is nothing more."""
    while is_rule(node, "sum") or is_rule(node, "product"):
        parts = [each for each in node_children(node) if not is_rule(each, "signs") or node_children(each)]
        if len(parts) != 1:
            return None
        node = parts[0]
    return base_of(node) if isinstance(node, Token) else None


def uses_in(node: Node, is_inner: bool = False) -> Iterator[Use]:
    if is_rule(node, "product"):
        factors = syntax.factors_of(node)
        for k, (operator, _, factor) in enumerate(factors):
            if token := base_of(factor):
                earlier = [each.node for each in factors[:k]]
                yield Use(token, _exponent_of(factor), operator, earlier, factors[k + 1 :], is_inner=is_inner)
    elif is_rule(node, "exponent"):
        power = node_children(node)[-1]
        if token := base_of(power):
            yield Use(token, _exponent_of(power), is_exponent=power is token, is_inner=True)
    for child in node_children(node):
        yield from uses_in(child, is_inner or is_rule(node, "call") or is_rule(node, "exponent"))


def _exponent_of(factor: Node) -> Node | None:
    return node_children(factor)[1] if is_rule(factor, "raised") else None
