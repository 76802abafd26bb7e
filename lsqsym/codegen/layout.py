"""Renders a template and keeps its lines short."""

import json
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Any

import sympy as sp
from jinja2 import Environment, PackageLoader, StrictUndefined

from lsqsym.algebra import Derivation
from lsqsym.codegen.cache import TemplateCache
from lsqsym.model import quoted, sum_text, to_text

WIDTH = 120
_LARGEST_SHOWN = 8
_LONGEST_LABEL = 48
_WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^\s"])+')


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("lsqsym.templates", ""),
        bytecode_cache=TemplateCache(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters["literal"] = literal
    for method in ("name", "plain", "wide"):
        jinja.filters[method] = lambda value, printer, method=method: getattr(printer, method)(value)
    return jinja


def render(template: str, **context: Any) -> str:
    source = environment().get_template(template).render(context)
    return "".join(f"{part}\n" for line in source.split("\n")[:-1] for part in _broken(line))


def _broken(line: str) -> Iterator[str]:
    """Break a long line of code inside brackets, where Python and C both allow it."""
    if len(line) <= WIDTH or not re.search(r"[=(\[]", line):
        yield line
        return
    indent = line[: len(line) - len(line.lstrip())]
    if commented := re.fullmatch(r'([^"]*\S)  (# .*)', line):
        yield from [indent + commented[2], *_broken(commented[1])]
        return
    if statement := re.fullmatch(r"\s*(return |[^=(]* [-+]?= )(.*?)(;?)", line):
        head, body, end = statement.groups()
        opening = re.match(r"[\w.]*[(\[{]", body)
        if opening and _closes_at_end(body, opening.end()):
            head, body, end = head + opening[0], body[opening.end() : -1], body[-1] + end
        else:
            head, end = f"{head}(", f"){end}"
    else:
        start, stop = min(line.index(mark) for mark in "([{" if mark in line), max(map(line.rfind, ")]}"))
        stop = line.index(") -> ") if line.lstrip().startswith("def ") else stop
        head, body, end = line[: start + 1].lstrip(), line[start + 1 : stop], line[stop:]
    yield indent + head
    current = ""
    for word in _WORD.findall(body):
        if current and len(indent) + len(current) + len(word) + 4 > WIDTH:
            yield f"{indent}   {current}"
            current = ""
        current += f" {word}"
    yield f"{indent}   {current}"
    yield indent + end


def _closes_at_end(text: str, start: int) -> bool:
    depth = 1
    for character in re.sub(r'"(?:[^"\\]|\\.)*"', "", text[start:-1]):
        depth += (character in "([{") - (character in ")]}")
        if not depth:
            return False
    return True


def printable(text: str) -> str:
    """A user's text with nothing in it that could end a comment or a docstring in Python or C."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text.replace("\\", "∖").replace('"', "″"))


def literal(text: str) -> str:
    """A user's text as a short string literal."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return json.dumps(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…", ensure_ascii=False)


def paragraph(text: str, indent: str = "") -> list[str]:
    # Half the width where characters may be double-width.
    narrow = all(each < "\u1100" or "\u2000" <= each < "\u2300" for each in text)
    width = WIDTH - 8 if narrow else WIDTH // 2 - 8
    lines = textwrap.wrap(printable(text), width, initial_indent=indent, subsequent_indent=indent * 2)
    return [line.rstrip() for line in lines]


def description(derivation: Derivation) -> list[str]:
    """The opening comment of generated code: the model, the roles of its names, and its normal equations."""
    model = derivation.model
    lines = [*paragraph(str(model), "    "), "", *paragraph(model.roles), ""]
    for *multipliers, value in model.constraints:
        named = [(quoted(name), number) for name, number in zip(model.coefficients, multipliers, strict=True) if number]
        lines += [*paragraph(f"Subject to {sum_text(named)} = {to_text(value)}."), ""]
    if len(model.terms) > _LARGEST_SHOWN:
        return [*lines, "With terms z_j, setting each derivative of S_r to zero gives sum_k a_k Σ(z_j*z_k) = Σ(z_j*y)."]
    sums = {
        symbol: "n" if summand == 1 else f"Σ({to_text(summand, model.divisors)})"
        for symbol, summand in derivation.sums.items()
    }

    def side(entries: list[sp.Expr], names: list[str]) -> str:
        parts = [entry.as_coeff_Mul() for entry in entries]
        return sum_text(
            ("*".join([*name, sums[symbol]]), number)
            for (number, symbol), name in zip(parts, [[name] if name else [] for name in names], strict=True)
        )

    lines += ["Setting each derivative of S_r, the sum of squared residuals, to zero gives the normal equations:", ""]
    for row, right in zip(derivation.matrix.tolist(), derivation.rhs, strict=True):
        lines += paragraph(f"{side(row, [*map(quoted, model.coefficients)])} = {side([right], [''])}", "    ")
    return lines
