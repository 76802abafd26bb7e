"""Spells out what a writer left to the reader: mx for m*x, e^x, sin x, the row index, hats and the error term.

A column, and any name that the user has declared, stays as it is.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lark import Token

from lsqsym.errors import LsqError
from lsqsym.model import syntax
from lsqsym.model.functions import FAMILIES, FUNCTIONS, SIGNATURES
from lsqsym.model.notation import GREEK, plain
from lsqsym.model.syntax import Node, is_rule, node_children
from lsqsym.naming import USUAL_VARIABLES, find_name

_LETTER = r"[^\W\d_]"
_SIMPLE_CALLS = [name for name in FUNCTIONS if name not in SIGNATURES and name != "step"]
# asinx is a*sin(x).
_JOINED_CALLS = "|".join(sorted((name for name in _SIMPLE_CALLS if name[1:] not in FUNCTIONS), key=len, reverse=True))
_FUNCTION_OF = re.compile(r"\s*(\w[\w\u0302]*)\s*\(\s*([^\W\d]\w*(?:\s*,\s*[^\W\d]\w*)*)\s*\)\s*(?==)")


class Spelling(NamedTuple):
    text: str
    readings: tuple[str, ...]  # Such as "mx is m*x".
    arguments: tuple[str, ...]  # The x of f(x) = ….


class _Use(NamedTuple):
    """A name in its product. A lone exponent is in none."""

    token: Token
    exponent: Node | None = None
    operator: str = "TIMES"
    earlier: Sequence[Node] = ()
    later: Sequence[tuple[str, int, Node]] = ()
    is_exponent: bool = False
    is_inner: bool = False  # Whether it is inside a call or a power.

    @property
    def leads(self) -> bool:
        """Whether it stands where a coefficient would."""
        return self.operator != "DIVIDE" and not any(map(syntax.name_tokens, self.earlier))


def spelled_out(
    text: str, headers: Sequence[str] | None = None, declared: Collection[str] = (), variables: Sequence[str] = ()
) -> Spelling:
    text, arguments = plain(syntax.model_text(text)), tuple[str, ...]()
    if (call := _FUNCTION_OF.match(text)) and call[1] not in (*FUNCTIONS, *FAMILIES):
        text, arguments = f"{call[1]} {text[call.end() :]}", tuple(re.findall(r"\w+", call[2]))
    speller = _Speller(text, headers, {*declared, *variables}, variables, arguments)
    readings = tuple(dict.fromkeys(speller.readings))
    return Spelling(speller.text, readings, tuple(map(speller.bare, arguments)))


def names_in(text: str, headers: Sequence[str], declared: Collection[str]) -> list[str]:
    """The names that an equation uses, whatever their roles."""
    tree = syntax.parse(spelled_out(text, headers or None, declared).text, "equation")
    return [str(syntax.name_of(use)) for use in syntax.name_tokens(tree)]


class _Speller:
    def __init__(
        self,
        text: str,
        headers: Sequence[str] | None,
        declared: set[str],
        variables: Sequence[str],
        arguments: Sequence[str],
    ) -> None:
        left, right = syntax.parse(text, "equation").children
        self._text, self._headers, self._declared, self.readings = text, headers, declared, list[str]()
        self._edits: list[tuple[int, int, str]] = []
        self._indexed = any(token.endswith("_i") for token in syntax.name_tokens(left))
        outputs = [self._name(use.token) for use in _uses(left) if use.token not in _SIMPLE_CALLS]
        uses = [*_uses(right)]
        self._outputs = outputs
        self._ignores_case = headers is not None and not {*outputs} <= {*headers}
        known = {*(variables or headers or self._likely_variables(uses, outputs)), *map(self.bare, arguments)}
        if len(set(outputs)) == 1:
            known -= {outputs[0], find_name(outputs[0], [*known])}
        longest_first = sorted(known, key=len, reverse=True)
        self._variables = "|".join(re.sub(r"_?(\d+)$", r"_?\1", re.escape(name)) for name in longest_first) or "(?!)"

        entries = node_children(right) if is_rule(right, "basis") else []
        listed = {syntax.position(each) for entry in entries for each in _products(entry)}
        self._whole = self._shown_to_be_whole(uses)
        spelled = {use.token.start_pos: self._spell(use, use.token.start_pos not in listed) for use in uses}
        for use in _uses(left):
            if use.token in _SIMPLE_CALLS:
                self._bracket_argument(use)
            else:
                self._replace(use.token, self._name(use.token))
        omits_signs = "*" not in text and not entries and not any("a" in each for each in spelled.values())
        if omits_signs and (inverse := re.search(r"[-+=]\s*a(sin|cos|tan)\(", text)):
            doubt = f"Write a*{inverse[1]}(…) for a product, or arc{inverse[1]}(…) for the inverse function."
            raise syntax.pointing(text, inverse.start(1) - 1, doubt)
        if is_rule(right, "sum"):
            self._drop_error_term(right, spelled)
        if arguments and headers is not None and not self._is_known(outputs[0]):
            self._name_the_output(syntax.name_tokens(left)[0], [name for each in spelled.values() for name in each])

    @property
    def text(self) -> str:
        text = self._text
        for start, end, new in sorted(self._edits, reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def _replace(self, token: Token, new: str) -> None:
        if new != syntax.name_of(token):
            start, end = syntax.span(token)
            gap = " " if self._text[end : end + 1].isalpha() else ""
            self._edits.append((start, end, new + gap))

    def _is_known(self, name: str) -> bool:
        return name in self._declared or find_name(name, self._headers or ()) is not None

    def _name(self, token: Token) -> str:
        name = str(syntax.name_of(token))
        return name if token.type == "QUOTED" else self.bare(name)

    def bare(self, name: str) -> str:
        """Without a hat or the row index: ŷ is y, and x_i1 is x_1, or x1 if that is the column."""
        if self._is_known(name):
            return name
        letters = unicodedata.normalize("NFD", name)
        if letters[1:2] == "\u0302":
            name = unicodedata.normalize("NFC", letters.replace("\u0302", ""))
        stem = re.sub(r"(?<=.)_(?:i(\d*)|(\d+)i)$", r"_\1\2", name).removesuffix("_")
        if column := next(filter(self._is_known, [stem, re.sub(r"_(?=\d+$)", "", stem), _in_latin(stem)]), None):
            return column
        # In v = k_i*c, the i is part of a name.
        return stem if stem != name.removesuffix("_") and (self._indexed or re.search(r"[xX]_?\d*$", stem)) else name

    def _likely_variables(self, uses: Sequence[_Use], outputs: Sequence[str]) -> list[str]:
        """Without data: the usual letters, and names that stand alone where no coefficient would."""
        names = [self._name(use.token) for use in uses]
        alone = [name for name, use in zip(names, uses, strict=True) if not use.leads and len(name) == 1]
        numbered = re.findall(r"[xX]_?[1-9]\d*", " ".join(names))
        if any(name.endswith("x") for name in names) and not any(name.endswith("1") for name in numbered):
            numbered = []  # Beside x, an x2 is more likely its square.
        return [*USUAL_VARIABLES, *outputs, *alone, *numbered]

    def _shown_to_be_whole(self, uses: Sequence[_Use]) -> set[str]:
        """The variables that end no product here. Whoever writes b*u, or fx*X, means mu and cx as names."""
        whole = set()
        for use in uses:
            name = self._name(use.token)
            if (
                len(use.earlier) == 1
                and _base(use.earlier[0])
                and use.operator == "TIMES"
                and not (use.later or use.exponent or use.is_inner)
            ):
                whole.add(name)
            elif use.leads and len(name) == 2 and self._scales_a_variable(use, name[1]):
                whole.add(name[1])
        return whole

    def _spell(self, use: _Use, has_coefficient: bool) -> list[str]:
        """The factors that this name stands for."""
        name = self._name(use.token)
        if use.token.type == "QUOTED" or (self._is_known(name) and name not in _SIMPLE_CALLS):
            factors = [name]
        elif name in _SIMPLE_CALLS:
            return self._bracket_argument(use)
        else:
            factors = self._split(name, use, has_coefficient and use.leads)
        if len(factors) > 1 or factors[0].endswith(")"):
            self.readings.append(f"{name} is {'*'.join(factors)}")
        if factors[-1] == "e" and use.exponent and not self._is_known("e") and self._raises_e(use):
            factors[-1] = "exp(1)"
        text = "*".join(factors)
        self._replace(use.token, f"({text})" if use.is_exponent and len(factors) > 1 else text)
        return factors

    def _split(self, name: str, use: _Use, may_have_coefficient: bool) -> list[str]:
        variable = f"(?i:{self._variables})" if name.isupper() or self._ignores_case else f"(?:{self._variables})"
        coefficient = rf"(?!{_JOINED_CALLS})({_LETTER}(?:_?\d+)?)\.?" if may_have_coefficient else "((?!))"
        call = rf"(?:({_JOINED_CALLS})(\d+|[ωwk])?({variable}))?"
        found = re.fullmatch(
            rf"(?:{coefficient})?({variable})?({variable})?{call}({'e?' if use.exponent else ''})", name
        )
        if self._scales_a_variable(use, found[2] if found else None) and not (found and found[4]):
            return [name]
        if not found:
            if self._is_growth(name, use) and may_have_coefficient:
                return [*name]
            if squared := re.fullmatch(rf"{coefficient}({variable})([2-9])", name):
                meant = "{}*{}^{}".format(*squared.groups())
                raise self._error(use, f"Is {name} meant as {meant}? Write that, or keep it whole with --coefficients.")
            return [name]
        first, one, other, function, multiple, argument, euler = found.groups()
        lone = not (use.later or use.exponent or use.is_inner or other or function)
        if first in self._outputs or (lone and one in self._whole):
            return [name]
        joined_to_previous = use.operator == ""
        # After a *, xy is more likely a name than a product, and cost is a word.
        if not (first or joined_to_previous or (function and name != "cost")) or (one and one == other):
            return [name]
        called = function and f"{function}({'*'.join(filter(None, [multiple, argument]))})"
        return [self.bare(factor) for factor in (first, one, other, called, euler) if factor]

    def _is_growth(self, name: str, use: _Use) -> bool:
        """As in ab^x."""
        two_letters = len(name) == 2 and name.isalpha() and name not in GREEK.split("|")
        return two_letters and use.exponent is not None and bool(syntax.name_tokens(use.exponent))

    def _scales_a_variable(self, use: _Use, variable: str | None) -> bool:
        """Whoever writes vx*t puts a sign in each product. In ax/(b + x), the x shows that one was left out."""
        following = _base(use.later[0][2]) if use.later else None
        spaced = following is not None and following in USUAL_VARIABLES and self._text[syntax.span(use.token)[1]] == " "
        later = [factor for _, _, factor in use.later if (use.later[0][0] or spaced) and syntax.name_tokens(factor)]
        inner = [token for factor in later if not _base(factor) for token in syntax.name_tokens(factor)]
        echoed = variable is not None and any(token.endswith(variable) for token in inner)
        return bool(later) and not use.exponent and not echoed

    def _raises_e(self, use: _Use) -> bool:
        assert use.exponent is not None
        power = node_children(use.exponent)[-1]
        if use.later and isinstance(power, Token) and power.type != "SUPERSCRIPT":
            operator, ends_in_variable = use.later[0][0], re.search(f"(?:{self._variables})(?:_i)?$", power)
            if (operator == "DIVIDE" or not ends_in_variable) if power.type == "NAME" else not operator:
                raise self._error(use, "It is unclear where this power of e ends. Write it as in exp(-2*t).")
        return bool(syntax.name_tokens(power))

    def _bracket_argument(self, use: _Use) -> list[str]:
        """sin ω t is sin(ω t), and sin²(x) is sin(x)². Anything less clear is left for the reader to refuse."""
        power = self._text[use.token.end_pos : syntax.span(use.exponent)[1]] if use.exponent else ""
        run: list[Node] = []
        for operator, _, factor in use.later:
            if operator == "DIVIDE" and not (run and is_rule(run[0], "sum")):
                return [use.token]
            if operator or (run and (is_rule(run[0], "sum") or not _base(factor) or _base(factor) in FUNCTIONS)):
                break
            run.append(factor)
        if run and re.fullmatch(r"\s*(\^\s*\(?[2-9]\)?|[²³⁴-⁹])?", power):
            self._edits.append((use.token.start_pos or 0, syntax.span(run[0])[0], f"{use.token}("))
            end = syntax.span(run[-1])[1]
            self._edits.append((end, end, f"){power}"))
        return [use.token]

    def _drop_error_term(self, right: Node, spelled: dict[int | None, list[str]]) -> None:
        *others, last = _products(right)
        token = node_children(last)[0]
        if not others or len(node_children(last)) > 1 or not isinstance(token, Token) or token.type != "NAME":
            return
        name, names = self._name(token), [each for factors in spelled.values() for each in factors]
        if (
            not re.fullmatch(r"(e|ε|ϵ|u|eps|epsilon|error|noise)(_i)?", token)
            or self._is_known(name)
            or names.count(name) > 1
        ):
            return
        lone = (node_children(each) for each in others if len(node_children(each)) == 1)
        has_constant = any(isinstance(each, Token) and len(spelled.get(each.start_pos, "")) == 1 for (each,) in lone)
        if not has_constant and (token == "u" or (token == "e" and "d" in names)):
            return
        start = syntax.position(node_children(right)[-3])
        self._edits = [
            *(edit for edit in self._edits if edit[0] < start or edit[2].startswith(")")),
            (start, len(self._text), ""),
        ]
        self.readings.append(f"{token} is the residual")

    def _name_the_output(self, token: Token, inputs: Sequence[str]) -> None:
        """The f of f(x) is the only other column."""
        others = set(self._headers or ()) - {find_name(name, self._headers or ()) for name in inputs}
        if len(others) == 1:
            self._edits = [edit for edit in self._edits if edit[0] != token.start_pos]
            column = syntax.quoted(others.pop())
            self._replace(token, column)
            self.readings.append(f"{token} is the column {column}")

    def _error(self, use: _Use, message: str) -> LsqError:
        return syntax.pointing(self._text, syntax.position(use.token), message)


def _in_latin(name: str) -> str:
    """σ is sigma."""
    return unicodedata.name(name, "").removeprefix("GREEK SMALL LETTER ").lower() if len(name) == 1 else name


def _products(total: Node) -> list[Node]:
    return [each for each in node_children(total) if is_rule(each, "product")]


def _base(factor: Node) -> Token | None:
    """The name that a factor is, perhaps raised to a power."""
    base = node_children(factor)[0] if is_rule(factor, "raised") else factor
    return base if isinstance(base, Token) and syntax.name_of(base) is not None else None


def _uses(node: Node, inner: bool = False) -> Iterator[_Use]:
    if is_rule(node, "product"):
        factors, earlier = syntax.factors_of(node), list[Node]()
        for k, (operator, _, factor) in enumerate(factors):
            if token := _base(factor):
                exponent = node_children(factor)[1] if is_rule(factor, "raised") else None
                yield _Use(token, exponent, operator, [*earlier], factors[k + 1 :], is_inner=inner)
            # What follows sin is its argument, and a product of its own.
            earlier, inner = ([], True) if token in _SIMPLE_CALLS else ([*earlier, factor], inner)
    elif is_rule(node, "exponent"):
        power = node_children(node)[-1]
        if token := _base(power):
            exponent = node_children(power)[1] if is_rule(power, "raised") else None
            yield _Use(token, exponent, is_exponent=power is token, is_inner=True)
    for child in node_children(node):
        yield from _uses(child, inner or is_rule(node, "call") or is_rule(node, "exponent"))
