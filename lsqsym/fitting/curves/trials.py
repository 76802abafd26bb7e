"""How many independent tries a search amounts to.

Far out in its tail, the chance that a search fits noise so well is a multiple of the F test's, if that test counts each
searched parameter as one more term (Hotelling 1939). This is the multiple. For a frequency it has a formula (Baluev
2008). For other parameters, seeded noise is fitted at many trial values, and the multiple makes the 5% point right.
"""

import math
from collections.abc import Collection

import numpy as np

from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.identities import constant_combination
from lsqsym.codegen.search.kinds import Guess, guesses_of
from lsqsym.fitting.curves.f_tail import f_tail
from lsqsym.model import Model
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.problem import SEARCH_SEED, SearchProblem
from lsqsym.runtime.search.triangles import column_norms
from lsqsym.runtime.search.waves import spectrum_of_residuals, sweep_to_scan, sweep_without_aliases, sweeps_of_range

_TAIL = 0.05  # The point that is made right.
# So many series of noise place the 5% point to within half a percent.
_SERIES = 2000
_TRIAL_VALUES = 1500
# Noise is fitted on at most so many rows. For more, the tries grow on as they did from a quarter of these.
_MOST_ROWS = 192
# What is left of a term beside the others is only rounding below this share of it.
_DEPENDENT_SHARE = 1e-7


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
    power = (on_most - _simulated(problem.sample(_MOST_ROWS // 4), held, has_constant)) / math.log(4)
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
    fixed, trials = _orthonormal_terms(problem, _trial_values(problem, held, random), has_constant)
    added = trials.shape[2] + int(np.isnan(held).sum())
    dof = problem.n - fixed.shape[1] - added
    if dof < 1 or not trials.size:
        return 0.0
    noise = random.standard_normal((problem.n, _SERIES), np.float32)
    noise -= fixed @ (fixed.T @ noise)
    noise /= np.linalg.norm(noise, axis=0)
    shares = sum(np.square(terms.T @ noise) for terms in trials.astype(np.float32).transpose(2, 1, 0))
    share = float(np.quantile(np.max(shares, axis=0), 1 - _TAIL))
    tail = f_tail(share / added / ((1 - share) / dof), added, dof)
    return math.log(math.log1p(-_TAIL) / math.log1p(-tail)) if 0 < tail < 1 else 0.0


def _trial_values(problem: SearchProblem, held: Array, random: np.random.Generator) -> Array:
    batches: list[Array] = []
    while sum(map(len, batches)) < _TRIAL_VALUES:
        draws = Draws(problem, held, random)
        batches.append(np.transpose(problem.model.guesses(draws, *draws.pairs)))
    return np.vstack(batches)


def _orthonormal_terms(problem: SearchProblem, points: Array, has_constant: bool) -> tuple[Array, Array]:
    """Those that no trial value changes, and then for each point what the others add to them."""
    terms = next(problem.tables(points))[:, :, :-1]
    terms = terms[np.isfinite(terms).all(axis=(1, 2))]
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
