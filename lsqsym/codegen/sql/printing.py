"""The SQL that DuckDB, SQLite and PostgreSQL share. A value outside a function's domain is null, never an error."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import exp, isfinite
from typing import Any, ClassVar

import sympy as sp

from lsqsym.algebra.names import label
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.rendering import WIDTH
from lsqsym.codegen.solve_program import PivotRoot
from lsqsym.errors import LsqError

NAME = r'"[^"]*"'
_WORD = re.compile(rf"(?:{NAME}|'[^']*'|[^\s\"'])+")
_NO_KEYWORD = re.compile(r"[a-z]|.*\d.*|(s|sum|mean|size|error|log|exp|sin|cos|inv|sqrt)_.*")
# PostgreSQL fails a whole query on an underflow or an overflow. Between these logarithms there is neither.
LEAST_LOG, _GREATEST_LOG = -700, 709
_HALF_RANGE = 300  # Two values with this logarithm can be multiplied, with room for ordinary factors.
_DOMAINS = {
    "ln": "> 0",
    "log10": "> 0",
    "sqrt": ">= 0",
    "asin": "BETWEEN -1 AND 1",
    "acos": "BETWEEN -1 AND 1",
    "acosh": ">= 1",
    "atanh": "BETWEEN -0.9999999999999999e0 AND 0.9999999999999999e0",
    "sinh": "BETWEEN -709 AND 709",
    "cosh": "BETWEEN -709 AND 709",
}


def require_one_line(name: str) -> None:
    if not name or re.search(r"[\0\r\n]", name):
        raise LsqError(f"In SQL, a name is one line of text, which {name!r} is not. Rename it.")


def quoted(name: str) -> str:
    require_one_line(name)
    return '"' + name.replace('"', '""') + '"'


def double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def comparable(column: str) -> str:
    """The column as it is, except that DuckDB makes a boolean an integer, and can then compare it with a double."""
    return f"coalesce({column}, CAST(NULL AS INTEGER))"


def all_numbers(columns: Iterable[str]) -> str:
    """SQLite casts 'n/a' to 0 and '2024-03-01' to 2024, but ranks them above every number, as the others do NaN."""
    return " AND ".join(f"{comparable(column)} < {double('1e300')}" for column in columns)


def require_distinct(columns: Iterable[str]) -> None:
    seen: dict[bytes, str] = {}
    for name in columns:
        if (other := seen.setdefault(name.encode().lower(), name)) != name:
            raise LsqError(f"DuckDB and SQLite ignore case, so {other} and {name} would be one column. Rename one.")


def wrapped(line: str) -> str:
    """Break a long line of code outside its names and strings, before an operator if there is one."""
    return "\n".join(piece for each in line.split("\n") for piece in _pieces(each))


def remark(code: str) -> str:
    """Code as an indented comment, in lines so short that nothing breaks them again."""
    lines = textwrap.wrap(code, WIDTH - 12, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(f"--     {line}" for line in lines)


def _pieces(line: str) -> Iterator[str]:
    hanging = " " * (len(line) - len(line.lstrip()) + 4)
    while len(line) > WIDTH and not line.lstrip().startswith("--"):
        words = [*_WORD.finditer(line)][1:]
        if not words:
            break
        fitting = [word for word in words if word.start() <= WIDTH] or words[:1]
        joints = [word for word in fitting if word[0] in ("+", "-", "AND", "WHEN", "THEN") and word.start() > 60]
        start = (joints or fitting)[-1].start()
        yield line[:start].rstrip()
        line = hanging + line[start:]
    yield line


def is_steep(node: sp.Expr) -> bool:
    """Whether ordinary values of the variables can take it out of the range of doubles."""
    if node.is_number:
        return False
    if node.is_Pow and not node.exp.is_number:
        return True
    if isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Abs):
        return any(map(is_steep, node.args))
    return isinstance(node, sp.exp | sp.sinh | sp.cosh)


def log_size(value: str) -> str:
    """It is null at zero."""
    return f"ln(nullif(abs({value}), 0))"


class SqlPrinter(Printer):
    target = "sql"
    language = "The SQL that DuckDB, SQLite and PostgreSQL share"
    functions: ClassVar[Mapping[str, str]] = {"log": "ln", "Abs": "abs"}
    # For templates.
    quoted = staticmethod(quoted)
    double = staticmethod(double)
    comparable = staticmethod(comparable)
    all_numbers = staticmethod(all_numbers)
    wrapped = staticmethod(wrapped)
    remark = staticmethod(remark)

    def __init__(self, arguments: Iterable[str], reserved: Iterable[str] = ()) -> None:
        # SQLite renames a stage's column that is called true or false, even in quotes.
        super().__init__(arguments, ["log10", "true", "false", *reserved])

    def fresh(self, wanted: str) -> str:
        """A new identifier. It is in lower case, since two of the databases ignore case."""
        name = self.names.new(wanted.lower()[:50])
        return name if _NO_KEYWORD.fullmatch(name) else quoted(name)

    def name(self, value: sp.Expr | str) -> str:
        value = sp.Symbol(value) if isinstance(value, str) else value
        if value not in self._identifiers:
            self._identifiers[value] = self.fresh(label(value))
        return self._identifiers[value]

    def number(self, value: sp.Expr) -> str:
        if value.is_Integer and abs(value) < 2**31:
            return str(value)
        if not isfinite(float(value)):
            return "NULL"
        # Without an exponent, DuckDB reads a decimal, and may round it to another double.
        text = repr(float(value))
        return text if "e" in text else f"{text}e0"

    def plain(self, node: sp.Basic) -> str:
        if isinstance(node, sp.And | sp.Or):
            return f" {type(node).__name__.upper()} ".join(f"({self.plain(part)})" for part in node.args)
        if isinstance(node, sp.Eq):
            return f"{self.plain(node.lhs)} = {self.plain(node.rhs)}"
        return super().plain(node)

    def _quotient(self, node: sp.Expr) -> str:
        parts = node.as_ordered_factors()
        inverted = [part for part in parts if part.is_Pow and not part.is_number and part.exp.as_coeff_Mul()[0] < 0]
        if not inverted:
            return super()._quotient(node)
        text = self.operand(sp.Mul(*(part for part in parts if part not in inverted)), sp.Add)
        for part in inverted:
            if part.exp.is_number:
                text += f" / nullif({self.plain(part.base**-part.exp)}, 0)"
            else:  # 2^x overflows where 2^-x is merely zero.
                text += f" * {self.power(*part.args)}"
        return text

    def call(self, function: str, *arguments: str) -> str:
        first, last = arguments[0], arguments[-1]
        if function in ("Min", "Max"):
            low, high = (first, last) if function == "Min" else (last, first)
            return double(f"CASE WHEN {first} <= {last} THEN {low} WHEN {first} > {last} THEN {high} END")
        if function == "Heaviside":
            return double(f"CASE WHEN {first} > 0 THEN 1 WHEN {first} < 0 THEN 0 WHEN {first} = 0 THEN {last} END")
        if function == "log2":
            return f"({self.call('ln', first)} / ln(2))"
        if function == "exp":
            return self._in_range(f"exp({first})", first)
        if function in _DOMAINS and not first.isdigit():
            return f"{function}(CASE WHEN {first} {_DOMAINS[function]} THEN {first} END)"
        return f"{function}({', '.join(arguments)})"

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        value = self._real_power(base, exponent)
        if exponent.is_number and not is_steep(base):
            return value
        is_known = base.is_number and base.is_nonzero
        log_of_base = self.number(sp.log(abs(base)).evalf()) if is_known else log_size(self.plain(base))
        return self._in_range(value, f"coalesce({self.operand(exponent, sp.Add)} * {log_of_base}, 0)")

    def _in_range(self, value: str, logarithm: str) -> str:
        """Zero where the value would underflow, and null where it would overflow."""
        return f"CASE WHEN {logarithm} < {LEAST_LOG} THEN 0 WHEN {logarithm} < {_GREATEST_LOG} THEN {value} END"

    def _real_power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        text, times = self.plain(base), self.plain(exponent)
        if exponent.is_Integer:
            if base.is_Symbol and 1 < exponent < 4:
                return f"({' * '.join([text] * int(exponent))})"
            return f"power({text if exponent > 0 else f'nullif({text}, 0)'}, {times})"
        if base.is_positive:
            return f"power({double(text)}, {times})"
        if exponent.is_positive:
            return f"power(CASE WHEN {text} >= 0 THEN {text} END, {times})"
        real = f"{text} > 0 OR {text} = 0 AND {times} >= 0 OR {text} < 0 AND {times} = floor({times})"
        return f"power(CASE WHEN {real} THEN {text} END, {times})"

    def choose(self, condition: str, then: str, otherwise: str) -> str:
        # Whole numbers in both branches would be divided as integers.
        return double(f"CASE WHEN {condition} THEN {then} ELSE {otherwise} END")

    def bspline(self, member: sp.Expr) -> str:
        """A column of an earlier stage, since SQL has no functions of its own."""
        return self.name(member)

    def cubics(self, argument: sp.Expr, table: str, breaks: Sequence[Any], pieces: Sequence[Sequence[Any]]) -> str:
        at, lines = self.operand(argument, sp.Add), []
        for k, numbers in enumerate(pieces):
            distance = f"({at} - {self.number(sp.Rational(breaks[k]))})" if breaks[k] else at
            value = ""
            for number in map(sp.Rational, reversed(numbers)):  # By Horner's rule.
                parts = [self.number(number) if number else "", value and f"{distance} * {value}"]
                value = f"({' + '.join(parts)})" if all(parts) else "".join(parts)
            is_bracketed = len(numbers) and numbers[0] and any(numbers[1:])
            value = (value[1:-1] if is_bracketed else value or "0").replace("- -", "+ ")
            if k + 1 == len(pieces):
                lines.append(f"ELSE {value}")
            elif len(numbers) or len(pieces[k + 1]):
                lines.append(f"WHEN {at} < {self.number(sp.Rational(breaks[k + 1]))} THEN {value}")
        return "\n            ".join(["CASE", *lines]) + "\n        END" if len(lines) > 1 else value

    # Nothing wider than a double is portable. The query's `digits` counts the rounding.
    def wide_number(self, number: sp.Rational) -> str:
        return self.number(number)

    def widen(self, plain: str) -> str:
        return plain

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        return f"({left} {operator} {right})"


class SolvePrinter(SqlPrinter):
    """For the solve's statements, whose symbols may have the names of the model's variables. Its columns do not."""

    def __init__(self, code: SqlPrinter) -> None:
        super().__init__(())
        self.names = code.names

    def plain(self, node: sp.Basic) -> str:
        if isinstance(node, PivotRoot):
            return f"sqrt(abs({self.plain(node.args[0])}))"
        return super().plain(node)

    def call(self, function: str, *arguments: str) -> str:
        """Nothing here can leave a function's domain."""
        return f"{function}({', '.join(arguments)})"

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        return f"power({self.plain(base)}, {self.plain(exponent)})"


class BoundPrinter(SqlPrinter):
    """For bounds on rounding, which multiply and divide steep functions. Each stops where two would leave the range.

    A term that goes so far is out of the query's range, or too small to count.
    """

    def __init__(self, code: SqlPrinter) -> None:
        super().__init__(())
        self.names, self._identifiers = code.names, code._identifiers

    def call(self, function: str, *arguments: str) -> str:
        if function in ("sinh", "cosh"):
            return self._in_range(f"{function}({arguments[0]})", f"abs({arguments[0]})")
        return super().call(function, *arguments)

    def _in_range(self, value: str, logarithm: str) -> str:
        least = f"WHEN {logarithm} < -{_HALF_RANGE} THEN {exp(-_HALF_RANGE):.0e}"
        greatest = f"WHEN {logarithm} > {_HALF_RANGE} THEN {exp(_HALF_RANGE):.0e}"
        return f"CASE {least} {greatest} ELSE {value} END"
