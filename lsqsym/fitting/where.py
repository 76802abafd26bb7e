"""The condition by which --where picks rows."""

import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from lark import Token

from lsqsym.algebra.evaluate import evaluate
from lsqsym.errors import LsqError, suggestion
from lsqsym.model import syntax
from lsqsym.model.expressions import Reader
from lsqsym.naming import find_name

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
_RELATIONS |= {"!=": operator.ne, "≠": operator.ne, "≤": operator.le, "≥": operator.ge, "=": operator.eq}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


class Test(NamedTuple):
    """Two formulas, or a column and then a text or a date."""

    first: sp.Expr
    relation: str
    second: sp.Expr | str | np.datetime64
    swapped: bool  # Whether the sides were written the other way round.

    def holds(self, numbers: Mapping[str, Any], texts: Mapping[str, Any]) -> Any:
        sides = self._sides(numbers, texts)
        return np.asarray(_RELATIONS[self.relation](*sides[:: -1 if self.swapped else 1]))

    def _sides(self, numbers: Mapping[str, Any], texts: Mapping[str, Any]) -> tuple[Any, Any]:
        if isinstance(self.second, str):
            return texts[self.first.name], self.second
        if isinstance(self.second, np.datetime64):
            column = numbers[self.first.name]
            if column.dtype.kind != "M" and not np.isnan(column).all():
                raise LsqError(f"--where compares {self.first} with a date, but that column holds no dates.")
            return column.astype(self.second.dtype), self.second  # So that a day takes in all of its hours.
        for name in map(str, self.first.free_symbols | self.second.free_symbols):
            if numbers[name].dtype.kind != "f":
                raise LsqError(f"{name} holds times, so --where can compare it only with a date such as 2024-03-04.")
        return evaluate(self.first, numbers), evaluate(self.second, numbers)


@dataclass(frozen=True)
class Condition:
    """All, any or none of some parts."""

    kind: str
    parts: tuple["Condition | Test", ...]

    def holds(self, numbers: Mapping[str, Any], texts: Mapping[str, Any]) -> Any:
        each = (part.holds(numbers, texts) for part in self.parts)
        found = reduce(np.logical_and if self.kind == "all_of" else np.logical_or, each)
        return ~found if self.kind == "none_of" else found

    @property
    def numbers(self) -> list[str]:
        tests = (test for test in self._tests() if not isinstance(test.second, str))
        sides = (side for test in tests for side in (test.first, test.second) if isinstance(side, sp.Expr))
        return sorted({symbol.name for side in sides for symbol in side.free_symbols})

    @property
    def texts(self) -> list[str]:
        return sorted({test.first.name for test in self._tests() if isinstance(test.second, str)})

    @property
    def labels(self) -> list[str]:
        """The columns that it treats as categories: those compared with a text, or by == with a number."""
        equalities = (test for test in self._tests() if _RELATIONS[test.relation] is operator.eq)
        pairs = ((test.first, test.second) for test in equalities if isinstance(test.second, sp.Expr))
        coded = {
            side.name for pair in pairs for side, other in (pair, pair[::-1]) if side.is_Symbol and other.is_number
        }
        return sorted({*self.texts, *coded})

    def _tests(self) -> Iterator[Test]:
        for part in self.parts:
            yield from [part] if isinstance(part, Test) else part._tests()


def read_condition(text: Any) -> Condition:
    if not isinstance(text, str):
        raise LsqError(f'where is a condition on the columns, such as "flag == 0", not {type(text).__name__}.')
    return _parsed(text)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Condition:
    return _condition(text, syntax.parse(text, "condition"))


def _condition(text: str, node: Any) -> Condition:
    if node.data != "test":
        return Condition(str(node.data), tuple(_condition(text, child) for child in node.children))
    pairs = zip(pairwise(node.children[::2]), node.children[1::2], strict=True)
    return Condition("all_of", tuple(_test(text, first, relation, second) for (first, second), relation in pairs))


def _test(text: str, first: syntax.Node, relation: Token, second: syntax.Node) -> Test:
    swapped = isinstance(first, Token)
    formula, other = (_side(text, node) for node in ((second, first) if swapped else (first, second)))
    if not isinstance(other, sp.Expr) and not isinstance(formula, sp.Symbol):
        raise syntax.pointing(text, syntax.position(first), "Only a column can be compared with a text or a date.")
    if isinstance(other, str) and _RELATIONS[relation] not in (operator.eq, operator.ne):
        raise syntax.pointing(text, syntax.position(relation), "Compare text by == or !=. Write a date as 2024-03-04.")
    return Test(formula, str(relation), other, swapped)


def _side(text: str, node: syntax.Node) -> sp.Expr | str | np.datetime64:
    if not isinstance(node, Token):
        return Reader(text, {}).expression(node)
    written = node[1:-1].strip() if node.type == "TEXT" else str(node)
    try:
        return np.datetime64(written) if _DATE.fullmatch(written) else written
    except ValueError:
        raise syntax.pointing(text, syntax.position(node), "There is no such date.") from None


def require_tested(names: Iterable[str], headers: Sequence[str]) -> None:
    for name in names:
        if not find_name(name, headers):
            mend = suggestion(name, headers) + f" If it is text, put it in quotes: '{name}'."
            raise LsqError(f"--where names {name}, which is no column.{mend}")
