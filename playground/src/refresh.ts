// Keeps each panel in step with the state, by asking Python whatever it has not yet answered.

import type { Answers, Job, Mistake } from "./answers";
import { byId } from "./dom";
import { ask, CANCELLED, cancelPython } from "./python";
import { change, onChange, type State } from "./state";

export interface Panel<Name extends Job = Job> {
  job: Name;
  /** The id of the element that fades while its answer is awaited. */
  place: string;
  /** The ids of the buttons that hand on what it shows. They work only while that is the answer to its request. */
  outlets?: string[];
  /** The job's arguments, or nothing while the panel is out of sight. */
  request(): object | undefined;
  show(answer: Answers[Name]): void | Promise<void>;
  /** With no mistake, it clears the last one. */
  complain(mistake?: Mistake): void | Promise<void>;
}

const answered = new Map<Panel, string>();
const refused = new Set<Panel>();
const requestOf = (panel: Panel): string | undefined => JSON.stringify(panel.request());
let panels: Panel[] = [];
let isAsking = false;
let isHeld = false;

function isDue(panel: Panel) {
  const request = requestOf(panel);
  return request !== undefined && request !== answered.get(panel);
}

function review(panel: Panel) {
  const isWaiting = isDue(panel);
  // A drag changes the picture at once, so a return to the last request needs a new answer too.
  if (isWaiting) answered.delete(panel);
  byId(panel.place).ariaBusy = String(isWaiting);
  for (const id of panel.outlets ?? []) byId<HTMLButtonElement>(id).disabled = isWaiting || refused.has(panel);
}

onChange(() => panels.forEach(review));

/** The first panel is served first. */
export async function refresh(inOrder: Panel[]) {
  panels = [...new Set(inOrder)];
  isHeld = false;
  panels.forEach(review);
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
  if ("mistake" in answer) {
    refused.add(panel);
    await panel.complain(answer);
  } else {
    refused.delete(panel);
    panel.complain();
    await panel.show(answer);
  }
  review(panel);
}

/** Until the next refresh. While the user types, answers would be stale before they came. */
export function hold() {
  isHeld = true;
}

/** The other panels give up too, or the same long job would start again at once. */
export function cancel() {
  for (const panel of panels.filter(isDue)) settle(panel, CANCELLED);
  cancelPython();
}

/** Asks again whatever was refused or cancelled, even if these changes are none. */
export function retry(changes: Partial<State>) {
  for (const panel of refused) answered.delete(panel);
  change(changes);
}
