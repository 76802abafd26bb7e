// Runs Python, away from the page's own thread.

import type { Report } from "./answers";

declare const ARCHIVE_BYTES: number;

const report = (message: Report) => postMessage(message);
const beside = (name: string) => new URL(name, import.meta.url).href;
let received = 0;

async function fetched(name: string) {
  const response = await fetch(beside(name));
  if (!response.ok) throw new Error(`${name}: ${response.status}`);
  const counter = new TransformStream<Uint8Array>({
    transform(chunk, next) {
      received += chunk.length;
      report({ progress: (0.5 * received) / ARCHIVE_BYTES });
      next.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter)).blob();
}

async function start(): Promise<(job: string, request: string) => string> {
  const [standard, ...others] = [fetched("python.zip"), fetched("numpy.zip"), fetched("lsqsym.zip")] as const;
  const { loadPyodide }: typeof import("pyodide") = await import(beside("pyodide.mjs"));
  const pyodide = await loadPyodide({ indexURL: beside("."), stdLibURL: URL.createObjectURL(await standard) });
  const extractDir: string = pyodide.pyimport("site").getsitepackages().at(0);
  pyodide.pyimport("os").environ.set("XDG_CACHE_HOME", `${extractDir}/cache`);
  // Importing makes many objects and no garbage, so collecting it would only take time.
  const collector = pyodide.pyimport("gc");
  collector.disable();
  for (const archive of others) pyodide.unpackArchive(await (await archive).arrayBuffer(), "zip", { extractDir });
  for (const [step, name] of ["numpy", "sympy", "bridge"].entries()) {
    report({ progress: 0.6 + 0.15 * step });
    pyodide.pyimport(name);
  }
  collector.freeze();
  collector.enable();
  report({ progress: 1 });
  return pyodide.pyimport("bridge").answer;
}

const started = start();
started.catch((error) => report({ failure: `Python could not start (${error}). Reload the page to try again.` }));

self.onmessage = async ({ data: [job, request] }: MessageEvent<[string, string]>) => {
  const answer = await started;
  try {
    report({ answer: answer(job, request) });
  } catch (error) {
    console.error(error);
    const cause = String(error).trim().split("\n").at(-1);
    report({ answer: JSON.stringify({ mistake: `lsqsym failed here, through no fault of yours: ${cause}` }) });
  }
};
