// Moving, adding and deleting points, by pointer or by keys.

import { byId, say } from "./dom";
import type { Picture } from "./picture";
import { across, canvas, draw, frame, placeOf, up } from "./plot";
import { hold } from "./refresh";
import { showNumbers } from "./results";
import { change } from "./state";

const REACH = 22; // In pixels: about half a fingertip.
const SLACK = 4; // A press that strays less than this only chooses the point.
const KEY_STEP = 6;
const squares = byId<HTMLInputElement>("squares");
let picture: Picture | undefined;
let chosen = -1;
let grip: [number, number] | undefined; // During a drag, from the pointer to the point.
let pressed: [number, number] | undefined; // Where, until the pointer has left that place.
let wasOnPoint = false;

export const isDragging = () => grip !== undefined;

export function showPicture(next: Picture) {
  const labels = ({ scene }: Picture) => `${scene.xLabel} ${scene.yLabel}`;
  const hasSamePoints = picture?.isEditable === true && labels(picture) === labels(next);
  picture = next;
  frame(next.scene, hasSamePoints);
  if (!hasSamePoints) [chosen, grip] = [-1, undefined];
  const when = next.followsAtOnce ? "Drag a point" : "Drag a point and drop it";
  if (chosen < 0) say("hint", `${when}, or click to add one.`);
  redraw();
}

function redraw() {
  if (!picture) return;
  byId<HTMLButtonElement>("delete-point").disabled = chosen < 0;
  draw(picture.scene, { chosen, isFitted: picture.numbers !== undefined, withSquares: squares.checked });
  showNumbers(picture.numbers);
}

function editable() {
  if (picture?.isEditable === false) say("hint", "This is the last good fit. The table has changed since.");
  return picture?.isEditable ? picture : undefined;
}

/** To a place on the canvas, within the axes. A coordinate that is left out keeps its value. */
function moveChosen(x: number | undefined, y: number | undefined) {
  const value = (scale: typeof up, pixel?: number) => pixel && scale.copy().clamp(true).invert(pixel);
  const step = (scale: typeof up) => Math.abs(scale.invert(KEY_STEP) - scale.invert(0));
  picture?.move(chosen, [value(across, x), value(up, y)], [step(across), step(up)]);
  redraw();
}

function nearest(x: number, y: number) {
  let best = { row: -1, distance: Infinity };
  for (const row of picture?.rows() ?? []) {
    const [pointX, pointY] = placeOf((picture as Picture).scene, row);
    const distance = Math.hypot(pointX - x, pointY - y);
    if (distance < best.distance) best = { row, distance };
  }
  return best;
}

function add(x = canvas.clientWidth / 2, y = canvas.clientHeight / 3) {
  const [edited, { row }] = [editable(), nearest(x, y)];
  if (!edited || row < 0) return;
  chosen = edited.duplicate(row);
  moveChosen(x, y);
  change();
}

function deleteChosen() {
  const edited = editable();
  if (!edited || chosen < 0 || edited.rows().length < 2) return;
  edited.delete(chosen);
  chosen = -1;
  redraw();
  change();
}

function chooseNeighbour({ scene }: Picture, rows: number[], direction: number) {
  rows.sort((a, b) => direction * ((scene.x[a] ?? 0) - (scene.x[b] ?? 0) || a - b));
  chosen = rows[(rows.indexOf(chosen) + 1) % rows.length] ?? -1;
  redraw();
}

canvas.onpointerdown = ({ offsetX, offsetY, pointerId, button }) => {
  const { row, distance } = nearest(offsetX, offsetY);
  wasOnPoint = distance <= REACH;
  if (button || !wasOnPoint || !picture || !editable()) return;
  const [x, y] = placeOf(picture.scene, row);
  [chosen, grip] = [row, [x - offsetX, y - offsetY]];
  pressed = [offsetX, offsetY];
  canvas.setPointerCapture(pointerId);
  hold(true);
  redraw();
};

canvas.onpointermove = ({ offsetX, offsetY }) => {
  if (grip && pressed && Math.hypot(offsetX - pressed[0], offsetY - pressed[1]) < SLACK) return;
  pressed = undefined;
  if (grip) moveChosen(offsetX + grip[0], offsetY + grip[1]);
  else canvas.classList.toggle("on-point", nearest(offsetX, offsetY).distance <= REACH);
};

canvas.onlostpointercapture = () => {
  grip = undefined;
  change();
};

canvas.onclick = ({ offsetX, offsetY }) => {
  if (!wasOnPoint && offsetX > (across.range()[0] ?? 0) && offsetY < (up.range()[0] ?? 0)) add(offsetX, offsetY);
};

// A finger on a point drags it. Anywhere else, it scrolls the page.
canvas.addEventListener("touchstart", (event) => grip && event.preventDefault(), { passive: false });

canvas.onkeydown = (event) => {
  const edited = editable();
  if (!edited || event.altKey || event.ctrlKey || event.metaKey) return;
  const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === "Enter") add();
  else if (event.key === "Delete" || event.key === "Backspace") deleteChosen();
  else if (!right && !down) return;
  else if (chosen < 0 || (right && !event.shiftKey)) chooseNeighbour(edited, edited.rows(), right ?? 1);
  else {
    const [x, y] = placeOf(edited.scene, chosen);
    moveChosen(right && x + right * KEY_STEP, down && y + down * KEY_STEP);
    change();
  }
  event.preventDefault();
  const { x, y } = edited.scene;
  if (chosen >= 0) say("hint", `Row ${chosen + 1} is at ${x[chosen]}, ${Number(y[chosen]?.toPrecision(6))}.`);
};

byId("add-point").onclick = () => add();
byId("delete-point").onclick = deleteChosen;
squares.onchange = redraw;
new ResizeObserver(redraw).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
