"""A finished fit as one expression."""

import re
from collections.abc import Iterable, Mapping, Sequence

import sympy as sp

from lsqsym.algebra.horner import Monomial, nested
from lsqsym.codegen.plan import Factor
from lsqsym.codegen.sql import levels
from lsqsym.codegen.sql.printing import LEAST_LOG, NAME, SqlPrinter, double, is_steep, log_size
from lsqsym.model.functions import FUNCTIONS

_TOKEN = re.compile(rf"{NAME}|[\w.]+")
_SYNTAX = "CASE WHEN THEN ELSE END CAST AS DOUBLE PRECISION AND OR NULL BETWEEN coalesce nullif power floor"
_OWN_WORDS = {*_SYNTAX.split(), *FUNCTIONS}


class CurvePrinter(SqlPrinter):
    """Its identifiers only hold places until `inlined` fills them, so most inputs can keep their own names."""

    # For templates.
    spelling_of = staticmethod(levels.spelling_of)
    spelling_rows = staticmethod(levels.spelling_rows)

    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__(arguments)
        for name in arguments:
            if re.fullmatch(r"[^\W\d]\w*", name) and name not in _OWN_WORDS:
                self.alias(sp.Symbol(name), name)
                self.names.new(name)

    def respelled(self, names: Iterable[str]) -> list[str]:
        return []

    def horner(self, factors: Sequence[Factor], powers: tuple[Monomial, ...], multipliers: Sequence[str]) -> list[str]:
        """Parts to add. Each bracket comes first, since the parser of an older SQLite can keep only 100 tokens open."""
        names = [self.name(factor.symbol) for factor in factors]
        steep = {name for name, factor in zip(names, factors, strict=True) if is_steep(factor.expression)}

        def spelled(product: list[str]) -> str:
            text, tails = " * ".join(product), [each for each in product if each in steep]
            if len(tails) < 2:
                return text
            # PostgreSQL would fail where the product of two tails underflows.
            return f"CASE WHEN {' + '.join(map(log_size, tails))} < {LEAST_LOG} THEN 0 ELSE {text} END"

        def times(place: int, products: list[list[str]]) -> list[str]:
            if len(products) == 1:
                return [*products[0], names[place]]
            return [f"({' + '.join(map(spelled, reversed(products)))})", names[place]]

        return [*map(spelled, nested(powers, [[each] for each in multipliers], times))]

    def inlined(self, columns: Mapping[str, str], steps: Sequence[tuple[str, str]]) -> str:
        """The last of some assignments as one expression, given the column that each input is."""
        known, text = {name: double(column) for name, column in columns.items()}, ""
        for name, value in steps:
            text = _TOKEN.sub(lambda token: known.get(token[0], token[0]), value)
            known[name] = double(text) if re.fullmatch(r"[-+\d.e]+", text) else f"({text})"
        return text
