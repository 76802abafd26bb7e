"""Which unknowns some equations leave open, once a fit of them has been refused."""

from collections.abc import Sequence

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.model.constraints import Constraint
from lsqsym.runtime.triangles import triangle_of

# A combination of terms that cancels to this share of their norms is as good as zero.
_CANCELLED = 1e-13
# An unknown with less than this share in such combinations is there only by rounding.
_ROUNDING_SHARE = 1e-9


def open_unknowns(names: Sequence[str], design: Array, constraints: Sequence[Constraint]) -> list[str]:
    """`design` has a column for each name. At least its weakest combination counts, since the fit has failed."""
    norms = np.hypot.reduce(design, axis=0, initial=0)
    norms[norms == 0] = 1
    fixed = np.array(constraints, float).reshape(-1, len(names) + 1)[:, :-1] / norms
    fixed /= np.hypot.reduce(fixed, axis=1)[:, None]
    _, sizes, combinations = np.linalg.svd(triangle_of([design / norms, fixed]))
    cancelling = combinations[sizes <= max(_CANCELLED, sizes[-1])]
    shares = np.hypot.reduce(np.abs(cancelling), axis=0)
    return [name for name, share in zip(names, shares, strict=True) if share > _ROUNDING_SHARE]
