"""The built playground, in Chromium. The tests share one page, because Python takes seconds to start."""

import gzip
import json
import math
import re

import pytest
from browsing import CAN_BROWSE, ROOT, SITE, browsing, build, fragment, grab_a_point

import lsqsym

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)
pytestmark = pytest.mark.skipif(not CAN_BROWSE, reason="it needs Chromium, and `make playground-build` once")

LINE, ROWS = "y = a + b*x", [("x", "y"), (1, 2), (2, 3), (3, 7), (4, 6), (5, 11)]


@pytest.fixture(scope="module")
def site():
    build()
    with browsing() as found:
        yield found


@pytest.fixture(scope="module")
def visit(site):
    """Opens pages, and holds that none of them asks another server for anything, or meets an error."""
    (browser, address), faults = site, []

    def opened(part="", *, python=True, **options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        context.on("request", lambda each: each.url.startswith((address, "blob:")) or faults.append(each.url))
        page = context.new_page()
        if not python:
            page.add_init_script("window.Worker = class { postMessage() {} };")
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(address + part)
        return page

    yield opened
    assert not faults


@pytest.fixture(scope="module")
def shared_page(visit):
    return visit(fragment(LINE, ROWS), viewport={"width": 1440, "height": 810})


@pytest.fixture
def page(shared_page):
    follow(shared_page, fragment("y = k*x", ROWS))
    expect(shared_page.locator("#roles")).to_contain_text("Coefficients: k.")
    follow(shared_page, fragment(LINE, ROWS))
    expect(shared_page.locator("#roles")).to_contain_text("Coefficients: a, b.")
    expect(shared_page.locator("#system")).to_contain_text("55")
    return shared_page


def follow(page, link):
    page.evaluate("(hash) => { location.hash = hash; }", link)


def columns(page):
    rows = page.locator("#cells tr").evaluate_all(
        "(rows) => rows.map((r) => [...r.querySelectorAll('input')].map((i) => i.value))"
    )
    return {name: [*values] for name, *values in zip(*rows, strict=True)}


def assert_fits_its_table(page, model=LINE):
    wanted = lsqsym.fit(model, columns(page))
    shown = [float(each.replace("−", "-")) for each in page.locator("#estimates td:first-of-type").all_inner_texts()]
    assert shown == pytest.approx([*wanted.coefficients.values()], rel=1e-5)


def drag(page):
    x, y = grab_a_point(page)
    page.mouse.down()
    page.mouse.move(x + 30, y + 50, steps=3)


def test_the_download_is_under_20_megabytes(site):
    assert sum(len(gzip.compress(path.read_bytes(), 6)) for path in SITE.iterdir()) < 20e6


def test_the_first_example_shows_and_follows_a_drag_without_python(visit):
    page = visit(python=False)
    expect(page.locator("#lesson")).to_contain_text("Set each derivative to zero")
    expect(page.locator("#progress")).to_be_visible()
    before = page.inner_text("#s-r")
    drag(page)
    assert page.inner_text("#s-r") != before
    page.mouse.up()
    expect(page).to_have_url(re.compile("table="))
    assert_fits_its_table(page)


def test_a_phone_can_drag_in_the_dark(visit):
    page = visit(python=False, viewport={"width": 360, "height": 740}, has_touch=True, color_scheme="dark")
    expect(page.locator("#n")).to_have_text("7")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 20, 23)"
    before, (x, y), touch = columns(page), grab_a_point(page), page.context.new_cdp_session(page)
    for kind, points in ("Start", [y]), ("Move", [y + 30]), ("Move", [y + 60]), ("End", []):
        touch.send(
            "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y} for y in points]}
        )
    expect(page).to_have_url(re.compile("table="))
    assert columns(page)["y"] != before["y"] and page.evaluate("scrollY") == 0
    assert_fits_its_table(page)


@pytest.mark.parametrize("model", [LINE, "log(y) = c + d*log(x - 0.9)", "y = [spline(x, [0, 9])]"])
def test_the_sums_follow_the_drop(page, model):
    page.fill("#model", model)
    expect(page.locator("#fit-command")).to_contain_text(model)
    system = page.inner_text("#system")
    drag(page)
    during = page.inner_text("#estimates")
    assert page.inner_text("#system") == system
    page.mouse.up()
    expect(page.locator("#system")).not_to_have_text(system, use_inner_text=True)
    assert page.inner_text("#estimates") == during
    assert_fits_its_table(page, model)


def test_a_searched_model_follows_the_drop(page):
    page.fill("#model", "y = a*exp(b*x)")
    expect(page.locator("#hint")).to_contain_text("drop it")
    before = page.inner_text("#s-r")
    drag(page)
    page.mouse.up()
    expect(page.locator("#s-r")).not_to_have_text(before)
    assert_fits_its_table(page, "y = a*exp(b*x)")


def test_points_by_keyboard_and_by_click(page):
    page.focus("#plot")
    for key in "ArrowRight", "ArrowUp", "ArrowUp", "ArrowRight", "Shift+ArrowRight", "ArrowRight", "Delete", "Enter":
        page.keyboard.press(key)
    x, y = columns(page).values()
    assert x[0] == "1" and float(y[0]) > 2 and float(x[1]) > 2 and y[1:4] == ["3", "6", "11"] and len(x) == 5
    page.click("#plot", position={"x": 120, "y": 30})
    expect(page.locator("#n")).to_have_text("6")
    assert_fits_its_table(page)


def test_a_mistake_shows_at_its_place_and_keeps_the_result(page):
    good = page.inner_text("#estimates")
    page.fill("#model", "y = a + * x")
    expect(page.locator("#model-mistake")).to_contain_text("See character 9")
    page.fill("#model", LINE)
    page.get_by_label("y, row 2").fill("oops")
    expect(page.locator("#table-mistake")).to_contain_text("'oops' is not a number")
    expect(page.get_by_label("y, row 2")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("y, row 2")).to_be_focused()
    assert page.inner_text("#estimates") == good and "State the model" in page.inner_text("#lesson")
    assert not page.inner_text("#model-mistake")


def test_pasting_and_opening_a_table(page):
    page.click("#paste")
    page.fill("#pasted", "x\ty\n1\t2,5\n2\t4,5\n3\t6,25")
    page.click("#use-pasted")
    expect(page.locator("#n")).to_have_text("3")
    assert columns(page)["y"] == ["2.5", "4.5", "6.25"]
    page.fill("#model", "temp = [1, date, harmonics(2*pi*date/365.25, 1)]")
    page.set_input_files("#file", ROOT / "examples/lake.csv")
    expect(page.locator("#n")).to_have_text(str(lsqsym.fit("temp = a + b*date", ROOT / "examples/lake.csv").n))


def test_a_pasted_column_fills_down_and_back_undoes_it(page):
    page.get_by_label("y, row 4").focus()
    page.evaluate("navigator.clipboard.writeText('8\\n9\\n10')")
    page.keyboard.press("Control+V")
    expect(page.locator("#notes")).to_contain_text("row 6")
    assert columns(page) == {"x": [*"12345", ""], "y": [*"23789", "10"]}
    page.go_back()
    expect(page.get_by_label("y, row 5")).to_have_value("11")


def test_a_table_too_long_for_the_address_outlasts_a_reload(visit):
    page = visit(fragment(LINE, [("x", "y"), *((k, k % 7) for k in range(1000))]), python=False)
    page.get_by_label("y, row 1", exact=True).fill("42")
    expect(page).not_to_have_url(re.compile("table="))
    page.reload()
    expect(page.get_by_label("y, row 1", exact=True)).to_have_value("42")


def test_an_unsteady_press_chooses_a_point_and_does_not_move_it(page):
    follow(page, fragment("y = k*x", [("x", "y"), (1.2345, 2.3456), (2.3456, 3.4567), (3.4567, 7.6543)]))
    expect(page.locator("#n")).to_have_text("3")
    before, (x, y) = columns(page), grab_a_point(page)
    page.mouse.down()
    page.mouse.move(x + 1, y + 2)
    page.mouse.up()
    expect(page.locator("#delete-point")).to_be_enabled()
    assert columns(page) == before


def test_an_example_chosen_again_while_python_starts_is_fitted_again(visit):
    page = visit()
    expect(page.locator("#n")).to_have_text("7")
    page.click("#add-point")
    expect(page).to_have_url(re.compile("table="))
    page.select_option("#examples", "0")
    expect(page.locator("#n")).to_have_text("7")
    assert_fits_its_table(page)
    page.close()


def test_digits_are_honest_in_a_numpy_without_blas(page):
    model = "1 = a*x^2 + b*y^2"
    follow(page, fragment(model, ROWS, view="code"))
    expect(page.locator("#code")).to_contain_text(f"fit of {model}.")
    expect(page.locator("#checked")).to_contain_text("Checked in this browser")


def test_every_example_and_route(page):
    for place, example in enumerate(json.loads((ROOT / "playground/src/examples.json").read_text("utf-8"))):
        lesson = page.inner_html("#lesson")
        page.select_option("#examples", str(place))
        expect(page.locator("#fit-command")).to_contain_text(example["model"])
        expect(page.locator("#lesson")).not_to_have_js_property("innerHTML", lesson)
        assert not any(page.locator(".mistake").all_text_contents())
        assert_fits_its_table(page, example["model"])
    page.select_option("#examples", "0")
    page.select_option("#route", "all")
    expect(page.locator("#lesson")).to_contain_text("Check the projection")


def test_one_step_at_a_time_and_its_link(page):
    page.check("#stepwise")
    page.click("#next")
    expect(page.locator("#lesson h3:visible")).to_have_text(["1. State the model", "2. Set each derivative to zero"])
    page.click("#share")
    expect(page.locator("#share")).to_have_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link.lower().endswith(fragment(LINE, ROWS, steps=2).lower())


def test_an_exercise_says_which_answers_are_right(page):
    page.get_by_role("tab", name="Lesson").press("ArrowRight")
    a, b = lsqsym.fit(LINE, lsqsym.exercise(LINE, 1).data).coefficients.values()
    page.locator("#answers input").first.fill(str(round(a)))
    page.locator("#answers input").last.fill(str(round(b) + 1))
    page.keyboard.press("Enter")
    expect(page.locator("#answers output")).to_have_text(["right", "not right"])
    page.fill("#model", LINE + "+")
    expect(page.locator("#exercise-mistake")).to_be_visible()
    page.fill("#model", LINE)
    expect(page.locator("#exercise-mistake")).to_be_hidden()
    expect(page.locator("#answers input").first).to_have_value(str(round(a)))


def test_each_target_says_whether_it_was_checked(page, monkeypatch):
    monkeypatch.setattr("lsqsym.codegen.python.module.formatted", str)  # A browser cannot start Ruff.
    page.get_by_role("tab", name="Code").click()
    for target, is_checked in {"c": False, "numpy": True, "numba": False, "js": True, "sql": True}.items():
        page.select_option("#target", target)
        options = {"sql": {"table": "data"}, "js": {"extras": "exact"}}.get(target, {})
        source = lsqsym.generate(lsqsym.Model(LINE), target, check=False, **options)
        expect(page.locator("#code")).to_have_js_property("textContent", source)
        assert page.inner_text("#checked").startswith("Checked" if is_checked else "Not checked")
    with page.expect_download() as download:
        page.click("#save-code")
    assert download.value.suggested_filename == "fit.sql" and download.value.path().read_text("utf-8") == source


@pytest.mark.parametrize(
    "name",
    ["<img src=x onerror=ran=1></text><b>", '"];globalThis.ran=1;//', "*/ran=1/*${ran=1}", "u\u2028globalThis.ran=1//"],
)
def test_a_link_stays_text(page, name):
    follow(page, fragment(f"y = a + q*`{name}`", [(name, "y"), *ROWS[1:]], view="<b>", route="<b>"))
    expect(page.locator("#roles:has-text('a, q'), #model-mistake:visible")).to_have_count(1)
    expect(page.locator("#system:has-text('q'), #system.outdated")).to_have_count(1)
    assert page.evaluate("window.ran") is None and page.locator("img, b").count() == 0
    assert name in columns(page)


def test_the_policy_lets_no_inline_script_run(page):
    policy = page.locator("meta[http-equiv]").get_attribute("content")
    assert "default-src 'none'" in policy and "'unsafe-" not in policy


def test_a_long_job_can_be_cancelled(page):
    rows = [(round(math.sin(k), 12), k % 7) for k in range(5000)]
    follow(page, fragment("y = [poly(x, 60)]", [("x", "y"), *rows]))
    page.click("#cancel")
    expect(page.locator(".mistake:visible").first).to_have_text("Cancelled.")
    follow(page, fragment("y = after*x", ROWS))
    expect(page.locator("#roles")).to_contain_text("after")
