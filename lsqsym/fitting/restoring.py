"""A saved fit → a Result that has everything but its rows."""

import json
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lsqsym.algebra.curve import Array, Curve, Terms
from lsqsym.errors import LsqError
from lsqsym.fitting.diagnostics import Serial
from lsqsym.fitting.estimates import Sandwich
from lsqsym.fitting.found import Seen, Solved
from lsqsym.fitting.passes import Totals
from lsqsym.fitting.result import Result
from lsqsym.fitting.saving import FORMAT, FORMAT_VERSION, checksum
from lsqsym.fitting.weighting import Weighting
from lsqsym.model import Model
from lsqsym.model.trees import from_tree
from lsqsym.tables import Account, TimeAxis

_MOST_BYTES = 64 << 20


def read_fit(path: str | PathLike[str]) -> Result:
    """A fit that `save` or `--save` wrote. It can do all that the original could, except go over the rows again."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise LsqError(f"Cannot read {path}: {error.strerror}.") from None
    if FORMAT.encode() not in data.replace(b"\0", b"") or len(data) > _MOST_BYTES:
        raise LsqError(f"{path} is not a saved fit. Write one with lsqsym fit … --save FILE.")
    try:
        saved = json.loads(data)
        if saved["version"] > FORMAT_VERSION:
            raise LsqError(
                f"{path} is in version {saved['version']} of the format, which is newer than this lsqsym reads "
                f"({FORMAT_VERSION}). Upgrade lsqsym."
            )
        if (saved["format"], saved["version"], saved["checksum"]) == (FORMAT, FORMAT_VERSION, checksum(saved["fit"])):
            return _result(**saved["fit"])
        cause = "its contents do not match its checksum"
    except LsqError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        cause = "it is cut short, or a part of it is missing"
    raise LsqError(f"{path} is damaged: {cause}. Restore it from a copy, or fit and save again.")


def _result(model: Any, options: Any, estimates: Any, curve: Any, variables: Any, rows: Any) -> Result:
    read = _model(model, ridge=options["ridge"] is not None)
    numbers = (float(_array(estimates[key])) for key in ("s_r", "s_t", "r2", "deviation"))
    solved = Solved._make(
        [_array(estimates["coefficients"]), _array(estimates["root"]), *numbers, estimates["n"], estimates["digits"]]
        + [tuple(estimates[key]) for key in ("notes", "remarks")]
    )
    robust, formulas = estimates["robust"], options["sigma"] or options["weights"]
    weighting = formulas and Weighting(
        bool(options["sigma"]), read.left, tuple((from_tree(of), from_tree(formula)) for of, formula in formulas)
    )
    seen = _seen(read, variables, rows)
    fit = Result(
        *(read, solved, _curve(curve, read, solved), None, seen, None, weighting, options["ridge"], options["where"]),
        level=options["level"],
        formulas={name: from_tree(tree) for name, tree in options["derived"]},
        sandwich=robust and Sandwich(robust["name"], _array(robust["spread"])),
    )
    # What the original worked out from its rows is put where this one would cache it.
    test = rows["lack_of_fit"] and rows["lack_of_fit"] | {"dof": tuple(rows["lack_of_fit"]["dof"])}
    vars(fit).update(_from_rows=(seen.totals, Serial(**rows["serial"])), lack_of_fit=test)
    if exact := estimates["exact"]:
        vars(fit).update(
            exact=dict(zip(fit.names, map(_fraction, exact["coefficients"]), strict=True)),
            standard_errors=dict(zip(fit.names, exact["standard_errors"], strict=True)),
            covariance=exact["covariance"] and _array(exact["covariance"]),
        )
    return fit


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
        divisors=tuple(map(from_tree, saved["divisors"])),
        ridge=ridge,
        undecided=None,
        **{key: tuple(saved[key]) for key in ("coefficients", "variables", "searched", "readings")},
    )


def _curve(saved: Any, model: Model, solved: Solved) -> Curve:
    def terms(factors: Any, origin: Any, powers: Any) -> Terms:
        monomials = tuple(tuple(each.get(k, 0) for k in range(len(factors))) for each in map(dict[int, int], powers))
        return Terms(tuple(map(from_tree, factors)), monomials, tuple(map(float, origin)))

    parameters = dict(zip(model.searched, solved.coefficients[len(model.terms) :].tolist(), strict=True))
    own, band = terms(**saved["terms"]), terms(**(saved["band_terms"] or saved["terms"]))
    multipliers, whitener = _array(saved["multipliers"]), _array(saved["whitener"])
    return Curve(own, multipliers, float(saved["level"]), model.offset, parameters, band, whitener)


def _seen(model: Model, variables: Any, rows: Any) -> Seen:
    account = Account({reason: (count, place) for reason, (count, place) in rows["skipped"].items()})
    times = {name: each["time"] for name, each in variables.items() if each["time"]}
    return Seen(
        rows["dropped"] + account.unpicked,
        account,
        {
            name: TimeAxis(each["origin"] and np.datetime64(each["origin"]), each["unit"])
            for name, each in times.items()
        },
        _array([variables[name]["sample"] for name in model.inputs]),
        rows["totals"] and Totals(**{key: float(_array(value)) for key, value in rows["totals"].items()}),
        _array([variables[name]["range"] for name in model.variables]) * [1, -1],
    )
