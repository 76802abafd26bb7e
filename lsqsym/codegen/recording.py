"""Turns the core's loops into straight-line statements, by running them on symbols."""

from collections.abc import Callable
from inspect import getdoc
from typing import Any

import sympy as sp

from lsqsym.codegen.statements import Paragraph, Statement


class Recorder:
    def __init__(self) -> None:
        self.paragraphs: list[Paragraph] = []

    def run(self, function: Callable[..., None], *arguments: Any) -> None:
        """The function's docstring becomes the comment on what it assigns."""
        self.paragraphs.append(Paragraph(getdoc(function) or "", []))
        function(*arguments)

    def assign(self, target: sp.Symbol, value: sp.Expr) -> sp.Symbol:
        self.paragraphs[-1].statements.append(Statement(target, value))
        return target


class Recorded(dict[Any, sp.Expr]):
    """An array whose entries are variables. Setting one records a statement."""

    def __init__(self, recorder: Recorder, name: Callable[[Any], sp.Symbol], *, names_copies: bool = False) -> None:
        """An entry that merely copies a variable goes by that one's name, unless `names_copies`."""
        super().__init__()
        self._recorder = recorder
        self._name = name
        self._names_copies = names_copies

    def __setitem__(self, index: Any, value: sp.Expr) -> None:
        if self._names_copies or not value.is_Symbol:
            value = self._recorder.assign(self._name(index), value)
        super().__setitem__(index, value)
