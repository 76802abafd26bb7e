"""Renders a template and keeps its lines short."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lsqsym.codegen.cache import TemplateCache

WIDTH = 120
LONGEST_LABEL = 48
_STRING = r'"(?:[^"\\]|\\.)*"'
_WORD = re.compile(rf'(?:{_STRING}|[^\s"])+')


def new_environment(folder: str) -> Environment:
    return Environment(
        loader=PackageLoader("lsqsym.templates", folder),
        bytecode_cache=TemplateCache(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


@cache
def environment() -> Environment:
    jinja = new_environment("")
    jinja.filters["literal"] = literal
    for method in ("name", "plain", "wide"):
        jinja.filters[method] = lambda value, printer, method=method: getattr(printer, method)(value)
    return jinja


def render(template: str, **context: Any) -> str:
    source = environment().get_template(template).render(context)
    return "".join(f"{part}\n" for line in source.split("\n")[:-1] for part in _broken(line))


def _broken(line: str) -> Iterator[str]:
    """Break a long statement at spaces, after a comma if there is one. Python and C both allow it."""
    indent, depth = line[: len(line) - len(line.lstrip())], 0
    if len(line) > WIDTH and line.endswith(".") and "  # " in line:
        line, _, comment = line.rpartition("  # ")
        yield f"{indent}# {comment}"
    hanging = indent + " " * (8 if line.endswith(":") else 4)
    while len(line) > WIDTH:
        words = [word for word in _WORD.finditer(line) if word.end() <= WIDTH - 2]
        if not words:
            break
        end = max(words, key=lambda word: (word[0].endswith(",") and word.end() > WIDTH // 2, word.end())).end()
        code = re.sub(_STRING, "", line[:end])
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
        yield line[:end] + ("" if depth else " \\")
        line = hanging + line[end:].lstrip()
    yield line


def one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def literal(text: str) -> str:
    """A user's text as a short string literal."""
    text = one_line(text)
    return json.dumps(text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…", ensure_ascii=False)


def whole_literal(text: str) -> str:
    """A user's text as a Python string that is equal to it."""
    escaped = (each if each.isprintable() and each != "\\" else repr(each)[1:-1] for each in text)
    return '"' + "".join(escaped).replace('"', '\\"') + '"'
