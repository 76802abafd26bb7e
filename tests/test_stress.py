import shutil

import pytest
from stress import outcome_of

TOOLS = {"c": "cc", "c-float": "cc", "js": "node", "js-exact": "node"}


@pytest.mark.parametrize("name", ["numpy", "numba", "c", "c-float", "js", "js-exact", "sql"])
def test_a_target_keeps_its_digits(name):
    if name in TOOLS and not shutil.which(TOOLS[name]):
        pytest.skip(f"there is no {TOOLS[name]}")
    assert "kept" in {outcome_of(name, seed) for seed in range(1, 5)}


@pytest.mark.parametrize(
    "name",
    ["categories", "splines", "bounds", "bounds-on-levels", "ridge-on-levels", "loss", "ar1", "errors-in-x", "solve"],
)
def test_a_kind_of_model_agrees_with_exact_fractions(name):
    assert [outcome_of(name, seed) for seed in range(30)].count("kept") >= 15


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("bounds", 3862),  # Rounding alone decides whether a bound is met.
        ("bounds", 5005),
        ("bounds", 1798880710432),  # One only just binds.
        ("bounds", 1798881638158),  # Doubles hold one too many.
        ("splines", 221),  # The triangle must be the inverse of what gave the shares.
        ("splines", 24),  # A sum of squares rounds below zero.
        ("loss", 1798880751073),
        ("ar1", 1798881689115),
        ("solve", 1994),  # The first step would leap over the rows.
        ("solve", 3602),
        ("solve", 1798912543189),  # The band leaves the reading only between two rows.
        ("solve", 1798912544279),
        ("solve", 1798880040178),  # The band is narrow at one far row.
    ],
)
def test_a_hard_draw(name, seed):
    assert outcome_of(name, seed) in {"kept", "refused"}
