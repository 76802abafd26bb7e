// A System in doubles, as in lsqsym/runtime/condensed.py. Its matrix is the rows' triangle.

type Scalar = number;

const scalar = Number;
const toDouble = Number;

function negated(value: Scalar): Scalar {
  return -value;
}

function plus(left: Scalar, right: Scalar): Scalar {
  return left + right;
}

function times(left: Scalar, right: Scalar): Scalar {
  return left * right;
}

function restrict(rows: Rows, restriction: Restriction): Fit {
  requireRows(rows, fewestRows(restriction));
  const { triangle, distortion, errors } = condensed(rows);
  const norms = triangle.map((column) => norm(column) || ZERO_NORM);
  const { spread } = solveTriangle(triangle, CONSTANT);
  return restrictedFit(rows, { matrix: triangle, norms, spread, distortion, errors }, restriction);
}

function normOfCombination({ matrix }: System, combination: Numbers): number {
  return norm(product([combination], matrix)[0]);
}

function solveSystem({ matrix }: System, { combinations, sizes, ridge, penalties }: Combined): Found {
  // A ridge is one more row for each coefficient, which pulls it towards zero.
  const pulls = combinations.map((_, k) => penalties.map((row) => Math.sqrt(ridge) * row[k]));
  const solution = solveTriangle(triangleOfBoth(product(combinations, matrix), pulls), null);
  const rounding = roundingOfSums(matrix.length);
  const errors = sizes.map((size, k) => rounding * Math.max(size, solution.norms[k]));
  return { ...solution, error: movedBy(errors, solution) };
}
