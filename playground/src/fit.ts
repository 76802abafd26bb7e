// The model's field, and where a fit or its mistake goes.

import { markCell } from "./cells";
import { byId, element } from "./dom";
import { showPicture } from "./gestures";
import { besideFit } from "./lesson";
import { showMistake } from "./mistakes";
import { Picture } from "./picture";
import type { Panel } from "./refresh";
import { showWords } from "./results";
import { change, onChange, state } from "./state";
import { offerWeights } from "./weights";

const field = byId<HTMLInputElement>("model");
const equation = byId<HTMLSelectElement>("equation");
field.oninput = () => change({ model: field.value }, "model");
equation.onchange = () => change({ equation: equation.value });
onChange(() => {
  if (field.value !== state.model) field.value = state.model;
  field.classList.toggle("long", state.model.length > 36);
});

/** The model of the last good fit, and its JavaScript if that agreed with Python. */
export const lastFit: { model: string; checkedSource?: string | undefined } = { model: "" };

/** The plot shows one of several equations at a time. */
function offerEquations(lefts: string[]) {
  equation.replaceChildren(...lefts.map((left, place) => element("option", { value: String(place) }, left)));
  equation.selectedIndex = Number(state.equation) < lefts.length ? Number(state.equation) : 0;
  byId("equations").hidden = !lefts.length;
}

export const fitPanel: Panel<"fit"> = {
  job: "fit",
  place: "results",
  request() {
    const { model, table, view } = state;
    return view === "exercise" ? undefined : { model, table, equation: Number(state.equation) };
  },
  async show(answer) {
    const model = state.model;
    const picture = await Picture.of(answer.scene, answer);
    Object.assign(lastFit, { model, checkedSource: picture.checkedSource });
    byId("bench").classList.toggle("without-table", !answer.scene.rows);
    offerEquations(answer.equations);
    offerWeights(answer.spare);
    showWords(answer);
    showPicture(picture);
  },
  async complain(mistake) {
    const about = mistake && (mistake.about ?? (state.model === lastFit.model ? "table" : "model"));
    showMistake("model-mistake", about === "model" ? mistake : undefined);
    showMistake("table-mistake", about === "table" ? mistake : undefined);
    field.ariaInvalid = String(about === "model");
    byId("bench").classList.toggle("outdated", mistake !== undefined && !mistake.scene);
    markCell(mistake?.row, mistake?.column);
    besideFit(mistake);
    if (!mistake) return;
    lastFit.checkedSource = undefined; // It agreed on another table.
    byId("bench").classList.remove("without-table");
    if (!mistake.scene) return;
    showWords(undefined);
    showPicture(await Picture.of(mistake.scene));
  },
};
