"""A model with parameters inside its terms → a module that searches for them."""

from lsqsym.codegen.search.request import Search, model_and_search
from lsqsym.codegen.search.source import generate_search, load_search, posed_search, run_search

__all__ = ["Search", "generate_search", "load_search", "model_and_search", "posed_search", "run_search"]
