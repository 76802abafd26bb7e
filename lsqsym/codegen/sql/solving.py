"""What the query computes for each group: the elimination, the model's coefficients, and their error."""

from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement, product

import sympy as sp

from lsqsym.codegen.basis import Entries
from lsqsym.codegen.sql.rows import Columns, Rows

MOST_COEFFICIENTS = 8

_PLACES = [*map(str, range(MOST_COEFFICIENTS)), "y"]
_WORDS = """id n dropped weight heaviest counted usable complete sound deviation spread residual squares divisor gamma
    status digits s_r s_t r2 inflation explained doubt moved delta reach recounted"""
_VECTORS = "a", "d", "m", "u", "norm", "calls", "noise", "along", "scale"
# The query's own names for columns.
RESERVED = [
    *_WORDS.split(),
    *map("".join, product(_VECTORS, _PLACES)),
    *map("".join, product("bcgt", _PLACES, _PLACES)),
    *(f"key{k}" for k in range(100)),
]


class Solve:
    def __init__(self, rows: Rows) -> None:
        self.rows, self.plan, self.code = rows, rows.plan, rows.code
        self.terms = range(self.plan.size)
        self.places = [*_PLACES[: self.plan.size], "y"]
        self.calls = rows.call_errors()
        self._origin = [self.code.symbol(factor.origin) for factor in rows.factors]
        self._norms = sp.Matrix([self.code.symbol(f"norm{place}") for place in self.places])
        # The model's coefficients are this matrix times those of the shifted terms.
        self._back = (self._shift(-1) * self._square(self.plan.from_terms)).T.expand()

    def _square(self, entries: Entries) -> sp.Matrix:
        size = self.plan.size
        return sp.Matrix(size, size, lambda j, k: entries.get((j, k), 0)) if entries else sp.eye(size)

    def _about(self, value: sp.Expr, sign: int = 1) -> sp.Expr:
        return value.xreplace({self.plan.origin[k]: sign * start for k, start in enumerate(self._origin)})

    def _shift(self, sign: int) -> sp.Matrix:
        diagonal = {(k, k): sp.S.One for k in self.terms}
        return self._square(diagonal | {place: self._about(entry, sign) for place, entry in self.plan.shift.items()})

    def _entry(self, i: int, j: int, done: int) -> str:
        """The name of a place in the upper triangle, after so many pivots."""
        if not done:
            return self.rows.gram(i, j)
        if i < j == done == self.plan.size:
            return f"m{i}"
        return f"{'c' if j < done else 'b' if i < done else 'g'}{self.places[i]}{self.places[j]}"

    def sweeps(self) -> Iterator[tuple[str, Columns]]:
        """The pivot of each stage of Gauss-Jordan elimination, and the entries after it."""
        places = [*combinations_with_replacement(range(self.plan.size + 1), 2)]
        for k in self.terms:
            yield self._entry(k, k, k), [(self._swept(i, j, k), self._entry(i, j, k + 1)) for i, j in places]

    def _swept(self, i: int, j: int, k: int) -> str:
        old = self._entry(i, j, k)
        if j == k:
            return "1 / divisor" if i == k else f"-{old} / divisor"
        if i == k:
            return f"{old} / divisor"
        left, right = (self._entry(min(each, k), max(each, k), k) for each in (i, j))
        return f"{old} {'+' if j < k else '-'} {left} / divisor * {right}"

    def residual(self) -> str:
        fitted = (f"m{j}" if j == self.plan.one else f"m{j} * {self.rows.columns[j]}" for j in self.terms)
        return " - ".join([self.rows.response.name, *fitted])

    def corrections(self) -> Columns:
        sums = (" + ".join(f"c{min(j, k)}{max(j, k)} * along{k}" for k in self.terms) for j in self.terms)
        return [(f"coalesce({total}, 0)", f"d{j}") for j, total in enumerate(sums)]

    def unshifting(self) -> Columns:
        entries = self._back.todok().items()
        return [(self.code.plain(entry), f"t{j}{k}") for (j, k), entry in sorted(entries) if not entry.is_number]

    def _row(self, j: int) -> list[sp.Expr]:
        row = enumerate(self._back.row(j))
        return [entry if entry.is_number else self.code.symbol(f"t{j}{k}") for k, entry in row]

    def coefficients(self) -> Columns:
        code, plan = self.code, self.plan
        corrected = [code.symbol(f"(m{k} + d{k})") for k in self.terms]
        columns = []
        for j in self.terms:
            text = code.plain(_dot(self._row(j), corrected))
            if plan.has_constant and (share := self._back[j, plan.one]):
                text += f" + {code.plain(share * self._origin[-1])}"
            columns.append((text, f"a{j}"))
        return columns

    def unit_errors(self) -> Columns:
        columns = []
        for j in self.terms:
            row, parts = self._row(j), []
            for i, k in combinations_with_replacement(self.terms, 2):
                if row[i] != 0 and row[k] != 0:
                    # The inverse stands between the two, so that no product leaves the range of doubles.
                    factors = "1" if i == k else "2", self.code.plain(row[i]), f"c{i}{k}", self.code.plain(row[k])
                    parts.append(" * ".join(each for each in factors if each != "1"))
            columns.append((f"sqrt(abs({' + '.join(parts)}))", f"u{j}"))
        return columns

    def noises(self) -> Columns:
        """How far one rounding of each variable and call moves each column."""
        columns = []
        for j, (place, moved) in enumerate(zip(self.places, self.plan.variable_rounding, strict=True)):
            moved = self._about(moved)
            moved = moved.xreplace({each: self._norms[each.indices[0]] for each in moved.atoms(sp.Indexed)})
            calls = self.code.symbol(f"calls{place}") if j in self.calls else 0
            columns.append((self.code.plain(moved + calls), f"noise{place}"))
        return columns

    def scales(self) -> Columns:
        """The scale of the accuracy promise, or less. The terms' norms about zero are only bounded."""
        rows, size = self.rows, self.plan.size
        bounds = (self._square(self.plan.to_terms) * self._shift(1)).expand().applyfunc(_bound) * self._norms[:size, 0]
        response = "normy"
        if self.plan.has_constant:
            response = f"(normy + abs({rows.response.origin}) * norm{self.plan.one})"
        return [
            (f"abs(a{j}) + 5e-4 * {response} / nullif({self.code.plain(bounds[j])}, 0) + 1e-300", f"scale{j}")
            for j in self.terms
        ]

    def relative_errors(self) -> Iterator[str]:
        """`doubt` covers the rounding of the way back to the model's terms, unless that has differences of its own."""
        for j in self.terms:
            row = enumerate(self._back.row(j))
            lost = [_bound(entry) * sp.Abs(self.code.symbol(f"m{k}")) for k, entry in row if entry.is_Add]
            error = f"(doubt * u{j} + 2e-15 * ({self.code.plain(sp.Add(*lost))}))" if lost else f"doubt * u{j}"
            yield f"{error} / scale{j}"

    def over_terms(self, pattern: str) -> str:
        return " + ".join(pattern.replace("#", str(j)) for j in self.terms)


def _dot(left: Iterable[sp.Expr], right: Iterable[sp.Expr]) -> sp.Expr:
    return sp.Add(*map(sp.Mul, left, right))


def _bound(polynomial: sp.Expr) -> sp.Expr:
    """The sum of the absolute values of its terms."""
    sizes = {symbol: sp.Abs(symbol) for symbol in polynomial.free_symbols}
    parts = (part.as_coeff_Mul() for part in sp.Add.make_args(polynomial))
    return sp.Add(*(abs(number) * rest.xreplace(sizes) for number, rest in parts))
