// Keeps each panel in step with the state, by asking Python whatever it has not yet answered.

import type { Answers, Job, Mistake } from "./answers";
import { byId } from "./dom";
import { ask, cancelPython } from "./python";

export interface Panel<Name extends Job = Job> {
  job: Name;
  /** The id of the element that fades while its answer is awaited. */
  place: string;
  /** The job's arguments, or nothing while the panel is out of sight. */
  request(): object | undefined;
  show(answer: Answers[Name]): void | Promise<void>;
  /** With no mistake, it clears the last one. */
  complain(mistake?: Mistake): void;
}

const answered = new Map<Panel, string>();
const requestOf = (panel: Panel): string | undefined => JSON.stringify(panel.request());
const isDue = (panel: Panel) => ![undefined, answered.get(panel)].includes(requestOf(panel));
let panels: Panel[] = [];
let isAsking = false;
let isHeld = false;

/** The first panel is served first. */
export async function refresh(inOrder = panels) {
  panels = inOrder;
  for (const panel of panels) {
    // A drag changes the picture in place, so a return to the last request needs a new answer too.
    if (isDue(panel)) answered.delete(panel);
    byId(panel.place).ariaBusy = String(isDue(panel));
  }
  if (isAsking) return;
  isAsking = true;
  try {
    for (let panel = panels.find(isDue); panel && !isHeld; panel = panels.find(isDue)) {
      const request = requestOf(panel) ?? "";
      const answer = await ask(panel.job, request);
      if (request === requestOf(panel)) await settle(panel, answer); // Otherwise it is stale.
    }
  } finally {
    isAsking = false;
  }
}

/** Takes this as the answer to the panel's present request. */
export async function settle<Name extends Job>(panel: Panel<Name>, answer: Answers[Name] | Mistake) {
  answered.set(panel, requestOf(panel) ?? "");
  byId(panel.place).ariaBusy = "false";
  if ("mistake" in answer) return panel.complain(answer);
  panel.complain();
  await panel.show(answer);
}

/** While the user drags or types, answers would be stale before they came. */
export function hold(held: boolean) {
  isHeld = held;
}

/** The other panels give up too, or the same long job would start again at once. */
export function cancel() {
  for (const panel of panels.filter(isDue)) settle(panel, { mistake: "Cancelled." });
  cancelPython();
}
