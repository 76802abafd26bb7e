"""The playground in headless Chromium, from a local server. It needs `make playground-build` first."""

import gzip
import math
import sys
import time
from pathlib import Path
from statistics import median

from timing import shown, table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import CHROMIUM, SITE, browsing, fragment, grab_a_point

MODELS = ["y = a + b*x + c*x^2", "y = p*x", "y = a + b*sqrt(x)", "y = [poly(x, 3)]", "y = a + b*log(x)", "y = a + b/x"]
# From the start of the page, in seconds: the first numbers, and Python's first idle moment.
WATCH_START = """
window.times = {};
new MutationObserver(() => {
  if (document.getElementById("s-r")?.textContent) times.shown ??= performance.now() / 1000;
  if (document.getElementById("status")?.textContent === "Python is ready") times.live ??= performance.now() / 1000;
}).observe(document, { childList: true, subtree: true });
"""
TYPE = """(value) => new Promise((resolve) => {
  const start = performance.now(), done = () => resolve((performance.now() - start) / 1000);
  new MutationObserver(() => requestAnimationFrame(() => setTimeout(done))).observe(lesson, { childList: true });
  Object.assign(model, { value }).dispatchEvent(new Event("input"));
})"""
# Reading a pixel makes the canvas finish its drawing, and reading a height makes the page finish its layout.
WATCH_DRAG = """() => {
  let start;
  window.frames_ = [];
  addEventListener("pointermove", () => { start = performance.now(); }, { capture: true });
  addEventListener("pointermove", () => {
    plot.getContext("2d").getImageData(0, 0, 1, plot.clientHeight && 1);
    frames_.push((performance.now() - start) / 1000);
  });
}"""


def opened(browser, address):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(WATCH_START)
    page.goto(address)
    page.get_by_text("Python is ready").wait_for(timeout=120_000)
    return page


def settle(page):
    time.sleep(0.3)
    page.get_by_text("Python is ready").wait_for(timeout=120_000)
    time.sleep(2)


def drag(page):
    xs = [k / 100 for k in range(1000)]
    rows = [(x, round(1 + x * (2 + x * (x * 0.03 - 0.5)) + 0.5 * math.sin(1e4 * x * x), 9)) for x in xs]
    page.evaluate("(hash) => { location.hash = hash; }", fragment("y = [poly(x, 3)]", [("x", "y"), *rows]))
    page.locator("#n", has_text="1000").wait_for()
    settle(page)
    x, y = grab_a_point(page)
    page.mouse.down()
    page.evaluate(WATCH_DRAG)
    page.mouse.move(x - 100, y + 60, steps=100)
    page.mouse.up()
    return page.evaluate("frames_")


def rows(browser, address):
    starts = []
    for _ in range(5):
        page = opened(browser, address)
        starts.append(page.evaluate("times"))
        if len(starts) < 5:
            page.close()
    lessons = []
    for model in MODELS:
        lessons.append(page.evaluate(TYPE, model))
        settle(page)
    for work, times in {
        "The first example is shown": [each["shown"] for each in starts],
        "Python is live, and has made its first lesson and fit": [each["live"] for each in starts],
        "From a changed model to its lesson": lessons,
        "Refit and redraw, dragging one of 1,000 points of a cubic": drag(page),
    }.items():
        yield work, shown(median(times)), shown(max(times))
    size = sum(len(gzip.compress(path.read_bytes(), 6)) for path in SITE.iterdir())
    yield "The whole download, with gzip", f"{size / 1e6:.1f} MB", ""


def main():
    if not (CHROMIUM and SITE.is_dir()):
        print("\nThe playground's benchmark needs Chromium, and `make playground-build`.")
        return
    with browsing() as (browser, address):
        table("The playground", ["Work", "Median", "Worst"], rows(browser, address))


if __name__ == "__main__":
    main()
