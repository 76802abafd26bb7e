// Pasting, opening and saving a table. lsqsym does the reading, so it knows the same dialects as the command.

import { byId, download, say } from "./dom";
import { ask } from "./python";
import { change, state } from "./state";

const MOST_BYTES = 5e6;
const dialog = byId<HTMLDialogElement>("paste-dialog");
const pasted = byId<HTMLTextAreaElement>("pasted");
const chooser = byId<HTMLInputElement>("file");

function csv() {
  const quoted = (cell: string) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return [state.table.names, ...state.table.rows].map((row) => `${row.map(quoted).join(",")}\n`).join("");
}

async function read(file: Blob, mistakeId: string) {
  if (file.size > MOST_BYTES) return say(mistakeId, "That is too much for this page. Run: lsqsym fit MODEL FILE");
  const base64 = btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (b) => String.fromCharCode(b)).join(""));
  const answer = await ask("read", JSON.stringify({ base64 }));
  if ("mistake" in answer) return say(mistakeId, answer.mistake);
  say(mistakeId, "");
  dialog.close();
  change({ table: answer });
}

byId("paste").onclick = () => {
  pasted.value = csv();
  say("paste-mistake", "");
  dialog.showModal();
  pasted.select();
};
byId("use-pasted").onclick = () => read(new Blob([pasted.value, "\n"]), "paste-mistake");
byId("close-pasted").onclick = () => dialog.close();
byId("no-data").onclick = () => {
  dialog.close();
  change({ table: { names: state.table.names, rows: [] } });
};
byId("cells").onpaste = (event) => {
  const text = event.clipboardData?.getData("text") ?? "";
  if (!text.trim().includes("\n")) return;
  event.preventDefault();
  read(new Blob([text, "\n"]), "table-mistake");
};
byId("open").onclick = () => chooser.click();
chooser.onchange = async () => {
  if (chooser.files?.[0]) await read(chooser.files[0], "table-mistake");
  chooser.value = ""; // So that the same file can be opened again.
};
byId("save").onclick = () => download("table.csv", csv());
