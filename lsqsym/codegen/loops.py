"""Prints the core's loops as loops, in a language that counts as C does."""

import ast
import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar


class LoopPrinter(ABC):
    """A language supplies a function's opening and its assignments. The loops and the indices are shared."""

    indent: ClassVar[str]
    counter: ClassVar[str]  # The word that declares a loop's index.

    @abstractmethod
    def opening(self, name: str, parameters: dict[str, str], comment: list[str]) -> list[str]:
        """The lines as far as the function's brace. Each parameter has the type that the core gives it."""

    @abstractmethod
    def assignment(self, target: ast.expr, value: ast.expr, *, declares: bool) -> str: ...

    def text(self, node: ast.expr) -> str:
        """Python's arithmetic is C's, apart from an index that is a pair."""
        return re.sub(r"\[([^][,]+), ([^][,]+)\]", r"[\1][\2]", ast.unparse(node))

    def function(self, function: Callable[..., None]) -> str:
        (definition,) = ast.parse(inspect.getsource(function)).body
        assert isinstance(definition, ast.FunctionDef)
        _docstring, *body = definition.body
        parameters = {name: kind for name, kind in function.__annotations__.items() if name != "return"}
        comment = [line for line in (inspect.getdoc(function) or "").splitlines() if line]
        lines = [*self.opening(function.__name__, parameters, comment), *self._block(body, set()), "}"]
        return "".join(f"{line}\n" for line in lines)

    def _block(self, statements: Sequence[ast.stmt], outer: set[str]) -> Iterator[str]:
        declared = set(outer)
        for statement in statements:
            match statement:
                case ast.For(target=ast.Name(index), iter=ast.Call(ast.Name("range"), limits), body=body):
                    heading = f"for ({self.counter} {_counting(index, [*map(self.text, limits)])}) {{"
                    lines = [heading, *self._block(body, declared), "}"]
                case ast.Assign(targets=[ast.Name(name) as target], value=value):
                    lines = [self.assignment(target, value, declares=name not in declared)]
                    declared.add(name)
                case ast.Assign(targets=[target], value=value):
                    lines = [self.assignment(target, value, declares=False)]
                case _:
                    raise NotImplementedError(f"The core has only loops and assignments, not {ast.unparse(statement)}")
            yield from (self.indent + line for line in lines)


def _counting(index: str, limits: Sequence[str]) -> str:
    """What stands for a range."""
    match limits:
        case [stop]:
            return _counting(index, ["0", stop])
        case [start, stop]:
            return f"{index} = {start}; {index} < {stop}; {index}++"
        case [start, "-1", "-1"]:
            return f"{index} = {start}; {index} >= 0; {index}--"
    raise NotImplementedError(f"The core counts up, or down to zero, not by range({', '.join(limits)})")
