"""Text or SymPy expressions → a frozen Model. Knows nothing of data files."""

from lsqsym.model.declarations import Constants
from lsqsym.model.expressions import parse_formula
from lsqsym.model.model import Model, as_model
from lsqsym.model.syntax import quoted
from lsqsym.model.text import divisor_of, is_decimal, sum_text, to_text

__all__ = [
    "Constants",
    "Model",
    "as_model",
    "divisor_of",
    "is_decimal",
    "parse_formula",
    "quoted",
    "sum_text",
    "to_text",
]
