"""The rule for names that are written together, as in mx, bx^2, cosx and Ae^-kt."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lsqsym.model import syntax
from lsqsym.model.functions import FUNCTIONS
from lsqsym.model.notation import GREEK
from lsqsym.model.shorthand.calls import SIMPLE_CALLS
from lsqsym.model.shorthand.draft import Draft, Equation, Use, base_of, lone_name, terms_of
from lsqsym.model.syntax import is_rule, node_children
from lsqsym.naming import USUAL_VARIABLES, find_name

# asinx is a*sin(x), so no inverse is among these.
_CALLS = "|".join(sorted((name for name in SIMPLE_CALLS if name[1:] not in FUNCTIONS), key=len, reverse=True))
_COEFFICIENT = rf"(?!{_CALLS})(?P<coefficient>[^\W\d_](?:_?\d+)?)\.?"
_NOTHING = "(?!)"


class Parts(NamedTuple):
    """What a name can be cut into, in this order. Each may be missing."""

    coefficient: str | None
    first: str | None  # A variable.
    second: str | None
    function: str | None
    multiple: str | None  # The 2 of sin2x.
    argument: str | None
    euler: str | None

    @property
    def factors(self) -> list[str]:
        call = self.function and f"{self.function}({'*'.join(filter(None, [self.multiple, self.argument]))})"
        return [*filter(None, [self.coefficient, self.first, self.second, call, self.euler])]


def split_joined_names(draft: Draft) -> None:
    if len(draft.equations) > 1 and not any(equation.on_left for equation in draft.equations):
        return  # Observation equations have no variable to cut off.
    for equation in draft.equations:
        splitter = _Splitter(draft, equation)
        for use in equation.uses:
            if not draft.is_open(use) or draft.known_spelling(use.name) or use.name in SIMPLE_CALLS:
                continue
            factors = splitter.on_left(use) if draft.is_on_left(use) else splitter.on_right(use)
            if factors != [use.name]:
                product = "*".join(factors)
                draft.replace(use.span, f"({product})" if use.is_exponent else product, f"{use.name} is {product}")


class _Splitter:
    def __init__(self, draft: Draft, equation: Equation) -> None:
        self._draft = draft
        self._equation = equation
        self._outputs = [use.name for use in equation.on_left]
        self._variables = self._variables_of_right()
        self._whole = self._endings_of_whole_names()
        # In a basis, no entry has a coefficient.
        entries = node_children(equation.right) if is_rule(equation.right, "basis") else []
        self._entries = {syntax.position(term) for entry in entries for term in terms_of(entry)}

    def on_left(self, use: Use) -> list[str]:
        """As in pv^γ = k, where p and v are known to be data, or in ax + by = c."""
        is_sum = len(terms_of(self._equation.left)) > 1
        known = self._draft.declared_variables or self._draft.headers or ()
        if not known and is_sum and lone_name(self._equation.right):
            known = [*USUAL_VARIABLES]
        parts = self._parts(use, known, has_coefficient=is_sum and use.leads)
        return parts.factors if parts and parts.first != parts.second else [use.name]

    def on_right(self, use: Use) -> list[str]:
        has_coefficient = use.leads and use.span[0] not in self._entries
        parts = self._parts(use, self._variables, has_coefficient)
        if self._scales_a_variable(use, parts and parts.first) and not (parts and parts.function):
            return [use.name]
        if parts:
            return [use.name] if self._is_a_word(use, parts) else parts.factors
        if has_coefficient and _is_growth(use):
            return [*use.name]
        if has_coefficient:
            self._query_power(use)
        return [use.name]

    def _parts(self, use: Use, variables: Sequence[str], has_coefficient: bool) -> Parts | None:
        variable = self._any_of(variables, use.name)
        coefficient = _COEFFICIENT if has_coefficient else f"({_NOTHING})"
        call = rf"({_CALLS})(\d+|[ωwk])?({variable})"
        euler = "e" if use.exponent else _NOTHING
        found = re.fullmatch(rf"(?:{coefficient})?({variable})?({variable})?(?:{call})?({euler})?", use.name)
        return Parts(*found.groups()) if found else None

    def _any_of(self, variables: Sequence[str], name: str) -> str:
        """A pattern for those that this name may hold. Letter case counts unless the writer shows that it does not."""
        headers = self._draft.headers
        ignores_case = name.isupper() or (headers is not None and not {*self._outputs} <= {*headers})
        longest_first = sorted(variables, key=len, reverse=True)
        patterns = (re.sub(r"_?(\d+)$", r"_?\1", re.escape(each)) for each in longest_first)
        return f"(?{'i' * ignores_case}:{'|'.join(patterns) or _NOTHING})"

    def _variables_of_right(self) -> list[str]:
        draft = self._draft
        variables = {*(draft.declared_variables or draft.headers or self._likely_variables()), *draft.arguments}
        if len({*self._outputs}) == 1:
            variables -= {self._outputs[0], find_name(self._outputs[0], [*variables])}
        return [*variables]

    def _likely_variables(self) -> list[str]:
        """Without data: the usual letters, x1, x2 and so on, and letters that stand where no coefficient would."""
        names = [use.name for use in self._equation.on_right]
        alone = [use.name for use in self._equation.on_right if not use.leads and len(use.name) == 1]
        numbered = re.findall(r"[xX]_?[1-9]\d*", " ".join(names))
        if any(name.endswith("x") for name in names) and not any(name.endswith("1") for name in numbered):
            numbered = []  # Beside x, an x2 is more likely its square.
        return [*USUAL_VARIABLES, *self._outputs, *alone, *numbered]

    def _endings_of_whole_names(self) -> set[str]:
        """Whoever writes b*u, or fx*X, means mu and cx as names."""
        endings = set()
        for use in self._equation.on_right:
            has_signed_coefficient = len(use.earlier) == 1 and base_of(use.earlier[0]) and use.operator == "TIMES"
            if has_signed_coefficient and _ends_its_term(use):
                endings.add(use.name)
            elif use.leads and len(use.name) == 2 and self._scales_a_variable(use, use.name[1]):
                endings.add(use.name[1])
        return endings

    def _scales_a_variable(self, use: Use, ending: str | None) -> bool:
        """Whoever writes vx*t puts a sign in each product. In ax/(b + x), the second x shows that one was left out."""
        if not use.later or use.exponent:
            return False
        is_spaced = self._draft.text[use.span[1]] == " " and base_of(use.later[0].node) in [*USUAL_VARIABLES]
        later = [each.node for each in use.later if syntax.name_tokens(each.node)]
        inner = [token for factor in later if not base_of(factor) for token in syntax.name_tokens(factor)]
        is_echoed = ending is not None and any(token.endswith(ending) for token in inner)
        return bool((use.later[0].operator or is_spaced) and later) and not is_echoed

    def _is_a_word(self, use: Use, parts: Parts) -> bool:
        is_about_output = parts.coefficient in self._outputs  # As Ts is in T = Ts + ….
        is_like_the_others = parts.first in self._whole and _ends_its_term(use) and not (parts.second or parts.function)
        is_doubled = parts.first is not None and parts.first == parts.second
        # After a *, xy is more likely a name than a product, and cost is a word.
        follows_a_sign = use.operator != "" and not parts.coefficient and (not parts.function or use.name == "cost")
        return is_about_output or is_like_the_others or is_doubled or follows_a_sign

    def _query_power(self, use: Use) -> None:
        variable = self._any_of(self._variables, use.name)
        if found := re.fullmatch(rf"{_COEFFICIENT}({variable})([2-9])", use.name):
            power = "{}*{}^{}".format(*found.groups())
            question = f"Is {use.name} a power? If it is one name, put it in backticks."
            raise self._draft.unclear(question, use.span, power)


def _ends_its_term(use: Use) -> bool:
    return not (use.later or use.exponent or use.is_inner)


def _is_growth(use: Use) -> bool:
    """As in ab^x."""
    has_two_letters = len(use.name) == 2 and use.name.isalpha() and use.name not in GREEK.split("|")
    return has_two_letters and use.exponent is not None and bool(syntax.name_tokens(use.exponent))
