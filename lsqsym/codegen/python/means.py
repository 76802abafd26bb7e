"""The means that a Python module's `fit` works out by itself, unless they are given."""

from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.rendering import literal
from lsqsym.model import Model


def default_means(model: Model, code: PythonPrinter) -> dict[str, str]:
    """The call that gives each one, by its keyword."""
    calls = {}
    for mean in model.open_means:
        used = [name for name in model.variables if name in map(str, mean.of.free_symbols)]
        formula = f"lambda {', '.join(map(code.name, used))}: {code.plain(mean.of)}"
        columns = ", ".join(f"{literal(name)}: {code.name(name)}" for name in used)
        calls[code.name(mean.name)] = f"mean_of_rows({formula}, {{{columns}}}, weights)"
    return calls
