// A mistake, with a button for each way past it.

import type { Choice, Mistake } from "./answers";
import { byId, element } from "./dom";
import { retry } from "./refresh";

/** With no mistake, it clears the last one. Unless told otherwise, a button changes the state. */
export function showMistake(id: string, mistake?: Mistake, follow: (change: object) => void = retry) {
  const button = ({ label, purpose = "", change }: Choice) =>
    element("div", { className: "choice" }, element("button", { onclick: () => follow(change) }, label), ` ${purpose}`);
  const parts = mistake ? [element("p", {}, mistake.mistake), ...(mistake.choices ?? []).map(button)] : [];
  byId(id).replaceChildren(...parts);
}
