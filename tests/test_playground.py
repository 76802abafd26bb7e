"""The built playground, in Chromium and in Firefox. Most tests share one page, since Python is slow to start."""

import gzip
import json
import math
import re
from base64 import b64decode

import pytest
from browsing import (
    CAN_BUILD,
    CHROMIUM,
    FIND_A_POINT,
    FIREFOX,
    ROOT,
    SITE,
    browsing,
    build,
    firefox,
    fragment,
    grab_a_point,
    letters,
    letters_printed,
)

import lsqsym

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and CAN_BUILD), reason="it needs Chromium, and `make playground-build` once"
)

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
LONG_LESSON = {"route": "all", "properties": "on", "steps": 2}
CONTROLS = ("One step at a time", "Download", "Copy link", "Add point", "Check my answers")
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


def assert_fits_its_table(page, model=LINE, **options):
    wanted = lsqsym.fit(model, None if page.is_hidden("#cells") else columns(page), **options)
    shown = [float(each.replace("−", "-")) for each in page.locator("#estimates td:first-of-type").all_inner_texts()]
    assert shown == pytest.approx([*wanted.coefficients.values()], rel=1e-5)


def drag(page):
    x, y = grab_a_point(page)
    page.mouse.down()
    page.mouse.move(x + 30, y + 50, steps=3)


def paste(page, label, text):
    page.get_by_label(label, exact=True).focus()
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+V")


def open_text(page, text):
    page.set_input_files("#file", {"name": "data.csv", "mimeType": "text/csv", "buffer": text.encode()})


def settled(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def swipe(page, x, y, distance, *, hold):
    touch = page.context.new_cdp_session(page)

    def send(kind, *heights):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for y in heights]})

    send("touchStart", y)
    if hold:
        expect(page.locator("#delete-point")).to_be_enabled()
    for share in 0.5, 1:
        send("touchMove", y + share * distance)
    send("touchEnd")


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
    page = visit(python=False, color_scheme="dark", **PHONE)
    expect(page.locator("#n")).to_have_text("7")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 20, 23)"
    before = columns(page)
    swipe(page, *grab_a_point(page), -60, hold=True)
    expect(page).to_have_url(re.compile("table="))
    assert columns(page)["y"] != before["y"] and page.evaluate("scrollY") == 0
    assert_fits_its_table(page)


def test_a_scroll_that_starts_on_a_point_moves_only_the_page(visit):
    page = visit(python=False, **PHONE)
    expect(page.locator("#n")).to_have_text("7")
    before, (x, y) = columns(page), grab_a_point(page)
    page.clock.install()  # However slow the machine, this finger does not rest.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    swipe(page, x, y, -120, hold=False)
    expect(page.locator("html")).not_to_have_js_property("scrollTop", 0)
    page.clock.run_for(1000)
    assert columns(page) == before and page.is_disabled("#undo") and page.is_disabled("#delete-point")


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
    paste(page, "y, row 4", "8\n9\n10")
    expect(page.locator("#notes")).to_contain_text("row 6")
    assert columns(page) == {"x": [*"12345", ""], "y": [*"23789", "10"]}
    page.go_back()
    expect(page.get_by_label("y, row 5")).to_have_value("11")


def test_columns_pasted_one_at_a_time_replace_the_old_ones(page):
    paste(page, "x, row 1", "x\n10\n20\n30\n")
    expect(page.locator("#n")).to_have_text("3")
    assert columns(page) == {"x": ["10", "20", "30", "", ""], "y": ["2", "3", "7", "6", "11"]}
    paste(page, "y, row 1", "1\n4\n4\n")
    expect(page.locator("#cells tr")).to_have_count(4)
    page.click("#add-column")
    paste(page, "Name of column 3", "site\nnorth\nsouth\nnorth")
    expect(page.get_by_label("site, row 3")).to_have_value("north")
    assert columns(page) == {"x": ["10", "20", "30"], "y": [*"144"], "site": ["north", "south", "north"]}


def test_a_column_of_error_bars_is_offered_and_used_throughout(page):
    paste(page, "x, row 1", "x,y,sigma\n1,2.9,0.2\n2,5.2,0.3\n3,6.8,0.3\n4,9.6,0.6\n5,9.9,1.2\n6,14.4,1.5")
    expect(page.locator("#unweighted")).to_contain_text("unweighted: it does not use sigma")
    page.select_option("#weighting", label="error bars in sigma")
    expect(page.locator("#lesson")).to_contain_text("Choose the weights")
    assert_fits_its_table(page, sigma="sigma")
    drag(page)
    during = page.inner_text("#estimates")
    page.mouse.up()
    settled(page)
    assert page.inner_text("#estimates") == during
    assert_fits_its_table(page, sigma="sigma")
    expect(page).to_have_url(re.compile("&sigma=sigma&"))
    page.click("#code-tab")
    expect(page.locator("#usage")).to_contain_text("1/sigma^2")
    page.get_by_label("sigma, row 1").focus()
    page.click("#delete-column")
    settled(page)
    assert [*columns(page)] == ["x", "y"] and page.is_hidden("#usage")
    assert_fits_its_table(page)


def test_a_question_about_a_file_is_answered_for_all_of_it(page):
    open_text(page, "x;y\n32,679;273,150\n#NV;1\n19,949;283,150\n12,557;293,150\n")
    expect(page.locator("#read-mistake")).to_contain_text("ambiguous")
    assert columns(page)["x"] == [*"12345"]
    page.get_by_role("button", name="Decimal commas").click()
    expect(page.locator("#n")).to_have_text("3")
    assert columns(page) == {"x": ["32.679", "19.949", "12.557"], "y": ["273.150", "283.150", "293.150"]}
    assert "1 as a comment (line 3" in page.inner_text("#table-notes")


def test_a_question_about_the_table_is_answered_and_can_be_asked_again(page):
    page.get_by_label("y, row 3").fill("-999")
    page.get_by_role("button", name="Treat -999 as missing").click()
    expect(page.locator("#n")).to_have_text("4")
    expect(page).to_have_url(re.compile("reading=missing,-999"))
    page.click("#ask-again")
    expect(page.locator("#table-mistake")).to_contain_text("looks like a marker")


def test_a_typed_comma_is_a_decimal_mark_unless_it_could_part_thousands(page):
    for row, text in (1, "4,5"), (2, "3,125"):
        page.get_by_label(f"y, row {row}").fill(text)
        page.keyboard.press("Enter")
    expect(page.locator("#table-mistake button")).to_have_text(["Decimal commas", "Decimal points"])
    assert columns(page)["y"][:2] == ["4.5", "3,125"]


def test_what_is_only_rounding_shows_as_zero(page):
    follow(page, fragment(LINE, [("x", "y"), (1, 0.3), (2, 0.6), (3, 0.9), (7, 2.1)]))
    expect(page.locator("#n")).to_have_text("4")
    assert page.locator("#estimates td, #s-r").all_inner_texts() == ["0", "0", "0.300000", "0", "0"]


def test_undo_and_redo_cover_the_model_the_table_and_the_plot(page):
    steps = [(page.input_value("#model"), columns(page))]

    def record():
        settled(page)
        steps.append((page.input_value("#model"), columns(page)))

    page.locator("#model").press("End")
    page.locator("#model").press_sequentially("^2")
    record()
    drag(page)
    page.mouse.up()
    record()
    page.get_by_label("y, row 1").fill("1")
    record()
    page.click("#delete-row")
    record()
    for step in reversed(steps[:-1]):
        page.keyboard.press("Control+Z")
        assert (page.input_value("#model"), columns(page)) == step
        settled(page)
        assert_fits_its_table(page, step[0])
    page.keyboard.press("Control+Shift+Z")
    page.keyboard.press("Control+Y")
    page.click("#redo")
    page.click("#redo")
    assert (page.input_value("#model"), columns(page)) == steps[-1] and page.is_disabled("#redo")
    page.click("#undo")
    assert columns(page) == steps[-2][1]


def test_escape_cancels_a_drag(page):
    before = columns(page), page.inner_text("#estimates")
    drag(page)
    assert page.inner_text("#estimates") != before[1]
    page.keyboard.press("Escape")
    page.mouse.move(500, 300)
    page.mouse.up()
    assert (columns(page), page.inner_text("#estimates")) == before


def test_only_its_button_deletes_a_row_and_only_one(page):
    page.get_by_label("y, row 2").focus()
    for key in "Tab", "Enter", "Enter", "Enter", "Enter":
        page.keyboard.press(key)
    page.dblclick("#cells th:last-child")
    assert columns(page)["x"] == [*"12345", ""] and page.is_disabled("#delete-row")
    page.get_by_label("y, row 2").focus()
    page.dblclick("#delete-row")
    assert columns(page)["x"] == [*"1345", ""]


def test_a_bad_cell_on_another_page_does_not_interrupt_typing(page):
    follow(page, fragment(LINE, [("x", "y"), *((k, k % 7) for k in range(80)), (80, "oops")]))
    expect(page.locator("#table-mistake")).to_contain_text("row 81")
    cell = page.get_by_label("y, row 2", exact=True)
    cell.fill("")
    for key in "1.5":
        page.keyboard.press(key)
        settled(page)
    expect(cell).to_be_focused()
    expect(cell).to_have_value("1.5")
    page.click("#show-wrong")
    expect(page.get_by_label("y, row 81")).to_be_focused()


def test_an_empty_plot_takes_clicks(page):
    page.click("#paste")
    page.click("#no-data")
    expect(page.locator("#hint")).to_contain_text("To add a point")
    for x, y in (120, 200), (220, 120), (320, 90):
        page.click("#plot", position={"x": x, "y": y})
        settled(page)
    expect(page.locator("#n")).to_have_text("3")
    assert_fits_its_table(page)


def test_a_table_too_long_for_the_address_outlasts_a_reload(visit):
    page = visit(fragment(LINE, [("x", "y"), *((k, k % 7) for k in range(1000))]), python=False)
    page.get_by_label("y, row 1", exact=True).fill("42")
    expect(page).to_have_url(re.compile("rows=1000&table=x,y&end"))
    page.reload()
    expect(page.get_by_label("y, row 1", exact=True)).to_have_value("42")
    expect(visit(f"#{page.url.partition('#')[2]}", python=False).locator("#table-notes")).to_contain_text(
        "without its table"
    )


@pytest.mark.parametrize("link", ["&rows=3&table=x,y;1,2;2,3;3,7", "&rows=3&tab", ""])
def test_a_link_that_lacks_any_of_its_table_says_so(visit, link):
    page = visit(f"#model=y%3Da*x{link}", python=False)
    expect(page.locator("#table-notes")).to_contain_text("Ask its sender")
    assert columns(page) == {"x": [], "y": []}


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
        page.select_option("#examples", str(place))
        settled(page)
        assert example["model"] in page.text_content("#fit-command")
        refusals = [*filter(None, page.locator("main .mistake").all_text_contents())]
        assert page.is_visible("#lesson") == (not refusals) == ("K[enzyme]" not in example["model"])
        assert ("expectations" in page.text_content("#lesson")) == ("properties" in example)
        assert_fits_its_table(page, example["model"], sigma=example.get("sigma"))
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
    assert link.endswith("#model=y%20%3D%20a%20%2B%20b%2ax&steps=2&rows=5&table=x,y;1,2;2,3;3,7;4,6;5,11&end")


def test_an_exercise_says_which_answers_are_right(page):
    page.get_by_role("tab", name="Lesson").press("ArrowRight")
    a, b = lsqsym.fit(LINE, lsqsym.exercise(LINE, 1).data).coefficients.values()
    fields = page.locator("#answers input")
    fields.nth(4).fill(f"{round(a)},0")
    fields.nth(5).fill(str(round(b) + 1))
    page.keyboard.press("Enter")
    expect(page.locator("#answers output")).to_have_text(
        ["unanswered"] * 4 + ["right", "not right"] + ["unanswered"] * 2
    )
    assert not any(map(page.is_visible, ["#cells", "#plot", "#estimates", "#key"]))
    page.fill("#model", LINE + "+")
    expect(page.locator("#exercise-mistake")).to_be_visible()
    page.fill("#model", LINE)
    expect(page.locator("#exercise-mistake")).to_be_hidden()
    expect(fields.nth(4)).to_have_value(f"{round(a)},0")


def test_a_phone_opens_at_the_exercise_and_keeps_its_answers(visit):
    page = visit(fragment(LINE, ROWS, view="exercise"), **PHONE)
    expect(page.locator("#sheet table")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.fill("#answers textarea", "n a + b Σx = Σy")
    page.locator("#answers input").last.fill("0,9")
    page.click("#another")
    expect(page.locator("#answers textarea")).to_have_value("")
    page.reload()
    page.fill("#seed", "1")
    page.keyboard.press("Enter")
    expect(page.locator("#answers textarea")).to_have_value("n a + b Σx = Σy")
    expect(page.locator("#answers input").last).to_have_value("0,9")
    page.close()


def assert_holds_all(printed, headings, last_words):
    assert headings and not [text for text in (*headings, last_words) if letters(text) not in printed]
    assert not [text for text in CONTROLS if letters(text) in printed]


@pytest.mark.parametrize("landscape", [False, True])
def test_a_printed_page_has_the_whole_lesson_or_sheet_and_no_controls(page, landscape):
    follow(page, fragment(LINE, ROWS, **LONG_LESSON))
    expect(page.locator("#lesson")).to_contain_text("Check the projection")
    printed = letters_printed(page.pdf(landscape=landscape))
    assert_holds_all(printed, page.locator("#lesson h3").all_text_contents(), "The picture is not to scale.")
    page.click("#exercise-tab")
    expect(page.locator("#print-exercise")).to_be_enabled()
    printed = letters_printed(page.pdf(landscape=landscape))
    assert_holds_all(printed, ["Least squares: exercise 1"], "The coefficients are whole numbers.")
    assert letters("State the model") not in printed


def test_a_downloaded_lesson_or_sheet_is_the_librarys(page):
    def without_font(html):
        return re.sub("base64,[^)]{9999,}", "", html)

    follow(page, fragment(LINE, ROWS, **LONG_LESSON))
    wanted = {
        "lesson": lsqsym.explain(
            LINE, dict(zip("xy", zip(*ROWS[1:], strict=True), strict=True)), route="all", properties=True
        ),
        "exercise": lsqsym.exercise(LINE, 1).sheet,
    }
    for view, handout in wanted.items():
        page.click(f"#{view}-tab")
        with page.expect_download() as download:
            page.click(f"#save-{view}")
        assert without_font(download.value.path().read_text("utf-8")) == without_font(handout.render("html"))


def test_code_cannot_be_taken_while_it_is_that_of_another_model(page):
    page.click("#code-tab")
    expect(page.locator("#save-code")).to_be_enabled()
    are_disabled = """(value) => {
        Object.assign(model, { value }).dispatchEvent(new Event("input"));
        return ["copy-code", "save-code"].map((id) => document.getElementById(id).disabled);
    }"""
    assert page.evaluate(are_disabled, "y = a + * x") == [True, True]
    expect(page.locator("#code-mistake")).to_be_visible()
    assert page.is_disabled("#copy-code") and page.is_disabled("#save-code")
    page.fill("#model", "y = p*x")
    with page.expect_download() as download:
        page.click("#save-code")
    assert "y = p*x" in download.value.path().read_text("utf-8")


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
    expect(page.locator(".mistake:visible p").first).to_have_text("Cancelled.")
    page.get_by_role("button", name="Try again").first.click()
    page.click("#cancel")
    follow(page, fragment("y = after*x", ROWS))
    expect(page.locator("#roles")).to_contain_text("after")


class Firefox:
    """The little of Marionette that these tests need."""

    def __init__(self, browser, address):
        self.browser = browser
        self.address = address

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}", sandbox=None)

    def until(self, expression):
        from marionette_driver import Wait

        Wait(self.browser, timeout=60).until(lambda _: self.value(expression), message=expression)

    def open(self, link, last_words):
        self.browser.navigate(self.address + link)
        self.until(f"lesson.textContent.includes({last_words!r}) && !document.querySelector('[aria-busy=true]')")

    def estimates(self):
        texts = self.value("[...estimates.querySelectorAll('td:first-of-type')].map((cell) => cell.textContent)")
        return [float(text.replace("−", "-")) for text in texts]

    def columns(self):
        rows = self.value("[...cells.rows].map((row) => [...row.querySelectorAll('input')].map((cell) => cell.value))")
        return {name: [*values] for name, *values in zip(*rows, strict=True)}


@pytest.fixture(scope="module")
def fox(site):
    if not FIREFOX:
        pytest.skip("there is no Firefox")
    with firefox() as browser:
        yield Firefox(browser, site[1])


def test_firefox_fits_drags_and_undoes(fox):
    from marionette_driver.keys import Keys

    fox.open(fragment(LINE, ROWS), "Use the fitted model")
    before = fox.columns()
    assert fox.estimates() == pytest.approx([-0.5, 2.1])
    x, y = map(round, fox.value(f"({FIND_A_POINT})()"))
    mouse = fox.browser.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(x, y).pointer_down().pointer_move(x + 20, y + 60).pointer_up().perform()
    assert fox.columns() != before
    assert fox.estimates() == pytest.approx([*lsqsym.fit(LINE, fox.columns()).coefficients.values()], rel=1e-5)
    keys = fox.browser.actions.sequence("key", "keyboard")
    keys.key_down(Keys.CONTROL).key_down("z").key_up("z").key_up(Keys.CONTROL).perform()
    assert fox.columns() == before and fox.value("model.value") == LINE


def test_firefox_sets_the_mathematics_in_the_pages_own_font(fox):
    fox.open(fragment("y = a + b*x + c*x^2", ROWS, route="matrix"), "Stack the rows")
    fox.value("""lesson.querySelectorAll("math").forEach((each) => { each.style.fontFamily = '"lsqsym math"'; })""")
    fox.until("""[...document.fonts].some((font) => font.status === "loaded")""")
    boxes = (
        """[...lesson.querySelectorAll("%s")].map((each) => %s.map((part) => part.getBoundingClientRect().toJSON()))"""
    )
    fractions = fox.value(boxes % ("mfrac", "[...each.children]"))
    assert fractions and all(above["top"] + above["height"] / 2 < below["top"] for above, below in fractions)
    matrices = fox.value(boxes % ("mo + mtable", "[each.previousElementSibling, each]"))
    assert matrices and all(bracket["height"] > 0.8 * grid["height"] for bracket, grid in matrices)
    assert fox.value("lesson.scrollWidth <= lesson.clientWidth")


@pytest.mark.parametrize("orientation", ["portrait", "landscape"])
def test_firefox_prints_the_whole_lesson(fox, orientation):
    fox.open(fragment(LINE, ROWS, **LONG_LESSON), "Check the projection")
    pdf = fox.browser._send_message("WebDriver:Print", {"orientation": orientation}, key="value")
    headings = fox.value("[...lesson.querySelectorAll('h3')].map((each) => each.textContent)")
    assert_holds_all(letters_printed(b64decode(pdf)), headings, "The picture is not to scale.")
