"""Decides which names of a model are variables, which are coefficients, and which are parameters inside the terms."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from string import ascii_lowercase

import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model.linear import NotLinearError, linear_parts
from lsqsym.model.markers import BSpline, Level
from lsqsym.model.notation import GREEK
from lsqsym.model.syntax import quoted
from lsqsym.model.text import sum_text, to_text
from lsqsym.naming import find_name
from lsqsym.wording import abridged

Headers = Sequence[str]


def listed(names: Sequence[str], most: int = 12) -> str:
    return abridged([*map(quoted, names)], most)


def columns_among(names: Sequence[str], headers: Headers) -> set[str]:
    """The names that are columns. In `T = a + b*t`, the column T cannot stand for t as well."""
    found = {name: find_name(name, headers) for name in names}
    return {name for name, header in found.items() if header is not None and (header == name or header not in found)}


def missing_column(name: str, headers: Headers, more: str = "") -> LsqError:
    hint = suggestion(name, headers)
    if name[-1] in "23456789" and name[:-1] in headers:
        hint = f" For a power, write {quoted(name[:-1])}^{name[-1]}."
    return LsqError(f"The data has no column {quoted(name)}.{hint} Its columns are {listed(headers)}.{more}")


def require_columns(names: Sequence[str], headers: Headers) -> None:
    columns = columns_among(names, headers)
    for name in names:
        if name not in columns:
            raise missing_column(name, headers)


@dataclass(frozen=True)
class Equation:
    """With all that is known of its names, which are in the order of the text."""

    left: sp.Expr
    right: sp.Expr
    names: Sequence[str]
    leading: Sequence[str]  # Those that stand only where a coefficient would.
    headers: Headers | None
    coefficients: Sequence[str] | None
    variables: Sequence[str]
    arguments: Sequence[str]  # The x of f(x) = ….
    searched: Sequence[str]

    def roles(self) -> tuple[list[str], list[str]]:
        """The coefficients and the parameters. Every other name is a variable."""
        unknowns = self._unknowns()
        for name in unknowns:
            if self.left.has(sp.Symbol(name)):
                raise LsqError(f"{quoted(name)} is on the left side, where no unknown can be. Move it to the right.")
        if not unknowns:
            raise self._without_coefficients()
        coefficients, parameters = self._split(unknowns)
        self._require_distinct(coefficients)
        if self.coefficients is None and not self.variables:
            self._query_products(unknowns)
        variables = [sp.Symbol(name) for name in self.names if name not in unknowns]
        parts = linear_parts(self.right, frozenset(map(sp.Symbol, coefficients))) if parameters else {}
        shapes = [term if key == 1 else term.as_independent(*variables, as_Add=False)[1] for key, term in parts.items()]
        for name in parameters:
            if name not in self.searched and not any(shape.has(sp.Symbol(name)) for shape in shapes):
                raise self._only_scales(name)
        return coefficients, parameters

    def _unknowns(self) -> list[str]:
        on_left = {symbol.name for symbol in self.left.free_symbols}
        declared = {*(self.coefficients or ()), *self.searched}
        if self.variables:
            chosen = set(self.names) - {*self.variables, *on_left}
        elif self.headers is None:
            chosen = {*(self.leading if self.coefficients is None else ()), *(self._beside_inputs() - on_left)}
            if chosen and chosen <= set("xyzt") and not declared:
                raise self._without_coefficients()
        else:
            require_columns([name for name in self.names if name in on_left - declared], self.headers)
            chosen = set(self.names) - columns_among(self.names, self.headers)
            self._query_near_misses([name for name in self.names if name in chosen - declared], self.headers)
            if self.coefficients is None and on_left <= {*self.headers}:
                self._query_parameters(chosen, self.headers)
            if self.coefficients is None:
                chosen |= self._columns_as_coefficients(chosen, self.headers)
        return [name for name in self.names if name in chosen | declared]

    def _split(self, unknowns: Sequence[str]) -> tuple[list[str], list[str]]:
        """Coefficients are as many as the right side is linear in."""
        if self._is_linear(unknowns):
            return [*unknowns], []
        linear: list[str] = []
        for name in sorted(unknowns, key=lambda each: each not in (self.coefficients or self.leading)):
            if self._is_linear([*linear, name]):
                linear.append(name)
        return [name for name in unknowns if name in linear], [name for name in unknowns if name not in linear]

    def _is_linear(self, names: Collection[str]) -> bool:
        try:
            linear_parts(self.right, frozenset(map(sp.Symbol, names)))
        except NotLinearError:
            return False
        return True

    def _beside_inputs(self) -> set[str]:
        """Without data: the names that share a call, a power or a denominator with x or t, or with a z beside them."""
        inputs = {*self.arguments} or {"x", "t"} & {*self.names}
        inputs = inputs or {name for name in self.names if re.fullmatch(r"X|[xX]_?[1-9]\d*", name)}
        beside = set[str]()
        for node in self.right.atoms(sp.Function, sp.Pow, sp.Min, sp.Max, sp.Rel):
            held = {symbol.name for symbol in node.free_symbols}
            if inputs and held & {*inputs, "z"} and not isinstance(node, sp.Piecewise | Level):
                beside |= held
        # In a + b*u + c*sin(u*x), u is a variable.
        terms = (term.as_coeff_Mul()[1].args for term in sp.Add.make_args(self.right) if term.is_Mul)
        plain = {str(factor) for factors in terms if all(each.is_Symbol for each in factors) for factor in factors}
        return beside - inputs - set("xyzt") - plain

    def _columns_as_coefficients(self, free: set[str], headers: Headers) -> set[str]:
        """The text may put a column's name where a coefficient stands. Take the reading that can be fitted."""
        if not (both := [name for name in self.leading if name not in free]):
            return set()
        by_text = [*self.leading]
        linear = self._split([name for name in self.names if name in free])[0]
        # A column B does not make the coefficient b a variable, unless nothing else can be fitted.
        by_data = [name for name in self.names if name in linear or (name in both and name not in headers)]
        if set(linear) <= set(by_text) and self._can_fit(by_text):
            if set(by_text) != set(by_data) and self._can_fit(by_data):
                raise LsqError(
                    f"{listed([name for name in both if name in headers])} could be a coefficient or the column of "
                    f"that name. Choose with --coefficients {','.join(by_text)} or --coefficients {','.join(by_data)}."
                )
            if all(name not in headers or re.fullmatch(r"[^xyzt]_?\d*", name) for name in both):
                return set(by_text)
        return set(by_data) if self._can_fit(by_data) else set()

    def _can_fit(self, names: Sequence[str]) -> bool:
        return bool(names) and self._is_linear(names) and not self._alike(names)

    def _alike(self, coefficients: Sequence[str]) -> list[str]:
        """Two coefficients of the same term, if there are any."""
        parts, seen = linear_parts(self.right, frozenset(map(sp.Symbol, coefficients))), dict[sp.Expr, str]()
        for name in coefficients:
            term = parts.get(sp.Symbol(name), sp.Dummy()).as_coeff_Mul()[1]
            if seen.setdefault(term, name) != name:
                return [seen[term], name]
        return []

    def _require_distinct(self, coefficients: Sequence[str]) -> None:
        alike = self._alike(coefficients)
        if not alike or not all({sp.Symbol(name), -sp.Symbol(name)} & {*self.right.args} for name in alike):
            return
        name = max(reversed(alike), key=lambda each: each.isalpha() and len(each) > 1)
        mend = f"If {name} is a product, write {name[0]}*{name[1:]}." if name.isalpha() and len(name) > 1 else ""
        if self.headers is not None and not mend:
            raise missing_column(
                name, self.headers, f" As a coefficient it would only repeat {min({*alike} - {name})}."
            )
        raise LsqError(f"{' and '.join(map(quoted, alike))} are both constants. {mend or 'Leave one out.'}")

    def _query_products(self, unknowns: Sequence[str]) -> None:
        """A name such as IR or VmaxS, that the text gives no way to split."""
        inputs = [name for name in self.names if name not in unknowns and self.right.has(sp.Symbol(name))]
        for name in unknowns:
            ends = [
                each for each in inputs if each[0].isupper() and name.endswith(each) and name[-len(each) - 1] != "_"
            ]
            is_all = not inputs and 1 < len(name) < 4 and name not in (*GREEK.split("|"), "avg")
            if name.isalpha() and name not in self.searched and (ends or is_all):
                product = f"{name[: -len(ends[0])]}*{ends[0]}" if ends else "*".join(name)
                columns = f" The columns are {listed(self.headers)}." if self.headers else ""
                raise LsqError(f"Is {name} a product? Write {product}, or keep it whole with --coefficients.{columns}")

    def _query_parameters(self, unknowns: set[str], headers: Headers) -> None:
        """A name that stands where a parameter would, and matches a column only up to case or spaces."""
        if doubtful := self._beside_inputs() - unknowns - {*headers}:
            name = min(doubtful)
            column = quoted(str(find_name(name, headers)))
            raise LsqError(f"Is {name} a parameter, or the column {column}? Name the data with --variables.")

    def _query_near_misses(self, names: Sequence[str], headers: Headers) -> None:
        used = {find_name(name, headers) for name in self.names}
        unused = {header.casefold(): header for header in headers if header not in used}
        for name in names:
            if len(name) > 2 and (near := get_close_matches(name.casefold(), unused, 1, 0.85)):
                raise LsqError(
                    f"The data has no column {quoted(name)}. Did you mean {quoted(unused[near[0]])}? "
                    f"If {quoted(name)} is to be fitted, say so with --coefficients or --variables."
                )

    def _only_scales(self, name: str) -> LsqError:
        splines = self.right.atoms(BSpline)
        if self.headers is not None and any(each.has(sp.Symbol(name)) for each in splines):
            return missing_column(name, self.headers)
        if splines:
            return LsqError(
                "A spline brings its own coefficients. Write it without one, as in y = spline(x, 10) + b*z."
            )
        cause = "would only scale a coefficient, so no data could determine it"
        if self.headers is None or self.variables or name in (self.coefficients or ()):
            return LsqError(f"As an unknown, {quoted(name)} {cause}. Give --const {name}=VALUE, or make it a variable.")
        return missing_column(name, self.headers, f" As a parameter it {cause}. To fix it, give --const {name}=VALUE.")

    def _without_coefficients(self) -> LsqError:
        def first_name(term: sp.Expr) -> int:
            return min(
                (self.names.index(each.name) for each in term.free_symbols if each.name in self.names), default=0
            )

        terms = sorted((term for term in sp.Add.make_args(self.right) if not term.is_number), key=first_name)
        letters = (letter for letter in ascii_lowercase if letter not in (*self.names, *(self.headers or ()), "e"))
        mended = sum_text(zip(letters, [sp.S.One, *terms], strict=False))
        return LsqError(
            f"The model has no coefficient to fit. Give each term one, as in {to_text(self.left)} = {mended}, "
            "or name the data with --variables, or the unknowns with --coefficients."
        )
