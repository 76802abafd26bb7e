// The table of data, a page of rows at a time.

import { byId, element, say } from "./dom";
import { change, onChange, state } from "./state";

const PAGE = 50;
const grid = byId<HTMLTableElement>("cells");
let first = 0;
let drawn = ""; // Drawing the same cells again would take the caret from the one being typed in.

const content = () => JSON.stringify([first, state.table]);
const inputAt = (row: number, column: number) => grid.rows[row - first + 1]?.querySelectorAll("input")[column];

/** The header is row -1. */
function cell(cells: string[], row: number, column: number) {
  const ariaLabel = row < 0 ? `Name of column ${column + 1}` : `${state.table.names[column]}, row ${row + 1}`;
  const input = element("input", { value: cells[column] ?? "", ariaLabel, spellcheck: false, autocapitalize: "off" });
  input.style.width = `${Math.min(Math.max(input.value.length, 3), 14) + 1.2}ch`;
  input.oninput = () => {
    (state.table.rows[row] ?? state.table.names)[column] = input.value;
    drawn = content();
    change();
  };
  input.onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1, Enter: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    inputAt(Math.max(row, first - 1) + step, column)?.select();
  };
  return element(row < 0 ? "th" : "td", {}, input);
}

function line(cells: string[], row: number) {
  const remove = element("button", { ariaLabel: `Delete row ${row + 1}` }, "×");
  remove.onclick = () => {
    state.table.rows.splice(row, 1);
    change();
    (inputAt(row, 0) ?? byId("add-row")).focus();
  };
  const inputs = cells.map((_, column) => cell(cells, row, column));
  const [number, end] = row < 0 ? ["", ""] : [String(row + 1), remove];
  return element("tr", {}, element("td", { className: "quiet" }, number), ...inputs, element("td", {}, end));
}

/** Turns to the page that has this row. */
function show(row: number) {
  const { names, rows } = state.table;
  first = PAGE * Math.floor(Math.max(0, Math.min(row, rows.length - 1)) / PAGE);
  if (drawn === content()) return;
  drawn = content();
  const page = rows.slice(first, first + PAGE);
  grid.replaceChildren(line(names, -1), ...page.map((cells, k) => line(cells, first + k)));
  byId("pages").hidden = rows.length <= PAGE;
  say("shown-rows", `${first + 1}–${first + page.length} of ${rows.length}`);
}

/** The row and column of a cell's field. The header counts as the first row. */
export function placeOfCell(field: Element): [number, number] {
  const [row = 0, column = 1] = [
    field.closest("tr")?.rowIndex,
    field.closest<HTMLTableCellElement>("td, th")?.cellIndex,
  ];
  return [row && first + row - 1, column - 1];
}

export function markCell(row: number, name: string) {
  for (const input of grid.querySelectorAll("[aria-invalid]")) input.ariaInvalid = null;
  if (row < 0) return;
  show(row);
  const columns = [...state.table.names.keys()].filter((k) => !name || state.table.names[k]?.trim() === name);
  for (const column of columns) inputAt(row, column)?.setAttribute("aria-invalid", "true");
}

onChange(() => show(first));
byId("earlier-rows").onclick = () => show(first - PAGE);
byId("later-rows").onclick = () => show(first + PAGE);
byId("add-row").onclick = () => {
  const row = state.table.rows.push(state.table.names.map(() => "")) - 1;
  show(row);
  change();
  inputAt(row, 0)?.focus();
};
