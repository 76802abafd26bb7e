"""Makes one module of a model's functions and the TypeScript runtime in templates/js/runtime.

The runtime's files share one scope. They are written so that a few patterns can read them:

- A definition starts in the first column, under its comment, and its other lines are indented or close a bracket.
- `declare const NAME: number` is the Python runtime's constant of that name.
- `declare function NAME;` inside another function is that definition, which then sees the names around it.
- A type is annotated only in a signature, on a `const` or a `let`, or on a `declare`d field. It is made of names.
"""

import re
from collections.abc import Callable
from importlib.resources import files
from textwrap import indent

from lsqsym.codegen.js.loops import core_loops
from lsqsym.runtime import calls, condensed, exact, model, passes, result, solution, spheres, sums, triangles

_FILES = ("passes", "solution", "result", "rows", "triangles", "vectors", "splines", "looped", "restriction", "spheres")
_FILES_OF_SYSTEMS = ("systems", "stacks", "system_result")
_HOMES_OF_CONSTANTS = (model, solution, passes, triangles, result, calls, condensed, exact, sums, spheres)

_DEFINITION = re.compile(
    r"^(?://.*\n|/\*\*.*\n)*"
    r"(?P<export>export )?(?P<kind>function|const|class|type) (?P<name>\w+).*\n"
    r"(?:\n*[ }\]].*\n)*",
    re.MULTILINE,
)
_DECLARED = re.compile(r"^(?P<indent> +)declare function (?P<name>\w+);\n", re.MULTILINE)
_NOT_CODE = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|/\*\*.*')
_SIGNATURE = re.compile(r"^ *(?:(?:export )?function |constructor\()(?s:.*?)\{$", re.MULTILINE)
_ANNOTATION = r"\??:\s+\w+(?:<T>)?(?:\[\])*(?:\s+\|\s+\w+)*"


def bundled(own: str, *, is_exact: bool) -> str:
    """The model's own TypeScript, and as much of the runtime as its exports need."""
    names = (*_FILES, *(("exact", "wide") if is_exact else ("doubles",)))
    return _pruned("\n".join([own, *map(_runtime_file, names), *core_loops()]))


def bundled_system(own: str) -> str:
    """The same for several equations. Their runtime takes the place of whatever it defines or declares again."""
    of_one = "\n".join([*map(_runtime_file, _FILES), *core_loops()])
    definitions = {each["name"]: each[0] for each in _DEFINITION.finditer(of_one)}
    of_several = "\n".join(map(_runtime_file, _FILES_OF_SYSTEMS))
    replaced = {each["name"] for pattern in (_DEFINITION, _DECLARED) for each in pattern.finditer(of_several)}
    of_several = _DECLARED.sub(lambda found: indent(definitions[found["name"]], found["indent"]), of_several)
    return _pruned("\n".join([own, of_several, _keeping(of_one, lambda each: each["name"] not in replaced)]))


def _pruned(source: str) -> str:
    needed = _needed(source)
    return _keeping(source, lambda definition: definition["name"] in needed)


def without_types(source: str) -> str:
    """The JavaScript of a bundled module, or of an export."""
    source = _keeping(source, lambda definition: definition["kind"] != "type")
    source = _SIGNATURE.sub(lambda signature: re.sub(f"{_ANNOTATION}|<T>", "", signature[0]), source)
    source = re.sub(rf"(?m)^( *(?:const|let) \w+){_ANNOTATION}", r"\1", source)
    return re.sub(r"(?m)^ +declare \w+: .*\n", "", source)


def _runtime_file(name: str) -> str:
    text = files("lsqsym.templates").joinpath("js", "runtime", f"{name}.ts").read_text("utf-8")
    _heading, _, code = text.partition("\n\n")
    return re.sub(r"(?m)^declare const (\w+): number", lambda found: _constant(found[1]), code)


def _constant(name: str) -> str:
    value = next(getattr(home, name) for home in _HOMES_OF_CONSTANTS if hasattr(home, name))
    return f"const {name} = {value!r}".replace("e-0", "e-").replace("e+", "e")


def _needed(source: str) -> set[str]:
    definitions = [*_DEFINITION.finditer(source)]
    # A word after a single dot is a property.
    uses = {each["name"]: re.findall(r"(?<![^.]\.)\b\w+", _NOT_CODE.sub("", each[0])) for each in definitions}
    waiting = [each["name"] for each in definitions if each["export"]]
    needed = set()
    while waiting:
        name = waiting.pop()
        if name in uses and name not in needed:
            needed.add(name)
            waiting += uses[name]
    return needed


def _keeping(source: str, is_kept: Callable[[re.Match[str]], bool]) -> str:
    source = _DEFINITION.sub(lambda definition: definition[0] if is_kept(definition) else "", source)
    return re.sub(r"\n{3,}", "\n\n", source).rstrip() + "\n"
