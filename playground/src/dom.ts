// Small helpers for the document.

export const byId = <Kind extends HTMLElement = HTMLElement>(id: string) => document.getElementById(id) as Kind;

/** Strings among the children become text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: NoInfer<Partial<HTMLElementTagNameMap[Tag]>>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(id: string, text: string) {
  // Writing the same text again would make a screen reader repeat it.
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** The only door for markup. lsqsym has escaped every name in it, and the page's policy would run none of it. */
export function typeset(place: Element, html: string) {
  place.innerHTML = html;
}

export async function base64Of(file: Blob) {
  return btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
}

export function download(name: string, text: string) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The button says what came of it. */
export function copyOnClick(id: string, content: () => { text: string; done: string }) {
  const label = byId(id).textContent;
  byId(id).onclick = async () => {
    const { text, done } = content();
    try {
      await navigator.clipboard.writeText(text);
      say(id, done);
    } catch {
      say(id, "The browser would not copy");
    }
    setTimeout(() => say(id, label), 2500);
  };
}

export const scriptUrl = (source: string) => URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
