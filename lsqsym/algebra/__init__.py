"""S_r, its derivatives, the normal equations over named sums, the closed form and the exact solve."""

from lsqsym.algebra.blocks import LARGEST_CLOSED_FORM
from lsqsym.algebra.derivation import Derivation, derive
from lsqsym.algebra.evaluate import ExactRows, numeric
from lsqsym.algebra.exact import ExactFit, solve_exactly
from lsqsym.algebra.identities import refuse_identities, relation_text

__all__ = [
    "LARGEST_CLOSED_FORM",
    "Derivation",
    "ExactFit",
    "ExactRows",
    "derive",
    "numeric",
    "refuse_identities",
    "relation_text",
    "solve_exactly",
]
