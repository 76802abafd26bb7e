// Pasting, opening and saving a table. lsqsym does the reading, so it knows the same dialects as the command.

import type { Mistake } from "./answers";
import { currentCell } from "./cells";
import { base64Of, byId, download } from "./dom";
import { replace } from "./link";
import { showMistake } from "./mistakes";
import { ask } from "./python";
import { state } from "./state";
import { csv } from "./table";

const MOST_BYTES = 5e6;
const pasteDialog = byId<HTMLDialogElement>("paste-dialog");
const readDialog = byId<HTMLDialogElement>("read-dialog");
const pasted = byId<HTMLTextAreaElement>("pasted");
const chooser = byId<HTMLInputElement>("file");

/** Until the user has answered each of lsqsym's questions, the table stays as it is. */
async function take(job: "read" | "paste", request: object): Promise<void> {
  const { model, table } = state;
  const answer = await ask(job, JSON.stringify({ ...request, model, table }));
  if (table !== state.table) return take(job, request); // It was edited while Python worked.
  if ("mistake" in answer) return query(answer, (chosen) => take(job, { ...request, ...chosen }));
  pasteDialog.close();
  replace({ table: answer.table });
}

function query(mistake: Mistake, follow?: (chosen: object) => void) {
  showMistake("read-mistake", mistake, (chosen) => {
    readDialog.close();
    follow?.(chosen);
  });
  readDialog.showModal();
}

async function read(file: Blob) {
  if (file.size <= MOST_BYTES) return take("read", { base64: await base64Of(file) });
  query({ mistake: `This page reads up to ${MOST_BYTES / 1e6} MB. For more, install lsqsym.` });
}

byId("paste").onclick = () => {
  pasted.value = csv(state.table);
  pasteDialog.showModal();
  pasted.select();
};
byId("use-pasted").onclick = () => read(new Blob([pasted.value.replace(/\n*$/, "\n")]));
byId("close-pasted").onclick = () => pasteDialog.close();
byId("close-read").onclick = () => readDialog.close();
byId("no-data").onclick = () => {
  pasteDialog.close();
  replace({ table: { names: state.table.names, rows: [] } });
};
byId("cells").onpaste = (event) => {
  const text = event.clipboardData?.getData("text") ?? "";
  const isOneCell = /^[^\r\n\t]*\r?\n?$/.test(text);
  if (isOneCell) return;
  event.preventDefault();
  take("paste", { text, cell: currentCell() });
};
byId("open").onclick = () => chooser.click();
chooser.onchange = () => {
  const file = chooser.files?.[0];
  chooser.value = ""; // So that the same file can be opened again.
  if (file) read(file);
};
byId("save").onclick = () => download("table.csv", csv(state.table));
