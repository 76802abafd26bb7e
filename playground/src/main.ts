// Starts the page from its address or from the first example, and then follows every change.

import "./files";
import "./tabs";
import "./undo";
import type { Answers } from "./answers";
import { codePanel } from "./code";
import { byId, copyOnClick, element } from "./dom";
import examples from "./examples.json";
import { exercisePanel } from "./exercise";
import { fitPanel, lastFit } from "./fit";
import { lessonPanel, phone } from "./lesson";
import { address, remember, replace, stateFromAddress, tableFrom } from "./link";
import { ask, startPython } from "./python";
import { cancel, hold, refresh, settle } from "./refresh";
import { change, onChange, state } from "./state";

const TYPING_PAUSE = 100; // Milliseconds.
const chooser = byId<HTMLSelectElement>("examples");
let pause: number | undefined;

function update() {
  // Someone who has typed a model is waiting for its lesson, and someone who has changed the data, for the curve.
  const first = state.model === lastFit.model || state.view !== "lesson" ? [fitPanel] : [lessonPanel, fitPanel];
  refresh([...first, exercisePanel, codePanel, lessonPanel]);
}

/** Each is written as the parts of a link. */
const EXAMPLES = examples.map((parts: Record<string, string | undefined>) => ({
  model: parts.model ?? "",
  table: tableFrom(parts),
  route: "",
  properties: parts.properties ?? "",
  equation: "0",
}));

function followAddress() {
  const linked = stateFromAddress();
  if (linked) change(linked);
  return linked !== undefined;
}

/** The build has answered for the first example, so that it shows before Python starts. */
async function showPrepared() {
  const first: Pick<Answers, "fit" | "lesson"> = await (await fetch("first.json")).json();
  change(EXAMPLES[0]);
  if (phone.matches)
    lessonPanel.show(first.lesson); // Until Python has made a narrower one.
  else settle(lessonPanel, first.lesson);
  await settle(fitPanel, first.fit);
}

chooser.append(...examples.map(({ title }, place) => element("option", { value: String(place) }, title)));
chooser.onchange = () => replace({ ...EXAMPLES[Number(chooser.value)] });
byId("cancel").onclick = cancel;
window.onpopstate = followAddress;
copyOnClick("share", () => {
  const { url, holdsTable } = address();
  return { text: url, done: holdsTable ? "Copied" : "Copied, without the long table" };
});

const isLinked = followAddress();
if (!isLinked) await showPrepared();
startPython();
// Python's first fit and lesson import more of it. Better now than when someone is waiting.
for (const panel of isLinked ? [] : [lessonPanel, fitPanel]) ask(panel.job, JSON.stringify(panel.request()));
update();
onChange(() => {
  const example = EXAMPLES[Number(chooser.value)];
  if (example?.model !== state.model || example.table !== state.table) chooser.value = "";
  hold();
  clearTimeout(pause);
  pause = setTimeout(() => {
    remember();
    update();
  }, TYPING_PAUSE);
});
