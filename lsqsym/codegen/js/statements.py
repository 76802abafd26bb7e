"""Statements and arrays, as lines of JavaScript."""

from collections.abc import Iterable, Iterator, Sequence

import sympy as sp

from lsqsym.codegen.js.printing import JsPrinter
from lsqsym.codegen.row_program import SinCos
from lsqsym.codegen.statements import Paragraph, Statement, needed_for, symbols_in

Step = tuple[str, str]  # An identifier, and the text of its value.


def array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def tall_array(items: Iterable[str]) -> list[str]:
    """The lines between the brackets."""
    return [f"  {item}," for item in items]


def assigned(steps: Sequence[Step]) -> list[str]:
    """A name is declared where it is first assigned, as a constant if it is assigned no more."""
    names = [name for name, _ in steps]
    declared = set()
    lines = []
    for name, value in steps:
        keyword = "let " if names.count(name) > 1 else "const "
        lines.append(f"{'' if name in declared else keyword}{name} = {value};")
        declared.add(name)
    return lines


def steps_of(code: JsPrinter, statements: Iterable[Statement]) -> Iterator[Step]:
    for target, value in statements:
        if isinstance(value, SinCos):
            for each, function in zip(target, ("sin", "cos"), strict=True):
                yield code.name(each), code.call(function, code.plain(value.args[0]))
        else:
            yield code.name(target), code.plain(value)


def unpacked(code: JsPrinter, symbols: Sequence[sp.Symbol], source: str, values: Iterable[sp.Expr]) -> list[str]:
    """A declaration of an array's items, with gaps for those that the values do not need."""
    used = symbols_in(values)
    pattern = ", ".join(code.name(symbol) if symbol in used else "" for symbol in symbols).rstrip(", ")
    return [f"const [{pattern}] = {source};"] if pattern else []


def commented(code: JsPrinter, paragraphs: Iterable[Paragraph]) -> list[str]:
    lines = []
    for comment, statements in paragraphs:
        if statements:
            remarks = (f"// {line}" for line in comment.splitlines() if line)
            lines += ["", *remarks, *assigned([*steps_of(code, statements)])]
    return lines


def in_origin(
    code: JsPrinter, origin: Sequence[sp.Symbol], powers: Sequence[Statement], values: Sequence[sp.Expr]
) -> list[str]:
    """Statements that name the origin and its powers, as far as some values need them."""
    needed = needed_for(values, powers)
    used = [*values, *(power.value for power in needed)]
    return [*unpacked(code, origin, "origin", used), *assigned([*steps_of(code, needed)])]
