"""Tells a Python caller how a model's text was read. The command says so in its line of roles."""

import warnings

from lsqsym.errors import ReadingWarning
from lsqsym.model import Model

_PUBLIC_FUNCTIONS_CALLER = 3


def tell_readings(*models: Model) -> None:
    """Call it from the public function itself, so that the warning points at the user's line."""
    for model in models:
        if model.readings:
            message = f"The model is read as {model}: {'; '.join(model.readings)}."
            warnings.warn(message, ReadingWarning, stacklevel=_PUBLIC_FUNCTIONS_CALLER)
