// The choice of a column of error bars or weights.

import { byId, element, say } from "./dom";
import { change, onChange, state } from "./state";
import { type Table, WEIGHTINGS } from "./table";

const chooser = byId<HTMLSelectElement>("weighting");
const WORDS = { sigma: "error bars in", weights: "weights in" };
const MOST_NAMED = 3; // More would not fit beside the control.
let spare: string[] = [];
let offered: NonNullable<Table["weighting"]>[] = [];

function draw() {
  const { names, weighting } = state.table;
  const columns = [...names.keys()].filter((k) => k === weighting?.column || spare.includes(names[k]?.trim() ?? ""));
  offered = columns.flatMap((column) => WEIGHTINGS.map((kind) => ({ kind, column })));
  const labels = ["none", ...offered.map(({ kind, column }) => `${WORDS[kind]} ${names[column]}`)];
  // New options would close the list on someone who is choosing.
  if (String(labels) !== String([...chooser.options].map((option) => option.textContent))) {
    chooser.replaceChildren(...labels.map((label) => element("option", {}, label)));
  }
  const chosen = offered.findIndex(({ kind, column }) => kind === weighting?.kind && column === weighting.column);
  chooser.selectedIndex = chosen + 1;
  chooser.disabled = !columns.length;
  say("unweighted", weighting ? "" : offer(columns.map((column) => names[column] ?? "")));
  byId("unweighted").className = columns.length ? "notice" : "quiet";
}

function offer(unused: string[]) {
  if (!unused.length) return "To use error bars, add a column of them.";
  const which = unused.length > MOST_NAMED ? `${unused.length} of the columns` : unused.join(" or ");
  return `This fit is unweighted: it does not use ${which}. Choose any error bars here.`;
}

/** The columns of numbers that the model does not use. */
export function offerWeights(names: string[]) {
  spare = names;
  draw();
}

onChange(draw);
chooser.onchange = () => change({ table: { ...state.table, weighting: offered[chooser.selectedIndex - 1] ?? null } });
