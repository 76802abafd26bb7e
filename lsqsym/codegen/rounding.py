"""How far rounding can move an expression, to first order, in units of one rounding error."""

from collections.abc import Callable
from math import floor, log10

import sympy as sp

from lsqsym.algebra.polynomials import atoms_of
from lsqsym.codegen.special import error_of_call
from lsqsym.model.markers import ORDER, BSpline, Level, knots_of, split
from lsqsym.model.special import SPECIAL_NODES

_OF_BSPLINE = 15  # Each of de Boor's three steps rounds five times, and adds only numbers of one sign.


def size(value: sp.Expr) -> sp.Expr:
    number, rest = value.as_coeff_Mul()
    return abs(value) if value.is_number else abs(number) * sp.Abs(rest, evaluate=False)


def from_inputs(factor: sp.Expr) -> sp.Expr:
    """The effect of the variables having been rounded before we saw them."""
    return _propagated(factor, lambda node: size(node) if node.is_Symbol else sp.S.Zero)


def from_evaluation(factor: sp.Expr, rounded: Callable[[sp.Expr], float] = float) -> sp.Expr:
    """The effect of computing the factor's atoms in plain floating point. Sums and products of atoms are wide."""
    plain = {node for atom in atoms_of(factor) for node in sp.preorder_traversal(atom)}

    def own(node: sp.Expr) -> sp.Expr:
        if isinstance(node, BSpline):
            # A knot that is rounded moves the B-spline as its argument would, and it has several.
            moved = any(knot != sp.Rational(rounded(knot)) for knot in node.args[2:])
            return _OF_BSPLINE * size(node) + (2 * _sensitivity(node) * (1 + size(node)) if moved else 0)
        exact = node.is_Symbol or isinstance(node, sp.Abs | sp.Min | sp.Max | sp.Heaviside | sp.Piecewise)
        if exact or node not in plain or (node.is_Rational and node == sp.Rational(rounded(node))):
            return sp.S.Zero
        if isinstance(node, SPECIAL_NODES) and not node.is_number:
            return error_of_call(node)
        return sp.S.One if isinstance(node, sp.sin | sp.cos) else size(node)

    return _propagated(factor, own)


def from_arithmetic(factor: sp.Expr) -> sp.Expr:
    """The effect of computing the sums and products of the factor's atoms in plain floating point too."""
    atoms = {atom: sp.Dummy() for atom in atoms_of(factor)}

    def own(node: sp.Expr) -> sp.Expr:
        if node.is_Symbol or (node.is_Rational and node == sp.Rational(float(node))):
            return sp.S.Zero
        return size(node) * max(1, len(node.args) - node.is_Add)

    return _propagated(factor.xreplace(atoms), own).xreplace({dummy: atom for atom, dummy in atoms.items()})


def in_doubles(factor: sp.Expr) -> sp.Expr:
    """The effect of all three causes."""
    return from_inputs(factor) + from_evaluation(factor) + from_arithmetic(factor)


def _propagated(node: sp.Expr, own: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    if isinstance(node, Level) or (node.is_Pow and node.base == 0):  # SymPy takes a power into each branch.
        return sp.S.Zero
    if node.is_number or node.is_Symbol or isinstance(node, sp.Heaviside):
        return own(node)
    if isinstance(node, sp.Piecewise):
        return sp.Piecewise(*((_propagated(branch, own), condition) for branch, condition in node.args))
    # A product's constant rounds once, like the product itself.
    parts = [(k, part) for k, part in enumerate(node.args) if not (node.is_Mul and part.is_number)]
    parts = parts[1:2] if isinstance(node, BSpline) else parts  # Its own error has the knots'.
    parts = parts[1:] if isinstance(node, sp.besselj) else parts  # Its own error has the order's.
    errors = [(k, _propagated(part, own)) for k, part in parts]
    return sp.Add(own(node), *(_through(node, k, error) for k, error in errors if error != 0))


def _through(node: sp.Expr, k: int, error: sp.Expr) -> sp.Expr:
    """What an error in argument k does to the node."""
    argument = node.args[k]
    if node.is_Add or isinstance(node, sp.Abs | sp.sin | sp.cos):
        return error
    if isinstance(node, sp.Min | sp.Max):
        rival = node.func(*node.args[:k], *node.args[k + 1 :], evaluate=False)
        lead = argument - rival if isinstance(node, sp.Max) else rival - argument
        return error * sp.Heaviside(lead, 1, evaluate=lead.is_number)  # Only where it is the one chosen.
    if node.is_Mul:
        return size(node) if error == size(argument) else size(sp.Mul(*node.args[:k], *node.args[k + 1 :])) * error
    if node.is_Pow:
        return size(node) * error * (size(sp.log(size(node.base))) if k else size(node.exp) / size(argument))
    if isinstance(node, BSpline):
        times, rest = error.as_coeff_Mul()
        return (times * _sensitivity(node) if rest == size(argument) else _slope(node) * error) * (1 + size(node))
    if isinstance(node, sp.log):
        return error / size(argument)
    return size(node.fdiff(k + 1)) * error


def _slope(member: sp.Expr) -> sp.Expr:
    """|B′| is at most this times 1 + |B|. Beyond the ends, it is the outer piece's width that counts."""
    breaks, knots = member.args[2:], knots_of(split(member).family)[member.args[0] :][: ORDER + 1]
    widths = [knots[-2] - knots[0], knots[-1] - knots[1]]
    widths += [high - low for low, high in (breaks[:2], breaks[-2:]) if low in knots and high in knots]
    return _rounded_up(3 / min(filter(None, widths)))


def _sensitivity(member: sp.Expr) -> sp.Expr:
    """The same for |x·B′|."""
    knots = knots_of(split(member).family)[member.args[0] :][: ORDER + 1]
    return _rounded_up(3 + _slope(member) * max(map(abs, knots)))


def _rounded_up(number: sp.Rational) -> sp.Rational:
    """To two figures."""
    unit = sp.Integer(10) ** (floor(log10(number)) - 1)
    return sp.ceiling(number / unit) * unit
