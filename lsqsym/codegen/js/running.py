"""Runs a generated module in Node."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lsqsym.codegen.programs import failure_of
from lsqsym.codegen.rendering import environment
from lsqsym.errors import LsqError


def node() -> str:
    if found := shutil.which("node") or shutil.which("nodejs"):
        return found
    raise LsqError("The check runs JavaScript in Node, but node was not found. Install Node.js, or give --no-check.")


def evaluate(source: str, body: str, given: Any = None) -> Any:
    """What a function's body returns. It sees the source as `module`, and `given`.

    A number that is not finite comes back as text, which `float` reads.
    """
    # Python writes NaN and Infinity as JavaScript does, so the data can be a literal.
    main = environment().get_template("js/driver.mjs.jinja").render(body=body, given=json.dumps(given))
    with TemporaryDirectory(prefix="lsqsym-") as folder:
        Path(folder, "generated.mjs").write_text(source, "utf-8")
        Path(folder, "main.mjs").write_text(main, "utf-8")
        if (cause := failure_of([node(), "main.mjs"], folder, "Error: ")) is not None:
            raise LsqError(
                f"The check could not run the JavaScript ({cause}). Use a current Node.js, or give --no-check."
            )
        return json.loads(Path(folder, "found.json").read_text("utf-8"))
