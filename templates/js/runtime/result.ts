// The statistics and the refusals, as in lsqsym/runtime/result.py.

/** A fit. What the data leaves undefined is NaN. */
export type Result = {
  coefficients: number[];
  standardErrors: number[];
  covariance: number[][];
  /** The sum of the squared residuals. */
  sR: number;
  r2: number;
  /** The rows of positive weight. */
  n: number;
  /** A cautious estimate of the coefficients' correct digits. */
  digits: number;
  /** The fitted value, worked out about the origin so that no digits cancel. */
  predict: Predict;
};
type Bounds = { termNorms: Numbers; columnErrors: Numbers };
type InTerms = Bounds & { coefficients: Numbers; root: Numbers[] };
type Fit = {
  solution: Solution;
  coefficients: Numbers;
  root: Numbers[]; // As in a Solution, but for the coefficients.
  unitErrors: Numbers; // The standard errors for residuals of deviation 1.
  deviation: number;
  digits: number;
  error: number; // In the fitted values, from our own rounding.
  inAll: number; // The same, with that of the factors.
};

declare const NO_SPREAD: number; // S_t is a difference of squares, so below this share it is rounding.
declare const SUSPECT_SHARE: number; // A failure is blamed on a term if rounding is this share of its orthogonal part.
declare const RELATION_MARGIN: number; // A relation holds only terms so many times above its rounding.

function fitRows(rows: Rows, demands: Demands = {}): Fit {
  const solved = solveRows(rows, demands);
  return assessed(rows, solved, inTerms(rows, solved.solution));
}

function boundsOf({ origin, parts }: Rows, norms: Numbers): Bounds {
  return bounds(norms, origin.map(Math.abs), parts);
}

// The coefficients, the columns of their root, and the model's `bounds`.
function inTerms(rows: Rows, solution: Solution): InTerms {
  // The response's origin moves the fit, but not its uncertainty.
  const ofTerms = [...rows.origin.slice(0, -1), 0];
  const root = solution.root.map((column) => expand(column, ofTerms));
  const { termNorms, columnErrors } = boundsOf(rows, solution.norms);
  return { coefficients: expand(solution.multipliers, rows.origin), root, termNorms, columnErrors };
}

// Count the correct digits, or refuse a fit that rounding could have made up.
function assessed(rows: Rows, { solution, error }: Solved, expanded: InTerms, isRounded = ROUNDS_FACTORS): Fit {
  const { coefficients, root, termNorms, columnErrors } = expanded;
  const unitErrors = coefficients.map((_, j) => norm(root.map((column) => column[j])));
  const freedom = rows.n - root.length;
  const deviation = freedom > 0 ? solution.residual / Math.sqrt(freedom) : NaN;

  const { angle, moved } = effectsOf(columnErrors, solution);
  // A coefficient that is too small for a double is lost.
  const fromUnderflow = termNorms[TERMS.length] ? Number.MIN_VALUE * Math.max(...termNorms) : 0;
  const inAll = error + (isRounded ? EPSILON * moved : 0) + fromUnderflow;
  const relative = relativeError(inAll, coefficients, unitErrors, termNorms);
  const isInRange = coefficients.every(Number.isFinite);
  const yNorm = solution.norms[TERMS.length];
  if (!(isInRange && isWorthGiving(relative, inAll, deviation, yNorm, angle))) throw refusal(solution, expanded);
  return { solution, coefficients, root, unitErrors, deviation, digits: -Math.log10(relative), error, inAll };
}

// Name the first term that depends on others, if there is one. Each column of the root combines the terms into a
// vector of norm 1. If its entries are huge, the terms nearly cancel, and those entries give the relation.
function refusal(solution: Solution, { root, termNorms, columnErrors }: InTerms): FitError {
  const errors = solution.norms.map((each, k) => EPSILON * Math.max(each, columnErrors[k]));
  // For each term in turn, the share of its remainder that rounding could explain.
  const shares = solution.root.map((column) => dot(column.map(Math.abs), errors));
  const first = shares.findIndex((share) => share > SUSPECT_SHARE);
  if (first < 0) return noDigits();
  // How much each term brings to the relation.
  const sizes = root[first].map((each, k) => Math.abs(each) * termNorms[k]);
  if (!sizes.every(Number.isFinite)) return noDigits();
  const least = Math.min(shares[first] * RELATION_MARGIN, Math.max(...sizes));
  const related = TERMS.filter((_, k) => sizes[k] >= least);
  const cause = `On this data the term ${related.pop()} is dependent on those before it.`;
  return new FitError(cause, { status: "dependent terms", advice: "Remove a term, or add other rows." });
}

// √S_t, from the sums of a model with a constant.
function spreadIn({ spread, norms }: Solution): number {
  return spread > NO_SPREAD * norms[TERMS.length] ? spread : 0;
}

function resultOf(rows: Rows, found: Fit, spread: number): Result {
  const { solution, coefficients, root, unitErrors, deviation, digits } = found;
  const errors = coefficients.map((_, j) => root.map((column) => deviation * column[j]));
  return {
    coefficients,
    standardErrors: unitErrors.map((each) => deviation * each),
    covariance: errors.map((row) => errors.map((other) => dot(row, other))),
    sR: solution.residual * solution.residual,
    r2: spread > 0 ? 1 - (solution.residual / spread) ** 2 : NaN,
    n: rows.n,
    digits,
    predict: predictor(solution.multipliers, rows),
  };
}

// It gives a number for numbers, and an array for arrays. A number among arrays serves for every row.
function predictor(multipliers: Numbers, { origin, constants }: Rows): Predict {
  function predict(...given: any[]): any {
    const arrays = INPUTS.map((_, k) => k).filter((k) => typeof given[k] !== "number");
    if (!arrays.length) return predictAt(given, multipliers, origin, constants);
    const count = given[arrays[0]]?.length;
    for (const k of arrays) checkColumn(INPUTS[k], given[k], count, null);
    const inputs = [...given];
    return Array.from({ length: count }, (_, row) => {
      for (const k of arrays) inputs[k] = given[k][row];
      return predictAt(inputs, multipliers, origin, constants);
    });
  }
  return predict;
}
