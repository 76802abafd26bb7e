"""The core's loops as TypeScript, in doubles or in wide numbers."""

import ast
import re

from lsqsym.codegen.loops import LoopPrinter
from lsqsym.runtime import core

_OPERATIONS = {ast.Add: "plus", ast.Sub: "minus", ast.Mult: "times", ast.Div: "over"}


def core_loops() -> list[str]:
    functions = core.eliminate, core.substitute_back, core.invert
    return [printer.function(each) for printer in (_InDoubles(), _Exactly()) for each in functions]


class _InDoubles(LoopPrinter):
    indent = "  "
    counter = "let"
    entry = "number"
    ending = ""  # Of each function's name.

    def opening(self, name: str, parameters: dict[str, str], comment: list[str]) -> list[str]:
        types = {"int": "number", "Vector": f"{self.entry}[]", "Matrix": f"{self.entry}[][]"}
        listed = ", ".join(f"{_camel(each)}: {types[kind]}" for each, kind in parameters.items())
        return [*(f"// {line}" for line in comment), f"function {_camel(name)}{self.ending}({listed}): void {{"]

    def assignment(self, target: ast.expr, value: ast.expr, *, declares: bool) -> str:
        return f"{'let ' if declares else ''}{self.text(target)} = {self.value(value)};"

    def value(self, node: ast.expr) -> str:
        return self.text(node)

    def text(self, node: ast.expr) -> str:
        return _camel(super().text(node))


class _Exactly(_InDoubles):
    entry = "Scalar"
    ending = "Exactly"

    def value(self, node: ast.expr) -> str:
        match node:
            case ast.BinOp(left, operator, right):
                return f"{_OPERATIONS[type(operator)]}({self.value(left)}, {self.value(right)})"
            case ast.UnaryOp(ast.USub(), operand):
                return f"negated({self.value(operand)})"
            case ast.Constant():
                return f"scalar({self.text(node)})"
        return self.text(node)


def _camel(text: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), text)
