"""The built playground, served under a sub-path, and the browsers to open it."""

import gc
import io
import shutil
import subprocess
import sys
import unicodedata
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from urllib.parse import quote

ROOT = Path(__file__).parent.parent
SITE = ROOT / "build/playground"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
CAN_BUILD = (ROOT / "playground/node_modules").is_dir()

# The place of some point on the plot, found by moving a pointer over it until the cursor shows one.
FIND_A_POINT = """() => {
    const plot = document.getElementById("plot"), box = plot.getBoundingClientRect();
    for (let clientX = box.left + box.width / 2; clientX < box.right; clientX += 8)
        for (let clientY = box.top; clientY < box.bottom; clientY += 8) {
            plot.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
            if (plot.classList.contains("on-point")) return [clientX, clientY + 4];
        }
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def build():
    subprocess.run([sys.executable, ROOT / "playground/build.py"], check=True)


@contextmanager
def serving():
    """The page's address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{SITE.name}/"
        finally:
            server.shutdown()


@contextmanager
def browsing():
    """Chromium, and the page's address."""
    from playwright.sync_api import sync_playwright

    with serving() as address, sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]), address


@contextmanager
def firefox():
    """Playwright drives only a Firefox of its own, so this one is driven by Mozilla's Marionette."""
    from marionette_driver.marionette import Marionette

    with TemporaryDirectory() as folder:
        browser = Marionette(bin=FIREFOX, headless=True, port=0, workspace=folder, gecko_log=f"{folder}/log")
        try:
            browser.start_session()
            browser.set_window_rect(width=1440, height=900)
            yield browser
        finally:
            browser.quit(in_app=False, clean=True)
            browser.cleanup()
            browser.instance = None  # Its profiles delete themselves, which they cannot do once Python is closing.
            gc.collect()


def fragment(model, rows, **choices):
    table = ";".join(",".join(quote(str(cell), safe="") for cell in row) for row in rows)
    return f"#model={quote(model, safe='')}&table={table}" + "".join(f"&{key}={each}" for key, each in choices.items())


def grab_a_point(page):
    page.locator("#plot").scroll_into_view_if_needed()
    x, y = page.evaluate(FIND_A_POINT)
    page.mouse.move(x, y)
    return x, y


def letters_printed(pdf):
    """Without spaces, which a PDF need not hold where the page has them."""
    from pypdf import PdfReader

    return letters("".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages))


def letters(text):
    return "".join(unicodedata.normalize("NFKC", text).split()).casefold()
