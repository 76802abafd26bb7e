"""The NumPy expressions that the solver uses, as Values."""

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import sympy as sp

from lsqsym.codegen.lowering.values import Body, Kind, Value, broadcast

# Each operator's spelling, and how tightly it binds.
_OPERATORS: dict[type, tuple[str, int]] = {
    **{ast.Lt: ("<", 3), ast.LtE: ("<=", 3), ast.Gt: (">", 3), ast.GtE: (">=", 3)},
    **{ast.Add: ("+", 4), ast.Sub: ("-", 4), ast.Mult: ("*", 5), ast.Div: ("/", 5)},
}
_FOLDS = {"*": operator.mul, "/": operator.truediv}
_PLAIN_CALLS = {"abs": "abs", "np.abs": "abs", "np.floor": "floor", "np.log10": "log10"}
_PLAIN_CALLS |= {"np.maximum": "maximum", "np.minimum": "minimum"}


class Expressions:
    """`scope` holds each name's Value, or a loop counter. `hint` names the arrays that the current statement needs."""

    def __init__(self, body: Body, scope: dict[str, Value], call: Callable[[str, list[Value], str], Value]) -> None:
        self.body, self.dialect, self.scope, self._call = body, body.dialect, scope, call
        self.hint = "value"

    def value(self, node: ast.expr, outermost: bool = False) -> Value:
        text = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        if text in self.scope:
            return self.scope[text]
        if text in ("_EPSILON", "_TINY"):
            return Value(Kind.PLAIN, (), lambda: self.dialect.word(text))
        if text in ("np.nan", "np.inf"):
            return self.constant(sp.nan if text == "np.nan" else sp.oo)
        match node:
            case ast.Constant(value=int() | float() as number):
                return self.constant(sp.Rational(number))
            case ast.Attribute(value=matrix, attr="T"):
                value = self.value(matrix)
                return value.view(value.shape[::-1], lambda i, j: (j, i))
            case ast.Subscript(value=array, slice=where):
                return self._part(self.value(array), where.elts if isinstance(where, ast.Tuple) else [where])
            case ast.UnaryOp(op=sign, operand=operand):
                return self._unary(sign, self.value(operand))
            case ast.BinOp(left=base, op=ast.Pow(), right=ast.Constant(value=times)):
                return self._power(self.value(base), times)
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                return self.binary(op, self.value(left), self.value(right))
            case ast.BoolOp(op=op, values=parts):
                word = self.dialect.word("and" if isinstance(op, ast.And) else "or")
                truths = [self._bound(self.value(part), 4) for part in parts]
                return self._each(Kind.TRUTH, lambda *codes: f" {word} ".join(codes), truths, 1)
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return self._choice([test, then, otherwise])
            case ast.Call():
                return self._function(node, self.hint if outermost else f"{self.hint}_part")
        raise NotImplementedError(ast.unparse(node))

    def constant(self, number: sp.Expr) -> Value:
        return Value(Kind.PLAIN, (), lambda: self.dialect.number(number), constant=number)

    def as_kind(self, kind: Kind, value: Value) -> Value:
        if kind != Kind.WIDE or value.kind == Kind.WIDE:
            return value
        if (number := value.constant) is not None:
            return Value(kind, (), lambda: self.dialect.wide_number(number), constant=number)
        return self._each(kind, self.dialect.widen, [value])

    def _each(self, kind: Kind, spell: Callable[..., str], values: Sequence[Value], binding: int = 9) -> Value:
        shape = broadcast(values)
        # Wide arithmetic is too dear to repeat along a broadcast axis.
        values = [
            self.body.keep("factors", value) if value.kind == Kind.WIDE and value.shape not in ((), shape) else value
            for value in values
        ]
        return Value(kind, shape, lambda *at: spell(*(value.broadcast_at(at) for value in values)), binding=binding)

    def _apply(self, function: str, *values: Value, kind: Kind = Kind.PLAIN) -> Value:
        return self._each(kind, lambda *codes: self.dialect.call(function, *codes), values)

    def _bound(self, value: Value, binding: int) -> Value:
        return value if value.binding >= binding else self._each(value.kind, "({})".format, [value])

    def binary(self, op: ast.AST, left: Value, right: Value) -> Value:
        (symbol, binding), kind = _OPERATORS[type(op)], max(left.kind, right.kind)
        if left.constant is not None and right.constant is not None:
            return self.as_kind(kind, self.constant(_FOLDS[symbol](left.constant, right.constant)))
        if kind == Kind.WIDE:
            sides = [self.as_kind(kind, left), self.as_kind(kind, right)]
            return self._each(kind, lambda *codes: self.dialect.wide_operation(symbol, *codes), sides)
        sides = [self._bound(left, binding), self._bound(right, binding + 1)]
        return self._each(Kind.TRUTH if binding == 3 else kind, f"{{}} {symbol} {{}}".format, sides, binding)

    def _unary(self, sign: ast.unaryop, value: Value) -> Value:
        if value.constant is not None:
            return self.as_kind(value.kind, self.constant(-value.constant))
        word = self.dialect.word("not") if isinstance(sign, ast.Not) else "-"
        return self._each(value.kind, f"{word}{{}}".format, [self._bound(value, 6)], 3 if word != "-" else 6)

    def _power(self, base: Value, times: object) -> Value:
        if base.kind == Kind.WIDE:
            return self._each(Kind.WIDE, lambda code: self.dialect.call("wide_power", code, str(times)), [base])
        if times == 0.5:
            return self._apply("sqrt", base)
        assert times == 2
        base = self.body.keep(f"{self.hint}_part", base)
        return self.binary(ast.Mult(), base, base)

    def _choice(self, nodes: Sequence[ast.expr]) -> Value:
        test, *branches = map(self.value, nodes)
        kind = max(branch.kind for branch in branches)
        return self._each(kind, self.dialect.choose, [test, *(self.as_kind(kind, branch) for branch in branches)])

    def whole(self, node: ast.expr) -> sp.Expr:
        """An index or a length."""
        match node:
            case ast.Constant(value=int() as number):
                return sp.Integer(number)
            case ast.Name(id=counter):
                return sp.Symbol(counter)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.whole(left) + self.whole(right)
        raise NotImplementedError(ast.unparse(node))

    def _part(self, array: Value, keys: Sequence[ast.expr]) -> Value:
        shape: list[sp.Expr] = []
        sources: list[tuple[sp.Expr, int | None]] = []  # For each of the array's axes: a start, and the view's axis.
        new_axes = sum(ast.unparse(key) == "None" for key in keys)
        for key in [*keys, *[ast.Slice()] * (len(array.shape) + new_axes - len(keys))]:
            if isinstance(key, ast.Slice):
                start = self.whole(key.lower) if key.lower else sp.S.Zero
                stop = self.whole(key.upper) if key.upper else array.shape[len(sources)]
                sources.append((start, len(shape)))
                shape.append(stop - start)
            elif ast.unparse(key) == "None":
                shape.append(sp.S.One)
            else:
                sources.append((self.whole(key), None))
        return array.view(shape, lambda *at: [start + (0 if axis is None else at[axis]) for start, axis in sources])

    def _function(self, node: ast.Call, hint: str) -> Value:
        name, dialect = ast.unparse(node.func), self.dialect
        if isinstance(node.func, ast.Attribute) and node.func.attr == "dot":
            return self._dot(self.value(node.func.value), self.value(node.args[0]), hint)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "diagonal":
            matrix = self.value(node.func.value)
            return matrix.view(matrix.shape[:1], lambda i: (i, i))
        if name in ("np.eye", "np.zeros", "np.array"):
            return self._filled(name, node, hint)
        if name == "np.where":
            return self._choice(node.args)
        values = [self.value(each) for each in node.args if not ast.unparse(each).endswith(("dtype", "wide"))]
        if name in _PLAIN_CALLS:
            return self._apply(_PLAIN_CALLS[name], *values)
        if name in ("_narrow", "_root"):
            return self._apply(name[1:], self.as_kind(Kind.WIDE, values[0]))
        if name == "wide":
            return self.as_kind(Kind.WIDE, values[0])
        if name == "all":
            both = f"{{}} {dialect.word('and')} {{}}".format
            return self._reduced(hint, self._bound(values[0], 4), dialect.word("True"), both)
        if name in ("max", "np.hypot.reduce"):
            function = "maximum" if name == "max" else "hypot"
            return self._reduced(
                hint, values[0], dialect.number(sp.S.Zero), lambda *codes: dialect.call(function, *codes)
            )
        return self._call(name, values, hint)

    def _filled(self, name: str, node: ast.Call, hint: str) -> Value:
        kind, first = Kind.WIDE if node.keywords else Kind.PLAIN, node.args[0]
        if isinstance(first, ast.List):
            array = self.body.new(hint, kind, [sp.Integer(len(first.elts))])
            for k, entry in enumerate(first.elts):
                self.body.add(self.dialect.assignment(array.at(k), self.value(entry).at()))
            return array
        sizes = [*map(self.whole, first.elts if isinstance(first, ast.Tuple) else node.args)]
        array = self.body.new(hint, kind, (sizes * 2)[:2])
        self.body.copy(array, self.as_kind(kind, self.constant(sp.S.Zero)))
        if name == "np.eye":
            diagonal = array.view(array.shape[:1], lambda i: (i, i + sum(sizes[2:])))
            self.body.copy(diagonal, self.as_kind(kind, self.constant(sp.S.One)))
        return array

    def _reduced(self, hint: str, terms: Value, start: str, combine: Callable[[str, str], str]) -> Value:
        """Combine along the last axis."""
        total = self.body.new(hint, terms.kind, terms.shape[:-1])
        with self.body.loops(total.shape) as at:
            self.body.add(self.dialect.assignment(total.at(*at), start))
            with self.body.loops(terms.shape[-1:], "m") as inner:
                self.body.add(self.dialect.assignment(total.at(*at), combine(total.at(*at), terms.at(*at, *inner))))
        return total

    def _dot(self, left: Value, right: Value, hint: str) -> Value:
        kind = max(left.kind, right.kind)
        # An element that is read more than once is computed first.
        left = self.body.keep(f"{self.hint}_part", left) if len(right.shape) > 1 else self._bound(left, 5)
        right = self.body.keep(f"{self.hint}_part", right) if len(left.shape) > 1 else self._bound(right, 6)
        rows = len(left.shape) - 1

        def factors(*at: sp.Expr) -> list[str]:
            return [left.at(*at[:rows], at[-1]), right.at(at[-1], *at[rows:-1])]

        terms = Value(kind, (*left.shape[:-1], *right.shape[1:], right.shape[0]), lambda *at: " * ".join(factors(*at)))
        if kind == Kind.PLAIN:
            return self._reduced(hint, terms, self.dialect.number(sp.S.Zero), "{} + {}".format)
        pairs = replace(terms, at=lambda *at: reduce("{}, {}".format, factors(*at)))
        zero = self.dialect.wide_number(sp.S.Zero)
        return self._reduced(hint, pairs, zero, lambda total, pair: self.dialect.call("add_product", total, pair))
