// Runs python/pack.py in Pyodide: node pack.mjs PARTS_FOLDER STEP
import { fileURLToPath } from "node:url";
import { loadPyodide } from "pyodide";

const [parts, step] = process.argv.slice(2);
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/project", fileURLToPath(new URL("..", import.meta.url)));
pyodide.mountNodeFS("/parts", parts);
pyodide.pyimport("sys").argv.append(step);
pyodide.pyimport("runpy").run_path("/project/playground/python/pack.py", undefined, "__main__");
