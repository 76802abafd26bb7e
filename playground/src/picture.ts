// The points and the curve as they stand. Between Python's answers, the generated JavaScript keeps them fitted.

import type { Answers, Column, Movable, Numbers, Scene } from "./answers";
import { scriptUrl } from "./dom";
import { state } from "./state";

type Fit = (...variables: number[][]) => Numbers & { predict(...inputs: number[][]): number[] };
type Undo = (height: number) => number;

const modules = new Map<string, Promise<{ fit?: Fit; undo?: Undo }>>();

function imported(source: string | null) {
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

export class Picture {
  readonly scene: Scene;
  /** Nothing, while the points cannot be fitted. */
  numbers: Numbers | undefined;
  /** The generated module, once it has agreed with Python's fit. */
  checkedSource: string | undefined;
  private fit: Fit | undefined;
  private undo: Undo | undefined;
  private table = JSON.stringify(state.table);

  private constructor({ scene, numbers }: Answers["fit"]) {
    [this.scene, this.numbers] = [scene, numbers];
  }

  static async of(answer: Answers["fit"]) {
    const picture = new Picture(answer);
    picture.undo = (await imported(answer.scene.undo))?.undo;
    const fit = (await imported(answer.script))?.fit;
    const found = fit && picture.fittedBy(fit)?.coefficients;
    const { coefficients, standardErrors } = answer.numbers;
    const agrees = (value: number, k: number) =>
      Math.abs(value - (found?.[k] ?? NaN)) <=
      1e-9 * Math.abs(value) + 1e-6 * (standardErrors[k] ?? 0) + Number.EPSILON;
    if (answer.script && coefficients.every(agrees)) [picture.fit, picture.checkedSource] = [fit, answer.script];
    return picture;
  }

  /** After a mistake in the table, the last good picture stays, but its points are no longer the table's rows. */
  get isEditable() {
    return this.table === JSON.stringify(state.table);
  }

  get followsAtOnce() {
    return this.fit !== undefined;
  }

  /** The rows that have a point. */
  rows() {
    return [...this.scene.y.keys()].filter((row) => this.scene.y[row] !== null);
  }

  /** `steps` are about the least distances that matter, across and up. */
  move(row: number, [x, y]: [number?, number?], [xStep, yStep]: [number, number]) {
    const { across, up } = this.scene;
    if (across && x !== undefined) this.scene.x[row] = this.put(across, row, rounded(x, xStep));
    if (up && y !== undefined) {
      const undo = this.undo ?? ((height) => height);
      const value = this.undo ? rounded(undo(y), Math.abs(undo(y + yStep) - undo(y))) : rounded(y, yStep);
      if (Number.isFinite(value)) {
        this.put(up, row, value);
        this.scene.y[row] = this.undo ? y : value;
      }
    }
    this.refit();
  }

  /** A new last row like this one, so that it has a value for whatever the plot does not show. */
  duplicate(row: number) {
    for (const column of this.columns()) column.push(column[row] ?? null);
    return state.table.rows.push([...(state.table.rows[row] ?? [])]) - 1;
  }

  delete(row: number) {
    for (const column of [...this.columns(), state.table.rows]) column.splice(row, 1);
    this.refit();
  }

  private columns(): Column[] {
    return [...this.scene.values, this.scene.x, this.scene.y, this.scene.fitted];
  }

  private put({ variable, column }: Movable, row: number, value: number) {
    this.scene.values[variable]?.splice(row, 1, value);
    state.table.rows[row]?.splice(column, 1, String(value));
    return value;
  }

  private variables() {
    const rows = this.rows();
    return this.scene.values.map((column) => rows.map((row) => column[row] ?? NaN));
  }

  private fittedBy(fit: Fit) {
    try {
      return fit(...this.variables());
    } catch {
      return undefined; // Python will say why, when the point is dropped.
    }
  }

  private refit() {
    this.table = JSON.stringify(state.table);
    if (!this.fit) return;
    const result = this.fittedBy(this.fit);
    this.numbers = result;
    if (!result) return;
    const variables = this.variables();
    const fitted = [result.predict(...this.scene.inputs.map((place) => variables[place] ?? []))].flat();
    for (const [k, row] of this.rows().entries()) this.scene.fitted[row] = fitted[k] ?? fitted[0] ?? null;
    for (const curve of this.scene.curves) curve.y = result.predict(curve.x);
  }
}
