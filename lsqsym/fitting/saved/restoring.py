"""A saved fit → a Result that has everything but its rows."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.cells import CENTRE, Cells
from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.found import Autoregression, Loss, Seen, Solved
from lsqsym.fitting.inference.diagnostics import Serial
from lsqsym.fitting.inference.spread import Clusters, Sandwich
from lsqsym.fitting.passes import Totals
from lsqsym.fitting.result import Result
from lsqsym.fitting.saved.migration import migrate
from lsqsym.fitting.saved.saving import FORMAT, FORMAT_VERSION, checksum
from lsqsym.fitting.saved.schema import FIT, check, require
from lsqsym.fitting.saved.searches import restore_search
from lsqsym.fitting.saved.spheres import with_sphere
from lsqsym.fitting.spheres.result import result_class
from lsqsym.fitting.weighting import weighting_of
from lsqsym.model import Model, limits
from lsqsym.model.borrowed import Lag, Mean
from lsqsym.model.expansion import names_of_unknowns, searched_names
from lsqsym.model.functions import checked
from lsqsym.model.markers import BSpline, Level, split
from lsqsym.model.syntax import sides_of
from lsqsym.model.trees import read_tree
from lsqsym.tables import SkippedLines, TimeAxis
from lsqsym.tables.time_axis import unit_named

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
    try:
        migrate(saved["fit"], saved["version"])
        if "system" in saved["fit"]:
            from lsqsym.fitting.saved.systems import system_from

            return system_from(saved["fit"])
        return result_from(saved["fit"])
    except LsqError as error:
        raise _damaged(path, str(error).removesuffix(".")) from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        # NumPy's and SymPy's ways of refusing a ragged matrix, or a call with the wrong arguments.
        raise _damaged(path, "its parts do not fit together") from None


def result_from(sections: Any) -> Result:
    check(sections, FIT, "fit")
    return _result(**sections)


def _damaged(path: str | PathLike[str], cause: str) -> LsqError:
    return LsqError(f"{path} is damaged: {cause}. Restore it from a copy, or fit and save again.")


def _result(model: Any, options: Any, estimates: Any, search: Any, curve: Any, variables: Any, rows: Any) -> Result:
    read = model_from(model, ridge=options["ridge"] is not None)
    solved = solved_from(estimates)
    pairs = options["sigma"] or options["weights"] or ()
    formulas = {read_tree(of, read.variables): _plain(formula, None) for of, formula in pairs}
    require(all(of == read.left or (of.is_Symbol and options["sigma"]) for of in formulas), "a weight or an error bar")
    weighting = weighting_of(read, formulas, absolute=bool(options["sigma"])) if formulas else None
    seen = _seen(read, variables, rows)
    fit = result_class(read)(
        model=read,
        solved=solved,
        curve=_curve(curve, read, solved, seen),
        chunks=None,
        seen=seen,
        fractions=None,
        weighting=weighting,
        ridge=options["ridge"],
        where=options["where"],
        level=options["level"],
        formulas={name: _plain(tree, None) for name, tree in options["derived"]},
        sandwich=estimates["robust"] and _sandwich(estimates["robust"]),
    )
    _require_agreement(fit)
    # What the original worked out from its rows is put where this one would cache it.
    test = rows["lack_of_fit"] and rows["lack_of_fit"] | {"dof": tuple(map(int, rows["lack_of_fit"]["dof"]))}
    serial = Serial(**rows["serial"])
    require(serial.rows or serial.autocorrelation is None, "fit.rows.serial")
    vars(fit).update(_from_rows=(seen.totals, serial), lack_of_fit=test)
    restore_search(fit, search)
    if exact := estimates["exact"]:
        vars(fit).update(
            exact=dict(zip(fit.names, map(fraction_from, exact["coefficients"]), strict=True)),
            standard_errors=dict(zip(fit.names, exact["standard_errors"], strict=True)),
            covariance=exact["covariance"] and _array(exact["covariance"]),
        )
    return fit


def _require_agreement(fit: Result) -> None:
    size, free, curve = len(fit.names), fit.free, fit.curve
    require(fit.solved.root.shape == (size, free) and (fit.ridge or fit.n >= free), "the number of free coefficients")
    require({*fit.model.named_levels} <= {*fit.names}, "fit.model.named_levels")
    if fit.sandwich:
        require(fit.sandwich.spread.shape[0] == free, "fit.estimates.robust")
        require(fit.sandwich.name.startswith("cluster:") == bool(fit.clusters), "fit.estimates.robust.clusters")
    if fit.errors and (fit.dof or fit.absolute):  # LAPACK may never return from a test on such errors.
        with np.errstate(all="ignore"):
            require(np.isfinite(fit.errors_of(fit.solved.root)).all(), "a standard error")
    used = [factor for factor, *powers in zip(curve.terms.factors, *curve.terms.powers, strict=True) if any(powers)]
    used += [curve.cells.selector, *curve.cells.terms] if curve.cells else []
    lost = {*map(sp.Symbol, fit.model.variables)} - sp.Tuple(curve.offset, fit.model.left, *used).free_symbols
    # An input may cancel, as in (x + 1)^2 - x*(x + 2).
    require(not (lost and sp.expand(fit.model.right).has(*lost)), "fit.curve.terms")
    for name, formula in fit.formulas.items():
        require(name not in fit.names and all(each.name in fit.names for each in formula.free_symbols), name)


def _plain(tree: Any, names: Any) -> sp.Expr:
    """Only a model's terms hold levels and B-splines."""
    expression = read_tree(tree, names)
    require(not expression.has(Level, BSpline), "a formula")
    return expression


def fractions_from(trees: Any, count: int) -> tuple[sp.Rational, ...]:
    numbers = tuple(checked(read_tree(tree, ())) for tree in trees)
    require(len(numbers) == count and all(each.is_Rational for each in numbers), "a constraint or a divisor")
    return numbers


def _loss(saved: Any) -> Loss:
    lowest = tuple(map(tuple, saved["lowest"]))
    return Loss(saved["name"], saved["scale"], int(saved["halved"]), lowest, float(_array(saved["noise"])))


def solved_from(saved: Any) -> Solved:
    loss, serial = saved["loss"], saved["ar1"]
    return Solved(
        coefficients=_array(saved["coefficients"]),
        root=_matrix(saved["root"]),
        n=int(saved["n"]),
        notes=tuple(saved["notes"]),
        equal_solutions=(),
        remarks=tuple(saved["remarks"]),
        poisson_likelihood=saved["poisson_likelihood"],
        loss=loss and _loss(loss),
        autoregression=serial and _autoregression(serial),
        **{key: float(_array(saved[key])) for key in ("s_r", "s_t", "r2", "deviation", "digits")},
    )


def _autoregression(saved: Any) -> Autoregression:
    fields = {key: saved[key] for key in Autoregression._fields}
    return Autoregression(**fields)._replace(gaps=int(saved["gaps"]))


def _sandwich(saved: Any) -> Sandwich:
    clusters = saved["clusters"] and Clusters(int(saved["clusters"]["number"]), tuple(saved["clusters"]["confined"]))
    return Sandwich(saved["name"], _matrix(saved["spread"]), clusters)


def _matrix(saved: Any, width: int = 0) -> Any:
    if not isinstance(saved, dict):
        return _array(saved) if saved else np.empty((0, width))
    from scipy.sparse import csr_array

    matrix = csr_array((_array(saved["values"]), saved["columns"], saved["starts"]), tuple(map(int, saved["shape"])))
    matrix.check_format()  # SciPy would follow a wrong index out of its array.
    return matrix


def _array(numbers: Any) -> Array:
    return np.array(numbers, float)


def fraction_from(text: str) -> Fraction:
    return Fraction(*(int(Decimal(part)) for part in text.split("/")))


def _lag(saved: Any) -> Lag:
    fields = {key: saved[key] for key in Lag._fields}
    return Lag(**fields)._replace(steps=int(saved["steps"]), within=tuple(saved["within"]))


def model_from(saved: Any, *, ridge: bool) -> Model:
    names, size = [*saved["variables"], *saved["searched"]], len(saved["coefficients"])
    require(size == len(saved["terms"]) <= limits.COEFFICIENTS, "the number of terms")
    require(len({*names, *saved["coefficients"]}) == len(names) + size and all(saved["coefficients"]), "a name")
    width = size + len(saved["named_levels"]) + 1  # Of a constraint.
    model = Model.from_fields(
        left=_plain(saved["left"], names),
        terms=tuple(read_tree(tree, names) for tree in saved["terms"]),
        offset=_plain(saved["offset"], names),
        constants=tuple(saved["searched"]),
        values=tuple((name, _plain(tree, ())) for name, tree in saved["constants"]),
        constraints=tuple(fractions_from(row, width) for row in saved["constraints"]),
        bounds=tuple(fractions_from(row, width) for row in saved["bounds"]),
        divisors=fractions_from(saved["divisors"], len(saved["divisors"])),
        lags=tuple(map(_lag, saved["lags"])),
        means=tuple(Mean(name, _plain(tree, None)) for name, tree in saved["means"]),
        by_level=tuple(map(tuple, saved["by_level"])),
        ridge=ridge,
        undecided=None,
        written=saved["written"],
        **{key: tuple(saved[key]) for key in ("coefficients", "variables", "searched", "readings", "named_levels")},
    )
    used = {symbol.name for symbol in sp.Tuple(model.left, model.offset, *model.terms).free_symbols}
    require(all(name in model.searched for name, _ in model.by_level), "fit.model.by_level")
    require(
        used | {*model.categories} == {*names} and all(model.divisors) and sp.S.Zero not in model.terms, "fit.model"
    )
    require({lag.name for lag in model.lags} <= {*model.variables}, "a lag")
    require({mean.name for mean in model.means} <= dict(model.values).keys(), "a mean")
    require(model.written is None or sides_of(model.written), "fit.model.written")
    markers = (split(term).marker for term in model.terms if term.has(Level, BSpline))
    require(all(isinstance(each, Level | BSpline) for each in markers), "a category's or a spline's term")
    return with_sphere(model, **saved["sphere"]) if saved["sphere"] else model


def _curve(saved: Any, model: Model, solved: Solved, seen: Seen) -> Curve:
    names = [*model.inputs, *model.searched]

    def terms(factors: Any, origin: Any, powers: Any) -> Terms:
        require(len(origin) == len(factors) and all(k < len(factors) for each in powers for k, _ in each), "a term")
        places = range(len(factors))
        monomials = tuple(tuple(int(each.get(k, 0)) for k in places) for each in map(dict[int, int], powers))
        return Terms(tuple(_plain(tree, names) for tree in factors), monomials, tuple(map(float, origin)))

    unknowns = names_of_unknowns(model, seen.levels)
    require(solved.coefficients.shape == (len(unknowns),), "the number of coefficients")
    values = dict(zip(unknowns, solved.coefficients.tolist(), strict=True))
    searched = searched_names(model, seen.levels)
    by_level = {name: _array([values[each] for each in searched[name]]) for name, _ in model.by_level}
    parameters = {name: values[name] for name in model.searched if name not in by_level}
    own, band = terms(**saved["terms"]), terms(**(saved["band_terms"] or saved["terms"]))
    multipliers = _array(saved["multipliers"])
    require(len(multipliers) == len(own.powers), "fit.curve.multipliers")
    cells = saved["cells"] and _cells(saved["cells"], names, seen, by_level)
    require(cells or not by_level, "fit.curve.cells")
    width = len(band.powers) + sum(map(len, searched.values())) + (cells.multipliers.size if cells else 0)
    whitener = _matrix(saved["whitener"], width)
    require(whitener.shape[1:] == (width,), "fit.curve.whitener")
    return Curve(own, multipliers, float(saved["level"]), model.offset, parameters, band, whitener, cells)


def _cells(saved: Any, names: list[str], seen: Seen, parameters: dict[str, Array]) -> Cells:
    selector, multipliers = _plain(saved["selector"], names), _array(saved["multipliers"])
    breaks = None if saved["breaks"] is None else _array(saved["breaks"])
    terms = tuple(_plain(tree, names if breaks is None else [*names, CENTRE.name]) for tree in saved["terms"])
    count = len(seen.levels[selector.name]) if breaks is None else len(breaks) - 1
    require(multipliers.shape == (count, len(terms)), "fit.curve.cells")
    require(breaks is None or (breaks[:-1] < breaks[1:]).all(), "fit.curve.cells.breaks")
    return Cells(selector, breaks, terms, multipliers, parameters)


def _seen(model: Model, variables: Any, rows: Any) -> Seen:
    entries = {reason: (count, place) for reason, (count, place) in rows["skipped"].items()}
    account = SkippedLines(entries, tuple(rows["remarks"]))
    times = {name: each["time"] for name, each in variables.items() if each["time"]}
    levels = {name: tuple(each["levels"]) for name, each in variables.items() if each["levels"]}
    require(levels.keys() == {*model.categories}, "the list of categories")
    for name, *number in (level.args for term in model.terms for level in term.atoms(Level)):
        require(all(each.is_Integer and 0 <= each < len(levels[name.name]) for each in number), "a level")
    for name, labels in levels.items():
        codes = _array([*variables[name]["sample"], *variables[name]["range"]])
        require(not ((codes < 0) | (codes >= len(labels))).any(), "a level")
    ranges = _array([variables[name]["range"] for name in model.variables])
    require(ranges.shape[1:] == (2,) and not (ranges[:, 0] > ranges[:, 1]).any(), "a range")
    require(all(variables[name]["sample"] for name in model.inputs), "a sample")
    require(all(each["unit"] == unit_named(each["unit"]) for each in times.values()), "a unit of time")
    return Seen(
        rows["dropped"] + account.set_aside,
        account,
        {
            name: TimeAxis(None if each["origin"] is None else np.datetime64(each["origin"]), each["unit"])
            for name, each in times.items()
        },
        _array([variables[name]["sample"] for name in model.inputs]),
        levels,
        rows["totals"] and Totals(**{key: float(_array(value)) for key, value in rows["totals"].items()}),
        ranges * [1, -1],
    )
