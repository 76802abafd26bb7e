"""Lessons as a reader meets them: they fit the page, and say each thing once and in one way."""

import pytest
from exact_reading import SHORT_NAME, written
from reading import lines, sides
from rich.cells import cell_len
from test_lesson_systems import needs_latex
from test_render import check_latex

import lsqsym

SOILS = {"soil": ["clay", "loam", "sand"]}
WIDE = [
    ("yield = a + c[soil] + b*dose", {"levels": SOILS}),
    ("yield = a + c[soil] + b*dose + d*rain", {"levels": SOILS}),
    ("yield = a[soil] + b*dose", {"levels": SOILS, "weights": "1/dose^2"}),
    ("yield = mu + tau[soil]", {"levels": SOILS, "subject_to": "tau[clay] + tau[loam] + tau[sand] = 0"}),
    ("y = a + b*sin(2*t) + c*cos(2*t)", {"weights": "1/(1 + t^2)"}),
    ("y = a*sin(x) + b*cos(x) + c*sin(2*x)", {"weighted": True}),
    ("y = a + b*x + c*x^2", {"constants": {"x0": None, "y0": None}, "subject_to": "a + b*x0 + c*x0^2 = y0"}),
    ("y = [poly(x, 3)]", {"grid": "x=1:n"}),
]


@pytest.mark.parametrize("properties", [False, True])
@pytest.mark.parametrize(("text", "options"), WIDE, ids=str)
def test_no_line_is_wider_than_the_terminal(text, options, properties, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    page = repr(lsqsym.explain(text, properties=properties, **options))
    assert [line for line in page.splitlines() if cell_len(line) > 80] == []


@needs_latex
def test_a_root_that_is_broken_compiles(tmp_path):
    text, options = WIDE[1]
    lesson = lsqsym.explain(text, **options)
    assert r"\surd" in lesson.render("latex")
    check_latex(lesson, tmp_path)


def test_determinants_that_are_too_wide_get_short_names():
    page = lsqsym.explain("y = a*sin(2*x + 1) + b*cos(2*x + 1) + c*sin(3*x + 1)", weighted=True).render()
    assert "D = │ s₂  s₄  s₅ │" in page


def test_a_short_name_has_one_meaning():
    subject_to = "a + 2*b + 3*c + 4*d = 1"
    lesson = lsqsym.explain("y = a + b*x + c*x^2 + d*x^3", subject_to=subject_to, weights="1/x", properties=True)
    listed = [line for title in ("closed form", "Hessian") for line in lines(lesson, title)]
    meanings = [sides(each) for line in listed if SHORT_NAME.match(written(line)) for each in sides(line)]
    assert len({name for name, _ in meanings}) == len({*map(tuple, meanings)}) < len(meanings)


def test_a_mean_of_the_rows_own_level_keeps_the_row():
    assert "(doseᵢ − mean(dose_soilᵢ))²" in lsqsym.explain("yield = a[soil] + b*dose").render()


def test_a_sum_of_fractions_below_a_bar_has_brackets():
    assert "√(1/(Σ 1/xᵢ²) + x̄²/S_xx)" in lsqsym.explain("y = a + b*x", weights="1/x^2").render()


def test_a_weight_goes_into_the_normal_equation_before_it_is_solved():
    assert "β Σxᵢ = Σyᵢ" in lsqsym.explain("y = beta*x", weights="1/x").render()


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ("(1,3), (2,4), (4,8)", ["= 2/7", "= √(2/7) ≈ 0.534522", "se(b) = s_e √(3/14) ≈"]),
        ("(1,3), (2,4), (4,9), (5,10), (7,15)", ["≈ 1.18421", "≈ √(1.18421/3) ≈", "se(b) ≈ s_e √(0.0438596) ≈"]),
        ("(1,3), (2,4), (3,8)", ["= 1.5", "= √(1.5/1) ≈", "se(b) = s_e √(0.5) ≈"]),
    ],
)
def test_the_standard_errors_go_on_in_the_numbers_of_the_misfit(points, expected):
    page = lsqsym.explain("y = a + b*x", points).render()
    assert [each for each in expected if each not in page] == []
    assert "Cells are rounded" not in page


def test_one_coefficient_has_no_matrix_and_no_product_of_numbers():
    page = lsqsym.explain("s = 1/2 g t^2", "(1,5), (2,19), (3,45)").render()
    assert "24.5g = 243" in page
    assert "∂²S_r/∂g² = (1/2) Σtᵢ⁴" in page
    assert "Z" not in page + lsqsym.explain("y = b*x", sigma="dy").render()


def test_known_error_bars_give_standard_errors_as_formulas():
    shown = [*map(written, lines(lsqsym.explain("y = a + b*x", sigma="dy"), "standard errors"))]
    assert shown == ["se(a) = √(1/(Σ 1/dyᵢ²) + x̄²/S_xx)", "se(b) = √(1/S_xx)"]


@pytest.mark.parametrize(
    ("text", "weights", "expected"),
    [("y = k*x", "1/x^2", "= 1/(nxᵢ)"), ("y = a + b*x", "1/x", "= Σxᵢ − nx̄"), ("y = a + b*x", "1/x^2", "n(Σ 1/xᵢ²) −")],
)
def test_the_count_leads_its_product(text, weights, expected):
    assert expected in lsqsym.explain(text, weights=weights, properties=True).render()


def test_a_numbered_z_is_always_that_column():
    assert "z₁ = x, z₂ = x²" in lsqsym.explain("y = a + b*x + c*x^2", route="all").render()
    assert "v₁ = x², v₂ = x" in lsqsym.explain("y = a*x^2 + b*x + c", route="all").render()


def test_the_properties_give_their_reasons_and_name_the_inverse_that_the_numbers_use():
    page = lsqsym.explain("y = a + b*x", properties=True).render()
    assert "Σ (xᵢ − x̄) = 0, Σ (xᵢ − x̄)xᵢ = S_xx" in page
    assert "σ² times the entries of (ZᵀZ)⁻¹" in page


@pytest.mark.parametrize("route", ["calculus", "matrix"])
@pytest.mark.parametrize("subject_to", [None, "a + b = 1"])
def test_the_matrices_are_introduced_once(route, subject_to):
    page = " ".join(lsqsym.explain("y = a + b*x", route=route, subject_to=subject_to).render().split())
    assert page.count("a row for each point") == 1
    assert page.count("C = [") == bool(subject_to)


@pytest.mark.parametrize(
    ("function", "text", "options"),
    [
        (lsqsym.explain, "y = a + b*x", {"weights": "1/(a + b*x)^2"}),
        (lsqsym.explain, "y = a + b*x", {"sigma": "a*x"}),
        (lsqsym.explain, "u = a + p*x; v = b + p*y", {"weights": "1/a"}),
        (lsqsym.derive, "y = a + b*x", {"weights": "1/a"}),
        (lsqsym.derive, "y = b*exp(a*x)", {"weights": "exp(-a*x)"}),
    ],
)
def test_an_unknown_in_the_weights_is_not_taken_for_a_column(function, text, options):
    with pytest.raises(lsqsym.LsqError, match="hold a, which is an unknown"):
        function(text, **options)


def test_a_name_in_the_weights_may_be_declared_a_variable():
    lesson = lsqsym.explain("y = b*x + a", weights="1/a", variables=["x", "a", "y"])
    assert "wᵢ = 1/aᵢ" in lesson.render()


def test_a_matrix_that_gets_a_name_has_been_mentioned():
    page = " ".join(lsqsym.explain("u = p*x; v = p*y").render().split())
    assert "(ZᵀZ)⁻¹. Call that matrix V." in page
