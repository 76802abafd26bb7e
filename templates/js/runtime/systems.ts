// The fit of several equations by the same steps as that of one, as in lsqsym/runtime/systems.py.

type OwnWeights = (Column | number)[];
type Check = (name: string, values: Column, count: number, weights: Column | null) => void;
type Summing = (rows: Rows) => Numbers; // From some rows, their sums.
type Solving = (sumsOfRows: Summing) => Step[]; // It sums each equation's rows so, and solves.

// With the same weights in every equation, one pass over the rows serves them all.
function fitSystem(variables: Column[], weights: Column | null, constants: Numbers): Result {
  const rows = rowsCheckedBy(checkColumn, variables, weights, constants);
  if (PARTS) rows.parts = measureParts(rows, PARTS);
  const stacks = SETS.map((set) => {
    requireRows(rows, Math.ceil(set.terms.length / set.equations.length));
    return stackOf(set, set.equations.map(() => rows));
  });
  return systemResult(stacks, fitStacks(stacks, (sumsOfRows) => solve(sumsOfRows(rows))), rows.n);
}

// Each equation has sums of its own, and each set an origin.
function fitWithOwnWeights(variables: Column[], weights: Column | null, own: OwnWeights, constants: Numbers): Result {
  if (weights) throw new FitError("Give weights or weightsEach, not both.");
  if (!Array.isArray(own) || own.length !== EQUATIONS) {
    throw new FitError(`weightsEach must list an array or a number for each of the ${EQUATIONS} equations.`);
  }
  const stacks = SETS.map((set) => weightedStack(set, variables, own, constants));
  const fits = stacks.flatMap((stack) => {
    requireRows(stack, stack.set.terms.length);
    return fitStacks([stack], (sumsOfRows) => [solveStacked(stack.set, stack.layers.map(sumsOfRows))]);
  });
  return systemResult(stacks, fits, rowsInUse(stacks.flatMap((stack) => stack.layers)));
}

function weightedStack(set: Equations, variables: Column[], own: OwnWeights, constants: Numbers): Stack {
  const layers = set.equations.map((equation, layer) => {
    return layerOf(variables, set.variables[layer], own[equation], constants);
  });
  const origin = sharedOrigin(set, layers);
  for (const rows of layers) {
    rows.origin = origin;
    if (PARTS) rows.parts = measureParts(rows, PARTS);
  }
  return stackOf(set, layers);
}

// The rows of an equation that reads only some variables. The others may be missing, so they get a stand-in.
function layerOf(variables: Column[], read: Numbers, own: Column | number, constants: Numbers): Rows {
  const count = variables[0]?.length;
  if (typeof count !== "number") throw new FitError(`${VARIABLES[0]} must be an array.`);
  const weights = typeof own === "number" ? new Float64Array(count).fill(own) : own;
  function checkIfRead(name: string, values: Column, _: number, given: Column | null): void {
    if (name === "weights" || read.includes(VARIABLES.indexOf(name))) checkColumn(name, values, count, given);
  }
  const withStandIns = variables.map((values, k) => (read.includes(k) ? values : variables[read[0] ?? 0]));
  return rowsCheckedBy(checkIfRead, withStandIns, weights, constants);
}

function rowsCheckedBy(checkColumn: Check, variables: Column[], weights: Column | null, constants: Numbers): Rows {
  declare function rowsOf;

  return rowsOf(variables, weights, constants);
}

// A factor takes its origin from the heaviest equation that reads it.
function sharedOrigin(set: Equations, layers: Rows[]): Numbers {
  if (layers.length === 1) return layers[0].origin;
  const origin = zeros(FACTORS.length);
  const heaviest = zeros(FACTORS.length);
  layers.forEach((rows, layer) => {
    let mass = 0;
    for (let row = 0; row < rows.count; row++) mass += weightAt(rows, row);
    for (const k of set.factors[layer]) {
      if (mass <= heaviest[k]) continue;
      heaviest[k] = mass;
      origin[k] = rows.origin[k];
    }
  });
  return origin;
}

// Those of positive weight in some equation.
function rowsInUse(layers: Rows[]): number {
  const { count } = layers[0];
  if (layers.some((rows) => rows.n === count)) return count;
  let n = 0;
  for (let row = 0; row < count; row++) {
    if (layers.some((rows) => weightAt(rows, row) !== 0)) n++;
  }
  return n;
}

// A set that its sums cannot solve turns to QR by itself.
function fitStacks(stacks: Stack[], solveAll: Solving): SetFit[] {
  return solveSetsBySums(stacks, solveAll).map((found, k) => found ?? fitStackByQr(stacks[k]));
}

// Solve, and fit the residuals for as long as that wins digits back for some set.
function solveSetsBySums(stacks: Stack[], solveAll: Solving) {
  const fromSample = stacks[0].count > LONG ? fitsOfSample(stacks, solveAll) : [];
  const solutions = [...fromSample];
  for (let pass = 1; ; pass++) {
    const trial = inOrder(stacks, solutions);
    let isFinished = true;
    const fits = solveAll((rows) => sumsOf(rows, trial)).map(({ solution: step, residuals }, k) => {
      let solution = solutions[k] ? corrected(solutions[k], step) : step;
      if (fromSample.length) solution = withResponseMeasured(solution); // Then no pass sums the response itself.
      solutions[k] = solution;
      const { isSound, needsRefining, error } = appraise(solution, step, roundingOfSums(stacks[k].n), {});
      if (isSound && needsRefining) isFinished = false;
      return isSound && !needsRefining ? { solution, error, residuals } : null;
    });
    if (isFinished || pass === MOST_PASSES) return fits;
  }
}

// Some sets' multipliers in the order of all the coefficients. The rest are zero.
function inOrder(stacks: Stack[], solutions: Solution[]): Numbers {
  const all = zeros(COEFFICIENTS);
  solutions.forEach(({ multipliers }, k) => stacks[k].set.places.forEach((place, j) => (all[place] = multipliers[j])));
  return all;
}

// The sample's fits, if some set of long data looks to need refining. That saves a pass.
function fitsOfSample(stacks: Stack[], solveAll: Solving): Solution[] {
  function sumsOfSample(rows: Rows): Numbers {
    return sumsOfBlock(rows, aboutFit(rows, zeros(COEFFICIENTS)), rows.sample.start, rows.count, rows.sample.stride);
  }
  const solutions = solveAll(sumsOfSample).map((step) => step.solution);
  const verdicts = solutions.map((found, k) => {
    // The noise in so few rows swells the multipliers, by up to the condition number.
    const mostLoss = MOST_LOSS + magnified(found.root, found.norms);
    return appraise(found, found, roundingOfSums(stacks[k].n) * SAMPLE_MARGIN, { mostLoss });
  });
  return verdicts.every((each) => each.isSound) && verdicts.some((each) => each.needsRefining) ? solutions : [];
}
