// The table of data. An edit gives a new table and leaves the old one whole, for undo.

export const WEIGHTINGS = ["sigma", "weights"] as const;

export interface Table {
  readonly names: string[];
  readonly rows: string[][];
  readonly weighting?: { kind: (typeof WEIGHTINGS)[number]; column: number } | null;
  /** The user's answers to lsqsym's questions about these cells, each as an option and its value. */
  readonly reading?: string[][];
  /** What did not arrive with it, such as a file's comments. */
  readonly notes?: string[];
}

/** The header is row -1. */
export type Cell = [row: number, column: number];
export const HEADER = -1;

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

export function csv({ names, rows }: Table) {
  const quoted = (cell: string) => (/[",\n]|^#/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return [names, ...rows].map((row) => `${row.map(quoted).join(",")}\n`).join("");
}
