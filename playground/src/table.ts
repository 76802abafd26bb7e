// The table of data. An edit gives a new table and leaves the old one whole, for undo.

export interface Table {
  readonly names: string[];
  readonly rows: string[][];
  readonly weighting?: { kind: "sigma" | "weights"; column: number } | null;
  /** The user's answers to lsqsym's questions about these cells, each as an option and its value. */
  readonly reading?: string[][];
  /** What did not arrive with it, such as a file's comments. */
  readonly notes?: string[];
}

/** The header is row -1. */
export type Cell = [row: number, column: number];
export const HEADER = -1;

const isBlank = (row: string[]) => row.every((cell) => !cell.trim());

export function withCell(table: Table, [row, column]: Cell, text: string): Table {
  if (row === HEADER) return { ...table, names: table.names.with(column, text) };
  return { ...table, rows: table.rows.with(row, (table.rows[row] ?? []).with(column, text)) };
}

export function withRow(table: Table, cells = table.names.map(() => "")): Table {
  return { ...table, rows: [...table.rows, cells] };
}

/** An answer that keeps some rows names them by their numbers, which now change. So that question is asked again. */
export function withoutRow(table: Table, row: number): Table {
  const reading = table.reading?.filter(([option]) => option !== "keep") ?? [];
  return { ...table, rows: table.rows.toSpliced(row, 1), reading };
}

export function withColumn(table: Table): Table {
  let number = table.names.length + 1;
  while (table.names.includes(`column${number}`)) number++;
  return { ...table, names: [...table.names, `column${number}`], rows: table.rows.map((row) => [...row, ""]) };
}

export function withoutColumn(table: Table, column: number): Table {
  let { weighting = null } = table;
  if (weighting?.column === column) weighting = null;
  if (weighting && weighting.column > column) weighting = { ...weighting, column: weighting.column - 1 };
  const rows = table.rows.map((row) => row.toSpliced(column, 1));
  return { ...table, names: table.names.toSpliced(column, 1), rows, weighting };
}

/** As in a spreadsheet, the block goes over the cells from this one on, and the table grows to hold it. */
export function withBlock(table: Table, block: string[][], [top, left]: Cell): Table {
  let wide = table;
  while (wide.names.length < left + (block[0]?.length ?? 0)) wide = withColumn(wide);
  const rows = [...wide.rows];
  for (const [k, cells] of block.entries()) {
    const row = rows[top + k] ?? wide.names.map(() => "");
    rows[top + k] = row.toSpliced(left, cells.length, ...cells);
  }
  return { ...wide, rows };
}

/** The block replaces these columns from top to bottom, so that no cell of the old ones is fitted with the new. */
export function withColumns(table: Table, block: string[][], left: number, names: string[] = []): Table {
  const blanks = table.rows.slice(block.length).map(() => block[0]?.map(() => "") ?? []);
  const pasted = withBlock(table, [...block, ...blanks], [0, left]);
  const rows = pasted.rows.slice(0, pasted.rows.findLastIndex((row) => !isBlank(row)) + 1);
  return { ...pasted, names: pasted.names.toSpliced(left, names.length, ...names), rows, reading: [] };
}

export function csv({ names, rows }: Table) {
  const quoted = (cell: string) => (/[",\n]|^#/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return [names, ...rows].map((row) => `${row.map(quoted).join(",")}\n`).join("");
}
