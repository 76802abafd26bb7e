"""Reads displayed mathematics back as numbers."""

import operator
from functools import reduce

import numpy as np

from lsqsym.lesson import maths as m
from lsqsym.lesson.document import Either, Equations

N = 9
CALLS = {
    "sin": np.sin,
    "cos": np.cos,
    "ln": np.log,
    "exp": np.exp,
    "atan2": np.arctan2,
    "max": np.maximum,
    "where": np.where,
    "step": lambda u: 1.0 * (u >= 0),
}


def value(node, known, multiply=operator.mul):
    def of(part):
        return value(part, known, multiply)

    match node:
        case m.Name():
            return known[node]
        case m.Number(text):
            return float(text)
        case m.Chain([(_, left), ("<", right)]):
            return of(left) < of(right)
        case m.Chain([(_, left), ("×", right)]):
            return of(left) * of(right)
        case m.Chain(parts):
            return sum({"": 1, "+": 1, "−": -1}[sign] * of(part) for sign, part in parts)
        case m.Product(factors):
            return reduce(multiply, map(of, factors))
        case m.Power(base, m.TRANSPOSE):
            return of(base).T
        case m.Power(base, exponent):
            return np.linalg.inv(of(base)) if np.ndim(of(base)) == 2 else of(base) ** of(exponent)
        case m.Ratio(top, bottom):
            return of(top) / of(bottom)
        case m.Root(inner):
            return of(inner) ** 0.5
        case m.Fenced(inner, fence):
            return abs(of(inner)) if fence == "||" else of(inner)
        case m.Call(m.Power(function, exponent), argument):
            return of(m.Call(function, argument)) ** of(exponent)
        case m.Call(function, m.Chain(parts)) if parts[-1][0] == ",":
            return CALLS[function.text](*(of(part) for _, part in parts))
        case m.Call(function, argument):
            return CALLS[function.text](of(argument))
        case m.Total(summand):
            assert not isinstance(summand, m.Chain), "a sum of several terms needs brackets"
            return np.broadcast_to(of(summand), N).sum()
        case m.Grid(rows, "||"):
            return np.linalg.det([[of(cell) for cell in row] for row in rows])
        case m.Grid(rows):
            return np.array([[of(cell) for cell in row] for row in rows])
    raise AssertionError(node)


def displayed(blocks):
    """Every block of equations, in each of the ways that a page may choose."""
    for block in blocks:
        if isinstance(block, Either):
            yield from displayed(each for option in block.options for each in option)
        elif isinstance(block, Equations):
            yield block


def step(lesson, title):
    (found,) = (each for part in lesson.document.blocks for each in part.blocks if title in each.title[0])
    return found.blocks


def lines(lesson, title):
    return [line for block in displayed(step(lesson, title)) for line in block.lines]


def sides(line):
    return [part for _, part in line.parts]
