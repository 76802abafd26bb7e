// Several equations, as in lsqsym/runtime/stacks.py. Each row of the data gives a row of each, and those are stacked.
// A declared function is the one that fits a single equation. It finds its model's names in the scope around it.

// Equations that are linked by their coefficients. They are one fit, with one variance.
type Equations = {
  terms: string[];
  places: Numbers; // Of its coefficients among all of the model's.
  equations: Numbers; // The same for its equations.
  // For each equation, the places of the variables and of the factors that it reads.
  variables: Numbers[];
  factors: Numbers[];
  designs: Design[];
  expand(multipliers: Numbers, origin: Numbers): Numbers;
  bounds(norms: Numbers, origin: Numbers, parts: Numbers[]): Bounds;
  predictions: Prediction[];
};
// In one equation, each term and then the response is a multiple of one column.
type Design = { columns: Numbers; multiples: Numbers };
type Prediction = (inputs: Numbers, multipliers: Numbers, origin: Numbers, constants: Numbers) => number;
// The layers are each equation's rows. They have one origin, and `n` counts them all.
type Stack = Rows & { set: Equations; layers: Rows[] };
// A set's solution, and the root of S_r for each of its equations.
type Step = { solution: Solution; residuals: Numbers };
type SetFit = Solved & Step;
type ColumnsOf = (factors: Numbers, origin: Numbers) => Numbers;
type FactorsAt = (rows: Rows, row: number) => Numbers;

function stackOf(set: Equations, layers: Rows[]): Stack {
  const { variables, constants, weights, count, sample, origin, parts } = layers[0];
  const n = layers.reduce((total, rows) => total + rows.n, 0);
  return { variables, constants, weights, count, n, sample, origin, parts, set, layers };
}

// If M picks an equation's terms and response out of the columns, its sums G add M G Mᵀ to the normal equations.
// `alike` is the solution for the same terms and weights, if there is one.
function solveStacked(set: Equations, sumsOfLayers: Numbers[], alike: Solution | null = null): Step {
  const TERMS = set.terms;
  declare function solveInLoops;

  const matrices = sumsOfLayers.map((sums, layer) => {
    const { columns, multiples } = set.designs[layer];
    return columns.map((j, row) => columns.map((k, i) => multiples[row] * multiples[i] * sums[LAYOUT[j][k]]));
  });
  const total = matrices.reduce((sum, matrix) => sum.map((row, j) => added(row, matrix[j])));
  const solution = alike ? forAnotherResponse(alike, total) : solveInLoops(total);
  return { solution, residuals: matrices.map((matrix) => residualOf(solution.multipliers, matrix)) };
}

// The terms are the same, so V Vᵀ inverts their matrix already.
function forAnotherResponse({ root }: Solution, sums: Numbers[]): Solution {
  const along = root.map((column) => dot(column, sums[root.length]));
  const multipliers = transposed(root).map((row) => dot(row, along));
  const norms = sums.map((row, k) => Math.sqrt(row[k]));
  return { multipliers, root, norms, residual: residualOf(multipliers, sums), spread: 0 };
}

// √S_r, from the squared residual multiplied out.
function residualOf(multipliers: Numbers, sums: Numbers[]): number {
  const misfit = [...multipliers, -1];
  return Math.sqrt(Math.abs(dot(misfit, sums.map((row) => dot(row, misfit)))));
}

function fitStackByQr(stack: Stack): SetFit {
  function triangleOfRows(_: Rows, trial: Numbers = []): Numbers[] {
    return trianglesOf(stack, trial).reduce(triangleOfBoth);
  }
  declare function solveByQr;

  const { solution, error } = solveByQr(stack);
  // With the fit as a trial, the last column of a layer's triangle is as long as its residuals.
  const triangles = error < Infinity ? trianglesOf(stack, solution.multipliers) : [];
  return { solution, error, residuals: triangles.map((triangle) => norm(triangle[triangle.length - 1])) };
}

function trianglesOf({ set, layers }: Stack, trial: Numbers): Numbers[][] {
  return layers.map((rows, layer) => {
    // Another equation's factor need not be finite in these rows.
    function ownFactorsAt(given: Rows, row: number): Numbers {
      return factorsAt(given, row).map((value, k) => (set.factors[layer].includes(k) ? value : 0));
    }
    function ownColumnsOf(factors: Numbers, origin: Numbers): Numbers {
      const { columns, multiples } = set.designs[layer];
      const values = columnsOf(factors, origin);
      return columns.map((column, k) => multiples[k] * values[column]);
    }
    return triangleOfLayer(rows, trial, set.terms, ownFactorsAt, ownColumnsOf);
  });
}

function triangleOfLayer(layer: Rows, fitted: Numbers, TERMS: string[], factorsAt: FactorsAt, columnsOf: ColumnsOf) {
  declare function refuseBadFactors;

  declare function triangleOfRows;

  return triangleOfRows(layer, fitted);
}
