// The points and the curve as they stand. Between Python's answers, the generated JavaScript keeps them fitted.

import type { Answers, Axis, Numbers, Scene } from "./answers";
import { scriptUrl } from "./dom";
import { state } from "./state";
import { type Table, withCell, withoutRow, withRow } from "./table";

type Fit = (...variablesThenOptions: object[]) => Numbers & { predict(...inputs: number[][]): number[] };
type Inverse = (height: number) => number;

// The module stands in for Python only if each estimate agrees far beyond the figures that are shown.
const SHARE_OF_VALUE = 1e-9;
const SHARE_OF_ERROR = 1e-6;
const modules = new Map<string, Promise<{ fit?: Fit; invert?: Inverse }>>();

function imported(source: string | null | undefined) {
  if (source && !modules.has(source))
    modules.set(
      source,
      import(scriptUrl(source)).catch(() => ({})),
    );
  return modules.get(source ?? "");
}

/** To the power of ten below `step`, so that a dragged point leaves a tidy table. */
const rounded = (value: number, step: number) => {
  const unit = 10 ** Math.floor(Math.log10(step));
  return Number((Math.round(value / unit) * unit).toPrecision(15));
};

/** Its edits change its own `table`. They reach the state only when a gesture is complete. */
export class Picture {
  /** Nothing, while the points cannot be fitted. */
  numbers: Numbers | undefined;
  /** The generated module, once it has agreed with Python's fit. */
  checkedSource: string | undefined;
  private fit: Fit | undefined;
  private invert: Inverse | undefined;

  private constructor(
    readonly scene: Scene,
    public table: Table,
  ) {}

  static async of(scene: Scene, answer?: Answers["fit"]) {
    const picture = new Picture(scene, state.table);
    picture.numbers = answer?.numbers;
    picture.invert = (await imported(scene.invert))?.invert;
    const fit = (await imported(answer?.script))?.fit;
    if (fit && answer?.script && picture.agrees(fit, answer)) {
      picture.fit = fit;
      picture.checkedSource = answer.script;
    }
    return picture;
  }

  copy() {
    const copy = new Picture(structuredClone(this.scene), this.table);
    copy.numbers = this.numbers;
    copy.fit = this.fit;
    copy.invert = this.invert;
    return copy;
  }

  /** After a mistake in the table, the last good picture stays, but its points are no longer the table's rows. */
  get isCurrent() {
    return this.table === state.table;
  }

  get canMove() {
    return Boolean(this.scene.x.moves ?? this.scene.y.moves);
  }

  get followsAtOnce() {
    return this.fit !== undefined;
  }

  get hasErrorBars() {
    return this.table.weighting?.kind === "sigma" && this.scene.weights !== null;
  }

  /** `steps` are about the least distances that matter, across and up. */
  move(point: number, [x, y]: [number?, number?], [xStep, yStep]: [number, number]) {
    if (x !== undefined) this.put(this.scene.x, point, x, xStep);
    if (y !== undefined) this.put(this.scene.y, point, y, yStep, this.invert);
    this.refit();
  }

  /** A new point is like an old one, so that it has a value for whatever the plot does not show. */
  add(like: number | undefined) {
    const { rows, weighting, names } = this.table;
    const firstRow = names.map((_, column) => (column === weighting?.column ? "1" : ""));
    const cells = like === undefined ? firstRow : rows[this.scene.rows?.[like] ?? -1];
    for (const column of this.columns()) column.push(like === undefined ? 1 : (column[like] ?? null));
    this.table = withRow(this.table, cells);
    return (this.scene.rows?.push(rows.length) ?? 0) - 1;
  }

  delete(point: number) {
    const [row = -1] = this.scene.rows?.splice(point, 1) ?? [];
    this.scene.rows &&= this.scene.rows.map((each) => (each > row ? each - 1 : each));
    for (const column of this.columns()) column.splice(point, 1);
    this.table = withoutRow(this.table, row);
    this.refit();
  }

  private columns() {
    const { x, y, weights, values } = this.scene;
    return [...values, x.at, x.fitted, y.at, y.fitted, weights].filter((column) => column !== null);
  }

  /** `invert` turns a place on the axis into the value for the table. */
  private put({ at, moves }: Axis, point: number, place: number, step: number, invert?: Inverse) {
    const value = invert
      ? rounded(invert(place), Math.abs(invert(place + step) - invert(place)))
      : rounded(place, step);
    if (!(moves && Number.isFinite(value))) return;
    at[point] = invert ? place : value;
    this.scene.values[moves.variable]?.splice(point, 1, value);
    this.table = withCell(this.table, [this.scene.rows?.[point] ?? NaN, moves.column], String(value));
  }

  private agrees(fit: Fit, { numbers, errors }: Answers["fit"]) {
    const found = this.fittedBy(fit)?.coefficients;
    return numbers.coefficients.every((value, k) => {
      const noise = SHARE_OF_ERROR * (numbers.standardErrors[k] ?? 0) + errors.noise * (errors.unit[k] ?? 0);
      return Math.abs(value - (found?.[k] ?? NaN)) <= SHARE_OF_VALUE * Math.abs(value) + noise;
    });
  }

  private fittedBy(fit: Fit) {
    const { values, weights } = this.scene;
    try {
      return fit(...values, weights ? { weights } : {});
    } catch {
      return undefined; // Python will say why, when the point is dropped.
    }
  }

  private refit() {
    if (!this.fit) return;
    const { y, values, inputs, curves } = this.scene;
    const result = this.fittedBy(this.fit);
    this.numbers = result && this.hasErrorBars ? withAbsoluteErrors(result) : result;
    if (!result) return;
    const fitted = [result.predict(...inputs.map((place) => values[place] ?? []))].flat();
    y.fitted = y.at.map((_, point) => fitted[point] ?? fitted[0] ?? null);
    for (const curve of curves) curve.y = result.predict(curve.x);
  }
}

/** The module scales its standard errors by the residuals, but error bars set their own scale. */
function withAbsoluteErrors({ coefficients, standardErrors, sR, r2, n }: Numbers): Numbers {
  const deviation = Math.sqrt(sR / (n - coefficients.length));
  return { coefficients, standardErrors: standardErrors.map((each) => (each ?? NaN) / deviation), sR, r2, n };
}
