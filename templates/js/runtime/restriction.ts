// Constraints and a ridge, as in lsqsym/runtime/restriction.py and condensed.py.
// A module has either doubles.ts or exact.ts, to give its kind of Scalar and to solve its System.

// The rows, condensed so that any combination of the columns can be fitted.
type System = {
  matrix: Scalar[][];
  norms: Numbers;
  spread: number;
  distortion: number; // The relative error of every combination of the columns alike.
  errors: Numbers; // The norm of each column's own error.
  isRounded?: boolean; // Whether some factor is rounded, if that differs from ROUNDS_FACTORS.
};
// `free` combines the terms as the constraints allow. Its last row is the response, less what they fix.
type Restriction = { free?: Scalar[][]; ridge?: number; penalised?: Numbers };
// Combinations of a system's columns. The last is to be fitted by the others.
type Combined = {
  combinations: Scalar[][];
  sizes: Numbers; // The norms that cancel in each.
  ridge: number;
  penalties: Scalar[][]; // Each penalised coefficient, from the combinations' multipliers.
};
type Found = { multipliers: Scalar[]; root: Scalar[][]; residual: number; error: number };

// The relative error that a triangle from sums may have. A constraint can move a fit by √n standard errors.
declare const MOST_DISTORTION: number;

function fewestRows({ free, ridge }: Restriction): number {
  if (ridge) return 1;
  return free ? Math.max(free.length - 1, 1) : TERMS.length;
}

function checkedRidge(ridge: number): number {
  if (!(Number.isFinite(ridge) && ridge >= 0)) throw new FitError("ridge must be a finite number, zero or more.");
  return ridge;
}

// The rows' triangle, from the sums if they are precise enough, or else by QR.
function condensed(rows: Rows) {
  const rounding = roundingOfSums(rows.n);
  const solved = solveBySums(rows, { tolerance: MOST_DISTORTION });
  if (!solved) {
    const triangle = triangleOfRows(rows);
    return { triangle, distortion: 0, errors: triangle.map((column) => rounding * norm(column)) };
  }
  const { solution, error } = solved;
  return {
    triangle: triangleOfSolution(solution),
    distortion: rounding * magnified(solution.root, solution.norms) ** 2,
    errors: [...zeros(TERMS.length), error],
  };
}

function inner(left: Scalar[], right: Scalar[]): Scalar {
  return left.reduce((total, each, k) => plus(total, times(each, right[k])), scalar(0));
}

function product(left: Scalar[][], right: Scalar[][]): Scalar[][] {
  const columns = transposed(right);
  return left.map((row) => columns.map((column) => inner(row, column)));
}

// By the triangle inequality, the most that each combination can measure.
function sizesOf(combinations: Scalar[][], norms: Numbers): Numbers {
  return combinations.map((row) => dot(row.map(toDouble).map(Math.abs), norms));
}

// The fit is what the last combination takes from the response.
function withoutResponse(combinations: Scalar[][]) {
  const root = combinations.map((row) => row.slice(0, -1).map(toDouble));
  const misfit = root[root.length - 1];
  return { values: misfit.map((each) => 0 - each), root: root.slice(0, -1) }; // A plain minus could give -0.
}

// How far errors in the columns can move the fitted values.
function movedBy(errors: Numbers, solution: Solution): number {
  const { angle, moved } = effectsOf(errors, solution);
  return angle < DEPENDENT_SHARE ? moved : Infinity;
}

// Each matrix here has a combination in each row, with the response last.
function restrictedFit(rows: Rows, system: System, restriction: Restriction): Fit {
  const { norms, spread, distortion, errors } = system;
  const identity = norms.map((_, j) => norms.map((_, k) => scalar(Number(j === k))));
  const { free = identity, ridge = 0, penalised = [] } = restriction;

  // `terms` combines the columns into terms, and `free` combines the terms.
  const terms = termsOf(rows.origin.map(scalar));
  const termNorms = sizesOf(terms, norms);
  const sizes = sizesOf(free, termNorms);
  const penalties = penalised.map((k) => free.map((row) => row[k]));
  const found = solveSystem(system, { combinations: product(free, terms), sizes, ridge, penalties });

  // The root's columns and the residual combine what is free. Go back from that.
  const misfit = [...found.multipliers.map(negated), scalar(1)];
  const overTerms = product([...found.root.map((column) => [...column, scalar(0)]), misfit], free);
  const overColumns = product(overTerms, terms);
  // What was made least includes the penalty.
  const residual = ridge ? normOfCombination(system, overColumns[found.root.length]) : found.residual;

  const ofColumns = withoutResponse(overColumns);
  const solution = { multipliers: ofColumns.values, root: ofColumns.root, norms, residual, spread };
  const error = found.error + distortion * residual + movedBy(errors, solution);
  const ofTerms = withoutResponse(overTerms);
  const columnErrors = boundsOf(rows, norms).columnErrors.map((each, k) => Math.max(each, norms[k]));
  const expanded = { coefficients: ofTerms.values, root: ofTerms.root, termNorms, columnErrors };
  const restricted = assessed(rows, { solution, error }, expanded, system.isRounded);
  // The usual errors do not hold under a penalty.
  return "ridge" in restriction ? { ...restricted, deviation: NaN } : restricted;
}
