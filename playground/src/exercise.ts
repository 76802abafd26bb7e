// An exercise for the model, and the marking of a student's answers.

import { byId, element, say, typeset } from "./dom";
import { ask } from "./python";
import type { Panel } from "./refresh";
import { change, onChange, state } from "./state";

const seed = byId<HTMLInputElement>("seed");
const request = () => ({ model: state.model, names: state.table.names, seed: Number(state.seed) });
let shown = request(); // The answers belong to the sheet on the screen, even after a mistake in the model.
let shownSheet = "";

function answerField(name: string) {
  const verdict = element("output", {});
  const input = element("input", { autocomplete: "off", oninput: () => verdict.replaceChildren() });
  return element("div", {}, element("label", {}, element("i", {}, name), " = ", input), verdict);
}

export const exercisePanel: Panel<"exercise"> = {
  job: "exercise",
  place: "exercise",
  request: () => (state.view === "exercise" ? request() : undefined),
  show({ sheet, key, unknowns }) {
    shown = structuredClone(request());
    if (sheet === shownSheet) return; // The student's answers stay, as after a slip in the model.
    shownSheet = sheet;
    typeset("sheet", sheet);
    typeset("key", key);
    byId("answers").replaceChildren(...unknowns.map(answerField));
    byId("exercise").hidden = byId<HTMLDetailsElement>("worked").open = false;
  },
  complain(mistake) {
    say("exercise-mistake", mistake?.mistake ?? "");
    byId("exercise").classList.toggle("outdated", mistake !== undefined);
  },
};

byId("answer-form").onsubmit = async (event) => {
  event.preventDefault();
  const answers = [...byId("answers").querySelectorAll("input")].map((input) => input.value);
  const outputs = byId("answers").querySelectorAll("output");
  const marked = await ask("mark", JSON.stringify({ ...shown, answers }));
  if ("mistake" in marked) return say("exercise-mistake", marked.mistake);
  for (const [k, output] of outputs.entries()) {
    output.textContent = marked.verdicts[k] ?? "";
    output.className = marked.verdicts[k] === "right" ? "right" : "wrong";
  }
};

onChange(() => {
  seed.value = state.seed;
});
seed.onchange = () => change({ seed: /^\d{1,6}$/.test(seed.value) ? seed.value : state.seed });
byId("another").onclick = () => change({ seed: String((Number(state.seed) + 1) % 1e6) });
