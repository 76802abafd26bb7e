// The state in the page's address, for a link, and in the browser's history, for a reload.

import { CHOICES, change, type State, state, VIEWS } from "./state";
import { type Table, WEIGHTINGS } from "./table";

const LONGEST_TABLE = 4000; // In characters. Mail and chat programs cut much longer links.
const PATTERNS: typeof CHOICES = {
  view: VIEWS.join("|"),
  route: "[a-z-]+",
  properties: "on",
  steps: "[1-9]\\d?",
  equation: "\\d{1,3}",
  seed: "\\d{1,6}",
  target: "[a-z]+",
};
const KEYS = Object.keys(CHOICES) as (keyof typeof CHOICES)[];

// Chat programs take a closing bracket or a star for their own markup.
const encoded = (text: string) =>
  encodeURIComponent(text.toWellFormed()).replace(/[()*']/g, (each) => `%${each.charCodeAt(0).toString(16)}`);

function decoded(text: string) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const gridText = (rows: string[][]) => rows.map((row) => row.map(encoded).join(",")).join(";");
const gridFrom = (text: string) => (text ? text.split(";").map((row) => row.split(",").map(decoded)) : []);

/** `rows` and `end` show whoever opens the link whether the table has arrived whole. */
export function address() {
  const { names, rows, weighting, reading } = state.table;
  const parts = [`model=${encoded(state.model)}`];
  for (const key of KEYS) if (state[key] !== CHOICES[key]) parts.push(`${key}=${encoded(state[key])}`);
  if (weighting) parts.push(`${weighting.kind}=${encoded(names[weighting.column] ?? "")}`);
  if (reading?.length) parts.push(`reading=${gridText(reading)}`);
  const table = gridText([names, ...rows]);
  const holdsTable = table.length <= LONGEST_TABLE;
  parts.push(`rows=${rows.length}`, `table=${holdsTable ? table : gridText([names])}`, "end");
  return { url: new URL(`#${parts.join("&")}`, location.href).href, holdsTable };
}

/** The history also takes what the address leaves out: a long table, and a student's answers. */
export const remember = () => history.replaceState({ table: state.table, attempts: state.attempts }, "", address().url);

/** For a change that discards the table. The browser's Back undoes it too. */
export function replace(changes: Partial<State>) {
  remember();
  history.pushState(history.state, "");
  change(changes);
}

/** From parts such as table: "x,y;1,2;3,4" and sigma: "s". Every row gets one cell for each name. */
export function tableFrom(parts: Record<string, string | undefined>): Table {
  const [names = ["x", "y"], ...cells] = gridFrom(parts.table ?? "");
  const rows = cells.map((row) => names.map((_, column) => row[column] ?? ""));
  const kind = WEIGHTINGS.find((each) => parts[each]);
  const column = kind ? names.indexOf(decoded(parts[kind] ?? "")) : -1;
  const weighting = kind && column >= 0 ? { kind, column } : null;
  const reading = gridFrom(parts.reading ?? "").filter((answer) => answer.length === 2);
  return { names, rows, weighting, reading };
}

/** Part of a table would give another fit, so a link that was cut short gives no rows at all. */
function linkedTable(parts: Record<string, string | undefined>): Table {
  const table = tableFrom(parts);
  const isCut = "rows" in parts && !("end" in parts);
  if ("table" in parts && !isCut && table.rows.length >= Number(parts.rows ?? 0)) return table;
  const cause = isCut ? "This link was cut short, so its table is missing." : "This link came without its table.";
  return { ...table, rows: [], notes: [`${cause} Ask its sender for the data, and paste or open it here.`] };
}

/** Nothing, if the address names no model and is new to the page. */
export function stateFromAddress(): State | undefined {
  const pairs = location.hash.slice(1).split("&");
  const parts: Record<string, string> = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/, 2)));
  if (!parts.model && !history.state) return undefined;
  const choices = { ...CHOICES };
  for (const key of KEYS) choices[key] = parts[key]?.match(`^(${PATTERNS[key]})$`)?.[0] ?? CHOICES[key];
  return {
    model: decoded(parts.model ?? ""),
    table: history.state?.table ?? linkedTable(parts),
    attempts: { ...history.state?.attempts, ...state.attempts },
    ...choices,
  };
}
