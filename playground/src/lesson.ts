// The lesson, whole or one step at a time, and its normal equations under the plot.

import type { Mistake } from "./answers";
import { byId, element, say, typeset } from "./dom";
import { offerHandout } from "./handouts";
import { showMistake } from "./mistakes";
import type { Panel } from "./refresh";
import { change, onChange, state } from "./state";

const route = byId<HTMLSelectElement>("route");
const properties = byId<HTMLInputElement>("properties");
const stepwise = byId<HTMLInputElement>("stepwise");
export const phone = matchMedia("(max-width: 30em)");
/** On a phone the equations are broken into shorter lines, of so many ems. */
export const lineWidth = () => (phone.matches ? { width: 17 } : {});
const request = () => ({ model: state.model, table: state.table, route: state.route, properties: !!state.properties });
const headings = () => byId("lesson").querySelectorAll("h3");
const shownSteps = () => Math.min(Number(state.steps) || Infinity, headings().length);

let refusal: string | undefined;
let fit: { model: string; refusal: string | undefined } | undefined;

/** The lesson often fails for the same reason as the fit, and once is enough. Nor does an old one stay by a new fit. */
function placeRefusal() {
  byId("lesson-mistake").hidden = refusal === fit?.refusal;
  const hasOnlyFit = refusal !== undefined && fit?.model === state.model && fit.refusal === undefined;
  for (const id of ["lesson", "system"]) byId(id).hidden = hasOnlyFit;
}

/** Hears how the present model's fit came out. */
export function besideFit(mistake: Mistake | undefined) {
  fit = { model: state.model, refusal: mistake?.mistake };
  placeRefusal();
}

export const lessonPanel: Panel<"lesson"> = {
  job: "lesson",
  place: "lesson",
  outlets: offerHandout("lesson", "lesson_file", request),
  request: () => (state.view === "exercise" ? undefined : { ...request(), ...lineWidth() }),
  show({ html, system, routes }) {
    typeset(byId("lesson"), html);
    typeset(byId("system"), system);
    const options = routes.map((name) => element("option", { value: name }, name));
    route.replaceChildren(element("option", { value: "" }, "usual"), ...options);
    route.value = routes.includes(state.route) ? state.route : "";
    reveal();
  },
  complain(mistake) {
    showMistake("lesson-mistake", mistake);
    for (const id of ["lesson", "system"]) byId(id).classList.toggle("outdated", mistake !== undefined);
    refusal = mistake?.mistake;
    placeRefusal();
  },
};

function reveal() {
  const shown = shownSteps();
  let step = 0;
  for (const block of byId("lesson").querySelectorAll<HTMLElement>(".lsqsym > *")) {
    if (block.tagName === "H3") step++;
    // A part's title comes with its first step.
    block.classList.toggle("later", step + Number(block.tagName === "H2") > shown);
  }
  properties.checked = state.properties !== "";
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
properties.onchange = () => change({ properties: properties.checked ? "on" : "" });
stepwise.onchange = () => change({ steps: stepwise.checked ? "1" : "" });
byId("back").onclick = () => goTo(shownSteps() - 1);
byId("next").onclick = () => goTo(shownSteps() + 1);
