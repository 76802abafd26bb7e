"""Times every feature beside its peers, and prints Markdown: `make bench`, or `make bench ONLY="numpy numba"`."""

import sys
from importlib import import_module

PARTS = {
    "accuracy": "exactness.accuracy",
    "symbolic": "exactness.closed_form",
    "numpy": "fits.numpy_target",
    "numba": "fits.numba_target",
    "sizes": "fits.against_polyfit",
    "traces": "traces.main",
    "options": "options.main",
    "systems": "systems.main",
    "circles": "circles.main",
    "statistics": "fits.statistics",
    "solving": "solving.main",
    "models": "models.main",
    "matrix": "matrix.main",
    "batches": "many.batches",
    "search": "search.main",
    "curves": "curves.main",
    "levels": "levels.main",
    "claims": "claims.main",
    "javascript": "javascript.main",
    "playground": "playground.main",
    "databases": "databases.main",
    "chips": "chips.main",
    "commands": "processes.commands",
    "streams": "processes.large_files",
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    for part in sys.argv[1:] or PARTS:
        module, function = PARTS[part].split(".")
        getattr(import_module(module), function)()
