// What python/bridge.py answers. JSON has null where Python has NaN.

import type { Table } from "./state";

export type Column = (number | null)[];

export interface Numbers {
  coefficients: number[];
  standardErrors: Column;
  sR: number;
  r2: number | null;
  n: number;
}

/** A variable's place among the model's arguments, and among the table's columns. */
export interface Movable {
  variable: number;
  column: number;
}

export interface Scene {
  xLabel: string;
  yLabel: string;
  values: Column[];
  inputs: number[];
  across: Movable | null;
  up: Movable | null;
  undo: string | null;
  x: Column;
  y: Column;
  fitted: Column;
  curves: { x: number[]; y: Column; label: string }[];
}

export interface Answers {
  fit: {
    roles: string;
    names: string[];
    numbers: Numbers;
    notes: string[];
    command: string;
    scene: Scene;
    script: string | null;
  };
  lesson: { html: string; system: string; routes: string[] };
  exercise: { sheet: string; key: string; unknowns: string[] };
  mark: { verdicts: string[] };
  code: { source: string; file: string; checks: string[] };
  read: Table & { hasHeader: boolean };
}

export interface Mistake {
  mistake: string;
  row?: number | null;
  column?: string | null;
  isInModel?: boolean;
}

export type Job = keyof Answers;

/** What the worker posts. */
export type Report = { progress: number } | { answer: string } | { failure: string };
