// The lesson, whole or one step at a time, and its normal equations under the plot.

import { byId, element, say, typeset } from "./dom";
import { hideRepeat } from "./fit";
import type { Panel } from "./refresh";
import { change, onChange, state } from "./state";

const route = byId<HTMLSelectElement>("route");
const stepwise = byId<HTMLInputElement>("stepwise");
export const phone = matchMedia("(max-width: 30em)"); // There the equations are broken into shorter lines.
const headings = () => byId("lesson").querySelectorAll("h3");
const shownSteps = () => Math.min(Number(state.steps) || Infinity, headings().length);

export const lessonPanel: Panel<"lesson"> = {
  job: "lesson",
  place: "lesson",
  request: () => ({ model: state.model, table: state.table, route: state.route, ...(phone.matches && { width: 17 }) }),
  show({ html, system, routes }) {
    typeset("lesson", html);
    typeset("system", system);
    const options = routes.map((name) => element("option", { value: name }, name));
    route.replaceChildren(element("option", { value: "" }, "usual"), ...options);
    route.value = routes.includes(state.route) ? state.route : "";
    reveal();
  },
  complain(mistake) {
    say("lesson-mistake", mistake?.mistake ?? "");
    for (const id of ["lesson", "system"]) byId(id).classList.toggle("outdated", mistake !== undefined);
    hideRepeat();
  },
};

function reveal() {
  const shown = shownSteps();
  let step = 0;
  for (const block of byId("lesson").querySelectorAll<HTMLElement>(".lsqsym > *")) {
    if (block.tagName === "H3") step++;
    // A part's title comes with its first step.
    block.hidden = step + Number(block.tagName === "H2") > shown;
  }
  stepwise.checked = state.steps !== "";
  byId("stepper").hidden = !stepwise.checked;
  say("step", `${shown} of ${headings().length}`);
}

function goTo(step: number) {
  change({ steps: String(Math.max(1, Math.min(step, headings().length))) });
  headings()[shownSteps() - 1]?.scrollIntoView({ block: "start" });
}

onChange(reveal);
phone.onchange = () => change();
route.onchange = () => change({ route: route.value });
stepwise.onchange = () => change({ steps: stepwise.checked ? "1" : "" });
byId("back").onclick = () => goTo(shownSteps() - 1);
byId("next").onclick = () => goTo(shownSteps() + 1);
