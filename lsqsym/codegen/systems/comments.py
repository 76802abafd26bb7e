"""The normal equations of several equations, for the comment that opens their code."""

import sympy as sp

from lsqsym.codegen.comments import LARGEST_SHOWN, paragraph, sigma
from lsqsym.codegen.rendering import WIDTH
from lsqsym.model import Model, quoted, to_text
from lsqsym.model.systems import coefficients_in, terms_by_coefficient, terms_in


def system_equations(model: Model, width: int = WIDTH) -> list[str]:
    lead = "S_r, the sum of the squared residuals of all the equations, is least where its derivatives are zero."
    lines = [*paragraph(f"{lead} That gives the normal equations:", width=width), ""]
    if len(model.coefficients) > LARGEST_SHOWN:
        return [*lines, "    Σₖ aₖ Σ(zⱼ*zₖ) = Σ(zⱼ*y)    for each term zⱼ, summed over the equations too"]

    table = [[*terms_in(each, model.coefficients), each.response] for each in model.equations]
    for j in range(len(model.coefficients)):
        *entries, right = (_sums([row[j] * row[k] for row in table], model) for k in range(len(table[0])))
        parts = []
        for name, sums in zip(map(quoted, model.coefficients), entries, strict=True):
            if len(sums) == 1:
                sign, text = sums[0]
                parts.append((sign, f"{name} {text}"))
            elif sums:
                parts.append(("+", f"{name} ({_joined(sums)})"))
        lines += paragraph(f"{_joined(parts)} = {_joined(right)}", "    ", width)
    return lines


def stacked_terms(model: Model, equations: tuple[int, ...]) -> list[str]:
    """A set's terms, such as (x, y) for one that is x in one equation and y in the other."""
    names = coefficients_in(model, equations)
    texts = []
    for parts in terms_by_coefficient((model.equations[e] for e in equations), names):
        text = ", ".join(to_text(part, model.divisors) for part in parts)
        texts.append(f"({text})" if len(parts) > 1 or parts[0].is_Add else text)
    return texts


def _sums(products: list[sp.Expr], model: Model) -> list[tuple[str, str]]:
    """The sign and the text of each distinct sum."""
    numbers: dict[sp.Expr, sp.Expr] = {}
    for product in products:
        number, summand = product.as_coeff_Mul()
        numbers[summand] = numbers.get(summand, 0) + number
    sums = []
    for summand, number in numbers.items():
        if number:
            size = "" if abs(number) == 1 else f"{to_text(abs(number))} "
            text = sigma(summand, model, lambda each: to_text(each, model.divisors))
            sums.append(("-" if number < 0 else "+", size + text))
    return sums


def _joined(parts: list[tuple[str, str]]) -> str:
    return " ".join(f"{sign} {text}" for sign, text in parts).removeprefix("+ ") or "0"
