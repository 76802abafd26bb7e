// All that the user has chosen. Each part of the page changes it, and follows its changes.

import type { Table } from "./table";

export const VIEWS = ["lesson", "exercise", "code"];
/** How the work is shown, as a link spells it. */
export const CHOICES = {
  view: "lesson",
  route: "",
  properties: "",
  steps: "",
  equation: "0",
  seed: "1",
  target: "numpy",
};

export const state = {
  model: "",
  table: { names: [], rows: [] } as Table,
  /** What a student has written, by exercise and then by field. */
  attempts: {} as Record<string, Record<string, string>>,
  ...CHOICES,
};
export type State = typeof state;

type Listener = (run?: string) => void;
const listeners: Listener[] = [];
export const onChange = (listener: Listener) => listeners.push(listener);

/** Changes that follow one another in the same `run`, as the letters of a word do, are undone together. */
export function change(changes: Partial<State> = {}, run?: string) {
  Object.assign(state, changes);
  for (const listener of listeners) listener(run);
}
