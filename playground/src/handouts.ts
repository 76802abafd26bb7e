// A lesson or an exercise's sheet on paper, or as a file that opens anywhere.

import { base64Of, byId, download } from "./dom";
import { showMistake } from "./mistakes";
import { ask } from "./python";

/** For the buttons print-VIEW and save-VIEW. The style sheet decides what is printed. */
export function offerHandout(view: string, job: "lesson_file" | "sheet_file", request: () => object) {
  async function save() {
    showMistake(`${view}-mistake`);
    const font = await base64Of(await (await fetch("maths.woff")).blob());
    const answer = await ask(job, JSON.stringify({ ...request(), font }));
    if ("mistake" in answer) showMistake(`${view}-mistake`, answer, save);
    else download(answer.file, answer.source);
  }
  byId(`print-${view}`).onclick = () => print();
  byId(`save-${view}`).onclick = save;
  return [`print-${view}`, `save-${view}`];
}
