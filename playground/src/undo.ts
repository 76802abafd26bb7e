// Undo and redo of the model and the table, and so of the plot.

import { byId } from "./dom";
import { change, onChange, type State, state } from "./state";

type Work = Pick<State, "model" | "table">;

const PAUSE = 1500; // Milliseconds. Typing that goes on after a longer one is a new step.
const past: Work[] = [];
const future: Work[] = [];
let present: Work | undefined;
let lastRun: string | undefined;
let lastTime = 0;

function record(run?: string) {
  if (state.model === present?.model && state.table === present.table) return;
  const goesOn = run !== undefined && run === lastRun && performance.now() - lastTime < PAUSE;
  if (present && !goesOn) past.push(present);
  future.length = 0;
  present = { model: state.model, table: state.table };
  lastRun = run;
  lastTime = performance.now();
}

function travel(from: Work[], to: Work[]) {
  const next = from.pop();
  if (!(next && present)) return;
  to.push(present);
  present = next;
  lastRun = undefined;
  change(next);
}

const undo = () => travel(past, future);
const redo = () => travel(future, past);

/** An exercise's answers and a dialog's text are left to the browser's own undo. */
const isOurs = (event: Event) => !(event.target as Element).closest("#exercise-view, dialog");

onChange((run) => {
  record(run);
  byId<HTMLButtonElement>("undo").disabled = !past.length;
  byId<HTMLButtonElement>("redo").disabled = !future.length;
});
byId("undo").onclick = undo;
byId("redo").onclick = redo;

document.addEventListener("keydown", (event) => {
  const action = { z: event.shiftKey ? redo : undo, y: redo }[event.key.toLowerCase()];
  if (!(action && (event.ctrlKey || event.metaKey) && !event.altKey && isOurs(event))) return;
  event.preventDefault();
  action();
});

// From the browser's menu, or a shake of the phone. Its own undo would change the last field typed in, whatever came since.
document.addEventListener("beforeinput", (event) => {
  const action = { historyUndo: undo, historyRedo: redo }[event.inputType];
  if (!(action && isOurs(event))) return;
  event.preventDefault();
  action();
});
