"""Arrays as formulas for one element, and what a target must spell to have them written as loops."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol

import sympy as sp

from lsqsym.algebra.names import Names


class Kind(IntEnum):
    """Mixed arithmetic gives the higher kind."""

    TRUTH = 0
    PLAIN = 1
    WIDE = 2


class Dialect(Protocol):
    """A target's statements. Its Printer supplies the arithmetic.

    Generated code defines the functions that `call` names: abs, sqrt, floor, log10, maximum, minimum and hypot of
    plain numbers; narrow, root (the plain square root of the size), negate, wide_power(base, times) and
    add_product(total, left, right) of wide ones.
    """

    def declaration(self, name: str, kind: Kind, shape: Sequence[int]) -> str | None: ...
    def assignment(self, target: str, value: str, new: Kind | None = None) -> str: ...
    def element(self, array: str, indices: Sequence[str]) -> str: ...
    def loop(self, index: str, count: str) -> tuple[str, str | None]: ...
    def invocation(self, function: str, arguments: Sequence[str]) -> str: ...
    def comment(self, text: str) -> str: ...
    def word(self, python: str) -> str:
        """For and, or, not, True, _EPSILON (one plain rounding) and _TINY."""

    def number(self, value: sp.Expr) -> str: ...
    def call(self, function: str, *arguments: str) -> str: ...
    def choose(self, condition: str, then: str, otherwise: str) -> str: ...
    def wide_number(self, number: sp.Rational) -> str: ...
    def widen(self, plain: str) -> str: ...
    def wide_operation(self, operator: str, left: str, right: str) -> str: ...


@dataclass(frozen=True)
class Value:
    """`at(*indices)` is the code of one element. Lengths and indices are SymPy expressions in the loop counters."""

    kind: Kind
    shape: tuple[sp.Expr, ...]
    at: Callable[..., str]
    stored: str | None = None  # The array that this is a view of, if reading it costs nothing.
    constant: sp.Expr | None = None
    binding: int = 9  # How tightly its outermost operator binds.

    def view(self, shape: Sequence[sp.Expr], source: Callable[..., Sequence[sp.Expr]]) -> "Value":
        return replace(self, shape=tuple(shape), at=lambda *indices: self.at(*source(*indices)))

    def broadcast_at(self, indices: Sequence[sp.Expr]) -> str:
        own = indices[len(indices) - len(self.shape) :]
        return self.at(*(0 if length == 1 else index for length, index in zip(self.shape, own, strict=True)))


def broadcast(values: Sequence[Value]) -> tuple[sp.Expr, ...]:
    rank = max(len(value.shape) for value in values)
    padded = [(1,) * (rank - len(value.shape)) + value.shape for value in values]
    return tuple(next((length for length in lengths if length != 1), sp.S.One) for lengths in zip(*padded, strict=True))


class Body:
    """The statements of one function."""

    def __init__(self, dialect: Dialect, taken: Sequence[str]) -> None:
        self.dialect, self.lines, self.names = dialect, list[str](), Names(taken)
        self._depth = 0

    def add(self, line: str | None) -> None:
        if line is not None:
            self.lines.append("    " * self._depth + line if line else "")

    @contextmanager
    def loops(self, shape: Sequence[sp.Expr], counters: str = "ijm") -> Iterator[list[sp.Symbol]]:
        closings, indices = [], []
        for counter, length in zip(counters, shape, strict=False):
            # An axis of one element needs no loop. The solver's own counter, k, is named in its statements.
            single = length == 1 and counter != "k"
            indices.append(sp.S.Zero if single else sp.Symbol(counter))
            if single:
                continue
            opening, closing = self.dialect.loop(counter, str(length))
            self.add(opening)
            self._depth += 1
            closings.append(closing)
        yield indices
        for closing in reversed(closings):
            self._depth -= 1
            self.add(closing)

    def array(self, name: str, kind: Kind, shape: Sequence[sp.Expr | int]) -> Value:
        """An array, or a scalar, that exists under this name."""

        def at(*indices: sp.Expr) -> str:
            return self.dialect.element(name, [str(index) for index in indices]) if indices else name

        return Value(kind, tuple(map(sp.S, shape)), at, name)

    def new(self, wanted: str, kind: Kind, shape: Sequence[sp.Expr]) -> Value:
        name = self.names.new(wanted)
        # A length can only shrink as a loop goes on.
        largest = [int(length.subs(dict.fromkeys(length.free_symbols, 0))) for length in shape]
        self.add(self.dialect.declaration(name, kind, largest))
        return self.array(name, kind, shape)

    def copy(self, target: Value, value: Value) -> None:
        with self.loops(target.shape) as indices:
            self.add(self.dialect.assignment(target.at(*indices), value.broadcast_at(indices)))

    def keep(self, wanted: str, value: Value) -> Value:
        """Compute a value once, under a name."""
        if value.stored:
            return value
        if value.shape:
            kept = self.new(wanted, value.kind, value.shape)
            self.copy(kept, value)
            return kept
        name = self.names.new(wanted)
        self.add(self.dialect.assignment(name, value.at(), value.kind))
        return self.array(name, value.kind, ())
