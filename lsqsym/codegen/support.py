"""What each kind of generated code can fit. The rest is refused, since the code would ignore it in silence."""

from lsqsym.codegen.targets import Options, target_named
from lsqsym.errors import LsqError
from lsqsym.model import Model, quoted


def refuse_unsupported(model: Model, target_name: str, options: Options, on_grid: bool = False) -> None:
    target = target_named(target_name)
    model.require_shared_search("Generated code")
    fits: tuple[str, ...]
    if model.searched:
        code, fits, mend = "Code that searches", (), f"Give --const {model.searched[0]}, or use lsqsym fit."
    elif on_grid:
        code, fits, mend = "Code for a grid", ("splines",), "Leave out --grid."
    else:
        code, fits, mend = f"The target {target_name}", target.FITS, "Use --target numpy."
    wanted = {
        "bounds": model.bounds and "an inequality in --subject-to",
        "categories": model.categories and f"the category {quoted(model.categories[0])}",
        "splines": model.splines and "a spline",
        "loss": options.loss and f"--loss {options.loss}",
    }
    for feature, text in wanted.items():
        if text and feature not in fits:
            raise LsqError(f"{code} cannot take {text}. {mend}")
    if options.loss and model.ridge:
        raise LsqError("Generated code takes --loss or --ridge, not both. Leave one out.")
