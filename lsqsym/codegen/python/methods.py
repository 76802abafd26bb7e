"""The bodies of the generated Python Model's methods, as statements."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import sympy as sp

from lsqsym.algebra.horner import lowered
from lsqsym.codegen import rounding
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.prediction import horner
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.model.markers import BSpline, Level

_LARGEST_MATRIX = 8  # A larger one is written entry by entry.
_LINE = 100


class Methods:
    def __init__(self, plan: Plan, code: PythonPrinter) -> None:
        self.plan, self.code, self.width = plan, code, plan.size + 1
        code.knots = plan.knots
        # Whatever the order of the arguments, variables that are the factors are passed on in the factors' order.
        factors = [str(factor.expression) for factor in plan.factors if factor.expression.is_Symbol]
        self.factors_are_variables = len(factors) == len(plan.factors) == len({*factors}) == len(plan.model.variables)
        self.order = factors if self.factors_are_variables else plan.model.variables
        self.variables = [*map(code.name, self.order)]
        self.columns = [*map(code.name, plan.columns[: self.width])]
        self.multipliers = code.names.new("m")
        self.starts = [code.names.new(factor.origin_name) for factor in plan.factors]
        self._starts = [*map(self.code.symbol, self.starts)]

    def unpacked(self, names: Sequence[str], source: str, used: Iterable[str] | None = None) -> list[str]:
        """An assignment of a sequence's items, with _ for those that are not `used`."""
        kept = set(names if used is None else used)
        targets = [name if name in kept else "_" for name in names]
        return [f"{', '.join(targets)}{',' * (len(names) == 1)} = {source}"] if kept.intersection(names) else []

    def _names_in(self, values: Iterable[sp.Expr]) -> set[str]:
        return {self.code.name(symbol) for value in values for symbol in value.free_symbols}

    def _arguments(self, values: Sequence[sp.Expr], used: Iterable[str] = ()) -> list[str]:
        """Statements that name the variables, the constants and the B-splines that some values need."""
        used = self._names_in(values).union(used)
        constants = [name for name in map(self.code.name, self.plan.model.constants) if name in used]
        lines = [*self.unpacked(self.variables, "variables", used), *(f"{name} = self.{name}" for name in constants)]
        return lines + self.code.spline_steps(values)

    def _column_of(self, value: sp.Expr, text: str) -> str:
        varies = any(symbol.name in self.plan.model.variables for symbol in value.free_symbols)
        return text if varies else f"np.full(len(variables[0]), {text})"

    def factors(self, quick_waves: bool) -> list[str]:
        plan, code = self.plan, self.code
        values = [factor.expression for factor in plan.factors]
        texts = [self._column_of(value, code.plain(value)) for value in values]
        lines = self._arguments(values, self.variables)
        if self.hidden:
            lines.append("# A factor may hide a variable that is not finite. Zero times it shows in the sums.")
            texts[-1] = " + ".join([texts[-1], *(f"0 * {name}" for name in self.hidden)])
        if quick_waves and plan.harmonics:
            waves = [factor for harmonic in plan.harmonics for factor in harmonic.factors.values()]
            steps = [f"{target} = {value}" for each in plan.harmonics for target, value in code.harmonic_steps(each)]
            quick = [code.name(f.symbol) if f in waves else text for f, text in zip(plan.factors, texts, strict=True)]
            lines.append("if len(variables[0]) > 1000:")
            lines += [f"    {line}" for line in (*steps, f"return [{', '.join(quick)}]")]
        return [*lines, f"return [{', '.join(texts)}]"]

    @cached_property
    def hidden(self) -> list[str]:
        """The variables that could be NaN or infinite while every factor is finite, as in where(x > 0, 1, 0)."""
        shown = {symbol.name for factor in self.plan.factors for symbol in _shown_by(factor.expression)}
        return [self.code.name(name) for name in self.plan.model.variables if name not in shown]

    def exact_factors(self) -> list[str]:
        values = [factor.expression for factor in self.plan.factors]
        texts = [self._column_of(value, self.code.wide(value)) for value in values]
        return [*self._arguments(values), f"return [{', '.join(texts)}]"]

    def fill(self) -> list[str]:
        plan, code = self.plan, self.code
        operands = {code.name(part) for step in plan.products for part in (step.left, step.right)}

        def step(value: sp.Expr, function: str, left: str, right: str) -> str:
            name = code.name(value)
            out = f", columns[{self.columns.index(name)}]" if name in self.columns else ""
            call = f"np.{function}({left}, {right}{out})"
            return f"{name} = {call}" if name in operands else call

        lines = [f"columns = np.empty(({self.width}, len(factors[0])), origin.dtype)"]
        if plan.has_constant:
            lines.append(f"columns[{plan.one}] = 1")
        lines += [step(f.symbol, "subtract", f"factors[{k}]", f"origin[{k}]") for k, f in enumerate(plan.factors)]
        lines += [step(each.result, "multiply", code.name(each.left), code.name(each.right)) for each in plan.products]
        return [*lines, "return columns"]

    @cached_property
    def sums(self) -> dict[int, tuple[str, str, str]]:
        """The name and the two columns of each distinct sum, by its place in the plan."""
        return {
            k: (self.code.names.new(each.name), self.columns[each.left], self.columns[each.right])
            for k, each in enumerate(self.plan.sums)
            if each.right < self.width
        }

    @property
    def gram(self) -> list[list[str]]:
        return [[self.sums[place or 0][0] for place in row[: self.width]] for row in self.plan.layout[: self.width]]

    def normal_equations(self) -> list[str]:
        """As many sums on a line as fit."""
        groups: list[dict[str, str]] = []
        for name, left, right in self.sums.values():
            one = {name: f"{left}.dot({right})"}
            if groups and sum(len(target + value) + 4 for target, value in (groups[-1] | one).items()) <= _LINE:
                groups[-1] |= one
            else:
                groups.append(one)
        lines = [f"{', '.join(group)} = {', '.join(group.values())}" for group in groups]
        return [*lines, *_matrix(self.gram, f", {self.columns[0]}.dtype")]

    def _with_starts(self, value: sp.Expr, sign: int) -> sp.Expr:
        return value.xreplace({self.plan.origin[k]: sign * start for k, start in enumerate(self._starts)})

    def expansion(self) -> list[str]:
        entries = {place: self._with_starts(entry, -1) for place, entry in self.plan.shift.items()}
        texts = {place: self.code.whole(entry) for place, entry in entries.items()}
        places = range(self.width)
        if entries and self.width <= _LARGEST_MATRIX:
            return _matrix([[texts.get((j, k), str(int(j == k))) for k in places] for j in places])
        if not entries:
            return [f"return np.eye({self.width}, dtype=int)"]
        lines = [f"matrix[{j}, {k}] = {text}" for (j, k), text in texts.items()]
        return [f"matrix = np.eye({self.width}, dtype=type({self.starts[0]}))", *lines, "return matrix"]

    def rounding(self, cause: Callable[[sp.Expr], sp.Expr], method: str) -> tuple[list[str], list[str]]:
        """A method that bounds each column's error by norms, and the one that gives those that the sums lack."""
        norms = [*map(self.code.symbol, self.columns)]
        parts: dict[sp.Expr, sp.Symbol] = {}
        bounds = [self._bound(monomial, cause, norms, parts) for monomial in self.plan.monomials]
        used = self._names_in(bounds)
        lines = self.unpacked([*self.starts, *self.columns], "abs(rows.origin).tolist() + norms", used)
        lines += self.unpacked([*map(self.code.name, parts.values())], f"norms_over(rows, self.{method})")
        lines.append(f"return [{', '.join(map(self.code.plain, bounds))}]")
        texts = [self._column_of(part, self.code.plain(part)) for part in parts]
        given = [part.xreplace(dict.fromkeys(part.atoms(sp.Indexed), sp.Dummy())) for part in parts]
        return lines, [*self._arguments(given), f"return [{', '.join(texts)}]"] if parts else []

    def _bound(
        self,
        monomial: tuple[int, ...],
        cause: Callable[[sp.Expr], sp.Expr],
        norms: Sequence[sp.Symbol],
        parts: dict[sp.Expr, sp.Symbol],
    ) -> sp.Expr:
        plan, total = self.plan, []
        norm_of = dict(zip(plan.monomials, norms, strict=True))
        for k, factor in ((k, factor) for k, factor in enumerate(plan.factors) if monomial[k]):
            rest = lowered(monomial, k)
            for piece in sp.Add.make_args(sp.expand_mul(cause(factor.expression), deep=False)):
                number, part = piece.as_independent(*piece.free_symbols, as_Add=False)
                if (ratio := piece / rounding.size(factor.expression)).is_number:
                    bound = ratio * (norm_of[monomial] + (self._starts[k] * norm_of[rest] if factor.shifted else 0))
                elif part == 1 and rest in norm_of:
                    bound = number * norm_of[rest]
                else:
                    part = _signed(part * plan.size_of(rest))
                    if part not in parts:
                        parts[part] = self.code.symbol(self.code.names.new(f"part{len(parts) + 1}"))
                    bound = number * parts[part]
                total.append(monomial[k] * bound)
        return sp.Add(*total)

    def numbered(self, variable: str) -> str | None:
        """For a category, the call that gives its levels' numbers."""
        name = self.code.name(variable)
        return f'level_numbers("{name}", {name}, LEVELS["{name}"])' if variable in self.plan.model.categories else None

    def prediction(self) -> list[str]:
        plan, code, model = self.plan, self.code, self.plan.model
        inputs = [*map(code.name, model.inputs)]
        lines = [
            f"{name} = " + (self.numbered(given) or f'real_numbers("{name}", {name}).astype(float)')
            for given, name in zip(model.inputs, inputs, strict=True)
        ]
        lines += [f"{name} = self.{name}" for name in map(code.name, model.constants) if name in self._used_in_right]
        lines += code.spline_steps(model.terms)
        origin = [f"origin[{k}]" if factor.shifted else "" for k, factor in enumerate(plan.factors)]
        steps, total = horner(plan, code, origin, [f"{self.multipliers}[{k}]" for k in range(plan.size)])
        for name, value in steps:
            if self.factors_are_variables:
                lines[inputs.index(name)] += value.removeprefix(name)
            else:
                lines.append(f"{name} = {value}")
        return [*lines, f"return {total}"]

    @cached_property
    def _used_in_right(self) -> set[str]:
        return self._names_in([*self.plan.model.terms, self.plan.model.offset])


def _shown_by(node: sp.Basic) -> set[sp.Symbol]:
    if isinstance(node, BSpline | Level):  # Some member of a spline shows it, and a level's number is finite.
        return set().union(*map(_shown_by, node.args))
    if isinstance(node, sp.Add | sp.Mul | sp.Abs | sp.log | sp.sin | sp.cos) or (node.is_Pow and node.exp.is_positive):
        return set().union(*map(_shown_by, node.args))
    return {node} if node.is_Symbol else set()


def _signed(part: sp.Expr) -> sp.Expr:
    """A norm does not need its argument's absolute value."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(part))
    return sp.Mul(*((b.args[0] if isinstance(b, sp.Abs) and e.is_Integer else b) ** e for b, e in powers))


def _matrix(rows: Sequence[Sequence[str]], more: str = "") -> list[str]:
    first, *rest = (f"[{', '.join(row)}]," for row in rows)
    lines = [f"return np.array([{first}", *(f"{' ' * 17}{row}" for row in rest)]
    return [*lines[:-1], f"{lines[-1][:-1]}]{more})"]
