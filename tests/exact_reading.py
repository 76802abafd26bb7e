"""Reads a lesson's mathematics back in fractions, and checks that each line holds."""

import re
import unicodedata
from fractions import Fraction
from functools import reduce
from itertools import pairwise

import numpy as np
import sympy as sp

from lsqsym.lesson import maths as m
from lsqsym.lesson.document import Either, Equations, Prose
from lsqsym.render.text_maths import Characters

N = 6
SHORT_NAME = re.compile("[stφτ][₁-₉]+( =|$)")
written = Characters().line


class Reader:
    """The value of written mathematics. A name that it does not know takes the value that a line first gives it."""

    def __init__(self, known, size=N):
        self.known = {unicodedata.normalize("NFD", name): value for name, value in known.items()}
        self.size = size

    def key(self, name):
        return unicodedata.normalize("NFD", written(name).replace("ᵢ", ""))

    def __call__(self, node):
        match node:
            case m.Name() | m.Call(m.Name("se") | m.Name("S" | "Q", (_, _))):
                return self.known[self.key(node)]
            case m.Number(text):
                return Fraction(text)
            case m.Chain([(_, left), ("×", right)]):
                return self(left) * self(right)
            case m.Chain(parts):
                return sum({"": 1, "+": 1, "−": -1}[sign] * self(part) for sign, part in parts)
            case m.Product(factors):
                return reduce(lambda a, b: a @ b if np.ndim(a) == np.ndim(b) == 2 else a * b, map(self, factors))
            case m.Power(base, m.TRANSPOSE):
                return self(base).T
            case m.Power(m.Fenced(inner, "‖‖"), m.TWO):
                return (self(inner) ** 2).sum()
            case m.Power(base, exponent) if np.ndim(self(base)) == 2:
                return fractions((sp.Matrix(self(base)) ** self(exponent)).tolist())
            case m.Power(base, exponent):
                return self(base) ** self(exponent)
            case m.Ratio(m.Product((m.PARTIAL, _)), _):
                return self.known[self.key(node)]
            case m.Ratio(top, bottom):
                return self(top) / self(bottom)
            case m.Root(inner):
                return float(self(inner)) ** 0.5
            case m.Fenced(inner, "()"):
                return self(inner)
            case m.Call(function, argument):
                return self(function)(self(argument))
            case m.Total(summand):
                assert not isinstance(summand, m.Chain)
                return np.broadcast_to(self(summand), self.size).sum()
            case m.Grid(rows, "||"):
                return Fraction(sp.Matrix([[*map(self, row)] for row in rows]).det())
            case m.Grid(rows):
                return np.block([[np.atleast_2d(self(cell)) for cell in row] for row in rows])
        raise AssertionError(node)

    def defines(self, line):
        _, first = next(flattened(line))
        return is_name(first) and self.key(first) not in self.known

    def check(self, line):
        if line.parts[-1][0] == ",":
            # A name may be defined later in the line that uses it.
            for part in sorted((part for _, part in line.parts), key=lambda part: not self.defines(part)):
                self.check(part)
            return
        parts = [*flattened(line)]
        first = parts[0][1]
        is_inverse = isinstance(first, m.Power) and first.exponent == m.negated(m.ONE)
        if is_inverse and self.key(first.base) not in self.known:
            parts = parts[1:]
        elif self.defines(line):
            self.known[self.key(first)] = self(parts[1][1])
        for (_, left), (sign, right) in pairwise(parts):
            a, b = self(left), self(right)
            if sign == "≈" or isinstance(a, float) or isinstance(b, float):
                assert np.allclose(np.array(a, float), np.array(b, float), rtol=2e-3, atol=1e-3), written(line)
            else:
                assert np.all({"≥": np.greater_equal, ">": np.greater, "=": self.agree}[sign](a, b)), written(line)

    def agree(self, a, b):
        return np.equal(a, b)


def is_name(node):
    """S_xx(A) is one, as it is the sum of one level."""
    return isinstance(node, m.Name) or (isinstance(node, m.Call) and node.function.text in "SQ")


def fractions(rows):
    return np.array([[*map(Fraction, row)] for row in rows])


def flattened(line):
    for sign, part in line.parts:
        if isinstance(part, m.Chain) and part.parts[-1][0] in ("=", "≈"):
            yield from flattened(part)
        else:
            yield sign, part


def stated(blocks):
    """Every displayed line, in each of the ways that a page may choose, and the letters that sentences define."""
    for block in blocks:
        if isinstance(block, Either):
            yield from stated(each for option in block.options for each in option)
        elif isinstance(block, Equations):
            yield from block.lines
        elif isinstance(block, Prose) and block.parts[0] in ("For short, write ", "Put "):
            yield block.parts[1]


def checked(lesson, reader, *skipped, ignored=lambda line: False):
    """How many lines there were."""
    steps = (each for part in lesson.document.blocks for each in part.blocks)
    wanted = (step for step in steps if not any(title in step.title[0] for title in skipped))
    return sum(checked_step(step.blocks, reader, ignored) for step in wanted)


def checked_step(blocks, reader, ignored=lambda line: False):
    found = [line for line in stated(blocks) if not ignored(written(line))]
    # A short name may be explained below its use.
    for line in sorted(found, key=lambda line: not SHORT_NAME.match(written(line))):
        reader.check(line)
    reader.known = {name: value for name, value in reader.known.items() if not SHORT_NAME.match(name)}
    return len(found)
