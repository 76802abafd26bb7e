"""The generated JavaScript beside d3-regression, which npm installs in a temporary folder."""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import against, shown, table

import lsqsym

PEER = "d3-regression@2.2.0"
CASES = [
    (20, 1),
    (20, 0),
    (1_000, 1),
    (1_000, 0),
    (100_000, 1),
    (100_000, 1e-4),
    (100_000, 0),
    (2_000_000, 1),
    (2_000_000, 0),
]
SCRIPT = """
import { regressionPoly } from "d3-regression";
import { fit } from "./cubic.mjs";

function best(call) {
  let least = Infinity;
  for (let calls = 0, end = performance.now() + 500; calls < 4 || performance.now() < end; calls++) {
    const start = performance.now();
    call();
    least = Math.min(least, performance.now() - start);
  }
  return least / 1000;
}

const [length, noise] = process.argv.slice(2).map(Number);
const x = Array.from({ length }, (_, k) => 10 * ((k * 0.6180339887498949) % 1));
const y = x.map((value, k) => 1 + value * (2 + value * (-0.5 + value * 0.03)) + noise * Math.sin(k * k));
const points = x.map((value, k) => [value, y[k]]), weights = x.map((_, k) => 1 + (k % 3));
const typedX = Float64Array.from(x), typedY = Float64Array.from(y), cubic = regressionPoly().order(3);
const calls = [() => cubic(points), () => fit(x, y), () => fit(typedX, typedY), () => fit(x, y, { weights })];
console.log(JSON.stringify(calls.map(best)));
"""


def rows(folder):
    for count, noise in CASES:
        output = subprocess.check_output(["node", "time.mjs", str(count), str(noise)], cwd=folder)
        peer, arrays, typed, weighted = json.loads(output)
        yield count, noise or "none", shown(peer), against(peer, arrays), against(peer, typed), shown(weighted)


def main():
    if not (npm := shutil.which("npm")):
        print("\nThe JavaScript benchmark needs Node and npm.")
        return
    with TemporaryDirectory() as folder:
        subprocess.run([npm, "install", "--silent", "--ignore-scripts", "--prefix", folder, PEER], check=True)
        Path(folder, "cubic.mjs").write_text(lsqsym.generate("y = [poly(x, 3)]", "js"), "utf-8")
        Path(folder, "time.mjs").write_text(SCRIPT, "utf-8")
        header = ["Rows", "Noise", "d3-regression", "Arrays", "Typed arrays", "With weights"]
        table("A cubic in JavaScript", header, rows(folder))


if __name__ == "__main__":
    main()
