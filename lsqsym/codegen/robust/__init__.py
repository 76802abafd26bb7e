"""A model and a robust loss → a module that reweights its rows."""

from lsqsym.codegen.robust.source import generate_robust, load_robust

__all__ = ["generate_robust", "load_robust"]
