"""The solver's functions, statement by statement."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from lsqsym.codegen import python
from lsqsym.codegen.layout import environment
from lsqsym.codegen.lowering.expressions import Expressions
from lsqsym.codegen.lowering.values import Body, Dialect, Kind, Value
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.targets import Options

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Lowered:
    """`solve` reads gram (wide), origin, n, epsilon, rounding, slack, drift, and where the plan has them blur and
    ridge. It fills the `outputs`. `shift` reads a wide `origin` and fills `shift`, for `solve` and for merging.
    """

    shift: list[str]
    solve: list[str]
    outputs: dict[str, tuple[Kind, Shape]]


def lower_solver(plan: Plan, dialect: Dialect, destinations: Mapping[str, str]) -> Lowered:
    """`destinations` gives the code of the place for each wanted field of the solution. The rest is not computed."""
    context: dict[str, Any] = python.context(plan, python.PythonPrinter(plan.arguments), Options())
    source = environment().get_template("solver.py.jinja").render(context | {"framed": False, "lowered": True})
    functions = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    width, columns, factors = plan.size + 1, len(plan.columns), len(plan.factors)

    shift = _Function(dialect, functions, source, ["origin", "shift"], width)
    shift.scope["origin"] = shift.body.array("origin", Kind.WIDE, [factors])
    shift.into = shift.body.array("shift", Kind.WIDE, [width, width])
    shift.run(functions["_shift"].body)

    given: dict[str, Shape] = {"origin": (factors,), "slack": (width,), "blur": (2, width), "gram": (columns, columns)}
    given |= dict.fromkeys(("n", "epsilon", "rounding", "drift"), ())
    solve = _Function(dialect, functions, source, [*given, "ridge", "solution"], width)
    for name, shape in given.items():
        solve.scope[f"sums.{name}"] = solve.body.array(name, Kind.WIDE if name == "gram" else Kind.PLAIN, shape)
    solve.scope["ridge"] = solve.body.array("ridge", Kind.PLAIN, ())
    *statements, last = functions["_solve"].body
    assert isinstance(last, ast.Return) and isinstance(last.value, ast.Call)
    fields = {str(each.arg): each.value for each in last.value.keywords if each.arg in destinations}
    solve.run(_needed(statements, [*fields.values()]))
    solve.body.add("")
    outputs = {}
    for name, node in fields.items():
        solve.expressions.hint = name
        value = solve.expressions.value(node)
        solve.body.copy(solve.body.array(destinations[name], value.kind, value.shape), value)
        outputs[name] = value.kind, tuple(map(int, value.shape))
    return Lowered(shift.body.lines, solve.body.lines, outputs)


def _pairs(statement: ast.Assign) -> Iterator[tuple[ast.expr, ast.expr]]:
    target, value = statement.targets[0], statement.value
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        yield from zip(target.elts, value.elts, strict=True)
    else:
        yield target, value


def _needed(statements: Sequence[ast.stmt], results: Sequence[ast.AST]) -> list[ast.stmt]:
    """Without the assignments that no result depends on."""

    def names(node: ast.AST) -> set[str]:
        return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}

    live, kept = set[str]().union(*map(names, results)), list[ast.stmt]()
    for statement in reversed(statements):
        if not isinstance(statement, ast.Assign):
            live |= names(statement)
            kept.append(statement)
            continue
        for target, value in reversed([*_pairs(statement)]):
            if names(target) & live:
                live |= names(value)
                kept.append(ast.Assign([target], value, lineno=statement.lineno))
    return kept[::-1]


class _Function:
    def __init__(
        self, dialect: Dialect, functions: Mapping[str, ast.FunctionDef], source: str, taken: Sequence[str], width: int
    ) -> None:
        self.body, self.scope = Body(dialect, [*taken, *"ijkm"]), dict[str, Value]()
        self.expressions = Expressions(self.body, self.scope, self._call)
        self.into: Value | None = None  # Where the caller wants the result.
        self._functions, self._source, self._width, self._commented = functions, source.split("\n"), width, set[int]()

    def run(self, statements: Sequence[ast.stmt]) -> Value | None:
        for statement in statements:
            self._comment_above(statement.lineno)
            match statement:
                case ast.Assign():
                    for target, value in _pairs(statement):
                        self._assign(target, value)
                case ast.AugAssign(target=target, op=op, value=value):
                    place = self.expressions.value(target)
                    self.body.copy(place, self.expressions.binary(op, place, self.expressions.value(value)))
                case ast.For(target=ast.Name(id=counter), iter=ast.Call(args=[count]), body=inside):
                    with self.body.loops([self.expressions.whole(count)], counter):
                        self.run(inside)
                case ast.Return(value=ast.expr() as value):
                    return self._returned(value)
        return None

    def _returned(self, node: ast.expr) -> Value:
        return self._defined(node) if self.into else self.expressions.value(node)

    def _defined(self, node: ast.expr) -> Value:
        """In a function that fills its caller's array, that array starts as the identity."""
        assert self.into
        if isinstance(node, ast.Call):
            for shape, number in (self.into.shape, 0), (self.into.shape[:1], 1):
                part = self.into.view(shape, lambda *at: (at[0], at[-1]))
                self.body.copy(part, self.expressions.as_kind(Kind.WIDE, self.expressions.constant(sp.Integer(number))))
        return self.into

    def _assign(self, target: ast.expr, node: ast.expr) -> None:
        if not isinstance(target, ast.Name):
            place = self.expressions.value(target)
            self.body.copy(place, self.expressions.as_kind(place.kind, self.expressions.value(node)))
        elif self.into:
            self.scope[target.id] = self._defined(node)
        else:
            self.expressions.hint = target.id
            self.scope[target.id] = self.body.keep(target.id, self.expressions.value(node, outermost=True))

    def _call(self, name: str, arguments: list[Value], hint: str) -> Value:
        if name != "_shift":
            # The other helpers only fill a matrix with constants.
            result = self.run(self._functions[name].body)
            assert result
            return result
        origin = self.body.keep("step", arguments[0])
        shift = self.body.new(hint, Kind.WIDE, [sp.Integer(self._width)] * 2)
        self.body.add(self.body.dialect.invocation("shift", [str(origin.stored), str(shift.stored)]))
        return shift

    def _comment_above(self, line: int) -> None:
        above = self._source[line - 2].strip()
        if above.startswith("#") and line not in self._commented:
            self._commented.add(line)
            self.body.add("")
            self.body.add(self.body.dialect.comment(above[2:]))
