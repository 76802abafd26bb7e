// The fit's numbers.

import type { Answers, Numbers } from "./answers";
import { byId, element, say } from "./dom";

let names: string[] = [];

function shown(value: number | null | undefined, figures: number) {
  if (typeof value !== "number" || !Number.isFinite(value)) return "undefined";
  const isPlain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 10 ** figures);
  return (isPlain ? value.toPrecision(figures) : value.toExponential(figures - 1)).replaceAll("-", "−");
}

export function showWords(answer: Answers["fit"]) {
  names = answer.names;
  say("roles", answer.roles);
  say("notes", answer.notes.join(" "));
  say("fit-command", answer.command);
}

export function showNumbers(numbers: Numbers | undefined) {
  const row = (name: string, k: number) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      element("td", {}, shown(numbers?.coefficients[k], 6)),
      element("td", {}, shown(numbers?.standardErrors[k], 3)),
    );
  byId("estimates").replaceChildren(...names.map(row));
  say("s-r", shown(numbers?.sR, 6));
  say("r2", shown(numbers?.r2, 6));
  say("n", String(numbers?.n ?? ""));
}
