"""What each searched parameter is, and so how the data gives its scale.

A parameter either multiplies some data inside a call or a power, as a rate, a width or a frequency does, or it balances
some data inside a sum, as a place does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp

from lsqsym.model import Model
from lsqsym.model.special import voigt

DRAWN = sp.Dummy("drawn")
_SQUASHING = (
    *(sp.exp, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.asinh, sp.asin, sp.acos, sp.atanh, sp.tan),
    *(sp.erf, sp.erfc, voigt),
)


@dataclass(frozen=True)
class Guess:
    """`value` is the parameter in terms of DRAWN, which the runtime's `draw_{function}` draws from `along`."""

    parameter: sp.Symbol
    kind: str
    function: str = "numbers"
    along: sp.Expr = sp.S.Zero
    value: sp.Expr = DRAWN

    @property
    def is_from_spectrum(self) -> bool:
        return self.function in ("frequencies", "wavenumbers")

    @property
    def needs(self) -> set[sp.Symbol]:
        return set(self.along.free_symbols | self.value.free_symbols)


@lru_cache(maxsize=64)
def guesses_of(model: Model) -> list[Guess]:
    """One for each parameter, after those that it needs. A parameter that is also a frequency is drawn as one."""
    variables, waiting = {*map(sp.Symbol, model.variables)}, [*map(sp.Symbol, model.searched)]
    parts = sp.Tuple(*model.terms, model.offset - model.left)
    options = [each for p in waiting for path in _paths(parts, p) if (each := _guess(p, path, variables))]
    options.sort(key=lambda guess: not guess.is_from_spectrum)
    found = []
    while waiting:
        open_options = [guess for guess in options if guess.parameter in waiting]
        ready = (guess for guess in open_options if guess.needs.isdisjoint(waiting))
        # Where parameters wait for each other, as in 1 + b*x + c*x^2, the first takes the others for zero.
        alone = (replace(each, along=each.along.xreplace(dict.fromkeys(waiting, 0))) for each in open_options)
        usable = (each for each in alone if each.needs.isdisjoint(waiting) and _is_usable(each.along, variables))
        found.append(next(ready, None) or next(usable, None) or Guess(waiting[0], "a number"))
        waiting.remove(found[-1].parameter)
    return found


def kinds_of(model: Model) -> dict[str, str]:
    """Such as {"k": "a rate"}."""
    kinds = {guess.parameter.name: guess.kind for guess in guesses_of(model)}
    return {name: kinds[name] for name in model.searched}


@lru_cache(maxsize=64)
def shared_angles(model: Model) -> list[list[str]]:
    """The frequencies of each angle that has several, as those of a chirp or a travelling wave."""
    frequencies = {guess.parameter for guess in guesses_of(model) if guess.function == "frequencies"}
    angles = (sorted(map(str, call.free_symbols & frequencies)) for call in model.right.atoms(sp.sin, sp.cos))
    return sorted(names for names in angles if len(names) > 1)


def groups_of(model: Model) -> list[list[bool]]:
    """Which parameters to draw afresh together: each term's, and then all."""
    parts, searched = (*model.terms, *sp.Add.make_args(model.offset)), [*map(sp.Symbol, model.searched)]
    groups = [tuple(part.has(each) for each in searched) for part in parts if part.has(*searched)]
    return [*map(list, dict.fromkeys([*groups, (True,) * len(searched)]))]


def _is_usable(along: sp.Expr, variables: set[sp.Symbol]) -> bool:
    return bool(sp.sympify(along).free_symbols & variables) and not along.has(sp.zoo, sp.nan)


def _paths(node: sp.Basic, parameter: sp.Symbol) -> Iterator[list[sp.Basic]]:
    """From each use of the parameter outwards."""
    if node == parameter:
        yield [node]
    for part in node.args:
        yield from ([*path, node] for path in _paths(part, parameter))


def _guess(parameter: sp.Symbol, path: Sequence[sp.Basic], variables: set[sp.Symbol]) -> Guess | None:
    """The path ends in the tuple of the model's parts."""
    if (meets := next((k for k, node in enumerate(path[:-1]) if node.free_symbols & variables), None)) is None:
        return None
    own, node = path[meets - 1 : meets + 1]
    # The nearest call or power that holds both the parameter and some data.
    place = next(k for k in range(meets, len(path)) if not (path[k].is_Add or path[k].is_Mul))
    call, argument = path[place], path[place - 1]
    marked = argument.xreplace({own: DRAWN})
    periodic = isinstance(call, sp.sin | sp.cos)
    oscillates = periodic or isinstance(call, sp.besselj)
    is_exponent = call.is_Pow and argument == call.exp

    def guess(kind: str, function: str, along: sp.Expr, drawn: sp.Expr = DRAWN) -> Guess | None:
        value = _solved(own, parameter, drawn)
        usable = value is not None and _is_usable(along, variables) and not along.has(DRAWN, parameter)
        return Guess(parameter, kind, function, along, value) if usable else None

    if isinstance(call, voigt) and argument in call.args[1:]:
        # A profile's width is about the change in its first argument between two rows.
        return guess("a width", "rates", call.args[0] / marked.diff(DRAWN), 1 / sp.Abs(DRAWN, evaluate=False))
    if isinstance(node, sp.Rel | sp.Min | sp.Max):
        return guess("a place", "places", next(side for side in node.args if side != own))
    if node.is_Add:
        return Guess(parameter, "a phase") if periodic and node == argument else guess("a place", "places", own - node)
    if node.is_Pow and own == node.base:
        return guess("a ratio", "rates", node.exp, sp.exp(DRAWN))
    if not all(isinstance(each, sp.Expr) for each in (marked, own, node)):  # Such as a branch of where().
        return None
    along = marked.diff(DRAWN) * (sp.log(sp.Abs(call.base, evaluate=False)) if is_exponent else 1)
    number, power = own.as_base_exp()
    if oscillates and number == parameter and power in (1, -1):
        axis = sp.expand_mul(along).as_independent(*variables, as_Add=True)[1]
        if axis.free_symbols <= variables:
            # A wave that is squared, or the like, shows in a spectrum at twice its frequency.
            opposite = {wave: -wave for wave in path[-1].atoms(sp.sin, sp.cos) if wave.has(parameter)}
            if periodic and path[-1].xreplace(opposite) == path[-1]:
                axis *= 2
            function = "frequencies" if periodic else "wavenumbers"
            return Guess(parameter, "a frequency" if power == 1 else "a period", function, axis, DRAWN**power)
    if is_exponent and call.base.free_symbols & variables:
        return guess("a power", "rates", along)
    if oscillates or is_exponent or isinstance(call, _SQUASHING):
        return guess("a width" if power.is_negative else "a rate", "rates", along)
    # In a power's base or a logarithm, it matters where the product is as large as the rest of its sum, or as 1.
    total = next((each for each in path[meets:place] if each.is_Add), node - 1).xreplace({own: DRAWN})
    if total.diff(DRAWN).has(DRAWN):  # It is also inside a call, as a is in a*cosh(x/a).
        return None
    return guess("a scale", "places", -total.xreplace({DRAWN: 0}) / total.diff(DRAWN))


def _solved(part: sp.Expr, parameter: sp.Symbol, value: sp.Expr) -> sp.Expr | None:
    """The parameter that gives this part that value, or that size if its sign is fixed."""
    if part == parameter:
        return value
    size = sp.Abs(value, evaluate=False)
    if len(inner := [each for each in part.args if each.has(parameter)]) != 1:
        return None
    if part.is_Add or part.is_Mul:
        return _solved(inner[0], parameter, value - (part - inner[0]) if part.is_Add else value * inner[0] / part)
    base, exponent = part.as_base_exp()
    if inner[0] == exponent:
        return _solved(exponent, parameter, sp.log(size) / sp.log(base))
    if inner[0] == base:
        return _solved(base, parameter, 1 / value if exponent == -1 else size ** (1 / exponent))
    return _solved(inner[0], parameter, sp.exp(value)) if isinstance(part, sp.log) else None
