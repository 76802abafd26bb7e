"""The core's loops as TypeScript, in doubles or in wide numbers."""

import ast
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

_OPERATIONS = {ast.Add: "plus", ast.Sub: "minus", ast.Mult: "times", ast.Div: "over"}


def core_loops(*, is_wide: bool) -> str:
    """The wide functions' names end in Exactly."""
    core = ast.parse(files("lsqsym.runtime").joinpath("core.py").read_text("utf-8"))
    functions = (node for node in core.body if isinstance(node, ast.FunctionDef))
    return "\n".join("".join(f"{line}\n" for line in _function(each, is_wide)) for each in functions)


def _function(function: ast.FunctionDef, is_wide: bool) -> Iterator[str]:
    entry = "Scalar" if is_wide else "number"
    types = {"int": "number", "Vector": f"{entry}[]", "Matrix": f"{entry}[][]"}
    parameters = (f"{_camel(each.arg)}: {types[_text(each.annotation)]}" for each in function.args.args)
    name = _camel(function.name) + ("Exactly" if is_wide else "")
    yield from (f"// {line}" for line in (ast.get_docstring(function) or "").splitlines() if line)
    yield f"function {name}({', '.join(parameters)}): void {{"
    yield from _block(function.body[1:], is_wide, set())
    yield "}"


def _block(statements: Sequence[ast.stmt], is_wide: bool, outer: set[str]) -> Iterator[str]:
    declared = set(outer)
    for statement in statements:
        match statement:
            case ast.For(target=ast.Name(index), iter=ast.Call(args=limits), body=body):
                yield f"  for ({_counting(index, [*map(_text, limits)])}) {{"
                yield from (f"  {line}" for line in _block(body, is_wide, declared))
                yield "  }"
            case ast.Assign(targets=[target], value=value):
                name = _text(target)
                keyword = "let " if isinstance(target, ast.Name) and name not in declared else ""
                declared.add(name)
                yield f"  {keyword}{name} = {_wide(value) if is_wide else _text(value)};"
            case _:
                raise NotImplementedError(f"The core has only loops and assignments, not {ast.unparse(statement)}")


def _counting(index: str, limits: Sequence[str]) -> str:
    """What stands for a range."""
    match limits:
        case [stop]:
            return _counting(index, ["0", stop])
        case [start, stop]:
            return f"let {index} = {start}; {index} < {stop}; {index}++"
        case [start, "-1", "-1"]:
            return f"let {index} = {start}; {index} >= 0; {index}--"
    raise NotImplementedError(f"The core counts up, or down to zero, not by range({', '.join(limits)})")


def _text(node: ast.expr | None) -> str:
    """Python's arithmetic is JavaScript's, apart from an index that is a pair."""
    assert node is not None
    return _camel(re.sub(r"\[(\w+), (\w+)\]", r"[\1][\2]", ast.unparse(node)))


def _wide(node: ast.expr) -> str:
    match node:
        case ast.BinOp(left, operator, right):
            return f"{_OPERATIONS[type(operator)]}({_wide(left)}, {_wide(right)})"
        case ast.UnaryOp(ast.USub(), operand):
            return f"negated({_wide(operand)})"
        case ast.Constant():
            return f"scalar({_text(node)})"
    return _text(node)


def _camel(text: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), text)
