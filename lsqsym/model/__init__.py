"""Text or SymPy expressions → a frozen Model. Knows nothing of data files."""

from lsqsym.model.expressions import parse_formula
from lsqsym.model.model import Constants, Model, as_model
from lsqsym.model.syntax import quoted
from lsqsym.model.text import is_decimal, sum_text, to_text

__all__ = ["Constants", "Model", "as_model", "is_decimal", "parse_formula", "quoted", "sum_text", "to_text"]
