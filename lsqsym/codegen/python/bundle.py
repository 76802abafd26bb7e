"""Makes a module that imports the runtime into one that stands alone, by copying in just what it uses."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from threading import Lock

_RUNTIME = "lsqsym.runtime."
_COMPILED = "lsqsym.runtime.compiled."  # It calls the model's functions by name, so it cannot be shared.
_DIVIDER = "# lsqsym.runtime\n"  # The copy takes this line's place.
_parsing = Lock()  # CPython 3.11 can fail if two threads build syntax trees at once.


@dataclass(frozen=True)
class _Definition:
    text: str
    names: frozenset[str]
    uses: frozenset[str]


@dataclass(frozen=True)
class _Import:
    module: str | None  # None for the form `import numpy`.
    alias: ast.alias

    @property
    def name(self) -> str:
        return self.alias.asname or self.alias.name


@dataclass(frozen=True)
class _Module:
    definitions: tuple[_Definition, ...]
    imports: tuple[_Import, ...]


def bundled(source: str, *, linked: bool = False) -> str:
    """`source` is a docstring, imports, definitions, and any that must follow the runtime's.

    Each of its definitions replaces the runtime's of the same name. If `linked`, it goes on importing what it can.
    """
    copied_from = _COMPILED if linked else _RUNTIME
    if copied_from not in source:
        return source
    own = _parsed(source)
    modules = [*map(_runtime_module, dict.fromkeys(_dependencies(own, copied_from)))]
    taken = {name for each in own.definitions for name in each.names}
    offered = [each for module in modules for each in module.definitions if each.names.isdisjoint(taken)]
    used = {name for each in own.definitions for name in each.uses}
    while more := {name for each in offered if each.names & used for name in each.uses} - used:
        used |= more
    runtime = _joined([each for each in offered if each.names & used])
    if not linked:
        runtime = runtime.replace("(LsqError)", "(ValueError)")

    imports = [each for module in (own, *modules) for each in module.imports if each.name in used - taken]
    kept = [each for each in imports if not (each.module or "").startswith(_COMPILED if linked else "lsqsym")]
    lines = source.split("\n")
    statements = [node for node in _statements(source) if isinstance(node, ast.Import | ast.ImportFrom)]
    head, body = lines[: statements[0].lineno - 1], lines[statements[-1].end_lineno :]
    before, _, after = "\n".join([*head, *_import_lines(kept), *body]).partition(_DIVIDER)
    return f"{before}{runtime}\n{after}"


def _joined(definitions: list[_Definition]) -> str:
    """Constants that follow one another stay together."""
    text = ""
    was_constant = True
    for each in definitions:
        is_constant = not any(line.startswith(("def ", "class ")) for line in each.text.split("\n"))
        text += ("\n" if is_constant and was_constant else "\n\n\n") + each.text
        was_constant = is_constant
    return text.lstrip("\n")


def _dependencies(module: _Module, package: str) -> Iterator[str]:
    """The package's modules that it imports, each after those that it needs."""
    for name in dict.fromkeys(each.module for each in module.imports):
        if name and name.startswith(package):
            yield from _needed_by(name, package)


@cache
def _needed_by(name: str, package: str) -> tuple[str, ...]:
    return (*dict.fromkeys(_dependencies(_runtime_module(name), package)), name)


@cache
def _runtime_module(name: str) -> _Module:
    _, *folders, stem = name.split(".")
    return _parsed(files("lsqsym").joinpath(*folders, f"{stem}.py").read_text("utf-8"))


def _statements(source: str) -> list[ast.stmt]:
    with _parsing:
        return ast.parse(source).body


def _parsed(source: str) -> _Module:
    lines = source.split("\n")
    definitions, imports = [], []
    for node in _statements(source):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports += [_Import(getattr(node, "module", None), alias) for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign | ast.Expr):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
            while first and lines[first - 1].startswith("#"):
                first -= 1
            names = {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else _names(node, ast.Store)
            text = "\n".join(lines[first : node.end_lineno])
            definitions.append(_Definition(text, frozenset(names), frozenset(_globals(node))))
    return _Module(tuple(definitions), tuple(imports))


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _globals(node: ast.AST) -> set[str]:
    if isinstance(node, ast.ClassDef):
        return {name for part in ast.iter_child_nodes(node) for name in _globals(part)}
    parameters = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    return _names(node, ast.Load) - _names(node, ast.Store) - parameters


def _import_lines(imports: list[_Import]) -> list[str]:
    """In isort's order: the future, the standard library, and then the rest."""
    wanted: dict[tuple[bool, str], set[str]] = {}
    for each in imports:
        wanted.setdefault((each.module is not None, each.module or each.alias.name), set()).add(ast.unparse(each.alias))
    lines = ["from __future__ import annotations"]
    for standard in True, False:
        lines.append("")
        for (is_from, module), names in sorted(wanted.items()):
            if (module.partition(".")[0] in sys.stdlib_module_names) == standard:
                listed = ", ".join(sorted(names, key=lambda name: (not name.isupper(), name[0].islower(), name)))
                lines.append(f"from {module} import {listed}" if is_from else f"import {listed}")
    return lines
