// The error bound, as in lsqsym/runtime/solution.py. A declared constant gets its value from that runtime.

// A fit of the columns, which are about the origin.
type Solution = {
  multipliers: Numbers; // The columns' coefficients, b.
  root: Numbers[]; // The columns of V, where V Vᵀ inverts the matrix of sums.
  norms: Numbers; // Of the columns as vectors, with the response's last.
  residual: number; // √S_r
  spread: number; // √S_t, where S_t is the response's sum of squares about its mean.
};
type Solved = { solution: Solution; error: number };
// A caller may ask for more than VARIANCE_TOLERANCE and MOST_LOSS allow.
type Demands = { tolerance?: number; mostLoss?: number };

declare const EPSILON: number; // The unit roundoff: the largest relative error of one rounding.
declare const VARIANCE_TOLERANCE: number; // The relative errors that are allowed.
declare const S_R_TOLERANCE: number;
declare const MOST_LOSS: number; // The sums may lose two digits more than QR would.
// Zero has no digits, so a small coefficient is measured against the value at which its term would be this share of y.
declare const SMALL_TERM_SHARE: number;
declare const FAR_BELOW: number; // An error of this share of a standard error changes no conclusion.
declare const CLOSE_SHARE: number; // Fitted values with such an error are as good as doubles allow.
// A term is dependent if rounding is this share of its part orthogonal to the others.
declare const DEPENDENT_SHARE: number;
declare const LEAST_NORM: number; // A solve can multiply four norms together, if they lie between these.
declare const MOST_NORM: number;
// A loop adds in one lane. On repeated values its roundings share a sign, and it gains one for so many rows.
const ROWS_PER_ROUNDING = 4;

// A sum's relative error. Four roundings cover its products and the solve.
function roundingOfSums(n: number): number {
  return EPSILON * (4 + Math.min(n, BLOCK) / ROWS_PER_ROUNDING);
}

// ‖diag(norms) V‖. With the columns' own norms, that is their condition number.
function magnified(root: Numbers[], norms: Numbers): number {
  let total = 0;
  for (const column of root) {
    for (let k = 0; k < column.length; k++) total += (column[k] * norms[k]) ** 2;
  }
  return Math.sqrt(total);
}

// ‖y‖ + Σ |b| ‖column‖: the size of what cancels in the residuals.
function sizeOf(multipliers: Numbers, norms: Numbers): number {
  return multipliers.reduce((size, multiplier, k) => size + Math.abs(multiplier) * norms[k], norms[norms.length - 1]);
}

// Errors of these norms in the columns turn the span of the terms by an angle, and move the fitted values.
function effectsOf(errors: Numbers, solution: Solution) {
  const angle = magnified(solution.root, errors);
  return { angle, moved: sizeOf(solution.multipliers, errors) + angle * solution.residual };
}

// Whether sums can do, whether to refine, and the error in the fitted values.
// `step` is the latest solve, which may have been for the residuals of an earlier one.
function appraise(solution: Solution, step: Solution, rounding: number, demands: Demands) {
  const { tolerance = VARIANCE_TOLERANCE, mostLoss = MOST_LOSS } = demands;
  const condition = magnified(solution.root, solution.norms);
  const size = sizeOf(solution.multipliers, solution.norms);
  const isInRange = [...solution.norms.slice(0, -1), size].every((each) => each > LEAST_NORM && each < MOST_NORM);
  // The normal equations square the condition number. QR does not, but is slower.
  const isSound = isInRange && rounding * condition * condition < tolerance;

  // The error from the sums shrinks with the step, down to that of QR. No method in doubles avoids the rounding of
  // the rows, in the columns and in the residuals.
  const stepSize = sizeOf(step.multipliers, step.norms);
  const fromSums = rounding * condition * stepSize;
  const fromRows = EPSILON * size;
  const byQr = fromRows + rounding * condition * step.residual;
  const losesDigits = fromSums > mostLoss * byQr;

  // S_r is a difference of sums, whose error is rounding * stepSize².
  const allowed = Math.sqrt(S_R_TOLERANCE) * step.residual + fromRows;
  const losesSR = Math.sqrt(rounding) * stepSize > allowed;
  return { isSound, needsRefining: losesDigits || losesSR, error: fromSums + 2 * fromRows };
}

// What an error in the fitted values can do to the coefficients, all together.
// It moves each as noise of that deviation would: by so many of its `unitErrors`.
function relativeError(error: number, coefficients: Numbers, unitErrors: Numbers, termNorms: Numbers): number {
  const shares = coefficients.map((coefficient, k) => {
    // The norm of y is only an upper bound, so the floor is halved for safety.
    const floor = ((SMALL_TERM_SHARE / 2) * termNorms[coefficients.length]) / termNorms[k];
    const moved = error * unitErrors[k];
    const least = Math.max(Math.abs(coefficient) - moved, 0); // Of the true coefficient.
    const scale = (least + floor) / 2; // At most the larger of the two.
    return moved / (scale + Number.MIN_VALUE); // Never by zero.
  });
  return norm(shares) + 3 * EPSILON; // The results themselves are rounded, too.
}

// A fit needs a correct digit, or else an error that makes no difference.
// A coefficient near zero, of a term far from zero, has no digits even by QR.
function isWorthGiving(relative: number, error: number, deviation: number, yNorm: number, angle: number): boolean {
  const isPrecise = relative <= 1 / 10 || error < FAR_BELOW * deviation || error < CLOSE_SHARE * yNorm;
  return isPrecise && relative < Infinity && EPSILON * angle < DEPENDENT_SHARE;
}
