// Draws a picture on the canvas. d3 gives the scales and their ticks.

import { scaleLinear } from "d3-scale";
import type { Column, Scene } from "./answers";
import { byId } from "./dom";
import type { Picture } from "./picture";

type Range = [low: number, high: number];

export const canvas = byId<HTMLCanvasElement>("plot");
export const [across, up] = [scaleLinear(), scaleLinear()];
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
const CROWD = 150; // With more points than this, the marks are small and plain.
const EMPTY: Range = [0, 10];
const framed = { x: EMPTY, y: EMPTY };

/** A gap has no place. */
const xAt = (value: number | null | undefined) => across(value ?? NaN) ?? NaN;
const yAt = (value: number | null | undefined) => up(value ?? NaN) ?? NaN;
export const placeOf = ({ x, y }: Scene, point: number) => [xAt(x.at[point]), yAt(y.at[point])] as const;

/** A circle's residuals point any way, so its axes have one scale, and its error bars go along both. */
const isPlane = (scene: Scene) => scene.x.fitted !== null;
const barOf = ({ weights }: Scene, point: number) => (weights?.[point] ?? NaN) ** -0.5;

/** With `onlyIfOutside`, the axes keep still for as long as they hold every point. */
export function frame({ scene, hasErrorBars }: Picture, onlyIfOutside: boolean) {
  const around = (column: Column, share: number, present: Range): Range => {
    const values = column.filter((value) => value !== null);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    if (onlyIfOutside && low >= present[0] && high <= present[1]) return present;
    const room = share * (high - low || Math.abs(high) || 1);
    return values.length ? [low - room, high + room] : EMPTY;
  };
  const { x, y } = scene;
  const ends = (hasErrorBars ? y.at : []).flatMap((at, point) => [at - barOf(scene, point), at + barOf(scene, point)]);
  framed.x = around([...x.at, ...(x.fitted ?? [])], 1 / 8, framed.x);
  framed.y = around([...y.at, ...(y.fitted ?? []), ...ends], isPlane(scene) || ends.length ? 1 / 8 : 1 / 5, framed.y);
}

export function draw({ scene, numbers, hasErrorBars }: Picture, chosen: number | undefined, withSquares: boolean) {
  const style = getComputedStyle(canvas);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const em = Number.parseFloat(style.fontSize);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  if (!height) return; // An exercise hides the plot.
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `${em}px ${style.fontFamily}`;
  drawAxes(scene, width, height, em, colour);
  const count = scene.x.at.length;
  if (numbers) {
    drawResiduals(scene, colour("square"), withSquares, count > CROWD);
    drawCurves(scene, colour("accent"), em);
  }
  pen.fillStyle = pen.strokeStyle = colour("ink");
  pen.lineWidth = 2;
  for (const point of scene.x.at.keys()) {
    const [x, y] = placeOf(scene, point);
    if (hasErrorBars) drawErrorBar(scene, point, count > CROWD ? 0 : em / 3);
    if (count > CROWD) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
    else circle(x, y, (count > 30 || hasErrorBars ? 0.25 : 0.42) * em, "fill");
    if (point === chosen) circle(x, y, 0.85 * em, "stroke");
  }
}

function circle(x: number, y: number, radius: number, paint: "fill" | "stroke") {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen[paint]();
}

function drawErrorBar(scene: Scene, point: number, cap: number) {
  const [x, y] = placeOf(scene, point);
  const reach = Math.abs(up(barOf(scene, point)) - up(0));
  pen.fillRect(x - 0.75, y - reach, 1.5, 2 * reach);
  if (isPlane(scene)) return pen.fillRect(x - reach, y - 0.75, 2 * reach, 1.5);
  for (const end of [y - reach, y + reach]) pen.fillRect(x - cap, end - 0.75, 2 * cap, 1.5);
}

function ticksOf(scale: typeof across, count: number) {
  const [ticks, format] = [scale.ticks(count), scale.tickFormat(count, "f")];
  const isLong = ticks.some((tick) => format(tick).length > 10);
  return ticks.map((tick) => [tick, isLong ? scale.tickFormat(count, "~e")(tick) : format(tick)] as const);
}

/** Widens one of the framed ranges until a unit is as long on both axes. */
function equalise(width: number, height: number) {
  const unit = Math.max((framed.x[1] - framed.x[0]) / width, (framed.y[1] - framed.y[0]) / height);
  const about = ([low, high]: Range, size: number) => [(low + high - size) / 2, (low + high + size) / 2];
  across.domain(about(framed.x, unit * width));
  up.domain(about(framed.y, unit * height));
}

/** Sets the scales, and leaves the pen clipped to their ranges. */
function drawAxes(scene: Scene, width: number, height: number, em: number, colour: (name: string) => string) {
  across.domain(framed.x);
  up.domain(framed.y);
  const yTicks = () => ticksOf(up, height / (5 * em));
  const left = 2.4 * em + Math.max(0, ...yTicks().map(([, label]) => pen.measureText(label).width));
  const [top, right, bottom] = [em / 2, width - em / 2, height - 3.2 * em];
  across.range([left, right]);
  up.range([bottom, top]);
  if (isPlane(scene)) equalise(right - left, bottom - top);
  pen.fillStyle = colour("rule");
  const xTicks = ticksOf(across, width / (8 * em));
  for (const [tick] of xTicks) pen.fillRect(Math.round(across(tick)), top, 1, bottom - top);
  for (const [tick] of yTicks()) pen.fillRect(left, Math.round(up(tick)), right - left, 1);
  pen.fillStyle = colour("quiet");
  pen.fillRect(left, top, 1, bottom - top);
  pen.fillRect(left, bottom, right - left, 1);
  [pen.textAlign, pen.textBaseline] = ["right", "middle"];
  for (const [tick, label] of yTicks()) pen.fillText(label, left - em / 2, up(tick));
  pen.textAlign = "center";
  for (const [tick, label] of xTicks) {
    if (across(tick) + pen.measureText(label).width / 2 <= width) pen.fillText(label, across(tick), bottom + em);
  }
  pen.fillStyle = colour("ink");
  pen.fillText(scene.x.label, (left + right) / 2, bottom + 2.4 * em);
  pen.rotate(-Math.PI / 2);
  pen.fillText(scene.y.label, -(top + bottom) / 2, 0.8 * em);
  pen.rotate(Math.PI / 2);
  pen.rect(left, top, right - left, bottom - top);
  pen.clip();
}

/** A square stands on its residual, times the root of its share of weight. So the areas go as the terms of S_r. */
function drawResiduals(scene: Scene, colour: string, withSquares: boolean, isCrowded: boolean) {
  const weights = scene.weights ?? scene.x.at.map(() => 1);
  const meanWeight = weights.reduce((sum, each) => sum + each, 0) / weights.length;
  const zoom = devicePixelRatio;
  pen.save();
  pen.fillStyle = pen.strokeStyle = colour;
  for (const [point, weight] of weights.entries()) {
    const [x, y] = placeOf(scene, point);
    const [dx, dy] = [xAt((scene.x.fitted ?? scene.x.at)[point]) - x, yAt(scene.y.fitted?.[point]) - y];
    const length = Math.hypot(dx, dy);
    if (!(length > 0)) continue;
    const side = length * Math.sqrt(weight / meanWeight);
    const [cos, sin] = [(dx / length) * zoom, (dy / length) * zoom];
    pen.setTransform(cos, sin, -sin, cos, x * zoom, y * zoom); // The residual is now the x axis.
    pen.globalAlpha = isCrowded ? 0.04 : 0.25;
    if (withSquares) pen.fillRect(0, 0, side, side);
    pen.globalAlpha = isCrowded ? 0.5 : 1;
    if (withSquares && !isCrowded) pen.strokeRect(0, 0, side, side);
    const thickness = isCrowded ? 1 : 3;
    pen.fillRect(0, -thickness / 2, length, thickness);
  }
  pen.restore();
}

/** Where the model is a surface, a dash marks each fitted value. */
function drawCurves(scene: Scene, colour: string, em: number) {
  pen.fillStyle = pen.strokeStyle = colour;
  [pen.lineWidth, pen.textAlign] = [em / 5, "right"];
  for (const { x, y, label } of scene.curves) {
    pen.beginPath();
    for (const [k, value] of y.entries()) pen[Number.isFinite(y[k - 1]) ? "lineTo" : "moveTo"](xAt(x[k]), yAt(value));
    pen.stroke();
    pen.fillText(label, xAt(x.at(-1)) - em / 2, yAt(y.at(-1)) + 2 * em);
  }
  if (scene.curves.length) return;
  for (const [point, value] of scene.y.fitted?.entries() ?? []) {
    pen.fillRect(xAt(scene.x.at[point]) - 0.7 * em, yAt(value) - em / 10, 1.4 * em, em / 5);
  }
}
