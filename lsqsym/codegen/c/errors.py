"""How far rounding moves each column of one sample, as C expressions."""

import sympy as sp

from lsqsym.codegen import rounding
from lsqsym.codegen.c.printing import FittingPrinter
from lsqsym.codegen.plan import Plan

_WIDE_LOG_ERROR = sp.Rational(1, 256)  # In roundings of a float.
_WIDE_ANGLE_ERROR = sp.Rational(1, 2**44)
# C libraries build these from other calls, so they can be off by two units in the last place.
_ROUGH_CALLS = {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "log10"}


def row_rounding(plan: Plan, code: FittingPrinter) -> list[list[str]]:
    """The plan's row_rounding, allowing for this precision and for wide angles."""
    if not plan.row_rounding:
        return []

    def from_inputs(factor: sp.Expr) -> sp.Expr:
        if not code.has_wide_angle(factor):
            return rounding.from_inputs(factor)
        # A count of samples was never rounded, however many turns it makes.
        return sp.Add(
            *(
                sp.Piecewise((rounding.size(each * factor.args[0].diff(each)), sp.Ne(sp.floor(each), each)), (0, True))
                for each in factor.free_symbols
            )
        )

    def from_pairs(node: sp.Expr) -> sp.Expr:
        """What wide arithmetic can lose of a sum or a product, in roundings of a plain number."""
        parts = sp.Add.make_args(node)
        if node.is_Symbol or not (code.is_wide(node) or node.is_Add or node.is_Mul):
            return sp.S.Zero
        steps = sp.Rational(2 * (1 + sp.count_ops(node)), 2**23 if code.is_float else 2**52)
        return steps * sp.Add(*map(rounding.size, parts))

    def is_exact(angle: sp.Expr) -> bool:
        """A pair holds the product of two plain numbers."""
        parts = sp.Mul.make_args(angle)
        return len(parts) <= 2 and all(
            part.is_Symbol or (part.is_Rational and sp.Rational(code.rounded(part)) == part) for part in parts
        )

    def from_evaluation(factor: sp.Expr) -> sp.Expr:
        if code.is_wide(factor):
            return rounding.from_evaluation(factor, code.rounded) * _WIDE_LOG_ERROR
        waves = {wave: wave.func(sp.Dummy()) for wave in factor.atoms(sp.Function) if code.has_wide_angle(wave)}
        error = rounding.from_evaluation(factor.xreplace(waves), code.rounded)
        error = error.xreplace({exact.args[0]: wave.args[0] for wave, exact in waves.items()})
        if any(type(call).__name__ in _ROUGH_CALLS for call in factor.atoms(sp.Function)):
            error *= 2
        # A wave has counted as one rounding. The error of its angle is so many more.
        return error * (1 + sp.Add(*(from_angle(wave.args[0]) for wave in waves)))

    def from_angle(angle: sp.Expr) -> sp.Expr:
        from_logs = from_evaluation(angle) if angle.atoms(sp.Function) else 0
        from_products = 0 if is_exact(angle) else from_pairs(angle)
        return sp.S.Half + rounding.size(angle) * _WIDE_ANGLE_ERROR + from_logs + from_products

    def from_us(factor: sp.Expr) -> sp.Expr:
        return from_evaluation(factor) + (0 if isinstance(factor, sp.Function) else from_pairs(factor))

    factors = enumerate(factor.expression for factor in plan.factors)
    code.computed = {factor: f"factors[{k}].high" for k, factor in factors if not factor.is_Atom}
    return [[*map(code.plain, plan.rounding_from(cause))] for cause in (from_inputs, from_us)]
