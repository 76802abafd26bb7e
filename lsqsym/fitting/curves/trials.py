"""How many independent tries a search amounts to.

Far out in its tail, the chance that a search fits noise so well is a multiple of the F test's, if that test counts each
searched parameter as one more term (Hotelling 1939). This is the multiple. For a frequency it has a formula (Baluev
2008). For other parameters, seeded noise is fitted at many trial values, and the multiple makes the 5% point right.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.identities import constant_combination
from lsqsym.codegen.search.kinds import Guess, guesses_of
from lsqsym.fitting.curves.f_tail import f_tail
from lsqsym.fitting.curves.unknowns import Mask, Places
from lsqsym.model import Model
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.problem import SEARCH_SEED, SearchProblem
from lsqsym.runtime.search.triangles import column_norms
from lsqsym.runtime.search.waves import spectrum_of_residuals, sweep_to_scan, sweep_without_aliases, sweeps_of_range

_TAIL = 0.05  # The point that is made right.
# So many series of noise place the 5% point to within half a percent.
_SERIES = 2000
_BATCHES = 20  # Of series, to keep the products small.
# More trial values than these hardly raise the count, for one parameter and for several.
_TRIALS_OF_ONE = 1500
_TRIALS_OF_SEVERAL = 16_000
# Noise is fitted on at most so many rows. For more, the tries grow on as they did from the fewer.
_MOST_ROWS = 96
_FEWER_ROWS = 32
# What is left of a term beside the others is only rounding below this share of it.
_DEPENDENT_SHARE = 1e-7
# A term lies on some rows alone if the others have less than this share of its squares.
_SPIKE_SHARE = 1e-2


def log_trials(model: Model, problem: SearchProblem, values: Array, searched: Collection[str]) -> float:
    """For the search of one curve's `searched` parameters, with its others held at these values."""
    guesses = [guess for guess in guesses_of(model) if guess.parameter.name in searched]
    waves = [guess for guess in guesses if guess.is_from_spectrum]
    total = sum(math.log(_frequencies(model, problem, guess)) for guess in waves)
    others = [guess.parameter.name for guess in guesses if guess not in waves]
    if not (others and model.terms):
        return total
    held = np.where(np.isin(problem.model.searched, others), np.nan, values)
    has_constant = bool(constant_combination(model.terms))
    on_most = _simulated(problem.sample(_MOST_ROWS), held, has_constant)
    if problem.n <= _MOST_ROWS:
        return total + on_most
    power = (on_most - _simulated(problem.sample(_FEWER_ROWS), held, has_constant)) / math.log(_MOST_ROWS / _FEWER_ROWS)
    return total + on_most + max(power, 0) * math.log(problem.n / _MOST_ROWS)


def _frequencies(model: Model, problem: SearchProblem, guess: Guess) -> float:
    """Half the range of frequencies that is scanned, times the standard deviation of what they multiply."""
    k = problem.model.searched.index(guess.parameter.name)
    power = int(guess.value.as_base_exp()[1])
    along = evaluate(guess.along, dict(zip(model.variables, problem.variables, strict=True)))
    span = float(np.ptp(along)) or 1.0
    sweep = sweep_to_scan(problem, k, span, power)
    slowest, quickest = sweeps_of_range(problem, k, span, power)
    if quickest == np.inf:
        sweep = sweep_without_aliases(problem, spectrum_of_residuals(along, along, span, sweep), sweep)
    return max((sweep - slowest) / span * float(along.std()) / 2, 1)


def _simulated(problem: SearchProblem, held: Array, has_constant: bool) -> float:
    random = np.random.default_rng(SEARCH_SEED)
    terms = next(problem.tables(_trial_values(problem, held, random)))[:, :, :-1]
    terms = terms[np.isfinite(terms).all(axis=(1, 2))]
    fixed, trials = _orthonormal_terms(problem, terms, has_constant)
    added = trials.shape[2] + int(np.isnan(held).sum())
    dof = problem.n - fixed.shape[1] - added
    if dof < 1 or not trials.size:
        return 0.0
    noise = random.standard_normal((problem.n, _SERIES), np.float32)
    noise -= fixed @ (fixed.T @ noise)
    noise /= np.linalg.norm(noise, axis=0)
    shares, best = _best_trials(np.asfortranarray(trials, np.float32), noise)
    # A search that ends on a spike is refused, so only the other series would be given a chance at all.
    is_fitted = ~_are_spikes(terms[best], added)
    share = float(np.quantile(shares[is_fitted], 1 - _TAIL)) if is_fitted.any() else 1.0
    tail = f_tail(share / added / ((1 - share) / dof), added, dof) if share < 1 else 0.0
    return math.log(math.log1p(-_TAIL) / math.log1p(-tail)) if 0 < tail < 1 else 0.0


def _trial_values(problem: SearchProblem, held: Array, random: np.random.Generator) -> Array:
    batches: list[Array] = []
    wanted = _TRIALS_OF_ONE if np.isnan(held).sum() == 1 else _TRIALS_OF_SEVERAL
    while sum(map(len, batches)) < wanted:
        draws = Draws(problem, held, random)
        batches.append(np.transpose(problem.model.guesses(draws, *draws.pairs)))
    return np.vstack(batches)


def _best_trials(trials: Any, noise: Any) -> tuple[Array, Places]:
    """For each series, the greatest share of its squares that a trial fits, and which trial that is."""
    shares, best = [], []
    for series in np.array_split(noise.T, _BATCHES):
        fitted = sum(np.square(series @ terms) for terms in trials.transpose(2, 1, 0))
        best.append(np.argmax(fitted, axis=1))
        shares.append(np.max(fitted, axis=1))
    return np.concatenate(shares), np.concatenate(best)


def _are_spikes(terms: Array, unknowns: int) -> Mask:
    """Whether each trial has a term that lies on fewer rows than its unknowns need."""
    squares = np.sort(np.square(terms / column_norms(terms)[:, None]), axis=1)
    on_other_rows = squares[:, : len(terms[0]) + 1 - unknowns].sum(axis=1)
    return np.asarray((on_other_rows < _SPIKE_SHARE).any(axis=1))


def _orthonormal_terms(problem: SearchProblem, terms: Array, has_constant: bool) -> tuple[Array, Array]:
    """Those that no trial value changes, and then for each trial what the others add to them."""
    is_fixed = (terms == terms[:1]).all(axis=(0, 1))
    fixed = terms[:1, :, is_fixed].sum(axis=0)
    if has_constant:
        ones = np.ones(problem.n) if problem.root_weights is None else problem.root_weights
        fixed = np.column_stack([fixed, ones])
    fixed = _basis(fixed[None])[0]
    fixed = fixed[:, fixed.any(axis=0)]
    both = np.concatenate([np.broadcast_to(fixed, (len(terms), *fixed.shape)), terms[:, :, ~is_fixed]], axis=2)
    trials = _basis(both)[:, :, fixed.shape[1] :]
    return fixed, trials[:, :, trials.any(axis=(0, 1))]


def _basis(matrices: Array) -> Array:
    """By Gram and Schmidt. A column that depends on those before it becomes zero."""
    basis = np.nan_to_num(matrices / column_norms(matrices)[:, None])
    for k in range(basis.shape[2]):
        earlier, column = basis[:, :, :k], basis[:, :, k : k + 1]
        column -= earlier @ (earlier.swapaxes(1, 2) @ column)
        left = np.linalg.norm(column, axis=1, keepdims=True)
        column *= np.where(left > _DEPENDENT_SHARE, 1 / left, 0)
    return basis
