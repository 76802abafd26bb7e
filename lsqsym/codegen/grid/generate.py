"""Takes a model on a grid through its weights, their source and its check."""

from lsqsym.algebra.grid import Grid, grid_weights
from lsqsym.codegen.generate import Generated
from lsqsym.codegen.grid.orthogonal import orthogonalised
from lsqsym.codegen.grid.refusal import require_digits
from lsqsym.codegen.grid.rounding import weights_cancel
from lsqsym.codegen.grid.source import grid_source
from lsqsym.codegen.targets import Array, GridWriter, Options, all_targets, target_named
from lsqsym.errors import LsqError
from lsqsym.model import Model, to_text
from lsqsym.model.expansion import ordinary


def generate_grid(model: Model, grid: Grid, target: str, options: Options, checked: bool = True) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with an independent solve."""
    from lsqsym.codegen.checking.grid import check_grid

    if not model.left.is_Symbol:
        left = to_text(model.left)
        raise LsqError(f"Code for a grid takes the left side's values. Write a name for {left}, and pass it {left}.")
    writer = _writer(target)
    code = writer.grid_printer(model.left.name, options)

    found = grid_weights(ordinary(model), grid)
    require_digits(found, options.precision)
    if weights_cancel(found):
        found = orthogonalised(found)
    source = grid_source(model, found, writer, code, options.command)
    if not checked:
        return Generated(model, source, [])

    def run(values: Array) -> Array:
        return writer.grid_coefficients(source, options, values, len(model.terms))

    return Generated(model, source, check_grid(found, run, options.precision))


def _writer(name: str) -> GridWriter:
    if isinstance(target := target_named(name), GridWriter):
        return target
    writers = " or ".join(other for other, each in all_targets() if isinstance(each, GridWriter))
    raise LsqError(f"A grid's fit is one dot product. Choose the target {writers}, not {name}.")
