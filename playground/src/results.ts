// The fit's numbers.

import type { Answers, Numbers } from "./answers";
import { byId, element, say } from "./dom";

const ROUNDING_OF_R2 = 1e-12; // It is 1 less a ratio of two sums, each with the rounding of its rows.
let fit: Answers["fit"] | undefined;

/** A value below the `floor` is zero, but for rounding. */
function shown(given: number | null | undefined, figures: number, floor: number) {
  if (typeof given !== "number" || !Number.isFinite(given)) return "undefined";
  if (Math.abs(given) <= floor) return "0";
  const isPlain = Math.abs(given) >= 1e-4 && Math.abs(given) < 10 ** figures;
  return (isPlain ? given.toPrecision(figures) : given.toExponential(figures - 1)).replaceAll("-", "−");
}

/** With no fit, no numbers are shown either. */
export function showWords(answer: Answers["fit"] | undefined) {
  fit = answer;
  byId("results").hidden = !answer;
  say("roles", answer?.roles ?? "");
  say("notes", answer?.notes.join(" ") ?? "");
  say("fit-command", answer?.command ?? "");
}

export function showNumbers(numbers: Numbers | undefined) {
  if (!fit) return;
  const { noise, unit } = fit.errors;
  const row = (name: string, k: number) => {
    const floor = noise * (unit[k] ?? 0);
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      element("td", {}, shown(numbers?.coefficients[k], 6, floor)),
      element("td", {}, shown(numbers?.standardErrors[k], 3, floor)),
    );
  };
  byId("estimates").replaceChildren(...fit.names.map(row));
  say("s-r", shown(numbers?.sR, 6, noise ** 2));
  say("r2", shown(numbers?.r2, 6, ROUNDING_OF_R2));
  say("n", String(numbers?.n ?? ""));
}
