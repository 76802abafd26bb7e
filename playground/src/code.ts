// The generated code, and whether it was checked here.

import type { Answers } from "./answers";
import { byId, copyOnClick, download, say } from "./dom";
import { lastFit } from "./fit";
import { showMistake } from "./mistakes";
import type { Panel } from "./refresh";
import { change, onChange, state } from "./state";

const target = byId<HTMLSelectElement>("target");
const NEEDS: Record<string, string> = {
  c: "a C compiler",
  numba: "Numba",
  js: "Node, or a fit of your table with no category",
};
let shown: Answers["code"] | undefined;

function verdict({ source, checks }: Answers["code"], isChecked: boolean): string {
  if (!isChecked) {
    return `Not checked in this browser: that needs ${NEEDS[state.target]}. The command in its opening comment checks it.`;
  }
  const how = source === lastFit.checkedSource ? "its fit of your table agrees with Python's" : checks[0];
  return `Checked in this browser: ${how}${checks.length > 1 ? `, and ${checks.length - 1} more samples pass` : ""}.`;
}

export const codePanel: Panel<"code"> = {
  job: "code",
  place: "code",
  outlets: ["copy-code", "save-code"],
  request: () => (state.view === "code" ? { model: state.model, table: state.table, target: state.target } : undefined),
  show(answer) {
    shown = answer;
    say("code", answer.source);
    say("usage", answer.usage);
    const isChecked = answer.checks.length > 0 || answer.source === lastFit.checkedSource;
    say("checked", verdict(answer, isChecked));
    byId("checked").className = isChecked ? "right" : "";
  },
  complain(mistake) {
    showMistake("code-mistake", mistake);
    say("usage", "");
    if (mistake) say("checked", shown ? `Below is the last good code, ${shown.file}.` : "");
    byId("checked").className = "";
    byId("code").classList.toggle("outdated", mistake !== undefined);
  },
};

onChange(() => {
  target.value = state.target;
});
target.onchange = () => change({ target: target.value });
copyOnClick("copy-code", () => ({ text: shown?.source ?? "", done: "Copied" }));
byId("save-code").onclick = () => shown && download(shown.file, shown.source);
