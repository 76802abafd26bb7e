// An exercise for the model, and the marking of a student's answers.

import type { Part } from "./answers";
import { byId, element, typeset } from "./dom";
import { offerHandout } from "./handouts";
import { lineWidth } from "./lesson";
import { showMistake } from "./mistakes";
import { ask } from "./python";
import type { Panel } from "./refresh";
import { change, onChange, state } from "./state";

const seed = byId<HTMLInputElement>("seed");
const request = () => ({ model: state.model, names: state.table.names, seed: Number(state.seed) });
// The answers belong to the sheet on the screen, even after a slip in the model.
let shown = { id: "", request: request() };

/** What is typed goes into the state, so that it outlasts a reload, or a visit to another exercise. */
function remembered(name: string, field: HTMLInputElement | HTMLTextAreaElement) {
  const { id } = shown;
  field.value = state.attempts[id]?.[name] ?? "";
  field.addEventListener("input", () => {
    change({ attempts: { ...state.attempts, [id]: { ...state.attempts[id], [name]: field.value } } });
  });
  return field;
}

function numberField({ name, symbol }: Part["fields"][number]) {
  const verdict = element("output", { name });
  const input = element("input", { autocomplete: "off", oninput: () => verdict.replaceChildren() });
  const label = element("span", { className: "lsqsym" });
  typeset(label, symbol);
  return element("div", { className: "answer" }, element("label", {}, label, " = ", remembered(name, input)), verdict);
}

function fieldsOf({ letter, fields, written }: Part) {
  const part = element("fieldset", {}, element("legend", {}, `(${letter})`), ...fields.map(numberField));
  const words = remembered(`(${letter})`, element("textarea", { rows: 3, spellcheck: false }));
  const remark = element("span", { className: "quiet" }, " (not marked: compare with the key)");
  if (written) part.append(element("label", { className: "written" }, written, remark, words));
  return part;
}

export const exercisePanel: Panel<"exercise"> = {
  job: "exercise",
  place: "exercise",
  outlets: offerHandout("exercise", "sheet_file", request),
  request: () => (state.view === "exercise" ? { ...request(), ...lineWidth() } : undefined),
  show({ id, sheet, key, parts }) {
    typeset(byId("sheet"), sheet);
    typeset(byId("key"), key);
    if (id === shown.id) return;
    shown = { id, request: request() };
    byId("answers").replaceChildren(...parts.map(fieldsOf));
    byId("exercise").hidden = false;
    byId<HTMLDetailsElement>("worked").open = false;
  },
  complain(mistake) {
    showMistake("exercise-mistake", mistake);
    byId("exercise").classList.toggle("outdated", mistake !== undefined);
  },
};

async function mark() {
  const outputs = byId("answers").querySelectorAll("output");
  const answers = state.attempts[shown.id];
  const marked = await ask("mark", JSON.stringify({ ...shown.request, answers: answers ?? {} }));
  if ("mistake" in marked) return showMistake("marking-mistake", marked, mark);
  showMistake("marking-mistake");
  for (const output of outputs) {
    const isUnchanged = answers?.[output.name] === state.attempts[shown.id]?.[output.name];
    output.textContent = isUnchanged ? (marked.verdicts[output.name] ?? "") : "";
    output.className = { right: "right", unanswered: "quiet" }[output.textContent] ?? "wrong";
  }
}

byId("answer-form").onsubmit = (event) => {
  event.preventDefault();
  mark();
};
onChange(() => {
  seed.value = state.seed;
});
seed.onchange = () => change({ seed: /^\d{1,6}$/.test(seed.value) ? seed.value : state.seed });
byId("another").onclick = () => change({ seed: String((Number(state.seed) + 1) % 1e6) });
