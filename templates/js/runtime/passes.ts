// The passes over the rows, as in lsqsym/runtime/passes.py.

declare const MOST_PASSES: number; // Each fit of the residuals gains five digits or more.

// The solution, and the error in its fitted values.
function solveRows(rows: Rows, demands: Demands = {}): Solved {
  requireRows(rows, TERMS.length);
  return solveBySums(rows, demands) ?? solveByQr(rows);
}

function sumsOf(rows: Rows, trial: Numbers): Numbers {
  return overBlocks(0, rows.count, (start, end) => sumsOfBlock(rows, trial, start, end), added);
}

// Solve, and fit the residuals for as long as that wins digits back.
function solveBySums(rows: Rows, demands: Demands): Solved | null {
  const rounding = roundingOfSums(rows.n);
  let step = solve(sumsOf(rows, zeros(TERMS.length)));
  let solution = step;
  for (let passes = 1; ; passes++) {
    const { isSound, needsRefining, error } = appraise(solution, step, rounding, demands);
    if (isSound && !needsRefining) return { solution, error };
    if (!isSound || passes === MOST_PASSES) return null;
    step = solve(sumsOf(rows, solution.multipliers));
    solution = corrected(solution, step);
  }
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
