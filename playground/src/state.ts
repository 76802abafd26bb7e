// All that the user has chosen, and how the address holds it.

export interface Table {
  names: string[];
  rows: string[][];
}

export const VIEWS = ["lesson", "exercise", "code"];
const LONGEST_TABLE = 4000; // In characters. Mail and chat programs cut much longer links.
const CHOICES = { view: "lesson", route: "", steps: "", seed: "1", target: "numpy" };

export const state = { model: "", table: { names: [], rows: [] } as Table, ...CHOICES };

const listeners: (() => void)[] = [];
export const onChange = (listener: () => void) => listeners.push(listener);

export function change(changes: Partial<typeof state> = {}) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

/** Puts the state in the address, and beside it the table, which may be too long for that. Reload keeps both. */
export const remember = () => history.replaceState({ table: state.table }, "", address().url);

/** For a change that discards the table. The browser's Back undoes it. */
export function replace(changes: Partial<typeof state>) {
  remember();
  history.pushState(history.state, "");
  change(changes);
}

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

/** From "x,y;1,2;3,4". Every row gets one cell for each name. */
export function tableFrom(text: string): Table {
  const [names = [], ...rows] = (text || "x,y").split(";").map((row) => row.split(",").map(decoded));
  return { names, rows: rows.map((row) => names.map((_, column) => row[column] ?? "")) };
}

export function address() {
  const table = [state.table.names, ...state.table.rows].map((row) => row.map(encoded).join(",")).join(";");
  const holdsTable = table.length <= LONGEST_TABLE;
  const parts = [`model=${encoded(state.model)}`, ...(holdsTable ? [`table=${table}`] : [])];
  for (const key of Object.keys(CHOICES) as (keyof typeof CHOICES)[]) {
    if (state[key] !== CHOICES[key]) parts.push(`${key}=${encoded(state[key])}`);
  }
  return { url: new URL(`#${parts.join("&")}`, location.href).href, holdsTable };
}

/** Nothing, if the address names no model and is new to the page. */
export function stateFromAddress(): typeof state | undefined {
  const part = (key: string) => location.hash.match(`[#&]${key}=([^&]*)`)?.[1] ?? "";
  const choice = (key: keyof typeof CHOICES, pattern: string) => part(key).match(`^(${pattern})$`)?.[0] ?? CHOICES[key];
  if (!part("model") && !history.state) return undefined;
  return {
    model: decoded(part("model")),
    table: structuredClone(history.state?.table) ?? tableFrom(part("table")),
    view: choice("view", VIEWS.join("|")),
    route: choice("route", "[a-z-]+"),
    steps: choice("steps", "[1-9]\\d?"),
    seed: choice("seed", "\\d{1,6}"),
    target: choice("target", "[a-z]+"),
  };
}
