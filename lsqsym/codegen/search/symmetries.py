"""The changes of the searched parameters that the symbols show to leave a model's curves as they are.

`runtime.search.arrangement` turns them into rules. Parameters are known by their place in the search.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import sympy as sp

from lsqsym.codegen.search.kinds import guesses_of
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint

_EVEN = (sp.cos, sp.cosh, sp.Abs)
_ODD = (sp.sin, sp.tan, sp.sinh, sp.tanh, sp.asin, sp.atan, sp.asinh, sp.atanh, sp.erf, sp.sign)

# An expression changes sign if an odd number of these parts of it do.
Parity = frozenset[sp.Basic]


class Symmetries:
    """`bounds` are those on the coefficients that the search is to meet."""

    def __init__(self, model: Model, names: Sequence[str], bounds: Sequence[Constraint]) -> None:
        self._model = model
        self._searched = [*map(sp.Symbol, names)]
        self._relations = [set(model.constraints), set(bounds)]
        self._parts = [*model.terms, *sp.Add.make_args(model.offset)]

    def sign_changes(self) -> tuple[tuple[int, ...], ...]:
        """Sets that can change sign together. The first of each is in no other, so all of those can be positive."""
        changes = {leader: frozenset([leader]) for leader in sorted(self._searched, key=self._rank)}
        _, conditions = self._parities(self._searched)
        # This is Gaussian elimination modulo 2. Each condition costs the last of the changes that break it.
        for condition in conditions:
            if breaking := [leader for leader, change in changes.items() if _flips(condition, change)]:
                lost = changes.pop(breaking.pop())
                changes |= {leader: changes[leader] ^ lost for leader in breaking}
        place = self._searched.index
        return tuple((place(leader), *sorted(map(place, change - {leader}))) for leader, change in changes.items())

    def phases(self) -> tuple[tuple[int, float, tuple[int, ...], int | None], ...]:
        """As `SearchModel.phases`. The period of s in sin(w*(x - s)) is 2π times w to the power of -1."""
        found = []
        taken: list[list[int]] = []  # For each amplitude, the terms that change sign with it.
        for place, parameter in enumerate(self._searched):
            if not (periods := self._periods(parameter)):
                continue
            period = next(iter(periods.values()))
            period *= sp.lcm_list([each / period for each in periods.values()])
            flipped = self._flipped_terms({wave for wave, own in periods.items() if (period / own).is_odd})
            amplitude = None
            if flipped and flipped not in taken:
                amplitude = flipped[0]
                taken.append(flipped)
            elif flipped is not None:
                period /= 2
            number, scale = period.as_independent(*self._searched, as_Add=False)
            powers = tuple(int(scale.as_powers_dict()[each]) for each in self._searched)
            found.append((place, abs(float(number)), powers, amplitude))
        return tuple(found)

    def like_terms(self) -> tuple[tuple[tuple[int, ...], ...], ...]:
        """Families of groups that can change places, such as each peak's centre and width."""
        by_parts = defaultdict(list)
        for parameter in self._searched:
            by_parts[tuple(part.has(parameter) for part in self._parts)].append(parameter)
        if len(by_parts) == 1:
            return ()

        families: list[list[list[sp.Symbol]]] = []
        for group in map(self._in_order_of_roles, by_parts.values()):
            family = next((each for each in families if self._can_exchange(each[0], group)), None)
            if family is None:
                families.append([group])
            else:
                family.append(group)
        place = self._searched.index
        return tuple(tuple(tuple(map(place, group)) for group in each) for each in families if len(each) > 1)

    def _rank(self, parameter: sp.Symbol) -> int:
        """Which parameter says most about a term: where it lies, or else how quickly it turns. A phase says least."""
        guess = next(each for each in guesses_of(self._model) if each.parameter == parameter)
        if self._periods(parameter):
            return 3
        if guess.kind == "a place":
            return 0
        return 1 if guess.is_from_spectrum else 2

    def _parities(self, flipping: Collection[sp.Basic]) -> tuple[list[Parity], list[Parity]]:
        """Those of the terms, and those that must not flip if the model is to keep its curves."""
        conditions: list[Parity] = []
        terms = [_parity(term, flipping, conditions) for term in self._model.terms]
        conditions.append(_parity(self._model.offset, flipping, conditions))
        for relation in set().union(*self._relations):
            conditions += [term for term, number in zip(terms, relation, strict=False) if number != 0]
        return terms, conditions

    def _flipped_terms(self, waves: Collection[sp.Basic]) -> list[int] | None:
        """The terms that change sign when these waves do, or None if more than that changes."""
        terms, conditions = self._parities(waves)
        if any(_flips(condition, waves) for condition in conditions):
            return None
        return [k for k, term in enumerate(terms) if _flips(term, waves)]

    def _periods(self, parameter: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
        """The period in this parameter of each wave that holds it. There are none unless it is a phase of them all."""
        parts = sp.Tuple(*self._parts)
        waves = [wave for wave in sp.ordered(parts.atoms(sp.sin, sp.cos)) if wave.has(parameter)]
        if not waves or parts.xreplace({wave: sp.Dummy() for wave in waves}).has(parameter):
            return {}
        periods = {wave: 2 * sp.pi / wave.args[0].diff(parameter) for wave in waves}
        first = periods[waves[0]]
        others = {*self._searched} - {parameter}
        powers = first.as_powers_dict().items()
        is_product = all(base.is_number or (base in others and power.is_Integer) for base, power in powers)
        are_harmonics = all((each / first).is_Rational for each in periods.values())
        return periods if is_product and are_harmonics else {}

    def _in_order_of_roles(self, group: list[sp.Symbol]) -> list[sp.Symbol]:
        """An order that the names have no say in, so that it pairs the parameters of like terms."""
        parts = sp.Tuple(*(part for part in self._parts if part.has(*group)))

        def role(parameter: sp.Symbol) -> tuple[int, list[str]]:
            return self._rank(parameter), sorted(_surroundings(parts, parameter))

        return sorted(group, key=role)

    def _can_exchange(self, one: list[sp.Symbol], other: list[sp.Symbol]) -> bool:
        """Whether that only reorders the terms, and leaves the same relations between their coefficients."""
        if len(one) != len(other):
            return False
        exchange = dict(zip([*one, *other], [*other, *one], strict=True))
        terms = self._model.terms
        exchanged = [term.xreplace(exchange) for term in terms]
        if set(exchanged) != set(terms) or self._model.offset.xreplace(exchange) != self._model.offset:
            return False
        order = [*map(terms.index, exchanged), len(terms)]
        return all({tuple(row[k] for k in order) for row in rows} == rows for rows in self._relations)


def _flips(parity: Parity, flipping: Collection[sp.Basic]) -> bool:
    return len(parity.intersection(flipping)) % 2 == 1


def _parity(node: sp.Basic, flipping: Collection[sp.Basic], conditions: list[Parity]) -> Parity:
    """How a node's sign follows from that of the `flipping` parts. That holds if none of the `conditions` flips."""
    if node in flipping:
        return frozenset([node])
    parities = [_parity(part, flipping, conditions) for part in node.args]
    whole: Parity = frozenset()
    if node.is_Mul:
        for parity in parities:
            whole ^= parity
    elif node.is_Add:
        whole = parities[0]
        conditions += [whole ^ parity for parity in parities[1:]]
    elif node.is_Pow and node.exp.is_Integer:
        whole = parities[0] if node.exp.is_odd else whole
    elif isinstance(node, sp.besselj) and node.order.is_Integer:
        whole = parities[1] if node.order.is_odd else whole
    elif isinstance(node, _ODD):
        whole = parities[0]
    elif not isinstance(node, _EVEN):
        conditions += parities
    return whole


def _surroundings(node: sp.Basic, parameter: sp.Symbol) -> Iterator[str]:
    """For each use of the parameter, the operations that lead to it, with their numbers."""
    if node == parameter:
        yield ""
    for part in node.args:
        if part.has(parameter):
            numbers = [each for each in node.args if each.is_number]
            yield from (f"{type(node).__name__}{numbers} {path}" for path in _surroundings(part, parameter))
