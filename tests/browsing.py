"""The built playground, served under a sub-path, and a Chromium to open it."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

ROOT = Path(__file__).parent.parent
SITE = ROOT / "build/playground"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CAN_BROWSE = bool(CHROMIUM and (ROOT / "playground/node_modules").is_dir())


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def build():
    subprocess.run([sys.executable, ROOT / "playground/build.py"], check=True)


@contextmanager
def browsing():
    """The browser, and the page's address."""
    from playwright.sync_api import sync_playwright

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
                yield browser, f"http://127.0.0.1:{server.server_port}/{SITE.name}/"
        finally:
            server.shutdown()


def fragment(model, rows, **choices):
    table = ";".join(",".join(quote(str(cell), safe="") for cell in row) for row in rows)
    return f"#model={quote(model, safe='')}&table={table}" + "".join(f"&{key}={each}" for key, each in choices.items())


def grab_a_point(page):
    """Moves the mouse down the plot until the cursor shows a point, and gives that place."""
    page.locator("#plot").scroll_into_view_if_needed()
    x, y = page.evaluate("""() => {
        const plot = document.getElementById("plot"), box = plot.getBoundingClientRect();
        for (let clientX = box.left + box.width / 2; clientX < box.right; clientX += 8)
            for (let clientY = box.top; clientY < box.bottom; clientY += 8) {
                plot.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
                if (plot.classList.contains("on-point")) return [clientX, clientY + 4];
            }
    }""")
    page.mouse.move(x, y)
    return x, y
