// The passes over the rows, as in lsqsym/runtime/passes.py.

declare const MOST_PASSES: number; // Each fit of the residuals gains five digits or more.
declare const SAMPLE_MARGIN: number; // A sample only resembles the whole, so it errs towards refining.
const LONG = 16384; // Above so many rows, a fit of the sample costs little beside a pass.

// The solution, and the error in its fitted values.
function solveRows(rows: Rows, demands: Demands = {}): Solved {
  requireRows(rows, TERMS.length);
  return solveBySums(rows, demands) ?? solveByQr(rows);
}

function sumsOf(rows: Rows, multipliers: Numbers): Numbers {
  const about = aboutFit(rows, multipliers);
  return overBlocks(0, rows.count, (start, end) => sumsOfBlock(rows, about, start, end, 1), added);
}

type About = { origin: Float64Array; trial: Float64Array };

// In typed arrays. A plain one can change its inner kind between calls, which costs the loop its compiled code.
function aboutFit({ origin }: Rows, multipliers: Numbers): About {
  return { origin: new Float64Array(origin), trial: new Float64Array(multipliers) };
}

// Solve, and fit the residuals for as long as that wins digits back.
function solveBySums(rows: Rows, demands: Demands): Solved | null {
  const rounding = roundingOfSums(rows.n);
  const fromSample = rows.n > LONG ? headStart(rows, rounding) : null;
  let solution = fromSample;
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const step = solve(sumsOf(rows, solution?.multipliers ?? zeros(TERMS.length)));
    solution = solution ? corrected(solution, step) : step;
    if (fromSample) solution = withResponseMeasured(solution); // Then no pass sums the response itself.
    const { isSound, needsRefining, error } = appraise(solution, step, rounding, demands);
    if (!isSound) return null;
    if (!needsRefining) return { solution, error };
  }
  return null;
}

// Solve, and fit the residuals once if the error could show in S_r.
function solveByQr(rows: Rows): Solved {
  const rounding = roundingOfSums(rows.n);
  const solution = solveTriangle(triangleOfRows(rows), CONSTANT);
  const error = errorOfQr(solution, rounding);
  // S_r is a square, so its relative error is twice that of the residuals.
  if (error === Infinity || 2 * error < S_R_TOLERANCE * solution.residual) return { solution, error };
  const step = solveTriangle(triangleOfRows(rows, solution.multipliers), null);
  const fromRows = 2 * EPSILON * sizeOf(solution.multipliers, solution.norms);
  return { solution: corrected(solution, step), error: errorOfQr(step, rounding) + fromRows };
}

// Add to a solution the fit of its residuals.
function corrected({ multipliers, norms, spread }: Solution, step: Solution): Solution {
  return { multipliers: added(multipliers, step.multipliers), root: step.root, norms, residual: step.residual, spread };
}

// The sample's fit, if long data looks to need refining. That saves a pass.
function headStart(rows: Rows, rounding: number): Solution | null {
  const { start, stride } = rows.sample;
  const found = solve(sumsOfBlock(rows, aboutFit(rows, zeros(TERMS.length)), start, rows.count, stride));
  // The noise in so few rows swells the multipliers, by up to the condition number.
  const mostLoss = MOST_LOSS + magnified(found.root, found.norms);
  const { isSound, needsRefining } = appraise(found, found, rounding * SAMPLE_MARGIN, { mostLoss });
  return isSound && needsRefining ? found : null;
}

// The response is the fit plus its residuals, so its norms follow from theirs.
function withResponseMeasured(solution: Solution): Solution {
  const { norms, spread } = solveTriangle(triangleOfSolution(solution), CONSTANT);
  return { ...solution, norms, spread };
}
