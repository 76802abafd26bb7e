// Draws a scene on the canvas. d3 gives the scales and their ticks.

import { scaleLinear } from "d3-scale";
import type { Column, Scene } from "./answers";
import { byId } from "./dom";

export const canvas = byId<HTMLCanvasElement>("plot");
export const [across, up] = [scaleLinear(), scaleLinear()];
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
const CROWD = 150; // With more points than this, the marks are small and plain.

/** A gap in the data has no place. */
const xAt = (value: number | null | undefined) => across(value ?? NaN) ?? NaN;
const yAt = (value: number | null | undefined) => up(value ?? NaN) ?? NaN;
export const placeOf = (scene: Scene, row: number) => [xAt(scene.x[row]), yAt(scene.y[row])] as const;

/** With `onlyIfOutside`, the axes keep still for as long as they hold every point. */
export function frame({ x, y, fitted }: Scene, onlyIfOutside = false) {
  const fit = (scale: typeof across, column: Column, share: number) => {
    const values = column.filter((value) => value !== null);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const [start = 0, end = 0] = scale.domain();
    const room = share * (high - low || Math.abs(high) || 1);
    if (!onlyIfOutside || low < start || high > end) scale.domain([low - room, high + room]);
  };
  fit(across, x, 1 / 8);
  fit(up, [...y, ...fitted], 1 / 5);
}

export function draw(scene: Scene, { chosen = -1, isFitted = true, withSquares = true }) {
  const style = getComputedStyle(canvas);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const em = Number.parseFloat(style.fontSize);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `${em}px ${style.fontFamily}`;
  drawAxes(scene, width, height, em, colour);
  const isCrowded = scene.y.length > CROWD;
  if (isFitted) {
    drawResiduals(scene, colour("square"), withSquares, isCrowded);
    drawCurves(scene, colour("accent"), em);
  }
  pen.fillStyle = pen.strokeStyle = colour("ink");
  for (const row of scene.y.keys()) {
    const [x, y] = placeOf(scene, row);
    if (isCrowded) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
    else circle(x, y, (scene.y.length > 30 ? 0.22 : 0.42) * em, "fill");
    if (row === chosen) circle(x, y, 0.85 * em, "stroke");
  }
}

function circle(x: number, y: number, radius: number, paint: "fill" | "stroke") {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen[paint]();
}

function ticksOf(scale: typeof across, count: number) {
  const [ticks, format] = [scale.ticks(count), scale.tickFormat(count, "f")];
  const isLong = ticks.some((tick) => format(tick).length > 10);
  return ticks.map((tick) => [tick, isLong ? scale.tickFormat(count, "~e")(tick) : format(tick)] as const);
}

/** Sets the scales' ranges, and leaves the pen clipped to them. */
function drawAxes(scene: Scene, width: number, height: number, em: number, colour: (name: string) => string) {
  const yTicks = ticksOf(up, height / (5 * em));
  const left = 2.4 * em + Math.max(0, ...yTicks.map(([, label]) => pen.measureText(label).width));
  const [top, right, bottom] = [em / 2, width - em / 2, height - 3.2 * em];
  across.range([left, right]);
  up.range([bottom, top]);
  pen.fillStyle = colour("rule");
  const xTicks = ticksOf(across, width / (8 * em));
  for (const [tick] of xTicks) pen.fillRect(Math.round(across(tick)), top, 1, bottom - top);
  for (const [tick] of yTicks) pen.fillRect(left, Math.round(up(tick)), right - left, 1);
  pen.fillStyle = colour("quiet");
  pen.fillRect(left, top, 1, bottom - top);
  pen.fillRect(left, bottom, right - left, 1);
  [pen.textAlign, pen.textBaseline] = ["right", "middle"];
  for (const [tick, label] of yTicks) pen.fillText(label, left - em / 2, up(tick));
  pen.textAlign = "center";
  for (const [tick, label] of xTicks) pen.fillText(label, across(tick), bottom + em);
  pen.fillStyle = colour("ink");
  pen.fillText(scene.xLabel, (left + right) / 2, bottom + 2.4 * em);
  pen.rotate(-Math.PI / 2);
  pen.fillText(scene.yLabel, -(top + bottom) / 2, 0.8 * em);
  pen.rotate(Math.PI / 2);
  pen.rect(left, top, right - left, bottom - top);
  pen.clip();
}

/** A square's side is its residual on the screen, so the areas are in proportion to the terms of S_r. */
function drawResiduals(scene: Scene, colour: string, withSquares: boolean, isCrowded: boolean) {
  pen.fillStyle = pen.strokeStyle = colour;
  for (const row of scene.y.keys()) {
    const [x, y] = placeOf(scene, row);
    const side = yAt(scene.fitted[row]) - y;
    if (withSquares) {
      pen.globalAlpha = isCrowded ? 0.04 : 0.25;
      pen.fillRect(x, y, -side, side);
    }
    pen.globalAlpha = isCrowded ? 0.5 : 1;
    if (withSquares && !isCrowded) pen.strokeRect(x, y, -side, side);
    const thickness = isCrowded ? 1 : 3;
    pen.fillRect(x - thickness / 2, y, thickness, side);
  }
  pen.globalAlpha = 1;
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
  for (const [row, value] of scene.curves.length ? [] : scene.fitted.entries()) {
    pen.fillRect(xAt(scene.x[row]) - 0.7 * em, yAt(value) - em / 10, 1.4 * em, em / 5);
  }
  pen.lineWidth = 2;
}
