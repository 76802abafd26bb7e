// From the fit of a circle's or a sphere's linear form to its centre and radius, as in lsqsym/runtime/spheres.py.

declare const RADIUS_ROUNDINGS: number; // The way back rounds numbers as large as the radius so many times.

// The centre is unknown along the variables at `axes`, and `known` has its other parts.
// The points are measured from their middle, or their squares would lose the digits.
function fitSphere(given: Rows, nParts: number, axes: Numbers, known: Numbers): Result {
  const middle = given.origin.slice(0, axes.length);
  requireRows(given, TERMS.length);
  const variables = [...given.variables];
  axes.forEach((k, j) => {
    variables[k] = Float64Array.from(variables[k], (value) => value - middle[j]);
  });
  const rows = rowsOf(variables, given.weights, given.constants);
  rows.parts = measureParts(rows, nParts);
  const linear = fitUnlessFlat(rows, middle);

  // With the slopes a and the constant c, the centre is a/2, and r² = c + |a/2|².
  const offset = axes.map((_, j) => linear.coefficients[j] / 2);
  const radius = Math.sqrt(linear.coefficients[axes.length] + dot(offset, offset));
  const coefficients = [...added(middle, offset), radius];
  const root = linear.root.map((column) => [
    ...axes.map((_, j) => column[j] / 2),
    dot([...offset, 1], column) / (2 * radius),
  ]);

  const unitErrors = transposed(root).map(norm);
  const shares = unitErrors.map((each, j) => {
    const error = each * linear.inAll + RADIUS_ROUNDINGS * EPSILON * radius;
    return error / Math.max(Math.abs(coefficients[j]), SMALL_TERM_SHARE * radius);
  });
  const digits = -Math.log10(Math.max(...shares) + EPSILON);
  const centre = known.map((part, k) => (axes.includes(k) ? coefficients[axes.indexOf(k)] : part));
  // `predictAt` takes the centre and the radius for its multipliers.
  const solution = { ...linear.solution, multipliers: [...centre, radius] };
  return resultOf(rows, { ...linear, solution, coefficients, root, unitErrors, digits }, 0);
}

function fitUnlessFlat(rows: Rows, middle: Numbers): Fit {
  try {
    const linear = fitRows(rows);
    // The points were rounded where they lay, which that fit could not see.
    const rounding = middle.map((each) => EPSILON * Math.abs(each) * linear.solution.norms[middle.length]);
    if (norm(linear.root.map((column) => dot(rounding, column.map(Math.abs)))) < DEPENDENT_SHARE) return linear;
  } catch (error) {
    if (!(error instanceof FitError && error.status === "dependent terms")) throw error;
  }
  const cause = `The points lie on one ${VARIABLES.length === 2 ? "straight line" : "plane"}, to within rounding.`;
  throw new FitError(cause, { status: "dependent terms", advice: "Add points that lie off it." });
}

// The distance from the surface: positive outside it, and negative inside. `sphere` is the centre and the radius.
function distanceFrom(sphere: Numbers, point: Numbers): number {
  return Math.hypot(...VARIABLES.map((_, k) => point[k] - sphere[k])) - sphere[VARIABLES.length];
}
