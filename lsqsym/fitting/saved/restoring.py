"""A saved fit → a Result that has everything but its rows."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lsqsym.algebra.cells import Cells
from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.found import Autoregression, Loss, Seen, Solved
from lsqsym.fitting.inference.diagnostics import Serial
from lsqsym.fitting.inference.estimates import Sandwich
from lsqsym.fitting.passes import Totals
from lsqsym.fitting.result import Result
from lsqsym.fitting.saved.saving import FORMAT, FORMAT_VERSION, checksum
from lsqsym.fitting.weighting import weighting_of
from lsqsym.model import Model
from lsqsym.model.trees import from_tree
from lsqsym.tables import SkippedLines, TimeAxis

_FIRST_BYTES = 16


def read_fit(path: str | PathLike[str]) -> Result:
    """A fit that `save` or `--save` wrote. It can do all that the original could, except go over the rows again."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_FIRST_BYTES)
            # A file of data is refused before much of it is read.
            data += file.read() if re.match(rb"[^{a-z]*\{", data) else b""
    except OSError as error:
        raise LsqError(f"Cannot read {path}: {error.strerror}.") from None
    if FORMAT.encode() not in data.replace(b"\0", b""):
        raise LsqError(f"{path} is not a saved fit. Write one with lsqsym fit … --save FILE.")
    try:
        saved = json.loads(data)
        newer, intact = saved["version"] > FORMAT_VERSION, saved["checksum"] == checksum(saved["fit"])
    except (ValueError, TypeError, LookupError, RecursionError):
        raise _damaged(path, "it is cut short, or a part of it is missing") from None
    if newer:
        raise LsqError(
            f"{path} is in version {saved['version']} of the format, which is newer than this lsqsym reads "
            f"({FORMAT_VERSION}). Upgrade lsqsym."
        )
    if not intact:
        raise _damaged(path, "its contents do not match its checksum")
    return _result(**saved["fit"])


def _damaged(path: str | PathLike[str], cause: str) -> LsqError:
    return LsqError(f"{path} is damaged: {cause}. Restore it from a copy, or fit and save again.")


def _result(model: Any, options: Any, estimates: Any, curve: Any, variables: Any, rows: Any) -> Result:
    read = _model(model, ridge=options["ridge"] is not None)
    solved, robust = _solved(estimates), estimates["robust"]
    formulas = {from_tree(of): from_tree(formula) for of, formula in options["sigma"] or options["weights"] or ()}
    weighting = weighting_of(read, formulas, absolute=bool(options["sigma"])) if formulas else None
    seen = _seen(read, variables, rows)
    fit = Result(
        model=read,
        solved=solved,
        curve=_curve(curve, read, solved),
        chunks=None,
        seen=seen,
        fractions=None,
        weighting=weighting,
        ridge=options["ridge"],
        where=options["where"],
        level=options["level"],
        formulas={name: from_tree(tree) for name, tree in options["derived"]},
        sandwich=robust and Sandwich(robust["name"], _array(robust["spread"])),
    )
    # What the original worked out from its rows is put where this one would cache it.
    test = rows["lack_of_fit"] and rows["lack_of_fit"] | {"dof": tuple(map(int, rows["lack_of_fit"]["dof"]))}
    vars(fit).update(_from_rows=(seen.totals, Serial(**rows["serial"])), lack_of_fit=test)
    if exact := estimates["exact"]:
        vars(fit).update(
            exact=dict(zip(fit.names, map(_fraction, exact["coefficients"]), strict=True)),
            standard_errors=dict(zip(fit.names, exact["standard_errors"], strict=True)),
            covariance=exact["covariance"] and _array(exact["covariance"]),
        )
    return fit


def _solved(saved: Any) -> Solved:
    loss, serial = saved["loss"], saved["ar1"]
    return Solved(
        coefficients=_array(saved["coefficients"]),
        root=_matrix(saved["root"]),
        n=int(saved["n"]),
        notes=tuple(saved["notes"]),
        remarks=tuple(saved["remarks"]),
        loss=loss and Loss(loss["name"], loss["scale"], int(loss["halved"]), tuple(map(tuple, loss["lowest"]))),
        autoregression=serial
        and Autoregression(serial["rho"], serial["clock"], int(serial["gaps"]), serial["log_determinant"]),
        **{key: float(_array(saved[key])) for key in ("s_r", "s_t", "r2", "deviation", "digits")},
    )


def _matrix(saved: Any, width: int = 0) -> Any:
    if not isinstance(saved, dict):
        return _array(saved) if saved else np.empty((0, width))
    from scipy.sparse import csr_array

    return csr_array((_array(saved["values"]), saved["columns"], saved["starts"]), tuple(saved["shape"]))


def _array(numbers: Any) -> Array:
    return np.array(numbers, float)


def _fraction(text: str) -> Fraction:
    return Fraction(*(int(Decimal(part)) for part in text.split("/")))


def _model(saved: Any, *, ridge: bool) -> Model:
    return Model.from_fields(
        left=from_tree(saved["left"]),
        terms=tuple(map(from_tree, saved["terms"])),
        offset=from_tree(saved["offset"]),
        constants=tuple(saved["searched"]),
        values=tuple((name, from_tree(tree)) for name, tree in saved["constants"]),
        constraints=tuple(tuple(map(from_tree, row)) for row in saved["constraints"]),
        bounds=tuple(tuple(map(from_tree, row)) for row in saved["bounds"]),
        divisors=tuple(map(from_tree, saved["divisors"])),
        ridge=ridge,
        undecided=None,
        **{key: tuple(saved[key]) for key in ("coefficients", "variables", "searched", "readings")},
    )


def _curve(saved: Any, model: Model, solved: Solved) -> Curve:
    def terms(factors: Any, origin: Any, powers: Any) -> Terms:
        monomials = tuple(tuple(each.get(k, 0) for k in range(len(factors))) for each in map(dict[int, int], powers))
        return Terms(tuple(map(from_tree, factors)), monomials, tuple(map(float, origin)))

    parameters = dict(
        zip(model.searched, solved.coefficients[len(solved.coefficients) - len(model.searched) :].tolist(), strict=True)
    )
    own, band = terms(**saved["terms"]), terms(**(saved["band_terms"] or saved["terms"]))
    multipliers, whitener = _array(saved["multipliers"]), _matrix(saved["whitener"], len(band.powers))
    if cells := saved["cells"]:
        breaks, own_terms = cells["breaks"] and _array(cells["breaks"]), tuple(map(from_tree, cells["terms"]))
        cells = Cells(from_tree(cells["selector"]), breaks, own_terms, _array(cells["multipliers"]))
    return Curve(own, multipliers, float(saved["level"]), model.offset, parameters, band, whitener, cells)


def _seen(model: Model, variables: Any, rows: Any) -> Seen:
    account = SkippedLines({reason: (count, place) for reason, (count, place) in rows["skipped"].items()})
    times = {name: each["time"] for name, each in variables.items() if each["time"]}
    return Seen(
        rows["dropped"] + account.unpicked,
        account,
        {
            name: TimeAxis(each["origin"] and np.datetime64(each["origin"]), each["unit"])
            for name, each in times.items()
        },
        _array([variables[name]["sample"] for name in model.inputs]),
        {name: tuple(each["levels"]) for name, each in variables.items() if each["levels"]},
        rows["totals"] and Totals(**{key: float(_array(value)) for key, value in rows["totals"].items()}),
        _array([[low, -high] for low, high in (variables[name]["range"] for name in model.variables)]),
    )
