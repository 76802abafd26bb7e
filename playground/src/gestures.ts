// Moving, adding and deleting points, by pointer or by keys.

import { byId, say } from "./dom";
import type { Picture } from "./picture";
import { across, canvas, draw, frame, placeOf, up } from "./plot";
import { showNumbers } from "./results";
import { change } from "./state";

const REACH = 22; // In pixels: about half a fingertip.
const SLACK = 4; // A press that strays less than this only chooses the point.
const KEY_STEP = 6;
const HOLD = 250; // Milliseconds. A finger that moves sooner is scrolling the page.
const squares = byId<HTMLInputElement>("squares");
const byTouch = matchMedia("(pointer: coarse)");
let picture: Picture | undefined;
let chosen: number | undefined; // A point, as the scene counts them.
let wasOnPoint = false;
let holding: number | undefined; // The timer of a finger that rests on a point.
/** `before` is what shows again if the drag comes to nothing. */
let drag: { before: Picture; start: [number, number]; grip: [number, number]; hasMoved: boolean } | undefined;

export function showPicture(next: Picture) {
  if (drag) {
    drag.before = next;
    return;
  }
  const labels = ({ scene }: Picture) => `${scene.x.label} ${scene.y.label}`;
  const hasSamePoints = picture?.isCurrent === true && labels(picture) === labels(next);
  const row = hasSamePoints ? picture?.scene.rows?.[chosen ?? -1] : undefined;
  const point = next.scene.rows?.indexOf(row ?? -1) ?? -1;
  chosen = point < 0 ? undefined : point;
  picture = next;
  frame(next, hasSamePoints);
  if (chosen === undefined) say("hint", hintFor(next));
  redraw();
}

function hintFor({ canMove, followsAtOnce, scene }: Picture) {
  const press = byTouch.matches ? "tap" : "click";
  if (!canMove) return "These points cannot be moved on the plot.";
  if (!scene.x.at.length) return `To add a point, ${press} the plot.`;
  const how = byTouch.matches ? "Hold a point and drag it" : `Drag a point${followsAtOnce ? "" : " and drop it"}`;
  return `${how}, or ${press} to add one.`;
}

function redraw() {
  if (!picture) return;
  byId<HTMLButtonElement>("add-point").disabled = !picture.canMove;
  byId<HTMLButtonElement>("delete-point").disabled = chosen === undefined;
  draw(picture, chosen, squares.checked);
  showNumbers(picture.numbers);
}

function editable() {
  if (picture?.isCurrent === false) say("hint", "This is the last good fit. The table has changed since.");
  return picture?.isCurrent && picture.canMove ? picture : undefined;
}

/** To a place on the canvas, within the axes. A coordinate that is left out keeps its value. */
function moveChosen(x: number | undefined, y: number | undefined) {
  const value = (scale: typeof up, pixel?: number) =>
    pixel === undefined ? undefined : scale.copy().clamp(true).invert(pixel);
  const step = (scale: typeof up) => Math.abs(scale.invert(KEY_STEP) - scale.invert(0));
  if (chosen !== undefined) picture?.move(chosen, [value(across, x), value(up, y)], [step(across), step(up)]);
  redraw();
}

function nearest(x: number, y: number) {
  let best: { point?: number; distance: number } = { distance: Infinity };
  for (const point of picture?.scene.x.at.keys() ?? []) {
    const [pointX, pointY] = placeOf((picture as Picture).scene, point);
    const distance = Math.hypot(pointX - x, pointY - y);
    if (distance < best.distance) best = { point, distance };
  }
  return best;
}

function add(x = canvas.clientWidth / 2, y = canvas.clientHeight / 3) {
  const edited = editable();
  if (!edited) return;
  chosen = edited.add(nearest(x, y).point);
  moveChosen(x, y);
  change({ table: edited.table });
}

function deleteChosen() {
  const edited = editable();
  if (!edited || chosen === undefined) return;
  edited.delete(chosen);
  chosen = undefined;
  redraw();
  change({ table: edited.table });
}

function chooseNeighbour({ scene: { x } }: Picture, direction: number) {
  const points = [...x.at.keys()].sort((a, b) => direction * ((x.at[a] ?? 0) - (x.at[b] ?? 0) || a - b));
  chosen = points[(points.indexOf(chosen ?? -1) + 1) % points.length];
  redraw();
}

function pickUp(point: number, start: [number, number], pointerId: number) {
  const before = editable();
  if (!before) return;
  const [x, y] = placeOf(before.scene, point);
  drag = { before, start, grip: [x - start[0], y - start[1]], hasMoved: false };
  picture = before.copy();
  chosen = point;
  canvas.setPointerCapture(pointerId);
  redraw();
}

function endDrag(isKept: boolean) {
  clearTimeout(holding);
  if (!(drag && picture)) return;
  const { before, hasMoved } = drag;
  drag = undefined;
  if (isKept && hasMoved && before.isCurrent) return change({ table: picture.table });
  picture = before;
  redraw();
}

canvas.onpointerdown = ({ offsetX, offsetY, pointerId, pointerType, button, isPrimary }) => {
  if (!isPrimary) return endDrag(false); // A second finger is zooming.
  const { point, distance } = nearest(offsetX, offsetY);
  wasOnPoint = distance <= REACH;
  if (button || !wasOnPoint || point === undefined) return;
  const start = () => pickUp(point, [offsetX, offsetY], pointerId);
  if (pointerType === "mouse") start();
  else holding = setTimeout(start, HOLD);
};

canvas.onpointermove = ({ offsetX, offsetY }) => {
  if (!drag) return canvas.classList.toggle("on-point", nearest(offsetX, offsetY).distance <= REACH);
  drag.hasMoved ||= Math.hypot(offsetX - drag.start[0], offsetY - drag.start[1]) >= SLACK;
  if (drag.hasMoved) moveChosen(offsetX + drag.grip[0], offsetY + drag.grip[1]);
};

canvas.onpointerup = () => endDrag(true);
canvas.onpointercancel = () => endDrag(false); // The browser has taken the touch for a scroll.
document.addEventListener("keydown", ({ key }) => key === "Escape" && endDrag(false));

// Once a point is picked up, the finger neither scrolls the page nor opens a menu.
for (const kind of ["touchmove", "contextmenu"]) {
  canvas.addEventListener(kind, (event) => drag && event.preventDefault(), { passive: false });
}

canvas.onclick = ({ offsetX, offsetY }) => {
  const isInAxes = offsetX > (across.range()[0] ?? 0) && offsetY < (up.range()[0] ?? 0);
  if (!wasOnPoint && isInAxes) return add(offsetX, offsetY);
  const { point, distance } = nearest(offsetX, offsetY);
  if (distance <= REACH && editable()) chosen = point; // A tap is too short to pick it up.
  redraw();
};

canvas.onkeydown = (event) => {
  if (drag || event.altKey || event.ctrlKey || event.metaKey) return;
  const edited = editable();
  if (!edited) return;
  const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === "Enter") add();
  else if (event.key === "Delete" || event.key === "Backspace") deleteChosen();
  else if (!right && !down) return;
  else if (chosen === undefined || (right && !event.shiftKey)) chooseNeighbour(edited, right ?? 1);
  else {
    const [x, y] = placeOf(edited.scene, chosen);
    moveChosen(right && x + right * KEY_STEP, down && y + down * KEY_STEP);
    change({ table: edited.table }, `point ${chosen}`);
  }
  event.preventDefault();
  if (chosen === undefined) return;
  const { x, y, rows } = edited.scene;
  say("hint", `Row ${(rows?.[chosen] ?? 0) + 1} is at ${x.at[chosen]}, ${Number(y.at[chosen]?.toPrecision(6))}.`);
};

byId("add-point").onclick = () => add();
byId("delete-point").onclick = deleteChosen;
squares.onchange = redraw;
new ResizeObserver(redraw).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
