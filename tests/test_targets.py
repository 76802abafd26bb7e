"""Every target, held to one exact oracle."""

import shutil
from functools import cache

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracle import assert_promise
from test_c import TERMS, draw

import lsqsym
from lsqsym.codegen import Options, plan_of
from lsqsym.codegen.targets import NAMES, target_named

TOOLS = {"c": "gcc", "js": "node"}
WITH_NUMBA = ("y = [poly(x, 3)]", "y = [x, z]")  # Each takes seconds to compile.


@cache
def runner(name, model):
    target, plan = target_named(name), plan_of(lsqsym.Model(model))
    options = Options(table="readings" if "table" in target.OPTIONS else None)
    return target.runner(plan, target.source(plan, options), options)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=150)
@given(st.data(), st.integers(0, 2**32))
def test_every_target_keeps_its_promise(name, choices, seed):
    if name in TOOLS and not shutil.which(TOOLS[name]):
        pytest.skip(f"there is no {TOOLS[name]}")
    model = choices.draw(st.sampled_from(WITH_NUMBA if name == "numba" else [*TERMS]))
    rows, weights, truth = draw(model, seed, 1e4)
    only_digits = target_named(name).PROMISES_ONLY_DIGITS
    try:
        found = runner(name, model)(rows, weights)
    except lsqsym.LsqError as error:
        assume(not (only_digits and "dependent terms" in str(error)))
        raise
    assert found.digits <= truth.digits(found.coefficients)
    if not only_digits:
        assert_promise(found.coefficients, found.standard_errors, found.s_r, truth, found.digits, exact=name == "c")


@pytest.mark.parametrize(
    ("target", "options", "owner"),
    [
        ("numpy", {"table": "t"}, "sql"),
        ("js", {"precision": "float"}, "c"),
        ("c", {"extras": "series"}, "numpy"),
        ("numpy", {"name": "n"}, "c"),
        ("js", {"name": "n"}, "c"),
        ("js", {"extras": "exact,batch"}, "numpy"),
        ("js", {"extras": "tests", "output": "fit.mjs"}, "numpy"),
        ("sql", {"name": "n", "table": "t"}, "c"),
    ],
)
def test_an_option_of_another_target_is_refused(target, options, owner):
    with pytest.raises(lsqsym.LsqError, match=f"for the target {owner}"):
        lsqsym.generate("y = a + b*x", target, **options)


@pytest.mark.parametrize(
    ("file", "target", "options"),
    [
        ("o.mjs", "js", {}),
        ("o.H", "c", {}),
        ("o.sql", "sql", {"table": "t"}),
        ("o.py", "numpy", {}),
        ("o", "numpy", {}),
    ],
)
def test_the_suffix_of_the_output_chooses_the_target(tmp_path, file, target, options):
    lsqsym.generate("y = a + b*t", output=tmp_path / file, check=False, **options)
    assert (tmp_path / file).read_text("utf-8") == lsqsym.generate("y = a + b*t", target, check=False, **options)


@pytest.mark.parametrize(("file", "target", "mend"), [("o.mjs", "c", "o.h"), ("o.rs", None, "o.py")])
def test_a_file_that_would_belie_its_suffix_is_refused(tmp_path, file, target, mend):
    with pytest.raises(lsqsym.LsqError, match=f"would hold .* Name it {mend}"):
        lsqsym.generate("y = a + b*t", target, output=tmp_path / file)
    assert not [*tmp_path.iterdir()]
