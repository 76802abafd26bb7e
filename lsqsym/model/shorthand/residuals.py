"""Rules for the error term that ends a statistician's equation. The residual is never written into a model."""

import re

from lsqsym.model import syntax
from lsqsym.model.shorthand.draft import INDEX, Draft, Equation, Use, lone_name, terms_of
from lsqsym.model.syntax import node_children

_WORD = r"(?:ε|ϵ|eps|epsilon|error|noise)"


def drop_error_term(draft: Draft) -> None:
    for equation in draft.equations:
        if not (last := _last_term(draft, equation)):
            continue
        patterns = [_WORD, rf"(?:{_WORD}|e|u)_\d?{INDEX}\d?"]
        if len(draft.equations) > 1 and equation.on_left and (number := re.search(r"\d+$", equation.on_left[0].name)):
            patterns.append(rf"(?:{_WORD}|e|u)_?{number[0]}")  # As in Y1 = θ + e1; Y2 = 2θ + e2.
        stem = last.name.partition("_")[0]
        if re.fullmatch("|".join(patterns), last.name) and not _is_given(draft, stem):
            _drop(draft, equation, last)


def drop_last_letter(draft: Draft) -> None:
    outputs = [use.name for equation in draft.equations for use in equation.on_left]
    for equation in draft.equations:
        last = _last_term(draft, equation)
        if not last or last.name not in ("e", "u") or last.name in outputs or not equation.on_left:
            continue
        has_constant = any(map(lone_name, terms_of(equation.right)[:-1]))
        could_be_constant = last.name == "u" or "d" in draft.names
        if has_constant or not could_be_constant:
            _drop(draft, equation, last)


def _last_term(draft: Draft, equation: Equation) -> Use | None:
    """If it is a lone name that the equation has nowhere else."""
    terms = terms_of(equation.right)
    if len(terms) < 2 or not (token := lone_name(terms[-1])):
        return None
    use, *others = (each for each in equation.uses if each.token == token)
    return None if others or token.type == "QUOTED" or _is_given(draft, use.name) else use


def _is_given(draft: Draft, name: str) -> bool:
    """A lone letter must match a column in case, since a column E is seldom the residual e."""
    if len(name) == 1:
        return name in (*draft.declared, *(draft.headers or ()))
    return draft.is_known(name)


def _drop(draft: Draft, equation: Equation, last: Use) -> None:
    draft.residuals.append(last.name)
    sign = node_children(equation.right)[-3]
    draft.replace((syntax.position(sign), syntax.span(equation.right)[1]), "", f"{last.name} is the residual")
