"""Makes a module that imports the runtime into one that stands alone, by copying in just what it uses."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_RUNTIME = "lsqsym.runtime."
_DIVIDER = "# ---- The rest is the same for every model. ----"


@dataclass(frozen=True)
class _Definition:
    text: str
    names: frozenset[str]
    uses: frozenset[str]
    is_constant: bool


@dataclass(frozen=True)
class _Module:
    definitions: tuple[_Definition, ...]
    imports: tuple[tuple[str | None, ast.alias], ...]  # Of the second kind, `import numpy`, the module is None.


def bundled(source: str) -> str:
    """`source` is a docstring, imports and definitions. Each of those replaces the runtime's of the same name."""
    own = _parsed(source)
    modules = [*map(_runtime_module, dict.fromkeys(_dependencies(own)))]
    taken = {name for each in own.definitions for name in each.names}
    offered = [each for module in modules for each in module.definitions if each.names.isdisjoint(taken)]
    used = {name for each in own.definitions for name in each.uses}
    while more := {name for each in offered if each.names & used for name in each.uses} - used:
        used |= more
    copied = [each for each in offered if each.names & used]

    # A constant that needs nothing else can join the others at the top.
    defined = {name for each in copied for name in each.names}
    constants = [each for each in copied if each.is_constant and each.uses.isdisjoint(defined)]
    parts = ["\n".join([_DIVIDER, *(each.text for each in constants)])]
    parts += [each.text for each in copied if each not in constants]
    runtime = "\n\n\n".join(parts).replace("(LsqError)", "(ValueError)")

    lines, body = source.split("\n"), ast.parse(source).body
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    head, rest = lines[: imports[0].lineno - 1], lines[imports[-1].end_lineno :]
    return "\n".join([*head, *_import_lines([own, *modules], used), *rest, "", runtime, ""])


def _dependencies(module: _Module) -> Iterator[str]:
    """The runtime modules that it imports, each after those that it needs."""
    for name in dict.fromkeys(name for name, _ in module.imports if name and name.startswith(_RUNTIME)):
        yield from _dependencies(_runtime_module(name))
        yield name


@cache
def _runtime_module(name: str) -> _Module:
    _, *folders, stem = name.split(".")
    return _parsed(files("lsqsym").joinpath(*folders, f"{stem}.py").read_text("utf-8"))


def _parsed(source: str) -> _Module:
    lines, definitions, imports = source.split("\n"), [], list[tuple[str | None, ast.alias]]()
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports += [(getattr(node, "module", None), alias) for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
            while lines[first - 1].startswith("#"):
                first -= 1
            names = {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else _names(node, ast.Store)
            text = "\n".join(lines[first : node.end_lineno])
            definitions.append(
                _Definition(text, frozenset(names), frozenset(_globals(node)), not hasattr(node, "name"))
            )
    return _Module(tuple(definitions), tuple(imports))


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _globals(node: ast.AST) -> set[str]:
    if isinstance(node, ast.ClassDef):
        return {name for part in ast.iter_child_nodes(node) for name in _globals(part)}
    parameters = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    return _names(node, ast.Load) - _names(node, ast.Store) - parameters


def _import_lines(modules: list[_Module], used: set[str]) -> list[str]:
    """In isort's order: the future, the standard library, and then the rest."""
    wanted: dict[tuple[bool, str], set[str]] = {}
    for source, alias in (each for module in modules for each in module.imports):
        if (alias.asname or alias.name) in used and not (source or "").startswith("lsqsym"):
            wanted.setdefault((source is not None, source or alias.name), set()).add(ast.unparse(alias))
    lines = ["from __future__ import annotations"]
    for standard in True, False:
        lines.append("")
        for (is_from, module), names in sorted(wanted.items()):
            if (module.partition(".")[0] in sys.stdlib_module_names) == standard:
                listed = ", ".join(sorted(names, key=lambda name: (not name.isupper(), name[0].islower(), name)))
                lines.append(f"from {module} import {listed}" if is_from else f"import {listed}")
    return lines
