"""The core's loops as C, in wide numbers."""

import ast
from collections.abc import Callable

from lsqsym.codegen.loops import LoopPrinter
from lsqsym.runtime import core


def core_loops(prefix: str, elimination: Callable[..., None] = core.eliminate) -> str:
    """The elimination and the back substitution. In place of `invert`, the header substitutes back for each term."""
    printer = _InTriples(prefix)
    return f"{printer.function(elimination)}\n{printer.function(core.substitute_back)}"


class _InTriples(LoopPrinter):
    """Each operation works through pointers, since passing a struct costs flash and stack."""

    indent = "    "
    counter = "int"

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def opening(self, name: str, parameters: dict[str, str], comment: list[str]) -> list[str]:
        p = self._prefix
        types = {"int": "int ", "Vector": f"{p}_wide *", "Matrix": f"{p}_row *"}
        listed = ", ".join(types[kind] + each for each, kind in parameters.items())
        remark = "/* " + "\n * ".join(comment) + " */"
        return [remark, f"static inline void {p}_{name}({listed})", "{"]

    def assignment(self, target: ast.expr, value: ast.expr, *, declares: bool) -> str:
        name = self.text(target)
        match value:
            case ast.Name() | ast.Subscript():
                kind = f"{self._prefix}_wide " if declares else ""
                return f"{kind}{name} = {self.text(value)};"
            case ast.BinOp(total, ast.Sub(), ast.BinOp(left, ast.Mult(), right)) if self.text(total) == name:
                return self._call("subtract_product", target, left, right)
            case ast.BinOp(left, ast.Div(), right):
                return self._call("divide", target, left, right)
        raise NotImplementedError(f"C has no one wide operation for {ast.unparse(value)}")

    def _call(self, function: str, *operands: ast.expr) -> str:
        return f"{self._prefix}_{function}({', '.join(f'&{self.text(each)}' for each in operands)});"
