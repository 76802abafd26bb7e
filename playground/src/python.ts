// The page's side of the worker: questions, their answers in order, and the status line.

import type { Answers, Job, Mistake, Report } from "./answers";
import { byId, say, scriptUrl } from "./dom";

const PATIENCE = 600; // Milliseconds. A shorter job passes without a word.
export const CANCELLED: Mistake = { mistake: "Cancelled.", choices: [{ label: "Try again", change: {} }] };
const waiting: ((answer: string) => void)[] = [];
const bar = byId<HTMLProgressElement>("progress");
let worker: Worker | undefined;
let isLive = false;
let slow: number | undefined;

export function startPython() {
  isLive = false;
  showStatus("Starting Python…");
  bar.hidden = false;
  // A worker from a blob inherits the page's Content-Security-Policy. One from a file would have none.
  const entry = `import ${JSON.stringify(new URL("worker.js", import.meta.url))};`;
  worker = new Worker(scriptUrl(entry), { type: "module" });
  worker.onerror = () => showStatus("Python could not start. Reload the page to try again.");
  worker.onmessage = ({ data }: MessageEvent<Report>) => {
    if ("failure" in data) return showStatus(data.failure);
    if ("answer" in data) waiting.shift()?.(data.answer);
    else {
      bar.value = data.progress;
      isLive = data.progress === 1;
    }
    showWork();
  };
}

export function ask<Name extends Job>(job: Name, request: string) {
  return new Promise<Answers[Name] | Mistake>((resolve) => {
    waiting.push((answer) => resolve(JSON.parse(answer)));
    worker?.postMessage([job, request]);
    showWork();
  });
}

/** Only ending the worker can stop Python, on a host that sets no special headers. */
export function cancelPython() {
  worker?.terminate();
  startPython();
  for (const settle of waiting.splice(0)) settle(JSON.stringify(CANCELLED));
}

function showWork() {
  if (!isLive) return;
  if (!waiting.length) return showStatus("Python is ready");
  slow ??= setTimeout(() => {
    say("status", "Working…");
    bar.removeAttribute("value");
    bar.hidden = byId("cancel").hidden = false;
  }, PATIENCE);
}

function showStatus(text: string) {
  clearTimeout(slow);
  slow = undefined;
  say("status", text);
  bar.hidden = byId("cancel").hidden = true;
}
