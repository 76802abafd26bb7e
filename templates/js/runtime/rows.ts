// The checks of the input, the origin, and the way through the rows.

type Rows = {
  variables: Column[];
  constants: Numbers;
  weights: Column | null;
  count: number;
  n: number; // The rows of positive weight.
  sample: Sample;
  origin: Numbers;
  parts: Numbers; // More norms for `bounds`, if it needs any.
};
type Sample = { start: number; stride: number };
type Status = "bad input" | "too few rows" | "dependent terms" | "no correct digits";
type Fault = { row?: number; status?: Status; advice?: string };
type OfBlock<T> = (start: number, end: number) => T;
type Merge<T> = (first: T, second: T) => T;
type OfRow = (row: number) => Numbers;

const BLOCK = 256; // Rows that are summed in turn. Blocks are added in pairs, so rounding grows no further.

/** The data cannot be fitted. `row` is the index at fault, if there is one. */
export class FitError extends Error {
  declare row: number | undefined;
  declare status: Status;
  constructor(cause: string, { row, status = "bad input", advice }: Fault = {}) {
    const sentence = row === undefined ? cause : `${cause} at index ${row}.`;
    super(advice ? `${sentence} ${advice}` : sentence);
    this.name = "FitError";
    this.row = row;
    this.status = status;
  }
}

function checkedOptions(options: any, names: string[]): any {
  const given = options ?? {};
  if (typeof given !== "object" || Object.keys(given).some((name) => !names.includes(name))) {
    throw new FitError(`The only options are { ${names.join(", ")} }.`);
  }
  return given;
}

function refuseDate(name: string, value: unknown, row?: number): void {
  if (!(value instanceof Date)) return;
  const advice = "Give date.getTime() for each date, to count in milliseconds.";
  if (row === undefined) throw new FitError(`${name} is a Date.`, { advice });
  throw new FitError(`${name} has a Date`, { row, advice });
}

// Arithmetic would take null for 0 and "1" for 1, so every value is looked at first.
function checkColumn(name: string, values: Column, count: number, weights: Column | null): void {
  refuseDate(name, values);
  if (typeof values?.length !== "number") throw new FitError(`${name} must be an array.`);
  if (values.length !== count) throw new FitError(`${name} has ${values.length} values, not ${count}.`);
  for (let row = 0; row < count; row++) {
    if (Number.isFinite(values[row]) || weights?.[row] === 0) continue;
    refuseDate(name, values[row], row);
    throw new FitError(`${name} is not finite`, { row });
  }
}

function finiteConstant(name: string, value: number): number {
  refuseDate(name, value);
  if (!Number.isFinite(value)) throw new FitError(`The constant ${name} must be one finite number.`);
  return value;
}

function rowsOf(variables: Column[], weights: Column | null = null, constants: Numbers = []): Rows {
  const count = variables[0]?.length;
  variables.forEach((values, k) => checkColumn(VARIABLES[k], values, count, weights));
  let n = count;
  let heaviest = 0;
  if (weights !== null) {
    checkColumn("weights", weights, count, null);
    for (let row = 0; row < count; row++) {
      if (weights[row] < 0) throw new FitError("The weight is negative", { row });
      if (weights[row] === 0) n--;
      if (weights[row] > weights[heaviest]) heaviest = row;
    }
  }
  const sample = sampleOf(count, heaviest);
  const rows: Rows = { variables, constants, weights, count, n, sample, origin: [], parts: [] };
  rows.origin = originOf(rows, weightAt(rows, heaviest));
  return rows;
}

// Of long data, about 2√n evenly spaced rows with that of largest weight.
function sampleOf(count: number, heaviest: number): Sample {
  if (count <= BLOCK) return { start: 0, stride: 1 };
  // An even stride would see only one of two kinds of row that alternate.
  const stride = Math.floor(Math.sqrt(count) / 2) | 1;
  return { start: heaviest % stride, stride };
}

function weightAt({ weights }: Rows, row: number): number {
  return weights ? weights[row] : 1;
}

// Each factor's weighted mean in the sample.
function originOf(rows: Rows, largestWeight: number): Numbers {
  const totals = zeros(FACTORS.length);
  let mass = 0;
  for (let row = rows.sample.start; row < rows.count; row += rows.sample.stride) {
    const weight = weightAt(rows, row);
    if (weight === 0) continue;
    const share = weight / largestWeight; // So that no product overflows.
    const factors = factorsAt(rows, row);
    for (let k = 0; k < totals.length; k++) totals[k] += share * factors[k];
    mass += share;
  }
  return totals.map((total) => total / mass);
}

// Condenses each block of rows, and merges the blocks in pairs.
function overBlocks<T>(start: number, end: number, condense: OfBlock<T>, merge: Merge<T>): T {
  if (end - start <= BLOCK) return condense(start, end);
  const middle = Math.floor((start + end) / 2);
  return merge(overBlocks(start, middle, condense, merge), overBlocks(middle, end, condense, merge));
}

// Some rows' values as columns, each value times the root of its weight.
function tableOf(rows: Rows, valuesAt: OfRow, width: number, start: number, end: number): Numbers[] {
  const table: Numbers[] = Array.from({ length: width }, () => []);
  for (let row = start; row < end; row++) {
    const scale = Math.sqrt(weightAt(rows, row));
    if (scale > 0) valuesAt(row).forEach((value, k) => table[k].push(scale * value));
  }
  return table;
}

function requireRows({ n }: Rows, fewest: number): void {
  if (n < fewest) throw new FitError(`Too few rows: ${n}, and the model needs ${fewest}.`, { status: "too few rows" });
}

function refuseBadFactors(rows: Rows): void {
  for (let row = 0; row < rows.count; row++) {
    if (weightAt(rows, row) === 0) continue;
    const k = factorsAt(rows, row).findIndex((value) => !Number.isFinite(value));
    if (k >= 0) throw new FitError(`${FACTORS[k]} is not finite`, { row });
  }
}

// The norms of the model's `roundedPartsAt`. Every row counts, since a few may hold all of the rounding.
function measureParts(rows: Rows, width: number): Numbers {
  function normsOfBlock(start: number, end: number): Numbers {
    const table = tableOf(rows, (row) => roundedPartsAt(rows, row), width, start, end);
    // What is not finite, like a vertical slope, counts as zero.
    return table.map((part) => norm(part.filter(Number.isFinite)));
  }
  return overBlocks(0, rows.count, normsOfBlock, (first, second) => first.map((each, k) => norm([each, second[k]])));
}

// √S_t for a model without a constant, whose sums do not hold it, by Welford's updates.
function spreadOf(rows: Rows, { norms }: Solution): number {
  const last = FACTORS.length - 1;
  const scale = norms[TERMS.length]; // It keeps the squares within range.
  let mass = 0;
  let mean = 0;
  let squares = 0;
  for (let row = 0; row < rows.count; row++) {
    const weight = weightAt(rows, row);
    if (weight === 0) continue;
    const step = (factorsAt(rows, row)[last] - rows.origin[last]) / scale - mean;
    const share = weight / (mass + weight);
    squares += mass * share * step * step;
    mean += share * step;
    mass += weight;
  }
  return Math.sqrt(squares) * scale;
}
