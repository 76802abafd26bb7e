// Pasting, opening and saving a table. lsqsym does the reading, so it knows the same dialects as the command.

import { placeOfCell } from "./cells";
import { byId, download, say } from "./dom";
import { ask } from "./python";
import { replace, state, type Table } from "./state";

const MOST_BYTES = 5e6;
const dialog = byId<HTMLDialogElement>("paste-dialog");
const pasted = byId<HTMLTextAreaElement>("pasted");
const chooser = byId<HTMLInputElement>("file");

function csv() {
  const quoted = (cell: string) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return [state.table.names, ...state.table.rows].map((row) => `${row.map(quoted).join(",")}\n`).join("");
}

/** As in a spreadsheet, the block goes over the cells from this one on. Whole rows at the top are a new table. */
function withBlock(block: Table, [top, left]: [number, number]): Table {
  const { names, rows } = structuredClone(state.table);
  if (left + block.names.length > names.length || (!top && block.names.length === names.length)) return block;
  for (const [k, cells] of block.rows.entries()) {
    const row = rows[top + k] ?? names.map(() => "");
    rows[top + k] = row.toSpliced(left, cells.length, ...cells);
  }
  return { names, rows };
}

async function read(file: Blob, mistakeId: string, cell?: [number, number]) {
  if (file.size > MOST_BYTES) return say(mistakeId, "That is too much for this page. Run: lsqsym fit MODEL FILE");
  const base64 = btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (b) => String.fromCharCode(b)).join(""));
  const answer = await ask("read", JSON.stringify({ base64, names: state.table.names }));
  if ("mistake" in answer) return say(mistakeId, answer.mistake);
  say(mistakeId, "");
  dialog.close();
  const { hasHeader, ...table } = answer;
  replace({ table: cell && !hasHeader ? withBlock(table, cell) : table });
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
  replace({ table: { names: state.table.names, rows: [] } });
};
byId("cells").onpaste = (event) => {
  const text = event.clipboardData?.getData("text") ?? "";
  if (!text.trim().includes("\n")) return;
  event.preventDefault();
  read(new Blob([text, "\n"]), "table-mistake", placeOfCell(event.target as Element));
};
byId("open").onclick = () => chooser.click();
chooser.onchange = async () => {
  if (chooser.files?.[0]) await read(chooser.files[0], "table-mistake");
  chooser.value = ""; // So that the same file can be opened again.
};
byId("save").onclick = () => download("table.csv", csv());
