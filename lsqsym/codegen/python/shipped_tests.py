"""A pytest file for a generated module, with the answers that its check found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lsqsym.codegen.comments import provenance
from lsqsym.codegen.python.formatting import PYTHON_WIDTH, formatted
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.rendering import environment, whole_literal
from lsqsym.codegen.targets import RIDGE, Options
from lsqsym.model import Model

if TYPE_CHECKING:
    from lsqsym.codegen.checking.harness import Example


def shipped_tests(model: Model, options: Options, examples: "Sequence[Example]", module_file: str) -> str:
    keyword = PythonPrinter([*model.variables, *model.constants]).name
    known = {name: keyword(name) for name in model.constants if name not in model.searched}
    tables: dict[str, str] = {}  # The name of each distinct table, by its text.
    cases = []
    for example in examples:
        columns = [example.rows[name] for name in model.variables]
        columns += [] if example.weights is None else [example.weights]
        text = "\n".join(" ".join(map(repr, row)) for row in np.transpose(columns).tolist())
        keywords = {word: float(example.rows[name]) for name, word in known.items()}
        keywords |= {"ridge": float(example.rows[RIDGE])} if model.ridge else {}
        table = tables.setdefault(text, f"ROWS_{len(tables) + 1}")
        cases.append({"example": example, "table": table, "keywords": keywords, "rows": len(columns[0])})
    levels = {model.variables.index(name): [*map(whole_literal, labels)] for name, labels in options.levels}
    source = environment().get_template("numpy/tests.py.jinja")
    return formatted(
        source.render(
            provenance=provenance(options.command, width=PYTHON_WIDTH),
            module_file=whole_literal(module_file),
            count=len(model.variables),
            tables=tables,
            cases=cases,
            levels=levels,
            numbers=_numbers,
            has_batch="batch" in options.extras,
        )
    )


def _numbers(values: Any, figures: int = 17) -> str:
    """One number, or a list. 17 figures are all that a double has."""
    texts = [repr(float(f"{value:.{figures}g}")).replace("inf", "np.inf") for value in np.ravel(values)]
    return f"[{', '.join(texts)}]" if np.ndim(values) else texts[0]
