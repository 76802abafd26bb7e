// What python/bridge.py answers. JSON has null where Python has NaN.

import type { Table } from "./table";

export type Column = (number | null)[];

export interface Numbers {
  coefficients: number[];
  standardErrors: Column;
  sR: number;
  r2: number | null;
  n: number;
}

export interface Errors {
  /** Each estimate's standard error, for residuals of unit size. */
  unit: number[];
  /** The length of the rounding in the measured values. */
  noise: number;
}

export interface Axis {
  label: string;
  /** Each point's place. */
  at: number[];
  /** Where each residual ends, if it has a part along this axis. */
  fitted: Column | null;
  /** What a drag changes: a place among the model's arguments, and among the table's columns. */
  moves: { variable: number; column: number } | null;
}

/** Each list has an entry for each point. */
export interface Scene {
  x: Axis;
  y: Axis;
  /** The table's row, unless the model holds its own numbers. */
  rows: number[] | null;
  weights: number[] | null;
  /** A list for each of the model's arguments. `inputs` picks those of its right side. */
  values: number[][];
  inputs: number[];
  /** The source of a module that turns a height into the measured value, if the left side is transformed. */
  invert: string | null;
  curves: { x: number[]; y: Column; label: string }[];
}

export interface Part {
  letter: string;
  fields: { name: string; symbol: string }[];
  /** The label of a field for words and formulas, which is not marked. */
  written: string;
}

interface File {
  file: string;
  source: string;
}

export interface Answers {
  fit: {
    roles: string;
    names: string[];
    numbers: Numbers;
    errors: Errors;
    notes: string[];
    command: string;
    scene: Scene;
    script: string | null;
    equations: string[];
    spare: string[];
  };
  lesson: { html: string; system: string; routes: string[] };
  lesson_file: File;
  exercise: { id: string; sheet: string; key: string; parts: Part[] };
  sheet_file: File;
  mark: { verdicts: Record<string, string> };
  code: File & { checks: string[]; usage: string };
  read: { table: Table };
  paste: { table: Table };
}

/** A way past a mistake: the job is asked again, with this change to its request. */
export interface Choice {
  label: string;
  purpose?: string;
  change: object;
}

export interface Mistake {
  mistake: string;
  about?: "model" | "table" | null;
  row?: number | null;
  column?: string | null;
  choices?: Choice[];
  /** The points, if they could be read but not fitted. */
  scene?: Scene;
}

export type Job = keyof Answers;

/** What the worker posts. */
export type Report = { progress: number } | { answer: string } | { failure: string };
