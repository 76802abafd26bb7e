import pytest
from fuzz import DATA, LONGER, attempt, fitted

import lsqsym


@pytest.mark.parametrize("name", ["models", "options", "tables", "damaged-fits", "edited-fits"])
def test_damaged_input_gets_a_result_or_a_refusal(name, tmp_path):
    assert {attempt(name, seed, tmp_path) for seed in range(100)} == {True, False}


@pytest.mark.parametrize(
    ("model", "plain"),
    [
        ("y = a*max(x, x - 0.1)", "y = a*x"),
        ("y = a*where(x < 0.5, 0, 0.5^x)^sin(x)", "y = a*step(x - 0.5)*0.5^(x*sin(x))"),
        ("y = a + b*where(x < 0.5, 1, max(k, 0))*x", "y = a + b*step(0.5 - x)*x + c*step(x - 0.5)*x"),
        ("y = a*x^where(x < 0.5, k, 1)", "y = a*x^(k*step(0.5 - x) + step(x - 0.5))"),
        ("y = a*abs(where(x < 0.5, 1, exp(k*x)))", "y = a*exp(k*x*step(x - 0.5))"),
    ],
)
def test_branches_inside_other_calls(model, plain):
    fitted(model, DATA)
    assert lsqsym.fit(model, DATA).s_r == pytest.approx(lsqsym.fit(plain, DATA).s_r)


@pytest.mark.parametrize("formula", ["abs({})", "max(0, {})", "min({}, 99, 100 + b)", "abs(max({}, -{}))"])
def test_a_derived_quantity_with_a_branch_inside_a_call(formula):
    fit = lsqsym.fit("y = a + b*x", DATA, report=f"q = {formula.replace('{}', 'where(a < 1, 2, a)')}")
    assert fit.estimate("q") == pytest.approx(fit.estimate("a"))


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("log(y) = a[g] + b*x", {"subject_to": "1e200 < a[g]*1e-200"}, "outside the range of floating point"),
        ("y = a + b*x + c*z", {"subject_to": ["a = 1e200*b", "b = 1e200"]}, "outside the range of floating point"),
        ("y = a + b*x", {"report": "q = sqrt(where(a < 9, a, -1))"}, "not a real, finite number"),
        ("y = a + b*x*acos(sin(1e200))", {}, "cannot be worked out|not a real"),
        ("1 = -x*exp(k)", {}, "the right side has no variable"),
        ("y = a*(-3)^(k*x)", {}, "finite|converge"),
        ("y = [spline(log(x), 5)]", {"exact": True}, r"^log\(x\) is not a fraction"),
    ],
)
def test_refusals_name_the_cause(model, options, cause):
    with pytest.raises(lsqsym.LsqError, match=cause):
        fitted(model, LONGER, **options)


@pytest.mark.parametrize(
    "options", [{"report": "q = where(a < 9, (-3)^b, a)"}, {"weights": "where(1e200 < z/1e200, 1, 2)"}]
)
def test_numbers_that_sympy_makes_on_the_way(options):
    fitted("y = a + b*x", LONGER, **options)
