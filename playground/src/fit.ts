// The model's field, and where a fit or its mistake goes.

import { markCell } from "./cells";
import { byId, say } from "./dom";
import { showPicture } from "./gestures";
import { Picture } from "./picture";
import type { Panel } from "./refresh";
import { showWords } from "./results";
import { change, onChange, state } from "./state";

const field = byId<HTMLInputElement>("model");
field.oninput = () => change({ model: field.value });
onChange(() => {
  if (field.value !== state.model) field.value = state.model;
  field.classList.toggle("long", state.model.length > 36);
});

/** The model of the last good fit, and its JavaScript if that agreed with Python. */
export const lastFit: { model: string; checkedSource?: string | undefined } = { model: "" };

export const fitPanel: Panel<"fit"> = {
  job: "fit",
  place: "results",
  request: () => ({ model: state.model, table: state.table }),
  async show(answer) {
    const model = state.model;
    const picture = await Picture.of(answer);
    Object.assign(lastFit, { model, checkedSource: picture.checkedSource });
    showWords(answer);
    showPicture(picture);
  },
  complain(mistake) {
    const message = mistake?.mistake ?? "";
    const isOfTable = typeof mistake?.row === "number" || state.model === lastFit.model || !state.table.rows.length;
    const isOfModel = mistake !== undefined && (!isOfTable || mistake.isInModel === true);
    if (mistake) lastFit.checkedSource = undefined; // It agreed on another table.
    say("model-mistake", isOfModel ? message : "");
    say("table-mistake", isOfModel ? "" : message);
    field.ariaInvalid = String(isOfModel);
    byId("bench").classList.toggle("outdated", mistake !== undefined);
    markCell(mistake?.row ?? -1, mistake?.column ?? "");
    hideRepeat();
  },
};

/** The lesson often fails for the same reason as the fit, and once is enough. */
export function hideRepeat() {
  const said = ["model-mistake", "table-mistake"].map((id) => byId(id).textContent);
  byId("lesson-mistake").hidden = said.includes(byId("lesson-mistake").textContent);
}
