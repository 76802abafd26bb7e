// Pasting, opening and saving a table. lsqsym does the reading, so it knows the same dialects as the command.

import type { Answers } from "./answers";
import { currentCell } from "./cells";
import { base64Of, byId, download } from "./dom";
import { replace } from "./link";
import { showMistake } from "./mistakes";
import { ask } from "./python";
import { state } from "./state";
import { type Cell, csv, HEADER, type Table, withBlock, withColumns } from "./table";

const MOST_BYTES = 5e6;
const pasteDialog = byId<HTMLDialogElement>("paste-dialog");
const readDialog = byId<HTMLDialogElement>("read-dialog");
const pasted = byId<HTMLTextAreaElement>("pasted");
const chooser = byId<HTMLInputElement>("file");

/** With no header, it keeps the present names if they are as many as its columns. */
function newTable({ names, rows, hasHeader, notes }: Answers["read"]): Table {
  const keepsNames = !hasHeader && names.length === state.table.names.length;
  return { names: keepsNames ? state.table.names : names, rows, notes };
}

/** From the top, a block replaces whole columns, and several at the corner are a new table. Lower down, it fills in. */
function pastedAt(block: Answers["read"], [row, column]: Cell): Table {
  const { names, rows, hasHeader, notes } = block;
  const table = { ...state.table, notes: [...(state.table.notes ?? []), ...notes] };
  const isOneRow = rows.length === 1 && !hasHeader;
  if (!hasHeader && (row > 0 || isOneRow)) return withBlock(table, rows, [Math.max(row, 0), column]);
  if (column === 0 && names.length > 1) return newTable(block);
  const [[first = ""] = [], ...rest] = rows;
  // A column of labels has no number to set its name apart, but it goes where the caret is.
  if (!hasHeader && row === HEADER && /^\p{L}/u.test(first)) return withColumns(table, rest, column, [first]);
  return withColumns(table, rows, column, hasHeader ? names : []);
}

/** Until the user has answered each of lsqsym's questions, the table stays as it is. */
async function read(file: Blob, cell?: Cell, answers = {}) {
  const tooLarge = { mistake: `This page reads up to ${MOST_BYTES / 1e6} MB. For more, install lsqsym.` };
  const request = async () => ({ base64: await base64Of(file), model: state.model, for_cell: !!cell, ...answers });
  const answer = file.size > MOST_BYTES ? tooLarge : await ask("read", JSON.stringify(await request()));
  if ("mistake" in answer) {
    showMistake("read-mistake", answer, (chosen) => {
      readDialog.close();
      read(file, cell, { ...answers, ...chosen });
    });
    return readDialog.showModal();
  }
  pasteDialog.close();
  replace({ table: cell ? pastedAt(answer, cell) : newTable(answer) });
}

byId("paste").onclick = () => {
  pasted.value = csv(state.table);
  pasteDialog.showModal();
  pasted.select();
};
byId("use-pasted").onclick = () => read(new Blob([pasted.value, "\n"]));
byId("close-pasted").onclick = () => pasteDialog.close();
byId("close-read").onclick = () => readDialog.close();
byId("no-data").onclick = () => {
  pasteDialog.close();
  replace({ table: { names: state.table.names, rows: [] } });
};
byId("cells").onpaste = (event) => {
  const text = event.clipboardData?.getData("text") ?? "";
  if (!/[\r\n\t]/.test(text.trimEnd())) return;
  event.preventDefault();
  read(new Blob([text]), currentCell());
};
byId("open").onclick = () => chooser.click();
chooser.onchange = () => {
  const file = chooser.files?.[0];
  chooser.value = ""; // So that the same file can be opened again.
  if (file) read(file);
};
byId("save").onclick = () => download("table.csv", csv(state.table));
