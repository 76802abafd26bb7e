// The table's cells, a page of rows at a time, and the buttons that add and delete.

import { byId, element, say } from "./dom";
import { change, onChange, state } from "./state";
import { type Cell, HEADER, withCell, withColumn, withoutColumn, withoutRow, withRow } from "./table";

const PAGE = 50;
const WIDTH = { least: 3, most: 14, padding: 1.2 }; // Of a cell, in characters. A wider one would crowd out the plot.
// Such as 4,5 and 0,125. A comma that could part thousands is asked about instead.
const SURELY_DECIMAL = /^[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))$/;
const grid = byId<HTMLTableElement>("cells");
let first = 0;
let shape = "";
/** The cell that last had the caret. Deleting forgets it, so a second click deletes nothing. */
let current: Cell | undefined;
let wrong: { row: number; name: string } | undefined;

const lineOf = (row: number) => grid.rows[row === HEADER ? 0 : row - first + 1];
const inputAt = ([row, column]: Cell) => lineOf(row)?.querySelectorAll("input")[column];
const shownRows = () => state.table.rows.slice(first, first + PAGE).map((_, k) => first + k);
const startOfPage = (row: number) => PAGE * Math.floor(Math.max(row, 0) / PAGE);

export const currentCell = () => current;

function goTo([row, column]: Cell) {
  if (row !== HEADER) turnTo(row);
  inputAt([row, column])?.focus();
  inputAt([row, column])?.select();
}

function addRow() {
  change({ table: withRow(state.table) });
  goTo([state.table.rows.length - 1, 0]);
}

function onKey(event: KeyboardEvent, [row, column]: Cell) {
  const step = { ArrowUp: -1, ArrowDown: 1, Enter: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const next = (row === HEADER ? first - 1 : row) + step;
  if (next < state.table.rows.length) goTo([Math.max(next, HEADER), column]);
  else if (event.key === "Enter" && state.table.rows[row]?.join("") !== "") addRow();
}

function field(cell: Cell) {
  const input = element("input", { spellcheck: false, autocapitalize: "off", autocomplete: "off" });
  const write = (text: string) => change({ table: withCell(state.table, cell, text) }, `cell ${cell}`);
  input.oninput = () => write(input.value);
  input.onchange = () => {
    if (SURELY_DECIMAL.test(input.value)) write(input.value.replace(",", "."));
  };
  input.onkeydown = (event) => onKey(event, cell);
  input.onfocus = () => {
    current = cell;
    draw();
  };
  return element(cell[0] === HEADER ? "th" : "td", {}, input);
}

function line(row: number) {
  const number = row === HEADER ? element("th", {}) : element("td", { className: "quiet" }, String(row + 1));
  return element("tr", {}, number, ...state.table.names.map((_, column) => field([row, column])));
}

/** New fields only where the old ones cannot serve, since they would take the caret from the one being typed in. */
function layOut(rows: number[]) {
  const wanted = `${first} ${rows.length} ${state.table.names.length}`;
  if (shape === wanted) return;
  shape = wanted;
  const focused = grid.contains(document.activeElement) ? current : undefined;
  current = undefined;
  grid.replaceChildren(...[HEADER, ...rows].map(line));
  if (focused) inputAt(focused)?.focus();
}

function fill(input: HTMLInputElement, [row, column]: Cell) {
  const { names, rows } = state.table;
  const text = (rows[row] ?? names)[column] ?? "";
  if (input.value !== text || !input.style.width) {
    input.value = text;
    input.style.width = `${Math.min(Math.max(text.length, WIDTH.least), WIDTH.most) + WIDTH.padding}ch`;
  }
  input.ariaLabel = row === HEADER ? `Name of column ${column + 1}` : `${names[column]}, row ${row + 1}`;
  const isWrong = wrong?.row === row && [names[column]?.trim(), ""].includes(wrong.name);
  input.ariaInvalid = isWrong ? "true" : null;
  input.classList.toggle("current", current?.[0] === row && current[1] === column);
}

function draw() {
  const { names, rows, reading, notes } = state.table;
  first = Math.min(first, startOfPage(rows.length - 1));
  const page = shownRows();
  layOut(page);
  for (const row of [HEADER, ...page]) {
    for (const [column, input] of lineOf(row)?.querySelectorAll("input").entries() ?? []) fill(input, [row, column]);
  }
  byId("pages").hidden = rows.length <= PAGE;
  say("shown-rows", `${first + 1}–${first + page.length} of ${rows.length}`);
  byId<HTMLButtonElement>("delete-row").disabled = !current || current[0] === HEADER;
  byId<HTMLButtonElement>("delete-column").disabled = !current || names.length < 2;
  byId("show-wrong").hidden = !wrong || page.includes(wrong.row);
  byId("answered").hidden = !reading?.length;
  say("table-notes", notes?.join(" ") ?? "");
}

function turnTo(row: number) {
  first = startOfPage(row);
  draw();
}

/** The page does not turn to it, since the user may be typing on this one. No name marks the whole row. */
export function markCell(row: number | null | undefined, name: string | null | undefined) {
  wrong = typeof row === "number" ? { row, name: name ?? "" } : undefined;
  draw();
}

onChange(draw);
byId("earlier-rows").onclick = () => turnTo(first - PAGE);
byId("later-rows").onclick = () => turnTo(first + PAGE);
byId("show-wrong").onclick = () => wrong && goTo([wrong.row, Math.max(state.table.names.indexOf(wrong.name), 0)]);
byId("ask-again").onclick = () => change({ table: { ...state.table, reading: [] } });
byId("add-row").onclick = addRow;
byId("add-column").onclick = () => {
  change({ table: withColumn(state.table) });
  goTo([HEADER, state.table.names.length - 1]);
};

function onDelete(id: string, without: (cell: Cell) => typeof state.table) {
  byId(id).onclick = () => {
    const cell = current;
    current = undefined;
    if (cell) change({ table: without(cell) });
  };
}
onDelete("delete-row", ([row]) => withoutRow(state.table, row));
onDelete("delete-column", ([, column]) => withoutColumn(state.table, column));
